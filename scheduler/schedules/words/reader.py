"""Turns "tomorrow at 9 call Sam" into a schedule and a text, or into a question.

The grammar is imported at first use, since compiling it would slow every start.
"""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import Enum, auto
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.durations import describe_duration
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.timing import Timing
from wakeful.scheduler.schedules.words.when import EitherError, IncompleteError, When

MAX_REMINDER_LENGTH = 4096


@dataclass(frozen=True, kw_only=True)
class Reminder(Timing):
    text: str
    nag: timedelta | None = None


@dataclass(frozen=True, kw_only=True)
class SaidSchedule(Timing):
    """The schedule that a request names, whatever it asks for."""

    text: str  # the request without its time
    time_words: str
    hour_is_assumed: bool  # as 09:00 is for "tomorrow" and "every morning"


class Doubt(Enum):
    AMBIGUOUS = auto()  # All was read, and it has two meanings. Only the person can choose.
    INCOMPLETE = auto()  # All was read, but a part is missing or cannot be.
    NOT_UNDERSTOOD = auto()  # A model may do better.


@dataclass(frozen=True)
class Question:
    """What is unclear, and how to type it again."""

    text: str
    doubt: Doubt
    choices: tuple[str, ...] = ()


def is_reminder_request(text: str) -> bool:
    """Whether it opens with "remind me" or the like, or with a time and then that."""
    from wakeful.scheduler.schedules.words.requests import asks_for_a_reminder

    return asks_for_a_reminder(text)


def read_reminder(
    text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> Reminder | Question:
    """Read the words after /remind, or a whole "remind me to ..." sentence."""
    from wakeful.scheduler.schedules.words.requests import refuse_other_wishes, without_request
    from wakeful.scheduler.schedules.words.sentence import split_sentence

    if len(text) > MAX_REMINDER_LENGTH:
        return Question(
            f"That is too long. Keep it to {MAX_REMINDER_LENGTH} characters.", Doubt.NOT_UNDERSTOOD
        )
    try:
        sentence = split_sentence(without_request(text))
        refuse_other_wishes(sentence.unquoted)
        timing = _timing(sentence.when, sentence.text, zone, now, zone_is_known)
        return Reminder(**vars(timing), text=sentence.text, nag=sentence.when.nag)
    except EitherError as error:
        return Question(str(error), Doubt.AMBIGUOUS, error.choices)
    except IncompleteError as error:
        return Question(str(error), Doubt.INCOMPLETE)
    except UserError as error:
        return Question(str(error), Doubt.NOT_UNDERSTOOD)


def read_schedule(
    text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool = True
) -> SaidSchedule | None:
    """The schedule in any request, such as "every day at 8 sum up the news". None if unsure."""
    from wakeful.scheduler.schedules.words.requests import (
        asks_for_a_watch,
        calls_something_off,
        without_request,
    )
    from wakeful.scheduler.schedules.words.sentence import split_sentence

    if len(text) > MAX_REMINDER_LENGTH or calls_something_off(text):
        return None
    try:
        sentence = split_sentence(without_request(text))
        timing = _timing(sentence.when, sentence.text, zone, now, zone_is_known)
    except UserError:
        return None
    when = sentence.when
    is_exact = when.has_hour or when.given - {"nag"} == {"delay"}
    # In "find flights on 3 March" and "tell me if it rains at 5pm", the time is the topic.
    may_be_the_topic = not (when.repeats or sentence.opens_with_the_time) and (
        not is_exact or asks_for_a_watch(sentence.unquoted)
    )
    if may_be_the_topic and not is_reminder_request(text):
        return None
    return SaidSchedule(
        **vars(timing),
        text=sentence.text,
        time_words=sentence.time_words,
        hour_is_assumed=not is_exact,
    )


def _timing(when: When, text: str, zone: ZoneInfo, now: datetime, zone_is_known: bool) -> Timing:
    from wakeful.scheduler.schedules.words.repeats import repeat_timing

    when = replace(when, nag=None)
    if when.repeats:
        return repeat_timing(when, text, zone, now, zone_is_known=zone_is_known)
    schedule = _one_shot(when, text, zone, now, zone_is_known)
    schedule.resolved(zone, now)  # refuses a year out of range now, rather than on saving
    return Timing(schedule=schedule)


def _one_shot(
    when: When, text: str, zone: ZoneInfo, now: datetime, zone_is_known: bool
) -> OneShotSchedule:
    """A clock time stays without an offset, so that it shows that it depends on the zone.

    While the zone is unknown so is today's date, and a day that counts from it stays in words.
    """
    from wakeful.scheduler.schedules.words.once import coming_time, in_any_zone

    if when.delay and when.given == {"delay"}:
        return OneShotSchedule.parse({"in": describe_duration(when.delay)})
    wall = coming_time(when, text, zone, now, zone_is_known=zone_is_known)
    words = None if zone_is_known else in_any_zone(when, wall.time())
    return OneShotSchedule(at=words or wall.isoformat("T", "seconds" if wall.second else "minutes"))
