"""Splits a message into the words that say when and the words to be sent back."""

import re
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from string import ascii_lowercase, ascii_uppercase
from typing import NamedTuple

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.doubts import (
    GAP,
    LABEL,
    MONTH_OR_NAME,
    refuse_date_or_time,
    refuse_leftovers,
    refuse_shifted,
)
from wakeful.scheduler.schedules.words.grammar.moment_phrases import BARE_CLOCK, HOLIDAY
from wakeful.scheduler.schedules.words.grammar.phrases import Phrase, find_phrases
from wakeful.scheduler.schedules.words.grammar.repeat_phrases import BARE_COUNT
from wakeful.scheduler.schedules.words.grammar.vocabulary import (
    CLOCK,
    DAY_PART,
    DURATION,
    NUMBER_WORD,
    ORDINAL,
    QUARTER_IN_WORDS,
    SMALL,
    SPELT_CLOCK,
    WEEKDAY,
)
from wakeful.scheduler.schedules.words.language import has_english_words, refuse_other_languages
from wakeful.scheduler.schedules.words.requests import refuse_talk_of_reminders
from wakeful.scheduler.schedules.words.when import DAY, IncompleteError, When, unsure_about

# Unlike str.lower(), this keeps every character in its place.
_LOWER = str.maketrans(ascii_uppercase + "\n", ascii_lowercase + " ")
_QUOTED = re.compile(r'["“«][^"“”«»]+["”»]')
_HIDDEN = "_"

_BETWEEN_PHRASES = re.compile(r"[ ,()]*(?:[-:] |for |and |then )?")
_NOTHING_BEFORE = re.compile(r"\W*(?:for |to )?")
_NOTHING_AFTER = re.compile(r"\W*")
# After these a time is what the reminder is about, as in "book a table for friday".
_ABOUT = re.compile(r"\b(?:for|to|about|of|is|are|was|it'?s|good|due|starts|closes) $")
_ARTICLE = re.compile(r"\b(?:the|a|my|our) $")
# Before a noun these are no time at all, as in "sun cream" and "look at 3 flats".
_ADJECTIVE = re.compile(
    rf"{WEEKDAY}|daily|nightly|hourly|at (?:\d+|{SMALL})|(?:on )?the {ORDINAL}|\d/\d|"
    rf"on {HOLIDAY}|{QUARTER_IN_WORDS}|{MONTH_OR_NAME} (?:\d+|{NUMBER_WORD})"
)
_MAY_DESCRIBE = ("quarterly", "fortnightly")
_NOUN = re.compile(
    r" (?!(?:to|about|that|for|and|with|re|regarding|before|after|if|so|in|on|at|or|when)\b)\w"
)
# Between two times these suggest that the second is the topic: "tomorrow book a table at 7pm".
_REPORTS = re.compile(
    r"\b(?:tell|ask|say|know|that|if|whether|about|confirm|reserve|cancel|"
    r"plan|prep(?:are)?|(?:re)?schedule|book(?! club))\b"
)
_CHANGES = re.compile(r"\b(?:make|switch|change to|set)\b")
# An errand that has its object, and takes no amount: "to call Sam", but not "to pay Sam".
_WHOLE_ERRAND = re.compile(
    r"to (?!(?:take|give|pay|buy|order|send|transfer|lend|bring|get|add|use|inject|feed|watch|"
    r"play|read|set|do|make|put|apply)\b)(?:[a-z]+ ){2,4}"
)
_MAY_BE_TEXT = re.compile(rf"{BARE_CLOCK}|\d\d?|{SMALL}|{ORDINAL}")
_FILLER_BEFORE = re.compile(
    r"(?i)^[\s,:;.!?–—-]*(?:(?:please|pls)\b,? ?)?"
    r"(?:(?:don['’]?t forget|remember) (?=to ))?(?:(?:to|that|about|of)(?: |$))?"
)


class Sentence(NamedTuple):
    when: When
    text: str
    unquoted: str  # The text in lower case, with its "to" or "about" and without what is quoted.
    time_words: str
    opens_with_the_time: bool


