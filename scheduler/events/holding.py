"""Debounce, cooldown and backlog. They hold a job's events in the database and never drop one."""

from collections.abc import AsyncIterator
from datetime import datetime, timedelta
from typing import NamedTuple

from wakeful.core.db.database import Database
from wakeful.core.db.fields import as_instant
from wakeful.scheduler import queries
from wakeful.scheduler.runs.request import Chain, SeenEvent
from wakeful.scheduler.tables import HeldEvent, Job, Run

EVENTS_A_RUN = 20
_LONGEST_DEBOUNCE = 10
# Each claim passes over the runs that wait in a lane, so a longer backlog stays held.
MOST_QUEUED = 200
_WAIT_FOR_ROOM = timedelta(seconds=0.2)


class Batch(NamedTuple):
    """The events of one run. It continues the longest chain among them."""

    events: tuple[SeenEvent, ...] = ()
    depth: int = 0
    chain: Chain | None = None


def new_event_moves_release(job: Job) -> bool:
    return job.due_at is None or bool(job.spec.events and job.spec.events.debounce_ms)


async def plan_release(db: Database, job: Job, now: datetime) -> None:
    """Set when the timer is to make a run of what the job holds."""
    schedule = job.spec.events if job.event_type else None
    if schedule is None:
        return
    (row,) = await db.query(queries.HELD_SPAN, job_id=job.id)
    oldest, newest = as_instant(row["oldest"]), as_instant(row["newest"])
    if oldest is None or newest is None:
        job.due_at = None
        return
    job.due_at = now
    if debounce := timedelta(milliseconds=schedule.debounce_ms):
        job.due_at = min(newest + debounce, oldest + debounce * _LONGEST_DEBOUNCE)
    if job.fired_at:
        job.due_at = max(job.due_at, job.fired_at + timedelta(milliseconds=schedule.cooldown_ms))


async def take_batches(db: Database, job: Job, now: datetime) -> AsyncIterator[Batch]:
    """The events of each run to make now. It ends when the job does."""
    schedule = job.spec.events
    assert schedule
    gathers = schedule.debounce_ms or schedule.cooldown_ms
    room = MOST_QUEUED - await Run.filter(lane=job.lane).count()
    if room < MOST_QUEUED / 2:
        job.due_at = now + _WAIT_FOR_ROOM
        return
    held = HeldEvent.filter(job_id=job.id)
    rows = await held.order_by("id").limit(EVENTS_A_RUN if gathers else room)
    for batch in [rows] if gathers and rows else [[row] for row in rows]:
        if job.event_type:
            job.fired_at = now
            events = tuple(SeenEvent.parse_json(row.event_json) for row in batch)
            deepest = max(batch, key=lambda row: row.depth)
            chain = Chain.parse_json(deepest.chain_json) if deepest.chain_json else None
            yield Batch(events, deepest.depth, chain)
    await held.filter(id__in=[row.id for row in rows]).delete()
    await plan_release(db, job, now)
