"""Makes each update take effect once: its effects and the record of it are one transaction."""

from collections.abc import Awaitable, Callable
from datetime import timedelta
from typing import TypeVar

import structlog

from wakeful.bot.tables import Arrival
from wakeful.core.context import Context
from wakeful.core.db.backend import RefusedError, StorageError
from wakeful.core.db.database import Database
from wakeful.core.errors import UserError, WorkError
from wakeful.scheduler.workers.retention import delete_old

log = structlog.get_logger()

KEPT = timedelta(hours=48)
"""Telegram repeats an update for 24 hours, and lets a message be edited for 48."""
_Outcome = TypeVar("_Outcome")


async def once(
    db: Database,
    claim: Callable[[], Awaitable[object]],
    act: Callable[[], Awaitable[_Outcome]],
    refuse: Callable[[str], Awaitable[_Outcome]],
) -> _Outcome | None:
    """Act if the claim holds. If that fails, nothing of it stays, and `refuse` gets the cause."""
    try:
        async with db.transaction():
            return await act() if await claim() else None
    except StorageError:
        raise
    except Exception as error:  # noqa: BLE001 (one bad update must not stop the rest)
        line = explain_failure(error)
    try:
        async with db.transaction():
            return await refuse(line) if await claim() else None
    except RefusedError as error:  # Unclaimed, it would hold up its chat for good.
        log.error("update dropped", error=str(error))
    async with db.transaction():
        await claim()
    return None


def explain_failure(error: Exception) -> str:
    """The line for the person. An error that was not foreseen goes to the log."""
    if isinstance(error, UserError | WorkError):
        return str(error)
    log.error("update failed", exc_info=error)
    return "Something went wrong on my side, and nothing was changed. Please try again."


async def close_waiting(**which: object) -> int:
    """Mark waiting arrivals as handled, and forget what they said."""
    return await Arrival.filter(waits_in__isnull=False, **which).update(waits_in=None, body=None)


async def prune_handled(context: Context) -> None:
    old = "received_at < {cutoff} AND waits_in IS NULL"
    if context.clock.is_sure:
        await delete_old(context.db, "inbox", old, context.clock.now() - KEPT)
