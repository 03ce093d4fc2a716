"""SQLite: one file, one connection, one writer at a time."""

import asyncio
import fcntl
import os
import re
import sqlite3
from collections.abc import AsyncIterator, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, closing
from functools import lru_cache
from pathlib import Path
from typing import Any, cast

import aiosqlite
from tortoise import BaseDBAsyncClient
from tortoise.backends.sqlite.client import SqliteClient, SqliteTransactionWrapper
from tortoise.exceptions import OperationalError

from wakeful.core.db.backend import Cluster
from wakeful.core.db.home_lock import HomeLock
from wakeful.core.db.query import SQLITE
from wakeful.core.db.signals import Signals
from wakeful.core.errors import UserError

_Values = Sequence[Any] | None

# Reading every page of a larger file would hold up the start; `wakeful doctor` does that.
_FULLY_CHECKED_BYTES = 8_000_000


class _Client(SqliteClient):
    _file: sqlite3.Connection

    async def create_connection(self, with_db: bool) -> None:
        self._connection = self._connection or await aiosqlite.Connection(self._open, 64)

    @asynccontextmanager
    async def begin(self) -> AsyncIterator[SqliteClient]:
        async with self.acquire_connection() as connection:
            # Tortoise's own BEGIN is deferred, and fails at once if a command writes meanwhile.
            await connection.execute("BEGIN IMMEDIATE")
            transaction = SqliteTransactionWrapper(self)
            transaction._connection = cast(aiosqlite.Connection, _Direct(self._file))
            try:
                yield transaction
                await connection.commit()
            except BaseException:
                await connection.rollback()
                raise

    def _open(self) -> sqlite3.Connection:
        self._file = sqlite3.connect(self.filename, isolation_level=None, check_same_thread=False)
        self._file.row_factory = sqlite3.Row
        for name, value in self.pragmas.items():
            self._file.execute(f"PRAGMA {name} = {value}").close()
        return self._file


class _Direct:
    """What Tortoise uses of an aiosqlite connection, carried out in the calling thread."""

    def __init__(self, file: sqlite3.Connection) -> None:
        self._file = file

    @property
    def total_changes(self) -> int:
        return self._file.total_changes

    async def execute(self, sql: str, values: _Values = None) -> sqlite3.Cursor:
        return self._file.execute(sql, values or ())

    async def execute_fetchall(self, sql: str, values: _Values) -> list[sqlite3.Row]:
        return (await self.execute(sql, values)).fetchall()

    async def execute_insert(self, sql: str, values: _Values) -> tuple[int | None]:
        return ((await self.execute(sql, values)).lastrowid,)

    async def executemany(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        self._file.executemany(sql, rows)


client_class = _Client


class Sqlite:
    name = "sqlite"
    dialect = SQLITE
    outages: tuple[type[Exception], ...] = (sqlite3.DatabaseError, OperationalError)
    single_writer = True

    def __init__(self, path: Path, signals: Signals) -> None:
        self.path = path
        self.cluster: Cluster = HomeLock(path.with_suffix(".lock"), signals)
        self.connection: dict[str, Any] = {
            "engine": __name__,
            "credentials": {
                "file_path": str(path),
                "busy_timeout": 30_000,
                "synchronous": "FULL",
                "journal_size_limit": 8_000_000,
            },
        }

    @staticmethod
    @lru_cache(maxsize=128)
    def translate(sql: str) -> str:
        return re.sub(r"FOR UPDATE( SKIP LOCKED)?", "", sql).replace("$", "?")

    def begin(self, client: BaseDBAsyncClient) -> AbstractAsyncContextManager[BaseDBAsyncClient]:
        assert isinstance(client, _Client)
        return client.begin()

    @asynccontextmanager
    async def migrating(self) -> AsyncIterator[None]:
        folder = os.open(self.path.parent, os.O_RDONLY)
        try:
            await asyncio.to_thread(fcntl.flock, folder, fcntl.LOCK_EX)
            yield
        finally:
            os.close(folder)

    async def verify(self) -> None:
        try:
            if not self.path.exists():
                self.path.touch(mode=0o600)
            problem = self.find_damage(thorough=self.path.stat().st_size < _FULLY_CHECKED_BYTES)
        except (OSError, sqlite3.OperationalError) as error:
            raise UserError(f"The database {self.path} cannot be opened: {error}.") from None
        if problem:
            raise UserError(
                f"The database {self.path} is damaged ({problem}) and was left untouched. "
                "Restore a backup, or move it away to start afresh."
            )

    def find_damage(self, *, thorough: bool) -> str | None:
        try:
            with closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", 30, uri=True)) as file:
                file.execute("SELECT count(*) FROM sqlite_master")
                verdict = file.execute("PRAGMA quick_check(1)").fetchone()[0] if thorough else "ok"
        except sqlite3.OperationalError:
            raise
        except sqlite3.DatabaseError as error:
            return str(error)
        return None if verdict == "ok" else verdict.splitlines()[-1]
