"""Works out when a job is next due, and stops one from firing."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tortoise.queryset import QuerySet

from wakeful.core.db.database import Database
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError, about_field
from wakeful.core.time.moments import describe_moment, iso, require_future
from wakeful.core.time.zones import instant_of, same_time_in, wall_time
from wakeful.scheduler import queries
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.moment import read_end, read_moment, read_start
from wakeful.scheduler.tables import HeldEvent, Job, PauseKind, Run, Status

PLAN_COLUMNS = ("next_run_at", "due_at", "event_type")
PAUSE_COLUMNS = ("enabled", "pause_kind", "paused_reason", "paused_until")
LONGEST_LEAD = timedelta(minutes=30)
_UNMEASURED_RUN_SECS = 60.0
_EVER = datetime.fromisoformat("1970-01-01T00:00:00Z")

PAUSED = "The job was paused."
REMOVED = "The job was removed."
CHANGED = "The job was changed before this result was due."


class Pause(NamedTuple):
    kind: PauseKind
    reason: str | None = None
    until: datetime | None = None


def pin_times(spec: JobSpec, zone: ZoneInfo, now: datetime, old: JobSpec | None = None) -> JobSpec:
    """Make "in 30m" and local times absolute. A past one is refused, unless it is not new."""
    pinned: dict[str, object] = {}
    if not old or spec.schedule != old.schedule:
        with about_field("schedule"):
            pinned["schedule"] = spec.schedule.resolved(zone, now)
    if spec.starts and not (old and spec.starts == old.starts):
        with about_field("starts"):
            pinned["starts"] = iso(read_start(spec.starts, zone, now))
    if spec.until and not (old and spec.until == old.until):
        with about_field("until"):
            until = read_end(spec.until, zone, now)
            if not (old and until == old.ends_at):
                require_future(until, zone, now)
        pinned["until"] = iso(until)
    return spec.model_copy(update=pinned)


def end_of_pause(words: str, zone: ZoneInfo, now: datetime) -> datetime:
    """A day alone means as that day begins."""
    with about_field("paused_until"):
        end = read_start(words, zone, now)
        if end <= now:
            raise UserError(f"{describe_moment(end, zone, now)} is not in the future.")
    return end


def define(job: Job, spec: JobSpec) -> None:
    """Store a spec whose times are pinned. Whether the job is paused is kept apart from it."""
    data = spec.as_data()
    data.pop("enabled", None)
    data.pop("paused_until", None)
    job.name, job.definition = spec.name, json.dumps(data, ensure_ascii=False)


def plan_afresh(job: Job, now: datetime) -> None:
    """For a new schedule. A one-shot that is just past still fires."""
    if job.spec.is_one_shot:
        job.fired_at = None
    plan_again(job, now)


def plan_again(job: Job, now: datetime) -> None:
    """For a job that could not fire for a while. A one-shot that has yet to fire still does."""
    is_owed = not job.invalid and not job.fired_at and job.spec.is_one_shot
    plan_after(job, _EVER if is_owed else now)


def plan_from(job: Job, slot: datetime) -> None:
    plan_after(job, slot - timedelta.resolution)


def plan_after(job: Job, instant: datetime) -> None:
    job.next_run_at = job.event_type = None
    if (job.enabled or job.paused_until) and not job.invalid and not is_used_up(job):
        events, end = job.spec.events, job.spec.ends_at
        if events is None:
            job.next_run_at = _next_slot(job, instant)
        elif job.enabled and not (end and instant > end):
            job.event_type = events.event_type.lower()
    plan_start(job)


def _next_slot(job: Job, instant: datetime) -> datetime | None:
    """A pause with an end drops the slots within it. A one-shot waits for that end instead."""
    resumes, end = job.paused_until, job.spec.ends_at
    waits = job.spec.is_one_shot and job.spec.missed != "skip"
    if resumes and not waits:
        instant = max(instant, resumes - timedelta.resolution)
    slot = job.trigger.next_after(instant)
    if slot is None or (end and slot > end):
        return None
    return max(slot, resumes or slot)


def plan_start(job: Job) -> None:
    if job.paused_until:
        job.due_at = job.paused_until
    elif not job.event_type:  # An event job's due time comes from the events that it holds.
        job.due_at = job.next_run_at and job.next_run_at - lead_time(job)


def lead_time(job: Job) -> timedelta:
    """How early a `ready_by` job starts: its measured run time and a margin."""
    spec = job.spec
    if not spec.ready_by or spec.is_instant:
        return timedelta()
    measured = _UNMEASURED_RUN_SECS if job.run_secs is None else job.run_secs
    gap = spec.schedule.shortest_gap() or timedelta.max
    return min(timedelta(seconds=measured * 1.5 + 2), gap / 2, LONGEST_LEAD)


def move_to_zone(job: Job, zone: ZoneInfo, now: datetime) -> None:
    """Keep the job's times of day. A one-shot that this would put in the past stays as it is.

    One that was set before any zone was known never had a right time, so it is read again.
    """
    old_zone, job.zone = job.zone, zone.key
    said_as, job.said_as = job.said_as, None
    if (spec := job.readable_spec) is None:
        return
    if not spec.is_one_shot:
        with suppress(ValueError, ZoneInfoNotFoundError):
            shift_times(job, ZoneInfo(old_zone), zone, now)
        plan_after(job, now)
    elif job.at_clock_time and not job.has_ended and (at := job.trigger.next_after(_EVER)):
        with suppress(ValueError, ZoneInfoNotFoundError):
            if said_as:
                at = _as_meant(said_as, zone, job.anchor)
            else:
                at = same_time_in(at, ZoneInfo(old_zone), zone)
                require_future(at, zone, now)
            moved = OneShotSchedule(at=at.isoformat()).resolved(zone, at)
            define(job, spec.model_copy(update={"schedule": moved}))
            plan_afresh(job, now)


def shift_times(job: Job, old_zone: ZoneInfo, zone: ZoneInfo, now: datetime) -> None:
    """Keep every time that decides a repeating job's slots where it is on the wall clock."""
    spec, shift = job.spec, partial(same_time_in, zone=old_zone, other=zone)
    if not spec.follows_clock:
        return
    for column in ("anchor", "done_at", "paused_until", "passed_until"):
        if moment := getattr(job, column):
            setattr(job, column, shift(moment))
    job.overrides_json = job.overrides.shifted(shift, now).as_json()
    if bounds := shifted_bounds(spec, old_zone, zone):
        define(job, spec.model_copy(update=bounds))


