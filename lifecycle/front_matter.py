"""Splits a Markdown file into its YAML front matter and its body.

Every value is read as text, and the field that takes it decides what it means. So `18:30` is no
number in base 60, `no` and `on` are words, and a date stays as it was written.
"""

import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from itertools import islice
from typing import TYPE_CHECKING, Any

from wakeful.core.errors import UserError
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.core.validation import StrictModel, suggest

if TYPE_CHECKING:
    import yaml
MAX_FRONT_MATTER_CHARS = 250_000
MAX_NESTING = 20
MAX_VALUES = 5000
_OPENING = re.compile(r"\s*+---[^\S\n]*+(?:\n|\Z)")
_CLOSING = re.compile(r"^(?:---|\.\.\.)[^\S\n]*+$", re.MULTILINE)
# YAML keeps `*` and `@` for itself, and people begin cron expressions with both.
_BARE_CRON = re.compile(r"^((?:schedule|cron|cronExpression): +)([*@][^\n']*?)( #.*)?$", re.M)
_HASH_IN_TEXT = re.compile(r" +#\S")
_FREE_TEXT_KEYS = ("prompt", "say", "command", "selector")
_NOTHING = ("", "~", "null", "Null", "NULL")
_TOO_DEEP = f"it is nested more than {MAX_NESTING} levels deep."
_QUOTE_IT = "Put the value in 'single quotes'."
_NOT_READ = f"YAML's *aliases, &anchors and !tags are not read. {_QUOTE_IT}"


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
    """Builds values from YAML's nodes, which know their lines."""

    def __init__(self, source: str, first_line: int) -> None:
        self._source = source
        self._first_line = first_line
        self.top_lines: dict[str, int] = {}
        self.nested_lines: dict[str, int] = {}

    def read(self) -> dict[str, Any]:
        import yaml

        loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        try:
            if len(self._source) > MAX_VALUES:
                self._refuse_too_many_values(yaml.parse(self._source, loader))
            root = yaml.compose(self._source, loader)
        except yaml.MarkedYAMLError as error:
            raise self._explain(error) from None
        except yaml.reader.ReaderError as error:
            line = self._line(self._source.find(chr(error.character)))
            raise LineError(line, "it holds a control character. Remove it.") from None
        except UnicodeEncodeError as error:
            raise LineError(self._line(error.start), "it is not valid UTF-8.") from None
        except RecursionError:
            raise LineError(self._first_line, _TOO_DEEP) from None
        fields = self._value(root, depth=0) if root else {}
        if not isinstance(fields, dict):
            raise LineError(self._first_line, "write each setting as `key: value`, with a space.")
        return fields

    def _refuse_too_many_values(self, events: Iterable["yaml.Event"]) -> None:
        """Building them takes the time, so they are counted first."""
        import yaml

        values = (event for event in events if isinstance(event, yaml.NodeEvent))
        if next(islice(values, MAX_VALUES, None), None):
            raise LineError(self._first_line, f"it holds more than {MAX_VALUES:,} values.")

    def _value(self, node: "yaml.Node", depth: int) -> Any:
        import yaml

        start = node.start_mark.index
        # An anchor comes before its aliases, so none of those is ever followed.
        if self._source.startswith(("&", "!"), start):
            raise LineError(self._line(start), _NOT_READ)
        if isinstance(node, yaml.ScalarNode):
            return None if not node.style and node.value in _NOTHING else node.value
        if depth >= MAX_NESTING:
            raise LineError(self._line(start), _TOO_DEEP)
        if isinstance(node, yaml.SequenceNode):
            return [self._value(item, depth + 1) for item in node.value]
        return self._mapping(node, depth + 1)

    def _mapping(self, node: "yaml.Node", depth: int) -> dict[str, Any]:
        mapping: dict[str, Any] = {}
        for name, value in node.value:
            key, line = self._value(name, depth), self._first_line + name.start_mark.line
            if not isinstance(key, str):
                raise LineError(line, f"a key must be a word. If this is text: {_QUOTE_IT}")
            if key in mapping:
                raise LineError(line, f"{key[:60]!r} is given twice. Remove one.")
            (self.top_lines if depth == 1 else self.nested_lines).setdefault(key, line)
            mapping[key] = self._value(value, depth)
            if key in _FREE_TEXT_KEYS:
                self._refuse_text_cut_at_hash(value)
        return mapping

    def _refuse_text_cut_at_hash(self, node: "yaml.Node") -> None:
        """In `say: Take pill #2`, the last word would be dropped as a comment."""
        end = node.end_mark.index
        if not getattr(node, "style", None) and _HASH_IN_TEXT.match(self._source, end):
            raise LineError(self._line(end), f"a # begins a comment. {_QUOTE_IT}")

    def _line(self, index: int) -> int:
        return self._first_line + self._source.count("\n", 0, index)

    def _explain(self, error: "yaml.MarkedYAMLError") -> LineError:
        # For something left open, the context has the line where it began.
        is_open = re.search(r"quoted scalar|flow|simple key", error.context or "")
        mark = (error.context_mark if is_open else None) or error.problem_mark
        lines, problem = self._source.split("\n"), error.problem or ""
        index = min(mark.line if mark else 0, len(lines) - 2)
        if "nesting" in problem:  # The scanner has a limit of its own.
            cause = _TOO_DEEP
        elif "alias" in problem:
            cause = _NOT_READ
        elif "\t" in lines[index]:
            cause = f"this is not YAML ({problem}). Use spaces, not tabs."
        else:
            fix = "Write `key: value`, and put text with : * @ or brackets in 'single quotes'."
            cause = f"this is not YAML ({problem}). {fix}"
        return LineError(self._first_line + index, cause)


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
