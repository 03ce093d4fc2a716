"""The only module in which tests sleep. tests/test_waiting.py holds that.

Prefer an event, a fake's `wait_for` or the manual clock. These are for what gives no signal.
"""

import asyncio
import inspect
import os
import time
from contextlib import suppress

_POLL_SECS = 0.005


async def until(condition, timeout=10, *, every=_POLL_SECS):
    """Return the condition's first true value, or fail at the deadline. It may be async."""
    async with asyncio.timeout(timeout):
        while True:
            value = condition()
            if inspect.isawaitable(value):
                value = await value
            if value:
                return value
            await asyncio.sleep(every)


async def loop_turns(count=1):
    """Let every task that is ready take this many steps. No time passes."""
    for _ in range(count):
        await asyncio.sleep(0)


async def release(fifo):
    """Let a command go on that waits with `mkfifo NAME; cat NAME`."""

    def was_read():
        with suppress(OSError):  # It is not there yet, or has no reader yet.
            os.close(os.open(fifo, os.O_WRONLY | os.O_NONBLOCK))
            return True

    await until(was_read)


async def pace(seconds):
    """Real time as the input of a test: a slow server, or the gap between two kills.

    It is never a way to wait for a result.
    """
    await asyncio.sleep(seconds)


def stall(seconds):
    """Freeze this process, event loop and all, as a suspend does."""
    time.sleep(seconds)
