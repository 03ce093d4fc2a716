"""The phrases that name a delay, a day or a time of day: how each is written, and what it says."""

import re
from collections.abc import Callable
from dataclasses import replace

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.words.grammar.vocabulary import (
    AND,
    CLOCK,
    COUNT,
    COUNTED,
    DAY_PART,
    DURATION,
    FROM_TEN,
    MONTH,
    NUMBER_WORD,
    ORDINAL,
    SMALL,
    SPELT_CLOCK,
    SURE_CLOCK,
    THROUGH,
    TOMORROW,
    UNIT,
    WEEKDAY,
    clocks_in,
    duration_of,
    month_number,
    number,
    weekdays_in,
)
from wakeful.scheduler.schedules.words.when import ClockTime, Shift, When

Meaning = Callable[[re.Match[str]], When]

# Those that have the same date every year, as day and month.
_HOLIDAYS = {
    "(?:christmas|xmas) eve": (24, 12),
    "(?:christmas|xmas)(?: day)?": (25, 12),
    "boxing day": (26, 12),
    "new year['’]?s eve": (31, 12),
    "new year['’]?s day": (1, 1),
    "valentine['’]?s day": (14, 2),
    "halloween": (31, 10),
}
HOLIDAY = f"(?:{'|'.join(_HOLIDAYS)})"
# In 28/04/29 the year may come first. In 21/04/29 it cannot, since 2021 is past.
_LAST_PAST_YEAR = 25
_CALENDAR_UNITS = {
    "day": Shift(days=1),
    "week": Shift(days=7),
    "fortnight": Shift(days=14),
    "month": Shift(months=1),
    "year": Shift(months=12),
}

BARE_CLOCK = r"\d\d?[.h]\d\d|0\d[0-5]\d"
DAYS = rf"{WEEKDAY}s?(?:(?:{AND}|{THROUGH}| )(?:on |every )?{WEEKDAY}s?\b){{0,6}}"
NTH = "(?:first|second|third|fourth|last|1st|2nd|3rd|4th)"
ON_THE = "(?:on |around )?(?:the )?"
BEFORE_A_MOMENT = (
    rf"(?= (?:on |the |next |this |at ){{0,3}}(?:\d|(?:{WEEKDAY}|{MONTH}|{TOMORROW}|{ORDINAL}|"
    rf"{HOLIDAY}|today|tonight|noon|midnight|end of|day after)\b))"
)

_WHOLE = rf"(?:\d{{1,3}}|an?|a couple(?: of)?|{NUMBER_WORD})"
_CALENDAR_UNIT = f"(?:{'|'.join(_CALENDAR_UNITS)})"
_AND_MORE = rf"(?:,? (?:and )?{_WHOLE} {_CALENDAR_UNIT}s?){{0,2}}"
_MONTHS_LONG = rf"{_WHOLE} (?:month|year)s?{_AND_MORE}"
_DAY = rf"(?P<day>{ORDINAL}|\d\d?)"
_MONTH = rf"(?P<month>{MONTH})\.?"
_YEAR = rf"(?:(?:,? (?:of |in )?|[/.,-])(?P<year>20[2-9]\d|two thousand (?:and )?{NUMBER_WORD}))?"
_DATE_OPENER = rf"{ON_THE}(?:(?P<next>next )|this |(?:this )?coming )?(?:the )?"
_OF_A_MONTH = rf"(?:of|in) (?:{_MONTH}{_YEAR}|(?P<which>this|next) month)"
_ENDS_THERE = rf"(?= (?:at|to|in|around|of|this|next|{DAY_PART}|{SURE_CLOCK})\b| \d|[,:]|\W*$)"
_AT = "(?:at |@ ?)(?:about |around |approximately |exactly )?|around "
_MORE_CLOCKS = rf"(?:{AND}(?:at )?{CLOCK}(?!\w| times\b| doses\b)){{0,11}}"
_ISH = "[ -]?ish"
_BEFORE_A_DAY_PART = rf"(?=,? (?:(?:in the|this|{TOMORROW}) {DAY_PART}|at night|tonight)\b)"
_PART = rf"(?:(early|late|mid(?![ -]?night))[ -]?)?({DAY_PART})"


def _delay(match: re.Match[str]) -> When:
    return When(delay=duration_of(match[1]))


def span_of(words: str, sign: int = 1) -> Shift:
    """Of "2 months and 3 days", or of "the day" in "the day after"."""
    days = months = 0
    for count, name in re.findall(rf"\b({_WHOLE}|the) ({_CALENDAR_UNIT})", words):
        days += sign * number(count) * _CALENDAR_UNITS[name].days
        months += sign * number(count) * _CALENDAR_UNITS[name].months
    return Shift(days, months)


def _from_today(match: re.Match[str]) -> When:
    return When(days_ahead=0, shift=span_of(match[1]))


def _shift(match: re.Match[str]) -> When:
    return When(shift=span_of(match[1], -1 if match["before"] else 1))


