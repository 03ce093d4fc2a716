"""The English words for numbers, days, lengths of time and clock times, and what they stand for."""

import re
from datetime import timedelta

from wakeful.core.errors import UserError
from wakeful.core.time.durations import UNITS, parse_duration
from wakeful.core.time.moments import MONTHS, WEEKDAYS
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.words.when import ClockTime

_CARDINALS = (
    *("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven"),
    *("twelve", "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen", "nineteen"),
)
_ORDINALS = (
    *("first", "second", "third", "fourth", "fifth", "sixth", "seventh", "eighth", "ninth"),
    *("tenth", "eleventh", "twelfth", *(f"{teen}th" for teen in _CARDINALS[12:]), "twentieth"),
)
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS = {
    **{word: number for number, word in enumerate(_CARDINALS, 1)},
    **{word: number for number, word in enumerate(_ORDINALS, 1)},
    **{word: tens * 10 for tens, word in enumerate(_TENS, 2)},
    **dict.fromkeys(("a", "an", "the", "once"), 1),
    **dict.fromkeys(("twice", "other", "a couple", "a couple of"), 2),
    "o": 0,
    "oh": 0,
    "quarter": 15,
    "half": 30,
    "thirtieth": 30,
    "last": LAST,
}
_FRACTIONS = {
    r"(?<!and )(?<!and a )(?:a )?half(?: an)?[ -]hour|1/2 (?:an )?hour": "30m",
    r"(?:a )?quarter (?:of an )?hour": "15m",
    r"(?:a )?fortnight": "14d",
}

SMALL = "|".join(_CARDINALS[:12])
_ONES = "|".join(_CARDINALS[:9])
FROM_TEN = rf"(?:(?:{'|'.join(_TENS)})(?:[ -](?:{_ONES}))?|{'|'.join(_CARDINALS[9:])})"
NUMBER_WORD = rf"(?:{FROM_TEN}|{_ONES})"
ORDINAL_WORD = rf"(?:(?:twenty[ -]|thirty[ -])?(?:{'|'.join(_ORDINALS)})|thirtieth)"
ORDINAL = rf"(?:\d\d?(?:st|nd|rd|th)|{ORDINAL_WORD})"
COUNT = rf"(?:\d{{1,5}}(?:\.\d\d?)?|a couple(?: of)?|(?:{NUMBER_WORD}|an?)(?= ))"
UNIT = "(?:{})(?![a-z])".format("|".join(unit for unit in UNITS if not unit.startswith("mil")))
_AND_A_HALF = "(?: and a half)?"
_LENGTH = rf"(?:{'|'.join(_FRACTIONS)}|{COUNT}{_AND_A_HALF} ?{UNIT}{_AND_A_HALF})"
DURATION = rf"{_LENGTH}(?:(?: and | )?{_LENGTH}){{0,2}}(?:(?<=h)[0-5]\d)?"

FULL_WEEKDAY = f"(?:{'|'.join(WEEKDAYS).lower()})"
WEEKDAY = rf"(?:{FULL_WEEKDAY}|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
MONTH = "(?:sept|{})".format("|".join(f"{month}|{month[:3]}" for month in MONTHS).lower())
TOMORROW = "(?:tomm?orr?ow|tmr{1,2}w?|tmro|tmw|tomoz?|tomoro|2morr?ow?)"
USUAL_HOURS = {"morning": 9, "afternoon": 15, "evening": 18, "night": 20}
DAY_PART = f"(?:{'|'.join(USUAL_HOURS)})"
# What a number measures when it is no hour.
MEASURE = "(?:mg|mcg|ml|g|units?|drops|pills|tablets|doses|times|dollars|euros|pounds)"
# What an ordinal counts when it is no date.
COUNTED = (
    "(?:dose|tablet|pill|shot|jab|injection|floor|street|st|ave|avenue|grade|class|birthday|"
    "anniversary|coat|load|round|half|session|lesson|interview|payment|instal+ment|draft|"
    "shelf|page|chapter|try|attempt|batch|aid|thing|time|one|hand)"
)
AND = r"(?:,? and |, ?| ?[&+/] ?)"
THROUGH = r"(?: ?[-–] ?| to | through | thru )"

