"""Public holidays: whose they are, and what becomes of a slot that falls on one."""

from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import lru_cache
from typing import TYPE_CHECKING, Literal
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.zones import country_of, instant_of, wall_time
from wakeful.core.validation import suggest
from wakeful.scheduler.schedules.base import Trigger
from wakeful.scheduler.schedules.wall_clock import start_of_day

if TYPE_CHECKING:
    from holidays import HolidayBase

OnHoliday = Literal["skip", "before", "after"]
ON_HOLIDAYS = {
    "skip": "not on public holidays in {}",
    "before": "the working day before on public holidays in {}",
    "after": "the working day after on public holidays in {}",
}
_SHORTEST_MOVED_GAP = timedelta(hours=1)
_DAY = timedelta(days=1)
_SEARCHED = 40 * 366 * _DAY
_CODE_OF = {"UK": "GB"}


def check_holidays(how: OnHoliday, shortest_gap: timedelta | None) -> None:
    if shortest_gap is None:
        raise UserError("holidays: it goes with a schedule that repeats at set times.")
    if how != "skip" and shortest_gap < _SHORTEST_MOVED_GAP:
        raise UserError("holidays: times less than an hour apart can be skipped, but not moved.")


def find_region(text: str) -> str:
    """The ISO 3166 code, such as DE or DE-BY, of a code in any letter case or a name."""
    from holidays.registry import COUNTRIES

    country, _, part = text.strip()[:60].replace("_", "-").partition("-")
    country = country.strip().upper()
    codes = {name.upper(): names[1] for names in COUNTRIES.values() for name in names[:3]}
    code = _CODE_OF.get(country) or codes.get(country.replace(" ", ""))
    if code is None:
        raise UserError(
            f"region: no holidays are known for {text[:60]!r}. Use a code such as DE-BY."
        )
    if not part:
        return code
    calendar = calendar_of(code)
    parts = {name: name for name in calendar.subdivisions} | calendar.subdivisions_aliases
    for name, subdivision in parts.items():
        if name.casefold() == part.strip().casefold():
            return f"{code}-{subdivision}"
    choices = [f"{code}-{name}" for name in calendar.subdivisions] or [code]
    raise UserError(f"region: {code} has no part {part!r}. {suggest('', choices)}")


def default_region(own: str | None, zone: ZoneInfo) -> str:
    """A person's own, or else the zone's country."""
    if own:
        return own
    if (country := country_of(zone)) is None:
        raise UserError(
            f"region: {zone.key} is in no one country. Say whose holidays, such as DE-BY."
        )
    return find_region(country)


@lru_cache(maxsize=64)
def calendar_of(region: str) -> "HolidayBase":
    from holidays import country_holidays

    country, _, part = region.partition("-")
    try:
        return country_holidays(country, subdiv=part or None)
    except NotImplementedError:
        raise UserError(f"no holidays are known for {region}") from None


@dataclass(frozen=True)
class HolidayTrigger:
    """Slots on a holiday are dropped, or go to the nearest working day at the same time of day.

    One that lands on another slot is that slot.
    """

    slots: Trigger
    how: OnHoliday
    calendar: "HolidayBase"
    zone: ZoneInfo

    def next_after(self, instant: datetime) -> datetime | None:
        today = self._day_of(instant)
        # Slots may come forward from the days off just before today, and back from those ahead.
        day = self._working_day(today, -_DAY) + _DAY if self.how == "after" else today
        best: datetime | None = None
        last_day = today + _SEARCHED
        while slot := self._first_from(start_of_day(day, self.zone)):
            day = self._day_of(slot)
            if day > last_day:
                break
            landed = self._first_landing(slot, instant)
            if landed and (best is None or landed < best):
                best, last_day = landed, self._day_of(landed)
                if self.how == "before":
                    last_day = self._working_day(last_day, _DAY) - _DAY
            day += _DAY
        return best

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        if self.how != "skip":
            return 0, slot
        midnight = start_of_day(self._day_of(slot) + _DAY, self.zone)
        return self.slots.stretch(slot, min(until, midnight - timedelta.resolution))

    def _first_landing(self, first: datetime, after: datetime) -> datetime | None:
        """The first time after `after` at which a slot of this one's day fires."""
        day = self._day_of(first)
        if day not in self.calendar:
            slot = first if first > after else self.slots.next_after(after)
            return slot if slot and self._day_of(slot) == day else None
        if self.how == "skip":
            return None
        target = self._working_day(day, _DAY if self.how == "after" else -_DAY)
        slot = first
        while slot and self._day_of(slot) == day:
            clock = wall_time(slot, self.zone).time()
            if (landed := instant_of(datetime.combine(target, clock), self.zone)) > after:
                return landed
            slot = self.slots.next_after(slot)
        return None

    def _working_day(self, day: date, step: timedelta) -> date:
        """The nearest one in that direction, not counting the day itself."""
        day += step
        while day in self.calendar or not self.calendar.is_working_day(day):
            day += step
        return day

    def _first_from(self, instant: datetime) -> datetime | None:
        return self.slots.next_after(instant - timedelta.resolution)

    def _day_of(self, instant: datetime) -> date:
        return instant.astimezone(self.zone).date()
