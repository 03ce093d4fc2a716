"""The boundary: what each database provides, and the three errors that may come out of it.

Every statement, the ORM's too, borrows its connection through `acquire_connection`. The two
clients here override that one method to translate the driver's errors, so nobody else sees them.
"""

import asyncio
from abc import abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager, AbstractContextManager, asynccontextmanager
from dataclasses import dataclass
from typing import Any, Protocol

from tortoise import BaseDBAsyncClient

from wakeful.core.errors import TransientError, UserError


class StorageError(TransientError):
    """The database cannot be used just now: the disk is full, or its server is away. Try again."""


class RefusedError(UserError):
    """The database cannot take this value, and never will. Fail the one thing that holds it."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"The database cannot take this: {cause}.")


class QueryError(Exception):
    """A mistake in our own SQL. It is logged with its traceback, like any other bug."""


Translating = Callable[[], AbstractContextManager[None]]
"""Makes a block in which a driver's error becomes one of the three above."""


class Client(BaseDBAsyncClient):
    """Goes in front of Tortoise's own client of each database."""

    @abstractmethod
    def translating(self, cannot_be: str) -> AbstractContextManager[None]: ...

    @asynccontextmanager
    async def acquire_connection(  # type: ignore[override]
        self, cannot_be: str = "read"
    ) -> AsyncIterator[Any]:
        with self.translating(cannot_be):
            async with super().acquire_connection() as connection:
                yield connection


class Transaction(BaseDBAsyncClient):
    """Runs statements, one at a time, on a connection that has begun a transaction.

    After a failed statement PostgreSQL drops the whole transaction, even at COMMIT and in silence.
    So on both databases a failure is raised again by whatever follows it, if it was caught.
    """

    failure: Exception | None = None

    def hold(self, connection: object, translating: Translating) -> None:
        self._held = connection
        self._translating = translating
        self._turn = asyncio.Lock()

    @asynccontextmanager
    async def acquire_connection(self) -> AsyncIterator[Any]:  # type: ignore[override]
        async with self._turn:
            if self.failure:
                raise self.failure
            try:
                with self._translating():
                    yield self._held
            except Exception as error:
                self.failure = error
                raise


@dataclass(frozen=True, eq=False)
class Dialect:
    """How one database spells each placeholder of a `Query`."""

    parameter: str
    list_tests: Mapping[str, str]
    clauses: Mapping[str, str]
    pack_list: Callable[[list[object]], object]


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

    def fenced(self, work: Coroutine[Any, Any, None]) -> Coroutine[Any, Any, None]:
        """The work, for a task that takes no step once another process may have taken the lead."""

    async def departed(self, workers: Collection[int]) -> set[int]:
        """Which of these other workers are gone."""


class Backend(Protocol):
    name: str
    cluster: Cluster
    dialect: Dialect

    connection: dict[str, Any]
    """Tortoise's settings for it."""

    single_writer: bool
    """Whether transactions take turns, which makes it worth committing them together."""

    @property
    def remedy(self) -> str:
        """What the owner can do while it cannot be written."""

    async def check(self, client: BaseDBAsyncClient) -> None:
        """Raise `StorageError` if a write would seem to succeed, and be lost."""

    def translating(self) -> AbstractContextManager[None]:
        """For writes that go past `acquire_connection`, as those of a migration do."""

    def begin(self, client: BaseDBAsyncClient) -> AbstractAsyncContextManager[Transaction]:
        """A write transaction, committed on a clean exit."""

    def migrating(self) -> AbstractAsyncContextManager[None]:
        """Keep other processes from migrating meanwhile."""

    async def verify(self) -> None:
        """Raise `UserError` if the database is damaged or out of reach, and change nothing."""

    async def peek(self, sql: str) -> list[Any]:
        """The first column of a query, on a connection of its own that changes nothing."""

    async def table_names(self) -> list[str]: ...
