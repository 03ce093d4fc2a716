"""Turns due jobs into run records. The caller's transaction also advances the jobs."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from zoneinfo import ZoneInfoNotFoundError

from wakeful.core.db.database import Database
from wakeful.core.db.fields import UNREADABLE
from wakeful.core.db.signals import Topic
from wakeful.core.time.moments import describe_moment
from wakeful.scheduler import queries
from wakeful.scheduler.events.holding import Batch, plan_release, take_batches
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.spec import Action
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.schedules.base import count_slots
from wakeful.scheduler.tables import Job, Run, Status

TOO_LATE = timedelta(minutes=5)
_NO_EVENTS = Batch()
_SKIPPED_ON_REQUEST = "It was skipped on request."
_STILL_ACTIVE = "The previous run was still active."


def request_of(job: Job, batch: Batch = _NO_EVENTS) -> RunRequest:
    spec = job.spec
    return RunRequest(
        action=spec,
        tools=tuple(job.grant.split()),
        origin=job.origin,
        session=job.wakes,
        approved=job.approved,
        untrusted=bool(batch.events or job.untrusted),
        named_hosts=None if job.named_hosts is None else tuple(job.named_hosts.split()),
        addressed_at=job.audience_chosen_at,
        depth=max(job.depth, batch.depth),
        ancestors=job.ancestors,
        chain=batch.chain,
        listens=spec.events is not None,
        events=batch.events,
    )


def new_run(job: Job, cause: Cause, at: datetime, batch: Batch = _NO_EVENTS) -> Run:
    spec = job.spec
    return Run(
        job_id=job.id,
        job_name=job.name,
        author=job.author,
        cause=cause.value,
        order_json=request_of(job, batch).as_json(),
        scheduled_for=at,
        ready_at=at,
        lane=job.wakes or (job.lane if spec.mode == "exclusive" else None),
        limited=not spec.is_instant,
    )


async def fire(db: Database, outbox: Outbox, jobs: Sequence[Job], now: datetime) -> None:
    """Record the runs of those among these locked jobs that are due, and plan their next."""
    due = [job for job in jobs if job.due_at and job.due_at <= now]
    if not due:
        return
    busy, runs = await _busy_lanes(db, due), []
    for job in due:
        try:
            if job.paused_until and not await _resume(db, job, now):
                continue
            if job.event_type:
                runs += await _event_runs(db, job, now)
            else:
                runs += _slot_runs(job, now, is_busy=job.lane in busy)
        except (ValueError, KeyError, OverflowError) as error:  # Its definition, zone or times.
            runs.append(await _stop_unreadable(db, outbox, job, error, now))
    # A slot that has its record already, because the clock stepped back, gets no second one.
    await db.insert(runs)
    await db.save(due, *planning.PLAN_COLUMNS, "runs_made", "fired_at")
    db.signal(Topic.QUEUED)


async def record_skips(db: Database, job: Job, now: datetime) -> None:
    """Make the records of the skips that are still to come agree with the job's."""
    wanted = {skip.first: skip.slots for skip in job.overrides.skips if skip.first > now}
    recorded = await planning.coming_skip_records(job, now)
    stale = [run.id for run in recorded if wanted.pop(run.scheduled_for, None) is None]
    if stale:
        await Run.filter(id__in=stale).delete()
    for first, slots in wanted.items():
        run = _skipped(new_run(job, Cause.SLOT, first), _SKIPPED_ON_REQUEST, now)
        run.slots = slots
        await db.insert([run])
    if stale or wanted:
        db.signal(Topic.FINISHED)


async def _resume(db: Database, job: Job, now: datetime) -> bool:
    """End a pause whose time is up, and say whether the job is due as well."""
    assert job.paused_until
    since = job.paused_until - timedelta.resolution
    planning.set_pause(job, None)
    job.permanent_failures = 0
    planning.plan_again(job, since)
    await plan_release(db, job, now)
    await db.save([job], *planning.PAUSE_COLUMNS, "permanent_failures")
    db.signal(Topic.JOBS)
    return job.due_at is not None and job.due_at <= now


async def _busy_lanes(db: Database, jobs: Sequence[Job]) -> set[str]:
    rows = await db.query(queries.BUSY_LANES, lanes=[job.lane for job in jobs])
    return {row["lane"] for row in rows}


async def _event_runs(db: Database, job: Job, now: datetime) -> list[Run]:
    planning.plan_after(job, now)
    runs = []
    async for batch in take_batches(db, job, now):
        runs.append(new_run(job, Cause.EVENT, now, batch))
        job.runs_made += 1
        planning.plan_after(job, now)
    return runs


def _slot_runs(job: Job, now: datetime, *, is_busy: bool) -> list[Run]:
    """Records for every slot that is due. Only the latest can run."""
    spec, first = job.spec, job.next_run_at
    if first is None or UNREADABLE in (first, job.anchor, job.due_at):
        raise ValueError("one of its times is damaged")
    count, last = count_slots(job.trigger, first, min(now, spec.ends_at or now))
    runs = []
    if spec.missed == "skip" and now - last > TOO_LATE:
        runs.append(_skipped(_record(job, last, count, now), _missed(job, first, now), now))
    elif is_busy and not (spec.is_one_shot or spec.is_instant):
        runs.append(_skipped(_record(job, last, count, now), _STILL_ACTIVE, now))
    else:
        if spec.missed == "skip" and count > 1:
            missed, before = count_slots(job.trigger, first, last - timedelta.resolution)
            runs.append(_skipped(_record(job, before, missed, now), _missed(job, first, now), now))
            count = 1
        runs.append(_record(job, last, count, now))
        job.runs_made += 1
    job.fired_at = now
    planning.plan_after(job, max(last, now))
    return runs


def _record(job: Job, slot: datetime, slots: int, now: datetime) -> Run:
    run = new_run(job, Cause.ONE_SHOT if job.spec.is_one_shot else Cause.SLOT, slot)
    run.slot, run.slots, run.ready_at = slot, slots, min(slot, now)
    return run


def _missed(job: Job, first: datetime, now: datetime) -> str:
    return (
        f"Missed from {describe_moment(first, job.tz, now)} on, and the job skips what is missed."
    )


def _skipped(run: Run, reason: str, now: datetime) -> Run:
    run_states.finish(run, Status.SKIPPED, now)
    run.reason = reason
    return run


async def _stop_unreadable(
    db: Database, outbox: Outbox, job: Job, error: Exception, now: datetime
) -> Run:
    """Flag the job, tell the owner, and give the record of why it did not run."""
    job.invalid = f"What is stored of it cannot be read ({error}). Update or remove it."
    job.paused_until = job.overrides_json = None
    if isinstance(error, ZoneInfoNotFoundError):
        job.zone, job.at_clock_time = "UTC", False  # So that it can be listed.
    planning.plan_after(job, now)
    await db.save([job], "invalid", "zone", "at_clock_time", "paused_until", "overrides_json")
    await outbox.tell_owner(f"Job “{job.name}” is stopped. {job.invalid}")
    run = Run(
        job_id=job.id,
        job_name=job.name,
        author=job.author,
        cause=Cause.SLOT.value,
        order_json=RunRequest(action=Action(say=job.invalid), tools=()).as_json(),
        scheduled_for=now,
    )
    return _skipped(run, job.invalid, now)
