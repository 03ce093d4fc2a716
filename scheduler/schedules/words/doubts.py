"""Signs that a message says more about time than was read. Each of them leads to a question."""

import re
from datetime import timedelta
from difflib import get_close_matches

from wakeful.core.errors import UserError
from wakeful.core.time.moments import MONTHS, WEEKDAYS
from wakeful.scheduler.schedules.words.grammar.vocabulary import (
    COUNTED,
    DAY_PART,
    DURATION,
    FULL_WEEKDAY,
    MEASURE,
    MONTH,
    NUMBER_WORD,
    ORDINAL,
    ORDINAL_WORD,
    SMALL,
    WEEKDAY,
    duration_of,
)
from wakeful.scheduler.schedules.words.language import BEFORE_A_NAME
from wakeful.scheduler.schedules.words.when import TIME_OF_DAY, When, unsure_about

# Stands where a time phrase was taken out of the message.
GAP = " | "


def _any_of(*forms: str) -> re.Pattern[str]:
    return re.compile("|".join(forms))


_NUMBER = rf"(?:\d\d?|{NUMBER_WORD})"
_CALENDAR_UNIT = "(?:day|week|wk|month|year)"
_UNIT = rf"(?:min(?:ute)?|h(?:ou)?r|{_CALENDAR_UNIT})"
_ROUTINE = "(?:breakfast|lunch|dinner|supper|work|school|class|bed|meals?|food|eating)"
_HOLIDAY = (
    "(?:christmas|xmas|easter|thanksgiving|halloween|new year|nye|valentine|diwali|eid|ramadan|"
    "hanukkah|passover|pay ?day)"
)
_NAMES_A_WEEKDAY = "black|cyber|holy|maundy|ash|shrove|palm|pancake|super|giving|mothering"
_SEASON = "(?:spring|summer|autumn|fall|winter|term|quarter|semester)"
# No noun follows, so the word before counts or describes nothing.
_ALONE = r"(?=\W{0,4}(?:\||$)| (?:to|that|about)\b)"

MONTH_OR_NAME = "(?:jan|april|may|june|august|march)"
LABEL = (
    "(?:gate|room|bus|line|route|platform|page|chapter|episode|season|part|number|no|channel|"
    "level|floor|table|flat|apartment|unit|size|step|version|lane|terminal|ward|take)"
)
# Plainly text, whatever else it looks like: "call June", "gate 21", "for 20 minutes".
_PLAIN_TEXT = _any_of(
    rf"\b{BEFORE_A_NAME} {MONTH_OR_NAME}\b",
    rf"\bfor (?:{MONTH}|{_HOLIDAY}(?:['’]?s)?(?: day| eve)?)\b",
    rf"(?:\b{LABEL} |[#$£€]){_NUMBER}(?:\.\d\d)?\b(?![:/-]| ?[ap]\.?m\b| {_UNIT})",
    r"\bfor (?:an?|half an|\w{1,12}) (?:min(?:ute)?|h(?:ou)?r)s?\b(?! (?:before|after|from))",
)

