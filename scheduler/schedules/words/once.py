"""Finds the day and the time on the clock that a `When` names, if it does not repeat."""

from calendar import monthrange
from collections.abc import Iterator
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from itertools import islice
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.moments import WEEKDAYS, YEARS, describe_time
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.words.hours import (
    is_after_midnight,
    times_at_any_hour,
    times_of_day,
    unclear_night,
)
from wakeful.scheduler.schedules.words.when import (
    DATE,
    DAY,
    TIME_OF_DAY,
    EitherError,
    IncompleteError,
    Shift,
    When,
)

# Before this, "tomorrow" often means "after I have slept".
_NIGHT_ENDS = time(4)
_DAY = timedelta(days=1)
_JUST_PASSED = timedelta(days=62)
# 29 February can be eight years away.
_MONTHS_SEARCHED = 8 * 12 + 1
_MAY_BE_THE_ZONE = (
    "That is in UTC, since I don't know your time zone. Tell me your city, then ask again."
)


def coming_time(
    when: When, text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> datetime:
    """As `named_time`, but one that has passed is refused."""
    wall = named_time(when, text, zone, now, zone_is_known=zone_is_known)
    if instant_of(wall, zone) <= now:
        raise IncompleteError(
            f"{wall:%a %Y-%m-%d %H:%M} has passed; "
            f"it is now {wall_time(now, zone):%a %Y-%m-%d %H:%M}. "
            + ("Give a later time, like: in 2 hours" if zone_is_known else _MAY_BE_THE_ZONE)
        )
    return wall


def named_time(
    when: When, text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> datetime:
    """The next time on the zone's clocks that fits, or else the last one that did."""
    wall_now, when = wall_time(now, zone), _in_whole_days(when)
    _refuse_early_tomorrow(when, wall_now)
    days = _possible_days(when, wall_now.date())
    _refuse_today_by_name(when, days, wall_now)
    may_be_today = (when.days_ahead == 0 and not when.shift) or when.given == {"clocks"}
    if may_be_today and not zone_is_known:
        clock, *others = times_at_any_hour(when, text)
    else:
        clock, *others = times_of_day(when, text, after=wall_now.time() if may_be_today else None)
    if others:
        raise UserError("That is more than one time. Send one each, or say: every day at 8 and 20")
    if is_after_midnight(when, clock) and when.given - TIME_OF_DAY:
        if not may_be_today:
            raise unclear_night(clock)
        days = [days[0], days[0] + _DAY]
    walls = [datetime.combine(day, clock) for day in days]
    return next((wall for wall in walls if instant_of(wall, zone) > now), walls[-1])


def coming_day(when: When, today: date) -> date:
    """The day of a start or an end. Said on a Friday, "until friday" is a week away."""
    days = _possible_days(when, today)
    return next((day for day in days if day > today), days[-1])


def first_day(when: When, wall_now: datetime) -> date:
    """Where a repeat starts. A week or a month starts on its first day."""
    _refuse_early_tomorrow(when, wall_now)
    today = wall_now.date()
    if when.names_no_day and when.weeks_ahead is not None:
        when = replace(when, weekdays=(0,))
    elif when.names_no_day:
        when = replace(when, day=1)
    day = coming_day(_in_whole_days(when), today)
    if when.month and not when.given & {"year", "which_year", "shift"}:
        # "Every other friday from 1 January" may count from the one that has just been.
        recent = next(_dates(when, today - _JUST_PASSED))
        if recent < today:
            raise UserError(f"From which year? Say it like: from {recent.day} {recent:%B %Y}")
    return day


def last_day(when: When, wall_now: datetime, start: date) -> date:
    """Where a repeat ends. In "from monday until friday", it is the Friday after that Monday."""
    counts_from_start = when.given <= {"weekdays", "day", "month"}
    return coming_day(_in_whole_days(when), start if counts_from_start else wall_now.date())


def _refuse_today_by_name(when: When, days: list[date], wall_now: datetime) -> None:
    """Whoever means today would hardly give its date or its weekday, and no hour."""
    if days[0] != wall_now.date() or not when.given <= {"day", "month", "weekdays", "may_swap"}:
        return
    if when.day:
        undated = replace(when, day=days[0].day, month=when.month and days[0].month)
        raise _which_day(days[0], next(_dates(undated, days[0] + _DAY)))
    if when.weekdays and wall_now.time() < times_of_day(when, "")[0]:
        raise _which_day(days[0], days[-1])


def _refuse_early_tomorrow(when: When, wall_now: datetime) -> None:
    if when.days_ahead == 1 and wall_now.time() < _NIGHT_ENDS:
        raise _which_day(wall_now.date(), wall_now.date() + _DAY)


def in_any_zone(when: When, clock: time) -> str | None:
    """The moment in words that hold whatever today's date is, unless it has a date of its own."""
    when, hour = _in_whole_days(when), describe_time(clock)
    day = when.given - TIME_OF_DAY
    if not day or is_after_midnight(when, clock):
        return hour
    if day == {"days_ahead"}:
        return f"in {when.days_ahead} days {hour}"
    if day == {"weekdays"} and when.weekdays:
        return f"{WEEKDAYS[when.weekdays[0]]} {hour}"
    return None


def _in_whole_days(when: When) -> When:
    """With a time of day, "in 3 days" names a day."""
    if when.delay and not when.delay % _DAY and when.days_ahead is None:
        return replace(when, delay=None, days_ahead=when.delay.days)
    return when


def _possible_days(when: When, today: date) -> list[date]:
    """The days that fit, earliest first."""
    if when.shift:
        return [_shifted_day(replace(when, shift=None), when.shift, today)]
    if when.given & DATE:
        when.require_only(*DAY, *TIME_OF_DAY)
        return [_in_its_week(when, _named_date(when, today), today)]
    if when.days_ahead is not None:
        when.require_only("days_ahead", "weekdays", *TIME_OF_DAY)
        return [_day_ahead(when, when.days_ahead, today)]
    if when.weekdays or when.weeks_ahead is not None:
        when.require_only("weekdays", "weeks_ahead", "says_next", *TIME_OF_DAY)
        return _named_weekday(when, today)
    when.require_only(*TIME_OF_DAY)
    return [today, today + _DAY]


def _day_ahead(when: When, days: int, today: date) -> date:
    day = today + days * _DAY
    if when.weekdays and days and not days % 7:  # "friday in 2 weeks"
        that_week = day + (when.weekdays[0] - day.weekday()) * _DAY
        if that_week < day:
            raise _which_day(that_week, that_week + 7 * _DAY)
        day = that_week
    return _on_its_weekday(when, day)


def _in_its_week(when: When, day: date, today: date) -> date:
    """A date has to agree with a "tomorrow" or a "next week" beside it."""
    days = (day - today).days
    weeks = (days + today.weekday()) // 7
    if when.days_ahead not in (None, days) or when.weeks_ahead not in (None, weeks):
        raise UserError(f"That names {day:%Y-%m-%d} and another day. Send just one of them.")
    return day


def _shifted_day(when: When, shift: Shift, today: date) -> date:
    """It may count from a day that has just passed, as "3 days after 5 March" on the 6th."""
    if when.days_ahead is not None and when.weekdays:  # "saturday, 2 months from today"
        return _on_its_weekday(when, moved(today + when.days_ahead * _DAY, shift))
    days = _possible_days(when, today)
    if when.given - TIME_OF_DAY in ({"day"}, {"day", "month"}):
        reach = moved(today, Shift(-shift.days, -shift.months))
        days.append(_named_date(when, min(reach, today)))
    first, *others = sorted({moved(day, shift) for day in days})
    if others:
        raise _which_day(first, others[0])
    return first


def moved(day: date, shift: Shift) -> date:
    year, month = divmod(day.year * 12 + day.month - 1 + shift.months, 12)
    if year not in YEARS:
        raise UserError(f"The year must be from {YEARS[0]} to {YEARS[-1]}.")
    last = monthrange(year, month + 1)[1]
    return date(year, month + 1, min(day.day, last)) + shift.days * _DAY


def _named_date(when: When, today: date) -> date:
    if when.day is None and not (when.nth and (when.month or when.which_month is not None)):
        raise UserError("On which day? Say it like: on 3 March at 9")
    dates = list(islice(_dates(when, today), 2))
    if not dates:
        raise IncompleteError("There is no such date. Write it like: on 3 March at 9")
    if when.may_swap:
        swapped = next(_dates(replace(when, day=when.month, month=when.day), today))
        return _one_way_round(when, dates[0], swapped)
    if when.says_next and when.month and dates[0].year == today.year and dates[1:]:
        raise EitherError(*(f"{day.day} {day:%B %Y}" for day in dates))
    if when.weekdays and not when.month and _fits(when, dates[-1]):
        # "Monday the 8th" can be next month's, unless it looks like a slip of one day.
        is_near = any(_fits(when, dates[0] + slip * _DAY) for slip in (-1, 0, 1))
        return _on_its_weekday(when, dates[0] if is_near else dates[-1])
    return _on_its_weekday(when, dates[0])


def _dates(when: When, today: date) -> Iterator[date]:
    """Those that fit, earliest first. They are past only if their month or year was named."""
    year = when.year if when.which_year is None else today.year + when.which_year
    if when.which_month is not None:
        months = [moved(today, Shift(months=when.which_month))]
    elif year and when.month:
        months = [moved(date(year, 1, 1), Shift(months=ahead)) for ahead in range(12)]
    elif year:
        raise UserError("In which month? Say it like: on 3 March 2030 at 9")
    else:
        months = [moved(today, Shift(months=ahead)) for ahead in range(_MONTHS_SEARCHED)]
    may_be_past = year or when.which_month is not None
    for month in months:
        if when.month in (None, month.month) and year in (None, month.year):
            yield from (day for day in _in_month(when, month) if may_be_past or day >= today)


def _in_month(when: When, month: date) -> list[date]:
    """The one day of this month that fits, or none."""
    last = monthrange(month.year, month.month)[1]
    days = [month.replace(day=day) for day in range(1, last + 1)]
    if when.nth:
        days = [day for day in days if _fits(when, day)]
    position = when.nth or when.day or 0
    found = days[-1:] if position == LAST else days[position - 1 : position]
    return [day for day in found if when.day in (None, LAST, day.day)]


def _one_way_round(when: When, one: date, other: date) -> date:
    """Of 1 February and 2 January for 01/02, the one that a weekday picks out."""
    fitting = [day for day in (one, other) if _fits(when, day)]
    if len(fitting) == 1:
        return fitting[0]
    year = f" {when.year}" if when.year else ""
    raise EitherError(*(f"{day.day} {day:%B}{year}" for day in sorted((one, other))))


def _fits(when: When, day: date) -> bool:
    return when.weekdays == (day.weekday(),)


def _on_its_weekday(when: When, day: date) -> date:
    if when.weekdays and not _fits(when, day):
        raise IncompleteError(f"{day:%Y-%m-%d} is a {day:%A}. Send just the day or the date.")
    return day


def _named_weekday(when: When, today: date) -> list[date]:
    if when.weekdays is None or len(when.weekdays) > 1:
        raise UserError(
            "Which day? Name one, like: friday at 9. Or repeat it: every monday and thursday at 9"
        )
    this_week = today + (when.weekdays[0] - today.weekday()) * _DAY
    next_week = this_week + 7 * _DAY
    if when.weeks_ahead is not None:
        return [this_week + when.weeks_ahead * 7 * _DAY]
    if when.says_next and this_week > today + _DAY:  # Nobody calls tomorrow "next tuesday".
        raise _which_day(this_week, next_week)
    if when.says_next and next_week == today + _DAY:  # But on a Sunday, tomorrow is next week.
        raise _which_day(next_week, next_week + 7 * _DAY)
    if when.says_next or this_week < today:
        return [next_week]
    return [this_week, next_week] if this_week == today else [this_week]


def _which_day(one: date, other: date) -> UserError:
    years = " %Y" if (other - one).days > 300 else ""
    first, second = (f"{day:%a} {day.day} {day:%b{years}}" for day in (one, other))
    return EitherError(first, second)
