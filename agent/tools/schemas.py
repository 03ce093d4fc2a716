"""The JSON Schemas of our own tools: whole to read a call, and compact to offer."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from wakeful.agent.mcp.schemas import Schema, flat_schema

_KEPT = ("type", "enum", "description", "required")


def schema_of(model: type[BaseModel]) -> Schema:
    return flat_schema(model.model_json_schema())


def alternatives(schema: Any) -> Iterator[Schema]:
    """Each simple schema that a value may match."""
    if not isinstance(schema, dict):
        return
    branches = schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf")
    if isinstance(branches, list):
        for branch in branches:
            yield from alternatives(branch)
    elif isinstance(schema.get("type"), list):
        yield from (schema | {"type": kind} for kind in schema["type"])
    else:
        yield schema


def compact(schema: Schema) -> Schema:
    """Without titles, defaults, limits and nulls, since every request carries every schema."""
    choices = [_compact(one) for one in alternatives(schema) if one.get("type") != "null"]
    kept = choices[0] if len(choices) == 1 else {"anyOf": choices}
    if "description" in schema and "properties" not in schema:
        kept["description"] = schema["description"]
    return kept


def _compact(schema: Schema) -> Schema:
    kept = {key: schema[key] for key in _KEPT if key in schema}
    if "const" in schema:
        kept["enum"] = [schema["const"]]
    if "items" in schema:
        kept["items"] = compact(schema["items"])
    if "properties" in schema:
        kept.pop("description", None)  # A docstring, written for programmers.
        kept["properties"] = {name: compact(one) for name, one in schema["properties"].items()}
    return kept
