"""Splits a Markdown file into its YAML front matter and its body.

Every value is read as text, and the field that takes it decides what it means. So `18:30` is no
number in base 60, `no` and `on` are words, and a date stays as it was written.
"""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from wakeful.core.errors import UserError
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.core.validation import StrictModel, suggest

if TYPE_CHECKING:
    import yaml
MAX_FRONT_MATTER_CHARS = 250_000
MAX_NESTING = 20
_OPENING = re.compile(r"\s*+---[^\S\n]*+(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[^\S\n]*+$", re.MULTILINE)
# YAML keeps `*` and `@` for itself, and people begin cron expressions with both.
_BARE_CRON = re.compile(r"^((?:schedule|cron|cronExpression): +)([*@][^\n']*?)( #.*)?$", re.M)
_FREE_TEXT_KEYS = ("prompt", "say", "command", "selector")
_NOTHING = ("", "~", "null", "Null", "NULL")
_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep."
_QUOTE_IT = "Put the value in 'single quotes'."


class LineError(UserError):
    """A fault at one line of a file."""

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")


@dataclass(frozen=True)
class Document:
    body: str
    fields: dict[str, Any] = field(default_factory=dict)
    lines: dict[str, int] = field(default_factory=dict)
    """Where each key is in the file. A nested key goes by its own name, unless that is taken."""

    def locate(self, error: Exception, *suspects: str) -> LineError:
        """The error at the line of the key that it names, or else of the first suspect here."""
        if isinstance(error, LineError):
            return error
        named = re.match(r"(?:([\w.]+): )?(?:unknown key '([^']*)')?", str(error))
        assert named
        keys = [named[2], *reversed((named[1] or "").split(".")), *suspects]
        lines = {plain_key(key): line for key, line in reversed(self.lines.items())}
        found = (lines.get(plain_key(key)) for key in keys if key)
        return LineError(next(filter(None, found), 1), str(error))


def plain_key(key: str) -> str:
    """The same for `eventType`, `event_type` and `Event-Type`."""
    return key.replace("_", "").replace("-", "").replace(" ", "").lower()


def read_document(text: str) -> Document:
    """Raises `LineError`, with lines counted from the top of the file."""
    if (opening := _OPENING.match(text)) is None:
        return Document(text)
    first_line = opening[0].count("\n") + 1
    if (closing := _CLOSING.search(text, opening.end())) is None:
        raise LineError(max(first_line - 1, 1), "the front matter needs a closing line of ---.")
    # Text copied from a web page often has no-break spaces, which YAML does not take for spaces.
    source = text[opening.end() : closing.start()].replace("\u00a0", " ")
    if len(source) > MAX_FRONT_MATTER_CHARS:
        raise LineError(
            first_line, f"the front matter is longer than {MAX_FRONT_MATTER_CHARS:,} characters."
        )
    reader = _Reader(_BARE_CRON.sub(r"\1'\2'", source), first_line)
    return Document(text[closing.end() :], reader.read(), reader.nested_lines | reader.top_lines)


