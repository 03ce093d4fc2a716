"""Splits a message into the words that say when and the words to be sent back."""

import re
from dataclasses import dataclass
from functools import reduce
from string import ascii_lowercase, ascii_uppercase

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.doubts import (
    GAP,
    refuse_date_or_time,
    refuse_leftovers,
    refuse_shifted,
    unsure_about,
)
from wakeful.scheduler.schedules.words.phrases import BARE_CLOCK, Phrase, find_phrases
from wakeful.scheduler.schedules.words.vocabulary import CLOCK, DAY_PART, DURATION, SMALL, WEEKDAY
from wakeful.scheduler.schedules.words.when import When

# Unlike str.lower(), this keeps every character in its place.
_LOWER = str.maketrans(ascii_uppercase + "\n", ascii_lowercase + " ")
_QUOTED = re.compile(r'["“«][^"“”«»]+["”»]')
_HIDDEN = "_"

_BETWEEN_PHRASES = re.compile(r"[ ,]*(?:- |for |and |then )?")
_NOTHING_BEFORE = re.compile(r"\W*(?:for |to )?")
_NOTHING_AFTER = re.compile(r"\W*")
# After these a time is what the reminder is about, as in "book a table for friday".
_ABOUT = re.compile(r"\b(?:for|to|about|of|is|are|was|it'?s|the|a|my|our|good|due|starts|closes) $")
# Before a noun these are no time at all, as in "sun cream" and "look at 3 flats".
_ADJECTIVE = re.compile(
    rf"{WEEKDAY}|daily|nightly|hourly|at (?:\d+|{SMALL})|(?:on )?the \d+\w\w|\d/\d"
)
_NOUN = re.compile(
    r" (?!(?:to|about|that|for|and|with|re|regarding|before|after|if|so|in|on|at|or|when)\b)\w"
)
# Between two times these suggest that the second is the topic: "tomorrow book a table at 7pm".
_REPORTS = re.compile(
    r"\b(?:tell|ask|say|know|that|if|whether|about|confirm|reserve|cancel|"
    r"(?:re)?schedule|book(?! club))\b"
)
_FILLER_BEFORE = re.compile(
    r"(?i)^[\s,:;.–—-]*(?:(?:please|pls)\b,? ?)?(?:remind me\b ?)?"
    r"(?:(?:don['’]?t forget|remember) (?=to ))?(?:(?:to|that|about)\b ?)?"
)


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
    def is_in_the_middle(self) -> bool:
        return not (_NOTHING_BEFORE.fullmatch(self.before) or _NOTHING_AFTER.fullmatch(self.after))

    @property
    def belongs_to_the_text(self) -> bool:
        if _ABOUT.search(self.before) and not _NOTHING_BEFORE.fullmatch(self.before):
            return not self.words.startswith(("every", "each", "in "))
        if re.fullmatch(DAY_PART, self.words):
            return True
        is_adjective = _ADJECTIVE.fullmatch(self.words) and _NOUN.match(self.after)
        return bool(is_adjective) and self.is_in_the_middle


def split_sentence(message: str) -> tuple[When, str]:
    """The time and the text. What stands in double quotes is always text."""
    words = _QUOTED.sub(lambda quoted: _HIDDEN * len(quoted[0]), message.translate(_LOWER))
    runs = _runs(words)
    times = [run for run in runs if not run.belongs_to_the_text]
    if len(runs) > 1 and re.fullmatch(DURATION, runs[0].words):
        times.remove(runs[0])  # "10 min walk at 5pm"
    for run in times:
        refuse_date_or_time(run.words)
    when = reduce(When.joined, (run.read() for run in times), When())
    if when.given <= {"nag"}:
        raise UserError("When should I remind you? Say it like: tomorrow at 9")
    if len(times) > 1 and (stray := [run for run in times if run.is_in_the_middle]):
        raise unsure_about(stray[0].words)
    if len(times) > 1 and _REPORTS.search(_around(times, words)[1]):
        raise unsure_about(times[-1].words)
    for run in times:
        refuse_shifted(run.before, run.words, run.after)
    refuse_leftovers(GAP.join(_around(runs, words)), when)
    if len(times) < len(runs) and not when.given & {"clocks", "delay", "interval", "day_part"}:
        raise unsure_about(next(run.words for run in runs if run not in times))
    return when, _text(_around(times, message))


def _runs(words: str) -> list[_Run]:
    groups: list[list[Phrase]] = []
    end = 0
    for phrase in find_phrases(words):
        if not groups or not _BETWEEN_PHRASES.fullmatch(words, end, phrase.match.start()):
            if phrase.match.start() and re.fullmatch(BARE_CLOCK, phrase.match[0]):
                continue  # on its own, 12.50 may be a price
            groups.append([])
        elif _describes_a_noun(phrase, groups[-1][-1]):
            continue
        groups[-1].append(phrase)
        end = phrase.match.end()
    spans = ((group, group[0].match.start(), group[-1].match.end()) for group in groups)
    return [
        _Run(group, words[:start], words[start:end], words[end:]) for group, start, end in spans
    ]


def _describes_a_noun(phrase: Phrase, previous: Phrase) -> bool:
    """As "evening" does in "at 21:30 evening tablets"."""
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
        raise UserError("What should I remind you of?")
    return text[1:-1] if _QUOTED.fullmatch(text) else text
