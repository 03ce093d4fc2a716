"""Signs that a message says more about time than was read. Each of them leads to a question."""

import re
from difflib import get_close_matches

from wakeful.core.errors import UserError
from wakeful.core.time.moments import WEEKDAYS
from wakeful.scheduler.schedules.words.vocabulary import (
    COUNTED,
    DURATION,
    FULL_WEEKDAY,
    MONTH,
    SMALL,
    WEEKDAY,
    duration_of,
)
from wakeful.scheduler.schedules.words.when import When

# Stands where a time phrase was taken out of the message.
GAP = " | "

_LONG_UNIT = "(?:min(?:ute)?|h(?:ou)?r|day|week|month|year)"
_TIME_LIKE = re.compile(
    rf"\b(?:every|each|yesterday|tomorrow|today|tonight|noon|midnight|o'?clock|fortnight\w*|"
    rf"bi-?weekly|quarterly|week ?ends?|weekdays?|{FULL_WEEKDAY}s?|(?:next|this) {_LONG_UNIT}|"
    rf"(?:in|of|next|this|during) {MONTH}|\d\d?:\d\d|\d+ ?[ap]\.?m|{_LONG_UNIT}s? (?:before|after|"
    rf"earl\w+|ahead|prior|from)|in (?:a few|\w+) {_LONG_UNIT}s?|(?:twice|once|times) (?:an?|per)|"
    r"evry|dialy|alternate (?:days|nights|weeks)|per (?:day|week)|next wk|nxt|b\.i\.d|"
    r"utc|gmt|[ecmp][sd]t|ces?t|[bi]st|eastern|pacific|(?:on|at) (?:christmas|easter|new year\w*)|"
    r"(?:at|after|before) (?:lunch|dinner|bed) ?time|pm(?=\W*$))\b(?!['’]s)"
)
# Next to a time these change it, in ways that are not read.
_SHIFTS_WHAT_FOLLOWS = re.compile(
    r"\b(?:before|after|by|until|till?|from|starting|except|not|or|last|past|half|between|"
    rf"{_LONG_UNIT}s?|\d+ to|{MONTH}(?<!may))\W*$|\b\d+ ?[-–] ?$"
)
_PLACE_OPENER = "new|los|las|san|sao|são|st|hong|tel|abu|cape|buenos|kuala|east|west|central|south"
_ZONE = rf"(?:(?:{_PLACE_OPENER}) (?:\w+ )?|(?!(?:to|its?|log|the|about)\b))\w+ time"
_SHIFTS_WHAT_PRECEDES = re.compile(
    rf"[ ,]*(?:(?:or|except|excluding|but|until|till?|starting|from|then|next(?! {COUNTED})|"
    rf"week|[ap]m|[ecmp]t|weekly|monthly|yearly|{_ZONE}|20\d\d)\b|"
    rf"(?:to |and |- ?|\+)\d|(?:to|-) ?(?:{WEEKDAY}|{MONTH}|tomorrow|the \d\w+)\b)"
)
_ENDS_A_SERIES = re.compile(
    r"\b(?:(?:for|over) (?:\w+ ){0,4}(?:days|nights|mornings|evenings|week|weeks|months?|years?)|"
    r"untill?|till?|except|excluding|apart from|unless|starting|beginning|ending|skip|"
    r"stop (?:after|on)|x ?\d+|\d+ (?:times|days|weeks))\b"
)
_ORDINAL = r"\b(?<!['’]s )(?:[12]?\d|3[01])(?:st|nd|rd|th)\b"
_DAY_NUMBER = r"(?:[12]?\d|3[01]|\w+teenth|t\w+ieth|(?:four|fif|six|seven|eigh|nin|ten)th)"
_OVER_TWELVE = r"(?:1[3-9]|[23]\d)"
_DATE_FORMS = (
    rf"(?<![a-z] the )(?<!\bmy ){_ORDINAL}(?! {COUNTED}\b)",  # but not "buy the 2nd ticket"
    rf"{_ORDINAL}(?=\W*(?:\||$))",
    rf"\bon the {_DAY_NUMBER}\b(?! (?:{COUNTED}|bus|train|tram)\b)",
    r"\b\d\d?([.-])\d\d?\1\d\d\b(?![.-]\d)",
    rf"(?<![\w/]){_OVER_TWELVE}/\d\d?\b(?<!24/7)",
    rf"\| +{_OVER_TWELVE}[.-](?:0?\d|1[0-2]) ",
    rf"\b(?:on|early|mid|late) {MONTH}\b(?=\W*(?:\||$))",
)
_MAY_BE_A_DATE = re.compile("|".join(_DATE_FORMS))
_NAME_A_DAY = {"day", "delay", "days_ahead"}
_COURSE = re.compile(r"\bfor (?:the next )?\w+ (?:days|nights|mornings|evenings|weeks?)\b")
_DAY_NAMES = ["tomorrow", "tonight", "everyday", *(day.lower() for day in WEEKDAYS)]
_NOT_MISSPELT_DAYS = {*_DAY_NAMES, "sundae", "sundry", "monetary", "today"}
# With no hour given, any of these may be meant as one.
_HOUR = rf"(?:[012]?\d(?:[.h]?\d\d|h|ish)?|{SMALL})"
_HOUR_LIKE = re.compile(
    rf"(?:\|\W{{0,3}}|\b(?:at|by|around|before|after|half|past) |[@~]){_HOUR}\b|"
    rf"(?<![\d.])\b(?!\d{{3}}\b){_HOUR}\W{{0,3}}(?:\||$)|"
    r"\b(?:early|late|later|eod|end of (?:the )?day|dawn|dusk|sunrise|sunset|when i|"
    r"(?:at|after|before|during) (?:breakfast|lunch|dinner|work|school|class|bed)|"
    r"(?:lunch|dinner|bed) ?time)\b|\| +(?:eve|morn|aft|arvo|nite)\b"
)


