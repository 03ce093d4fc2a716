"""A job's schedule and state in words."""

from datetime import datetime
from typing import NamedTuple

from wakeful.core.time.moments import describe_moment
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.tables import Job


class Notice(NamedTuple):
    """Plain text that the code wrote, and its buttons."""

    text: str
    buttons: list[Button] = []


def next_times(job: Job, most: int, end: datetime | None = None) -> list[datetime]:
    if (spec := job.readable_spec) is None:
        return []
    most = min(most, spec.max_runs - job.runs_made) if spec.max_runs else most
    end = min(filter(None, (end, spec.ends_at)), default=None)
    slots: list[datetime] = []
    slot, trigger = job.next_run_at, job.trigger
    while slot and len(slots) < most and slot <= (end or slot):
        slots.append(slot)
        slot = None if spec.is_one_shot else trigger.next_after(slot)
    return slots


def describe_schedule(job: Job, now: datetime) -> str:
    spec = job.readable_spec
    return spec.describe_timing(job.tz, job.counts_from, now) if spec else "unreadable"


def describe_state(job: Job, now: datetime) -> str:
    """Its next time, or why it has none."""
    if job.problem:
        return f"invalid: {job.problem}"
    if job.paused_until:
        words = f"paused until {describe_moment(job.paused_until, job.tz, now)}"
        if job.next_run_at:
            return f"{words}, next {describe_moment(job.next_run_at, job.tz, now)}"
        return words if job.spec.events else f"{words}, and it has no time after that"
    if not job.enabled:
        return f"paused: {job.paused_reason}" if job.paused_reason else "paused"
    if job.next_run_at:
        return f"next {describe_moment(job.next_run_at, job.tz, now)}"
    return "waiting for an event" if job.event_type else "ended"
