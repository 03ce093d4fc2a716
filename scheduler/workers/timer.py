"""Fires the jobs that are due. Its cost does not depend on how many are idle."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import structlog
from tortoise.expressions import Subquery

from wakeful.core.context import Context
from wakeful.core.db.backend import RefusedError
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.loops import repeat
from wakeful.scheduler import queries
from wakeful.scheduler.jobs.planning import PLAN_COLUMNS, plan_after
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.firing import fire
from wakeful.scheduler.schedules.holidays import calendar_of
from wakeful.scheduler.tables import Job

log = structlog.get_logger()

_JOBS_A_STEP = 250
_SAFETY_CHECK_SECS = 15
_WAIT_FOR_LOCK = timedelta(seconds=0.1)
_HOLIDAYS_AHEAD = timedelta(hours=2)
_JOBS_LOOKED_AT = 2000
_BEYOND_ALL = datetime(3000, 1, 1, tzinfo=UTC)


class Timer:
    def __init__(self, context: Context, outbox: Outbox) -> None:
        self._db = context.db
        self._clock = context.clock
        self._outbox = outbox
        self._given_up: set[int] = set()
        """Jobs that the database does not even let us stop. They wait for the next start."""

    async def run(self) -> None:
        wake = self._db.signals.listen(Topic.JOBS)
        await repeat(self.step, self._clock, wake, _SAFETY_CHECK_SECS)

    async def step(self) -> datetime | None:
        due: list[Job] = []
        try:
            async with self._db.transaction():
                now = self._clock.now()
                due = await self._db.rows(
                    Job, queries.LOCK_DUE_JOBS, now=now, given_up=self._given_up, most=_JOBS_A_STEP
                )
                await fire(self._db, self._outbox, due, now)
        except RefusedError:  # One bad job must not hold up the rest.
            for job in due:
                await self._fire_alone(job, now)
        soonest = await self._db.instant(queries.NEXT_DUE, given_up=self._given_up)
        if soonest and soonest <= now and not due:
            return now + _WAIT_FOR_LOCK  # Another process has it.
        return soonest

    async def flag_damaged(self) -> None:
        """Find the due times that are damaged in a way that sorts them after every real one."""
        async with self._db.transaction():
            jobs = await self._db.rows(
                Job, queries.LOCK_JOBS_DUE_AFTER, moment=_BEYOND_ALL, most=_JOBS_A_STEP
            )
            await fire(self._db, self._outbox, jobs, self._clock.now())

    async def load_holidays(self) -> None:
        """Load them in a thread before a job needs them, since that takes a tenth of a second."""
        soon = Job.filter(due_at__lte=self._clock.now() + _HOLIDAYS_AHEAD).order_by("due_at")
        first = Subquery(soon.limit(_JOBS_LOOKED_AT).values("id"))
        job = await Job.filter(id__in=first, definition__contains='"holidays":').first()
        if job and (spec := job.readable_spec) and spec.region:
            with suppress(UserError):  # The job is flagged when it is due.
                await asyncio.to_thread(calendar_of, spec.region)

    async def _fire_alone(self, job: Job, now: datetime) -> None:
        try:
            async with self._db.transaction():
                jobs = await self._db.rows(Job, queries.LOCK_JOBS, ids=[job.id])
                await fire(self._db, self._outbox, jobs, now)
        except RefusedError as refusal:
            await self._stop(job, f"Its run cannot be stored. {refusal} Update or remove it.")

    async def _stop(self, job: Job, reason: str) -> None:
        """The notice goes apart, because it may be refused for the same cause as the run."""
        log.error("job stopped", job=job.name, reason=reason)
        try:
            async with self._db.transaction(Topic.JOBS):
                for locked in await self._db.rows(Job, queries.LOCK_JOBS, ids=[job.id]):
                    locked.invalid = reason
                    plan_after(locked, self._clock.now())
                    await self._db.save([locked], "invalid", *PLAN_COLUMNS)
        except RefusedError:
            self._given_up.add(job.id)
        with suppress(RefusedError):
            await self._outbox.tell_owner(f"Job “{job.name}” is stopped. {reason}")
