"""Moves what is stored when Wakeful's time is corrected.

A wait keeps what was left of it, and a time of day stays that time of day.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, TypeVar
from zoneinfo import ZoneInfoNotFoundError

from tortoise.expressions import Q
from tortoise.queryset import QuerySet

from wakeful.core.db.database import Database
from wakeful.core.db.fields import UNREADABLE, Table
from wakeful.core.tables import Profile
from wakeful.core.time.moments import iso
from wakeful.scheduler.events.holding import plan_release
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.tables import (
    ACTIVE,
    BulkChange,
    Delivery,
    DeliveryStatus,
    Event,
    HeldEvent,
    Job,
    Run,
    Status,
)
from wakeful.scheduler.timekeeping.timeline import EARLIEST, SMALL

_Row = TypeVar("_Row", bound=Table)
_DAY = timedelta(days=1)
_ROWS_AT_ONCE = 500
_JOB_STAMPS = ("created_at", "addressed_at", "announced_at")
_JOB_COLUMNS = (
    "definition",
    "anchor",
    "done_at",
    "fired_at",
    "overrides_json",
    "passed_until",
    *_JOB_STAMPS,
)
_TOO_EARLY = "The clock was wrong, so it was not due. It runs again when it is."


@dataclass(frozen=True)
class Correction:
    """Use it in a transaction."""

    db: Database
    was: datetime
    by: timedelta
    since: datetime
    """What was set from then up to `was` was set by the time that is being corrected."""
    since_delivery: int
    is_certain: bool
    """The old time is known to have been wrong. Otherwise this may be the mistake."""
    reached: datetime | None = None
    """Slots up to then have had their turn."""
    is_of_jobs: bool = False
    """It was found by a job that is dated in the future."""

    @property
    def now(self) -> datetime:
        return self.was + self.by

    @property
    def goes_back(self) -> bool:
        return self.by < timedelta()

    def covers(self, moment: datetime | None) -> bool:
        return moment is not None and moment != UNREADABLE and self.since <= moment <= self.was

    def is_misdated(self, moment: datetime | None) -> bool:
        """Whether nothing can have happened at that time."""
        return bool(moment and self.covers(moment) and not EARLIEST <= moment <= self.now)

    async def move(self, rows: QuerySet[Any], *columns: str) -> None:
        found = await rows.select_for_update()
        for row in found:
            for column in columns:
                if (moment := getattr(row, column)) and moment != UNREADABLE:
                    setattr(row, column, moment + self.by)
        await self.db.save(found, *columns)

    async def move_set(self, rows: QuerySet[Any], column: str) -> None:
        """For a moment from which a wait is counted."""
        await self.move(rows.filter(_between(column, self.since, self.was)), column)

    def misdated(self, table: type[_Row], column: str) -> QuerySet[_Row] | None:
        """The history that cannot be true, if there can be any."""
        if self.was < EARLIEST:
            return table.filter(_between(column, self.since, self.was))
        if self.goes_back and self.is_certain:
            return table.filter(_between(column, self.now, self.was))
        return None

    async def redate(self, table: type[Table], column: str, *along: str) -> None:
        if (rows := self.misdated(table, column)) is not None:
            await self.move(rows, column, *along)


Correct = Callable[[Correction], Awaitable[object]]
"""Moves what another part has stored."""


async def correct(correction: Correction, outbox: Outbox, others: Sequence[Correct]) -> None:
    if correction.goes_back and correction.is_certain:
        await _give_back_slots(correction, outbox)
    if correction.goes_back:  # When their time comes, it must not find them used.
        await Run.filter(_between("slot", correction.now + _DAY, correction.was)).update(slot=None)
    await correction.move_set(HeldEvent.all(), "held_at")
    await _correct_jobs(correction)
    await _correct_runs(correction)
    await _correct_deliveries(correction)
    await correction.redate(Profile, "left_out_at")
    await correction.redate(Event, "received_at")
    await correction.redate(BulkChange, "made_at")
    for other in others:
        await other(correction)


async def free_stragglers(was: datetime, now: datetime) -> None:
    """After going far back: a write that waited for that correction still has the old time."""
    first, last = was - SMALL, was + SMALL
    pending = Delivery.filter(status=DeliveryStatus.PENDING.value)
    await pending.filter(retry_at__gte=first).update(retry_at=now)
    await pending.filter(_between("release_at", first, last), is_repeat=False).update(
        release_at=now
    )
    queued = Run.filter(status=Status.QUEUED.value)
    await queued.filter(_between("ready_at", first, last)).update(ready_at=now)


def _between(column: str, first: datetime, last: datetime) -> Q:
    bounds: dict[str, Any] = {f"{column}__gte": first, f"{column}__lte": last}
    return Q(**bounds)


async def _give_back_slots(correction: Correction, outbox: Outbox) -> None:
    """A slot that fired early stays fired, unless nobody saw it or it was over a day early."""
    now = correction.now
    early = Run.filter(_between("slot", now + timedelta.resolution, correction.was))
    for run in await early.select_for_update():
        assert run.slot
        job = await Job.filter(id=run.job_id).select_for_update().first()
        if job is None or job.problem or _moves_along(job, correction):
            continue
        if run.slot > now + _DAY or await _is_unseen(run, job):
            job.runs_made = max(job.runs_made - (run.status != Status.SKIPPED), 0)
            job.fired_at = None
            planning.plan_again(job, now)
            await correction.db.save([job], "runs_made", "fired_at", *planning.PLAN_COLUMNS)
            await outbox.withdraw(run.id)
            await run_states.withdraw(correction.db, run, _TOO_EARLY, correction.was)


async def _is_unseen(run: Run, job: Job) -> bool:
    if run.status == Status.SKIPPED or not run.started_at:
        return True
    shown = Q(status=DeliveryStatus.SENT.value) | Q(parts_sent__gt=0)
    return job.spec.is_instant and not await Delivery.exists(shown, run_id=run.id)


def _concerned_jobs(correction: Correction) -> Q:
    """Only going far back concerns them all. An outage, which looks like a leap, concerns none."""
    if correction.by < -SMALL:
        return Q()
    columns = ("anchor", "done_at", "fired_at", *_JOB_STAMPS)
    touched = [_between(column, correction.since, correction.was) for column in columns]
    holding = Q(event_type__isnull=False, due_at__isnull=False)
    which = Q(*touched, holding, join_type="OR")
    if correction.by > SMALL:
        return which | Q(next_run_at__lt=correction.reached) if correction.reached else which
    repeating = Q(definition__contains='"interval"') | Q(definition__contains='"after_done"')
    return which & (repeating | Q(is_countdown=True) | Q(event_type__isnull=False))


async def _correct_jobs(correction: Correction) -> None:
    which, last_id = _concerned_jobs(correction), 0
    while (
        jobs := await Job.filter(which, id__gt=last_id)
        .order_by("id")
        .limit(_ROWS_AT_ONCE)
        .select_for_update()
    ):
        for job in jobs:
            with suppress(ValueError, OverflowError, ZoneInfoNotFoundError):  # The timer flags it.
                await _correct_job(job, correction)
        await correction.db.save(jobs, *_JOB_COLUMNS, *planning.PLAN_COLUMNS)
        last_id = jobs[-1].id
        await asyncio.sleep(0)


async def _correct_job(job: Job, correction: Correction) -> None:
    # Who gets a job's results depends on how these compare with a profile's `left_out_at`.
    if correction.is_certain or correction.is_of_jobs or correction.was < EARLIEST:
        for column in _JOB_STAMPS:
            if correction.is_misdated(getattr(job, column)):
                setattr(job, column, getattr(job, column) + correction.by)
    if job.problem:
        return
    if job.spec.events:
        await _move_cooldown(job, correction)
    elif job.spec.is_one_shot:
        if job.next_run_at and _moves_along(job, correction):
            _move_countdown(job, correction)
    elif _moves_along(job, correction):
        await _move_series(job, correction)
    elif abs(correction.by) > SMALL:
        await _plan_series_again(job, correction)


def _moves_along(job: Job, correction: Correction) -> bool:
    """Whether it counts elapsed time, from a moment that the old time gave it."""
    if job.spec.is_one_shot:
        return bool(job.is_countdown) and correction.covers(job.anchor)
    has_fixed_times = job.spec.follows_clock or (job.spec.starts and not job.done_at)
    return not has_fixed_times and correction.covers(job.done_at or job.anchor)


async def _move_cooldown(job: Job, correction: Correction) -> None:
    if job.fired_at and correction.covers(job.fired_at):
        job.fired_at += correction.by
    if correction.goes_back:  # It may have been taken for ended.
        planning.plan_after(job, correction.now)
    await plan_release(correction.db, job, correction.now)


def _move_countdown(job: Job, correction: Correction) -> None:
    at = datetime.fromisoformat(job.spec.schedule.model_dump()["at"]) + correction.by
    planning.define(job, job.spec.model_copy(update={"schedule": OneShotSchedule(at=iso(at))}))
    job.anchor += correction.by
    planning.plan_again(job, correction.now)


async def _move_series(job: Job, correction: Correction) -> None:
    """Every slot moves, so the record of one that has fired must not stand in another's way."""
    by, after = correction.by, correction.now
    if job.next_run_at and not job.paused_until:
        after = job.next_run_at + by - timedelta.resolution
    job.anchor += by
    job.done_at, job.fired_at = job.done_at and job.done_at + by, job.fired_at and job.fired_at + by
    job.overrides_json = job.overrides.shifted(lambda at: at + by, correction.was).as_json()
    planning.plan_after(job, after)
    if job.overrides_json:
        await correction.move(planning.coming_skip_records(job, correction.was), "scheduled_for")
    if correction.goes_back and job.fired_at:
        await Run.filter(job_id=job.id, slot__gt=after).update(slot=None)


