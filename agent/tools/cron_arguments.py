"""A job as the flat arguments of CronAdd and CronUpdate, and back.

The fields come from `JobSpec`, so a new one is offered and accepted with no change here. The parts
of `check` are `check_url` and so on, those of a schedule keep their names, and `when` stands for
any schedule by the clock. `after_done` is that kind's `every`. The nested form that
`cron export` writes is accepted too.
"""

import re
from contextlib import suppress
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from wakeful.agent.mcp.schemas import Schema, flat_schema
from wakeful.agent.reminders.saving import timing_of
from wakeful.agent.tools.arguments import match_name
from wakeful.agent.tools.schemas import alternatives, compact, schema_of
from wakeful.agent.tools.tool import Audience
from wakeful.core.errors import UserError
from wakeful.core.time.zones import zone_named
from wakeful.core.validation import suggest
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.words.reader import Question, read_reminder

Fields = dict[str, Any]

_RULE = "FREQ=DAILY;INTERVAL=3;BYHOUR=9"
HINTS = {
    "when": "English words (in 20 min, every 3 days at 9am), 2027-03-14 15:00, cron or RRULE",
    "say": "Reminder text",
    "prompt": "Or a self-contained task; unattended, it cannot ask or change jobs",
    "command": "Or shell",
    "check_command": "Run only on exit 0",
    "check_url": "Run only on change",
    "deliver": "origin|all|none|user id|file:PATH|webhook:URL",
    "nag": "10m: repeat until Done",
    "session_mode": "main sees this chat",
    "tools": "Must list Bash to use it",
    "event_type": "Instead of when",
    "after_done": "Or 3d after each Done",
    "ready_by": "Sent on the dot",
}
NOT_OFFERED = {"expr", "rule", "every_ms", "at", "in", "session_id"}
"""`when` says the first five more easily, and a model knows no session's id."""
# With no examples, which a small model would copy.
_SHORT_HINTS = {
    "prompt": "The task to do then",
    "when": "The user's own words for the time or the repeat, in English",
    "say": "Only for a plain reminder, in place of prompt",
}
_SHORT_UPDATE = ("when", "say", "prompt", "enabled")
# Listing every field a second time would add a tenth to each request.
_OFTEN_CHANGED = (*_SHORT_UPDATE, "paused_until", "deliver", "nag", "until")
_PAUSING = ("enabled", "paused_until")
_PAUSE_HINT = "Resumes itself; name * = all"
_OWNERS = {"workspace"}
_COMMANDS = {"command", "check_command"}
_NEEDED = {"name", "when", "schedule", "prompt", "say", "command", "enabled"}
_OWN_WORDS = {"name", "new_name", "prompt", "say", *_COMMANDS}

_TEXT = {"type": "string"}
_TEXTS = {"type": "array", "items": _TEXT}
_OTHER_WHENS = {"time": "{}", "cron": "{}", "rrule": "{}", "every": "every {}"}
_NOTHING = re.compile(r"\s*+(null|0+ ?[a-z]{0,7})?\s*+", re.IGNORECASE)
_CRON = re.compile(r"@\w+|[\d*,/-]+ [\d*,/-]+ [\d*,/?LW-]+( [\w*,/?#-]+){2,3}")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d[\d:.]*(Z|[+-][\d:]+)?", re.IGNORECASE)
_HOW_TO_SAY_WHEN = (
    'Write it like "in 20 minutes", "every monday at 9am", "2027-03-14 15:00", "0 9 * * MON" '
    f'or "{_RULE}".'
)


class NoTimeError(UserError):
    """A call gives no time, or none that can be read."""


class Moment(NamedTuple):
    """When and where a time in words is read."""

    now: datetime
    zone: ZoneInfo
    zone_is_known: bool = True


class _Part(NamedTuple):
    """Where a flat argument lies in a job: in a field, or under a key of that field."""

    field: str
    key: str | None
    schema: Schema


@cache
def _job_fields() -> dict[str, Schema]:
    return dict(schema_of(JobSpec)["properties"])


@cache
def _parts() -> dict[str, _Part]:
    parts = {}
    for field, schema in _job_fields().items():
        inner = flat_schema(schema)["properties"]
        if not inner:
            parts[field] = _Part(field, None, schema)
        prefix = "" if field == "schedule" else f"{field}_"
        parts |= {prefix + key: _Part(field, key, one) for key, one in inner.items()}
    del parts["kind"]
    parts["after_done"] = parts.pop("every")
    return parts


def accepted_by_add() -> Schema:
    flat = {name: part.schema for name, part in _parts().items()}
    whens = dict.fromkeys(("when", *_OTHER_WHENS), _TEXT)
    return {"type": "object", "properties": _job_fields() | flat | whens | {"kind": _TEXT}}


def accepted_by_update() -> Schema:
    fields = accepted_by_add()["properties"] | {"new_name": _TEXT, "reset": _TEXTS}
    return {"type": "object", "properties": fields}


