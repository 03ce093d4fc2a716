"""Turns an MCP tool's JSON Schema into one plain object, which is all that providers accept.

The result may allow more than the original. The server still checks each call against its own.
"""

from contextlib import suppress
from typing import Any
from urllib.parse import unquote

Schema = dict[str, Any]

MAX_REFERENCES = 200
"""References can multiply a schema's size. Those past this number allow any value."""

_REFUSED_AT_THE_TOP = ("allOf", "anyOf", "oneOf", "not", "enum", "if", "then", "else")
_DEFINITIONS = ("$defs", "definitions")


def flat_schema(schema: Schema) -> Schema:
    """An object with every argument of every alternative, and with no references."""
    own = {key: part for key, part in schema.items() if key not in _DEFINITIONS}
    inlined = _Inliner(schema).inline(own, path=())
    properties, required = _arguments(inlined)
    left_out = (*_REFUSED_AT_THE_TOP, "required")
    flat = {key: part for key, part in inlined.items() if key not in left_out}
    flat |= {"type": "object", "properties": properties}
    return flat | {"required": required} if required else flat


def _arguments(schema: Schema) -> tuple[Schema, list[str]]:
    """The properties of a schema and its branches, and the names that every call needs."""
    properties = dict(_part(schema, "properties", dict))
    required = [name for name in _part(schema, "required", list) if isinstance(name, str)]
    for keyword in ("allOf", "anyOf", "oneOf"):
        branches = [
            _arguments(branch)
            for branch in _part(schema, keyword, list)
            if isinstance(branch, dict) and branch.get("type") != "null"
        ]
        variants: dict[str, list[Any]] = {}
        for offered, needed in branches:
            for name, field in offered.items():
                if field not in variants.setdefault(name, []):
                    variants[name].append(field)
            required += [
                name
                for name in needed
                if keyword == "allOf" or all(name in other for _, other in branches)
            ]
        for name, fields in variants.items():
            joiner = "allOf" if keyword == "allOf" else "anyOf"
            properties.setdefault(name, fields[0] if len(fields) == 1 else {joiner: fields})
    for keyword in ("then", "else"):
        if branch := _part(schema, keyword, dict):
            properties = _arguments(branch)[0] | properties
    return properties, list(dict.fromkeys(required))


def _part(schema: Schema, keyword: str, kind: type) -> Any:
    """A keyword's value, or an empty one if the server left it out or got its type wrong."""
    value = schema.get(keyword)
    return value if isinstance(value, kind) else kind()


class _Inliner:
    def __init__(self, root: Schema) -> None:
        self._root = root
        self._references_left = MAX_REFERENCES

    def inline(self, node: Any, path: tuple[str, ...]) -> Any:
        """`path` holds the references being inlined. One that recurs allows any value."""
        if isinstance(node, list):
            return [self.inline(item, path) for item in node]
        if not isinstance(node, dict):
            return node
        inlined = {key: self.inline(part, path) for key, part in node.items()}
        if inlined.get("type") == "array" or "array" in _part(inlined, "type", list):
            inlined.setdefault("items", {})  # Without it, OpenAI refuses the whole request.
        reference = inlined.get("$ref")
        if not isinstance(reference, str):
            return inlined
        del inlined["$ref"]
        if reference in path or not self._references_left:
            return inlined
        self._references_left -= 1
        target = self.inline(self._look_up(reference), (*path, reference))
        if "properties" in inlined:  # Both sets of properties apply.
            return inlined | {"allOf": [target, *_part(inlined, "allOf", list)]}
        return target | inlined

    def _look_up(self, reference: str) -> Schema:
        """Only pointers into this schema are followed. Nothing is fetched."""
        start, *steps = unquote(reference).split("/")
        node: Any = self._root
        with suppress(LookupError, TypeError, ValueError):
            for step in steps:
                name = step.replace("~1", "/").replace("~0", "~")
                node = node[int(name) if isinstance(node, list) else name]
            if start == "#" and isinstance(node, dict):
                return {key: part for key, part in node.items() if key not in _DEFINITIONS}
        return {}
