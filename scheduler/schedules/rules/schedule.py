"""An RFC 5545 recurrence rule in a time zone. Clock changes are as for cron's fixed times."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import Field, field_validator

from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.base import BaseSchedule
from wakeful.scheduler.schedules.rules.parts import MAX_RULE_LENGTH, Frequency, read_rule, tidy_rule
from wakeful.scheduler.schedules.rules.recurrence import Recurrence, natural_start, recurrence
from wakeful.scheduler.schedules.rules.words import describe_rule, rule_caution
from wakeful.scheduler.schedules.wall_clock import (
    SECOND,
    next_at_fixed_time,
    rest_of_day,
    start_of_day,
)

_ANY_START = datetime.fromisoformat("2000-01-01")


@dataclass(frozen=True)
class RuleTrigger:
    times: Recurrence
    zone: ZoneInfo

    @property
    def end(self) -> datetime | None:
        last = self.times.rule.until or self.times.last
        return instant_of(last, self.zone) if last and last.tzinfo is None else last

    def next_after(self, instant: datetime) -> datetime | None:
        instant, end = instant.astimezone(UTC).replace(microsecond=0), self.end
        if end and instant >= end:
            return None
        slot = next_at_fixed_time(self.times.next_after, self.zone, instant)
        return None if slot and end and slot > end else slot

    def stretch(self, slot: datetime, until: datetime) -> tuple[int, datetime]:
        seconds = self.times.seconds_on(slot.astimezone(self.zone).date())
        return rest_of_day(seconds, self.zone, slot, min(until, self.end or until))


class RuleSchedule(BaseSchedule):
    kind: Literal["rrule"] = "rrule"
    rule: str = Field(max_length=MAX_RULE_LENGTH)

    @field_validator("rule")
    @classmethod
    def _check(cls, rule: str) -> str:
        read_rule(rule)
        return tidy_rule(rule)

    def counts_from(
        self, zone: ZoneInfo, set_at: datetime, starts: datetime | None, done_at: datetime | None
    ) -> datetime:
        """The rule's DTSTART."""
        now = wall_time(set_at, zone).replace(microsecond=0)
        return starts or instant_of(natural_start(read_rule(self.rule), now), zone)

    def carried_over(
        self, old: BaseSchedule, zone: ZoneInfo, set_at: datetime, next_slot: datetime | None
    ) -> datetime | None:
        """Another time of day must not make "every other Friday" the other Fridays."""
        if not (isinstance(old, RuleSchedule) and next_slot):
            return None
        before, rule = read_rule(old.rule), read_rule(self.rule)
        same_days = (before.frequency, before.interval, before.days) == (
            rule.frequency,
            rule.interval,
            rule.days,
        )
        if not (same_days and rule.hours and rule.frequency >= Frequency.DAILY):
            return None
        if rule.interval == 1 and rule.completed_from(_ANY_START).days == rule.days:
            return None  # Its days do not depend on its start.
        return start_of_day(next_slot.astimezone(zone).date(), zone) - SECOND

    def trigger(self, zone: ZoneInfo, anchor: datetime) -> RuleTrigger:
        start = wall_time(anchor, zone).replace(microsecond=0)
        return RuleTrigger(recurrence(read_rule(self.rule), start), zone)

    def describe(self, zone: ZoneInfo, now: datetime, anchor: datetime | None = None) -> str:
        trigger = self.trigger(zone, anchor or self.counts_from(zone, now, None, None))
        rule = trigger.times.rule
        words = describe_rule(rule)
        if rule.until and trigger.end:
            return f"{words}, until {describe_moment(trigger.end, zone, now)}"
        return words

    def caution(self) -> str | None:
        return rule_caution(read_rule(self.rule))

    def shortest_gap(self) -> timedelta:
        return recurrence(read_rule(self.rule), _ANY_START).shortest_gap()

    @property
    def names_seconds(self) -> bool:
        return True

    @property
    def uses_clock_time(self) -> bool:
        rule = read_rule(self.rule)
        names_days = any(rule.days._replace(week_start=0))
        return rule.frequency >= Frequency.DAILY or bool(rule.hours) or names_days
