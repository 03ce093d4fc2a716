import pytest

from wakeful.agent.tools.arguments import find_tool, read_arguments
from wakeful.core.errors import UserError

SCHEMA = {
    "type": "object",
    "properties": {
        "body": {"type": "string"},
        "note": {"type": ["string", "null"]},
        "pageSize": {"type": "integer", "minimum": 1},
        "ratio": {"type": "number", "exclusiveMinimum": 0},
        "retries": {"type": "integer", "minimum": 0},
        "draft": {"type": "boolean"},
        "order": {"type": "string", "enum": ["oldest_first", "newest_first"]},
        "labels": {"type": "array", "items": {"type": "string"}},
        "place": {"anyOf": [{"type": "object", "properties": {"floor": {"type": "integer"}}}]},
        "payload": {"type": "object"},
        "anything": True,
    },
    "required": ["body"],
}


@pytest.mark.parametrize("blank", [None, "", [], {}, [""]])
def test_a_blank_is_not_given(blank):
    optional = dict.fromkeys({*SCHEMA["properties"], "unknown"} - {"body"}, blank)
    assert read_arguments({"body": "x"} | optional, SCHEMA) == {"body": "x"}


def test_a_zero_is_kept_only_by_a_field_that_takes_it():
    zeros = dict.fromkeys(("note", "pageSize", "ratio", "retries", "order", "labels", "place"), 0)
    assert read_arguments(zeros, SCHEMA) == {"retries": 0}
    assert read_arguments({"pageSize": "0", "note": False, "draft": False}, SCHEMA) == {
        "draft": False
    }


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ({"page_size": "20", "Ratio": "0.5"}, {"pageSize": 20, "ratio": 0.5}),
        ({"retries": 2.0, "draft": "True"}, {"retries": 2, "draft": True}),
        ({"body": 42, "note": ["one"]}, {"body": "42", "note": "one"}),
        ({"order": "Newest First"}, {"order": "newest_first"}),
        ({"labels": '["a", 1]'}, {"labels": ["a", "1"]}),
        ({"labels": "['a', 'b']"}, {"labels": ["a", "b"]}),
        ({"labels": "1.50"}, {"labels": ["1.50"]}),
        ({"labels": "[]", "place": "{}", "retries": "null"}, {}),
        ({"place": '{"Floor": "3", "room": null}'}, {"place": {"floor": 3}}),
        ({"place": {"floor": None}}, {}),
        ({"arguments": {"body": "x"}}, {"body": "x"}),
        ('"{\\"body\\": \\"x\\"}"', {"body": "x"}),
        ('{"body": "two\nlines"}', {"body": "two\nlines"}),
        ("{'body': 'x', 'draft': True, 'note': None}", {"body": "x", "draft": True}),
        ("null", {}),
    ],
)
def test_the_form_is_mended(written, read):
    assert read_arguments(written, SCHEMA) == read


@pytest.mark.parametrize(
    "written",
    [
        {"body": ""},
        {"body": '{"a": 1}', "note": "null"},
        {"note": " "},
        {"payload": {"merged": None, "Labels": []}, "anything": "[1]"},
        {"retries": "many", "order": "random", "unknown": 1},
    ],
)
def test_text_free_form_values_and_real_mistakes_stay_as_they_are(written):
    assert read_arguments(written, SCHEMA) == written


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ('{"body": "cut sho', "not valid JSON"),
        ("[" * 100_000, "not valid JSON"),
        ('["a"]', "JSON object"),
        ({"body": "a", "Body": "b"}, "given twice"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_has_no_one_reading_is_refused(written, cause):
    with pytest.raises(UserError, match=cause):
        read_arguments(written, SCHEMA)


@pytest.mark.parametrize("written", ["cronadd", "cron_add", "functions.CronAdd"])
def test_a_tool_is_found_however_its_name_is_cased(written):
    assert find_tool(written, ["CronAdd", "CronRun"]) == "CronAdd"
