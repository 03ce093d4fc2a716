"""What every kind of schedule has: a description, and a trigger that gives the next slot."""

from abc import abstractmethod
from datetime import UTC, datetime, timedelta
from typing import Protocol, Self
from zoneinfo import ZoneInfo

from wakeful.core.time.durations import MAX_DURATION, in_ms
from wakeful.core.validation import StrictModel

MAX_MS = in_ms(MAX_DURATION)


class Trigger(Protocol):
    def next_after(self, instant: datetime) -> datetime | None:
        """The first slot strictly after the instant, in UTC; None when there are no more."""

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        """As many slots after this one as arithmetic can tell: their number, and the last."""


def upcoming(trigger: Trigger, after: datetime, count: int) -> list[datetime]:
    """The next slots, or as many of them as there are."""
    slots: list[datetime] = []
    while len(slots) < count and (slot := trigger.next_after(slots[-1] if slots else after)):
        slots.append(slot)
    return slots


def count_slots(trigger: Trigger, first: datetime, until: datetime) -> tuple[int, datetime]:
    """How many slots lie from the slot `first` up to and including `until`, and the last one."""
    count, last, until = 0, first.astimezone(UTC), until.astimezone(UTC)
    slot: datetime | None = last
    while slot and (slot <= until or not count):
        more, last = trigger.stretch(slot, until) if slot < until else (0, slot)
        count += 1 + more
        slot = trigger.next_after(last)
    return count, last


class BaseSchedule(StrictModel):
    def counts_from(
        self, zone: ZoneInfo, set_at: datetime, starts: datetime | None, done_at: datetime | None
    ) -> datetime:
        """The anchor, given when the schedule was set, when it starts and when it was last done."""
        return set_at

    def carried_over(
        self, old: "BaseSchedule", zone: ZoneInfo, set_at: datetime, next_slot: datetime | None
    ) -> datetime | None:
        """When to count it as set, if it only adjusts the old schedule and should keep in step."""
        return None

    @abstractmethod
    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        """The anchor is the moment from which intervals, rules and delays count."""

    @abstractmethod
    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        """In words, without the zone's name. With no anchor, as if it were set now."""

    def resolved(self, zone: ZoneInfo, now: datetime) -> Self:
        """The form to store, which no longer depends on when it was said."""
        return self

    def caution(self) -> str | None:
        """How it differs from what its author probably meant."""
        return None

    def shortest_gap(self) -> timedelta | None:
        """The least time between two slots, if it repeats."""
        return None

    @property
    def uses_clock_time(self) -> bool:
        """Whether a wrong zone would make it fire at a wrong time of day."""
        return False

    @property
    def names_seconds(self) -> bool:
        """Whether its slots' seconds were chosen, and are not just those of when it was set."""
        return False

    @property
    def is_countdown(self) -> bool:
        """Whether it fires once, after a delay."""
        return False

    @property
    def waits_for_done(self) -> bool:
        """Whether pressing Done moves its slots."""
        return False