def offered_by_add(audience: Audience) -> Schema:
    names = _SHORT_HINTS if audience.has_small_context else _offered(audience)
    hints = _SHORT_HINTS if audience.has_small_context else HINTS
    fields = {
        name: _shown(name) | ({"description": hints[name]} if name in hints else {})
        for name in names
    }
    required = {"required": ["when"]} if audience.has_small_context else {}
    return {"type": "object", "properties": fields, **required}


def offered_by_update(audience: Audience) -> Schema:
    names = _SHORT_UPDATE if audience.has_small_context else _OFTEN_CHANGED
    fields = {name: _shown(name) for name in ("name", *names) if name not in _refused(audience)}
    if not audience.has_small_context:
        fields["paused_until"] = fields["paused_until"] | {"description": _PAUSE_HINT}
        fields |= {"new_name": _TEXT, "reset": _TEXTS}
    return {"type": "object", "properties": fields, "required": ["name"]}


def _offered(audience: Audience) -> list[str]:
    hidden = NOT_OFFERED | _refused(audience) | set(_PAUSING)
    names = dict.fromkeys(("name", "when", "say", "prompt", *_parts()))
    return [name for name in names if name not in hidden]


def _refused(audience: Audience) -> set[str]:
    refused = set() if audience.is_owner else _OWNERS
    return refused if audience.may_run_commands else refused | _COMMANDS


def _shown(name: str) -> Schema:
    """One type each. What takes a word or a list is offered as a list."""
    shown = compact(_parts()[name].schema) if name in _parts() else _TEXT
    return _TEXTS if "anyOf" in shown else shown


def read_new_job(arguments: Fields, moment: Moment, *, timing: Fields | None = None) -> Fields:
    """The fields of a `JobSpec`, perhaps without a name. `timing` replaces the call's own."""
    given = _given(arguments)
    if timing:
        of_the_schedule = {name for name, part in _parts().items() if part.field == "schedule"}
        for name in ("when", "schedule", *of_the_schedule, *timing):
            given.pop(name, None)
    fields = (timing or {}) | _read(given, None, moment)
    if "schedule" not in fields:
        raise NoTimeError(f"when: it is missing. {_HOW_TO_SAY_WHEN}")
    if "schedule" not in given and "say" in fields and fields["schedule"]["kind"] == "one_shot":
        fields.setdefault("delete_after_run", True)  # As /remind does.
    return fields


def text_of(arguments: Fields) -> str:
    return " ".join(str(arguments.get(body, "")) for body in ("say", "prompt", "command"))


def read_changes(arguments: Fields, old: JobSpec | None, moment: Moment) -> Fields:
    """The changes for `Jobs.update`, in which None resets a field."""
    given = _given(arguments)
    if "new_name" in given:
        given["name"] = given.pop("new_name")
    cleared = [_resettable(name, given) for name in _names(given.pop("reset", []))]
    if old and old.timezone and "timezone" not in cleared:
        moment = Moment(moment.now, ZoneInfo(old.timezone))
    changes = _read(given, old, moment)
    for name in cleared:
        field, key, _ = _parts().get(name, _Part(name, None, {}))
        changes[field] = _without(key, field, changes, old) if key and old else None
    if not changes:
        raise UserError("No change was given. To clear a field, name it in `reset`.")
    return changes


def read_pause_of_all(arguments: Fields) -> tuple[bool, str | None]:
    """Whether all jobs are to be paused rather than resumed, and until when."""
    given = _given(arguments)
    until, enabled = given.get("paused_until"), given.get("enabled")
    others = [value for name, value in given.items() if name not in _PAUSING and _is_set(value)]
    if others or not (until or isinstance(enabled, bool)):
        raise UserError("With the name *, give only paused_until or enabled.")
    return bool(until) or not enabled, str(until) if until else None


def refuse_steps_of_days(spec: JobSpec | None, said: str) -> None:
    """A model writes `*/3` for "every 3 days". A person who wrote it themselves means it."""
    schedule = spec.schedule if spec else None
    if not isinstance(schedule, CronSchedule) or schedule.expr.startswith("@"):
        return
    day_of_month = schedule.expr.split()[-3]
    if re.fullmatch(r"(\*|1|1-31)/([2-9]|\d\d)", day_of_month) and day_of_month not in said:
        raise UserError(
            f"Not saved: {day_of_month} starts again each month, so its gaps are uneven. "
            f'Give `when` as a rule, like "{_RULE}".'
        )


def _given(arguments: Fields) -> Fields:
    """Without the blanks that only a job's fields reveal, such as a `nag` of "0m"."""
    given = {name: value for name, value in arguments.items() if not _is_filler(name, value)}
    if str(given.get("kind")).lower() == "after_done" and "every" in given:
        given["after_done"] = given.pop("every")
    for name, wording in _OTHER_WHENS.items():
        if name in given and "when" not in given:
            given["when"] = wording.format(given.pop(name))
    if isinstance(given.get("schedule"), str) and "when" not in given:
        given["when"] = given.pop("schedule")
    if isinstance(given.get("when"), dict) and "schedule" not in given:
        given["schedule"] = given.pop("when")
    if isinstance(schedule := given.get("schedule"), dict):
        given["schedule"] = {key: value for key, value in schedule.items() if _is_set(value)}
        if given["schedule"].keys() <= {"kind"}:
            del given["schedule"]
    if "tools" in given:
        given["tools"] = _names(given["tools"])
    given.pop("kind", None)  # The other parts of a schedule tell it.
    return given


