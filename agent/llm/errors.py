"""Sorts what a provider answers into errors that pass and errors that do not, and words them."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from wakeful.agent.llm.settings import Endpoint
from wakeful.core.errors import PermanentError, TransientError, WorkError

MAX_PAUSE_SECS = 3600
MAX_QUOTED_CHARS = 600

# Providers agree on no status or code for these causes, so they are known by their words.
_TOO_LONG = re.compile(
    r"prompt is too long|context[ _](length|size|window|limit)|input token count.*exceeds"
    r"|maximum prompt length|exceeded model token limit",
    re.I,
)
_NO_CREDIT = re.compile(r"credit balance|spend_limit_reached|API usage limits", re.I)
_NO_TOOLS = re.compile(
    r"not support (tools|tool use|tool call|function call)|endpoints found that support tool"
    r"|(tools?|function)[ _]?(use|calling|calls)?\W? (is|are) not (supported|enabled)"
    r"|requires --(jinja|enable-auto-tool-choice)",
    re.I,
)
_NO_IMAGES = re.compile(
    r"(support|required for) image input|image input is not supported"
    r"|at most 0 image|not a multimodal model|image_url is only supported",
    re.I,
)
_NO_FILES = "unsupported content[].type"
"""Older builds of llama.cpp say this with a 500."""
_WRONG_KEY = re.compile(
    r"API key not valid|pass a valid API key|API key expired|Incorrect API key", re.I
)
_NO_REASONING = re.compile(r"reasoning_content.{0,40}(is missing|passed back)")
_GOOGLES_DELAY = re.compile(r"'retryDelay': '(\d{1,9}(?:\.\d+)?)s'")
_IF_IT_LASTS = "If this lasts, add another model to [model].fallbacks."


class ContextTooLongError(PermanentError):
    """The request is more than the model can read. A shorter history would succeed."""


class RequestRefusedError(PermanentError):
    """Something in the request is not to the provider's liking. A plainer one may succeed."""


class ReasoningMissingError(RequestRefusedError):
    """The server wants `reasoning_content` with every earlier tool call."""


class StreamOptionsRefusedError(RequestRefusedError):
    """The server does not know the field that asks for a count of tokens."""


class WrongApiError(PermanentError):
    """The model takes this request only through the Responses API."""


class ModelNotFoundError(PermanentError):
    """Or the server has no such API: the two look alike."""


class ToolsRefusedError(PermanentError):
    """The model or its server takes no tools."""


class ToolNotCalledError(PermanentError):
    """The model answered in words where only a tool call would do."""


class CallRefusedError(PermanentError):
    """Groq checks a model's tool call itself, and sends an error in place of one that fails."""

    def __init__(self, written: str) -> None:
        super().__init__("The model's tool call was refused.")
        self.written = written


class EndlessAnswerError(PermanentError):
    def __init__(self) -> None:
        super().__init__("The model did not stop writing. Ask again, or try another model.")


class SilenceError(TransientError):
    """The provider took the request and then said nothing. It may well have charged for it."""


def silent(endpoint: Endpoint) -> SilenceError:
    return SilenceError(f"{endpoint.provider} did not answer in time. {_IF_IT_LASTS}")


def unreachable(endpoint: Endpoint) -> TransientError:
    host = urlsplit(endpoint.base_url).netloc.rpartition("@")[2]
    way = "the proxy" if endpoint.proxy else "the network"
    return TransientError(
        f"The connection to {endpoint.provider} at {host} failed. "
        f"If this lasts, check {way} and that the server is running."
    )


def unreadable(endpoint: Endpoint) -> TransientError:
    return TransientError(
        f"{endpoint.provider} sent an incomplete or unreadable answer. "
        f"If this lasts, check api and base_url in [providers.{endpoint.provider}]."
    )


def moved(endpoint: Endpoint) -> PermanentError:
    """It is not followed, since the key would go along."""
    return PermanentError(
        f"{endpoint.provider} points to another address.",
        fix=f"Check base_url in [providers.{endpoint.provider}].",
    )


