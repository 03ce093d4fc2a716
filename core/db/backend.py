"""What differs between SQLite and PostgreSQL: the connection, and the cluster of processes."""

import asyncio
from collections.abc import Awaitable, Callable, Collection
from contextlib import AbstractAsyncContextManager
from typing import Any, Protocol

from tortoise import BaseDBAsyncClient

from wakeful.core.db.query import Dialect
from wakeful.core.errors import TransientError


class StorageError(TransientError):
    """The database cannot be used just now: the disk is full, or its server is away."""


class Cluster(Protocol):
    worker: int
    """This process's mark on the runs that it executes."""

    departure_check_secs: float
    """How often it is worth looking for the runs of a process that is gone."""

    async def join(self) -> bool:
        """Become a process that executes runs. False if the database admits no further one."""

    async def leave(self) -> None: ...

    async def has_server(self) -> bool:
        """Whether some process, this one included, is there to take a queued run."""

    async def tell(self, topics: Collection[str]) -> None:
        """Wake the other processes. This may fail silently: a slow check covers for it."""

    async def watch(self) -> None:
        """Pass on what the others tell, until cancelled."""

    async def lead(self, duty: Callable[[], Awaitable[None]]) -> None:
        """Carry out the duty whenever this is the one leading process, until cancelled."""

    def fence(self, task: asyncio.Task[Any]) -> None:
        """Cancel the task the moment that another process may have taken the lead."""

    async def departed(self, workers: Collection[int]) -> set[int]:
        """Which of these other workers are gone."""


class Backend(Protocol):
    name: str
    cluster: Cluster
    dialect: Dialect

    connection: dict[str, Any]
    """Tortoise's settings for it."""

    outages: tuple[type[Exception], ...]
    """What its driver raises when the trouble is not the query's fault."""

    single_writer: bool
    """Whether transactions take turns, which makes it worth committing them together."""

    def translate(self, sql: str) -> str:
        """Adapt a statement written for PostgreSQL."""

    def begin(self, client: BaseDBAsyncClient) -> AbstractAsyncContextManager[BaseDBAsyncClient]:
        """A write transaction, committed on a clean exit."""

    def migrating(self) -> AbstractAsyncContextManager[None]:
        """Keep other processes from migrating meanwhile."""

    async def verify(self) -> None:
        """Raise `UserError` if the database is damaged or out of reach, and change nothing."""