_AM_PM = r"(?:(?: in the | ?)[ap]\.? ?m\b\.?|(?<=:\d\d)[ap]\b)"
_O_CLOCK = r" ?o['’]? ?clock"
_NAMED = r"(?:(?:12(?::00)?|twelve)(?: o['’]?clock)? ?)?(?:noon|mid[ -]?day|mid[ -]?night)"
_HOUR = rf"(?:\d\d?|{SMALL})"
_MINUTE_WORD = rf"(?:oh?[ -](?:{_ONES})|{FROM_TEN})"
_MINUTES = " min(?:ute)?s?"
# "10 to 5" and "two to three" could be ranges.
_MINUTES_OFF = (
    rf"(?:half past|(?:(?:a )?quarter|five|ten|twenty(?:[ -]five)?) (?:past|after|to|till?)|"
    rf"(?:\d\d?|{NUMBER_WORD}) past|(?:\d\d?|{NUMBER_WORD}){_MINUTES} (?:past|to|till?))"
)
SPELT_CLOCK = rf"(?:{SMALL})[ -]{_MINUTE_WORD}"
QUARTER_IN_WORDS = rf"(?:{SMALL})[ -](?:fifteen|thirty|forty[ -]five)"
# A sure clock time cannot be any other number; the rest need an "at".
SURE_CLOCK = (
    rf"(?:{_NAMED}|{_MINUTES_OFF} {_HOUR}(?:{_O_CLOCK})?{_AM_PM}?|"
    rf"{_HOUR}(?:[:.]?\d\d(?::\d\d)?|[ -]{_MINUTE_WORD}|{_O_CLOCK})?{_AM_PM}|{_HOUR}{_O_CLOCK}|"
    rf"\d\d?:\d\d(?::\d\d)?(?:h| ?hrs|{_O_CLOCK})?|\d\d? (?:15|[2-5]\d){_AM_PM}|{QUARTER_IN_WORDS})"
)
CLOCK = (
    rf"(?:\d\d? [0-5]\d{_AM_PM}|{SURE_CLOCK}|\d\d?[.h]\d\d|"
    rf"(?:0\d|1\d|2[0-3])[0-5]\d(?: ?hrs| hours)?|{SPELT_CLOCK}|\d\d?h|{_HOUR})"
)
_CLOCK_PARTS = (
    rf"(?:(?:a )?(?P<offset>.+?)(?:{_MINUTES})? (?P<way>past|after|to|till?) )?"
    rf"(?P<hour>\d\d??(?=\d\d\D*$)|{_HOUR})"
    rf"(?:[:.h -]?(?P<minute>\d\d|{_MINUTE_WORD}\b))?(?::(?P<second>\d\d))?(?P<rest>\D*)"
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
        return ClockTime(0 if "night" in words else 12, 0, is_certain=True)
    unreadable = UserError(f"{words!r} is not a time of day. Write it like 9:30am or 21:30.")
    match = re.fullmatch(_CLOCK_PARTS, words)
    if match is None:
        raise unreadable
    hour, minute = number(match["hour"]), number(match["minute"] or match["offset"] or "0")
    second, am_pm = int(match["second"] or 0), re.search("[ap]", match["rest"])
    if hour > (12 if am_pm and am_pm[0] == "a" else 23) or max(minute, second) > 59:
        raise unreadable
    is_24_hour = hour > 12 or match["hour"][0] == "0" or bool(re.search(r"\d ?h", words))
    if am_pm:
        hour = hour % 12 + (12 if am_pm[0] == "p" else 0)
    is_before = match["way"] in ("to", "til", "till")
    return ClockTime(
        hour,
        0 if is_before else minute,
        is_certain=is_24_hour or bool(am_pm),
        has_am_pm=bool(am_pm),
        has_minutes=":" in words,
        minutes_before=minute if is_before else 0,
        second=second,
    )
