"""A schedule that fires once."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import ConfigDict, Field, field_validator, model_validator

from wakeful.core.errors import UserError
from wakeful.core.time.durations import Duration, parse_duration
from wakeful.core.time.moments import (
    MAX_MOMENT_LENGTH,
    describe_moment,
    has_offset,
    iso,
    require_future,
)
from wakeful.scheduler.schedules.base import BaseSchedule, Trigger
from wakeful.scheduler.schedules.words.moment import depends_on_zone, read_moment


@dataclass(frozen=True)
class OneShotTrigger:
    at: datetime

    def next_after(self, instant: datetime) -> datetime | None:
        return self.at if self.at > instant else None

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        return 0, slot


class OneShotSchedule(BaseSchedule):
    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    kind: Literal["one_shot"] = "one_shot"
    at: str | None = Field(None, max_length=MAX_MOMENT_LENGTH, exclude_if=lambda at: at is None)
    in_: Duration | None = Field(None, alias="in", exclude_if=lambda delay: delay is None)

    @field_validator("at", mode="before")
    @classmethod
    def _accept_datetime(cls, at: object) -> object:
        # YAML turns an unquoted timestamp into a datetime.
        return at.isoformat() if isinstance(at, datetime) else at

    @model_validator(mode="after")
    def _require_one_time(self) -> Self:
        if (self.at is None) == (self.in_ is None):
            raise UserError("give exactly one of 'at' (a time) and 'in' (a duration such as 30m)")
        return self

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        return OneShotTrigger(self._moment(zone, anchor))

    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        return f"once, {describe_moment(self._moment(zone, now), zone, now)}"

    def resolved(self, zone: ZoneInfo, now: datetime) -> Self:
        moment = self._moment(zone, now)
        require_future(moment, zone, now)
        return type(self)(at=iso(moment))

    @property
    def uses_clock_time(self) -> bool:
        return self.at is not None and depends_on_zone(self.at)

    @property
    def is_countdown(self) -> bool:
        return self.at is None or not (has_offset(self.at) or depends_on_zone(self.at))

    def _moment(self, zone: ZoneInfo, now: datetime) -> datetime:
        if self.in_ is not None:
            return now.astimezone(UTC) + parse_duration(self.in_)
        return read_moment(self.at or "", zone, now)
