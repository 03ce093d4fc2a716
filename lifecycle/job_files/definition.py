"""Reads the text of a job file into the one shape of a job."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from wakeful.core.errors import UserError
from wakeful.core.files import without_comments
from wakeful.core.time.durations import in_ms, parse_duration
from wakeful.core.validation import suggest
from wakeful.lifecycle.front_matter import (
    Document,
    LineError,
    known_fields,
    plain_key,
    read_document,
    with_owner,
    with_tool_names,
)
from wakeful.scheduler.jobs.rules import check_name
from wakeful.scheduler.jobs.spec import JobSpec

_TRIGGER_OF = {
    **dict.fromkeys(("schedule", "cron", "cron_expression", "rrule"), "schedule"),
    **dict.fromkeys(("every", "after_done"), "schedule"),
    **dict.fromkeys(("at", "in"), "one_off"),
    **dict.fromkeys(("event_type", "on"), "event"),
}
_TRIGGER_OF_KIND = {"one_shot": "one_off", "event": "event"}
_NEEDS = {"schedule": 'schedule: "0 9 * * *"', "event": "eventType: github.push"}
_EVENT_KEYS = ("filters", "debounce_ms", "cooldown_ms")
_NO_EFFECT = ("extensionLoading", "configExtensions", "delete_after_run")
_KEYS = (
    *JobSpec.model_fields,
    *_TRIGGER_OF,
    *_EVENT_KEYS,
    *_NO_EFFECT,
    "trigger",
    "modelSelection",
    "description",
)
# The fields of a job that a file may give under other keys.
_KEYS_OF_FIELD = {"model": ("model", "modelSelection"), "schedule": (*_TRIGGER_OF, "trigger")}
_UNTIMED = {"kind": "one_shot", "in": "1s"}


@dataclass(frozen=True)
class Definition:
    spec: JobSpec
    document: Document
    at_once: bool
    """A `one_off` that names no time. The schedule in its spec is a stand-in."""
    without_effect: list[str]


def read_definition(text: str, name: str, workspace: Path | None, owner_id: int) -> Definition:
    """Raises `LineError`. A file in a workspace gets that workspace, and no other."""
    document = read_document(text)
    if not document.fields:
        raise LineError(1, "a job file begins with front matter: `key: value` lines between ---.")
    try:
        fields = with_tool_names({"name": name} | known_fields(document, _KEYS))
        fields.pop("description", None)
        without_effect = [key for key in _NO_EFFECT if fields.pop(key, None) is not None]
        schedule = fields["schedule"] = _take_schedule(fields)
        if body := without_comments(document.body).strip():
            without_effect += _add_body(fields, body)
        if "modelSelection" in fields:
            fields["model"] = _model_name(fields.pop("modelSelection"), fields.get("model"))
        if "deliver" in fields:
            fields["deliver"] = with_owner(fields["deliver"], owner_id)
        if workspace:
            fields["workspace"] = _own_workspace(fields.get("workspace", "."), workspace)
        spec = JobSpec.parse(fields)
        check_name(spec.name)
    except UserError as error:
        raise locate(document, error) from None
    return Definition(spec, document, schedule is _UNTIMED, without_effect)


def locate(document: Document, error: Exception) -> LineError:
    """At the line of the field that is at fault, or else at that of the schedule."""
    field = error.field if isinstance(error, UserError) else None
    keys = _KEYS_OF_FIELD.get(field, (field,)) if field else ()
    return document.locate(error, *keys, *_KEYS_OF_FIELD["schedule"])


def _take_schedule(fields: dict[str, Any]) -> object:
    given = [key for key in _TRIGGER_OF if key in fields]
    if len(given) > 1:
        raise UserError(f"{given[1]}: the job has `{given[0]}` already. Keep one of the two.")
    trigger = _take_trigger(fields)
    if given:
        schedule = _schedule(given[0], fields)
        implied = _TRIGGER_OF_KIND.get(str(schedule.get("kind")), "schedule")
        if trigger not in (None, implied):
            raise UserError(f"trigger: `{given[0]}` goes with `trigger: {implied}`.")
    elif trigger == "one_off":
        schedule = _UNTIMED
    elif trigger:
        raise UserError(f"trigger: it needs a line such as `{_NEEDS[trigger]}`.")
    else:
        raise UserError(
            "say when it runs: schedule, rrule, every, afterDone, at, eventType "
            "or `trigger: one_off`."
        )
    if misplaced := fields.keys() & _EVENT_KEYS:
        raise UserError(f"{min(misplaced)}: it goes with `eventType`.")
    return schedule


def _take_trigger(fields: dict[str, Any]) -> str | None:
    if "trigger" not in fields:
        return None
    written = str(fields.pop("trigger"))[:60]
    triggers = {plain_key(trigger): trigger for trigger in _TRIGGER_OF.values()}
    if plain_key(written) not in triggers:
        raise UserError(f"trigger: {written!r} is unknown. {suggest(written, triggers.values())}")
    return triggers[plain_key(written)]


def _schedule(key: str, fields: dict[str, Any]) -> dict[str, Any]:
    value = fields.pop(key)
    if key == "schedule" and isinstance(value, dict):
        return value
    if not isinstance(value, str):
        raise UserError(f"{key}: it takes one value, not a list or a table.")
    match key:
        case "every":
            return {"kind": "interval", "every_ms": in_ms(parse_duration(value))}
        case "after_done":
            return {"kind": "after_done", "every": value}
        case "rrule" | "schedule" if key == "rrule" or "=" in value:
            return {"kind": "rrule", "rule": value}
        case "at" | "in":
            return {"kind": "one_shot", key: value}
        case "event_type" | "on":
            extras = {name: fields.pop(name) for name in _EVENT_KEYS if name in fields}
            waits = {name: _wait_in_ms(name, extras[name]) for name in extras.keys() - {"filters"}}
            return {"kind": "event", "event_type": value, **extras, **waits}
    return {"kind": "cron", "expr": value}


def _wait_in_ms(key: str, written: object) -> object:
    """A number of milliseconds, or a duration such as `5s`."""
    try:
        return written if str(written).isdecimal() else in_ms(parse_duration(str(written)))
    except UserError as error:
        raise UserError(f"{key}: {error}") from None


def _add_body(fields: dict[str, Any], body: str) -> list[str]:
    """Returns what has no effect."""
    if "prompt" not in fields and fields.keys() & {"say", "command"}:
        return ["the text below the front matter"]
    if isinstance(prompt := fields.get("prompt", ""), str):
        fields["prompt"] = f"{prompt.strip()}\n\n{body}".lstrip()
    return []


def _model_name(selection: object, model: object) -> str:
    if model:
        raise UserError("modelSelection: the job has `model` already. Keep one of the two.")
    parts = {plain_key(k): v for k, v in selection.items()} if isinstance(selection, dict) else {}
    provider, name = parts.pop("providerid", None), parts.pop("modelid", None)
    if parts or not isinstance(provider, str) or not isinstance(name, str | None):
        raise UserError("modelSelection: it takes a providerId and a modelId, indented below it.")
    return f"{provider}/{name}" if name else provider


def _own_workspace(named: object, workspace: Path) -> str:
    if named not in (".", "./", str(workspace)):
        raise UserError(f"workspace: a job file in {workspace} works there. Remove this line.")
    return str(workspace)
