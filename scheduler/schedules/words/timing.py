"""When a job fires, as far as words can say it."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

from wakeful.scheduler.schedules.base import Trigger
from wakeful.scheduler.schedules.holidays import (
    HolidayTrigger,
    OnHoliday,
    calendar_of,
    default_region,
)
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.overrides import StartingTrigger


@dataclass(frozen=True, kw_only=True)
class Timing:
    """Each field means what the job's field of that name does."""

    schedule: Schedule
    starts: datetime | None = None
    until: datetime | None = None
    max_runs: int | None = None
    holidays: OnHoliday | None = None

    def trigger(self, zone: ZoneInfo, set_at: datetime, region: str | None = None) -> Trigger:
        """The slots of a job that is saved then, but for its end. The region is its author's."""
        anchor = self.schedule.counts_from(zone, set_at, self.starts, None)
        trigger = self.schedule.trigger(zone, anchor)
        if self.holidays:
            calendar = calendar_of(default_region(region, zone))
            trigger = HolidayTrigger(trigger, self.holidays, calendar, zone)
        return StartingTrigger(trigger, self.starts) if self.starts else trigger
