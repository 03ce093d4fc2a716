"""Reads the text of an RFC 5545 recurrence rule, and refuses what the RFC forbids."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple

from wakeful.core.errors import UserError
from wakeful.core.validation import suggest

MAX_RULE_LENGTH = 2000
MAX_COUNT = 10_000
MAX_INTERVAL = 1_000_000
DAY_CODES = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")
_EXAMPLE = "Write it like FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19."


class Frequency(IntEnum):
    """Each value is the longest that its period can be, in seconds."""

    SECONDLY = 1
    MINUTELY = 60
    HOURLY = 3600
    DAILY = 86_400
    WEEKLY = 7 * 86_400
    MONTHLY = 31 * 86_400
    YEARLY = 366 * 86_400


class Weekday(NamedTuple):
    day: int
    """Monday is 0."""
    nth: int = 0
    """Its place in the month or year, from the end if negative. 0 is every one."""


class DayParts(NamedTuple):
    """Which days match. An empty part lets every day pass."""

    months: tuple[int, ...] = ()
    weeks: tuple[int, ...] = ()
    year_days: tuple[int, ...] = ()
    month_days: tuple[int, ...] = ()
    weekdays: tuple[Weekday, ...] = ()
    week_start: int = 0


@dataclass(frozen=True)
class Rule:
    frequency: Frequency
    days: DayParts
    interval: int = 1
    hours: tuple[int, ...] = ()
    minutes: tuple[int, ...] = ()
    seconds: tuple[int, ...] = ()
    positions: tuple[int, ...] = ()
    count: int | None = None
    until: datetime | None = None
    """Naive if it is a time in the job's zone."""

    def completed_from(self, start: datetime) -> "Rule":
        """With all that it leaves to its start written out."""
        frequency, days = self.frequency, self.days
        if not (days.year_days or days.month_days or days.weekdays):
            if frequency == Frequency.WEEKLY or days.weeks:
                days = days._replace(weekdays=(Weekday(start.weekday()),))
            elif frequency == Frequency.MONTHLY:
                days = days._replace(month_days=(start.day,))
            elif frequency == Frequency.YEARLY:
                days = days._replace(months=days.months or (start.month,), month_days=(start.day,))
        return replace(
            self,
            days=days,
            hours=self.hours or ((start.hour,) if frequency > Frequency.HOURLY else ()),
            minutes=self.minutes or ((start.minute,) if frequency > Frequency.MINUTELY else ()),
            seconds=self.seconds or ((start.second,) if frequency > Frequency.SECONDLY else ()),
        )


# For each part that lists numbers: the field that it fills, its least and its greatest value.
_LISTS = {
    "BYSECOND": ("seconds", 0, 59),
    "BYMINUTE": ("minutes", 0, 59),
    "BYHOUR": ("hours", 0, 23),
    "BYMONTHDAY": ("month_days", -31, 31),
    "BYYEARDAY": ("year_days", -366, 366),
    "BYWEEKNO": ("weeks", -53, 53),
    "BYMONTH": ("months", 1, 12),
    "BYSETPOS": ("positions", -366, 366),
}
_NAMES = ("FREQ", "INTERVAL", "COUNT", "UNTIL", "BYDAY", "WKST", *_LISTS)


def tidy_rule(text: str) -> str:
    """In capitals, without spaces or the `RRULE:` of a calendar file."""
    return "".join(text.upper().split()).removeprefix("RRULE:").strip(";")


@lru_cache(maxsize=1024)
def read_rule(text: str) -> Rule:
    written = _split(tidy_rule(text))
    fields: dict[str, Any] = {"frequency": _frequency(written.pop("FREQ"))}
    for name, value in written.items():
        if name in _LISTS:
            field, least, most = _LISTS[name]
            fields[field] = tuple(
                sorted({_number(name, one, least, most) for one in value.split(",")})
            )
        elif name == "BYDAY":
            fields["weekdays"] = tuple(sorted(set(map(_weekday, value.split(",")))))
        elif name == "WKST":
            fields["week_start"] = _weekday(value).day
        elif name == "UNTIL":
            fields["until"] = _until(value)
        else:
            most = MAX_COUNT if name == "COUNT" else MAX_INTERVAL
            fields[name.lower()] = _number(name, value, 1, most)
    days = DayParts(**{name: fields.pop(name) for name in DayParts._fields if name in fields})
    rule = Rule(days=days, **fields)
    _check_combination(rule)
    return rule


