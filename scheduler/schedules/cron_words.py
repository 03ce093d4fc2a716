"""Says what a cron expression means, and warns where that is not what it seems to."""

from datetime import time
from functools import lru_cache
from itertools import groupby, product

from wakeful.core.text import joined, ordinal
from wakeful.core.time.moments import MONTHS, describe_time
from wakeful.scheduler.schedules.cron_fields import CRON_WEEKDAYS, LAST, CronFields, read_fields

_TIMES_LISTED = 6
_NTH = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth", LAST: "last"}
_EVERY_DAY = "every day"


@lru_cache(maxsize=1024)
def describe_cron(expr: str) -> str:
    """Such as "every weekday at 09:00"."""
    fields = read_fields(expr)
    days = _days(fields)
    if len(fields.hours) * len(fields.minutes) * len(fields.seconds) <= _TIMES_LISTED:
        clocks = product(fields.hours, fields.minutes, fields.seconds)
        return f"{days} at {joined(describe_time(time(*clock)) for clock in clocks)}"
    return _many_times(fields) if days == _EVERY_DAY else f"{_many_times(fields)}, {days}"


def cron_caution(expr: str) -> str | None:
    fields = read_fields(expr)
    cautions = filter(None, (_either_day(fields), _uneven_step(fields), _short_months(fields)))
    return " ".join(cautions) or None


def _either_day(fields: CronFields) -> str | None:
    if not fields.either_day:
        return None
    weekday = CRON_WEEKDAYS[fields.weekdays[0] if len(fields.weekdays) == 1 else 1]
    week = min((max(fields.days[0], 1) + 6) // 7, 4)
    return (
        "Cron fires when either the day of the month or the weekday matches, not only when both "
        f"do. For the {_NTH[week]} {weekday} of the month, write * as the day and "
        f"{weekday[:3].upper()}#{week} as the weekday."
    )


def _uneven_step(fields: CronFields) -> str | None:
    cycles = ((60, "minute"), (60, "hour"), (24, "day"), (1, "month"))
    for text, (size, cycle) in zip(fields.texts, cycles, strict=False):
        step = text.removeprefix("*/")
        if step != text and step.isdecimal() and size % int(step):
            return f"{text} starts again each {cycle}, so the gaps differ. A rule's are even."
    return None


def _short_months(fields: CronFields) -> str | None:
    if len(fields.months) == 12 and len(fields.days) == 1 and fields.days[0] > 28:
        return (
            f"Months without a {_ordinal(fields.days[0])} are skipped. "
            "To have them all, ask for the last day of every month (L in cron)."
        )
    return None


def _many_times(fields: CronFields) -> str:
    from cron_descriptor import Options, get_description  # type: ignore[import-untyped]

    if len(fields.hours) == 24 and len(fields.minutes) == 1 and fields.seconds == (0,):
        return f"every hour at :{fields.minutes[0]:02}" if fields.minutes[0] else "every hour"
    options = Options()
    options.use_24hour_time_format = True
    options.locale_code = "en_US"
    clock = " ".join(fields.texts[1:3] if fields.texts[0] == "0" else fields.texts[:3])
    return str(get_description(f"{clock} * * *", options)).lower()


def _days(fields: CronFields) -> str:
    all_months = len(fields.months) == 12
    months = "every month" if all_months else joined(MONTHS[month - 1] for month in fields.months)
    in_months = "" if all_months else f" in {months}"
    unrestricted = (fields.any_day, fields.any_weekday)
    if any(unrestricted) if fields.either_day else all(unrestricted):
        return _EVERY_DAY + in_months
    dates = f"on the {_dates(fields.days)} of {months}"
    if fields.any_weekday:
        return dates
    weekdays = [f"every {_weekdays(fields.weekdays)}{in_months}"] if fields.weekdays else []
    if nth := [f"{_NTH[n]} {CRON_WEEKDAYS[day]}" for day, n in fields.nth_weekdays]:
        weekdays.append(f"on the {joined(nth)} of {months}")
    if fields.any_day:
        return joined(weekdays)
    if fields.either_day:
        return f"{dates} and also {joined(weekdays)}"
    return f"{joined(weekdays)} that falls {dates}"


def _weekdays(weekdays: tuple[int, ...]) -> str:
    if weekdays == (1, 2, 3, 4, 5):
        return "weekday"
    return joined(CRON_WEEKDAYS[day] for day in sorted(weekdays, key=lambda day: day or 7))


def _dates(days: tuple[int, ...]) -> str:
    if days == tuple(range(1, 32, 2)):
        return "odd days"
    words = []
    for _, pairs in groupby(enumerate(days), key=lambda pair: pair[1] - pair[0]):
        run = [_ordinal(day) for _, day in pairs]
        words += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else run
    return joined(words)


def _ordinal(day: int) -> str:
    return "last day" if day == LAST else ordinal(day)
