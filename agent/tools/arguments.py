"""Reads a tool call as models really write it, guided by the tool's schema.

Only the form is mended, and only where there is one reading. What is still wrong is left for the
tool's own validation to name.
"""

import ast
import json
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from typing import Any

from wakeful.agent.mcp.schemas import Schema, flat_schema
from wakeful.agent.tools.schemas import alternatives
from wakeful.core.errors import UserError
from wakeful.core.validation import has_more_values, suggest

# What other assistants call our tools. By spelling alone, another tool is nearer.
_KNOWN_ELSEWHERE = {"CronCreate": "CronAdd", "CronDelete": "CronRemove", "read_files": "Read"}
_WRAPPERS = ("arguments", "parameters", "properties", "input", "args")
_LONGEST_LITERAL = 10_000
MOST_VALUES = 10_000
_LONGEST_NAME = 200
_NUMBERS = {"integer", "number"}
_JSON_TYPES: dict[type, set[str]] = {
    dict: {"object"},
    list: {"array"},
    bool: {"boolean"},
    int: _NUMBERS | {"boolean"},
    float: _NUMBERS,
}


def read_arguments(given: str | dict[str, Any] | None, schema: Schema) -> dict[str, Any]:
    """A null, an empty text, list or object, and a zero that its field cannot take are left out."""
    arguments: object = given
    for _ in range(2):  # Some models encode their arguments twice.
        if isinstance(arguments, str):
            arguments = _decode(arguments.strip() or "{}")
    if _is_blank(arguments):
        return {}
    if not isinstance(arguments, dict):
        raise UserError("The arguments must be a JSON object.")
    if has_more_values(arguments, MOST_VALUES):
        raise UserError(f"The arguments hold over {MOST_VALUES:,} values. Send fewer.")
    return _read_object(_unwrapped(arguments, schema), schema)


def find_tool(written: str, names: Collection[str]) -> str:
    """The tool's true name. OpenAI's models sometimes put their namespace before it."""
    if name := match_name(written.removeprefix("functions."), names):
        return name
    raise UserError(f"There is no tool {written[:80]!r}. {suggest_tool(written[:80], names)}")


def suggest_tool(written: str, names: Iterable[str]) -> str:
    return suggest(_KNOWN_ELSEWHERE.get(written, written), names)


def match_name(written: str, names: Iterable[str]) -> str | None:
    """The one name that differs from what was written in letter case and separators at most."""
    names = list(names)
    if written in names:
        return written
    if len(written) > _LONGEST_NAME:
        return None
    near = [name for name in names if _folded(name) == _folded(written)]
    return near[0] if len(near) == 1 else None


@lru_cache(maxsize=1024)
def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


def _decode(text: str) -> Any:
    """JSON, also with raw line breaks in its strings or in Python's spelling."""
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        if len(text) <= _LONGEST_LITERAL:
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                return json.loads(json.dumps(ast.literal_eval(text)))
        raise UserError(f"The arguments are not valid JSON ({error}). Send them again.") from None


def _unwrapped(arguments: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """`{"arguments": {...}}` stands for what it holds."""
    key, inner = next(iter(arguments.items()))
    fields = schema.get("properties", ())
    is_wrapper = len(arguments) == 1 and key in _WRAPPERS and not match_name(key, fields)
    return inner if is_wrapper and isinstance(inner, dict) else arguments


def _read_object(given: dict[str, Any], schema: Schema) -> dict[str, Any]:
    """A required field keeps its blank: an empty file and a deletion are written so."""
    fields, required = schema.get("properties", {}), schema.get("required", ())
    read: dict[str, Any] = {}
    for key, written in given.items():
        name = match_name(key, fields) or key
        field = fields.get(name, {})
        if name not in required and _is_refused_zero(written, field):
            continue
        value = _read_value(written, field)
        if name in required or not _is_blank(value):
            if name in read and read[name] != value:
                raise UserError(f"{name} is given twice.")
            read[name] = value
    return read


def _read_value(value: Any, schema: Schema) -> Any:
    choices = list(alternatives(schema))
    types = {one.get("type") for one in choices if isinstance(one.get("type"), str)}
    takes_text = any(one.get("type") == "string" and not _listed(one) for one in choices)
    if isinstance(value, list) and len(value) == 1 and types and "array" not in types:
        value = value[0]
    if isinstance(value, str):
        words = [word for one in choices for word in _listed(one) if isinstance(word, str)]
        if word := match_name(value, words):
            return word
        if takes_text or not types:
            return value
        value = _read_text(value, types)
    if isinstance(value, dict):
        merged = flat_schema(schema) if "object" in types else {}
        if merged.get("properties"):
            return _read_object(value, merged)
    if not isinstance(value, list) and _JSON_TYPES.get(type(value), set()) & types:
        return _read_scalar(value, types)
    if takes_text and type(value) in (int, float):
        return str(value)
    if "array" in types and not _is_blank(value):
        items = next(one.get("items", {}) for one in choices if one.get("type") == "array")
        listed = value if isinstance(value, list) else [value]
        return [_read_value(item, items) for item in listed]
    return value


def _read_text(text: str, types: set[Any]) -> Any:
    """The list, object, number or truth value that a text holds, if the field takes it."""
    with suppress(UserError):
        value = _decode(text.strip()) if text.strip() else None
        if has_more_values(value, MOST_VALUES):
            return text
        if value is None or _JSON_TYPES.get(type(value), set()) & types:
            return value
    return text


def _read_scalar(value: Any, types: set[Any]) -> Any:
    if isinstance(value, float) and value.is_integer() and "number" not in types:
        return int(value)
    if type(value) is int and value in (0, 1) and not types & _NUMBERS:
        return bool(value)
    return value


def _listed(schema: Schema) -> list[Any]:
    values = [schema["const"]] if "const" in schema else schema.get("enum")
    return values if isinstance(values, list) else []


def _is_blank(value: object) -> bool:
    if isinstance(value, list):
        return all(item in (None, "") for item in value)
    return value in (None, "", {})


def _is_refused_zero(value: object, schema: Schema) -> bool:
    choices = list(alternatives(schema))
    if value == "0" and not any(one.get("type") in ("string", "array") for one in choices):
        value = 0
    return value == 0 and not any(_takes_zero(one) for one in choices)


def _takes_zero(schema: Schema) -> bool:
    if listed := _listed(schema):
        return 0 in listed
    if schema.get("type") not in ("integer", "number"):
        return schema.get("type") in ("boolean", None)
    match schema:
        case {"minimum": int(least) | float(least)} if least > 0:
            return False
        case {"exclusiveMinimum": int(above) | float(above)}:
            return above < 0
    return True
