"""The English words for numbers, days, lengths of time and clock times, and what they stand for."""

import re
from datetime import timedelta

from wakeful.core.errors import UserError
from wakeful.core.time.durations import UNITS, parse_duration
from wakeful.core.time.moments import MONTHS, WEEKDAYS
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.words.when import ClockTime

_SMALL = "one two three four five six seven eight nine ten eleven twelve"
_NUMBERS = {word: number for number, word in enumerate(_SMALL.split(), 1)} | {
    "a": 1,
    "an": 1,
    "once": 1,
    "twice": 2,
    "other": 2,
    "a couple of": 2,
    "a couple": 2,
    "fifteen": 15,
    "twenty": 20,
    "thirty": 30,
    "forty": 40,
    "fifty": 50,
    "sixty": 60,
    "ninety": 90,
    "quarter": 15,
    "half": 30,
    "first": 1,
    "second": 2,
    "third": 3,
    "fourth": 4,
    "last": LAST,
}
_FRACTIONS = {
    r"(?<!and )(?<!and a )(?:a )?half(?: an)?[ -]hour|1/2 (?:an )?hour": "30m",
    r"(?:a )?quarter (?:of an )?hour": "15m",
    r"(?:a )?fortnight": "14d",
}

SMALL = _SMALL.replace(" ", "|")
COUNT = (
    r"(?:\d{1,5}(?:\.\d\d?)?|a couple(?: of)?|"
    rf"(?:twenty|thirty|forty|fifty)[ -](?:{'|'.join(_SMALL.split()[:9])})|"
    rf"fifteen|twenty|thirty|forty|fifty|sixty|ninety|(?:{SMALL}|an?)(?= ))"
)
UNIT = "(?:{})(?![a-z])".format("|".join(unit for unit in UNITS if not unit.startswith("mil")))
_AND_A_HALF = "(?: and a half)?"
_LENGTH = rf"(?:{'|'.join(_FRACTIONS)}|{COUNT}{_AND_A_HALF} ?{UNIT}{_AND_A_HALF})"
DURATION = rf"{_LENGTH}(?:(?: and | )?{_LENGTH}){{0,2}}(?:(?<=h)[0-5]\d)?"

FULL_WEEKDAY = f"(?:{'|'.join(WEEKDAYS).lower()})"
WEEKDAY = rf"(?:{FULL_WEEKDAY}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
MONTH = "(?:sept|{})".format("|".join(f"{month}|{month[:3]}" for month in MONTHS).lower())
USUAL_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20}
DAY_PART = f"(?:{'|'.join(USUAL_HOURS)})"
# What an ordinal counts when it is no date.
COUNTED = (
    "(?:dose|tablet|pill|shot|jab|injection|floor|street|st|ave|avenue|grade|class|birthday|"
    "anniversary|coat|load|round|half|session|lesson|interview|payment|instal+ment|draft)"
)
AND = r"(?:,? and |, ?| ?[&+/] ?)"
THROUGH = r"(?: ?[-–] ?| to | through | thru )"

_AM_PM = r" ?[ap]\.?m\b\.?"
_O_CLOCK = r" ?o['’ ]?clock"
_NAMED = r"(?:12 ?)?(?:noon|midday|midnight)"
_HOUR = rf"(?:\d\d?|{SMALL})"
# In digits, "10 to 5" could be a range.
_MINUTES_OFF = "(?:five|ten|twenty) (?:past|to)|(?:5|10|20|25) past"
_SPOKEN = rf"(?:half past|(?:a )?quarter (?:past|to)|{_MINUTES_OFF}) {_HOUR}"
# A sure clock time cannot be any other number; the rest need an "at".
SURE_CLOCK = (
    rf"(?:{_NAMED}|{_SPOKEN}(?:{_AM_PM})?|{_HOUR}(?:[:.]?\d\d)?{_AM_PM}|"
    rf"{_HOUR}{_O_CLOCK}(?:{_AM_PM})?|\d\d?:\d\d(?:h| ?hrs)?)"
)
CLOCK = (
    rf"(?:\d\d? [0-5]\d{_AM_PM}|{SURE_CLOCK}|\d\d?[.h]\d\d|(?:0\d|1\d|2[0-3])[0-5]\d|"
    rf"(?:{SMALL})[ -](?:fifteen|thirty|forty[ -]five)(?:{_AM_PM})?|\d\d?h|{_HOUR})"
)
_CLOCK_PARTS = re.compile(
    rf"(?:(?:a )?(?P<offset>\w+) (?P<way>past|to) )?(?P<hour>\d\d??(?=\d\d\D*$)|{_HOUR})"
    r"(?:[:.h -]?(?P<minute>\d\d|fifteen|thirty|forty[ -]five))?(?P<rest>\D*)"
)


def number(word: str) -> int:
    digits = re.match(r"\d+", word)
    if digits:
        return int(digits[0])
    return _NUMBERS.get(word) or sum(_NUMBERS[part] for part in re.split("[ -]", word))


def month_number(word: str) -> int:
    return [month[:3].lower() for month in MONTHS].index(word[:3]) + 1


def weekdays_in(words: str) -> tuple[int, ...]:
    """The days of a list such as "mon-wed and friday". Monday is 0."""
    names = [day[:3].lower() for day in WEEKDAYS]
    days: set[int] = set()
    for first, last in re.findall(rf"\b({WEEKDAY})s?(?:{THROUGH}({WEEKDAY}))?", words):
        start, end = names.index(first[:3]), names.index((last or first)[:3])
        days.update((start + ahead) % 7 for ahead in range((end - start) % 7 + 1))
    return tuple(sorted(days))


def duration_of(words: str) -> timedelta:
    def in_digits(match: re.Match[str]) -> str:
        count = float(match[1]) if match[1][0].isdigit() else number(match[1])
        return f"{count + (0.5 if match[2] or match[4] else 0):g}{match[3]}"

    for pattern, length in _FRACTIONS.items():
        words = re.sub(pattern, length, words)
    words = re.sub(r"(?<=\dh)(\d\d)$", r"\1m", words)
    half = "( and a half)?"
    return parse_duration(re.sub(rf"({COUNT}){half} ?({UNIT}){half}", in_digits, words))


def clocks_in(words: str) -> tuple[ClockTime, ...]:
    return tuple(_clock(word) for word in re.findall(rf"\b{CLOCK}(?!\w)", words))


def _clock(words: str) -> ClockTime:
    if re.fullmatch(_NAMED, words):
        return ClockTime(0 if "midnight" in words else 12, 0, is_certain=True)
    unreadable = UserError(f"{words!r} is not a time of day. Write it like 9:30am or 21:30.")
    match = _CLOCK_PARTS.fullmatch(words)
    if match is None:
        raise unreadable
    hour, minute = number(match["hour"]), number(match["minute"] or match["offset"] or "0")
    am_pm = re.search(r"([ap])\.?m", match["rest"])
    if hour > (12 if am_pm and am_pm[1] == "a" else 23) or minute > 59:
        raise unreadable
    is_24_hour = hour > 12 or match["hour"][0] == "0" or bool(re.search(r"\d ?h", words))
    if am_pm:
        hour = hour % 12 + (12 if am_pm[1] == "p" else 0)
    return ClockTime(
        hour,
        0 if match["way"] == "to" else minute,
        is_certain=is_24_hour or bool(am_pm),
        has_am_pm=bool(am_pm),
        has_minutes=":" in words,
        minutes_before=minute if match["way"] == "to" else 0,
    )
