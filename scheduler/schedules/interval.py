"""A schedule that repeats after a fixed length of time."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field

from wakeful.core.time.durations import describe_duration
from wakeful.scheduler.schedules.base import MAX_MS, BaseSchedule, Trigger

MIN_INTERVAL_MS = 1000


@dataclass(frozen=True)
class IntervalTrigger:
    """Slots lie at whole steps after the anchor, so nothing that happens can shift them."""

    anchor: datetime
    every: timedelta

    def next_after(self, instant: datetime) -> datetime:
        anchor = self.anchor.astimezone(UTC)
        return anchor + self.every * max((instant - anchor) // self.every + 1, 1)

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        steps = (until - slot) // self.every
        return steps, slot + steps * self.every


class IntervalSchedule(BaseSchedule):
    kind: Literal["interval"] = "interval"
    every_ms: int = Field(ge=MIN_INTERVAL_MS, le=MAX_MS)

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        return IntervalTrigger(anchor, self.shortest_gap())

    def describe(self, zone: ZoneInfo, now: datetime) -> str:
        words = describe_duration(self.shortest_gap())
        return f"every {words.removeprefix('1 ') if words.count(' ') == 1 else words}"

    def shortest_gap(self) -> timedelta:
        return timedelta(milliseconds=self.every_ms)
