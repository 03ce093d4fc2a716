"""A schedule that counts from when its reminder was last marked as done.

Until it is, the reminder comes again at the same interval. Otherwise one that was overlooked
would be the last.
"""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import field_validator

from wakeful.core.errors import UserError
from wakeful.core.time.durations import Duration, describe_duration, parse_duration
from wakeful.core.time.moments import describe_time
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.base import BaseSchedule, Trigger
from wakeful.scheduler.schedules.interval import IntervalTrigger
from wakeful.scheduler.schedules.wall_clock import SECOND, next_at_fixed_time

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class DaysTrigger:
    """Whole days after a time on the wall clock, at that time of day."""

    anchor: datetime
    every: timedelta
    zone: ZoneInfo

    def next_after(self, instant: datetime) -> datetime | None:
        return next_at_fixed_time(self._next_match, self.zone, instant)

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        return 0, slot

    def _next_match(self, wall: datetime) -> datetime:
        return self.anchor + self.every * max((wall - self.anchor) // self.every + 1, 1)


class AfterDoneSchedule(BaseSchedule):
    kind: Literal["after_done"] = "after_done"
    every: Duration

    @field_validator("every")
    @classmethod
    def _check(cls, every: str) -> str:
        if parse_duration(every) < SECOND:
            raise UserError("it must be at least a second")
        return every

    def counts_from(
        self, zone: ZoneInfo, set_at: datetime, starts: datetime | None, done_at: datetime | None
    ) -> datetime:
        every = self.shortest_gap()
        if not self.uses_clock_time:
            return done_at or (starts - every if starts else set_at)
        first = wall_time(set_at, zone).replace(second=0, microsecond=0)
        if starts:
            first = wall_time(starts, zone) - every
        day = wall_time(done_at, zone) if done_at else first
        return instant_of(datetime.combine(day, first.time()), zone)

    def carried_over(
        self, old: BaseSchedule, zone: ZoneInfo, set_at: datetime, next_slot: datetime | None
    ) -> datetime | None:
        return set_at if old.waits_for_done else None

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        if self.uses_clock_time:
            return DaysTrigger(wall_time(anchor, zone), self.shortest_gap(), zone)
        return IntervalTrigger(anchor, self.shortest_gap())

    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        words = f"{describe_duration(self.shortest_gap())} after it was last done"
        if not self.uses_clock_time:
            return words
        anchor = anchor or self.counts_from(zone, now, None, None)
        return f"{words}, at {describe_time(wall_time(anchor, zone).time())}"

    def caution(self) -> str:
        return f"Until you press Done, it comes every {describe_duration(self.shortest_gap())}."

    def shortest_gap(self) -> timedelta:
        return parse_duration(self.every)

    @property
    def uses_clock_time(self) -> bool:
        return not self.shortest_gap() % _DAY

    @property
    def waits_for_done(self) -> bool:
        return True
