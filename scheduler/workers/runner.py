"""Claims queued runs and executes each in a task of its own."""

import asyncio
from collections.abc import Callable
from datetime import datetime, timedelta

import structlog

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import PermanentError, TransientError, UserError, WorkError
from wakeful.core.loops import repeat, stop, together
from wakeful.core.time.durations import describe_duration
from wakeful.scheduler import queries
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.outcome import Execute, Result
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Run, Status
from wakeful.scheduler.workers.recorder import Recorder

log = structlog.get_logger()

_UNLIMITED_A_STEP = 250
_SAFETY_CHECK_SECS = 15
MOST_INTERRUPTIONS = 10


class Runner:
    def __init__(
        self,
        context: Context,
        settings: Callable[[], SchedulerSettings],
        execute: Execute,
        recorder: Recorder,
    ) -> None:
        self._db = context.db
        self._clock = context.clock
        self._settings = settings
        self._execute = execute
        self._recorder = recorder
        self._tasks: dict[asyncio.Task[None], Run] = {}
        # A run that is claimed and has no task yet must not look abandoned.
        self._claiming = asyncio.Lock()

    async def run(self) -> None:
        signals, clock = self._db.signals, self._clock
        queued = signals.listen(Topic.QUEUED, Topic.SETTINGS)
        cancelled = signals.listen(Topic.CANCELLED)
        try:
            await together(
                repeat(self.reconcile, clock, cancelled, self._db.cluster.departure_check_secs),
                repeat(self.step, clock, queued, _SAFETY_CHECK_SECS),
            )
        finally:
            await self.interrupt()

    async def step(self, only: int | None = None) -> datetime | None:
        """Start what is ready, or only the run with this id."""
        db = self._db
        async with self._claiming:
            room = self._settings().max_concurrent_runs - sum(
                run.limited for run in self._tasks.values()
            )
            async with db.transaction():
                now = self._clock.now()
                runs = await run_states.claim(
                    db, now, limited=False, most=_UNLIMITED_A_STEP, only=only
                )
                more = len(runs) == _UNLIMITED_A_STEP
                if room > 0:
                    runs += await run_states.claim(db, now, limited=True, most=room, only=only)
            for run in runs:
                task = db.spawn(self._carry_out(run))
                self._tasks[task] = run
                task.add_done_callback(self._ended)
        return now if more else await db.instant(queries.NEXT_READY, now=now)

    async def reconcile(self) -> None:
        """Stop what is no longer ours to run, and queue again what nobody is running."""
        async with self._claiming:
            ours = [*self._tasks.values(), *self._recorder.waiting, *self._recorder.given_up]
            running = await Run.filter(status=Status.RUNNING.value).only(
                "id", "claims", "worker", "scheduled_for"
            )
            claims = {(run.id, run.claims) for run in running}
            for task, run in self._tasks.items():
                if (run.id, run.claims) not in claims and not task.cancelling():
                    task.cancel()
            me, in_hand = self._db.cluster.worker, {(run.id, run.claims) for run in ours}
            others = {run.worker for run in running} - {me}
            gone = {me, *(await self._db.cluster.departed(others) if others else ())}
            abandoned = [
                run for run in running if run.worker in gone and (run.id, run.claims) not in in_hand
            ]
            if abandoned:
                async with self._db.transaction():
                    await run_states.release(self._db, abandoned, self._clock.now())

    async def drain(self) -> bool:
        """Wait for the attempts under way, and say whether there were any."""
        return bool(await asyncio.gather(*self._tasks, return_exceptions=True))

    async def interrupt(self) -> None:
        """End the attempts under way. The next process resumes them, as it would after a crash."""
        await stop(*self._tasks)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._tasks[task]
        if task.cancelled():  # Its place is free, and no record of it will say so.
            self._db.signals.emit([Topic.QUEUED])

    async def _carry_out(self, run: Run) -> None:
        outcome: Result | WorkError
        try:
            outcome = await self._attempt(run)
        except WorkError as error:
            outcome = error
        except UserError as error:
            outcome = PermanentError(str(error))
        except Exception as error:
            log.exception("run crashed", job=run.job_name, run=run.id)
            outcome = PermanentError(f"Wakeful hit a bug ({error!r}); the log has the details.")
        self._recorder.add(run, outcome)

    async def _attempt(self, run: Run) -> Result:
        action = run.request.action
        if run.interruptions >= MOST_INTERRUPTIONS and not action.is_instant:
            raise PermanentError(
                f"Wakeful stopped {run.interruptions} times during this run, perhaps due to it."
            )
        if action.is_instant or run.cause == Cause.TASK:
            return await self._execute(run)
        seconds = action.timeout_secs or self._settings().timeout_secs
        try:
            async with self._clock.timeout(seconds):
                return await self._execute(run)
        except TimeoutError:
            # A command never runs twice for one slot, and a person is not kept waiting again.
            kind = WorkError if action.command or run.cause == Cause.CHAT else TransientError
            limit = describe_duration(timedelta(seconds=seconds))
            raise kind(f"It timed out after {limit}.") from None
