"""Finds the time zone that a person means by a city, a region, a country or an offset."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import timedelta
from difflib import get_close_matches
from functools import cache
from zoneinfo import ZoneInfo

from wakeful.core.clock import Clock
from wakeful.core.errors import UserError
from wakeful.core.time import gazetteer
from wakeful.core.time.gazetteer import City, place_key
from wakeful.core.time.place_names import ALIASES, AMBIGUOUS_PLACES, PLACES
from wakeful.core.time.zones import MAX_NAME_LENGTH, tzdata_lines, zone_names

_LEAD_IN = re.compile(r"(?i)^(?:i(?:['’]?m| am| live) )?(?:in|from|near) ")
_EMOJI = re.compile(r"[\u200d\u2600-\u27bf\ufe0f\U0001f000-\U0001faff\U000e0020-\U000e007f]")
_TIME_SUFFIX = re.compile(r" (?:standard |daylight |summer )?time(?: ?zone)?$")
_OFFSET = re.compile(
    r"(?i)(?:utc|gmt)? ?(?P<sign>[-+−–]) ?(?P<hours>[0-9]{1,2})"
    r"(?:[:.]?(?P<minutes>[0-5][0-9])|(?P<half>[.,]5))?"
)
_RIVAL_SHARE = 1 / 20
"""A name is ambiguous if this many people, for each in its biggest zone, keep another time."""
_MOST_CHOICES = 5
_TYPO_LIKENESS = 0.82
_NOT_CITIES = (
    "Etc/",
    "US/",
    "Canada/",
    "Brazil/",
    "Chile/",
    "Mexico/",
    "Antarctica/",
    "America/Indiana/",
    "America/Kentucky/",
    "America/North_Dakota/",
)
_NOT_NAMES = ("north", "south", "west", "act", "chatham", "johnston", "kanton", "midway", "norfolk")
"""Zones whose last part means something else to most people."""
_WORD_LETTERS = 4
_SMALL_TOWN = 50_000


class AmbiguousPlaceError(UserError):
    def __init__(self, text: str, zones: Sequence[str]) -> None:
        choices = " or ".join(zones[:_MOST_CHOICES])
        others = " Or name a big city near you." if len(zones) > _MOST_CHOICES else ""
        super().__init__(f"{text!r} can mean {choices}. Which one is yours?{others}")


async def find_zone(text: str) -> ZoneInfo:
    """Raises `UserError`, with a question for the person, unless the text means one zone."""
    text = _LEAD_IN.sub("", " ".join(_EMOJI.sub(" ", text).split()))[:MAX_NAME_LENGTH]
    zones = _listed_zones(text) or await asyncio.to_thread(_search, text)
    if len(zones) > 1:
        raise AmbiguousPlaceError(text, zones)
    if not zones:
        raise UserError(f"I don't know the time zone of {text!r}. {_advice(text)}")
    return ZoneInfo(zones[0])


def _listed_zones(text: str) -> Sequence[str]:
    """What needs no gazetteer: a zone's name or city, and the names that are listed by hand."""
    if _OFFSET.fullmatch(text):
        return ()
    key = _key(text)
    if key in AMBIGUOUS_PLACES:
        return AMBIGUOUS_PLACES[key]
    zone = _listed().get(key) or zone_names().get(text.lower().replace(" ", "_"))
    return [zone] if zone else ()


def _search(text: str) -> Sequence[str]:
    if offset := _OFFSET.fullmatch(text):
        return _zones_at(offset)
    key = _key(text)
    if not key:
        return ()
    if areas := gazetteer.areas_named(key):
        return _zones_of(gazetteer.cities_in(areas))
    cities = gazetteer.cities_named(key)
    if key.isascii() and len(key) <= _WORD_LETTERS:  # "Hola" is a town, but seldom meant as one.
        cities = [city for city in cities if city.population > _SMALL_TOWN]
    return _zones_of(cities) or _with_region(text)


def _with_region(text: str) -> Sequence[str]:
    """Read "Paris, Texas" or "Perth Scotland". With a comma, the region alone may decide."""
    town, comma, rest = text.partition(",")
    if comma:
        region = _key(rest.rpartition(",")[2])
        return _town_in(_key(town), region) or _region_zones(region)
    words = _key(text).split()
    for cut in range(1, len(words)):
        if zones := _town_in(" ".join(words[:cut]), " ".join(words[cut:])):
            return zones
    return ()