@dataclass(frozen=True)
class Failure:
    """An error as the provider sent it, and what the library made of it."""

    status: int | None
    """None for an error inside a stream that began well."""
    body: Any
    retry_after: float | None = None
    is_out_of_credit: bool = False
    is_too_long: bool = False

    def to_error(self, endpoint: Endpoint) -> WorkError:
        provider, status = endpoint.provider, self.status
        said = _quote(self.body, endpoint)
        whole = str(self.body)
        match self.body:
            case {"code": "tool_use_failed", "failed_generation": str(written)} if written:
                return CallRefusedError(written)
        if self.is_out_of_credit or status == 402 or _NO_CREDIT.search(whole):
            return PermanentError(
                f"The {provider} account has no credit left{said}.", fix="Add credit."
            )
        may_be_too_long = status in (None, 400, 422, 500) and _TOO_LONG.search(whole)
        if self.is_too_long or status == 413 or may_be_too_long:
            return ContextTooLongError(
                f"The request is too long for this {provider} model{said}. "
                "Start again with /new, or lower [model].context_tokens."
            )
        if status in (400, 404) and endpoint.api == "openai" and "v1/responses" in whole:
            return WrongApiError(
                f"{provider} refused the request ({status}){said}.",
                fix=f'Set api = "openai-responses" in [providers.{provider}].',
            )
        if _NO_TOOLS.search(whole):
            return ToolsRefusedError(
                f"This {provider} model refuses tools{said}.", fix="Choose a model that takes them."
            )
        if _NO_IMAGES.search(whole):
            return RequestRefusedError(
                f"This {provider} model takes no images{said}.", fix="Choose a model with vision."
            )
        if status == 407:
            return unreachable(endpoint)
        if status is None:
            return TransientError(
                f"{provider} failed in the middle of its answer{said}. {_IF_IT_LASTS}"
            )
        if status in (408, 409, 429, 499) or (status >= 500 and _NO_FILES not in whole):
            state = "is limiting requests" if status == 429 else "is not available"
            message = f"{provider} {state} ({status}){said}. {_IF_IT_LASTS}"
            return TransientError(message, self._wait(whole))
        return self._refusal(endpoint, said, whole)

    def _wait(self, whole: str) -> float | None:
        delay = _GOOGLES_DELAY.search(whole)
        seconds = self.retry_after or (float(delay[1]) if delay else 0)
        return min(seconds, MAX_PAUSE_SECS) or None

    def _refusal(self, endpoint: Endpoint, said: str, whole: str) -> PermanentError:
        provider, variable = endpoint.provider, endpoint.key_variable
        table = f"[providers.{provider}]"
        refused = f"{provider} refused the request ({self.status}){said}."
        if "anthropic-workspace-id" in whole:
            header = 'headers = { anthropic-workspace-id = "ID" }'
            return PermanentError(
                refused, fix=f"Put {header} in {table}, with your workspace's ID."
            )
        if self.status == 401 or _WRONG_KEY.search(whole):
            # Not quoted, because providers repeat a part of the key.
            fix = f"Check {variable} in .env" if variable else f"Set api_key_env in {table}"
            return PermanentError(f"{provider} refused the key ({self.status}).", fix=f"{fix}.")
        if self.status == 403:
            return PermanentError(refused, fix="Check what the key is allowed to use.")
        if self.status == 404:
            pull = ", that `ollama pull` has fetched it" if endpoint.service == "ollama" else ""
            fix = f"Check the model's name{pull}, and base_url in {table}."
            return ModelNotFoundError(refused, fix=fix)
        kind = RequestRefusedError if self.status in (400, 415, 422, 500) else PermanentError
        if _NO_REASONING.search(whole):
            kind = ReasoningMissingError
        elif "stream_options" in whole:
            kind = StreamOptionsRefusedError
        return kind(f"{refused} If this lasts, check {table}, or try another model.")


def _quote(body: Any, endpoint: Endpoint) -> str:
    """The provider's own message as a clause. A long one keeps its end, where the cause may be."""
    message = _message_in(body)
    for secret in endpoint.secrets:
        message = message.replace(secret, "***")
    message = " ".join(message.split()).rstrip(".")
    if len(message) > MAX_QUOTED_CHARS:
        message = f"{message[: MAX_QUOTED_CHARS // 2]} … {message[-MAX_QUOTED_CHARS // 2 :]}"
    return f": {message}" if message else ""


def _message_in(body: Any) -> str:
    """A proxy's error page has none."""
    match body:
        case [first, *_]:  # Gemini wraps its error in a list.
            return _message_in(first)
        case {"metadata": {"raw": str(raw)}}:  # OpenRouter passes on what it was told.
            with suppress(ValueError, RecursionError):
                return _message_in(json.loads(raw))
            return raw
        case {"msg": str(problem), "loc": list(place)}:  # Mistral names the field.
            return f"{'.'.join(map(str, place))}: {problem}"
        case {"error": inner} | {"message": inner} | {"detail": inner}:
            return inner if isinstance(inner, str) else _message_in(inner)
        case str(text) if not text.lstrip().startswith("<"):
            return text
    return ""
