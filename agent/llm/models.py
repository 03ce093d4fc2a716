"""The way in to every model: picks the provider and its key, and falls back when it is down."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

import structlog

from wakeful.agent.llm.loading import load_in_thread
from wakeful.agent.llm.local import LocalContext
from wakeful.agent.llm.messages import CallOptions, OnText, OnUsage, Reply, Request
from wakeful.agent.llm.settings import (
    DEFAULT_MODELS,
    DEFAULT_TRANSCRIPTION,
    Endpoint,
    ModelSettings,
    ProviderSettings,
    check_model_name,
    find_endpoint,
    find_provider,
    full_model_name,
    is_hosted,
    key_of,
    split_model_name,
)
from wakeful.agent.llm.tidy import tidy
from wakeful.agent.llm.verification import prove_tool_use
from wakeful.core.clock import Clock
from wakeful.core.errors import PermanentError, TransientError, UserError

if TYPE_CHECKING:
    from wakeful.agent.llm.provider import Provider

VERIFY_SECS = 60
LOCAL_VERIFY_SECS = 300
NO_MODEL = "No model is set up. Run `wakeful init`, or put a key such as ANTHROPIC_API_KEY in .env."
NO_TRANSCRIPTION = (
    "Voice notes need a model. Put OPENAI_API_KEY in .env, "
    "or set [model].transcription in agent.toml."
)

log = structlog.get_logger()


class Models:
    """Settings and keys are read at each call, so an edit applies to the next one.

    A call fails with a `TransientError` or a `PermanentError`. Trying again is the caller's job.
    """

    def __init__(
        self,
        settings: Callable[[], ModelSettings],
        providers: Callable[[], Mapping[str, ProviderSettings]],
        env: Callable[[], Mapping[str, str]],
        clock: Clock,
    ) -> None:
        self._settings = settings
        self._providers = providers
        self._env = env
        self._clock = clock
        # A provider whose settings changed stays here, because calls may still be using it.
        self._opened: dict[Endpoint, Provider] = {}
        self._opening = asyncio.Lock()
        self._contexts: dict[tuple[Endpoint, str], LocalContext] = defaultdict(LocalContext)

    @property
    def default_name(self) -> str | None:
        if name := self._settings().name:
            return name
        for provider, name in DEFAULT_MODELS.items():
            if self._has_key(provider):
                return name
        return None

    @property
    def can_transcribe(self) -> bool:
        return self._transcription_name() is not None

    def check_name(self, name: str) -> None:
        check_model_name(name, self._providers())

    async def complete(
        self,
        request: Request,
        *,
        model: str | None = None,
        on_text: OnText | None = None,
        on_usage: OnUsage | None = None,
        fit: Callable[[int], Awaitable[Request]] | None = None,
    ) -> Reply:
        """Ask the model once and, if it is down, each fallback once.

        `on_text` gets the whole text so far, so it starts over when a fallback takes over.
        `on_usage` gets an estimate for each attempt that fails or is cancelled after the model
        began to work. The reply's own usage is not passed to it.
        `fit` makes the request anew for a fallback whose context is known to be that many tokens.
        """
        first = self._name_or_default(model)
        outages: list[TransientError] = []
        for name in dict.fromkeys((first, *self._settings().fallbacks)):
            try:
                tokens = await self.context_tokens(name) if fit and name != first else None
                fitted = await fit(tokens) if fit and tokens else request
                return await self._ask(name, fitted, on_text, on_usage)
            except TransientError as error:
                log.info("model unavailable", model=name, error=str(error))
                outages.append(error)
            except PermanentError as error:
                if name == first:
                    raise
                # A broken fallback must not make an outage look permanent.
                log.warning("fallback model failed", model=name, error=str(error))
        soonest = min(outage.retry_after or 0 for outage in outages)
        raise TransientError(str(outages[0]), soonest or None)

    async def verify(self, model: str | None = None) -> str:
        """Prove the model with a tool call and its result, with no fallback. Returns its name.

        Raises `TransientError` if it cannot be reached, `ToolsRefusedError`, `ToolNotCalledError`,
        or another `PermanentError` for a wrong key or name.
        """
        name = self._name_or_default(model)
        await self._open(name)
        seconds = LOCAL_VERIFY_SECS if await self.context_tokens(name) else VERIFY_SECS

        async def ask(request: Request) -> Reply:
            try:
                async with self._clock.timeout(seconds):
                    return await self._ask(name, request)
            except TimeoutError:
                raise TransientError(f"{name} did not answer within {seconds} s.") from None

        await prove_tool_use(name, ask)
        return name

    async def context_tokens(self, model: str | None = None) -> int | None:
        """The context that a self-hosted server gives the model. None if that is not known."""
        try:
            endpoint, own_name = self._find(self._name_or_default(model))
        except (PermanentError, TransientError):
            return None
        if endpoint.api == "anthropic" or is_hosted(endpoint.service or "", endpoint.base_url):
            return None
        return await self._contexts[endpoint, own_name].ask(endpoint, own_name, self._clock)

    async def transcribe(self, audio: bytes, filename: str) -> str:
        name = self._transcription_name()
        if name is None:
            raise PermanentError(NO_TRANSCRIPTION)
        endpoint, own_name = self._find(name)
        provider = await self._provider(endpoint)
        return await provider.transcribe(own_name, audio, filename)

    async def warm_up(self) -> None:
        """Load the default model's libraries now. What is wrong with it, a call will say."""
        with suppress(PermanentError, TransientError):
            await self._open(self._name_or_default(None))

    async def close(self) -> None:
        while self._opened:
            await self._opened.popitem()[1].close()

    def _name_or_default(self, model: str | None) -> str:
        if not (name := model or self.default_name):
            raise PermanentError(NO_MODEL)
        try:
            return full_model_name(name, self._settings(), self._providers())
        except UserError as error:
            raise PermanentError(str(error)) from None

    def _has_key(self, provider: str) -> bool:
        return key_of(find_provider(provider, self._providers()), self._env()) is not None

    def _transcription_name(self) -> str | None:
        default = DEFAULT_TRANSCRIPTION if self._has_key("openai") else None
        return self._settings().transcription or default

    async def _ask(
        self,
        model: str,
        request: Request,
        on_text: OnText | None = None,
        on_usage: OnUsage | None = None,
    ) -> Reply:
        provider, own_name = await self._open(model)
        local_context = await self.context_tokens(model)
        context = self._settings().context_tokens
        options = CallOptions(
            context_tokens=min(context, local_context or context),
            is_local=local_context is not None,
            on_text=on_text,
            on_usage=on_usage,
        )
        return await provider.complete(own_name, tidy(request), options)

    def _find(self, model: str) -> tuple[Endpoint, str]:
        """Where the model is, and its name there."""
        try:
            provider, own_name = split_model_name(model)
            return find_endpoint(provider, self._providers(), self._env()), own_name
        except UserError as error:
            raise PermanentError(str(error)) from None

    async def _open(self, model: str) -> tuple["Provider", str]:
        """The model's provider, ready for calls, and its own name for the model."""
        endpoint, own_name = self._find(model)
        provider = await self._provider(endpoint)
        await provider.load(own_name)
        return provider, own_name

    async def _provider(self, endpoint: Endpoint) -> "Provider":
        if endpoint not in self._opened:
            async with self._opening:
                if endpoint not in self._opened:
                    self._opened[endpoint] = await load_in_thread(
                        partial(_new_provider, endpoint, self._clock)
                    )
        return self._opened[endpoint]


def _new_provider(endpoint: Endpoint, clock: Clock) -> "Provider":
    from wakeful.agent.llm.provider import Provider

    return Provider(endpoint, clock)