async def _plan_series_again(job: Job, correction: Correction) -> None:
    now, reached = correction.now, correction.reached
    if is_new := _was_begun_at_wrong_time(job, correction):
        job.anchor += correction.by
    if job.done_at and correction.is_certain and correction.is_misdated(job.done_at):
        job.done_at += correction.by
    if job.passed_until and job.passed_until > now + 2 * _DAY:  # No two zones are that far apart.
        job.passed_until = None
    if correction.goes_back and not (job.next_run_at and job.next_run_at <= now):
        planning.plan_after(job, now)
        await _pass_fired_slots(job, now)
    elif is_new:
        planning.plan_after(job, now if job.fired_at else job.anchor)
    elif reached and job.next_run_at and job.next_run_at < reached <= now + SMALL:
        planning.plan_after(job, reached)


def _was_begun_at_wrong_time(job: Job, correction: Correction) -> bool:
    """The anchor gives a rule its weeks, so it moves only with good cause."""
    is_far_out = correction.is_misdated(job.anchor) and abs(correction.by) > _DAY
    if job.fired_at:
        return is_far_out and (correction.is_certain or job.anchor < EARLIEST)
    return is_far_out or (correction.is_certain and correction.covers(job.anchor))


async def _pass_fired_slots(job: Job, now: datetime) -> None:
    if job.fired_at and job.fired_at + planning.LONGEST_LEAD > now:
        fired = {run.slot for run in await Run.filter(job_id=job.id, slot__gt=now).only("slot")}
        while job.next_run_at and job.next_run_at in fired:
            planning.plan_after(job, job.next_run_at)


