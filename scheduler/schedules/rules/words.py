"""Says what a rule means, and warns where that is not what it seems to."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import time, timedelta
from itertools import pairwise, product

from wakeful.core.text import count, joined, ordinal
from wakeful.core.time.durations import describe_duration
from wakeful.core.time.moments import MONTHS, WEEKDAYS, describe_time
from wakeful.scheduler.schedules.rules.parts import DayParts, Frequency, Rule, Weekday

_TIMES_LISTED = 6
_UNITS = dict(
    zip(Frequency, ("second", "minute", "hour", "day", "week", "month", "year"), strict=True)
)
_PLACES = ("first", "second", "third", "fourth", "fifth")
_DAY_SETS = {(0, 1, 2, 3, 4): "weekday", (0, 1, 2, 3, 4, 5, 6): "day"}


def describe_rule(rule: Rule) -> str:
    """Such as "every other Friday at 19:00", for a rule that is completed from its start."""
    if rule.frequency == Frequency.DAILY and rule.positions and (picked := _picked_times(rule)):
        is_weekly = rule.interval == 1 and _plain(rule.days) and not rule.days.month_days
        days = replace(rule, frequency=Frequency.WEEKLY) if is_weekly else rule
        words, rule = f"{_which_days(days)} {picked}", replace(rule, positions=())
    elif rule.frequency < Frequency.DAILY:
        words = ", ".join(filter(None, (_every(rule), _clock_parts(rule), _days(rule.days))))
    elif _picks_weekdays(rule):
        places = joined(map(_place, _from_the_start(rule.positions)))
        names = _DAY_SETS.get(_plain(rule.days)) or joined(_names(rule.days.weekdays), "or")
        words = f"on the {places} {names} of {_every(rule)}{_months(rule.days)} {_times(rule)}"
    else:
        words = f"{_which_days(rule)} {_times(rule)}"
    if rule.positions and not _picks_weekdays(rule):
        places = joined(map(_place, _from_the_start(rule.positions)))
        words += f", only the {places} of these in each {_UNITS[rule.frequency]}"
    return f"{words}, {count(rule.count, 'time')} in all" if rule.count else words


def rule_caution(rule: Rule) -> str | None:
    month_days = rule.days.month_days
    if len(month_days) == 1 and month_days[0] > 28 and not rule.days.months:
        return (
            f"Months without a {ordinal(month_days[0])} are skipped. "
            "To have them all, ask for the last day of every month (BYMONTHDAY=-1)."
        )
    return None


def _picks_weekdays(rule: Rule) -> bool:
    """Whether it is of the form "the last weekday of every month"."""
    days = rule.days
    once_a_day = len(rule.hours) == len(rule.minutes) == len(rule.seconds) == 1
    only_weekdays = _plain(days) and not (days.weeks or days.year_days or days.month_days)
    is_long = rule.frequency == Frequency.MONTHLY or (
        rule.frequency == Frequency.YEARLY and len(days.months) <= 1
    )
    return bool(rule.positions and once_a_day and only_weekdays and is_long)


def _which_days(rule: Rule) -> str:
    days, every = rule.days, _every(rule)
    if rule.frequency == Frequency.WEEKLY and rule.interval == 1:
        return f"every {_weekdays(days)}{_months(days)}"
    if rule.frequency == Frequency.WEEKLY and rule.interval == 2 and len(days.weekdays) == 1:
        return f"every other {_weekdays(days)}{_months(days)}"
    if rule.frequency == Frequency.MONTHLY:
        return f"{_days(days._replace(months=()))} of {every}{_months(days)}"
    which = _days(days)
    separator = ", but only " if rule.frequency == Frequency.DAILY else " "
    return f"{every}{separator}{which}" if which else every


def _every(rule: Rule) -> str:
    unit = _UNITS[rule.frequency]
    if rule.interval == 2 and rule.frequency >= Frequency.DAILY:
        return f"every other {unit}"
    return f"every {unit if rule.interval == 1 else count(rule.interval, unit)}"


def _days(days: DayParts) -> str:
    """Such as "on the 13th of March". Empty if all days match."""
    tests = []
    if days.month_days:
        tests.append(f"the {joined(map(_date, _from_the_start(days.month_days)))}")
    if days.year_days:
        tests.append(f"the {joined(map(_place, _from_the_start(days.year_days)))} day of the year")
    if _plain(days) in _DAY_SETS:
        tests.append(f"{'a' if tests else 'every'} {_weekdays(days)}")
    elif days.weekdays:
        tests.append(_weekdays(days, "or" if tests else "and"))
    words = [f"on {tests[0]}"] if tests else []
    if days.weeks:
        words.append(f"of the {joined(map(_place, _from_the_start(days.weeks)))} week")
    if days.months:
        words.append(f"{'of' if days.month_days else 'in'} {_month_names(days)}")
    if tests[1:]:
        words.append(f"(if that is {joined(tests[1:])})")
    return " ".join(words)


def _weekdays(days: DayParts, conjunction: str = "and") -> str:
    return _DAY_SETS.get(_plain(days)) or joined(_names(days.weekdays), conjunction)


def _names(weekdays: Sequence[Weekday]) -> list[str]:
    return [
        f"the {_place(one.nth)} {WEEKDAYS[one.day]}" if one.nth else WEEKDAYS[one.day]
        for one in weekdays
    ]


def _plain(days: DayParts) -> tuple[int, ...]:
    """Its weekdays, unless one of them is numbered."""
    is_plain = not any(weekday.nth for weekday in days.weekdays)
    return tuple(weekday.day for weekday in days.weekdays) if is_plain else ()


def _month_names(days: DayParts) -> str:
    return joined(MONTHS[month - 1] for month in days.months)


def _months(days: DayParts) -> str:
    return f" in {_month_names(days)}" if days.months else ""


def _times(rule: Rule) -> str:
    if len(rule.hours) * len(rule.minutes) * len(rule.seconds) > _TIMES_LISTED:
        return _clock_parts(rule)
    clocks = product(rule.hours, rule.minutes, rule.seconds)
    return f"at {joined(describe_time(time(*clock)) for clock in clocks)}"


def _picked_times(rule: Rule) -> str | None:
    """The times that a daily rule's positions pick, unless they are too many to say."""
    clocks = list(product(rule.hours, rule.minutes, rule.seconds))
    places = {place - 1 if place > 0 else len(clocks) + place for place in rule.positions}
    picked = [clocks[place] for place in sorted(places) if 0 <= place < len(clocks)]
    names = [describe_time(time(*clock)) for clock in picked]
    if len(picked) <= _TIMES_LISTED:
        return f"at {joined(names)}" if picked else None
    since_midnight = [timedelta(hours=h, minutes=m, seconds=s) for h, m, s in picked]
    gap, *other_gaps = {later - earlier for earlier, later in pairwise(since_midnight)}
    return None if other_gaps else f"from {names[0]} to {names[-1]}, {describe_duration(gap)} apart"


def _clock_parts(rule: Rule) -> str:
    """Such as "at :00 and :30, from 09:00 to 16:59"."""
    parts = []
    if rule.seconds and (rule.seconds != (0,) or rule.frequency == Frequency.SECONDLY):
        parts.append(f"at second {joined(map(str, rule.seconds))}")
    if rule.minutes and (rule.minutes != (0,) or rule.frequency != Frequency.HOURLY):
        parts.append(f"at {joined(f':{minute:02}' for minute in rule.minutes)}")
    if hours := rule.hours:
        is_range = hours[-1] - hours[0] == len(hours) - 1
        listed = f"in the hours from {joined(f'{hour:02}:00' for hour in hours)}"
        parts.append(f"from {hours[0]:02}:00 to {hours[-1]:02}:59" if is_range else listed)
    return ", ".join(parts)


def _from_the_start(places: Sequence[int]) -> list[int]:
    return sorted(places, key=lambda place: (place < 0, place))


def _place(place: int) -> str:
    if place < 0:
        return "last" if place == -1 else f"{_place(-place)} to last"
    return _PLACES[place - 1] if place <= len(_PLACES) else ordinal(place)


def _date(day: int) -> str:
    return ordinal(day) if day > 0 else f"{_place(day)} day"
