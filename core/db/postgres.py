"""PostgreSQL: a pool of connections, and the limits that stop a frozen one blocking others."""

from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, contextmanager
from typing import Any, TypeAlias

import asyncpg
from tortoise import BaseDBAsyncClient
from tortoise.backends.asyncpg.client import AsyncpgDBClient, TransactionWrapper

from wakeful.core.db.backend import (
    Client,
    Cluster,
    Dialect,
    QueryError,
    RefusedError,
    StorageError,
    Transaction,
)
from wakeful.core.errors import UserError

Session: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

POOL_SIZE = 8
STATEMENT_SECS = 60
ANSWER_SECS = 5
SILENCE_SECS = 8
OLDEST_VERSION = 14
"""The first that has `idle_session_timeout`."""
DUTY_LOCKS = 0x57414B45
"""The first key of the advisory locks that are for one process at a time."""
_MIGRATION_LOCK = (DUTY_LOCKS, 1)
_NAME = "wakeful"

DRIVER_ERRORS = (
    OSError,
    asyncpg.PostgresError,
    asyncpg.InterfaceError,
    asyncpg.InternalClientError,
    asyncpg.TargetServerAttributeNotMatched,
)
# How a SQLSTATE starts (PostgreSQL's manual, appendix A). Any other is a mistake of ours.
_REFUSED = (
    "22",  # data exception
    "23",  # integrity constraint violation
    "54000",  # program limit exceeded, such as the size of an index row
    "P0001",  # raised by a trigger
)
_UNAVAILABLE = (
    "08",  # connection exception
    "25006",  # read-only, as a standby is
    "25P03",  # idle-in-transaction timeout
    "25P04",  # transaction timeout
    "28",  # invalid authorization
    "3D",  # no such database
    "40",  # deadlock, or serialization failure
    "42501",  # insufficient privilege
    "53",  # insufficient resources, such as a full disk
    "55",  # not in prerequisite state, such as a lock that is not to be had
    "57",  # operator intervention
    "58",  # system error
    "XX",  # internal error, such as damaged data
)


@contextmanager
def _translating(cannot_be: str) -> Iterator[None]:
    try:
        yield
    except DRIVER_ERRORS as error:
        raise _translate(error, cannot_be) from error


def _translate(error: Exception, cannot_be: str) -> Exception:
    # The lines after the first quote the row, which may be someone else's.
    cause = str(error).partition("\n")[0].rstrip(".") or "no answer"
    unavailable = StorageError(f"The database cannot be {cannot_be}: {cause}.")
    match error:
        # asyncpg encodes the values itself, and gives its reason as the cause.
        case asyncpg.DataError(__cause__=OverflowError()):
            return RefusedError("a number is out of range")
        case asyncpg.DataError(__cause__=UnicodeEncodeError()):
            return RefusedError("a text is not valid UTF-8")
        case asyncpg.DataError(__cause__=TypeError()):
            return QueryError(cause)
        case asyncpg.InterfaceError() if "argument" in cause:  # Too few, or too many.
            return QueryError(cause)
        case asyncpg.InvalidCachedStatementError():  # A table was altered meanwhile.
            return unavailable
        case asyncpg.PostgresError(sqlstate=state) if state.startswith(_REFUSED):
            return RefusedError(cause)
        case asyncpg.PostgresError(sqlstate=state) if not state.startswith(_UNAVAILABLE):
            return QueryError(cause)
    return unavailable


class _Client(Client, AsyncpgDBClient):  # type: ignore[misc]
    translating = staticmethod(_translating)

    async def create_pool(self, **options: Any) -> "asyncpg.Pool[asyncpg.Record]":
        """Hand asyncpg the URL as it is. Tortoise's own reading of it loses most options."""

        async def keep_as_it_is(_session: object) -> None:
            """Nothing here changes a session's state, so a reset would waste a round trip."""

        del options["port"]  # Tortoise's default, which would win over the URL's.
        return await asyncpg.create_pool(**options, reset=keep_as_it_is)


class _Transaction(Transaction, TransactionWrapper):  # type: ignore[misc]
    async def execute_query(self, query: str, values: list[Any] | None = None) -> Any:
        """Tortoise would drop the rows that an UPDATE returns."""
        if "RETURNING" not in query:
            return await super().execute_query(query, values)
        rows = await self.execute_query_dict(query, values)
        return len(rows), rows


