"""Exceptions to a schedule: nothing before its start, and slots that were skipped or moved."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import lru_cache

from pydantic import AwareDatetime, Field

from wakeful.core.validation import StrictModel
from wakeful.scheduler.schedules.base import Trigger


@dataclass(frozen=True)
class StartingTrigger:
    slots: Trigger
    starts: datetime

    def next_after(self, instant: datetime) -> datetime | None:
        return self.slots.next_after(max(instant, self.starts - timedelta.resolution))

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        return self.slots.stretch(slot, until)


class Skip(StrictModel):
    """The slots from `first` to `last`, which may be one."""

    first: AwareDatetime
    last: AwareDatetime
    slots: int = Field(1, ge=1, lt=2**31)


class Move(StrictModel):
    slot: AwareDatetime
    to: AwareDatetime
    skipped: bool = False
    """It was then skipped at its new time."""


class Overrides(StrictModel):
    skips: tuple[Skip, ...] = ()
    moves: tuple[Move, ...] = ()

    def __len__(self) -> int:
        return len(self.skips) + len(self.moves)

    def since(self, moment: datetime) -> "Overrides":
        """Without those that lie wholly before that moment."""
        return Overrides(
            skips=tuple(skip for skip in self.skips if skip.last >= moment),
            moves=tuple(move for move in self.moves if max(move.slot, move.to) >= moment),
        )

    def has_begun_beyond(self, earlier: "Overrides", now: datetime) -> bool:
        """Whether one that was added to the earlier ones has had its effect."""
        skips = (skip.last for skip in self.skips if skip not in earlier.skips)
        moves = (
            min(move.slot, move.to)
            for move in self.moves
            if move not in earlier.moves and not move.skipped
        )
        return any(moment <= now for moment in (*skips, *moves))

    def shifted(self, shift: Callable[[datetime], datetime], now: datetime) -> "Overrides":
        """A moved slot that has come stays in the past."""

        def new_time(to: datetime) -> datetime:
            return shift(to) if to > now else min(shift(to), to)

        return Overrides(
            skips=tuple(
                Skip(first=shift(skip.first), last=shift(skip.last), slots=skip.slots)
                for skip in self.skips
            ),
            moves=tuple(
                Move(slot=shift(move.slot), to=new_time(move.to), skipped=move.skipped)
                for move in self.moves
            ),
        )

    def as_json(self) -> str | None:
        return self.model_dump_json(exclude_defaults=True) if self else None


@lru_cache(maxsize=256)
def read_overrides(text: str | None) -> Overrides:
    return Overrides.parse_json(text) if text else Overrides()


class OverriddenTrigger:
    def __init__(self, slots: Trigger, overrides: Overrides) -> None:
        self._slots = slots
        self._added = [move.to for move in overrides.moves if not move.skipped]
        self._removed = sorted(
            [(skip.first, skip.last) for skip in overrides.skips]
            + [(move.slot, move.slot) for move in overrides.moves]
        )

    def next_after(self, instant: datetime) -> datetime | None:
        slot = self._slots.next_after(instant)
        for first, last in self._removed:
            if slot and first <= slot <= last:
                slot = self._slots.next_after(last)
        return min((one for one in (slot, *self._added) if one and one > instant), default=None)

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        if slot in self._added:
            return 0, slot
        changes = (*self._added, *(first for first, _ in self._removed))
        before = [change - timedelta.resolution for change in changes if change > slot]
        return self._slots.stretch(slot, min([until, *before]))
