"""The cluster on SQLite: one process holds a lock beside the file, and commands nudge it."""

import asyncio
import fcntl
import os
import secrets
import socket
from collections.abc import Awaitable, Callable, Collection, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import Any

from wakeful.core.db.signals import Signals

_LOOPBACK = "127.0.0.1"
_JOIN_TRIES = 10


class HomeLock:
    """The lock file holds the loopback port of its holder. A nudge only says "look again"."""

    departure_check_secs = 60.0

    def __init__(self, path: Path, signals: Signals) -> None:
        self.worker = secrets.randbits(31)
        self._path = path
        self._signals = signals
        self._held: int | None = None

    async def join(self) -> bool:
        # A command that only looks for a server holds the lock for an instant.
        for _ in range(_JOIN_TRIES):
            if (descriptor := self._lock(fcntl.LOCK_EX)) is not None:
                self._held = descriptor
                return True
            await asyncio.sleep(0.02)
        return False

    async def leave(self) -> None:
        if self._held is not None:
            os.close(self._held)
            self._held = None

    async def has_server(self) -> bool:
        if self._held is not None or (descriptor := self._lock(fcntl.LOCK_SH)) is None:
            return True
        os.close(descriptor)
        return False

    async def tell(self, topics: Collection[str]) -> None:
        # This follows a commit, which no error here may make look failed.
        with suppress(OSError, ValueError, OverflowError):
            if self._held is None and await self.has_server():
                holder = (_LOOPBACK, int(self._path.read_text()))
                with socket.socket(type=socket.SOCK_DGRAM) as nudge:
                    nudge.sendto(" ".join(topics).encode(), holder)

    async def watch(self) -> None:
        assert self._held is not None, "only the holder is nudged"
        with socket.socket(type=socket.SOCK_DGRAM) as nudges:
            nudges.bind((_LOOPBACK, 0))
            nudges.setblocking(False)
            with suppress(OSError):  # On a full disk, the slow check has to do.
                os.ftruncate(self._held, 5)
                os.pwrite(self._held, b"%5d" % nudges.getsockname()[1], 0)
            while True:
                topics = await asyncio.get_running_loop().sock_recv(nudges, 1024)
                self._signals.emit(topics.decode(errors="replace").split())

    async def lead(self, duty: Callable[[], Awaitable[None]]) -> None:
        await duty()

    def fenced(self, work: Coroutine[Any, Any, None]) -> Coroutine[Any, Any, None]:
        """Nobody takes the lead from a process that lives."""
        return work

    async def departed(self, workers: Collection[int]) -> set[int]:
        return set(workers)

    def _lock(self, mode: int) -> int | None:
        descriptor = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, mode | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            return None
        return descriptor
