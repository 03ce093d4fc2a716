"""Lengths of time, from words and into words."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import AfterValidator

from wakeful.core.errors import UserError

MAX_DURATION = timedelta(days=36_500)
MAX_DURATION_LENGTH = 64

_SPELLINGS = {
    timedelta(weeks=1): "week weeks w wk wks",
    timedelta(days=1): "day days d",
    timedelta(hours=1): "hour hours h hr hrs",
    timedelta(minutes=1): "minute minutes m min mins",
    timedelta(seconds=1): "second seconds s sec secs",
    timedelta(milliseconds=1): "millisecond milliseconds ms",
}
UNITS = {word: length for length, words in _SPELLINGS.items() for word in words.split()}

_PART = re.compile(r"(\d+(?:\.\d+)?) ?([a-z]+)(?:,? and |, ?| )?")


def parse_duration(text: str) -> timedelta:
    """Read "90s", "1h30m" or "2 hours". A day is 24 hours of real time."""
    words = " ".join(text.lower().split())
    shown = text[:MAX_DURATION_LENGTH]
    parts = _PART.findall(words) if len(words) <= MAX_DURATION_LENGTH else []
    if not parts or _PART.sub("", words) or any(unit not in UNITS for _, unit in parts):
        raise UserError(f"{shown!r} is not a duration. Write it like 90s, 30m, 1h30m or 2d.")
    seconds = sum(float(number) * UNITS[unit].total_seconds() for number, unit in parts)
    if seconds > MAX_DURATION.total_seconds():
        raise UserError(f"{shown!r} is too long. The most is {MAX_DURATION.days} days.")
    if seconds < 0.001:
        raise UserError(f"{shown!r} is no time at all. A duration must be more than zero.")
    return timedelta(seconds=seconds)


def in_ms(duration: timedelta) -> int:
    return duration // timedelta(milliseconds=1)


def _checked(text: str) -> str:
    parse_duration(text)
    return text


Duration = Annotated[str, AfterValidator(_checked)]


def describe_duration(duration: timedelta) -> str:
    """Such as "1 hour 30 minutes"."""
    rest = abs(duration)
    parts = []
    for unit in ("day", "hour", "minute"):
        count, rest = divmod(rest, UNITS[unit])
        if count:
            parts.append(_counted(count, unit))
    seconds = round(rest.total_seconds(), 3)
    if seconds or not parts:
        parts.append(_counted(seconds, "second"))
    return " ".join(parts)


def _counted(count: float, unit: str) -> str:
    return f"{count:g} {unit}{'' if count == 1 else 's'}"