def _split(text: str) -> dict[str, str]:
    if "DTSTART" in text:
        raise UserError("DTSTART is no part of the rule. Give that time as `starts`.")
    written: dict[str, str] = {}
    for part in filter(None, text.split(";")):
        name, _, value = part.partition("=")
        if not value:
            raise UserError(f"{part[:40]!r} is not NAME=VALUE. {_EXAMPLE}")
        if name not in _NAMES:
            raise UserError(f"{name[:40]!r} is no part of a rule. {suggest(name[:40], _NAMES)}")
        if written.setdefault(name, value) != value:
            raise UserError(f"{name} is given twice. List its values with commas.")
    if "FREQ" not in written:
        raise UserError(f"FREQ is missing. {_EXAMPLE}")
    return written


def _frequency(word: str) -> Frequency:
    if word not in Frequency.__members__:
        raise UserError(f"FREQ={word[:40]} is unknown. {suggest(word[:40], Frequency.__members__)}")
    return Frequency[word]


def _number(name: str, text: str, least: int, most: int) -> int:
    number = int(text) if re.fullmatch(r"[+-]?[0-9]{1,9}", text) else None
    if number is None or not least <= number <= most or (least < 0 and number == 0):
        from_the_end = f", or -1 to {least} from the end" if least < 0 else ""
        first = 1 if least < 0 else least
        raise UserError(f"{name} takes {first} to {most:,}{from_the_end}, not {text[:20]!r}.")
    return number


def _weekday(text: str) -> Weekday:
    nth, code = text[:-2], text[-2:]
    if code not in DAY_CODES or nth.isalpha():
        raise UserError(f"{text[:20]!r} is no weekday. Use {', '.join(DAY_CODES)}, 1MO or -1FR.")
    return Weekday(DAY_CODES.index(code), _number("BYDAY", nth, -53, 53) if nth else 0)


def _until(text: str) -> datetime:
    if re.fullmatch(r"(19[7-9]|2[0-9]{2})[0-9]{5}(T[0-9]{6}Z?)?", text):
        with suppress(ValueError):
            return datetime.fromisoformat(text if "T" in text else f"{text}T235959")
    raise UserError(f"UNTIL is written like 20270314 or 20270314T090000Z, not {text[:20]!r}.")


def _check_combination(rule: Rule) -> None:
    frequency, days = rule.frequency, rule.days
    places = [abs(weekday.nth) for weekday in days.weekdays if weekday.nth]
    if rule.count and rule.until:
        raise UserError("A rule has COUNT or UNTIL, not both.")
    if days.weeks and frequency != Frequency.YEARLY:
        raise UserError("BYWEEKNO goes with FREQ=YEARLY.")
    if days.year_days and Frequency.DAILY <= frequency < Frequency.YEARLY:
        raise UserError("BYYEARDAY goes with FREQ=YEARLY.")
    if days.month_days and frequency == Frequency.WEEKLY:
        raise UserError("BYMONTHDAY does not go with FREQ=WEEKLY. Use FREQ=MONTHLY.")
    if places and (frequency < Frequency.MONTHLY or days.weeks):
        raise UserError(
            "A weekday with a number, such as 2FR, needs FREQ=MONTHLY or YEARLY, and no BYWEEKNO. "
            "For every other Friday, write FREQ=WEEKLY;INTERVAL=2;BYDAY=FR."
        )
    if max(places, default=0) > 5 and (frequency == Frequency.MONTHLY or days.months):
        raise UserError("A month has no more than five of any weekday.")
