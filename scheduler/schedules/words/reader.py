"""Turns "tomorrow at 9 call Sam" into a schedule and a text, or into a question.

The grammar is imported at first use, since compiling it would slow every start.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.words.when import EitherError

MAX_REMINDER_LENGTH = 4096
_OPENING_LENGTH = 120

_REQUEST = (
    r"(?:(?:hey|hi|ok|okay|please|pls|plz|(?:can|could|would|will) (?:you|u))[ ,!]+){0,3}"
    r"(?:remind me|set (?:a |me a )?reminder)\b"
)
# "Remind me what we said" asks for an answer now.
_ASKS_TO_RECALL = r"(?: again)?,? (?:what|who|why|how|where|which|when)\b"
_OPENING = re.compile(rf"(?i)^(?:{_REQUEST}|me\b(?= ))[ ,:]*")
_CLOSING = re.compile(r"(?i)[ ,]{1,2}(?:please|pls|thanks|thank you|thx)[.!?]{0,3}$")


@dataclass(frozen=True)
class Reminder:
    schedule: Schedule
    text: str
    until: datetime | None = None
    max_runs: int | None = None
    nag: timedelta | None = None


@dataclass(frozen=True)
class SaidSchedule:
    """The schedule that a request names, whatever it asks for."""

    schedule: Schedule
    until: datetime | None
    max_runs: int | None
    hour_is_assumed: bool  # as 09:00 is for "tomorrow" and "every morning"


class Doubt(Enum):
    AMBIGUOUS = auto()  # All was read, and it has two meanings. Only the person can choose.
    NOT_UNDERSTOOD = auto()  # A model may do better.


@dataclass(frozen=True)
class Question:
    """What is unclear, and how to type it again."""

    text: str
    choices: tuple[str, ...] = ()

    @property
    def doubt(self) -> Doubt:
        return Doubt.AMBIGUOUS if self.choices else Doubt.NOT_UNDERSTOOD


def is_reminder_request(text: str) -> bool:
    """Whether it starts with "remind me", or with a time and then "remind me"."""
    opening = text.lstrip()[:_OPENING_LENGTH].lower()
    request = re.search(rf"\b{_REQUEST}(?!{_ASKS_TO_RECALL})", opening)
    if request is None:
        return False
    from wakeful.scheduler.schedules.words.phrases import find_phrases

    before = opening[: request.start()]
    for phrase in find_phrases(before):
        before = before.replace(phrase.match[0], "", 1)
    return not before.strip(" ,")


def without_request(text: str) -> str:
    """Without "remind me", "please" and extra spaces."""
    message = "\n".join(" ".join(line.split()) for line in text.strip().splitlines())
    return _CLOSING.sub("", _OPENING.sub("", message))


def read_reminder(
    text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> Reminder | Question:
    """Read the words after /remind, or a whole "remind me to ..." sentence."""
    from wakeful.scheduler.schedules.words.bounds import bounded_repeat
    from wakeful.scheduler.schedules.words.once import one_shot
    from wakeful.scheduler.schedules.words.sentence import split_sentence

    if len(text) > MAX_REMINDER_LENGTH:
        return Question(f"That is too long. Keep it to {MAX_REMINDER_LENGTH} characters.")
    try:
        when, what = split_sentence(without_request(text))
        nag, when = when.nag, replace(when, nag=None)
        if when.repeats:
            repeat = bounded_repeat(when, what, zone, now)
            return Reminder(repeat.schedule, what, repeat.until, repeat.max_runs, nag)
        schedule = one_shot(when, what, zone, now, zone_is_known=zone_is_known)
        schedule.resolved(zone, now)  # refuses a year out of range now, rather than on saving
        return Reminder(schedule, what, nag=nag)
    except UserError as error:
        return Question(str(error), error.choices if isinstance(error, EitherError) else ())


def read_schedule(
    text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> SaidSchedule | None:
    """The schedule in any request, such as "every day at 8 sum up the news". None if unsure."""
    from wakeful.scheduler.schedules.words.sentence import split_sentence

    read = read_reminder(text, zone, now, zone_is_known=zone_is_known)
    if isinstance(read, Question):
        return None
    when, _ = split_sentence(without_request(text))
    is_exact = when.clocks or when.interval or when.given == {"delay"}
    return SaidSchedule(read.schedule, read.until, read.max_runs, hour_is_assumed=not is_exact)
