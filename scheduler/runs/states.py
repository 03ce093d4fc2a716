"""Every change of a run's state. Each is conditional, and belongs in a transaction.

queued -> running -> succeeded | failed | skipped
   ^---------'  (a retry, or its process is gone)
queued | running -> cancelled <- succeeded  (a `ready_by` result, withdrawn before its slot)
"""

from collections.abc import Collection, Sequence
from datetime import datetime

from tortoise.queryset import QuerySet

from wakeful.core.db.database import Database
from wakeful.core.db.signals import Topic
from wakeful.core.errors import WorkError
from wakeful.scheduler import queries
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.usage import Usage
from wakeful.scheduler.tables import ACTIVE, Run, Status

_STATE_COLUMNS = ("status", "reason", "ready_at", "lane", "finished_at", "has_news")


class ClaimLostError(WorkError):
    """The run was cancelled, or another process has taken it over."""


async def claim(
    db: Database,
    now: datetime,
    *,
    author: int | None = None,
    most: int,
    only: int | None = None,
    given_up: Collection[int] = (),
) -> list[Run]:
    """Take ready runs, each the oldest of its lane. A chat turn waits only for other chat turns.

    They are that author's limited runs or, without one, the runs that no limit applies to.
    """
    whose = {} if author is None else {"author": author}
    runs = await db.rows(
        Run,
        queries.CLAIM_LIMITED_RUNS if whose else queries.CLAIM_UNLIMITED_RUNS,
        now=now,
        most=most,
        only=only,
        given_up=given_up,
        worker=db.cluster.worker,
        **whose,
    )
    return sorted(runs, key=lambda run: run.id)


async def save_checkpoint(
    db: Database, run: Run, update: Checkpoint | None = None, usage: Usage | None = None
) -> None:
    """Save progress, and abort the caller's transaction unless the run is still ours."""
    checkpoint = run.checkpoint | update if update else run.checkpoint
    progress_json = checkpoint.model_dump_json(exclude_defaults=True)
    spent = dict(usage or Usage())
    saved = await db.query(
        queries.SAVE_CHECKPOINT, id=run.id, claims=run.claims, checkpoint=progress_json, **spent
    )
    if not saved:
        raise ClaimLostError("The run was stopped.")
    run.progress_json, run.checkpoint = progress_json, checkpoint


async def still_ours(db: Database, runs: Collection[Run]) -> set[tuple[int, int]]:
    """The (id, claim) of each run that nobody cancelled or took over. It locks those rows."""
    rows = await db.query(queries.LOCK_CLAIMS, ids=[run.id for run in runs])
    return {(row["id"], row["claims"]) for row in rows if row["status"] == Status.RUNNING}


def requeue(run: Run, at: datetime, reason: str) -> None:
    run.status, run.ready_at, run.reason = Status.QUEUED.value, at, reason
    run.interruptions = 0  # The process outlived this attempt.


def finish(run: Run, status: Status, now: datetime) -> None:
    run.status, run.finished_at = status.value, now
    run.ready_at = run.lane = None


async def store(db: Database, runs: Sequence[Run]) -> None:
    """Write what `requeue` and `finish` did to runs that are `still_ours`."""
    await db.save(runs, *_STATE_COLUMNS, "failures", "interruptions", "summary", "report_due")
    db.signal(Topic.QUEUED, Topic.FINISHED)


async def release(db: Database, runs: Sequence[Run], now: datetime) -> None:
    """Queue again, at once, running runs that nobody is executing."""
    await db.for_each(
        queries.RELEASE_RUN,
        (
            {"id": run.id, "claims": run.claims, "ready_at": min(run.scheduled_for, now)}
            for run in runs
        ),
    )
    db.signal(Topic.QUEUED)


async def withdraw(db: Database, run: Run, reason: str, now: datetime) -> None:
    """Cancel a locked run, finished or not, and free its slot for another."""
    finish(run, Status.CANCELLED, now)
    run.reason, run.slot, run.has_news = reason, None, False
    await db.save([run], *_STATE_COLUMNS, "slot")
    db.signal(Topic.CANCELLED, Topic.QUEUED, Topic.FINISHED, Topic.JOBS)


async def cancel(db: Database, runs: QuerySet[Run], reason: str, now: datetime) -> int:
    db.signal(Topic.CANCELLED, Topic.QUEUED, Topic.FINISHED)
    return await runs.filter(status__in=[status.value for status in ACTIVE]).update(
        status=Status.CANCELLED.value, reason=reason, finished_at=now, ready_at=None, lane=None
    )
