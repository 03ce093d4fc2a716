"""Turns times on a wall clock into instants, over clock changes. Cron and rules share it."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from wakeful.core.time.zones import clock_change, instant_of, readings, wall_time

SECOND = timedelta(seconds=1)
DAY_SECS = 86_400


def second_of_day(wall: datetime) -> int:
    return wall.hour * 3600 + wall.minute * 60 + wall.second


def start_of_day(day: date, zone: ZoneInfo) -> datetime:
    return instant_of(datetime.combine(day, time.min), zone)


def next_at_fixed_time(
    next_match: Callable[[datetime], datetime | None], zone: ZoneInfo, instant: datetime
) -> datetime | None:
    """A time that repeats comes at its first pass, and a skipped one at the end of the gap."""
    first_pass, _ = readings(wall_time(instant, zone), zone)
    if first_pass < instant:
        # The clock is repeating itself, and all that it repeats has fired already.
        instant = clock_change(first_pass, instant, zone) - SECOND
    match = next_match(wall_time(instant, zone))
    return instant_of(match, zone) if match else None


def rest_of_day(
    seconds: Sequence[int], zone: ZoneInfo, slot: datetime, until: datetime
) -> tuple[int, datetime]:
    """A `Trigger.stretch` over these seconds of the slot's day, as far as a clock change."""
    wall = slot.astimezone(zone)
    if wall.utcoffset() != (slot - SECOND).astimezone(zone).utcoffset():
        return 0, slot  # The end of a gap may lie on a day that does not match.
    second = second_of_day(wall)
    end = min(until, slot + (DAY_SECS - 1 - second) * SECOND)
    if wall.utcoffset() != end.astimezone(zone).utcoffset():
        end = clock_change(slot, end, zone) - SECOND
    reached = bisect_right(seconds, second + (end - slot) // SECOND)
    more = reached - bisect_right(seconds, second)
    return more, slot + (seconds[reached - 1] - second) * SECOND if more else slot