class _Reader:
    """Builds values from the parser's events, so a limit stops it before any harm is done."""

    def __init__(self, source: str, first_line: int) -> None:
        self._source = source
        self._source_lines = source.split("\n")
        self._first_line = first_line
        self._events: Iterator[yaml.Event] = iter(())
        self.top_lines: dict[str, int] = {}
        self.nested_lines: dict[str, int] = {}

    def read(self) -> dict[str, Any]:
        import yaml

        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        self._events = yaml.parse(self._source, loader)
        try:
            values = [
                self._value(event, 0) for event in self._events if isinstance(event, yaml.NodeEvent)
            ]
        except yaml.MarkedYAMLError as error:
            raise self._explain(error) from None
        except yaml.reader.ReaderError as error:
            before = self._source.partition(chr(error.character))[0]
            line = self._first_line + before.count("\n")
            raise LineError(line, "it holds a control character. Remove it.") from None
        match values:
            case []:
                return {}
            case [dict(fields)]:
                return fields
        raise LineError(self._first_line, "write each setting as `key: value`, with a space.")

    def _value(self, event: "yaml.Event", depth: int) -> Any:
        import yaml

        if getattr(event, "anchor", None) or getattr(event, "tag", None):
            cause = f"YAML's *aliases, &anchors and !tags are not read. {_QUOTE_IT}"
            raise LineError(self._line(event), cause)
        if isinstance(event, yaml.ScalarEvent):
            return None if not event.style and event.value in _NOTHING else event.value
        if depth >= MAX_NESTING:
            raise LineError(self._line(event), _TOO_DEEP)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, depth + 1) for item in self._until_end()]
        return self._mapping(depth + 1)

    def _mapping(self, depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for event in self._until_end():
            key, line = self._value(event, depth), self._line(event)
            if not isinstance(key, str):
                raise LineError(line, f"a key must be a word. If this is text: {_QUOTE_IT}")
            if key in mapping:
                raise LineError(line, f"{key[:60]!r} is given twice. Remove one.")
            (self.top_lines if depth == 1 else self.nested_lines).setdefault(key, line)
            value = next(self._events)
            mapping[key] = self._value(value, depth)
            if key in _FREE_TEXT_KEYS:
                self._refuse_text_cut_at_hash(value)
        return mapping

    def _refuse_text_cut_at_hash(self, value: Any) -> None:
        """In `say: Take pill #2`, the last word would be dropped as a comment."""
        end = value.end_mark
        rest = "".join(self._source_lines[end.line : end.line + 1])[end.column :]
        if not getattr(value, "style", None) and re.match(r" +#\S", rest):
            raise LineError(self._first_line + end.line, f"a # begins a comment. {_QUOTE_IT}")

    def _until_end(self) -> "Iterator[yaml.Event]":
        import yaml

        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _line(self, event: Any) -> int:
        return self._first_line + int(event.start_mark.line)

    def _explain(self, error: "yaml.MarkedYAMLError") -> LineError:
        # For something left open, the context has the line where it began.
        is_open = re.search(r"quoted scalar|flow|simple key", error.context or "")
        mark = (error.context_mark if is_open else None) or error.problem_mark
        index = min(mark.line if mark else 0, len(self._source_lines) - 2)
        if "nesting" in (error.problem or ""):  # The scanner reads ahead, and has its own limit.
            return LineError(self._first_line + index, _TOO_DEEP)
        if "\t" in self._source_lines[index]:
            fix = "Use spaces, not tabs."
        else:
            fix = "Write `key: value`, and put text with : * @ or brackets in 'single quotes'."
        return LineError(self._first_line + index, f"this is not YAML ({error.problem}). {fix}")


class _ToolChoice(StrictModel):
    enabled: bool = True
    names: tuple[str, ...] | None = None


def known_fields(document: Document, keys: Collection[str]) -> dict[str, Any]:
    """The fields that have a value, each under its spelling in `keys`."""
    spellings = {plain_key(key): key for key in keys}
    fields: dict[str, Any] = {}
    for written, value in document.fields.items():
        key, line = spellings.get(plain_key(written)), document.lines[written]
        if key is None:
            raise LineError(line, f"unknown key {written[:60]!r}. {suggest(written[:60], keys)}")
        if key in fields:
            raise LineError(line, f"{key!r} is given twice. Remove one.")
        fields[key] = value
    return {key: value for key, value in fields.items() if value is not None}


def with_owner(deliver: object, owner_id: int) -> object:
    """In a file, `owner` is a destination."""
    items = deliver if isinstance(deliver, list) else [deliver]
    owner = "origin" if owner_id == UNPAIRED_OWNER else owner_id
    return [owner if str(item).strip().lower() == "owner" else item for item in items]


def with_tool_names(fields: dict[str, Any]) -> dict[str, Any]:
    """`tools` is a list, names with commas between them, true, false or `{enabled, names}`."""
    tools = fields.get("tools")
    if isinstance(tools, str) and tools.lower() in ("true", "false"):
        tools = {"enabled": tools}
    if isinstance(tools, str):
        return fields | {"tools": tools.replace(",", " ").split()}
    if isinstance(tools, dict):
        try:
            choice = _ToolChoice.parse(tools)
        except UserError as error:
            raise UserError(f"tools: {error}") from None
        return fields | {"tools": choice.names if choice.enabled else ()}
    return fields
