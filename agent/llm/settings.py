"""The `[model]` and `[providers.NAME]` tables, and the providers that need no table."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator

from wakeful.core.errors import PermanentError, UserError
from wakeful.core.http.proxies import proxy_for
from wakeful.core.validation import StrictModel, suggest

MIN_CONTEXT_TOKENS = 1000

Api = Literal["openai", "openai-responses", "anthropic"]

_VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SHORTEST_SECRET = 8
_HEADER_NAME = re.compile(r"[A-Za-z0-9_.-]+")
_SECRET_HEADER = re.compile(r"auth|key|token|secret|pass|cookie|signature|credential", re.I)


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
    """The model that turns voice notes into text. With an OpenAI key, there is a default."""


class ProviderSettings(StrictModel):
    """What a table leaves out comes from the predefined provider of its name, if there is one."""

    api: Api | None = None
    """Without it, a provider of one's own speaks the OpenAI API."""
    base_url: str | None = None
    api_key_env: str | None = None
    headers: dict[str, str] | None = Field(default=None, repr=False)
    """Sent with every request. `${NAME}` in a value stands for that variable of .env."""

    @field_validator("headers")
    @classmethod
    def _check_headers(cls, headers: dict[str, str] | None) -> dict[str, str] | None:
        for name, value in (headers or {}).items():
            if not _HEADER_NAME.fullmatch(name):
                raise UserError("a header's name holds only letters, digits and hyphens.")
            if name.lower() in ("content-length", "transfer-encoding"):
                raise UserError(f"{name} is worked out for each request. Leave it out.")
            if not _fits_a_header(value):
                raise UserError(f"{name} must be one line of ASCII characters.")
        return headers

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


@dataclass(frozen=True)
class Endpoint:
    """All that a call to a provider needs, with its variables filled in."""

    provider: str
    service: str | None
    """The predefined provider that it is, by its address or else by its name."""
    api: Api
    base_url: str
    key_variable: str | None
    key: str | None = field(repr=False)
    headers: tuple[tuple[str, str], ...] = field(repr=False)
    proxy: str | None = field(repr=False)
    secrets: tuple[str, ...] = field(repr=False)
    """What an error must not repeat, the longest first."""


def _predefine(api: Api, base_url: str, api_key_env: str | None) -> ProviderSettings:
    return ProviderSettings.model_construct(api=api, base_url=base_url, api_key_env=api_key_env)


PREDEFINED: Mapping[str, ProviderSettings] = {
    "anthropic": _predefine("anthropic", "https://api.anthropic.com", "ANTHROPIC_API_KEY"),
    "openai": _predefine("openai-responses", "https://api.openai.com/v1", "OPENAI_API_KEY"),
    "openrouter": _predefine("openai", "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "gemini": _predefine(
        "openai", "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY"
    ),
    "deepseek": _predefine("openai", "https://api.deepseek.com", "DEEPSEEK_API_KEY"),
    "mistral": _predefine("openai", "https://api.mistral.ai/v1", "MISTRAL_API_KEY"),
    "groq": _predefine("openai", "https://api.groq.com/openai/v1", "GROQ_API_KEY"),
    "xai": _predefine("openai", "https://api.x.ai/v1", "XAI_API_KEY"),
    "moonshot": _predefine("openai", "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY"),
    "ollama": _predefine("openai", "http://127.0.0.1:11434/v1", None),
}

DEFAULT_MODELS: Mapping[str, str] = {
    "anthropic": "anthropic/claude-sonnet-5-6",
    "openai": "openai/gpt-5.4",
    "openrouter": "openrouter/anthropic/claude-sonnet-5.6",
    "gemini": "gemini/gemini-3.8-flash",
    "deepseek": "deepseek/deepseek-flash",
    "mistral": "mistral/mistral-medium-latest",
    "groq": "groq/openai/gpt-oss-120b",
    "xai": "xai/grok-4.7",
    "moonshot": "moonshot/kimi-k3",
}
"""Without `[model].name`, the first of these providers that has a key is used."""
DEFAULT_TRANSCRIPTION = "openai/gpt-transcribe"


