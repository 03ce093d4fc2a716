"""Begins and commits transactions on behalf of other tasks.

A task that is cancelled can never leave a transaction half open, because it does not own it.
Where writers take turns anyway, those that are waiting share one commit.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Coroutine
from dataclasses import dataclass, field
from typing import Any

from tortoise import BaseDBAsyncClient

from wakeful.core.db.backend import Backend, QueryError, StorageError, Transaction
from wakeful.core.db.signals import Signals

_MOST_IN_ONE_COMMIT = 64


@dataclass(eq=False)
class Lease:
    """One task's use of a transaction."""

    client: Transaction | None = None
    keep: bool = False
    error: Exception | None = None
    topics: set[str] = field(default_factory=set)
    undos: list[Callable[[], object]] = field(default_factory=list)
    granted: asyncio.Event = field(default_factory=asyncio.Event)
    returned: asyncio.Event = field(default_factory=asyncio.Event)
    settled: asyncio.Event = field(default_factory=asyncio.Event)

    def undo(self) -> None:
        while self.undos:
            self.undos.pop()()


class _DiscardedError(Exception):
    """The first lease of a commit was given up, so there is nothing to keep."""


class Writer:
    def __init__(
        self,
        backend: Backend,
        client: BaseDBAsyncClient,
        signals: Signals,
        spawn: Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]],
    ) -> None:
        self._backend = backend
        self._client = client
        self._signals = signals
        self._spawn = spawn
        self._waiting: deque[Lease] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    def request(self) -> Lease:
        lease = Lease()
        self._waiting.append(lease)
        self._tasks = {task for task in self._tasks if not task.done()}
        if not (self._tasks and self._backend.single_writer):
            self._tasks.add(self._spawn(self._serve()))
        return lease

    async def finish(self) -> None:
        await asyncio.gather(*self._tasks)

    async def _serve(self) -> None:
        while self._waiting:
            leases = [self._waiting.popleft()]
            try:
                await self._commit(leases)
            except _DiscardedError:
                pass
            except Exception as error:  # noqa: BLE001 (each lease's task raises it)
                for lease in reversed(leases):
                    lease.error = error
                    lease.undo()
            finally:
                for lease in leases:
                    lease.granted.set()
                    lease.settled.set()

    async def _commit(self, leases: list[Lease]) -> None:
        async with self._backend.begin(self._client) as client:
            if not await _lend(leases[0], client):
                raise _DiscardedError
            room = _MOST_IN_ONE_COMMIT if self._backend.single_writer else 1
            while self._waiting and len(leases) < room:
                leases.append(self._waiting.popleft())
                await client.execute_query("SAVEPOINT lease")
                if not await _lend(leases[-1], client):
                    await _roll_back(leases[-1], client)
        if topics := {topic for lease in leases if lease.keep for topic in lease.topics}:
            self._signals.emit(topics)
            await self._backend.cluster.tell(topics)


async def _roll_back(lease: Lease, client: Transaction) -> None:
    client.failure = None
    try:
        await client.execute_query("ROLLBACK TO lease")
    except QueryError:
        # Its failure ended the whole transaction, as a full disk does. The others may try again.
        if isinstance(lease.error, StorageError):
            raise lease.error from None
        raise StorageError("The database dropped this write together with another.") from None


async def _lend(lease: Lease, client: Transaction) -> bool:
    lease.client = client
    lease.granted.set()
    await lease.returned.wait()
    if not lease.keep:
        lease.undo()
    return lease.keep
