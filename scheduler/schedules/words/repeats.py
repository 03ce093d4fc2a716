"""Builds the schedule of a reminder that repeats."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import time, timedelta

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.cron_fields import CRON_WEEKDAYS, LAST
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.words.hours import is_after_midnight, times_of_day, unclear_night
from wakeful.scheduler.schedules.words.when import When

MIN_INTERVAL = timedelta(minutes=1)
_HOUR = timedelta(hours=1)
_ANY_PERIOD = ("period", "clocks", "day_part", "times_a_day")


def repeating(when: When, text: str) -> CronSchedule | IntervalSchedule:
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


def too_often() -> UserError:
    return UserError("A reminder repeats at most once a minute. Say it like: every 5 minutes")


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