def refuse_shifted(before: str, words: str, after: str) -> None:
    if shift := _SHIFTS_WHAT_FOLLOWS.search(before):
        raise unsure_about(shift[0] + words)
    if shift := _SHIFTS_WHAT_PRECEDES.match(after):
        raise unsure_about(words + shift[0])
    # "At 9 30" and "in 1 hour 30": the number may be minutes.
    if re.search(r"(?:at \d\d?|\dh|hr|hours?)$", words) and re.match(r"[ ;][0-5]\d\b", after):
        raise unsure_about(words + after[:3])


def refuse_date_or_time(words: str) -> None:
    if re.fullmatch(r"(?:0?[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])", words):
        raise UserError(
            f"Is {words} a date or a time? Send it all again with one like: on 14 March, at 14:03"
        )


def refuse_leftovers(rest: str, when: When) -> None:
    """Check the lower-case words that remain, with GAP for each time phrase."""
    if leftover := _TIME_LIKE.search(rest) or re.match(r"(?:week|month|year)ly(?! \w+ +\|)", rest):
        raise unsure_about(leftover[0])
    if when.repeats and (ending := _ENDS_A_SERIES.search(rest)):
        raise UserError(
            f"I can't start or end a repeat with {ending[0][:40]!r}. Say it like: for 7 days, "
            "or: until 3 March. If it is part of your text, put the text in quotes."
        )
    if when.given <= {"clocks", "day_part"} and (course := _COURSE.search(rest)):
        raise UserError(
            f"Once, or every day {course[0][:40]}? Add 'today' or 'every day' to say which."
        )
    for length in re.findall(rf"\bfor ({DURATION})", rest):
        if when.interval and duration_of(length) > when.interval:
            raise unsure_about(f"for {length}")
    if not when.given & _NAME_A_DAY and (date := _MAY_BE_A_DATE.search(rest)):
        raise UserError(
            f"Is {date[0].strip(GAP)!r} a date? Write it like: on 15 March at 9. "
            "If it is part of your text, put the text in quotes."
        )
    for word in re.findall(r"\b[a-z]{5,10}\b", rest):
        if word not in _NOT_MISSPELT_DAYS and get_close_matches(word, _DAY_NAMES, 1, 0.8):
            raise unsure_about(word)
    if not when.given & {"clocks", "delay", "interval"} and (stray := _HOUR_LIKE.search(rest)):
        raise unsure_about(stray[0].strip(GAP))


def unsure_about(words: str) -> UserError:
    return UserError(
        f"I'm not sure how to read {words.strip()[:60]!r}. Put the time first and your text in "
        'quotes, like: friday at 18:30 "call Sam"'
    )
