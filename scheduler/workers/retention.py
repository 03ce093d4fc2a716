"""Forgets old history, a little at a time, so that the database stops growing."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime, timedelta

from wakeful.core.context import Context
from wakeful.core.db.database import Database
from wakeful.core.db.query import Query
from wakeful.scheduler.settings import SchedulerSettings

Prune = Callable[[datetime], Awaitable[object]]
"""Removes what another part keeps from before this moment."""

_ROWS_A_STEP = 1000
# Each `coalesce` and `NOT IN` keeps SQLite from choosing that column's index, which is far worse.
_OLD = {
    "runs": """finished_at < {cutoff} AND NOT EXISTS (
        SELECT 1 FROM deliveries
        WHERE run_id = runs.id AND status NOT IN ('sent', 'failed', 'cancelled', 'merged'))""",
    "deliveries": "settled_at < {cutoff}",
    "bulk_changes": "made_at < {cutoff}",
    "events": "received_at < {cutoff}",
    # Those that have ended, unless they failed or a file defines them.
    "jobs": """due_at IS NULL AND enabled AND fired_at < {cutoff}
        AND coalesce(event_type, source, invalid) IS NULL
        AND coalesce(last_status, '') <> 'failed'""",
    "held_events": "held_at < {cutoff} AND NOT EXISTS (SELECT 1 FROM jobs WHERE id = job_id)",
}


async def delete_old(db: Database, table: str, condition: str, cutoff: datetime) -> None:
    """Delete the rows that meet a condition on `{cutoff}`, in transactions that hold nobody up."""
    some = f"SELECT id FROM {table} WHERE {condition} LIMIT {_ROWS_A_STEP}"
    query = Query(f"DELETE FROM {table} WHERE id IN ({some}) RETURNING id")
    while True:
        async with db.transaction():
            deleted = await db.query(query, cutoff=cutoff)
        if len(deleted) < _ROWS_A_STEP:
            return


class Retention:
    def __init__(
        self, context: Context, settings: Callable[[], SchedulerSettings], others: Sequence[Prune]
    ) -> None:
        self._context = context
        self._settings = settings
        self._others = others

    async def step(self) -> None:
        if not self._context.clock.is_sure:
            return
        db = self._context.db
        cutoff = self._context.clock.now() - timedelta(days=self._settings().keep_runs_days)
        for table, condition in _OLD.items():
            await delete_old(db, table, condition, cutoff)
        for prune in self._others:
            await prune(cutoff)
