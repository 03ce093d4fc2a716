"""Sorts what a provider answers into errors that pass and errors that do not, and words them."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any

from wakeful.core.errors import PermanentError, TransientError, WorkError

MAX_RETRY_AFTER_SECS = 3600
MAX_QUOTED_CHARS = 240

# Providers agree on no status or code for these causes, so they are known by their words.
_TOO_LONG = re.compile(
    r"prompt is too long|context[ _](length|size|window|limit)|input token count.*exceeds", re.I
)
_NO_CREDIT = re.compile(
    r"insufficient_quota|billing_error|credit balance|spend_limit_reached|API usage limits", re.I
)
_NO_TOOLS = re.compile(
    r"not support (tools|tool use|tool call|function call)|endpoints found that support tool"
    r"|(tools?|function)[ _]?(use|calling|calls)?\W? (is|are) not (supported|enabled)"
    r"|requires --(jinja|enable-auto-tool-choice)",
    re.I,
)
_NO_IMAGES = re.compile(r"(support|required for) image input|image input is not supported", re.I)
_WRONG_KEY = re.compile(r"API key not valid|pass a valid API key|API key expired", re.I)


class ContextTooLongError(PermanentError):
    """The request is more than the model can read. A shorter history would succeed."""


class RequestRefusedError(PermanentError):
    """Something in the request was refused, such as an image. A plainer one may succeed."""


class ToolsRefusedError(PermanentError):
    """The model or its server takes no tools."""


class ToolNotCalledError(PermanentError):
    """The model answered in words where only a tool call would do."""


@dataclass(frozen=True)
class Failure:
    """An error as the provider sent it."""

    status: int | None
    """None for an error inside a stream that began well."""
    body: Any
    retry_after: float | None = None

    def to_error(self, provider: str, key_variable: str | None, key: str | None) -> WorkError:
        said = _quote(self.body, key)
        whole = str(self.body)
        table = f"[providers.{provider}]"
        if self.status == 402 or _NO_CREDIT.search(whole):
            return PermanentError(f"The {provider} account has no credit left{said}. Add credit.")
        if self.status in (None, 400, 413, 422, 500) and (
            self.status == 413 or _TOO_LONG.search(whole)
        ):
            return ContextTooLongError(
                f"The request is too long for this {provider} model{said}. "
                "Start again with /new, or lower [model].context_tokens."
            )
        if _NO_TOOLS.search(whole):
            return ToolsRefusedError(
                f"This {provider} model refuses tools{said}. Choose a model that takes them."
            )
        if _NO_IMAGES.search(whole):
            return RequestRefusedError(
                f"This {provider} model takes no images{said}. Choose a model with vision."
            )
        if self.status is None:
            return TransientError(f"{provider} failed in the middle of its answer{said}.")
        if self.status == 429:
            return TransientError(f"{provider} is limiting requests (429){said}.", self.retry_after)
        if self.status in (408, 409, 499) or self.status >= 500:
            message = f"{provider} is not available ({self.status}){said}."
            return TransientError(message, self.retry_after)
        if self.status == 401 or _WRONG_KEY.search(whole):
            # Not quoted, because providers repeat a part of the key.
            fix = f"Check {key_variable} in .env" if key_variable else f"Set api_key_env in {table}"
            return PermanentError(f"{provider} refused the key ({self.status}). {fix}.")
        fix = {
            403: "Check what the key is allowed to use.",
            404: f"Check the model's name, and base_url in {table}.",
        }.get(self.status, f"Check the model's name and {table}, or try another model.")
        kind = RequestRefusedError if self.status in (400, 422) else PermanentError
        return kind(f"{provider} refused the request ({self.status}){said}. {fix}")


def _quote(body: Any, key: str | None) -> str:
    """The provider's own message as a clause. A proxy's error page has none."""
    if isinstance(body, list) and body:  # Gemini wraps its error in a list.
        body = body[0]
    if not isinstance(body, dict):
        return ""
    error = body.get("error", body)
    message = error.get("message") if isinstance(error, dict) else error
    if not isinstance(message, str) or not message.strip():
        return ""
    if key:
        message = message.replace(key, "***")
    return ": " + " ".join(message.split())[:MAX_QUOTED_CHARS].rstrip(".")


def read_retry_after(header: str, now: datetime) -> float | None:
    """Seconds to wait, from a Retry-After header that holds either seconds or a date."""
    try:
        seconds = float(header)
    except ValueError:
        try:
            moment = parsedate_to_datetime(header)
        except ValueError:
            return None
        seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
    return min(seconds, MAX_RETRY_AFTER_SECS) if seconds > 0 else None
