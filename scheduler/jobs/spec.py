"""The one shape of a job, for tools, commands, files, imports and the HTTP API."""

import re
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from wakeful.core.errors import UserError
from wakeful.core.permissions import SHELL
from wakeful.core.text import count
from wakeful.core.time.durations import Duration, parse_duration
from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import ZoneName
from wakeful.core.validation import StrictModel
from wakeful.scheduler.addresses import Destination, SessionId
from wakeful.scheduler.schedules.base import Trigger
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.schedules.holidays import ON_HOLIDAYS, HolidayTrigger, OnHoliday, calendar_of
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.overrides import StartingTrigger
from wakeful.scheduler.settings import MAX_RETRIES, MAX_TIMEOUT_SECS

MAX_NAME_LENGTH = 100
MAX_TEXT_LENGTH = 200_000
MAX_DESTINATIONS = 1000
SHORTEST_NAG = timedelta(seconds=1)
_SESSION = r"cli|chat:-?[0-9]{1,18}(:[0-9]{1,18})?|(job|run):[0-9]{1,18}|web:[^\0\n]{1,196}"
HEARTBEAT, OWN_HEARTBEAT = HEARTBEATS = ("__heartbeat__", "__own heartbeat__")
"""The names of the jobs for the shared checklist, and for each person's own."""
_BODIES = ("prompt", "say", "command")


def is_reserved(name: str) -> bool:
    return re.fullmatch(r"__.+__", name) is not None


def _not_blank(text: str) -> str:
    if not text.strip():
        raise UserError("it is empty")
    return text


def _no_nul(text: str) -> str:
    if "\0" in text:
        raise UserError("it holds a NUL character")
    return text


def _http_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise UserError("a URL starts with http:// or https:// and names a host")
    return url


def _word(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _destination(item: object) -> int | str:
    text = str(item).strip()
    kind, _, rest = text.partition(":")
    if re.fullmatch(r"[0-9]{1,18}", text):
        return int(text)
    if text.lower() in ("origin", "all"):
        return text.lower()
    if kind == "file" and rest:
        return _no_nul(text)
    if kind == "webhook" and _http_url(rest):
        return text
    raise UserError(
        f"{text[:60]!r} is no destination. Use none, or any of origin, all, user ids, "
        "file:PATH and webhook:URL."
    )


def _deliver(value: object) -> object:
    items = list(value) if isinstance(value, list | tuple) else [value]
    if len(items) == 1 and _word(items[0]) in ("origin", "all", "none"):
        return _word(items[0])
    if not 0 < len(items) <= MAX_DESTINATIONS:
        raise UserError(f"list from 1 to {MAX_DESTINATIONS} destinations, or say none")
    return tuple(dict.fromkeys(_destination(item) for item in items))


def _session_id(text: SessionId) -> SessionId:
    if not re.fullmatch(_SESSION, text):
        raise UserError(f"{text[:60]!r} is not a session, such as chat:1001, web:main or cli.")
    return text


def _time_as_text(value: object) -> object:
    return str(value) if isinstance(value, date) else value


def _session_mode(value: object) -> object:
    return "isolated" if _word(value) == "new_each_run" else _word(value)


Body = Annotated[
    str, Field(max_length=MAX_TEXT_LENGTH), AfterValidator(_not_blank), AfterValidator(_no_nul)
]
Label = Annotated[str, Field(min_length=1, max_length=2000), AfterValidator(_no_nul)]
Time = Annotated[Label, BeforeValidator(_time_as_text)]
Deliver = Annotated[
    Literal["origin", "all", "none"] | tuple[int | str, ...], BeforeValidator(_deliver)
]
Notify = Annotated[Literal["always", "if_news", "on_failure"], BeforeValidator(_word)]
SessionMode = Annotated[Literal["isolated", "persistent", "main"], BeforeValidator(_session_mode)]


class Check(StrictModel):
    """What has to hold before a run goes on."""

    command: Body | None = None
    url: Annotated[Label, AfterValidator(_http_url)] | None = None
    selector: Label | None = None

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.command is None) == (self.url is None) or (self.command and self.selector):
            raise UserError("give either a command, or a url with an optional selector")
        return self


