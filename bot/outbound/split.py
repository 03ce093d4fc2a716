"""Cuts a text into messages that Telegram accepts.

The same text always gives the same chunks, because a delivery's progress is a chunk's index.
Offsets are in UTF-16 units, as Telegram counts. telegramify-markdown's own splitter is not used:
it cuts long lines in mid-word, does not count entities and takes quadratic time.
"""

import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple

from telegram import MessageEntity

from wakeful.core.text import whole_characters

if TYPE_CHECKING:
    from telegramify_markdown import MessageEntity as Span

MAX_UNITS = 4096
MAX_ENTITIES = 100  # Telegram ignores the rest
MAX_LINK_CHARS = 8192  # of all URLs in a message; Telegram has a limit but does not publish it

_BREAKS = ("\n\n", "\n", ". ", "。", " ")  # the best first
_JOINER = "\N{ZERO WIDTH JOINER}"
# Telegram calls a message empty if it holds nothing but these.
_BLANK = re.compile(r"[\s\x00-\x20\u180e\u200b-\u200f\u202e\u2800\ufeff\ufffc]*")


class Chunk(NamedTuple):
    text: str
    entities: tuple[MessageEntity, ...] = ()


def render(text: str, *, markdown: bool, title: str | None = None) -> list[Chunk]:
    """The messages that carry `text`: none if it is blank. A title is plain text, set in bold.

    Without `markdown` they join up to the text itself, but for a chunk that would be all blank.
    """
    text = _sendable(text)
    spans: list[Span] = []
    if markdown:
        # It is slow to import, and reminders do not need it.
        from wakeful.bot.outbound.markdown import to_entities

        text, spans = to_entities(text)
    whole = Chunk(text, tuple(_clip(span, 0, span.offset + span.length) for span in spans))
    if title:
        whole = headed(whole, _sendable(title), MessageEntity.BOLD)
    return [chunk for chunk in _split(*whole) if not _BLANK.fullmatch(chunk.text)]


def units(text: str) -> int:
    """Its length as Telegram counts, in UTF-16 units."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2


def headed(chunk: Chunk, line: str, style: str = MessageEntity.ITALIC) -> Chunk:
    """The chunk under a first line."""
    shift = units(line) + 1
    moved = (_clip(one, -shift, one.offset + one.length) for one in chunk.entities)
    return Chunk(f"{line}\n{chunk.text}", (MessageEntity(style, 0, units(line)), *moved))


def with_urls(chunk: Chunk) -> str:
    """Plain text in which each link is followed by its address."""
    encoded, pieces, start = chunk.text.encode("utf-16-le", "surrogatepass"), [], 0
    for end, url in sorted(
        (2 * (one.offset + one.length), one.url) for one in chunk.entities if one.url
    ):
        pieces += [encoded[start:end], f" ({url})".encode("utf-16-le", "replace")]
        start = end
    return b"".join([*pieces, encoded[start:]]).decode("utf-16-le", "replace")


def _sendable(text: str) -> str:
    """The text with U+FFFD in place of each lone surrogate and NUL."""
    return whole_characters(text).replace("\0", "\N{REPLACEMENT CHARACTER}")


def _split(text: str, spans: Iterable[MessageEntity]) -> Iterator[Chunk]:
    encoded = text.encode("utf-16-le")
    total, start = len(encoded) // 2, 0
    ahead = deque(spans)
    current: list[MessageEntity] = []
    while start < total:
        current = [span for span in current if span.offset + span.length > start]
        limit = _furthest_end(start, chain(current, ahead))
        # "ignore" leaves half of a surrogate pair for the next chunk.
        piece = encoded[2 * start : 2 * limit].decode("utf-16-le", "ignore")
        if limit < total:
            piece = piece[: _best_cut(piece)]
        end = start + len(piece.encode("utf-16-le")) // 2
        while ahead and ahead[0].offset < end:
            current.append(ahead.popleft())
        yield Chunk(piece, tuple(_clip(span, start, end) for span in current))
        start = end


def _furthest_end(start: int, spans: Iterable[MessageEntity]) -> int:
    """How far a chunk may reach before it has too much text, or too many entities or links."""
    link_chars = 0
    for count, span in enumerate(spans, 1):
        if span.offset >= start + MAX_UNITS:
            break
        link_chars += len(span.url or "")
        if count > MAX_ENTITIES or link_chars > MAX_LINK_CHARS:
            return span.offset
    return start + MAX_UNITS


def _best_cut(piece: str) -> int:
    """Where to end a full chunk: at the best break in its second half, else between letters."""
    half = len(piece) // 2
    for mark in _BREAKS:
        if (found := piece.rfind(mark, half)) >= 0:
            return found + len(mark)
    if (found := max(piece.rfind(" "), piece.rfind("\n"))) > 0:
        return found + 1  # a long URL that begins in the first half may fit into the next chunk
    cuts = range(len(piece) - 1, half, -1)
    return next(
        (cut for cut in cuts if not _belong_together(piece[cut - 1], piece[cut])), len(piece)
    )


def _belong_together(before: str, after: str) -> bool:
    """Whether the two are parts of one accented letter or one emoji."""
    return _JOINER in (before, after) or unicodedata.category(after) in {"Mn", "Mc", "Me", "Sk"}


def _clip(span: "Span | MessageEntity", start: int, end: int) -> MessageEntity:
    first, last = max(span.offset, start), min(span.offset + span.length, end)
    return MessageEntity(
        span.type, first - start, last - first, url=span.url, language=span.language
    )
