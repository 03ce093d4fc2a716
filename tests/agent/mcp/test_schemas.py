import json

import pytest

from wakeful.agent.mcp.schemas import flat_schema

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
BY_ID = {"properties": {"repo": TEXT, "id": NUMBER}, "required": ["repo", "id"]}
BY_NAME = {"properties": {"repo": TEXT, "name": TEXT}, "required": ["repo", "name"]}
ALL = {"repo": TEXT, "id": NUMBER, "name": TEXT}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


@pytest.mark.parametrize(
    ("schema", "properties", "required"),
    [
        ({"anyOf": [BY_ID, BY_NAME, {"type": "null"}, True]}, ALL, ["repo"]),
        ({"oneOf": [ref("id"), ref("name")]}, ALL, ["repo"]),
        ({"allOf": [ref("id"), BY_NAME]}, ALL, ["repo", "id", "name"]),
        ({"allOf": [{"oneOf": [BY_ID, BY_NAME]}]}, ALL, ["repo"]),
        (ref("id"), BY_ID["properties"], ["repo", "id"]),
        (ref("id") | {"properties": {"name": TEXT}}, ALL, ["repo", "id"]),
        ({"properties": ALL, "anyOf": [{"required": ["id"]}, {"required": ["name"]}]}, ALL, None),
        ({"properties": {"issue": ref("id")}}, {"issue": BY_ID}, None),
        (
            {"oneOf": [{"properties": {"do": {"const": verb}}} for verb in ("get", "put")]},
            {"do": {"anyOf": [{"const": "get"}, {"const": "put"}]}},
            None,
        ),
        (
            {"anyOf": [BY_ID, {"properties": {"name": {"$ref": "#/anyOf/0/properties/repo"}}}]},
            ALL,
            None,
        ),
        ({"if": {"required": ["id"]}, "then": BY_ID, "else": BY_NAME}, ALL, None),
        (
            {"properties": {"tags": {"type": ["array", "null"], "items": {"type": "array"}}}},
            {"tags": {"type": ["array", "null"], "items": {"type": "array", "items": {}}}},
            None,
        ),
        (ref("tree"), {"child": {}}, None),
        ({"properties": {"a": {"$ref": "https://a.example/a"}}, "anyOf": 3}, {"a": {}}, None),
    ],
)
def test_every_argument_ends_up_in_one_plain_object(schema, properties, required):
    definitions = {"id": BY_ID, "name": BY_NAME, "tree": {"properties": {"child": ref("tree")}}}
    flat = flat_schema(schema | {"$defs": definitions})
    assert flat.pop("required", None) == required
    assert flat == {"type": "object", "properties": properties}


def test_references_that_double_at_each_level_stay_small():
    levels = {str(n): {"properties": {"a": ref(n + 1), "b": ref(n + 1)}} for n in range(40)}
    assert len(json.dumps(flat_schema(ref(0) | {"$defs": levels}))) < 20_000
