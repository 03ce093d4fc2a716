"""Background duties: each is one testable step, and this is the loop around it."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from datetime import datetime
from typing import Any

import structlog

from wakeful.core.clock import Clock
from wakeful.core.db.backend import StorageError
from wakeful.core.errors import TransientError

log = structlog.get_logger()

_WALL_CLOCK_CHECK_SECS = 3.0
_LONGEST_PAUSE_SECS = 5.0

Step = Callable[[], Awaitable[datetime | None]]
"""Does what is due, and says when something will next be due."""


async def repeat(step: Step, clock: Clock, wake: asyncio.Event, at_least_every: float = 60) -> None:
    """Take the step now, at the time that it names, and when woken. No error ends the loop."""
    failures = 0
    while True:
        wake.clear()
        try:
            due = await step()
        except Exception as error:
            if not failures:
                trace = None if isinstance(error, TransientError) else error
                log.error("duty failed", duty=step.__qualname__, error=str(error), exc_info=trace)
            failures += 1
            await clock.sleep(min(0.25 * failures, _LONGEST_PAUSE_SECS))
            continue
        if failures:
            log.info("duty recovered", duty=step.__qualname__)
            failures = 0
        if due is None:
            await clock.wait(wake, at_least_every)
        else:
            await _wait_until(due, at_least_every, clock, wake)


async def _wait_until(due: datetime, longest: float, clock: Clock, wake: asyncio.Event) -> None:
    # A sleep notices neither a suspend nor a clock step, so none is long.
    since = clock.now()
    while 0 <= (waited := (clock.now() - since).total_seconds()) < longest:
        left = min((due - since).total_seconds(), longest) - waited
        if left <= 0 or await clock.wait(wake, min(left, _WALL_CLOCK_CHECK_SECS)):
            return


async def together(*duties: Coroutine[Any, Any, None]) -> None:
    async with asyncio.TaskGroup() as tasks:
        for duty in duties:
            tasks.create_task(duty)


async def stop(*tasks: asyncio.Task[Any]) -> None:
    """Cancel the tasks and wait until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def persist(write: Callable[[], Awaitable[None]], clock: Clock) -> None:
    """Keep trying a write that records something which has happened and cannot be undone."""
    while True:
        try:
            return await write()
        except StorageError:
            await clock.sleep(1)


async def fault_of(write: Awaitable[object]) -> Exception | None:
    """Make the write, and give the error if trying it again would not help. An outage is raised."""
    try:
        await write
    except StorageError:
        raise
    except Exception as error:  # noqa: BLE001 (the caller fails the one thing that caused it)
        return error
    return None
