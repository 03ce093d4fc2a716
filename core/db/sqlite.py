"""SQLite: one file, one connection, one writer at a time."""

import asyncio
import fcntl
import json
import os
import sqlite3
from collections.abc import AsyncIterator, Iterator
from contextlib import AbstractContextManager, asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Any

from tortoise import BaseDBAsyncClient
from tortoise.backends.sqlite.client import SqliteClientWithRegexpSupport, SqliteTransactionWrapper

from wakeful.core.db.backend import (
    Client,
    Cluster,
    Dialect,
    QueryError,
    RefusedError,
    StorageError,
    Transaction,
)
from wakeful.core.db.home_lock import HomeLock
from wakeful.core.db.signals import Signals
from wakeful.core.db.sqlite_files import Connection, SqliteFiles
from wakeful.core.errors import UserError

# Reading every page of a larger file would hold up the start; `wakeful doctor` does that.
_FULLY_CHECKED_BYTES = 8_000_000
_BUSY_SECS = 30

# Primary result codes (https://sqlite.org/rescode.html). Any other is a mistake of ours.
_REFUSED = {sqlite3.SQLITE_CONSTRAINT, sqlite3.SQLITE_MISMATCH, sqlite3.SQLITE_TOOBIG}
_UNAVAILABLE = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_CORRUPT,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_NOLFS,
    sqlite3.SQLITE_NOTADB,
    sqlite3.SQLITE_PERM,
    sqlite3.SQLITE_PROTOCOL,
    sqlite3.SQLITE_READONLY,
}


@contextmanager
def _translating(cannot_be: str) -> Iterator[None]:
    try:
        yield
    except OverflowError as error:
        raise RefusedError("a number is out of range") from error
    except UnicodeEncodeError as error:
        raise RefusedError("a text is not valid UTF-8") from error
    except sqlite3.Error as error:
        code = getattr(error, "sqlite_errorcode", 0) & 0xFF
        if code in _UNAVAILABLE:
            raise StorageError(f"The database cannot be {cannot_be}: {error}.") from error
        if code in _REFUSED:
            raise RefusedError(str(error)) from error
        raise QueryError(str(error)) from error


class _Client(Client, SqliteClientWithRegexpSupport):  # type: ignore[misc]
    translating = staticmethod(_translating)

    async def create_connection(self, with_db: bool) -> None:
        """Finish even if cancelled. Otherwise aiosqlite's thread outlives the loop, and crashes."""
        opening = asyncio.ensure_future(super().create_connection(with_db))
        try:
            await asyncio.shield(opening)
        finally:
            await asyncio.wait([opening])


class _Transaction(Transaction, SqliteTransactionWrapper):  # type: ignore[misc]
    pass


client_class = _Client
"""Tortoise looks for this name in the module that is given as the engine."""


class Sqlite:
    name = "sqlite"
    dialect = Dialect(
        parameter="?{}",
        list_tests={
            "in": "IN (SELECT value FROM json_each({}))",
            "not in": "NOT IN (SELECT value FROM json_each({}))",
        },
        clauses={"for_update": "", "skip_locked": ""},  # A transaction locks the whole file.
        pack_list=lambda values: json.dumps(values, default=str),
    )
    single_writer = True

    def __init__(self, path: Path, signals: Signals) -> None:
        self.path = path
        self._files = SqliteFiles(path)
        self.cluster: Cluster = HomeLock(path.with_suffix(".lock"), signals)
        self.connection: dict[str, Any] = {
            "engine": __name__,
            "credentials": {
                "file_path": str(path),
                "busy_timeout": _BUSY_SECS * 1000,
                "synchronous": "FULL",
                "journal_size_limit": 8_000_000,
            },
        }

    @property
    def remedy(self) -> str:
        return self._files.loss.remedy if self._files.loss else "Check the disk."

    async def check(self, client: BaseDBAsyncClient) -> None:
        assert isinstance(client, _Client)
        async with client.acquire_connection("written") as connection:
            await self._check_files(connection)

    def translating(self) -> AbstractContextManager[None]:
        return _translating("written")

    @asynccontextmanager
    async def begin(self, client: BaseDBAsyncClient) -> AsyncIterator[Transaction]:
        assert isinstance(client, _Client)
        async with client.acquire_connection("written") as connection:
            await self._check_files(connection)
            # Tortoise's own BEGIN is deferred, and fails at once if a command writes meanwhile.
            await connection.execute("BEGIN IMMEDIATE")
            transaction = _Transaction(client)
            transaction.hold(connection, self.translating)
            try:
                yield transaction
                await connection.commit()
            except BaseException:
                await connection.rollback()
                raise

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
        except OSError as error:
            raise self._cannot_open(error) from None
        if problem:
            raise UserError(
                f"The database {self.path} is damaged ({problem}) and was left untouched. "
                "Restore a backup, or move it away to start afresh."
            )

    async def peek(self, sql: str) -> list[Any]:
        with _translating("read"), self._reading() as file:
            return [row[0] for row in file.execute(sql)]

    async def table_names(self) -> list[str]:
        return await self.peek("SELECT name FROM sqlite_master WHERE type = 'table'")

    def find_damage(self, *, thorough: bool) -> str | None:
        """Raises `UserError` if the file cannot be opened."""
        try:
            with self._reading() as file:
                file.execute("SELECT count(*) FROM sqlite_master")
                verdict = file.execute("PRAGMA quick_check(1)").fetchone()[0] if thorough else "ok"
        except sqlite3.OperationalError as error:
            raise self._cannot_open(error) from None
        except sqlite3.DatabaseError as error:
            return str(error)
        return None if verdict == "ok" else verdict.splitlines()[-1]

    def copy_to(self, copy: Path) -> None:
        if not self.path.exists():
            raise UserError(f"There is no database at {self.path}. Check --home.")
        try:
            with self._reading() as original, closing(sqlite3.connect(copy)) as target:
                original.backup(target)  # In one step, which sees one moment and blocks no writer.
                (verdict,) = target.execute("PRAGMA quick_check(1)").fetchone()
        except sqlite3.DatabaseError as error:
            raise UserError(f"The database {self.path} cannot be copied: {error}.") from None
        if verdict != "ok":
            raise UserError(f"The database {self.path} is damaged. Restore an earlier backup.")

    async def _check_files(self, connection: Connection) -> None:
        try:
            loss = await self._files.look(connection)
        except OSError as error:
            raise StorageError(f"The database cannot be written: {error.strerror}.") from error
        if loss:
            raise StorageError(f"The database cannot be written: {loss.cause}")

    def _reading(self) -> AbstractContextManager[sqlite3.Connection]:
        return closing(sqlite3.connect(f"{self.path.as_uri()}?mode=ro", _BUSY_SECS, uri=True))

    def _cannot_open(self, error: Exception) -> UserError:
        return UserError(
            f"The database {self.path} cannot be opened: {error}.",
            fix="Check [database] url, and that this account owns the file.",
        )