def _date(match: re.Match[str]) -> When:
    """From whichever of the named groups the form has."""
    said = {name: words for name, words in match.groupdict().items() if words}
    return When(
        day=number(said["day"]) if "day" in said else None,
        nth=number(said["nth"]) if "nth" in said else None,
        weekdays=weekdays_in(said["weekday"]) if "weekday" in said else None,
        month=month_number(said["month"]) if "month" in said else None,
        which_month=int(said["which"] == "next") if "which" in said else None,
        year=_year(said["year"]) if "year" in said else None,
        says_next=True if "next" in said else None,
    )


def _year(words: str) -> int:
    return 2000 + number(re.sub("^.*and ", "", words)) % 2000


def _numeric_date(match: re.Match[str]) -> When:
    first, second, *year = map(int, re.findall(r"\d+", match[1]))
    if year and year[0] < 100:
        if first > _LAST_PAST_YEAR:
            raise UserError(f"The year in {match[1]} is unclear. Write it like 2027-03-14.")
        year[0] += 2000
    day, month = (second, first) if second > 12 else (first, second)
    may_swap = True if 0 < day <= 12 and day != month else None
    return When(day=day, month=month, year=year[0] if year else None, may_swap=may_swap)


def _holiday(match: re.Match[str]) -> When:
    day, month = next(date for name, date in _HOLIDAYS.items() if re.fullmatch(name, match[1]))
    return When(day=day, month=month)


def _clocks(match: re.Match[str]) -> When:
    return When(clocks=clocks_in(match[1]))


def _end_of_day(match: re.Match[str]) -> When:
    return When(clocks=(ClockTime(23, 59, is_certain=True, has_minutes=True, second=59),))


def _day_part(match: re.Match[str]) -> When:
    return When(day_part=" ".join(filter(None, match.groups())))