# Wherever they stand, these say when.
_TIME_LIKE = _any_of(
    r"\b(?:every|each|evry|dialy|nxt|yesterday|tomorrow|today|tonight|noon|midnight|o'?clock|"
    r"fortnight\w*|(?:bi|semi)-?(?:weekly|monthly)|week ?ends?|week ?(?:day|night)s?|work ?days?|"
    rf"{FULL_WEEKDAY}s?|(?:twice|once|times) (?:an?|per)|b\.i\.d|\d\d?:\d\d\w?|"
    r"\d{1,4} ?[ap]\.?m|utc|gmt|[ecmp][sd]t|ces?t|[bi]st|ae[sd]t|jst|msk|"
    r"eastern|pacific)\b(?!['’]s)",
    rf"\b(?:quarterly|annually|regularly|repeatedly|always|often|twice|{_NUMBER} times|"
    rf"{DAY_PART}s|[ap]\.?m|ago|asap|(?:same|this|that|usual) time){_ALONE}",
    rf"\b{_UNIT}s? (?:before|after|earl\w+|later|ahead|prior|from|in advance)\b",
    r"\b(?:in|on|within|after|before|during|over|by|per|next|this|following|coming|same|last|"
    rf"first|alternate|(?:end|start|beginning|middle) of) "
    rf"(?:[\w'’]{{1,12}} ){{0,3}}{_UNIT}s?\b(?!['’]s)",
    rf"\b(?<!for )(?:{_NUMBER} ?|an? ){_CALENDAR_UNIT}s?{_ALONE}",
    rf"\b(?:in|of|next|this|during|early|mid|late)[ -](?:{MONTH}|(?:the )?{_SEASON}{_ALONE})\b",
    rf"\b(?:on|at|by|before|after|until|during|over|this|next) (?:the |my |our |\w{{1,12}}['’]s )?"
    rf"(?:{_HOLIDAY}|birthday|anniversary|holiday)s?\b(?! (?:party|card|gift|present|cake))",
    rf"\b(?:next|following|same|that) {DAY_PART}\b",
    r"\b(?:at|after|before) (?:lunch|dinner|bed) ?time\b",
    rf"\b(?:{MONTH}|{WEEKDAY})[./-]?\d|\d[./-]?{MONTH}\b|\bin 20\d\d\b",
    rf"\b(?:{MONTH}|{_HOLIDAY}(?:['’]?s)?(?: day| eve)?|q[1-4]){_ALONE}",
    # Nothing but words of time follow the time.
    rf"\|(?:\W{{1,4}}(?:{_NUMBER}|{ORDINAL}|{_UNIT}s?|half|quarter|past|end|next|last|of|the)\b)"
    r"{1,6}\W{0,3}$",
    r"^\W*(?:week|month|year)ly(?! \w+ +\|)",
)

# Just before a time these change it, in ways that are not read.
_SHIFTS_WHAT_FOLLOWS = _any_of(
    r"\b(?:before|until|till?|starting|except|not|or|and|last|half|between|within|since|"
    rf"{_NUMBER} to)\W*$",
    r"\b\d+ ?[-–] ?$",
    r"\b(?:i|we|you) (?:had|said|did|made|went|met|saw|spoke|\w{2,12}(?<!e)ed)(?: about)? $",
)
# And these do unless the time has a preposition of its own: "stop by at 5", but "by friday".
_SHIFTS_A_BARE_TIME = re.compile(
    r"\b(?:after|by|from|past|at|the|a|my|some|i|we|next|following|(?:up)?coming|previous|other|alternat\w+|"
    rf"early|earlier|late|later|mid|end|quarter|{ORDINAL}|{_UNIT}s?|{_NAMES_A_WEEKDAY}|"
    rf"{_ROUTINE} ?time)[ -]*$|"
    r"^(?!.*\b(?:turn|switch|put|log|sign|try|carry|move|work|keep|leave)\b).* on $"
)
_PLACE_OPENER = "new|los|las|san|sao|são|st|hong|tel|abu|cape|buenos|kuala|east|west|central|south"
_ZONE = rf"(?:(?:{_PLACE_OPENER}) (?:\w+ )?|(?!(?:to|its?|log|the|about)\b))\w+ time"
_SHIFTS_WHAT_PRECEDES = _any_of(
    r"(?:or|except|excluding|but|until|till?|starting|from|then|onwards?|week|[ap]m|[ecmp]t|"
    rf"weekly|monthly|yearly|when|once|as soon as|and a (?:half|quarter)|{_ZONE}|20\d\d)\b",
    rf"next\b(?! {COUNTED})|(?:before|after|following|prior)\b(?! {_ROUTINE})",
    rf"(?:last|early|late|earlier|later|sharp|{ORDINAL}){_ALONE}|(?:two thousand|hundred)\b",
    rf"(?:to |and |- ?|\+)(?:\d|{NUMBER_WORD}\b)",
    rf"(?:to|-) ?(?:{WEEKDAY}|{MONTH}|tomorrow|the \d\w+)\b",
    rf"of (?:the )?(?:{WEEKDAY}|tomorrow|today|day|{ORDINAL}{_ALONE})\b(?!['’]s)",
)
_MEASURE = rf"(?:{MEASURE}|{_UNIT}s?)\b"