def shifted_bounds(spec: JobSpec, old_zone: ZoneInfo, zone: ZoneInfo) -> dict[str, str]:
    """Its `starts` and `until`, if it has them, at the same time of day in the other zone."""
    bounds = {"starts": spec.starts_at, "until": spec.ends_at}
    return {name: iso(same_time_in(at, old_zone, zone)) for name, at in bounds.items() if at}


def _as_meant(words: str, zone: ZoneInfo, said_at: datetime) -> datetime:
    """Nobody means a time that had passed as they spoke, but the next day's."""
    at = read_moment(words, zone, said_at)
    return at if at > said_at else instant_of(wall_time(at, zone) + timedelta(days=1), zone)


def is_used_up(job: Job) -> bool:
    return job.spec.max_runs is not None and job.runs_made >= job.spec.max_runs


def set_pause(job: Job, why: Pause | None) -> None:
    """In memory only. None ends the pause."""
    job.enabled = why is None
    job.pause_kind = why.kind.value if why else None
    job.paused_reason, job.paused_until = (why.reason, why.until) if why else (None, None)


def coming_skip_records(job: Job, now: datetime) -> QuerySet[Run]:
    """They hold no `slot`, so that one left behind could never keep a real slot from firing."""
    return Run.filter(job_id=job.id, status=Status.SKIPPED.value, slot=None, scheduled_for__gt=now)


async def pause(db: Database, outbox: Outbox, job: Job, why: Pause, now: datetime) -> None:
    await _cancel_waiting(db, outbox, job, PAUSED, now)
    set_pause(job, why)
    if why.until:
        plan_again(job, now)
    else:
        plan_after(job, now)  # This reads no definition, which may be damaged.
    await db.save([job], *PAUSE_COLUMNS, *PLAN_COLUMNS)
    db.signal(Topic.JOBS)


async def remove(db: Database, outbox: Outbox, job: Job, now: datetime) -> None:
    """Its history stays. What it has yet to send is cancelled."""
    await outbox.withdraw_results(job.id, REMOVED)
    await make_way(db, outbox, job, now)


async def make_way(db: Database, outbox: Outbox, job: Job, now: datetime) -> None:
    """Remove a job whose name is wanted for another. Its results still go out."""
    await _cancel_waiting(db, outbox, job, REMOVED, now)
    await HeldEvent.filter(job_id=job.id).delete()
    if job.overrides_json:
        await coming_skip_records(job, now).delete()
    await Job.filter(id=job.id).delete()


async def withdraw_early_run(
    db: Database, outbox: Outbox, job: Job, reason: str, now: datetime
) -> None:
    """Take back a `ready_by` run whose slot is still to come, and give the job that slot again.

    A command that has started is left alone, because none runs twice for one slot.
    """
    if not job.fired_at or now - job.fired_at > LONGEST_LEAD:
        return
    early = await db.rows(Run, queries.LOCK_EARLY_RUNS, job_id=job.id, after=max(now, job.fired_at))
    for run in early:
        has_result = run.is_active or run.status == Status.SUCCEEDED
        if has_result and not (run.started_at and run.request.action.command):
            await run_states.withdraw(db, run, reason, now)
            await outbox.withdraw(run.id)
            job.runs_made, job.fired_at = job.runs_made - 1, None
            plan_from(job, run.scheduled_for)
            await db.save([job], "runs_made", "fired_at", *PLAN_COLUMNS)


async def _cancel_waiting(
    db: Database, outbox: Outbox, job: Job, reason: str, now: datetime
) -> None:
    """A run that is under way finishes; those that wait, and repeats of reminders, do not."""
    await withdraw_early_run(db, outbox, job, reason, now)
    waiting = Run.filter(job_id=job.id, status=Status.QUEUED.value)
    await run_states.cancel(db, waiting.exclude(cause=Cause.MANUAL.value), reason, now)
    await outbox.stop_following(job.id)