MOMENTS: dict[str, Meaning] = {
    # Delays
    rf"(?:in|after) (?:about |around |like |another |exactly )?({DURATION})"
    r"(?:['’]s?)?(?: time| from now| from today)?": _delay,
    rf"in ({COUNT}) more ({UNIT})": lambda m: When(delay=duration_of(f"{m[1]} {m[2]}")),
    rf"({DURATION}) (?:from now|from today|later|hence)": _delay,
    rf"^({DURATION})(?! (?:of|before|after|early|ahead|prior|past|to \d))": _delay,
    rf"(?:in|after) ({_MONTHS_LONG})(?:['’]s?)?(?: time| from now)?": _from_today,
    r"in half a year": lambda m: When(days_ahead=0, shift=Shift(months=6)),
    rf"({_MONTHS_LONG}) (?:from now|later|hence)": _from_today,
    # Days that count from today, or from the day that is named next
    r"(?:later )?(?:to|2)day": lambda m: When(days_ahead=0),
    r"(?:later )?(?:to|2)(?:night|nite)": lambda m: When(days_ahead=0, day_part="night"),
    r"(early|late) to(night)": lambda m: replace(_day_part(m), days_ahead=0),
    rf"(early|late) this ({DAY_PART})": lambda m: replace(_day_part(m), days_ahead=0),
    rf"(early|late) {TOMORROW} ({DAY_PART})": lambda m: replace(_day_part(m), days_ahead=1),
    rf"(?:later )?this {_PART}": lambda m: replace(_day_part(m), days_ahead=0),
    TOMORROW: lambda m: When(days_ahead=1),
    rf"{ON_THE}day after {TOMORROW}": lambda m: When(days_ahead=2),
    rf"(?:in |on )?((?:{_WHOLE}|the) {_CALENDAR_UNIT}s?{_AND_MORE}) "
    rf"(?:(?P<before>before|prior to|ahead of)|after|from){BEFORE_A_MOMENT}": _shift,
    rf"({_WHOLE} (?:week|fortnight)s?)(?= {TOMORROW}| today| on {WEEKDAY})": (
        lambda m: When(shift=span_of(m[1]))
    ),
    # Weekdays
    r"(?:of )?(this|next) week": lambda m: When(weeks_ahead=int(m[1] == "next")),
    r"(?:of |in )?the week after next": lambda m: When(weeks_ahead=2),
    rf"(?:on )?(?:(?:this |the )?(?:up)?coming |this )?(?P<weekday>{DAYS})"
    rf"(?:\.(?=,? (?:at )?\d|,? {MONTH}))?": _date,
    rf"this ({WEEKDAY})(?=,? \d\d?/\d)": lambda m: When(weekdays=weekdays_in(m[1]), weeks_ahead=0),
    rf"(?:on )?(?P<next>next) (?P<weekday>{WEEKDAY})": _date,
    # Dates
    rf"{_DATE_OPENER}{_DAY}(?: day)?(?: of |[ /.-])?{_MONTH}{_YEAR}": _date,
    rf"{_DATE_OPENER}{_MONTH}(?:[ /-]|, (?={ORDINAL}))?(?:the )?"
    rf"(?P<day>{ORDINAL}|\d\d?|{NUMBER_WORD})"
    rf"(?! ?[ap]\.?m\b| o['’]?clock){_YEAR}": _date,
    rf"{_DATE_OPENER}(?P<day>{FROM_TEN}) (?:of )?{_MONTH}{_YEAR}": _date,
    rf"{_DATE_OPENER}{_MONTH}, (?P<day>\d\d?){_YEAR}(?= at | to |\W*$)": _date,
    rf"(?:on )?(?P<day>\d\d?)([/-]){_MONTH}\2(?P<year>[23]\d)": _date,
    rf"(?:on )?{_MONTH}([/-])(?P<day>\d\d?)\2(?P<year>[23]\d)": _date,
    rf"(?:on )?(?P<year>20[2-9]\d),?[ /-]{_MONTH}[ /-]{_DAY}": _date,
    r"(?:on )?(2\d{3})([/.-])(\d\d?)\2(\d\d?)": (
        lambda m: When(year=int(m[1]), month=int(m[3]), day=int(m[4]))
    ),
    r"(?:on )?(2\d{3})-(\d\d)-(\d\d)t(\d\d:\d\d(?::\d\d)?)": (
        lambda m: When(year=int(m[1]), month=int(m[2]), day=int(m[3]), clocks=clocks_in(m[4]))
    ),
    r"(?:on )?(\d\d?/\d\d?(?:/(?:2\d)?\d\d)?)": _numeric_date,
    r"(?:on )?(\d\d?[.-]\d\d?[.-]2\d{3}|\d\d?-\d\d?-[23]\d)": _numeric_date,
    r"on (\d\d?[.-]\d\d?)": _numeric_date,
    rf"on (?:the )?(?P<day>\d\d?(?:st|nd|rd|th))(?! {COUNTED}\b)": _date,
    rf"(?:(?:on |around )?the |^)(?P<day>{ORDINAL})"
    rf"(?: day(?= of (?:this|next)))?{_ENDS_THERE}": _date,
    rf"(?P<day>{ORDINAL})(?= (?:of )?(?:this|next) month)": _date,
    r"(?P<day>(?:[12]?\d|3[01])(?:st|nd|rd|th))(?=\W*$)": _date,
    rf"(?:on )?(?:this )?(?P<weekday>{WEEKDAY})(?: ?,)? (?:the )?"
    rf"(?P<day>{ORDINAL}|(?<=the )\d\d?|\d\d?(?=,? at )|"
    r"(?:2[4-9]|3[01])(?= to |\W*$))"
    rf"(?![ /-](?:of|day|{MONTH}|{COUNTED})\b)": _date,
    rf"{ON_THE}(?P<nth>{NTH}) (?P<weekday>{WEEKDAY}) {_OF_A_MONTH}": _date,
    rf"(?:at the |{ON_THE})(?:last day|end) {_OF_A_MONTH}": lambda m: replace(_date(m), day=LAST),
    r"(?:at )?(?:the )?end of (?:the|this) year": lambda m: When(day=31, month=12),
    r"(?:of (?:the )?)?(?P<which>this|next) month": _date,
    r"(?:of )?(this|next) year": lambda m: When(which_year=int(m[1] == "next")),
    rf"(?:on |(?<=before )|(?<=after |until ))({HOLIDAY})": _holiday,
    # Times of day
    rf"(?:{_AT})({CLOCK}{_MORE_CLOCKS})(?:{_ISH}| sharp)?": _clocks,
    rf"(?:by )?({SURE_CLOCK}(?:{AND}{SURE_CLOCK}){{0,11}})(?:{_ISH}| sharp)?": _clocks,
    rf"(\d\d?|{SMALL})(?:{_ISH}|{_BEFORE_A_DAY_PART})": _clocks,
    rf"(?:(?<=morning |evening )|(?<=night )|(?<=afternoon ))(\d\d?|{SMALL})(?= to |\W*$)": _clocks,
    rf"(?:at )?lunch ?time,? (?:{_AT})?({CLOCK})": _clocks,
    f"({BARE_CLOCK})": _clocks,
    rf"({SPELT_CLOCK})(?= to |\W*$|{_BEFORE_A_DAY_PART})": _clocks,
    rf"(?:{_AT})({SPELT_CLOCK}) minutes(?=\W*$)": _clocks,
    rf"(?:at )?(?:the )?end of(?= (?:today|{TOMORROW}|(?:this |next )?{WEEKDAY})(?![\w'’]))": (
        _end_of_day
    ),
    r"first thing(?: in the morning)?": lambda m: When(day_part="morning"),
    rf"(?:in the |in |at )?{_PART}": _day_part,
    rf"(early|late) (?:in the|at) ({DAY_PART})": _day_part,
    rf"(?:on |in )?the {_PART} of{BEFORE_A_MOMENT}": _day_part,
}
