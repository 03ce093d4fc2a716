"""An option for each field of a job, shared by `cron add` and `cron update`."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from inspect import Parameter, Signature, signature
from typing import Annotated, Any

from typer import Option

from wakeful.core.errors import UserError
from wakeful.core.time.durations import in_ms, parse_duration
from wakeful.gateway.cli.reading import json_from, path_from, text_from
from wakeful.scheduler.jobs.spec import JobSpec

_Text = str | None
_Texts = list[str] | None
_Number = int | None
_Switch = bool | None

_SCHEDULES = "--cron, --rrule, --every, --after-done, --at, --in and --on"
_MAX_FILTER_BYTES = 100_000


def _option(value: str, meaning: str, *names: str) -> Any:
    return Option(*names, metavar=value, help=meaning)


Starts = Annotated[
    _Text, _option("TIME", "Nothing before this. Intervals and rules count from it.")
]
Holidays = Annotated[_Text, _option("HOW", "On a public holiday: skip, before or after.")]
Region = Annotated[_Text, _option("CODE", "Whose holidays, such as DE-BY.")]


@dataclass(frozen=True, kw_only=True)
class JobOptions:
    cron: Annotated[_Text, _option("EXPR", "Five cron fields, or six with seconds first.")] = None
    rrule: Annotated[_Text, _option("RULE", "Such as FREQ=DAILY;INTERVAL=3;BYHOUR=9.")] = None
    every: Annotated[_Text, _option("DUR", "An interval, such as 90s, 1h30m or 2d.")] = None
    after_done: Annotated[_Text, _option("DUR", "This long after it was last done.")] = None
    at: Annotated[_Text, _option("TIME", 'Once, such as "tomorrow 9:00".')] = None
    in_: Annotated[_Text, _option("DUR", "Once, this long from now.", "--in")] = None
    on: Annotated[_Text, _option("EVENT", "At each event of this type.")] = None
    filters: Annotated[
        _Texts, _option("PATH=VALUE", "Only matching events. Repeatable.", "--filter", "--filters")
    ] = None
    debounce: Annotated[_Text, _option("DUR", "Wait until events pause this long.")] = None
    cooldown: Annotated[_Text, _option("DUR", "The least time between runs for events.")] = None

    prompt: Annotated[_Text, _option("TEXT|@FILE|-", "Run the agent.")] = None
    say: Annotated[_Text, _option("TEXT", "Send this text, with no model call.")] = None
    command: Annotated[_Text, _option("CMD", "Send this command's output.")] = None

    timezone: Annotated[_Text, _option("ZONE", "Default: yours.", "--tz", "--timezone")] = None
    deliver: Annotated[
        _Texts, _option("TO", "origin, all, none, a user id, file:PATH or webhook:URL. Repeatable.")
    ] = None
    notify: Annotated[_Text, _option("WHEN", "always, if_news or on_failure.")] = None
    nag: Annotated[_Text, _option("DUR", "Repeat until Done is pressed.")] = None
    once: Annotated[bool, Option("--once", help="The same as --max-runs 1.")] = False
    max_runs: Annotated[_Number, _option("N", "End after this many runs.")] = None
    starts: Starts = None
    until: Annotated[_Text, _option("TIME", "End at this time.")] = None
    holidays: Holidays = None
    region: Region = None
    delete_after_run: Annotated[_Switch, Option(help="Remove a one-shot that succeeded.")] = None
    ready_by: Annotated[_Switch, Option(help="Start early, and deliver on the dot.")] = None
    mode: Annotated[_Text, _option("HOW", "exclusive or concurrent.")] = None
    missed: Annotated[_Text, _option("WHAT", "once or skip.")] = None
    max_retries: Annotated[_Number, _option("N", "Further tries after a failure.")] = None
    timeout: Annotated[
        _Text, _option("DUR", "A duration, or seconds.", "--timeout", "--timeout-secs")
    ] = None
    session_mode: Annotated[_Text, _option("KIND", "isolated, persistent or main.")] = None
    session_id: Annotated[
        _Text, _option("ID", "Continue this session.", "--session", "--session-id")
    ] = None
    model: Annotated[_Text, _option("NAME", "provider/model.")] = None
    tools: Annotated[_Texts, _option("A,B", "The tools that it may use.")] = None
    workspace: Annotated[_Text, _option("DIR", "The folder that it works in.")] = None
    check_command: Annotated[_Text, _option("CMD", "Go on only if this exits 0.")] = None
    check_url: Annotated[_Text, _option("URL", "Go on only if this page changed.")] = None
    check_selector: Annotated[_Text, _option("CSS", "The part of that page to watch.")] = None
    enabled: Annotated[_Switch, Option("--enabled/--paused", help="Whether it fires.")] = None
    paused_until: Annotated[_Text, _option("TIME", "Pause it until then.")] = None

    def fields(self) -> dict[str, Any]:
        """The fields that the options set. `schedule` and `check` may be partial."""
        if self.once and self.max_runs is not None:
            raise UserError("Give --once or --max-runs, not both.")
        check = {"command": self.check_command, "url": self.check_url}
        converted = {
            "schedule": self._schedule() or None,
            "prompt": self.prompt and text_from(self.prompt),
            "check": _given(check | {"selector": self.check_selector}) or None,
            "deliver": self.deliver and [one for text in self.deliver for one in _places(text)],
            "tools": self.tools and re.findall(r"[^\s,]+", " ".join(self.tools)),
            "workspace": self.workspace and str(path_from(self.workspace).resolve()),
            "timeout_secs": self.timeout and _seconds(self.timeout),
            "max_runs": 1 if self.once else None,
        }
        # An option that has a field's name sets that field, as given unless it is converted above.
        named = {name: value for name, value in vars(self).items() if name in JobSpec.model_fields}
        return _given(named) | _given(converted)

    def _schedule(self) -> dict[str, Any]:
        kinds = [
            ("cron", "expr", self.cron),
            ("rrule", "rule", self.rrule),
            ("interval", "every_ms", _milliseconds(self.every)),
            ("after_done", "every", self.after_done),
            ("one_shot", "at", self.at),
            ("one_shot", "in", self.in_),
            ("event", "event_type", self.on),
        ]
        chosen = [{"kind": kind, key: value} for kind, key, value in kinds if value is not None]
        if len(chosen) > 1:
            raise UserError(f"Give only one of {_SCHEDULES}.")
        for_events = {
            "filters": self.filters and _filters(self.filters),
            "debounce_ms": _milliseconds(self.debounce),
            "cooldown_ms": _milliseconds(self.cooldown),
        }
        return (chosen[0] if chosen else {}) | _given(for_events)


def completed(fields: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """Fill in a partial `schedule` or `check` from the job as it was, which may be nothing."""
    schedule, old_schedule = fields.get("schedule", {}), old.get("schedule", {})
    kind = schedule.get("kind", old_schedule.get("kind"))
    if kind is None:
        raise UserError(f"Say when, with one of {_SCHEDULES}.")
    if kind != "event" and schedule.keys() & {"filters", "debounce_ms", "cooldown_ms"}:
        raise UserError("--filter, --debounce and --cooldown go with --on.")
    if schedule and kind == old_schedule.get("kind") == "event":
        fields = fields | {"schedule": old_schedule | schedule}
    check, old_check = fields.get("check"), old.get("check", {})
    if check and "command" not in check and "url" in old_check:
        fields = fields | {"check": old_check | check}
    return fields


def with_job_options(command: Callable[..., Awaitable[None]]) -> Callable[..., Awaitable[None]]:
    """Show Typer each option in place of the command's first parameter, which gets them all."""
    shared = signature(JobOptions).parameters
    _, *own = signature(command).parameters.values()

    @wraps(command)
    def gather(**values: Any) -> Awaitable[None]:
        options = JobOptions(**{name: values.pop(name) for name in shared})
        return command(options, **values)

    own = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in own]
    vars(gather)["__signature__"] = Signature([*shared.values(), *own])
    return gather


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value is not None}


def _milliseconds(duration: str | None) -> int | None:
    if duration is None:
        return None
    return 0 if duration == "0" else in_ms(parse_duration(duration))


def _seconds(text: str) -> int | str:
    return text if text.isdecimal() else parse_duration(text) // timedelta(seconds=1)


def _places(text: str) -> list[str]:
    """A path or a URL may hold commas of its own."""
    return [text] if text.startswith(("file:", "webhook:")) else text.split(",")


def _filters(texts: list[str]) -> object:
    """A path given twice means either value. One JSON object can say it all instead."""
    if len(texts) == 1 and texts[0].lstrip().startswith("{"):
        return json_from(texts[0], "--filter", _MAX_FILTER_BYTES)
    wanted: dict[str, list[str]] = {}
    for text in texts:
        path, equals, value = text.partition("=")
        if not (path and equals):
            raise UserError(f"Write a filter as PATH=VALUE, not {text[:60]!r}.")
        wanted.setdefault(path, []).append(value)
    return {path: values if len(values) > 1 else values[0] for path, values in wanted.items()}
