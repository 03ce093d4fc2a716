"""Claims queued runs and executes each in a task of its own."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime, timedelta
from functools import partial

import structlog

from wakeful.core.context import Context
from wakeful.core.db.backend import RefusedError
from wakeful.core.db.signals import Topic
from wakeful.core.errors import PermanentError, TransientError, UserError, WorkError
from wakeful.core.loops import repeat, stop, together
from wakeful.core.time.durations import describe_duration
from wakeful.scheduler import queries
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.outcome import Execute, Result
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Run, Status
from wakeful.scheduler.workers.recorder import Recorder
from wakeful.scheduler.workers.shares import Shares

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
        outbox: Outbox,
    ) -> None:
        self._db = context.db
        self._clock = context.clock
        self._settings = settings
        self._execute = execute
        self._recorder = recorder
        self._outbox = outbox
        self._shares = Shares(context.people)
        self._given_up: set[int] = set()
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
        async with self._claiming:
            now = self._clock.now()
            try:
                more = await self._start(only)
            except RefusedError:  # One bad run must not hold up the rest.
                await self._start_one_by_one(now, only)
                more = False
        return now if more else await self._db.instant(queries.NEXT_READY, now=now)

    async def reconcile(self) -> None:
        """Stop what is no longer ours to run, and queue again what nobody is running."""
        async with self._claiming:
            ours = [*self._tasks.values(), *self._recorder.waiting, *self._recorder.given_up]
            running = await Run.filter(status=Status.RUNNING.value).only(
                "id", "claims", "worker", "scheduled_for", "author", "job_name"
            )
            claims = {(run.id, run.claims) for run in running}
            for task, run in self._tasks.items():
                if (run.id, run.claims) not in claims and not task.cancelling():
                    task.cancel()
            me, in_hand = self._db.cluster.worker, {(run.id, run.claims) for run in ours}
            others = {run.worker for run in running} - {me}
            gone = {me, *(await self._db.cluster.departed(others) if others else ())}
            abandoned = [
                run
                for run in running
                if run.worker in gone
                and (run.id, run.claims) not in in_hand
                and run.id not in self._given_up
            ]
            if abandoned:
                await self._release(abandoned)

    async def drain(self) -> bool:
        """Wait for the attempts under way, and say whether there were any."""
        return bool(await asyncio.gather(*self._tasks, return_exceptions=True))

    async def interrupt(self) -> None:
        """End the attempts under way. The next process resumes them, as it would after a crash."""
        await stop(*self._tasks)

    async def _start(self, only: int | None) -> bool:
        """Returns whether more may be ready."""
        claim = partial(run_states.claim, self._db, only=only, given_up=self._given_up)
        places = self._settings().max_concurrent_runs
        running = [run for run in self._tasks.values() if run.limited]
        async with self._db.transaction():
            now = self._clock.now()
            runs = await claim(now, most=_UNLIMITED_A_STEP)
            more = len(runs) == _UNLIMITED_A_STEP
            waiting = await self._db.query(queries.WAITING_AUTHORS, now=now)
            runs += await self._shares.fill(
                places,
                running,
                [row["person"] for row in waiting],
                lambda author, most: claim(now, author=author, most=most),
            )
        for run in runs:
            task = self._db.spawn(self._carry_out(run))
            self._tasks[task] = run
            task.add_done_callback(self._ended)
        return more

    async def _start_one_by_one(self, now: datetime, only: int | None) -> None:
        ready = Run.filter(ready_at__lte=now) if only is None else Run.filter(id=only)
        for run in await ready.order_by("ready_at", "id"):
            try:
                await self._start(run.id)
            except RefusedError as refusal:
                await self._give_up(run, refusal)

    async def _release(self, abandoned: list[Run]) -> None:
        try:
            async with self._db.transaction():
                await run_states.release(self._db, abandoned, self._clock.now())
        except RefusedError as refusal:
            if len(abandoned) == 1:
                await self._give_up(abandoned[0], refusal)
            else:
                for run in abandoned:
                    await self._release([run])

    async def _give_up(self, run: Run, refusal: RefusedError) -> None:
        """Cancel a run that the database does not let us start, or at least leave it alone."""
        log.error("run cannot be started", run=run.id, error=str(refusal))
        self._given_up.add(run.id)
        with suppress(RefusedError):
            async with self._db.transaction():
                reason = f"It could not be started. {refusal}"
                await run_states.cancel(self._db, Run.filter(id=run.id), reason, self._clock.now())
        with suppress(RefusedError):
            await self._outbox.tell(run.author, f"“{run.job_name}” could not be started. {refusal}")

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
