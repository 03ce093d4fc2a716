"""A cron expression in a time zone, with Debian cron's rules for clock changes.

A job at a fixed time fires once: at the first of a repeated time, and at the end of the gap for a
skipped one. A job whose minute or hour starts with `*` fires whenever the clock shows a match.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache, partial
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import field_validator

from wakeful.core.time.zones import clock_change, instant_of, readings, wall_time
from wakeful.scheduler.schedules import cron_calendar
from wakeful.scheduler.schedules.base import BaseSchedule, Trigger
from wakeful.scheduler.schedules.cron_calendar import check_expression, next_match, seconds_of_day
from wakeful.scheduler.schedules.cron_fields import read_fields
from wakeful.scheduler.schedules.cron_words import cron_caution, describe_cron
from wakeful.scheduler.schedules.wall_clock import SECOND, next_at_fixed_time, rest_of_day

# An expression can match nothing but the hour that its zone skips each year.
_GAPS_SEARCHED = 50


class CronSchedule(BaseSchedule):
    kind: Literal["cron"] = "cron"
    expr: str

    @field_validator("expr")
    @classmethod
    def _check(cls, expr: str) -> str:
        cron_calendar.check_expression(expr)
        return " ".join(expr.split())

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        return CronTrigger(self.expr, zone)

    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        return describe_cron(self.expr)

    def caution(self) -> str | None:
        return cron_caution(self.expr)

    def shortest_gap(self) -> timedelta:
        return cron_calendar.shortest_gap(self.expr)

    @property
    def names_seconds(self) -> bool:
        return True

    @property
    def uses_clock_time(self) -> bool:
        fields = read_fields(self.expr)
        every_day = fields.any_day and fields.any_weekday and len(fields.months) == 12
        return not (every_day and len(fields.hours) == 24)


@dataclass(frozen=True)
class CronTrigger:
    expr: str
    zone: ZoneInfo

    def __post_init__(self) -> None:
        check_expression(self.expr)

    def next_after(self, instant: datetime) -> datetime | None:
        """The first slot strictly after the instant, in UTC."""
        return _next_slot(self.expr, self.zone, instant.astimezone(UTC).replace(microsecond=0))

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        return rest_of_day(seconds_of_day(self.expr), self.zone, slot, until)


# Jobs that fall due together ask the same question.
@lru_cache(maxsize=1024)
def _next_slot(expr: str, zone: ZoneInfo, instant: datetime) -> datetime | None:
    if read_fields(expr).follows_real_time:
        return _next_in_real_time(expr, zone, instant)
    return next_at_fixed_time(partial(next_match, expr), zone, instant)


def _next_in_real_time(expr: str, zone: ZoneInfo, instant: datetime) -> datetime | None:
    wall = wall_time(instant, zone)
    _, second_pass = readings(wall, zone)
    if instant < second_pass:
        # The clock is about to go back, so earlier wall times are still to come.
        change = clock_change(instant, second_pass, zone)
        match = next_match(expr, wall)
        if match and (slot := instant + (match - wall)) < change:
            return slot
        wall = wall_time(change, zone) - SECOND
    for _ in range(_GAPS_SEARCHED):
        match = next_match(expr, wall)
        if match is None:
            break
        first, second = readings(match, zone)
        if first <= second:
            return first if match > wall_time(instant, zone) and first > instant else second
        wall = wall_time(instant_of(match, zone), zone) - SECOND
    return None
