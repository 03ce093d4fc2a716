"""Builds the schedule of a reminder that repeats, and settles where it starts and ends.

A repeat that neither cron nor an interval can say is refused, never approximated.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime, time, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.cron_fields import CRON_WEEKDAYS, LAST
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.words.hours import is_after_midnight, times_of_day, unclear_night
from wakeful.scheduler.schedules.words.once import coming_day, coming_time
from wakeful.scheduler.schedules.words.when import MIN_INTERVAL, ClockTime, When, too_often

LONGEST_COURSE = timedelta(days=366)
_HOUR, _DAY, _WEEK = timedelta(hours=1), timedelta(days=1), timedelta(weeks=1)
_ANY_PERIOD = ("period", "clocks", "day_part", "times_a_day")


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
    schedule = _schedule(repeat, text)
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
        return instant_of(coming_time(bound, text, zone, now), zone)
    day = coming_day(bound, wall_time(now, zone).date())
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


def _schedule(when: When, text: str) -> CronSchedule | IntervalSchedule:
    if when.skipped_weekdays:
        when = _without_days(when, when.skipped_weekdays)
    if when.interval and when.hours_between:
        times = _times_between(when, when.interval, text)
        when = replace(when, interval=None, hours_between=None, period=when.period or "day")
    elif when.interval:
        return _interval(when, when.interval)
    else:
        times = times_of_day(when, text)
    if when.times_a_day not in (None, len(times)):
        raise UserError("At which times? Say it like: every day at 8 and 20")
    if any(clock.second for clock in times):
        raise UserError("A repeat keeps to whole minutes. Leave the seconds out.")
    minutes, hours = {clock.minute for clock in times}, {clock.hour for clock in times}
    if len(minutes) * len(hours) != len(set(times)):
        raise UserError("Those times differ in their minutes. Send one reminder for each time.")
    days = _day_fields(when)
    for clock in times:
        if days != "* * *" and is_after_midnight(when, clock):
            raise unclear_night(clock)
    return CronSchedule.parse({"expr": f"{_listed(minutes)} {_listed(hours)} {days}"})


def _without_days(when: When, skipped: tuple[int, ...]) -> When:
    kept = tuple(day for day in when.weekdays or range(7) if day not in skipped)
    if not kept or not (when.period == "day" or when.weekdays or when.hours_between):
        raise UserError("On which days? Say it like: every day except sunday at 8")
    return replace(when, period="week", weekdays=kept, skipped_weekdays=None)


def _interval(when: When, interval: timedelta) -> IntervalSchedule:
    if interval < MIN_INTERVAL:
        raise too_often()
    if when.given != {"interval"}:
        raise UserError(
            "An interval counts from now, so it can't have a day or a time as well. Leave those "
            "out, or name the days, like: every monday, wednesday and friday at 9"
        )
    return IntervalSchedule(every_ms=interval // timedelta(milliseconds=1))


def _times_between(when: When, interval: timedelta, text: str) -> list[time]:
    when.require_only("interval", "hours_between", "period", "weekdays")
    first, last = times_of_day(When(clocks=when.hours_between), text)
    if interval % _HOUR or first >= last:
        raise UserError("Use whole hours within one day, like: every 2 hours from 9am to 5pm")
    times = (first.replace(hour=hour) for hour in range(first.hour, 24, interval // _HOUR))
    return [clock for clock in times if clock <= last]


def _day_fields(when: When) -> str:
    """Cron's day of the month, month and weekday."""
    day = "L" if when.day == LAST else when.day
    weekdays = [CRON_WEEKDAYS[(each + 1) % 7][:3].upper() for each in when.weekdays or ()]
    match when.period:
        case "week" if weekdays:
            when.require_only("weekdays", *_ANY_PERIOD)
            return f"* * {'MON-FRI' if when.weekdays == (0, 1, 2, 3, 4) else ','.join(weekdays)}"
        case "day":
            when.require_only(*_ANY_PERIOD)
            return "* * *"
        case "month" if when.nth:
            when.require_only("nth", "weekdays", *_ANY_PERIOD)
            return f"* * {weekdays[0]}{'L' if when.nth == LAST else f'#{when.nth}'}"
        case "month" if day:
            when.require_only("day", "second_day", *_ANY_PERIOD)
            return f"{day},{when.second_day} * *" if when.second_day else f"{day} * *"
        case "year" if when.month:
            when.require_only("day", "month", *_ANY_PERIOD)
            return f"{day} {when.month} *"
    raise UserError(
        "On which day? Say it like: every monday, every month on the 1st, or every year on 3 March"
    )


def _listed(values: Iterable[int]) -> str:
    return ",".join(map(str, sorted(values)))