@dataclass(frozen=True)
class _Run:
    """Time phrases that stand next to each other."""

    phrases: list[Phrase]
    before: str
    words: str
    after: str

    def read(self) -> When:
        first, *others = (phrase.read() for phrase in self.phrases)
        return first.followed_by(others)

    @property
    def is_first(self) -> bool:
        return _NOTHING_BEFORE.fullmatch(self.before) is not None

    @property
    def is_in_the_middle(self) -> bool:
        return not (self.is_first or _NOTHING_AFTER.fullmatch(self.after))

    @property
    def belongs_to_the_text(self) -> bool:
        if _ABOUT.search(self.before[-20:]) and not self.is_first:
            return not self.words.startswith(("every", "each", "in "))
        if _ARTICLE.search(self.before[-20:]) and _NOUN.match(self.after):
            return True  # "the 8pm show"
        if re.fullmatch(rf"{DAY_PART}(?: \d\d?)?", self.words):
            return True
        if self.words in _MAY_DESCRIBE and _NOUN.match(self.after):
            return True  # "quarterly report on friday"
        is_adjective = _ADJECTIVE.fullmatch(self.words) and _NOUN.match(self.after)
        return bool(is_adjective) and self.is_in_the_middle


def split_sentence(message: str) -> Sentence:
    """The time and the text. What stands in double quotes is always text."""
    unquoted = _QUOTED.sub(lambda quoted: _HIDDEN * len(quoted[0]), message)
    words = unquoted.translate(_LOWER)
    runs = _runs(words)
    times = [run for run in runs if not run.belongs_to_the_text]
    if len(runs) == 1 and runs[0].is_first and runs[0].words in _MAY_DESCRIBE:
        times = runs  # "quarterly pay the rent"
    if len(times) > 1 and re.fullmatch(DURATION, times[0].words):
        del times[0]  # "10 min walk at 5pm"
    rest = " ".join(" ".join(_around(times, words)).split()).strip(" ,.:;!?-")
    time_words = " ".join(run.words for run in times)
    refuse_other_languages(" ".join(_around(times, unquoted)), time_words)
    refuse_talk_of_reminders(rest)
    when = _read(times)
    if when.given <= {"nag"}:
        raise _no_time(rest)
    _refuse_strays(times, words, when)
    for run in times:
        refuse_shifted(run.before, run.words, run.after)
    refuse_leftovers(GAP.join(_around(runs, words)), when)
    if len(times) < len(runs) and not (when.has_hour or when.delay):
        _refuse_unused([run for run in runs if run not in times], when)
    return Sentence(when, _text(_around(times, message)), rest, time_words, times[0].is_first)


def read_time_alone(text: str) -> When | None:
    """What the text says, if all of it is one time. A bare "30m" does not say from when."""
    words = " ".join(text.translate(_LOWER).split())
    match _runs(words):
        case [run] if not (run.before + run.after).strip(".") and not re.fullmatch(DURATION, words):
            when = _read([run])
            return None if when.nag else when
    return None


def _read(times: list[_Run]) -> When:
    for run in times:
        refuse_date_or_time(run.words)
    return reduce(When.joined, (run.read() for run in times), When())


def _no_time(rest: str) -> UserError:
    """Either none was given, or it is in words that are not known here."""
    question = "When should I remind you? Say it like: tomorrow at 9"
    with suppress(UserError):
        refuse_leftovers(rest, When())
        if has_english_words(rest) and not re.search(r"\d|\b(?:when|after|before|once)\b", rest):
            return IncompleteError(question)
    return UserError(question)


def _refuse_strays(times: list[_Run], words: str, when: When) -> None:
    """A time in the midst of the text may be a part of it."""
    for run in times:
        may_count = re.search(rf"the {ORDINAL}$|^the end of", run.words) and _NOUN.match(run.after)
        if run.is_in_the_middle and (len(times) > 1 or may_count):
            raise unsure_about(run.words)
        if not run.is_first and _may_end_the_text(run, when):
            raise unsure_about(run.words)
    if len(times) > 1 and _REPORTS.search(_around(times, words)[1]):
        raise unsure_about(times[-1].words)
    days = [run.read() for run in times if run.read().given & {*DAY, "delay"}]
    if len(days) > 1 and any(day.delay or day.shift for day in days):
        raise unsure_about(times[-1].words)  # "on friday to renew in 2 weeks"


