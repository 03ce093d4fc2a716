"""Every change of a run's state. Each is conditional, and belongs in a transaction.

queued -> running -> succeeded | failed | skipped
   ^---------'  (a retry, or its process is gone)
queued | running -> cancelled <- succeeded  (a `ready_by` result, withdrawn before its slot)
"""

from collections.abc import Collection, Sequence
from datetime import datetime

from tortoise.queryset import QuerySet

from wakeful.core.db.database import Database, id_list
from wakeful.core.db.signals import Topic
from wakeful.core.errors import WorkError
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.usage import Usage
from wakeful.scheduler.tables import ACTIVE, Run, Status


class ClaimLostError(WorkError):
    """The run was cancelled, or another process has taken it over."""


async def claim(
    db: Database, now: datetime, *, limited: bool, most: int, only: int | None = None
) -> list[Run]:
    """Take ready runs, each the oldest of its lane. A chat turn waits only for other chat turns."""
    # Unless it is materialized, PostgreSQL may pick again for each row and pass the limit.
    # There, a lower id can also be committed later, when a higher one is running already.
    runs = await db.rows(
        Run,
        f"""WITH picked AS MATERIALIZED (
                SELECT id FROM runs AS run
                WHERE limited = $2 AND ready_at <= $1 {"" if only is None else f"AND id = {only:d}"}
                  AND NOT EXISTS (
                      SELECT 1 FROM runs
                      WHERE lane = run.lane AND (id < run.id OR ready_at IS NULL)
                        AND (cause = 'chat' OR run.cause <> 'chat'))
                ORDER BY ready_at, id LIMIT $3 FOR UPDATE SKIP LOCKED)
            UPDATE runs SET status = 'running', ready_at = NULL, worker = $4, claims = claims + 1,
                attempts = attempts + 1, started_at = coalesce(started_at, $1)
            WHERE id IN (SELECT id FROM picked) RETURNING *""",
        *(now, limited, most, db.cluster.worker),
    )
    return sorted(runs, key=lambda run: run.id)


async def save_checkpoint(
    db: Database, run: Run, update: Checkpoint | None = None, usage: Usage | None = None
) -> None:
    """Save progress, and abort the caller's transaction unless the run is still ours."""
    checkpoint = run.checkpoint | update if update else run.checkpoint
    progress_json = checkpoint.model_dump_json(exclude_defaults=True)
    spent = usage or Usage()
    if not await db.query(
        """UPDATE runs SET progress_json = $3, input_tokens = input_tokens + $4,
               output_tokens = output_tokens + $5, cached_tokens = cached_tokens + $6,
               cost_usd = cost_usd + $7
           WHERE id = $1 AND claims = $2 AND status = 'running' RETURNING id""",
        *(run.id, run.claims, progress_json),
        *(spent.input_tokens, spent.output_tokens, spent.cached_tokens, spent.cost_usd),
    ):
        raise ClaimLostError("The run was stopped.")
    run.progress_json, run.checkpoint = progress_json, checkpoint


async def still_ours(db: Database, runs: Collection[Run]) -> set[tuple[int, int]]:
    """The (id, claim) of each run that nobody cancelled or took over. It locks those rows."""
    ids = id_list(run.id for run in runs)
    rows = await db.query(
        f"SELECT id, claims, status FROM runs WHERE id IN ({ids}) ORDER BY id FOR UPDATE"
    )
    return {(row["id"], row["claims"]) for row in rows if row["status"] == Status.RUNNING}


def requeue(run: Run, at: datetime, reason: str) -> None:
    run.status, run.ready_at, run.reason = Status.QUEUED.value, at, reason


def finish(run: Run, status: Status, now: datetime) -> None:
    run.status, run.finished_at = status.value, now
    run.ready_at = run.lane = None


async def store(db: Database, runs: Sequence[Run]) -> None:
    """Write what `requeue` and `finish` did to runs that are `still_ours`."""
    await db.save(
        runs,
        *("status", "reason", "ready_at", "lane", "failures", "finished_at"),
        *("summary", "has_news", "report_due"),
    )
    db.signal(Topic.QUEUED, Topic.FINISHED)


async def release(db: Database, runs: Sequence[Run], now: datetime) -> None:
    """Queue again, at once, running runs that nobody is executing."""
    await db.for_each(
        """UPDATE runs SET status = 'queued', ready_at = $3, interruptions = interruptions + 1
           WHERE id = $1 AND claims = $2 AND status = 'running'""",
        ((run.id, run.claims, min(run.scheduled_for, now)) for run in runs),
    )
    db.signal(Topic.QUEUED)


async def withdraw(db: Database, run: Run, reason: str, now: datetime) -> None:
    """Cancel a locked run, finished or not, and free its slot for another."""
    finish(run, Status.CANCELLED, now)
    run.reason, run.slot, run.has_news = reason, None, False
    await db.save([run], "status", "finished_at", "ready_at", "lane", "reason", "slot", "has_news")
    db.signal(Topic.CANCELLED, Topic.QUEUED, Topic.FINISHED, Topic.JOBS)


async def cancel(db: Database, runs: QuerySet[Run], reason: str, now: datetime) -> int:
    db.signal(Topic.CANCELLED, Topic.QUEUED, Topic.FINISHED)
    return await runs.filter(status__in=[status.value for status in ACTIVE]).update(
        status=Status.CANCELLED.value, reason=reason, finished_at=now, ready_at=None, lane=None
    )
