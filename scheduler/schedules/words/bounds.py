"""Settles where a repeat starts and ends: "starting monday", "for 7 days", "until friday"."""

from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.words.once import one_shot, possible_days
from wakeful.scheduler.schedules.words.repeats import repeating
from wakeful.scheduler.schedules.words.when import ClockTime, When

LONGEST_COURSE = timedelta(days=366)
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)


class Repeat(NamedTuple):
    schedule: Schedule
    until: datetime | None = None
    max_runs: int | None = None


def bounded_repeat(when: When, text: str, zone: ZoneInfo, now: datetime) -> Repeat:
    if len(when.given & {"ends", "lasts", "max_runs"}) > 1:
        raise UserError("I see more than one end there. Give one, like: for 7 days")
    when = _with_own_time(when)
    start = _moment(when.starts, time.min, text, zone, now) if when.starts else None
    repeat = replace(when, starts=None, ends=None, lasts=None, max_runs=None)
    if start and when.starts and when.starts.clocks and repeat.given == {"interval"}:
        repeat = _round_the_clock(repeat, wall_time(start, zone))
    schedule = repeating(repeat, text)
    [first] = upcoming(schedule.trigger(zone, now), now, 1)
    # A job has no start date, so a start can be kept only if no slot comes before it.
    if start and start > now and (repeat.given == {"interval"} or first < start):
        raise UserError(
            "I can't start a repeat later than its next time. "
            "Send it again on the day, or leave the start out to begin now."
        )
    if when.lasts:
        return Repeat(schedule, max_runs=_times_in(when.lasts, schedule, when, zone, now))
    end = _moment(when.ends, time(23, 59), text, zone, now) if when.ends else None
    if end and end < first:
        raise UserError("That ends before its first time. Give a later end, like: for 7 days")
    return Repeat(schedule, end, when.max_runs)


def _with_own_time(when: When) -> When:
    """In "every day starting monday at 9", the hour is that of every day."""
    if when.interval or when.clocks or when.day_part:
        return when
    for name, bound in (("starts", when.starts), ("ends", when.ends)):
        if bound and (bound.clocks or bound.day_part):
            day = replace(bound, clocks=None, day_part=None)
            timed = replace(when, clocks=bound.clocks, day_part=bound.day_part)
            return replace(timed, starts=day) if name == "starts" else replace(timed, ends=day)
    return when


def _moment(bound: When, whole_day: time, text: str, zone: ZoneInfo, now: datetime) -> datetime:
    if not bound.given or (bound.day_part and not bound.clocks):
        raise UserError("From or until when? Say it like: every day at 8 until 3 March")
    if bound.clocks:
        return upcoming(one_shot(bound, text, zone, now).trigger(zone, now), now, 1)[0]
    today = wall_time(now, zone).date()
    days = possible_days(bound, today)
    # Said on a Friday, "until friday" is a week away.
    day = next((day for day in days if day > today), days[-1])
    return instant_of(datetime.combine(day, whole_day), zone)


def _round_the_clock(repeat: When, start: datetime) -> When:
    """An interval from a clock time, as the same times on every day."""
    if not repeat.interval or repeat.interval % _HOUR or _DAY % repeat.interval:
        raise UserError(
            "With a start time, the hours must divide a day, like: every 8 hours starting at 2pm"
        )
    step = repeat.interval // _HOUR
    hours = range(start.hour % step, 24, step)
    return When(period="day", clocks=tuple(ClockTime(hour, start.minute, True) for hour in hours))


def _times_in(
    lasts: timedelta, schedule: Schedule, when: When, zone: ZoneInfo, now: datetime
) -> int:
    """It counts from the first time, so that twice a day for 7 days is 14 times."""
    if lasts > LONGEST_COURSE:
        raise UserError("For more than a year, give the last day, like: until 3 March 2030")
    skips_days = when.weekdays or when.skipped_weekdays
    if lasts <= (schedule.shortest_gap() or lasts) or (skips_days and lasts % _WEEK):
        raise UserError(
            "Is that how long to keep reminding you? Give the last day, like: until 3 March. "
            "If it is part of your text, put the text in quotes."
        )
    if schedule.kind == "interval":
        return lasts // schedule.shortest_gap()
    trigger = schedule.trigger(zone, now)
    [first] = upcoming(trigger, now, 1)
    end = instant_of(wall_time(first, zone) + lasts, zone)
    return count_slots(trigger, first, end - timedelta.resolution)[0]
