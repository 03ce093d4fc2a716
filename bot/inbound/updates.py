"""Turns the JSON of an update into python-telegram-bot's objects.

The library does not know rich messages (Bot API 10.1), which have blocks and no `text`. They are
given a text here, so that commands, mentions, replies and forwards treat them like any other.
"""

from collections.abc import Iterator
from typing import Any

import structlog
from telegram import Message, Update

log = structlog.get_logger()

_RICH_FILES = "rich_files"
_MEDIA_FIELDS = {
    "photo": "photo",
    "document": "document",
    "audio": "audio",
    "video": "video",
    "animation": "document",
    "voice_note": "audio",
}
"""By a block's type, the field in which a plain message would bring its file."""
_ENVELOPE = ("message_id", "date", "chat", "from", "message_thread_id", "is_topic_message")
_MARKS = {"code": "`{}`", "strikethrough": "~~{}~~", "superscript": "^{}", "subscript": "_{}"}
"""Only the styles that change what the words mean."""
_SMALLEST_HEADING = 6
_WIDEST_CELL = 20
_UNREADABLE = (TypeError, ValueError, LookupError, AttributeError, OverflowError, RecursionError)


def parse_update(raw: Any) -> Update | None:
    """A message whose content cannot be parsed is kept without it, so that it gets an answer."""
    try:
        return Update.de_json(_with_texts(raw))
    except _UNREADABLE as error:
        log.warning("unreadable update", error=type(error).__name__)
    try:
        message = {name: value for name, value in raw["message"].items() if name in _ENVELOPE}
        return Update.de_json({"update_id": raw["update_id"], "message": message})
    except _UNREADABLE:
        return None


def is_rich(message: Message) -> bool:
    return _RICH_FILES in message.api_kwargs


def embedded_media(message: Message) -> list[Message]:
    """Each file of a rich message, as the plain message that would have brought it."""
    envelope = {"message_id": message.id, "date": 0, "chat": message.chat.to_dict()}
    return [Message.de_json(envelope | file) for file in message.api_kwargs.get(_RICH_FILES, ())]


def _with_texts(parent: dict[str, Any]) -> dict[str, Any]:
    """The update or message, with a text for every rich message in it."""
    fields = dict(parent)
    for name in ("message", "edited_message", "reply_to_message"):
        if name in fields:
            fields[name] = _with_texts(fields[name])
    if "rich_message" in fields:
        blocks = fields.pop("rich_message")["blocks"]
        fields["text"] = _blocks_text(blocks)
        fields[_RICH_FILES] = list(_files(blocks))
    return fields


def _files(blocks: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for block in blocks:
        kind = block.get("type", "")
        if kind in _MEDIA_FIELDS and kind in block:
            yield {_MEDIA_FIELDS[kind]: block[kind]}
        yield from _files(block.get("blocks") or block.get("items") or [])


def _blocks_text(blocks: list[dict[str, Any]], separator: str = "\n\n") -> str:
    return separator.join(filter(None, map(_block_text, blocks)))


def _block_text(block: dict[str, Any]) -> str:
    """As Markdown. Of a type that Telegram adds later, the fields that it shares are read."""
    body = _lines(
        _inline(block.get("summary")),
        _inline(block.get("text")),
        block.get("expression", ""),
        _blocks_text(block.get("blocks", [])),
        *map(_item_text, block.get("items", [])),
        *map(_row_text, block.get("cells", [])),
        *map(_inline, block.get("buttons", [])),
        _inline(block.get("credit")),
    )
    match block.get("type"):
        case "heading":
            body = f"{'#' * min(block.get('size', 1), _SMALLEST_HEADING)} {body}"
        case "pre":
            body = f"```{block.get('language', '')}\n{body}\n```"
        case "blockquote" | "expandable_blockquote" | "pullquote":
            body = "> " + body.replace("\n", "\n> ")
        case "divider":
            body = "---"
        case "map":
            body = "(A map of {latitude}, {longitude})".format_map(block["location"])
    return _lines(body, _inline(block.get("caption")))


def _item_text(item: dict[str, Any]) -> str:
    marker = item.get("label") or "-"
    if item.get("has_checkbox"):
        marker += " [x]" if item.get("is_checked") else " [ ]"
    body = _lines(_inline(item.get("text")), _blocks_text(item.get("blocks", []), "\n"))
    return f"{marker} " + body.replace("\n", "\n  ")


def _row_text(cells: list[dict[str, Any]]) -> str:
    return "".join(map(_cell_text, cells)) + "|"


def _cell_text(cell: dict[str, Any]) -> str:
    columns: int = min(cell.get("colspan", 1), _WIDEST_CELL)
    return f"| {_inline(cell)} " + "| " * (columns - 1)


def _inline(text: Any) -> str:
    """A RichText is a string, a list of them, or an object around one, as is a caption or cell."""
    if text is None or isinstance(text, str):
        return text or ""
    if isinstance(text, list):
        return "".join(map(_inline, text))
    inner = (text.get(name) for name in ("text", "button", "alternative_text", "expression"))
    words = _MARKS.get(text.get("type"), "{}").format("".join(map(_inline, inner)))
    target = text.get("url") or text.get("email_address") or text.get("phone_number")
    if target and target != words:
        words += f" ({target})"
    return _lines(words, _inline(text.get("credit")))


def _lines(*lines: str) -> str:
    return "\n".join(filter(None, lines))
