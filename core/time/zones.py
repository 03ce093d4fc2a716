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
from wakeful.core.time.place_names import PLACES

MAX_NAME_LENGTH = 64


def zone_named(name: str) -> ZoneInfo:
    """The zone with this IANA name or label, in any letter case."""
    name = name.strip()[:MAX_NAME_LENGTH]
    if known := zone_names().get(name.lower()):
        return ZoneInfo(known)
    nearest = _nearest(name)
    fix = f"Did you mean {nearest!r}?" if nearest else "Use an IANA name such as 'Europe/Rome'."
    raise UserError(f"Unknown time zone {name!r}. {fix}")


ZoneName = Annotated[str, AfterValidator(lambda name: zone_named(name).key)]


def zone_label(name: str) -> str:
    """An IANA name as people are shown it. IANA calls UTC+2 "Etc/GMT-2", with the reverse sign."""
    offset = re.fullmatch(r"Etc/GMT([-+][0-9]+)", name)
    return f"UTC{-int(offset[1]):+}" if offset else name


def describe_zone(zone: ZoneInfo) -> str:
    """For whoever has just chosen it, and may not know that an offset ignores summer time."""
    label = zone_label(zone.key)
    return label if label == zone.key else f"{label} all year, with no summer time"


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


def same_time_in(instant: datetime, zone: ZoneInfo, other: ZoneInfo) -> datetime:
    """When a clock in the other zone shows what one in this zone does at the instant."""
    return instant_of(wall_time(instant, zone), other)


def country_of(zone: ZoneInfo) -> str | None:
    """Its ISO 3166 code. A zone such as UTC has none."""
    rows = (row.split("\t") for row in tzdata_lines("zoneinfo/zone.tab"))
    countries = {row[2]: row[0] for row in rows}
    links = (row.split() for row in tzdata_lines("zoneinfo/tzdata.zi") if row.startswith("L "))
    newer_names = {old: new for _, new, old in links}
    return countries.get(zone.key) or countries.get(newer_names.get(zone.key, ""))


def wall_time(instant: datetime, zone: ZoneInfo) -> datetime:
    """What a clock in the zone shows, as a naive time."""
    return instant.astimezone(zone).replace(tzinfo=None, fold=0)


@cache
def zone_names() -> dict[str, str]:
    """Each IANA name, by its lower case and by that of its label."""
    names = [name for name in tzdata_lines("zones") if name != "Factory"]
    return {key.lower(): name for name in names for key in (name, zone_label(name))}


def tzdata_lines(path: str) -> list[str]:
    lines = files("tzdata").joinpath(path).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _nearest(name: str) -> str | None:
    """The zone whose name, or whose city alone, is nearly this."""
    known = zone_names()
    if "/" not in name:
        known = {
            key.rpartition("/")[2].replace("_", " "): zone for key, zone in known.items()
        } | PLACES
    matches = get_close_matches(name.lower(), known, n=1, cutoff=0.82)
    return known[matches[0]] if matches else None
