"""Reads BOOTSTRAP.md, BOOT.md and HEARTBEAT.md."""

import re
from pathlib import Path

from wakeful.core.errors import UserError
from wakeful.core.files import read_text, without_comments
from wakeful.core.users import People
from wakeful.lifecycle.front_matter import (
    Document,
    LineError,
    known_fields,
    read_document,
    with_owner,
    with_tool_names,
)
from wakeful.scheduler.jobs.spec import Action

_KEYS = ("deliver", "model", "tools")
_SAYS_NOTHING = re.compile(
    r"(?:#{1,6}(?:\s.*)?|(?:[-*+•]|\d++[.)])\s*+(?:\[[ xX]?\])?|[-*_=]{3,})?"
)
_UNDERLINED_HEADING = re.compile(r"^\w.*+\n={3,} *$", re.MULTILINE)
_LATE_FRONT_MATTER = re.compile(r"^ *+(?:deliver|--- *+\n *+(?:model|tools)):", re.MULTILINE)


def read_prompt(path: Path, people: People) -> Action | None:
    """None for a file that is missing or holds only headings, comments and empty list items."""
    try:
        text = read_text(path)
    except FileNotFoundError:
        return None
    try:
        return _action(text, read_document(text), people)
    except UserError as error:
        raise UserError(f"{path.name}, {error}") from None


def _action(text: str, document: Document, people: People) -> Action | None:
    body = without_comments(document.body).strip()
    lines = _UNDERLINED_HEADING.sub("", body).splitlines()
    if all(_SAYS_NOTHING.fullmatch(line.strip()) for line in lines):
        return None
    if late := _LATE_FRONT_MATTER.search(body):  # Passing over it would tell everyone.
        line = text.count("\n", 0, text.rfind(late[0])) + 1
        raise LineError(line, "settings go between two lines of ---, which must come first.")
    try:
        fields = with_tool_names(known_fields(document, _KEYS))
        deliver = with_owner(fields.get("deliver", "all"), people.owner.id)
        return Action.parse(fields | {"prompt": body, "deliver": deliver, "notify": "if_news"})
    except UserError as error:
        raise document.locate(error) from None
