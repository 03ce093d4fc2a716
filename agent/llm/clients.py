"""Builds pydantic-ai's model for a provider, with what the library must be told about it.

Each SDK takes half a second to import, so only the one in use is. Call these in a thread.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any, get_args

import httpx2
from pydantic import BaseModel
from pydantic_ai.models import Model
from pydantic_ai.profiles import ModelProfile, merge_profile

from wakeful.agent.llm.settings import Api, Endpoint

if TYPE_CHECKING:
    from openai import AsyncOpenAI

CONNECT_SECS = 10
SILENCE_SECS = 180
LOCAL_SILENCE_SECS = 600
"""A local server sends nothing until it has read the prompt, which takes minutes on a CPU."""
MAX_OUTPUT_TOKENS = 16_000
"""Anthropic demands a limit. Without one, OpenRouter demands credit for the model's maximum."""
OLLAMA_TEMPERATURE = 0.2
"""Given none, it samples at 1, where small models botch their calls. At 0, thinking ones loop."""

_PROFILE = ModelProfile(
    # Schemas go as they are: a rewrite costs CPU at each call, and refuses some of MCP's.
    json_schema_transformer=None,
    # answers.py removes thinking, since the library would take a tag that is only mentioned too.
    thinking_tags=("\0thinking", "\0/thinking"),
)


def build_model(
    endpoint: Endpoint, api: Api, name: str, transport: httpx2.AsyncBaseTransport
) -> Model:
    import_module("anyio._backends._asyncio")  # Else the first call loads it, on the loop.
    if api == "anthropic":
        return _anthropic_model(endpoint, name, transport)
    client = openai_client(endpoint, transport)
    if api == "openai-responses":
        return _responses_model(name, client)
    if endpoint.service == "openrouter" and "/" in name:
        return _openrouter_model(name, client)
    return _chat_model(endpoint, name, client)


def local_timeout() -> httpx2.Timeout:
    return httpx2.Timeout(LOCAL_SILENCE_SECS, connect=CONNECT_SECS)


def without_stream_options() -> dict[str, object]:
    """An `extra_body` that takes out the field, which the library always sends."""
    from openai import omit

    return {"stream_options": omit}


def openai_client(endpoint: Endpoint, transport: httpx2.AsyncBaseTransport) -> "AsyncOpenAI":
    from openai import AsyncOpenAI

    return AsyncOpenAI(**_client_options(endpoint, transport))


def _client_options(endpoint: Endpoint, transport: httpx2.AsyncBaseTransport) -> dict[str, Any]:
    # Given no key or header, an SDK takes one from the process's environment, and would send
    # it to a server that it does not belong to.
    key = endpoint.key or "unused"
    return {
        "api_key": key,
        "default_headers": {"Authorization": f"Bearer {key}"},
        "base_url": endpoint.base_url,
        "max_retries": 0,
        "timeout": httpx2.Timeout(SILENCE_SECS, connect=CONNECT_SECS),
        "http_client": httpx2.AsyncClient(transport=transport, trust_env=False),
    }


def _build_types(*types: type[BaseModel]) -> None:
    """An SDK builds its types at the first answer, which would be on the loop."""
    for model in types:
        model.model_rebuild()


def _anthropic_model(endpoint: Endpoint, name: str, transport: httpx2.AsyncBaseTransport) -> Model:
    from anthropic import AsyncAnthropic
    from anthropic.types.beta import BetaRawMessageStreamEvent
    from pydantic_ai.models.anthropic import AnthropicModel, AnthropicModelSettings
    from pydantic_ai.providers.anthropic import AnthropicProvider

    _build_types(*get_args(get_args(BetaRawMessageStreamEvent)[0]))
    client = AsyncAnthropic(**_client_options(endpoint, transport))
    # The mark after the instructions serves every session, and the other moves along with one.
    settings = AnthropicModelSettings(
        max_tokens=MAX_OUTPUT_TOKENS,
        anthropic_cache_instructions=True,
        anthropic_cache_messages=True,
    )
    provider = AnthropicProvider(anthropic_client=client)
    return AnthropicModel(name, provider=provider, profile=_PROFILE, settings=settings)


def _responses_model(name: str, client: "AsyncOpenAI") -> Model:
    from openai.types import responses
    from pydantic_ai.models.openai import OpenAIResponsesModel, OpenAIResponsesModelSettings
    from pydantic_ai.providers.openai import OpenAIProvider

    _build_types(
        responses.Response,
        responses.ResponseCreatedEvent,
        responses.ResponseInProgressEvent,
        responses.ResponseOutputItemAddedEvent,
        responses.ResponseOutputItemDoneEvent,
        responses.ResponseCompletedEvent,
    )
    # Unless told otherwise, this API keeps every conversation on the provider's side.
    settings = OpenAIResponsesModelSettings(openai_store=False)
    provider = OpenAIProvider(openai_client=client)
    return OpenAIResponsesModel(name, provider=provider, profile=_PROFILE, settings=settings)


def _openrouter_model(name: str, client: "AsyncOpenAI") -> Model:
    from pydantic_ai.models.openrouter import OpenRouterModel, OpenRouterModelSettings
    from pydantic_ai.providers.openrouter import OpenRouterProvider

    provider = OpenRouterProvider(openai_client=client)
    # The limit counts against the context, so a small one gets less.
    context = OpenRouterModel(name, provider=provider).context_window
    settings = OpenRouterModelSettings(
        max_tokens=min(MAX_OUTPUT_TOKENS, context // 4) if context else MAX_OUTPUT_TOKENS
    )
    if "anthropic/" in name:  # The others cache by themselves.
        settings["openrouter_cache_instructions"] = True
        settings["openrouter_cache_messages"] = True
    return OpenRouterModel(name, provider=provider, profile=_chat_profile(), settings=settings)


def _chat_model(endpoint: Endpoint, name: str, client: "AsyncOpenAI") -> Model:
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIChatModelSettings
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    profile, settings = _chat_profile(), OpenAIChatModelSettings()
    if endpoint.service == "mistral":
        profile["tool_call_id_length"] = 9
    if endpoint.service == "ollama":
        settings["temperature"] = OLLAMA_TEMPERATURE
    provider = OpenAICompatibleProvider(endpoint.provider, openai_client=client)
    return OpenAIChatModel(name, provider=provider, profile=profile, settings=settings)


def _chat_profile() -> ModelProfile:
    from pydantic_ai.profiles.openai import OpenAIModelProfile

    chat = OpenAIModelProfile(
        openai_chat_streaming_requires_finish_reason=True,
        openai_chat_streaming_repeats_usage_totals=True,
        openai_chat_completion_tokens_omit_reasoning=True,
    )
    return merge_profile(_PROFILE, chat)