class Action(StrictModel):
    """What a run does and where its result goes. None means the default at that time."""

    prompt: Body | None = None
    say: Body | None = None
    command: Body | None = None
    check: Check | None = None
    deliver: Deliver | None = None
    notify: Notify | None = None
    nag: Duration | None = None
    session_mode: SessionMode = "isolated"
    session_id: Annotated[SessionId, AfterValidator(_session_id)] | None = None
    model: Label | None = None
    tools: tuple[Label, ...] | None = Field(None, max_length=500)
    workspace: Label | None = None
    max_retries: int | None = Field(None, ge=0, le=MAX_RETRIES)
    timeout_secs: int | None = Field(None, ge=1, le=MAX_TIMEOUT_SECS)

    @model_validator(mode="after")
    def _one_body(self) -> Self:
        given = [body for body in _BODIES if getattr(self, body) is not None]
        if len(given) != 1:
            surplus = given[-1] if given else None
            raise UserError("give exactly one of prompt, say and command", field=surplus)
        if self.nag and parse_duration(self.nag) < SHORTEST_NAG:
            raise UserError("nag must be at least a second", field="nag")
        return self

    @property
    def body(self) -> str:
        return self.prompt or self.say or self.command or ""

    @property
    def notifies(self) -> str:
        return self.notify or ("if_news" if self.check else "always")

    @property
    def commands(self) -> list[str]:
        """The commands that it names outright."""
        return [text for text in (self.check and self.check.command, self.command) if text]

    @property
    def needs_shell(self) -> bool:
        """Whether it names a command, or lets the model choose some."""
        return bool(self.commands) or SHELL in (self.tools or ())

    @property
    def names_all(self) -> bool:
        return "all" in (self.deliver if isinstance(self.deliver, tuple) else (self.deliver,))

    @property
    def files_and_webhooks(self) -> list[Destination]:
        listed = self.deliver if isinstance(self.deliver, tuple) else ()
        named = (item for item in listed if item not in ("origin", "all"))
        return [Destination(item) for item in named if isinstance(item, str)]

    @property
    def watches_page(self) -> bool:
        return bool(self.check and self.check.url)

    @property
    def is_instant(self) -> bool:
        """Fixed text with nothing to look up first, which never has to wait its turn."""
        return self.say is not None and self.check is None

    @property
    def executes(self) -> tuple[object, ...]:
        """Whoever changes any of this becomes the job's author."""
        parts = (*_BODIES, "check", "model", "tools", "workspace", "session_id")
        return tuple(getattr(self, part) for part in parts)


class JobSpec(Action):
    name: str = Field(max_length=MAX_NAME_LENGTH)
    schedule: Schedule
    timezone: ZoneName | None = None
    mode: Annotated[Literal["exclusive", "concurrent"], BeforeValidator(_word)] = "exclusive"
    missed: Annotated[Literal["once", "skip"], BeforeValidator(_word)] = "once"
    delete_after_run: bool = False
    starts: Time | None = None
    until: Time | None = None
    max_runs: int | None = Field(None, ge=1, le=1_000_000_000)
    ready_by: bool = False
    holidays: Annotated[OnHoliday, BeforeValidator(_word)] | None = None
    region: Label | None = None
    enabled: bool = True
    paused_until: Time | None = None

    @field_validator("name")
    @classmethod
    def _one_line(cls, name: str) -> str:
        return " ".join(_no_nul(_not_blank(name)).split())

    @model_validator(mode="before")
    @classmethod
    def _session_id_means_main(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("session_id"):
            return {"session_mode": "main"} | data
        return data

    @property
    def is_one_shot(self) -> bool:
        return isinstance(self.schedule, OneShotSchedule)

    @property
    def events(self) -> EventSchedule | None:
        """Its schedule, if that waits for events and not for a time."""
        return self.schedule if isinstance(self.schedule, EventSchedule) else None

    @property
    def follows_clock(self) -> bool:
        """Whether it repeats at times of day, which another zone would make other instants."""
        return self.schedule.uses_clock_time and not self.is_one_shot

    @property
    def starts_at(self) -> datetime | None:
        """`starts` of a stored job, which is always absolute."""
        return datetime.fromisoformat(self.starts) if self.starts else None

    @property
    def ends_at(self) -> datetime | None:
        """`until` of a stored job, which is always absolute."""
        return datetime.fromisoformat(self.until) if self.until else None

    def anchor(self, zone: ZoneInfo, set_at: datetime, done_at: datetime | None = None) -> datetime:
        return self.schedule.counts_from(zone, set_at, self.starts_at, done_at)

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        """The slots of a stored job, but for its end, its skips and its moves."""
        trigger = self.schedule.trigger(zone, anchor)
        if self.holidays and self.region:
            trigger = HolidayTrigger(trigger, self.holidays, calendar_of(self.region), zone)
        return StartingTrigger(trigger, self.starts_at) if self.starts_at else trigger

    def describe_timing(self, zone: ZoneInfo, anchor: datetime, now: datetime) -> str:
        """When a stored job fires, in words and without the zone's name."""
        words = self.schedule.describe(zone, now, anchor)
        if self.holidays:
            words += f", but {ON_HOLIDAYS[self.holidays].format(self.region)}"
        if self.starts_at and self.starts_at > now:
            words += f", from {describe_moment(self.starts_at, zone, now).removesuffix(' 00:00')}"
        if self.ends_at:
            words += f", until {describe_moment(self.ends_at, zone, now)}"
        return f"{words}, {count(self.max_runs, 'time')} in all" if self.max_runs else words

    def as_data(self) -> dict[str, Any]:
        """Only what differs from the defaults, name and schedule first."""
        data = self.model_dump(mode="json", exclude_defaults=True)
        return (
            {"name": self.name, "schedule": None} | data | {"schedule": self.schedule.model_dump()}
        )

    def changed(self, changes: dict[str, Any]) -> "JobSpec":
        """A copy with these fields set. None resets one, and a new body replaces the old."""
        data = self.as_data()
        if any(changes.get(body) for body in _BODIES):
            data = {key: value for key, value in data.items() if key not in _BODIES}
        if changes.get("session_id"):
            data.pop("session_mode", None)
        elif _session_mode(changes.get("session_mode") or "main") != "main":
            data.pop("session_id", None)
        if "holidays" in changes and not changes["holidays"]:
            data.pop("region", None)
        return JobSpec.parse({k: v for k, v in (data | changes).items() if v is not None})


@lru_cache(maxsize=256)
def read_stored(text: str) -> JobSpec:
    return JobSpec.parse_json(text)