client_class = _Client
"""Tortoise looks for this name in the module that is given as the engine."""


class Postgres:
    name = "postgres"
    dialect = Dialect(
        parameter="${}",
        list_tests={"in": "= ANY({})", "not in": "<> ALL({})"},
        clauses={"for_update": "FOR UPDATE", "skip_locked": "FOR UPDATE SKIP LOCKED"},
        pack_list=list,
    )
    single_writer = False
    remedy = "Check its server."

    def __init__(self, url: str, cluster: Cluster) -> None:
        self.url = url
        self.cluster = cluster
        self.connection: dict[str, Any] = {
            "engine": __name__,
            "credentials": {
                "dsn": url,
                "minsize": 0,  # Or asyncpg logs a traceback for each try during an outage.
                "maxsize": POOL_SIZE,
                "timeout": ANSWER_SECS,
                "command_timeout": STATEMENT_SECS,
                "server_settings": _watched_settings(),
            },
        }

    async def check(self, client: BaseDBAsyncClient) -> None:
        """The server looks after its files."""

    def translating(self) -> AbstractContextManager[None]:
        return _translating("written")

    @asynccontextmanager
    async def begin(self, client: BaseDBAsyncClient) -> AsyncIterator[Transaction]:
        assert isinstance(client, _Client)
        # Tortoise's own context never returns a connection whose BEGIN failed.
        async with client.acquire_connection("written") as connection, connection.transaction():
            transaction = _Transaction(client)
            transaction.hold(connection, self.translating)
            yield transaction

    @asynccontextmanager
    async def migrating(self) -> AsyncIterator[None]:
        async with self._session() as session:
            await session.execute("SELECT pg_advisory_lock($1, $2)", *_MIGRATION_LOCK)
            yield

    async def verify(self) -> None:
        async with self._session() as session:
            encoding = session.get_settings().server_encoding
            if encoding != "UTF8":
                raise UserError(
                    f"The PostgreSQL database is in {encoding}, which cannot hold every message.",
                    fix="Create it with `createdb -E UTF8 -T template0`.",
                )

    async def peek(self, sql: str) -> list[Any]:
        async with self._session() as session:
            with explained():
                return [row[0] for row in await session.fetch(sql)]

    async def table_names(self) -> list[str]:
        return await self.peek(
            "SELECT tablename FROM pg_tables WHERE schemaname = current_schema()"
        )

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Session]:
        with explained():
            session = await connect(self.url)
        try:
            yield session
        finally:
            session.terminate()


def _watched_settings() -> dict[str, str]:
    """For a session that may hold locks which others wait for."""
    return {"application_name": _NAME, "idle_in_transaction_session_timeout": f"{SILENCE_SECS}s"}


async def connect(url: str, *, must_keep_talking: bool = False) -> Session:
    silence = {"idle_session_timeout": f"{SILENCE_SECS if must_keep_talking else 0}s"}
    return await asyncpg.connect(
        url,
        timeout=ANSWER_SECS,
        command_timeout=ANSWER_SECS if must_keep_talking else None,
        server_settings=silence | (_watched_settings() if must_keep_talking else {}),
    )


async def end_stalled(session: Session) -> None:
    """End Wakeful's sessions that froze halfway through a statement, which no timeout covers."""
    await session.execute(
        """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE datname = current_database() AND usename = current_user AND application_name = $1
             AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
             AND query_start < now() - make_interval(secs => $2)""",
        _NAME,
        SILENCE_SECS,
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure to connect into its cause and its fix."""
    try:
        yield
    except (*DRIVER_ERRORS, ValueError) as error:
        cause = str(error).rstrip(".") or f"no answer in {ANSWER_SECS} s"
        match error:
            case asyncpg.UndefinedObjectError() if "idle_session_timeout" in cause:
                cause, fix = "the server is too old", f"Upgrade it to {OLDEST_VERSION} or later."
            case asyncpg.UndefinedObjectError():
                fix = "Take that option out of [database] url."
            case asyncpg.InvalidCatalogNameError():
                fix = "Create it with `createdb`."
            case asyncpg.InvalidAuthorizationSpecificationError():
                fix = "Check the user and the password in [database] url."
            case _:
                fix = "Check that it runs, and that [database] url is right."
        raise UserError(f"PostgreSQL cannot be used: {cause}.", fix=fix) from None
