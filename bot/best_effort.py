"""Calls that are worth one attempt and that nothing should wait for, such as a toast."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from wakeful.core.db.database import Database
from wakeful.core.errors import WorkError
from wakeful.core.loops import stop

log = structlog.get_logger()


class BestEffortCalls:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._tasks: set[asyncio.Task[None]] = set()

    def start(self, call: Callable[[], Awaitable[object]]) -> asyncio.Task[None]:
        task = self._db.spawn(_attempt(call))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        return task

    async def close(self) -> None:
        await stop(*self._tasks)


async def _attempt(call: Callable[[], Awaitable[object]]) -> None:
    try:
        await call()
    except WorkError as error:
        log.debug("call to Telegram dropped", error=str(error))
