"""Time zones by name, and the two ways in which a wall-clock time meets a clock change."""

import re
from bisect import bisect_left
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from functools import cache
from importlib.resources import files
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from wakeful.core.errors import UserError
from wakeful.core.time.places import AMBIGUOUS_PLACES, PLACES, place_key

MAX_NAME_LENGTH = 64
_LEAD_IN = re.compile(r"(?i)^(?:i(?:['’]?m| am| live) )?(?:in|from|near) ")


def zone_named(name: str) -> ZoneInfo:
    """The zone with this IANA name, in any letter case."""
    name = name.strip()[:MAX_NAME_LENGTH]
    if known := _names().get(name.lower()):
        return ZoneInfo(known)
    nearest = _nearest(name)
    fix = f"Did you mean {nearest!r}?" if nearest else "Use an IANA name such as 'Europe/Rome'."
    raise UserError(f"Unknown time zone {name!r}. {fix}")


ZoneName = Annotated[str, AfterValidator(lambda name: zone_named(name).key)]


def find_zone(text: str) -> ZoneInfo:
    """The zone that a person means by a zone name, a city or a country that has one zone."""
    text = _LEAD_IN.sub("", text.strip())[:MAX_NAME_LENGTH]
    key = place_key(text)
    if choices := AMBIGUOUS_PLACES.get(key):
        raise UserError(f"{text!r} can mean {' or '.join(choices)}. Which one is yours?")
    if known := _places().get(key) or _names().get(text.lower().replace(" ", "_")):
        return ZoneInfo(known)
    # "Rome, Italy" is sure. "Paris, Texas" is not Paris, so a city alone is only offered.
    city, _, region = (_places().get(place_key(part)) for part in text.partition(","))
    if city and city == region:
        return ZoneInfo(city)
    nearest = city or _nearest(text)
    fix = f"Did you mean {nearest}?" if nearest else "Name a big city near you, such as Rome."
    raise UserError(f"I don't know the time zone of {text!r}. {fix}")


def instant_of(wall: datetime, zone: ZoneInfo) -> datetime:
    """When a naive time comes, in UTC: the first time if it repeats, the gap's end if skipped."""
    first, second = readings(wall, zone)
    return first if first <= second else clock_change(second, first, zone)


def readings(wall: datetime, zone: ZoneInfo) -> tuple[datetime, datetime]:
    """A naive time in UTC, by the offset before and the offset after a clock change.

    They are equal on ordinary days, in order for a repeated time and reversed for a skipped one.
    """
    return (
        wall.replace(tzinfo=zone, fold=0).astimezone(UTC),
        wall.replace(tzinfo=zone, fold=1).astimezone(UTC),
    )


def clock_change(before: datetime, after: datetime, zone: ZoneInfo) -> datetime:
    """The first instant of the new offset, given UTC instants on each side of one change."""
    start = before.replace(microsecond=0)
    new_offset = after.astimezone(zone).utcoffset()

    def has_changed(seconds: int) -> bool:
        return (start + timedelta(seconds=seconds)).astimezone(zone).utcoffset() == new_offset

    span = range(int((after - start).total_seconds()) + 1)
    return start + timedelta(seconds=bisect_left(span, True, key=has_changed))


def wall_time(instant: datetime, zone: ZoneInfo) -> datetime:
    """What a clock in the zone shows, as a naive time."""
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in _tzdata("zones") if name != "Factory"}


@cache
def _places() -> dict[str, str]:
    current = [row.split("\t") for row in _tzdata("zoneinfo/zone.tab")]
    # Current names come last, so that they win over old ones for the same city.
    names = [*_names().values(), *(row[2] for row in current)]
    places = {
        place_key(name.rpartition("/")[2]): name
        for name in names
        if "/" in name and not name.startswith(("Etc/", "US/", "Canada/", "Brazil/", "Chile/"))
    }
    for code, country in (row.split("\t") for row in _tzdata("zoneinfo/iso3166.tab")):
        if len(zones := [row[2] for row in current if row[0] == code]) == 1:
            places[place_key(country)] = zones[0]
    return places | PLACES


def _nearest(text: str) -> str | None:
    known, key = (_names(), text.lower()) if "/" in text else (_places(), place_key(text))
    return next((known[match] for match in get_close_matches(key, known, n=1, cutoff=0.75)), None)


def _tzdata(path: str) -> list[str]:
    lines = files("tzdata").joinpath(path).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]
