"""Proves the configured models, for `init` and `doctor`."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from wakeful.agent.conversation.window import MORE_CONTEXT
from wakeful.agent.llm.models import Models
from wakeful.agent.llm.settings import ProviderSettings
from wakeful.agent.turn import SMALL_CONTEXT_TOKENS
from wakeful.core.clock import Clock
from wakeful.core.errors import PermanentError
from wakeful.gateway.config.config import Config

LEAST_CONTEXT_TOKENS = 2048
"""Below it, the instructions and the short list of tools leave no room for a conversation."""


@asynccontextmanager
async def open_models(
    config: Config,
    *,
    keys: Mapping[str, str] | None = None,
    providers: Mapping[str, ProviderSettings] | None = None,
) -> AsyncIterator[Models]:
    """`keys` and `providers` are laid over the settings, to try them before they are saved."""
    settings, env = config.settings, {**config.env, **(keys or {})}
    tables = {**settings.providers, **(providers or {})}
    models = Models(lambda: settings.model, lambda: tables, lambda: env, Clock())
    try:
        yield models
    finally:
        await models.close()


def models_in_use(config: Config, models: Models) -> list[str]:
    """The default first, then the fallbacks and the heartbeat's."""
    settings = config.settings
    names = (models.default_name, *settings.model.fallbacks, settings.heartbeat.model)
    return list(dict.fromkeys(filter(None, names))) if models.default_name else []


async def prove_model(models: Models, name: str) -> str:
    """Say what was proven. Raises a `WorkError` with the cause if the model is of no use."""
    # First, because it waits for a local model to load, which may take longer than a proof may.
    tokens = await models.context_tokens(name)
    if tokens and tokens < LEAST_CONTEXT_TOKENS:
        raise PermanentError(
            f"{name} has a context of {tokens:,} tokens, and Wakeful needs at least "
            f"{LEAST_CONTEXT_TOKENS:,}.",
            fix=MORE_CONTEXT,
        )
    proven = f"{await models.verify(name)} called a tool and took its result."
    if tokens is None:
        return proven
    if tokens > SMALL_CONTEXT_TOKENS:
        return f"{proven} Its context is {tokens:,} tokens."
    return f"{proven} Its context is {tokens:,} tokens, so it gets fewer tools and shorter texts."