_ENDS_A_SERIES = re.compile(
    r"\b(?:(?:for|over) (?:\w+ ){0,4}(?:days|nights|mornings|evenings|week|weeks|months?|years?)|"
    r"untill?|till?|except|excluding|apart from|including|unless|"
    r"starting|beginning|ending|skip|during|"
    rf"while|only(?! with)|stop (?:after|on)|x ?\d+|(?:\d+|{NUMBER_WORD}) (?:times|days|weeks))\b"
)
_COURSE = re.compile(r"\bfor (?:the next )?\w+ (?:days|nights|mornings|evenings|weeks?)\b")

_DAY_ORDINAL = r"\b(?<!['’]s )(?:[12]?\d|3[01])(?:st|nd|rd|th)\b"
_OVER_TWELVE = r"(?:1[3-9]|2\d|3[01])"
# With no day given, any of these may be meant as one.
_DATE_LIKE = _any_of(
    rf"(?<![a-z] the )(?<!\bmy ){_DAY_ORDINAL}(?! {COUNTED}\b)",  # but not "buy the 2nd ticket"
    rf"(?:{_DAY_ORDINAL}|\b(?!(?:first|second)\b){ORDINAL_WORD}|\bthe (?:first|second)){_ALONE}",
    rf"\bon the (?:{_NUMBER}|{ORDINAL})\b(?![ -](?:{COUNTED}|bus|train|tram)\b)",
    rf"(?:\b(?:on|the|in)|\||^) *{_NUMBER}{_ALONE}",
    rf"(?<![\w.,-])(?<!for )(?:{_OVER_TWELVE}|(?!(?:{SMALL})\b){NUMBER_WORD})(?=\W{{0,4}}\|)",
    r"\b\d\d?([.-])\d\d?\1\d\d\b(?![.-]\d)",
    rf"(?<![\w'’])(?<!for )(?!(?:the|my|your|our|a|good|nice) )[\w'’]{{1,15}} (?:day|eve){_ALONE}",
    rf"(?<![\w/]){_OVER_TWELVE}/\d\d?\b(?<!24/7)",
    rf"(?<![\w./-])\d\d?[./-]\d\d?\.?(?=\W{{0,4}}\|)|\| +\d\d?[./-]\d\d?{_ALONE}",
    rf"\| +{_OVER_TWELVE}[.-](?:0?\d|1[0-2]) ",
)
_HOUR = rf"(?:[012]?\d(?:[.h]?[0-5]\d|h|[ap])?|{NUMBER_WORD})"
# With no hour given, any of these may be meant as one.
_HOUR_LIKE = _any_of(
    rf"(?:\|\W{{0,3}}|\b(?:at|by|around|before|after|half|past) |[@~]){_HOUR}\b",
    rf"(?<![\d.])\b(?:{_HOUR}\W{{0,3}}\||(?!\d{{3}}\b){_HOUR}\W{{0,3}}$)",
    r"\b(?:early|late|later|eod|cob|end of|close of|last thing|dawn|dusk|daybreak|sun(?:rise|set)|"
    rf"sundown|overnight|(?:when|once|after|before) (?:i|we)|(?:at|after|before|during|with) "
    rf"(?:my |the )?{_ROUTINE}|(?:{_ROUTINE}|tea|night|day) ?time)\b",
    rf"{DAY_PART}{_ALONE}",
    r"\| +(?:eve|morn|aft|arvo|nite)\b",
)

_OFTEN_MISSPELT = [
    *("tomorrow", "tonight", "everyday", "morning", "afternoon", "evening"),
    *(name.lower() for name in (*WEEKDAYS, *MONTHS) if len(name) > 5),
]
_NOT_MISSPELT = {
    *_OFTEN_MISSPELT,
    *("today", "sundae", "sundry", "sundar", "frida", "monetary", "mourning", "moaning"),
    *("mooring", "forming", "mornings", "evenings", "seventh", "augusta", "augusto", "eventing"),
}