def _is_filler(name: str, value: object) -> bool:
    """A job may well be named "null", or say "0"."""
    if not isinstance(value, str):
        return False
    return not value.strip() if name in _OWN_WORDS else _NOTHING.fullmatch(value) is not None


def _is_set(value: object) -> bool:
    """Every part of a schedule either refuses a zero or has it as its default."""
    return value != 0 and not (isinstance(value, str) and _NOTHING.fullmatch(value))


def _names(listed: list[Any]) -> list[str]:
    return [name for item in listed if item for name in re.findall(r"[^\s,]+", str(item))]


def _read(given: Fields, old: JobSpec | None, moment: Moment) -> Fields:
    fields = _nested({name: given[name] for name in given if name != "when"}, old)
    if "schedule" in fields:
        fields["schedule"] = _with_kind(fields["schedule"])
    if "when" not in given:
        return fields
    if "after_done" in given:
        raise UserError("With after_done, leave `when` out. `starts` gives its first time.")
    if "schedule" in fields:
        raise UserError("Give the time only in `when`; for an event, leave `when` out.")
    if "timezone" in fields:
        moment = Moment(moment.now, zone_named(str(fields["timezone"])))
    when = " ".join(str(given["when"]).split())
    if exact := _exact_schedule(when):
        return {"schedule": exact} | fields
    if "starts" in fields:
        # "Every 8 weeks" takes its weekday and its hour from its start, and not from now.
        with suppress(UserError):
            timing = _read_words(f"{when} starting {fields['starts']}", moment)
            return timing | fields | {"starts": timing.get("starts", fields["starts"])}
    return _read_words(when, moment) | fields


def _nested(given: Fields, old: JobSpec | None) -> Fields:
    fields = {name: value for name, value in given.items() if name in _job_fields()}
    groups: dict[str, Fields] = {}
    for name in sorted(given.keys() - fields.keys()):
        if name not in _parts():
            known = {"when", *_parts()} - NOT_OFFERED
            raise UserError(f"unknown key {name[:60]!r}. {suggest(name[:60], known)}")
        field, key, _ = _parts()[name]
        if key and _is_set(given[name]):
            groups.setdefault(field, {})[key] = given[name]
    for field, parts in groups.items():
        whole = fields.get(field)
        fields[field] = whole | parts if isinstance(whole, dict) else _merged(field, parts, old)
    return fields


def _merged(field: str, parts: Fields, old: JobSpec | None) -> Fields:
    """The parts that are not named stay as they are, if they go with the new ones."""
    if old:
        merged = (old.as_data().get(field) or {}) | parts
        with suppress(UserError):
            old.changed({field: merged})
            return merged
    return parts


def _without(key: str, field: str, changes: Fields, old: JobSpec) -> Fields | None:
    """What is left of a nested field. None if it means nothing without that part."""
    whole = changes.get(field, old.as_data().get(field)) or {}
    rest = {name: value for name, value in whole.items() if name != key}
    with suppress(UserError):
        old.changed({field: rest})
        return rest
    return None


def _resettable(written: str, given: Fields) -> str:
    known = {*_job_fields(), *_parts()} - _NEEDED
    name = match_name(written, known)
    if name is None:
        raise UserError(f"reset: {written[:60]!r} cannot be reset. {suggest(written[:60], known)}")
    if name in given:
        raise UserError(f"{name} is both set and reset.")
    return name


def _with_kind(schedule: Any) -> Any:
    if not isinstance(schedule, dict):
        raise UserError(f"schedule: give `when` instead. {_HOW_TO_SAY_WHEN}")
    if "kind" in schedule:
        return schedule
    kinds = [one["properties"] for one in alternatives(_job_fields()["schedule"])]
    nearest = max(kinds, key=lambda keys: len(keys.keys() & schedule.keys()))
    return {"kind": nearest["kind"]["const"]} | schedule


def _exact_schedule(text: str) -> Fields | None:
    if _CRON.fullmatch(text):
        return {"kind": "cron", "expr": text}
    if "FREQ=" in text.upper():
        return {"kind": "rrule", "rule": text}
    return {"kind": "one_shot", "at": text} if _ISO_TIME.fullmatch(text) else None


def _read_words(text: str, moment: Moment) -> Fields:
    """The schedule, and the end or the nag that the same words may give."""
    read = read_reminder(
        f'{text} "it"', moment.zone, moment.now, zone_is_known=moment.zone_is_known
    )
    if isinstance(read, Question) and read.choices:
        raise UserError(f"when: {read.text} Ask the user, unless you know.")
    if isinstance(read, Question) or read.text != "it":
        raise NoTimeError(
            f"when: {text[:80]!r} is no coming time that I can read. {_HOW_TO_SAY_WHEN}"
        )
    return timing_of(read)
