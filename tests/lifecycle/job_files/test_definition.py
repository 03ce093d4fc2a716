import pytest

from wakeful.core.errors import UserError
from wakeful.lifecycle.front_matter import MAX_FRONT_MATTER_CHARS, read_document
from wakeful.lifecycle.job_files.definition import read_definition


def read(*lines, body=""):
    return read_definition("\n".join(["---", *lines, "---", body]), "job", None, 1001)


@pytest.mark.parametrize(
    ("lines", "schedule"),
    [
        (["schedule: 0 9 * * *"], {"expr": "0 9 * * *"}),
        (["schedule: */5 * * * *"], {"expr": "*/5 * * * *"}),
        (["schedule: * * * * *  # always"], {"expr": "* * * * *"}),
        (["cron: @daily"], {"expr": "@daily"}),
        (["cronExpression: 0 0 9 * * MON#1"], {"expr": "0 0 9 * * MON#1"}),
        (["at: 18:30"], {"at": "18:30"}),
        (["at: 2027-03-14"], {"at": "2027-03-14"}),
        (["trigger: One-Off", "at: 2027-03-14 15:00:00"], {"at": "2027-03-14 15:00:00"}),
        (["in:\u00a030m"], {"in": "30m"}),
        (["every: 1h30m"], {"every_ms": 5_400_000}),
        (["schedule: {kind: interval, every_ms: 60000}"], {"every_ms": 60_000}),
        (["on: door.rang", "debounceMs: 500"], {"event_type": "door.rang", "debounce_ms": 500}),
        (
            ["on: a", "debounceMs: 5s", "cooldownMs: 1m"],
            {"debounce_ms": 5000, "cooldown_ms": 60_000},
        ),
        (["on: a", "filters: {country: NO, v: 1.10}"], {"filters": {"country": "NO", "v": "1.10"}}),
    ],
)
def test_a_schedule_is_read_as_it_was_written(lines, schedule):
    assert read(*lines, "say: hi").spec.schedule.model_dump().items() >= schedule.items()


@pytest.mark.parametrize(
    ("line", "field", "value"),
    [
        ("enabled: no", "enabled", False),
        ("enabled: Off", "enabled", False),
        ("name: 007", "name", "007"),
        ("name:", "name", "job"),
        ("until: 2027-12-31", "until", "2027-12-31"),
        ("sessionMode: PERSISTENT", "session_mode", "persistent"),
        ("tools: Read, Grep", "tools", ("Read", "Grep")),
        ("tools: {enabled: true}", "tools", None),
        ("tools: {enabled: false, names: [Read]}", "tools", ()),
        ("tools: {names: [Read]}", "tools", ("Read",)),
        ("deliver: [owner, 1002]", "deliver", (1001, 1002)),
        ("modelSelection: {providerId: openai, modelId: o9}", "model", "openai/o9"),
        ("prompt: 'See #42'", "prompt", "See #42\n\nThe body."),
        ("prompt: Look.  # A remark.", "prompt", "Look.\n\nThe body."),
        ("prompt: |\n  Keep\n  # this", "prompt", "Keep\n# this\n\nThe body."),
    ],
)
def test_a_field_decides_what_its_text_means(line, field, value):
    spec = read("every: 1h", line, body="<!-- Unsent. -->\nThe body.\n").spec
    assert getattr(spec, field) == value


@pytest.mark.parametrize(("written", "tools"), [("false", ()), ("True", None)])
def test_tools_may_be_switched_as_a_whole(written, tools):
    assert read("every: 1h", f"tools: {written}", body="Go.").spec.tools == tools