def refuse_shifted(before: str, words: str, after: str) -> None:
    """Check the words on each side of a time."""
    before = _PLAIN_TEXT.sub("_", before[-60:])
    is_bare = not re.match("(?:at|on|in|every|each) |@", words)
    if shift := _SHIFTS_WHAT_FOLLOWS.search(before) or (
        is_bare and _SHIFTS_A_BARE_TIME.search(before)
    ):
        raise unsure_about(shift[0] + words)
    if shift := _SHIFTS_WHAT_PRECEDES.match(after.lstrip(" ,")):
        raise unsure_about(f"{words} {shift[0]}")
    _refuse_split_number(before, words, after)


def _refuse_split_number(before: str, words: str, after: str) -> None:
    """A number beside the time may be a part of it, and its own last number may be text."""
    if re.match(rf"{_NUMBER}(?![a-z]{{3}})", words) and (
        more := re.search(rf"\b{_NUMBER} $", before)
    ):
        raise unsure_about(more[0] + words)
    may_count = re.search(rf"at .*(?:, ?{_NUMBER}| and (?:[1-4]|one|two|three|four))$", words)
    if may_count and (more := re.match(r" (?!(?:to|about|that|take) )\w+", after)):
        raise unsure_about(words + more[0])  # "at 8, 2 pills"
    takes_minutes = re.search(rf"(?:at {_NUMBER}|\dh|hr|hours?)$", words)
    if takes_minutes and (more := re.match(rf"[ ;](?:[0-5]\d|{NUMBER_WORD})\b", after)):
        raise unsure_about(words + more[0])
    if re.search(rf"\b{NUMBER_WORD}$", words) and (more := re.match(f" {_MEASURE}", after)):
        raise unsure_about(words + more[0])


def refuse_date_or_time(words: str) -> None:
    if re.fullmatch(r"(?:0?[1-9]|[12]\d|3[01])\.(?:0[1-9]|1[0-2])", words):
        raise UserError(
            f"Is {words} a date or a time? Send it all again with one like: on 14 March, at 14:03"
        )


def refuse_leftovers(rest: str, when: When) -> None:
    """Check the lower-case words that remain, with GAP for each time phrase."""
    _refuse_unread_end(rest, when)
    rest = _PLAIN_TEXT.sub("_", re.sub(r"\b(?:https?://|www\.)\S+", "_", rest))
    if leftover := _TIME_LIKE.search(rest):
        raise unsure_about(leftover[0])
    if not when.given & {"day", "month_days", "delay", "days_ahead"} and (
        date := _DATE_LIKE.search(rest)
    ):
        raise UserError(
            f"Is {date[0].strip(GAP)!r} a date? Write it like: on 15 March at 9. "
            "If it is part of your text, put the text in quotes."
        )
    for word in dict.fromkeys(re.findall(r"\b[a-z]{5,10}\b", rest)):
        if word not in _NOT_MISSPELT and get_close_matches(word, _OFTEN_MISSPELT, 1, 0.8):
            raise unsure_about(word)
    has_hour = when.has_hour or (when.delay and when.delay % timedelta(days=1))
    if not has_hour and (stray := _HOUR_LIKE.search(rest)):
        raise unsure_about(stray[0])


def _refuse_unread_end(rest: str, when: When) -> None:
    if when.repeats and (ending := _ENDS_A_SERIES.search(rest)):
        raise UserError(
            f"I can't start or end a repeat with {ending[0][:40]!r}. Say it like: for 7 days, "
            "or: until 3 March. If it is part of your text, put the text in quotes."
        )
    if when.given <= TIME_OF_DAY and (course := _COURSE.search(rest)):
        raise UserError(
            f"Once, or every day {course[0][:40]}? Add 'today' or 'every day' to say which."
        )
    if when.interval:
        for length in re.findall(rf"\bfor ({DURATION})", rest):
            if duration_of(length) > when.interval:
                raise unsure_about(f"for {length}")
