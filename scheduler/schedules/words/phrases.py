"""Finds the time phrases in a message. Those of repeats are listed here."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache
from itertools import islice

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.moment_phrases import (
    BEFORE_A_MOMENT,
    DAYS,
    MOMENTS,
    NTH,
    ON_THE,
    Meaning,
)
from wakeful.scheduler.schedules.words.vocabulary import (
    AND,
    CLOCK,
    COUNT,
    DAY_PART,
    DURATION,
    FULL_WEEKDAY,
    MONTH,
    ORDINAL,
    SMALL,
    THROUGH,
    UNIT,
    USUAL_HOURS,
    WEEKDAY,
    clocks_in,
    duration_of,
    number,
    weekdays_in,
)
from wakeful.scheduler.schedules.words.when import MIN_INTERVAL, ClockTime, When, too_often

MAX_PHRASES = 24
USUAL_NAG = timedelta(minutes=10)

_EVERY = "(?:on )?(?:every|each)"
_MONTHLY = "(?:every|each|the) month"
_WORKING_DAY = "(?:week ?day|work(?:ing)? ?day|business day)"
_NAG = r"(?:and )?(?:nag|keep nagging|keep reminding) me"
_UNTIL = "(?:until|untill|till?)"
_PRESSED_DONE = rf"{_UNTIL} i (?:press|tap|hit|click|mark(?: it)?(?: as)?) done"
_MON_TO_FRI, _WEEKEND = (0, 1, 2, 3, 4), (5, 6)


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


_REPEATS: dict[str, Meaning] = {
    rf"(?:{_EVERY} |{ON_THE})({ORDINAL})(?: day)? (?:of )?{_MONTHLY}": _day_of_month,
    rf"(?:{_EVERY} |at the |{ON_THE})()(?:last day|end) of {_MONTHLY}": _day_of_month,
    rf"{ON_THE}({ORDINAL}){AND}(?:the )?({ORDINAL})(?: of {_MONTHLY})?": _two_days,
    rf"(?:{_EVERY} |{ON_THE})({NTH}) ({WEEKDAY}) (?:of|in) {_MONTHLY}": _nth_weekday,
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
    rf"(?:{_EVERY} |(?:on |from )?(?={FULL_WEEKDAY}s|{WEEKDAY}{THROUGH}{WEEKDAY}\b))({DAYS})": (
        lambda m: When(period="week", weekdays=weekdays_in(m[1]))
    ),
    # Before a noun, as in "weekly report", these words are part of the text.
    rf"(?:{_EVERY}|once a) week|weekly(?= on | at | to |\W*$)": lambda m: When(period="week"),
    rf"(?:{_EVERY}|once a) month|monthly(?= on | at | to |\W*$)": lambda m: When(period="month"),
    rf"{_EVERY} year|annually|yearly(?= on | at | to |\W*$)": lambda m: When(period="year"),
    rf"{_EVERY}(?= (?:\d\d?|{ORDINAL}) (?:of )?{MONTH}\b| {MONTH} \d)": lambda m: When(
        period="year"
    ),
    rf"{_EVERY} ({DURATION})": lambda m: When(interval=duration_of(m[1])),
    rf"{_EVERY} (?:other|second|2nd) ({UNIT})": lambda m: When(interval=duration_of(f"2 {m[1]}")),
    rf"{_EVERY} (hour|minute)|hourly|once (?:an|per|every) hour": lambda m: When(
        interval=duration_of(f"1 {m[1] or 'h'}")
    ),
    rf"{_EVERY} (?:(?:other|{ORDINAL}) {WEEKDAY}|(?:other|{COUNT}) months?)": _refuse_skipping,
    rf"{_EVERY} (first|1st|last) ({WEEKDAY})": _nth_weekday,
    rf"(?:from|between) ({CLOCK})(?:{THROUGH}| and | until | till )({CLOCK})": _hours_between,
    rf"{_EVERY} ({DURATION}) for ({DURATION})": (
        lambda m: When(interval=duration_of(m[1]), lasts=duration_of(m[2]))
    ),
    rf"{_NAG}(?: every ({DURATION}))?(?: {_PRESSED_DONE}| {_UNTIL} done)?": _nag,
    rf"(?:and )?(?:repeat |then )?(?:every ({DURATION}) )?{_PRESSED_DONE}": _nag,
}
# Without a repeat these are text, as in "book the hotel for 3 days".
_WITH_A_REPEAT: dict[str, Meaning] = {
    rf"(?:(?:starting|beginning)(?: from)?|from){BEFORE_A_MOMENT}": lambda m: When(starts=When()),
    r"(?:starting(?: from)?|from) now(?: on)?": lambda m: When(),
    rf"(?:{_UNTIL}|through|thru|up to|ending){BEFORE_A_MOMENT}": lambda m: When(ends=When()),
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
    rf"(?:({DAYS})|weekends?)(?! {DAY_PART})": (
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
    phrases = list(islice(_scan(words, with_a_repeat=False), MAX_PHRASES + 1))
    if any(phrase.repeats for phrase in phrases):
        phrases = list(islice(_scan(words, with_a_repeat=True), MAX_PHRASES + 1))
    if len(phrases) > MAX_PHRASES:
        raise UserError("That names too many times. Give one, and put your text in quotes.")
    return phrases


def is_only_time(text: str) -> bool:
    """Whether nothing but time phrases is there."""
    rest = text.lower()
    with suppress(UserError):
        for phrase in find_phrases(rest):
            rest = rest.replace(phrase.match[0], "", 1)
    return not rest.strip(" ,:-")


def _scan(words: str, *, with_a_repeat: bool) -> Iterator[Phrase]:
    """At each word the longest match wins, and of equally long ones the last in the tables."""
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
    table = MOMENTS | _REPEATS | (_WITH_A_REPEAT if with_a_repeat else {})
    return [(re.compile(f"(?:{form}){word_end}"), meaning) for form, meaning in table.items()]
