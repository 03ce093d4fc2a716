"""Finds the moment of a reminder that does not repeat."""

from calendar import monthrange
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.durations import describe_duration
from wakeful.core.time.moments import DAYS_SEARCHED, WEEKDAYS
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.hours import (
    is_after_midnight,
    times_at_any_hour,
    times_of_day,
    unclear_night,
)
from wakeful.scheduler.schedules.words.when import EitherError, When

# Before this, "tomorrow" often means "after I have slept".
_NIGHT_ENDS = time(4)
_DAY = timedelta(days=1)
_TIME_OF_DAY = ("clocks", "day_part")
_MAY_BE_THE_ZONE = (
    "That is in UTC, since I don't know your time zone. Tell me your city, then ask again."
)


def one_shot(
    when: When, text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> OneShotSchedule:
    """A clock time stays without an offset, so that it shows that it depends on the zone.

    While the zone is unknown so is today's date, and a day that counts from it stays in words.
    """
    wall_now = wall_time(now, zone)
    if when.delay and when.given == {"delay"}:
        return OneShotSchedule.parse({"in": describe_duration(when.delay)})
    if when.days_ahead == 1 and wall_now.time() < _NIGHT_ENDS:
        raise _which_day(wall_now.date(), wall_now.date() + _DAY)
    if when.delay and not when.delay % _DAY and when.days_ahead is None:
        when = replace(when, delay=None, days_ahead=when.delay.days)
    days = possible_days(when, wall_now.date())
    may_be_today = when.days_ahead == 0 or when.given == {"clocks"}
    if may_be_today and not zone_is_known:
        clock, *others = times_at_any_hour(when, text)
    else:
        clock, *others = times_of_day(when, text, after=wall_now.time() if may_be_today else None)
    if others:
        raise UserError("That is more than one time. Send one each, or say: every day at 8 and 20")
    if is_after_midnight(when, clock) and when.given - set(_TIME_OF_DAY):
        if when.days_ahead != 0:
            raise unclear_night(clock)
        days = [days[0], days[0] + _DAY]
    for day in days:
        wall = datetime.combine(day, clock)
        if instant_of(wall, zone) > now:
            words = None if zone_is_known else _from_today(when, clock)
            return OneShotSchedule(at=words or wall.isoformat(timespec="minutes"))
    raise UserError(
        f"{days[-1]:%a %Y-%m-%d} {clock:%H:%M} has passed; it is now {wall_now:%a %Y-%m-%d %H:%M}. "
        + ("Give a later time, like: in 2 hours" if zone_is_known else _MAY_BE_THE_ZONE)
    )


def _from_today(when: When, clock: time) -> str | None:
    """The moment in words that hold in any zone, unless it has a date of its own."""
    day = when.given - set(_TIME_OF_DAY)
    if not day or is_after_midnight(when, clock):
        return f"{clock:%H:%M}"
    if day == {"days_ahead"}:
        return f"in {when.days_ahead} days {clock:%H:%M}"
    if day == {"weekdays"} and when.weekdays:
        return f"{WEEKDAYS[when.weekdays[0]]} {clock:%H:%M}"
    return None


def possible_days(when: When, today: date) -> list[date]:
    """The days that fit, earliest first."""
    if when.day is not None:
        when.require_only("day", "month", "year", "weekdays", *_TIME_OF_DAY)
        days = _dates(when, today)
    elif when.days_ahead is not None:
        when.require_only("days_ahead", "weekdays", *_TIME_OF_DAY)
        days = [today + when.days_ahead * _DAY]
    elif when.months_ahead is not None:
        when.require_only("months_ahead", *_TIME_OF_DAY)
        year, month = divmod(today.year * 12 + today.month - 1 + when.months_ahead, 12)
        days = [date(year, month + 1, min(today.day, monthrange(year, month + 1)[1]))]
    elif when.weekdays or when.weeks_ahead is not None:
        when.require_only("weekdays", "weeks_ahead", "says_next", *_TIME_OF_DAY)
        return _named_weekday(when, today)
    else:
        when.require_only(*_TIME_OF_DAY)
        return [today, today + _DAY]
    if when.weekdays and when.weekdays != (days[0].weekday(),):
        raise UserError(f"{days[0]:%Y-%m-%d} is a {days[0]:%A}. Send just the day or the date.")
    return days[:1] if when.weekdays else days


def _dates(when: When, today: date) -> list[date]:
    first = date(when.year, 1, 1) if when.year else today
    for ahead in range(366 if when.year else DAYS_SEARCHED):
        day = first + ahead * _DAY
        is_the_day = (day + _DAY).day == 1 if when.day == LAST else day.day == when.day
        if is_the_day and when.month in (None, day.month):
            return [day]
    raise UserError("There is no such date. Write it like: on 3 March at 9")


def _named_weekday(when: When, today: date) -> list[date]:
    if when.weekdays is None or len(when.weekdays) > 1:
        raise UserError(
            "Which day? Name one, like: friday at 9. Or repeat it: every monday and thursday at 9"
        )
    this_week = today + (when.weekdays[0] - today.weekday()) * _DAY
    next_week = this_week + 7 * _DAY
    if when.weeks_ahead is not None:
        return [next_week if when.weeks_ahead else this_week]
    if when.says_next and this_week > today:
        raise _which_day(this_week, next_week)
    return [next_week] if when.says_next else [this_week, next_week]


def _which_day(one: date, other: date) -> UserError:
    first, second = (f"{day:%a} {day.day} {day:%b}" for day in (one, other))
    return EitherError(first, second)
