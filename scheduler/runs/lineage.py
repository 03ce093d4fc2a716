"""What a run has set in motion: its background tasks and wake-ups, and theirs in turn."""

from collections.abc import Collection
from typing import NamedTuple

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotAllowedError
from wakeful.scheduler import queries
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import ACTIVE, Job, Run

MOST_DESCENDANTS = 50


class Stopped(NamedTuple):
    runs: int = 0
    tasks: int = 0
    wakeups: int = 0


class Lineage:
    """Each method joins the caller's transaction, if there is one."""

    def __init__(self, context: Context, outbox: Outbox) -> None:
        self._db = context.db
        self._clock = context.clock
        self._outbox = outbox

    async def count_descendant(self, run: Run) -> None:
        """Call it in the transaction that adds a task or a wake-up for this running run."""
        async with self._db.transaction():
            await self.require_running(run)
            first = next(iter(run.request.ancestors), run.id)
            counted = await self._db.query(queries.ADD_DESCENDANT, id=first)
            if counted and counted[0]["descendants"] > MOST_DESCENDANTS:
                raise NotAllowedError(
                    f"Refused: a chain of wake-ups ends at {MOST_DESCENDANTS}, counting all "
                    "wake-ups and background tasks that came of one message or run."
                )

    async def require_running(self, run: Run) -> None:
        """It locks the run, so what the transaction adds cannot slip past a `stop`."""
        if (run.id, run.claims) not in await run_states.still_ours(self._db, [run]):
            raise run_states.ClaimLostError("The run was stopped.")

    async def stop(self, ids: Collection[int], reason: str = "It was stopped.") -> Stopped:
        """Cancel these runs and all that they set in motion, also if they have ended."""
        stopped, runs, tasks, wakeups = set(ids), 0, 0, 0
        async with self._db.transaction():
            found = await Run.filter(id__in=ids, status__in=[one.value for one in ACTIVE])
            while True:  # A run may start another until it is cancelled.
                now, found_ids = self._clock.now(), [run.id for run in found]
                runs += await run_states.cancel(self._db, Run.filter(id__in=found_ids), reason, now)
                tasks += sum(run.cause == Cause.TASK for run in found)
                wakeups += await self._remove_wakeups(stopped)
                found = await _active_descendants(stopped)
                if not found:
                    return Stopped(runs, tasks, wakeups)

    async def _remove_wakeups(self, ancestors: set[int]) -> int:
        """Returns how many were still to come."""
        wakeups = await Job.filter(ancestors_text__isnull=False).only("id", "ancestors_text")
        ids = [job.id for job in wakeups if ancestors.intersection(job.ancestors)]
        jobs = await self._db.rows(Job, queries.LOCK_JOBS, ids=ids)
        for job in jobs:
            await planning.remove(self._db, self._outbox, job, self._clock.now())
            self._db.signal(Topic.JOBS)
        return sum(not job.has_ended for job in jobs)


async def _active_descendants(ancestors: set[int]) -> list[Run]:
    active = Run.filter(status__in=[one.value for one in ACTIVE])
    descendants = await active.filter(order_json__contains='"ancestors":')
    return [run for run in descendants if ancestors.intersection(run.request.ancestors)]
