"""Reads a field that holds one time, such as a job's `at` or `until`, as /remind would.

A time that is written out exactly is taken as it stands, on the 24-hour clock. That covers all
stored times, so the grammar is imported only for the rest.
"""

import re
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime, time
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.moments import MAX_MOMENT_LENGTH, has_offset, parse_moment
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.words.when import DAY, TIME_OF_DAY, ClockTime, EitherError, When

_ISO_DATE = r"\d{4}-\d\d-\d\d"
_END_OF_DAY = time(23, 59, 59)


def read_moment(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """The UTC instant, which may be past. A day in words with no hour means 09:00."""
    return _read(text, zone, now, day_alone=None)


def read_start(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """A day alone means from its first moment."""
    return _read(text, zone, now, day_alone=time.min)


def read_end(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """A day alone means through that day."""
    if re.fullmatch(_ISO_DATE, text.strip()):
        text = f"{text} {_END_OF_DAY}"
    return _read(text, zone, now, day_alone=_END_OF_DAY)


def read_moved(text: str, zone: ZoneInfo, now: datetime, slot: datetime) -> datetime:
    """Where a slot is moved to. It keeps its day or its time of day, if the text leaves one out."""
    from wakeful.scheduler.schedules.words.hours import nearest_time
    from wakeful.scheduler.schedules.words.once import named_time

    when, wall = _in_words(text) or _in_words(f"at {text}"), wall_time(slot, zone)
    if when and when.given <= TIME_OF_DAY:
        return instant_of(datetime.combine(wall, nearest_time(when, wall.time())), zone)
    if when and when.given <= {*DAY, "shift"}:
        clock = ClockTime(wall.hour, wall.minute, is_certain=True, has_minutes=True)
        when = replace(when, clocks=(replace(clock, second=wall.second),))
        return instant_of(named_time(when, "", zone, now), zone)
    return read_moment(text, zone, now)


def names_only_a_weekday(text: str) -> bool:
    """Whether it leaves its week open, as "saturday" and "saturday 10:00" do."""
    when = _in_words(text)
    return when is not None and when.given - TIME_OF_DAY == {"weekdays"}


def depends_on_zone(text: str) -> bool:
    """It does unless it has an offset, or is a delay such as "in 2 hours"."""
    if has_offset(text):
        return False
    with suppress(UserError):
        if not re.match(_ISO_DATE, text) and (when := _in_words(text)):
            return when.given != {"delay"}
    return True


def _read(text: str, zone: ZoneInfo, now: datetime, day_alone: time | None) -> datetime:
    try:
        return parse_moment(text, zone, now)
    except UserError:
        if (when := _in_words(text)) is None:
            raise
    from wakeful.scheduler.schedules.words.once import coming_day, named_time

    if when.repeats:
        raise UserError(f"{text!r} repeats. Give one time here, like: friday 18:00")
    if when.delay and when.given == {"delay"}:
        return now.astimezone(UTC) + when.delay
    if day_alone is not None and not when.given & TIME_OF_DAY:
        wall = datetime.combine(coming_day(when, wall_time(now, zone).date()), day_alone)
    else:
        wall = named_time(when, "", zone, now)
        _refuse_two_clocks(when, wall)
    return instant_of(wall, zone)


def _refuse_two_clocks(when: When, wall: datetime) -> None:
    """In "tuesday 5:30" it is 05:30, so in "next tuesday 5:30" it is not just taken for 17:30."""
    for clock in when.clocks or ():
        if (
            clock.has_minutes
            and not (clock.is_certain or when.day_part)
            and wall.hour != clock.hour
        ):
            raise EitherError(*(f"{clock.hour % 12 + half:02}:{wall:%M}" for half in (0, 12)))


def _in_words(text: str) -> When | None:
    from wakeful.scheduler.schedules.words.sentence import read_time_alone

    return read_time_alone(text) if len(text) <= MAX_MOMENT_LENGTH else None
