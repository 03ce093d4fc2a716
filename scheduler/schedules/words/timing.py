"""When a job fires, as far as words can say it."""

from dataclasses import dataclass
from datetime import datetime

from wakeful.scheduler.schedules.holidays import OnHoliday
from wakeful.scheduler.schedules.kinds import Schedule


@dataclass(frozen=True, kw_only=True)
class Timing:
    """Each field means what the job's field of that name does."""

    schedule: Schedule
    starts: datetime | None = None
    until: datetime | None = None
    max_runs: int | None = None
    holidays: OnHoliday | None = None
