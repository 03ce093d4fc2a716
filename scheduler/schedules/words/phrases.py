"""The table of time phrases: how each is written, and what it says."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache

from wakeful.core.errors import UserError
from wakeful.core.time.moments import refuse_ambiguous_date
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.words.repeats import MIN_INTERVAL, too_often
from wakeful.scheduler.schedules.words.vocabulary import (
    AND,
    CLOCK,
    COUNT,
    COUNTED,
    DAY_PART,
    DURATION,
    FULL_WEEKDAY,
    MONTH,
    SMALL,
    SURE_CLOCK,
    THROUGH,
    UNIT,
    USUAL_HOURS,
    WEEKDAY,
    clocks_in,
    duration_of,
    month_number,
    number,
    weekdays_in,
)
from wakeful.scheduler.schedules.words.when import ClockTime, When

Meaning = Callable[[re.Match[str]], When]

USUAL_NAG = timedelta(minutes=10)
BARE_CLOCK = r"\d\d?[.h]\d\d|0\d[0-5]\d"

_EVERY = "(?:every|each)"
_DAYS = rf"{WEEKDAY}s?(?:(?:{AND}|{THROUGH}| )(?:on |every )?{WEEKDAY}s?\b){{0,6}}"
_ORDINAL = r"\d\d?(?:st|nd|rd|th)"
_DAY = r"(\d\d?(?:st|nd|rd|th)?|first|second|third)"
_NTH = "(first|second|third|fourth|last|1st|2nd|3rd|4th)"
_YEAR = r"(?:,? (20[2-9]\d))?"
_ON_THE = "(?:on )?(?:the )?"
_AT = "(?:at |@ ?)(?:about |around )?|around "
_MORE_CLOCKS = rf"(?:{AND}(?:at )?{CLOCK}(?!\w)){{0,11}}"
_TOMORROW = "(?:tomm?orr?ow|tmr{1,2}w?|tmw|tomoz?|2morr?ow?)"
_MONTHLY = rf"(?:{_EVERY}|the) month"
_WORKING_DAY = "(?:week ?day|work(?:ing)? ?day|business day)"
_NAG = r"(?:and )?(?:nag|keep nagging|keep reminding) me"
_UNTIL = "(?:until|untill|till?)"
_PRESSED_DONE = rf"{_UNTIL} i (?:press|tap|hit|click|mark(?: it)?(?: as)?) done"
_BEFORE_A_MOMENT = (
    rf"(?= (?:on |the |next |this |at )*(?:\d|(?:{WEEKDAY}|{MONTH}|{_TOMORROW}|today|tonight|"
    r"noon|midnight|end of)\b))"
)
_MON_TO_FRI, _WEEKEND = (0, 1, 2, 3, 4), (5, 6)


def _date(day: str, month: int, year: str | None) -> When:
    return When(day=number(day), month=month, year=int(year) if year else None)


def _numeric_date(match: re.Match[str]) -> When:
    refuse_ambiguous_date(match[1])
    first, second, *year = re.findall(r"\d+", match[1])
    day, month = (second, first) if int(second) > 12 else (first, second)
    return _date(day, int(month), year[0] if year else None)


def _months_ahead(match: re.Match[str]) -> When:
    return When(months_ahead=number(match[1]) * (12 if match[2] == "year" else 1))


def _day_of_month(match: re.Match[str]) -> When:
    repeats = re.search(_EVERY, match[0])
    return When(day=number(match[1] or "last"), period="month" if repeats else None)


def _two_days(match: re.Match[str]) -> When:
    return replace(_day_of_month(match), second_day=number(match[2]))


def _two_day_parts(match: re.Match[str]) -> When:
    clocks = (ClockTime(USUAL_HOURS[part], 0, is_certain=True) for part in match.groups())
    return When(period="day", clocks=tuple(clocks))


def _nth_weekday(match: re.Match[str]) -> When:
    repeats = re.search(_EVERY, match[0])
    weekdays = weekdays_in(match[2])
    return When(nth=number(match[1]), weekdays=weekdays, period="month" if repeats else None)


def _hours_between(match: re.Match[str]) -> When:
    return When(hours_between=(clocks_in(match[1])[0], clocks_in(match[2])[0]))


def _nag(match: re.Match[str]) -> When:
    nag = duration_of(match[1]) if match[1] else USUAL_NAG
    if nag < MIN_INTERVAL:
        raise too_often()
    return When(nag=nag)


def _refuse_skipping(match: re.Match[str]) -> When:
    raise UserError(
        f"I can't repeat {match[0]!r}. On the day it starts, give the weeks or days between, "
        "like: every 2 weeks"
    )


# At each word the longest match wins, and of equally long ones the last.
_TABLE: dict[str, Meaning] = {
    rf"(?:in|after) (?:about |around |like )?({DURATION})(?:['’]? time| from now)?": (
        lambda m: When(delay=duration_of(m[1]))
    ),
    rf"({DURATION}) (?:from now|from today|later)": lambda m: When(delay=duration_of(m[1])),
    rf"^{DURATION}(?! (?:of|before|after|early|ahead|prior|past|to \d))": lambda m: When(
        delay=duration_of(m[0])
    ),
    rf"in (\d\d?|an?|{SMALL}) (month|year)s?(?:['’]? time)?": _months_ahead,
    r"(?:later )?(?:to|2)day": lambda m: When(days_ahead=0),
    r"(?:later )?(?:to|2)(?:night|nite)": lambda m: When(days_ahead=0, day_part="night"),
    rf"(?:later )?this ({DAY_PART})": lambda m: When(days_ahead=0, day_part=m[1]),
    _TOMORROW: lambda m: When(days_ahead=1),
    rf"(?:the )?day after {_TOMORROW}": lambda m: When(days_ahead=2),
    rf"a week (?:from )?{_TOMORROW}": lambda m: When(days_ahead=8),
    r"(this|next) week": lambda m: When(weeks_ahead=int(m[1] == "next")),
    rf"(?:on )?(?:this coming |this |coming )?({_DAYS})(?:\.(?= (?:at )?\d))?": lambda m: When(
        weekdays=weekdays_in(m[1])
    ),
    rf"(?:on )?next ({WEEKDAY})": lambda m: When(weekdays=weekdays_in(m[1]), says_next=True),
    rf"{_ON_THE}{_DAY} ?(?:of )?({MONTH}){_YEAR}": lambda m: _date(m[1], month_number(m[2]), m[3]),
    rf"(?:on )?({MONTH})\.? ?(?:the )?{_DAY}(?! ?[ap]m){_YEAR}": (
        lambda m: _date(m[2], month_number(m[1]), m[3])
    ),
    r"(?:on )?(2\d{3})-(\d\d)-(\d\d)": lambda m: _date(m[3], int(m[2]), m[1]),
    r"(?:on )?(\d\d?/\d\d?(?:/(?:2\d)?\d\d)?|\d\d?[.-]\d\d?[.-]2\d{3})": _numeric_date,
    r"on (\d\d?\.\d\d?)": _numeric_date,
    rf"on (?:the )?({_ORDINAL})(?! {COUNTED}\b)": _day_of_month,
    rf"(?:on )?({WEEKDAY}),? (?:the )?({_ORDINAL})(?! (?:of|{MONTH}|{COUNTED})\b)": (
        lambda m: When(weekdays=weekdays_in(m[1]), day=number(m[2]))
    ),
    rf"(?:the |^)({_ORDINAL})(?= at | to | \d|[,:]|\W*$)": _day_of_month,
    rf"(?:every |{_ON_THE})({_ORDINAL}|first)(?: day)? (?:of )?{_MONTHLY}": _day_of_month,
    rf"(?:every |at the |{_ON_THE})()(?:last day|end) of {_MONTHLY}": _day_of_month,
    rf"{_ON_THE}({_ORDINAL}){AND}(?:the )?({_ORDINAL})(?: of {_MONTHLY})?": _two_days,
    r"on the (first)(?= at |[,:]|\W*$)": _day_of_month,
    r"on the last day": lambda m: When(day=LAST),
    rf"(?:every |{_ON_THE}){_NTH} ({WEEKDAY}) (?:of|in) {_MONTHLY}": _nth_weekday,
    rf"(?:{_AT})({CLOCK}{_MORE_CLOCKS})(?: ?ish| sharp)?": lambda m: When(clocks=clocks_in(m[1])),
    rf"(?:by )?({SURE_CLOCK}(?:{AND}{SURE_CLOCK}){{0,11}})": lambda m: When(clocks=clocks_in(m[1])),
    rf"(?:at )?lunch ?time,? (?:{_AT})?({CLOCK})": lambda m: When(clocks=clocks_in(m[1])),
    BARE_CLOCK: lambda m: When(clocks=clocks_in(m[0])),
    r"first thing(?: in the morning)?": lambda m: When(day_part="morning"),
    rf"(?:in the |at )?({DAY_PART})": lambda m: When(day_part=m[1]),
    rf"{_EVERY}(?: single)? ?day|daily": lambda m: When(period="day"),
    rf"{_EVERY} ?({DAY_PART})": lambda m: When(period="day", day_part=m[1]),
    rf"{_EVERY} ({DAY_PART}){AND}(?:every )?({DAY_PART})": _two_day_parts,
    r"nightly": lambda m: When(period="day", day_part="night"),
    rf"(once|twice|\d(?= times|x)|(?:{SMALL})(?= times))(?: times|x)? (?:(?:a|per) day|daily)": (
        lambda m: When(period="day", times_a_day=number(m[1]))
    ),
    rf"{_EVERY} {_WORKING_DAY}|(?:on )?{_WORKING_DAY}s|(?:every )?m-f": (
        lambda m: When(period="week", weekdays=_MON_TO_FRI)
    ),
    r"(?:every )?m/?w/?f": lambda m: When(period="week", weekdays=(0, 2, 4)),
    rf"{_EVERY} weekend|(?:on |at )?(?:the )?weekends": (
        lambda m: When(period="week", weekdays=_WEEKEND)
    ),
    rf"(?:{_EVERY} |(?:on |from )?(?={FULL_WEEKDAY}s|{WEEKDAY}{THROUGH}{WEEKDAY}\b))({_DAYS})": (
        lambda m: When(period="week", weekdays=weekdays_in(m[1]))
    ),
    # Before a noun, as in "weekly report", these words are part of the text.
    rf"(?:{_EVERY}|once a) week|weekly(?= on | at | to |\W*$)": lambda m: When(period="week"),
    rf"(?:{_EVERY}|once a) month|monthly(?= on | at | to |\W*$)": lambda m: When(period="month"),
    rf"{_EVERY} year|annually|yearly(?= on | at | to |\W*$)": lambda m: When(period="year"),
    rf"{_EVERY}(?= {_DAY} (?:of )?{MONTH}\b| {MONTH} \d)": lambda m: When(period="year"),
    rf"{_EVERY} ({DURATION})": lambda m: When(interval=duration_of(m[1])),
    rf"{_EVERY} (?:other|second|2nd) ({UNIT})": lambda m: When(interval=duration_of(f"2 {m[1]}")),
    rf"{_EVERY} (hour|minute)|hourly|once (?:an|per|every) hour": lambda m: When(
        interval=duration_of(f"1 {m[1] or 'h'}")
    ),
    rf"{_EVERY} (?:(?:other|second|2nd) {WEEKDAY}|(?:other|{COUNT}) months?)": _refuse_skipping,
    rf"(?:from|between) ({CLOCK})(?:{THROUGH}| and | until | till )({CLOCK})": _hours_between,
    rf"{_EVERY} ({DURATION}) for ({DURATION})": (
        lambda m: When(interval=duration_of(m[1]), lasts=duration_of(m[2]))
    ),
    rf"{_NAG}(?: every ({DURATION}))?(?: {_PRESSED_DONE}| {_UNTIL} done)?": _nag,
    rf"(?:and )?(?:repeat |then )?(?:every ({DURATION}) )?{_PRESSED_DONE}": _nag,
}
# Without a repeat these are text, as in "book the hotel for 3 days".
_WITH_A_REPEAT: dict[str, Meaning] = {
    rf"(?:(?:starting|beginning)(?: from)?|from){_BEFORE_A_MOMENT}": lambda m: When(starts=When()),
    r"(?:starting(?: from)?|from) now(?: on)?": lambda m: When(),
    rf"(?:{_UNTIL}|through|thru|up to|ending){_BEFORE_A_MOMENT}": lambda m: When(ends=When()),
    rf"for (?:the next )?((?:{COUNT} ?(?:day|week|wk)s?)|a fortnight)": (
        lambda m: When(lasts=duration_of(m[1]))
    ),
    rf"for the next (?:({DURATION})|(hour|week))": (
        lambda m: When(lasts=duration_of(m[1] or f"1 {m[2]}"))
    ),
    rf"for ([1-9]\d?|{SMALL}) doses|([1-9]\d?|{SMALL}) (?:times|doses) (?:in )?(?:all|total)": (
        lambda m: When(max_runs=number(m[1] or m[2]))
    ),
    rf"(?:except(?: for)?|excluding|but not|apart from) (?:on |at )?(?:the )?"
    rf"(?:({_DAYS})|weekends?)(?! {DAY_PART})": (
        lambda m: When(skipped_weekdays=weekdays_in(m[1]) if m[1] else _WEEKEND)
    ),
}


@dataclass(frozen=True)
class Phrase:
    match: re.Match[str]
    meaning: Meaning

    def read(self) -> When:
        return self.meaning(self.match)

    @property
    def repeats(self) -> bool:
        with suppress(UserError):  # It is raised again if the phrase is used.
            return self.read().repeats
        return False


def find_phrases(words: str) -> list[Phrase]:
    """The time phrases of a lower-case message, in order and without overlap."""
    phrases = list(_scan(words, with_a_repeat=False))
    if any(phrase.repeats for phrase in phrases):
        return list(_scan(words, with_a_repeat=True))
    return phrases


def _scan(words: str, *, with_a_repeat: bool) -> Iterator[Phrase]:
    position = 0
    for word in re.finditer(r"(?<![^\s(,;])(?<!\d,)[\w@]", words):
        if word.start() < position:
            continue
        found = [
            Phrase(match, meaning)
            for pattern, meaning in _compiled(with_a_repeat)
            if (match := pattern.match(words, word.start()))
        ]
        if found:
            phrase = max(reversed(found), key=lambda phrase: phrase.match.end())
            position = phrase.match.end()
            yield phrase


@cache
def _compiled(with_a_repeat: bool) -> list[tuple[re.Pattern[str], Meaning]]:
    word_end = r"(?![\w%@€$]|['’/-]\w|[:.,]\d)"
    table = _TABLE | _WITH_A_REPEAT if with_a_repeat else _TABLE
    return [(re.compile(f"(?:{form}){word_end}"), meaning) for form, meaning in table.items()]
