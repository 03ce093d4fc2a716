"""Writes the days and times of a repeat as cron, or as a rule where cron cannot say them.

What neither can say is refused, never approximated.
"""

from collections.abc import Iterable
from dataclasses import replace
from datetime import time
from itertools import product

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.cron_fields import CRON_WEEKDAYS, LAST
from wakeful.scheduler.schedules.rules.parts import DAY_CODES
from wakeful.scheduler.schedules.rules.schedule import RuleSchedule
from wakeful.scheduler.schedules.words.when import MON_TO_FRI, IncompleteError, When

_FREQUENCIES = {"day": "DAILY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}
_LONGEST_MONTH = 31
_MOST_OF_A_WEEKDAY = 5


def pattern_of(days: When, times: list[time]) -> CronSchedule | RuleSchedule:
    """`days` holds a period, perhaps a step, and nothing else but which days of it."""
    days = _checked(_in_lists(days))
    if any(clock.second for clock in times):
        raise UserError("A repeat keeps to whole minutes. Leave the seconds out.")
    hours = sorted({clock.hour for clock in times})
    minutes = sorted({clock.minute for clock in times})
    grid = [time(hour, minute) for hour, minute in product(hours, minutes)]
    if set(grid) != set(times):
        picked = [place for place, clock in enumerate(grid, 1) if clock in times]
        parts = _daily_parts(days) | {"BYSETPOS": _listed(picked)}
    elif fields := _cron_days(days):
        return CronSchedule.parse({"expr": f"{_listed(minutes)} {_listed(hours)} {fields}"})
    else:
        parts = _rule_parts(days)
        if parts["BYSETPOS"] and len(grid) > 1:
            raise UserError("Give that one time of day, and send another reminder for the other.")
    parts |= {"BYHOUR": _listed(hours), "BYMINUTE": _listed(minutes), "BYSECOND": "0"}
    rule = ";".join(f"{name}={value}" for name, value in parts.items() if value)
    return RuleSchedule.parse({"rule": rule})


def _in_lists(days: When) -> When:
    """A repeat may have several of what a date has one of."""
    listed = When(
        month_days=None if days.day is None else (days.day,),
        places=None if days.nth is None else (days.nth,),
        months=None if days.month is None else (days.month,),
    )
    return replace(days, day=None, nth=None, month=None).joined(listed)


def _checked(days: When) -> When:
    in_the_month = ("places", "weekdays") if days.places else ("month_days",)
    needed = {
        "day": (),
        "week": ("weekdays",),
        "month": in_the_month,
        "year": ("months", *in_the_month),
    }[days.period or "day"]
    if not days.given.issuperset(needed):
        raise UserError(
            "On which day? Say it like: every monday, every month on the 1st, "
            "or every year on 3 March"
        )
    days.require_only("period", "step", *needed)
    most = _MOST_OF_A_WEEKDAY * len(days.weekdays) if days.weekdays else _LONGEST_MONTH
    if not all(0 < abs(place) <= most for place in days.places or days.month_days or ()):
        raise IncompleteError("No month has such a day. Say it like: every month on the 1st")
    if days.places and days.weekdays and len(days.weekdays) not in (1, len(MON_TO_FRI)):
        raise UserError("Name one weekday, like: the first monday of every month")
    return days


def _cron_days(days: When) -> str | None:
    """Cron's day of the month, month and weekday, if they can say it."""
    if days.step:
        return None
    months = _listed(days.months or ()) or "*"
    weekdays = [CRON_WEEKDAYS[(each + 1) % 7][:3].upper() for each in days.weekdays or ()]
    if days.places:
        place, *others = days.places
        if others or len(weekdays) > 1 or place < LAST:
            return None
        return f"* {months} {weekdays[0]}{'L' if place == LAST else f'#{place}'}"
    if days.month_days == (LAST,):
        return f"L {months} *"
    if days.month_days:
        return f"{_listed(days.month_days)} {months} *" if min(days.month_days) > 0 else None
    return f"* * {'MON-FRI' if days.weekdays == MON_TO_FRI else ','.join(weekdays) or '*'}"


def _rule_parts(days: When) -> dict[str, str]:
    codes = [DAY_CODES[day] for day in days.weekdays or ()]
    places = days.places or ()
    if places and len(codes) == 1:
        codes, places = [f"{place}{codes[0]}" for place in places], ()
    # A yearly rule would count its places through all of the months together.
    is_monthly = days.period == "year" and not days.step
    if places and days.step and len(days.months or ()) > 1:
        raise UserError("Name one month, like: every other year on the last weekday of May")
    return {
        "FREQ": "MONTHLY" if is_monthly else _FREQUENCIES[days.period or "day"],
        "INTERVAL": str(days.step.size) if days.step else "",
        "BYMONTH": _listed(days.months or ()),
        "BYMONTHDAY": _listed(days.month_days or ()),
        "BYDAY": ",".join(codes),
        "BYSETPOS": _listed(places),
    }


def _daily_parts(days: When) -> dict[str, str]:
    """Only a daily rule can pick some of each day's times, as 8:00 and 20:30 need."""
    if days.period != "day" and (days.period != "week" or days.step):
        raise UserError("Those times differ in their minutes. Send one reminder for each time.")
    return _rule_parts(days) | {"FREQ": "DAILY"}


def _listed(values: Iterable[int]) -> str:
    return ",".join(map(str, sorted(values)))
