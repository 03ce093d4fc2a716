"""PostgreSQL: a pool of connections, shared with other processes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

import asyncpg
from tortoise import BaseDBAsyncClient
from tortoise.backends.asyncpg.client import AsyncpgDBClient, TransactionWrapper
from tortoise.exceptions import DBConnectionError, TransactionManagementError

from wakeful.core.db import postgres_sessions as sessions
from wakeful.core.db.advisory_locks import MIGRATION_LOCK, AdvisoryLocks
from wakeful.core.db.backend import Cluster
from wakeful.core.db.postgres_sessions import OUTAGES, Session
from wakeful.core.db.query import POSTGRES
from wakeful.core.db.signals import Signals
from wakeful.core.errors import UserError

POOL_SIZE = 8
STATEMENT_SECS = 60


class _UrlClient(AsyncpgDBClient):
    """Hands asyncpg the URL as it is. Tortoise's own reading of it loses most options."""

    async def create_pool(self, **options: Any) -> "asyncpg.Pool[asyncpg.Record]":
        async def keep_as_it_is(_session: object) -> None:
            """Nothing here changes a session's state, so a reset would waste a round trip."""

        del options["port"]  # Tortoise's default, which would win over the URL's.
        return await asyncpg.create_pool(**options, reset=keep_as_it_is)


client_class = _UrlClient
"""Tortoise looks for this name in the module that is given as the engine."""


class Postgres:
    name = "postgres"
    dialect = POSTGRES
    outages: tuple[type[Exception], ...] = (*OUTAGES, DBConnectionError, TransactionManagementError)
    single_writer = False

    def __init__(self, url: str, signals: Signals) -> None:
        self.url = url
        self.cluster: Cluster = AdvisoryLocks(url, signals)
        self.connection: dict[str, Any] = {
            "engine": __name__,
            "credentials": {
                "dsn": url,
                "minsize": 0,  # Or asyncpg logs a traceback for each try during an outage.
                "maxsize": POOL_SIZE,
                "timeout": sessions.ANSWER_SECS,
                "command_timeout": STATEMENT_SECS,
                "server_settings": sessions.watched_settings(),
            },
        }

    def translate(self, sql: str) -> str:
        return sql

    @asynccontextmanager
    async def begin(self, client: BaseDBAsyncClient) -> AsyncIterator[BaseDBAsyncClient]:
        assert isinstance(client, AsyncpgDBClient)
        # Tortoise's own context never returns a connection whose BEGIN failed.
        async with client.acquire_connection() as connection, connection.transaction():
            transaction = TransactionWrapper(client)
            transaction._connection = connection
            yield transaction

    @asynccontextmanager
    async def migrating(self) -> AsyncIterator[None]:
        async with self._session() as session:
            await session.execute("SELECT pg_advisory_lock($1, $2)", *MIGRATION_LOCK)
            yield

    async def verify(self) -> None:
        async with self._session() as session:
            encoding = session.get_settings().server_encoding
            if encoding != "UTF8":
                raise UserError(
                    f"The PostgreSQL database is in {encoding}, which cannot hold every message. "
                    "Create it with `createdb -E UTF8 -T template0`."
                )

    async def peek(self, sql: str) -> list[Any]:
        async with self._session() as session:
            with sessions.explained():
                return [row[0] for row in await session.fetch(sql)]

    @asynccontextmanager
    async def _session(self) -> AsyncIterator[Session]:
        with sessions.explained():
            session = await sessions.connect(self.url)
        try:
            yield session
        finally:
            session.terminate()