def _may_end_the_text(run: _Run, when: When) -> bool:
    """As in "the notes from tuesday", "budget for 3 months" and "make the standup weekly"."""
    opening = run.phrases[0].read()
    if opening.starts or opening.ends:
        return not run.words.startswith(("starting", "beginning", "until", "till", "til"))
    if opening.lasts and not opening.repeats:
        return when.period in ("month", "year")
    return bool(re.fullmatch(r"\w+ly", run.words) and _CHANGES.search(run.before))


def _refuse_unused(unused: list[_Run], when: When) -> None:
    """With no hour given, a time that was taken for text may have been meant as the hour."""
    for run in unused:
        if not when.day_part or re.search(rf"\b{CLOCK}(?!\w)", run.words):
            raise unsure_about(run.words)


def _runs(words: str) -> list[_Run]:
    groups: list[list[Phrase]] = []
    end = 0
    for phrase in find_phrases(words):
        if not groups or not _BETWEEN_PHRASES.fullmatch(words, end, phrase.match.start()):
            if _may_be_text(phrase):
                continue
            groups.append([])
        elif _describes_a_noun(phrase, groups[-1][-1]):
            continue
        groups[-1].append(phrase)
        end = phrase.match.end()
    spans = ((group, group[0].match.start(), group[-1].match.end()) for group in groups)
    return [
        _Run(group, words[:start], words[start:end], words[end:]) for group, start, end in spans
    ]


def _may_be_text(phrase: Phrase) -> bool:
    """After other words 12.50 may be a price, "two in the morning" a dose, and "3rd" a place."""
    words, start = phrase.match[0], phrase.match.start()
    if start > 0 and words == "night":
        return True  # "quiz night every tuesday"
    if re.fullmatch(BARE_COUNT, words):
        return True  # "squat 10 times every hour"
    if re.fullmatch(SPELT_CLOCK, words) and not re.fullmatch(QUARTER_IN_WORDS, words):
        return True  # "pay Dan ten twenty"
    if start == 0 or not _MAY_BE_TEXT.fullmatch(words):
        return False
    errand = _WHOLE_ERRAND.fullmatch(phrase.match.string, 0, start)
    is_labelled = errand and re.search(rf"\b{LABEL} $", errand[0])
    is_a_pronoun = words == "one" and not (errand and errand[0].endswith("s "))  # "the big one"
    return bool(not errand or is_labelled or is_a_pronoun or re.fullmatch(BARE_CLOCK, words))


def _describes_a_noun(phrase: Phrase, previous: Phrase) -> bool:
    """As "evening" does in "at 21:30 evening tablets"."""
    if phrase.match[0] in _MAY_DESCRIBE:
        return bool(_NOUN.match(phrase.match.string, phrase.match.end()))
    return bool(
        re.fullmatch(DAY_PART, phrase.match[0])
        and re.fullmatch(rf"(?:at )?(?!\d\d?$){CLOCK}", previous.match[0])
        and _NOUN.match(phrase.match.string, phrase.match.end())
    )


def _around(runs: list[_Run], message: str) -> list[str]:
    starts = [0, *(len(run.before) + len(run.words) for run in runs)]
    ends = [*(len(run.before) for run in runs), len(message)]
    return [message[start:end] for start, end in zip(starts, ends, strict=True)]


def _text(pieces: list[str]) -> str:
    pieces = [piece.strip(" ,\n") for piece in pieces if re.search(r"[^\s,.;:!?()-]", piece)]
    if pieces and pieces[0].lower() == "for":
        del pieces[0]
    text = _FILLER_BEFORE.sub("", " ".join(pieces), count=1).strip(" ,:;-–—(\n")
    if not text:
        raise IncompleteError("What should I remind you of?")
    return text[1:-1] if _QUOTED.fullmatch(text) else text