async def _correct_runs(correction: Correction) -> None:
    queued = Run.filter(status=Status.QUEUED.value)
    retrying = queued.filter(_between("started_at", correction.since, correction.was))
    due = _between("ready_at", correction.now, correction.was)
    await queued.filter(due).update(ready_at=correction.now)
    await correction.move(retrying.filter(ready_at__gt=correction.was), "ready_at")
    # A chat turn counts "in 20 minutes" from its `scheduled_for`.
    active = Run.filter(status__in=[status.value for status in ACTIVE])
    await correction.move_set(active.filter(job_id=None), "scheduled_for")
    await correction.move_set(active, "started_at")
    await correction.redate(Run, "finished_at", "scheduled_for", "started_at")


async def _correct_deliveries(correction: Correction) -> None:
    now, was = correction.now, correction.was
    pending = Delivery.filter(status=DeliveryStatus.PENDING.value)
    await pending.filter(retry_at__gt=min(now, was)).update(retry_at=min(now, was))
    if correction.goes_back:
        await correction.move(pending.filter(is_repeat=True), "release_at")
        # What was due stays due, and nothing is ever held for more than a day.
        stuck = _between("release_at", now, was) | Q(release_at__gt=now + _DAY)
        await pending.filter(stuck, is_repeat=False).update(release_at=now)
    else:
        ours = pending.filter(id__gt=correction.since_delivery)
        await correction.move(ours.filter(Q(is_repeat=True) | Q(release_at__lte=was)), "release_at")
    await correction.redate(Delivery, "settled_at", "release_at")
