"""The `[model]` and `[providers.NAME]` tables, and the providers that need no table."""

import re
from collections.abc import Mapping
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from wakeful.core.errors import UserError
from wakeful.core.validation import StrictModel, suggest

MIN_CONTEXT_TOKENS = 1000


def split_model_name(name: str) -> tuple[str, str]:
    """The provider, and its own name for the model, which may hold slashes."""
    provider, _, model = name.partition("/")
    if not provider or not model:
        example = DEFAULT_MODELS["anthropic"]
        raise UserError(f"{name!r} is not written as provider/model, such as {example!r}.")
    return provider, model


def _well_formed(name: str) -> str:
    split_model_name(name)
    return name


ModelName = Annotated[str, AfterValidator(_well_formed)]


class ModelSettings(StrictModel):
    name: ModelName | None = None
    fallbacks: tuple[ModelName, ...] = ()
    """Tried in order when the provider is down."""
    max_turns: int = Field(default=30, ge=1, strict=True)
    """Model calls in one run."""
    context_tokens: int = Field(default=100_000, ge=MIN_CONTEXT_TOKENS, strict=True)
    """History is compacted to fit."""
    transcription: ModelName | None = None
    """The model that turns voice notes into text."""


class ProviderSettings(StrictModel):
    """What a table leaves out comes from the predefined provider of its name, if there is one."""

    api: Literal["openai", "anthropic"] | None = None
    """Without it, a provider of one's own speaks the OpenAI API."""
    base_url: str | None = None
    api_key_env: str | None = None

    @field_validator("base_url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is not None:
            parts = urlsplit(url)
            if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
                raise UserError("write a full address, such as 'http://127.0.0.1:8080/v1'.")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _check_variable(cls, name: str | None) -> str | None:
        # The value is not repeated, because the usual mistake is to paste the key here.
        if name is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", name):
            raise UserError("name a variable, such as 'LOCAL_API_KEY', and put the key in .env.")
        return name


def _predefine(
    api: Literal["openai", "anthropic"], base_url: str, api_key_env: str | None
) -> ProviderSettings:
    return ProviderSettings.model_construct(api=api, base_url=base_url, api_key_env=api_key_env)


PREDEFINED: Mapping[str, ProviderSettings] = {
    "anthropic": _predefine("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": _predefine("openai", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": _predefine("openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "gemini": _predefine(
        "openai", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"
    ),
    "ollama": _predefine("openai", "http://127.0.0.1:11434/v1", None),
}

DEFAULT_MODELS: Mapping[str, str] = {
    "anthropic": "anthropic/claude-sonnet-5-6",
    "openai": "openai/gpt-5.4",
    "openrouter": "openrouter/anthropic/claude-sonnet-5.6",
    "gemini": "gemini/gemini-3.8-flash",
}
"""Without `[model].name`, the first of these providers that has a key is used."""


def find_provider(name: str, providers: Mapping[str, ProviderSettings]) -> ProviderSettings:
    """The provider's table laid over what is predefined."""
    found = providers.get(name) or PREDEFINED.get(name)
    if found is None:
        raise UserError(f"Unknown provider {name!r}. {suggest(name, {*PREDEFINED, *providers})}")
    if name in PREDEFINED:
        found = PREDEFINED[name].model_copy(update=found.model_dump(exclude_none=True))
    if found.base_url is None:
        raise UserError(f"[providers.{name}] needs a base_url, such as 'http://127.0.0.1:8080/v1'.")
    return found


def check_model_name(name: str, providers: Mapping[str, ProviderSettings]) -> None:
    """Refuse a name whose provider is neither predefined nor among `providers`."""
    find_provider(split_model_name(name)[0], providers)


def full_model_name(
    name: str, models: ModelSettings, providers: Mapping[str, ProviderSettings]
) -> str:
    """A job may name only a provider: its model in `[model]` is meant, or else its default."""
    if name not in providers and name not in PREDEFINED:
        return name
    for model in (models.name, *models.fallbacks, DEFAULT_MODELS.get(name)):
        if model and split_model_name(model)[0] == name:
            return model
    raise UserError(f"[model] names no model of the provider {name}. Say which one to use.")


def key_variables(providers: Mapping[str, ProviderSettings]) -> set[str]:
    """The names of all variables that may hold a provider's key."""
    tables = (*PREDEFINED.values(), *providers.values())
    return {table.api_key_env for table in tables if table.api_key_env}