def _town_in(town: str, region: str) -> Sequence[str]:
    namesakes = gazetteer.cities_named(town) if town else []
    areas = gazetteer.areas_named(region) | gazetteer.areas_coded(region)
    if there := [city for city in namesakes if not areas.isdisjoint(city.areas)]:
        return _zones_of(there)
    # The gazetteer knows neither "Bali" in "Bali, Indonesia" nor "Ontario" in "London, Ontario".
    region_zones = {city.zone for city in gazetteer.cities_in(areas)} | set(_listed_zones(region))
    town_zones = [*_listed_zones(town), *(city.zone for city in namesakes)]
    return [zone for zone in town_zones if zone in region_zones][:1]


def _region_zones(region: str) -> Sequence[str]:
    """Two letters are not enough: "LA" may be a city, a state or a country."""
    if len(region) <= 2:
        return ()
    cities = gazetteer.cities_in(gazetteer.areas_named(region))
    return _zones_of(cities) or _listed_zones(region)


def _zones_of(cities: Iterable[City]) -> list[str]:
    """One zone for each clock that enough of their people keep, the most populous first."""
    people = Counter[str]()
    for city in cities:
        people[city.zone] += city.population
    by_clock = Counter[str]()
    first_zone: dict[tuple[timedelta | None, ...], str] = {}
    for zone, count in people.most_common():
        by_clock[first_zone.setdefault(_offsets(zone), zone)] += count
    most = max(by_clock.values(), default=0)
    return [zone for zone, count in by_clock.most_common() if count >= most * _RIVAL_SHARE]


def _zones_at(offset: re.Match[str]) -> list[str]:
    """A zone that has the offset all year. IANA has such zones of its own only for whole hours."""
    hours, minutes = int(offset["hours"]), 30 if offset["half"] else int(offset["minutes"] or 0)
    sign = 1 if offset["sign"] == "+" else -1
    if not minutes:
        name = f"utc{sign * hours:+}" if hours else "utc"
        return [zone_names()[name]] if name in zone_names() else []
    wanted = sign * timedelta(hours=hours, minutes=minutes)
    zones = [zone for zone in ("Asia/Kolkata", *_current_zones()) if wanted in _offsets(zone)]
    fixed = [zone for zone in zones if set(_offsets(zone)) == {wanted}]
    return fixed[:1] or zones


@cache
def _offsets(zone: str) -> tuple[timedelta | None, ...]:
    """Its offset on each day of the year to come. Zones that agree in these keep one clock."""
    today = Clock().now().replace(hour=12)
    days = (today + timedelta(days=day) for day in range(366))
    return tuple(day.astimezone(ZoneInfo(zone)).utcoffset() for day in days)


def _advice(text: str) -> str:
    """Suggest a name only for what looks like a slip in typing it."""
    known, typed = (zone_names(), text.lower()) if "/" in text else (_listed(), _key(text))
    alike = [name for name in known if name[0] == typed[:1] and len(name) > 4]
    for name in get_close_matches(typed, alike, n=1, cutoff=_TYPO_LIKENESS):
        return f"Did you mean {known[name]}?"
    return "Name a big city near you, such as Rome."


def _key(text: str) -> str:
    key = _TIME_SUFFIX.sub("", place_key(text))
    return ALIASES.get(key, key)


@cache
def _listed() -> dict[str, str]:
    # Current names come last, so that they win over old ones for the same city.
    names = [*zone_names().values(), *_current_zones()]
    cities = [name for name in names if "/" in name and not name.startswith(_NOT_CITIES)]
    listed = {place_key(name.rpartition("/")[2]): name for name in cities}
    rows = [row.split("\t") for row in tzdata_lines("zoneinfo/zone.tab")]
    for code, country in (row.split("\t") for row in tzdata_lines("zoneinfo/iso3166.tab")):
        zones = [row[2] for row in rows if row[0] == code]
        if len(zones) == 1:
            listed[place_key(country)] = zones[0]
    return {name: zone for name, zone in listed.items() if name not in _NOT_NAMES} | PLACES


def _current_zones() -> list[str]:
    return [row.split("\t")[2] for row in tzdata_lines("zoneinfo/zone.tab")]
