"""Opens the database, and brings its tables up to this release first."""

import pkgutil
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import field_validator
from tortoise import BaseDBAsyncClient
from tortoise.context import TortoiseContext
from tortoise.exceptions import BaseORMException
from tortoise.transactions import in_transaction

from wakeful.core.db.backend import Backend, QueryError, RefusedError, StorageError
from wakeful.core.db.database import Database
from wakeful.core.db.signals import Signals
from wakeful.core.db.sqlite import Sqlite
from wakeful.core.errors import UserError
from wakeful.core.validation import StrictModel

APP = "wakeful"
_SQLITE = "sqlite://"
_POSTGRES_URL = re.compile(
    r"""postgres(ql)?://
    ( ([^@/?\#%\[\]] | %[0-9A-Fa-f]{2})* @ )?                    # user and password
    ( ([\w.%-]+ | \[[\w:.%]+\])? (:[0-9]{1,5})? (, | (?=[/?]|$)) ){1,16}  # hosts
    ( /[^@?\#]* )? ( \?[^\#]* )?""",
    re.VERBOSE,
)
_LEDGER = "tortoise_migrations"
_WHILE_MIGRATING: dict[str, dict[str, Any]] = {
    # SQLite alters a table by replacing it, which would cascade to the rows that refer to it.
    "sqlite": {"foreign_keys": "OFF"},
    # A large table takes as long as it takes.
    "postgres": {"command_timeout": None, "server_settings": {}},
}


class DatabaseSettings(StrictModel):
    url: str = "sqlite://wakeful.db"

    @field_validator("url")
    @classmethod
    def _known_kind(cls, url: str) -> str:
        if url == _SQLITE or not url.startswith((_SQLITE, "postgres://", "postgresql://")):
            raise UserError("use sqlite://FILE or postgres://USER:PASSWORD@HOST/NAME")
        if not url.startswith(_SQLITE) and not _POSTGRES_URL.fullmatch(url):
            # The URL is not repeated, and never tried: a part of its password would show.
            raise UserError(
                "write it as postgres://USER:PASSWORD@HOST:PORT/NAME, and in the password write "
                "@ as %40, / as %2F, ? as %3F, # as %23, [ as %5B, ] as %5D and % as %25"
            )
        return url

    def file(self, home: Path) -> Path | None:
        """Where SQLite keeps it."""
        name = self.url.removeprefix(_SQLITE)
        return None if name == self.url else home / Path(name).expanduser()

    def backend(self, home: Path, signals: Signals) -> Backend:
        if file := self.file(home):
            return Sqlite(file, signals)
        try:
            from wakeful.core.db.advisory_locks import AdvisoryLocks
            from wakeful.core.db.postgres import Postgres
        except ModuleNotFoundError:
            raise UserError("PostgreSQL needs Wakeful's `postgres` extra installed.") from None
        return Postgres(self.url, AdvisoryLocks(self.url, signals))


@dataclass(frozen=True)
class Schema:
    tables: Sequence[str]
    """The modules that define tables."""
    migrations: str
    """The package of migrations."""

    def orm_settings(self, backend: Backend) -> dict[str, Any]:
        # Tortoise caches SQL by connection name, so each dialect has a name of its own.
        app = {
            "models": list(self.tables),
            "migrations": self.migrations,
            "default_connection": backend.name,
        }
        return {"connections": {backend.name: backend.connection}, "apps": {APP: app}}

    def migration_names(self) -> set[str]:
        return {
            found.name for found in pkgutil.iter_modules(import_module(self.migrations).__path__)
        }


@asynccontextmanager
async def open_database(
    backend: Backend,
    schema: Schema,
    signals: Signals,
    back_up: Callable[[], Awaitable[object]],
) -> AsyncIterator[Database]:
    """`back_up` is called before stored data is migrated."""
    await backend.verify()
    if await pending_migrations(backend, schema):
        await _migrate(backend, schema, back_up)
    async with TortoiseContext() as orm:
        await orm.init(schema.orm_settings(backend))
        with backend.translating():  # Left to the first query, a failure would keep its lock.
            await orm.db(backend.name).create_connection(with_db=True)
        database = Database(backend, orm, signals)
        try:
            await database.check()
            yield database
        finally:
            await database.close()


async def pending_migrations(backend: Backend, schema: Schema) -> set[str]:
    """Raises `UserError` for the database of a newer release."""
    has_ledger = _LEDGER in await backend.table_names()
    applied = set(await backend.peek(f"SELECT name FROM {_LEDGER}") if has_ledger else ())
    if unknown := applied - schema.migration_names():
        raise UserError(
            f"The database was written by a newer Wakeful (it has migration {max(unknown)}) "
            "and was left untouched. Upgrade Wakeful, or restore a backup."
        )
    return schema.migration_names() - applied


async def _migrate(
    backend: Backend, schema: Schema, back_up: Callable[[], Awaitable[object]]
) -> None:
    async with backend.migrating(), TortoiseContext() as orm:
        if not (pending := await pending_migrations(backend, schema)):
            return  # Another process was first.
        settings = schema.orm_settings(backend)
        credentials = backend.connection["credentials"] | _WHILE_MIGRATING[backend.name]
        settings["connections"] = {backend.name: backend.connection | {"credentials": credentials}}
        await orm.init(settings)
        if pending != schema.migration_names():
            if await backend.cluster.has_server():
                raise UserError(
                    "The database needs an upgrade, and an older Wakeful is still using it. "
                    "Stop that one first."
                )
            await back_up()
        try:
            with backend.translating():
                await _apply_migrations(orm.db(backend.name), settings["apps"])
        except (BaseORMException, QueryError, RefusedError, StorageError) as error:
            cause = str(error).rstrip(".")
            raise UserError(
                f"The database's tables could not be set up, and are as they were: {cause}."
            ) from error


async def _apply_migrations(client: BaseDBAsyncClient, apps: dict[str, Any]) -> None:
    """Apply all in one transaction, so that a kill leaves the database as it was.

    Tortoise commits each migration and only then records it. Killed in between, it would apply the
    migration again at the next start, and fail.
    """
    from tortoise.migrations.executor import MigrationExecutor
    from tortoise.migrations.recorder import MigrationRecorder

    class Ledger(MigrationRecorder):
        async def ensure_schema(self, schema_editor: object) -> None:
            """Tortoise runs this as a script, which on SQLite would commit."""

    await MigrationExecutor(client, apps).migrate(targets=[])  # It only makes the ledger.
    async with in_transaction(client.connection_name) as transaction:
        executor = MigrationExecutor(transaction, apps)
        executor.recorder = Ledger(transaction)
        await executor.migrate()
