"""Warns of what a saved job lacks: a model, a webhook's secret, a page that can be read."""

from functools import cached_property
from typing import TYPE_CHECKING

from wakeful.agent.llm.settings import (
    find_endpoint,
    full_model_name,
    split_model_name,
)
from wakeful.core.clock import Clock
from wakeful.core.errors import PermanentError, UserError
from wakeful.gateway.config.config import Config
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.web.settings import HOOK_SECRETS

if TYPE_CHECKING:
    from wakeful.agent.llm.models import Models


class JobInspector:
    def __init__(self, config: Config) -> None:
        self._config = config

    def look(self, spec: JobSpec) -> list[str]:
        cause = self._why_no_model(spec.model) if spec.prompt else None
        return [f"It cannot run yet. {cause}"] if cause else []

    async def try_out(self, spec: JobSpec) -> list[str]:
        found = self._closed_hooks(spec)
        if spec.watches_page or spec.files_and_webhooks:
            found += await self._on_the_network(spec)
        return [self._config.secrets.mask(warning) for warning in found]

    @cached_property
    def _models(self) -> "Models":
        from wakeful.agent.llm.models import Models

        config = self._config
        return Models(
            lambda: config.settings.model,
            lambda: config.settings.providers,
            lambda: config.env,
            Clock(),
        )

    def _why_no_model(self, named: str | None) -> str | None:
        settings, env = self._config.settings, self._config.env
        try:
            name = named or self._models.default_name
            if name is None:
                return "No model is set up: the owner runs `wakeful init` for that."
            provider, _ = split_model_name(
                full_model_name(name, settings.model, settings.providers)
            )
            find_endpoint(provider, settings.providers, env)
        except (UserError, PermanentError) as error:
            return str(error)
        return None

    def _closed_hooks(self, spec: JobSpec) -> list[str]:
        service = spec.events.event_type.lower().partition(".")[0] if spec.events else ""
        secret = HOOK_SECRETS.get(service)
        is_closed = secret and not self._config.env.get(secret)
        return [f"/hooks/{service} takes no events until {secret} is in .env."] if is_closed else []

    async def _on_the_network(self, spec: JobSpec) -> list[str]:
        from wakeful.agent.sources.trials import find_problems
        from wakeful.core.http.client import Network

        config = self._config
        network = Network(lambda: config.settings.tools.allowed_private_hosts, lambda: config.env)
        try:
            return await find_problems(network, spec)
        finally:
            await network.close()
