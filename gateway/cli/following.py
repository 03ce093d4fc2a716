"""Sees a queued run to its end: a server carries it out or, with none, this process does."""

import asyncio
from contextlib import AsyncExitStack
from functools import cached_property
from typing import TYPE_CHECKING

from wakeful.core.errors import UserError
from wakeful.gateway.cli.output import warn
from wakeful.gateway.cli.stores import local_time
from wakeful.gateway.store import Store
from wakeful.scheduler.tables import Run, Status

if TYPE_CHECKING:
    from wakeful.gateway.runtime import Runtime

LOOK_EVERY_SECS = 0.05


class Follower(AsyncExitStack):
    """Use it in `async with`, which closes the runtime if one was needed."""

    def __init__(self, store: Store) -> None:
        super().__init__()
        self._store = store
        self._runs = store.scheduler.runs
        self._clock = store.context.clock

    @cached_property
    def runtime(self) -> "Runtime":
        from wakeful.gateway.logs import configure_logging
        from wakeful.gateway.runtime import Runtime

        configure_logging(self._store.config, "error")  # The command itself tells of failures.
        runtime = Runtime(self._store)
        self.push_async_callback(runtime.aclose)
        return runtime

    async def to_the_end(self, run: Run) -> Run:
        """Cancelling this cancels the run."""
        try:
            return await self._follow(run.id)
        except asyncio.CancelledError:
            reason = "It was stopped from the command line."
            if (await self._store.scheduler.lineage.stop([run.id], reason)).runs:
                warn(f"Run {run.id} is cancelled.")
            raise

    async def _follow(self, run_id: int) -> Run:
        failures_told = 0
        while (run := await self._runs.load(run_id)).is_active:
            if run.ready_at and run.ready_at > self._clock.now():
                if run.failures > failures_told:
                    failures_told, again = run.failures, local_time(self._store, run.ready_at)
                    warn(f"{run.reason} Trying again {again}; Ctrl-C cancels.")
            elif not await self._store.context.db.cluster.has_server():
                await self.runtime.carry_out(await self._first_in_line(run))
            await self._clock.sleep(LOOK_EVERY_SECS)
        return run

    async def _first_in_line(self, run: Run) -> Run:
        """An earlier run of the same job or chat, left by a crash, has to end first."""
        return next(iter(await self._runs.in_lane(run.lane) if run.lane else ()), run)


def require_success(run: Run) -> None:
    """A skipped run had nothing to do, which is no failure."""
    if run.status == Status.SKIPPED:
        warn(f"Skipped. {run.reason}")
    elif run.status != Status.SUCCEEDED:
        raise UserError(f"Run {run.id} {run.status}. {' '.join((run.reason or '').split())}")