@pytest.mark.parametrize(
    ("lines", "line", "cause"),
    [
        (["say: a", "every: 1h", "say: b"], 4, "given twice"),
        (["say: a", "eventType: a", "event_type: b"], 4, "given twice"),
        (["say: a", "shedule: 0 9 * * *"], 3, "Did you mean 'schedule'"),
        (["say: a", "schedule: 61 9 * * *"], 3, "61"),
        (["every: 1h", "say: a", "timezone: Europe/Roma"], 4, "Europe/Rome"),
        (["every: 1h", "say: Note: this"], 3, "quotes"),
        (["every: 1h", "say: Take pill #2"], 3, "comment"),
        (["every: 1h", "check:", "  url: https://a.example", "  selector: #price"], 5, "comment"),
        (["every: 1h", "say: &more"], 3, "anchors"),
        (["every: 1h", "say: !!python/name:os.system"], 3, "tags"),
        (["every: 1h", 'say: "open', "mode: exclusive"], 3, "not YAML"),
        (["every: 1h", "check:", "\turl: x"], 4, "tabs"),
        (["every: 1h", "say: \x07"], 3, "control character"),
        (["every:1h"], 2, "with a space"),
        (["say: a", "every: soon"], 3, "soon"),
        (["say: a", "every: 1h", "at: 9:00"], 4, "Keep one"),
        (["say: a", "trigger: event"], 3, "eventType"),
        (["say: a", "trigger: one_off", "schedule: '@daily'"], 3, "trigger: schedule"),
        (["say: a", "every: 1h", "debounceMs: 5"], 4, "eventType"),
        (["say: a", "on: a", "cooldownMs: long"], 4, "not a duration"),
        (["say: a", "every: 1h", "check:", "  urll: x"], 5, "Did you mean 'url'"),
        (["say: a", "every: 1h", "command: ls"], 4, "exactly one"),
        (["say: a", "every: 1h", "name: __x__"], 4, "reserved"),
        (["every: 1h", "say: a", "nag: 1ms"], 4, "at least a second"),
        (["say: a", "every: 1h", "modelSelection: big"], 4, "providerId"),
        (["say: a"], 1, "when it runs"),
    ],
)
def test_a_fault_is_named_with_its_line(lines, line, cause):
    with pytest.raises(UserError, match=f"^line {line}: .*{cause}"):
        read(*lines)


def test_lines_count_from_the_top_of_the_file():
    with pytest.raises(UserError, match=r"^line 5: 'a' is given twice"):
        read_document("\n\n--- \na: 1\na: 2\n---\n")
    with pytest.raises(UserError, match=r"^line 2: .*closing line"):
        read_document("\n---\nsay: hi\n")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("&co called", "anchors"),
        ("!urgent call", "tags"),
        ("! call", "tags"),
        ("*call", "aliases"),
        ("Take pill #2", "begins a comment"),
    ],
)
def test_text_that_yaml_would_shorten_is_refused_at_its_line(text, cause):
    with pytest.raises(UserError, match=f"^line 3: .*{cause}"):
        read_document(f"---\nname: 薬 💊 café\nsay: {text}\n---\n")


def test_a_rule_in_the_body_is_not_front_matter():
    assert read_document("---\na: 1\n---\nOne\n---\nTwo").body == "\nOne\n---\nTwo"
    assert read_document("One\n---\na: 1\n---\n").fields == {}


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("a: " + "[" * 100_000, "nested more than"),
        ("a0: &0 x" + "".join(f"\na{n + 1}: &{n + 1} [*{n}, *{n}]" for n in range(99)), "aliases"),
        ("a: " + "x" * MAX_FRONT_MATTER_CHARS, "longer than"),
    ],
    ids=["deep", "aliases", "long"],
)
def test_what_is_past_a_limit_is_refused(source, cause):
    with pytest.raises(UserError, match=cause):
        read_document(f"---\n{source}\n---\n")


@pytest.mark.parametrize(
    "text", ["Find <!-- in it.\nMail me.", "`<!-- a -->`", "```\n<!-- a -->\n```"]
)
def test_only_a_closed_comment_outside_code_is_left_out(text):
    assert read("every: 1h", body=f"<!-- a `note` -->{text}<!-- more\n-->").spec.prompt == text
