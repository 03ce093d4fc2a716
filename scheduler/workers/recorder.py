"""Writes down how attempts ended, many in one transaction. Each waits here until it is on disk."""

import asyncio
from collections.abc import Callable, Sequence
from copy import copy

import structlog

from wakeful.core.context import Context
from wakeful.core.errors import PermanentError, WorkError
from wakeful.core.loops import fault_of, repeat
from wakeful.scheduler import queries
from wakeful.scheduler.events.service import Events
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.finisher import RunFinisher
from wakeful.scheduler.runs.outcome import Listener, Result
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Job, Run, Status

log = structlog.get_logger()

_RUNS_A_STEP = 250
Ended = tuple[Run, Result | WorkError]


class Recorder:
    def __init__(
        self,
        context: Context,
        settings: Callable[[], SchedulerSettings],
        outbox: Outbox,
        events: Events,
        listeners: Sequence[Listener],
    ) -> None:
        self._context = context
        self._db = context.db
        self._settings = settings
        self._outbox = outbox
        self._events = events
        self._listeners = listeners
        self.given_up: list[Run] = []
        """Runs whose end the database does not take. This process must not run them again."""
        self._ended: list[Ended] = []
        self._wake = asyncio.Event()
        self._recording = asyncio.Lock()

    @property
    def waiting(self) -> list[Run]:
        return [run for run, _ in self._ended]

    def add(self, run: Run, outcome: Result | WorkError) -> None:
        self._ended.append((run, outcome))
        self._wake.set()

    async def run(self) -> None:
        await repeat(self.step, self._context.clock, self._wake, at_least_every=3600)

    async def step(self) -> None:
        async with self._recording:
            while batch := self._ended[:_RUNS_A_STEP]:
                await self._record_apart_if_need_be(batch)
                del self._ended[: len(batch)]

    async def _record_apart_if_need_be(self, ended: list[Ended]) -> None:
        """One bad run must not hold up the rest."""
        error = await fault_of(self._record(ended))
        if error and len(ended) == 1:
            await self._fail(ended[0][0], error)
        elif error:
            for one in ended:
                await self._record_apart_if_need_be([one])

    async def _fail(self, run: Run, error: Exception) -> None:
        """Record the run as failed, with less each time that this cannot be recorded either."""
        log.error("result could not be recorded", run=run.id, exc_info=error)
        cause = self._context.secrets.mask(f"Its run could not be recorded: {error}")
        if not await fault_of(self._record([(run, PermanentError(cause))])):
            return
        if not await fault_of(self._end(run, cause, notice=f"“{run.job_name}” failed. {cause}")):
            return
        if not await fault_of(self._end(run, "Its run could not be recorded. See the log.")):
            return
        self.given_up.append(run)

    async def _record(self, ended: list[Ended]) -> None:
        async with self._db.transaction():
            # Jobs are locked before runs, as in an edit, so that the two cannot deadlock.
            jobs = await self._lock_jobs([run for run, _ in ended])
            ours = await run_states.still_ours(self._db, [run for run, _ in ended])
            finisher = RunFinisher(self._context, self._outbox, self._settings().max_retries, jobs)
            for run, outcome in ended:
                if (run.id, run.claims) in ours:
                    # A copy, so that a transaction that fails leaves nothing half changed.
                    await finisher.add(copy(run), outcome)
            await finisher.store()
            told = [run for run in finisher.runs if run.report_due and run.sends_event]
            await self._events.emit(told)
            for listener in self._listeners:
                await listener(finisher.finished)
        for run in finisher.runs:
            level = log.warning if run.status in (Status.FAILED, Status.QUEUED) else log.info
            level("run " + run.status, job=run.job_name, run=run.id, reason=run.reason)

    async def _end(self, run: Run, reason: str, notice: str | None = None) -> None:
        """The least that ends a run. Its job and its listeners hear nothing."""
        run = copy(run)
        run_states.finish(run, Status.FAILED, self._context.clock.now())
        run.reason = reason
        async with self._db.transaction():
            if (run.id, run.claims) in await run_states.still_ours(self._db, [run]):
                await run_states.store(self._db, [run])
                if notice:
                    await self._outbox.tell(run.author, notice)

    async def _lock_jobs(self, runs: list[Run]) -> list[Job]:
        ids = [run.job_id for run in runs if run.job_id]
        return await self._db.rows(Job, queries.LOCK_JOBS, ids=ids) if ids else []
