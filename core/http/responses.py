"""Reads an untrusted HTTP response: its status as an error, its body as bounded text."""

import codecs
import re
import zlib
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import TYPE_CHECKING

from wakeful.core.errors import PermanentError, TransientError, UserError

if TYPE_CHECKING:
    import httpx

MAX_BODY_BYTES = 3_000_000
MAX_RETRY_AFTER_SECS = 24 * 3600

_TEXT_TYPE = re.compile(
    r"|text/.+|.+[/+-](json|ndjson|xml|javascript|yaml|toml|csv|sh)|application/octet-stream"
)
# Python knows these, no page uses them, and they take quadratic time or give lone surrogates.
_NOT_CHARSETS = {"idna", "punycode", "raw-unicode-escape", "unicode-escape", "utf-7"}


def require_success(response: "httpx.Response", host: str, now: datetime) -> None:
    from httpx import codes

    if response.is_success:
        return
    status = response.status_code
    message = f"{host} answered {status} {codes.get_reason_phrase(status)}".rstrip() + "."
    if status in (codes.REQUEST_TIMEOUT, codes.TOO_MANY_REQUESTS) or response.is_server_error:
        raise TransientError(message, retry_after(response.headers.get("retry-after", ""), now))
    raise PermanentError(message)


def media_type(response: "httpx.Response") -> str:
    header: str = response.headers.get("content-type", "")
    return header.partition(";")[0].strip().lower()[:100]


async def read_text(response: "httpx.Response", host: str) -> tuple[str, bytes, bool]:
    """The body as text and as bytes, and whether it was cut at `MAX_BODY_BYTES`."""
    kind = media_type(response)
    binary = UserError(f"{host} sent a file that is not text ({kind or 'no type given'}).")
    if not _TEXT_TYPE.fullmatch(kind):
        raise binary
    body, truncated = await _read_bytes(response, host)
    try:
        charset = codecs.lookup(response.encoding or "utf-8").name
        if charset in _NOT_CHARSETS:
            raise binary
        text = body.decode(charset, "replace")
    except (LookupError, ValueError):
        raise binary from None
    if "\0" in text:
        raise binary
    return text.removeprefix("\ufeff"), body, truncated


async def _read_bytes(response: "httpx.Response", host: str) -> tuple[bytes, bool]:
    from httpx import AsyncByteStream

    # httpx would inflate each chunk whole, and one chunk can hold a thousand times its size.
    compression = response.headers.get("content-encoding", "").lower()
    if compression in ("br", "zstd", "compress") or "," in compression:
        raise PermanentError(f"{host} used a compression that was not asked for.")
    compressed = compression in ("gzip", "x-gzip", "deflate")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    body = bytearray()
    received = 0
    assert isinstance(response.stream, AsyncByteStream)
    async for chunk in response.stream:
        received += len(chunk)
        room = MAX_BODY_BYTES + 1 - len(body)
        try:
            body += inflater.decompress(chunk, room) if compressed else chunk[:room]
        except zlib.error:
            raise TransientError(f"{host} sent damaged compressed data.") from None
        if max(received, len(body)) > MAX_BODY_BYTES:
            return bytes(body[:MAX_BODY_BYTES]), True
    return bytes(body), False


def retry_after(header: str, now: datetime) -> float | None:
    """The seconds that a Retry-After header asks for, as a number or a date, if there are any."""
    try:
        seconds = float(header)
    except ValueError:
        try:
            moment = parsedate_to_datetime(header)
            seconds = (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds()
        except (ValueError, OverflowError):
            return None
    return min(seconds, MAX_RETRY_AFTER_SECS) if seconds > 0 else None
