"""A schedule that waits for events."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from wakeful.core.time.durations import describe_duration
from wakeful.scheduler.schedules.base import MAX_MS, BaseSchedule, Trigger

MAX_EVENT_TYPE_LENGTH = 200


def without_stray_spaces(event_type: str) -> str:
    return ".".join(part.strip() for part in event_type.split("."))


@dataclass(frozen=True)
class EventTrigger:
    """Time alone never fires it."""

    def next_after(self, instant: datetime) -> None:
        return None

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        return 0, slot


class EventSchedule(BaseSchedule):
    kind: Literal["event"] = "event"
    event_type: str = Field(max_length=MAX_EVENT_TYPE_LENGTH, pattern=r"^[^\x00-\x1f]+$")
    filters: dict[str, Any] = {}
    debounce_ms: int = Field(0, ge=0, le=MAX_MS)
    cooldown_ms: int = Field(0, ge=0, le=MAX_MS)

    @field_validator("event_type")
    @classmethod
    def _tidy(cls, event_type: str) -> str:
        return without_stray_spaces(event_type) or event_type

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> Trigger:
        return EventTrigger()

    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        words, gap = f"on event {self.event_type}", timedelta(milliseconds=self.cooldown_ms)
        return f"{words}, at most once in {describe_duration(gap)}" if gap else words
