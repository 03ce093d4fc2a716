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

    def counts_from(
        self, zone: ZoneInfo, set_at: datetime, starts: datetime | None, done_at: datetime | None
    ) -> datetime:
        return starts - self.shortest_gap() if starts else set_at

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        return IntervalTrigger(anchor, self.shortest_gap())

    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        words = describe_duration(self.shortest_gap())
        return f"every {words.removeprefix('1 ') if words.count(' ') == 1 else words}"

    def caution(self) -> str | None:
        if self.shortest_gap() % timedelta(days=1):
            return None
        return "An interval is elapsed time, so a clock change shifts it. A rule keeps the hour."

    def shortest_gap(self) -> timedelta:
        return timedelta(milliseconds=self.every_ms)