def find_provider(name: str, providers: Mapping[str, ProviderSettings]) -> ProviderSettings:
    """The provider's table laid over what is predefined."""
    found = providers.get(name) or PREDEFINED.get(name)
    if found is None:
        raise UserError(f"Unknown provider {name!r}. {suggest(name, {*PREDEFINED, *providers})}")
    if name in PREDEFINED:
        given = found.model_dump(exclude_none=True)
        # Every server that stands in for OpenAI has chat completions, and few have its other API.
        if name == "openai" and not is_hosted(name, found.base_url):
            given.setdefault("api", "openai")
        found = PREDEFINED[name].model_copy(update=given)
    if found.base_url is None:
        raise UserError(f"[providers.{name}] needs a base_url, such as 'http://127.0.0.1:8080/v1'.")
    return found


def is_hosted(name: str, base_url: str | None) -> bool:
    """Whether this is a predefined provider's own service, and not a server of that name."""
    known = PREDEFINED.get(name)
    if known is None or known.api_key_env is None:
        return False
    return base_url is None or urlsplit(base_url).hostname == urlsplit(known.base_url).hostname


def key_of(settings: ProviderSettings, env: Mapping[str, str]) -> str | None:
    return env.get(settings.api_key_env or "", "").strip() or None


def find_endpoint(
    name: str, providers: Mapping[str, ProviderSettings], env: Mapping[str, str]
) -> Endpoint:
    """Raises `UserError` for an unknown provider, and `PermanentError` for a wrong variable."""
    settings = find_provider(name, providers)
    base_url, variable, key = settings.base_url or "", settings.api_key_env, key_of(settings, env)
    names_a_key = name in providers and providers[name].api_key_env
    if not key and (names_a_key or is_hosted(name, base_url)):
        raise PermanentError(f"{name} needs a key.", fix=f"Set {variable} in .env.")
    if key and not _fits_a_header(key):
        raise PermanentError(
            f"{variable} holds a character that no key has.", fix="Copy the key again."
        )
    headers = {
        header: _fill_in(value, name, env) for header, value in (settings.headers or {}).items()
    }
    secrets = {key or "", *header_secrets({name: settings}, env)}
    secrets |= {value for value in headers.values() if len(value) >= _SHORTEST_SECRET}
    by_name = name if name in PREDEFINED else None
    return Endpoint(
        provider=name,
        service=next((known for known in PREDEFINED if is_hosted(known, base_url)), by_name),
        api=settings.api or "openai",
        base_url=base_url,
        key_variable=variable,
        key=key,
        headers=tuple(headers.items()),
        proxy=proxy_for(base_url, env),
        secrets=tuple(sorted(secrets - {""}, key=lambda secret: (-len(secret), secret))),
    )


def header_secrets(
    providers: Mapping[str, ProviderSettings], env: Mapping[str, str]
) -> Iterator[str]:
    """Each variable that a header uses, and each value under a name that marks it as secret."""
    for table in providers.values():
        for header, value in (table.headers or {}).items():
            if variables := _VARIABLE.findall(value):
                yield from (env.get(variable, "").strip() for variable in variables)
            elif _SECRET_HEADER.search(header):
                yield from (value.strip(), *value.split()[-1:])  # Also without its "Bearer".


def _fill_in(value: str, provider: str, env: Mapping[str, str]) -> str:
    def look_up(match: re.Match[str]) -> str:
        found = env.get(match[1], "").strip()
        if not found or not _fits_a_header(found):
            raise PermanentError(
                f"A header in [providers.{provider}] needs {match[1]}.",
                fix="Set it in .env, as one line of ASCII characters.",
            )
        return found

    return _VARIABLE.sub(look_up, value).strip()


def _fits_a_header(value: str) -> bool:
    return value.isascii() and value.isprintable()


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
