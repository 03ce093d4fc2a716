"""Opens the database, and brings its tables up to this release first."""

import pkgutil
import re
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

from pydantic import field_validator
from tortoise.context import TortoiseContext

from wakeful.core.db.backend import Backend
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
            from wakeful.core.db.postgres import Postgres
        except ModuleNotFoundError:
            raise UserError("PostgreSQL needs Wakeful's `postgres` extra installed.") from None
        return Postgres(self.url, signals)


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
        database = Database(backend, orm, signals)
        try:
            yield database
        finally:
            await database.close()


async def peek(backend: Backend, sql: str) -> list[Any]:
    """The first column of a query, on a connection of its own that changes nothing."""
    if isinstance(backend, Sqlite):
        with closing(sqlite3.connect(f"{backend.path.as_uri()}?mode=ro", 30, uri=True)) as file:
            return [row[0] for row in file.execute(sql)]
    from wakeful.core.db.postgres import Postgres

    assert isinstance(backend, Postgres)
    return await backend.peek(sql)


async def pending_migrations(backend: Backend, schema: Schema) -> set[str]:
    """Raises `UserError` for the database of a newer release."""
    has_ledger = (
        f"SELECT count(*) FROM sqlite_master WHERE name = '{_LEDGER}'"
        if isinstance(backend, Sqlite)
        else f"SELECT to_regclass('{_LEDGER}') IS NOT NULL"
    )
    (exists,) = await peek(backend, has_ledger)
    applied = set(await peek(backend, f"SELECT name FROM {_LEDGER}") if exists else ())
    if unknown := applied - schema.migration_names():
        raise UserError(
            f"The database was written by a newer Wakeful (it has migration {max(unknown)}) "
            "and was left untouched. Upgrade Wakeful, or restore a backup."
        )
    return schema.migration_names() - applied


async def _migrate(
    backend: Backend, schema: Schema, back_up: Callable[[], Awaitable[object]]
) -> None:
    from wakeful.core.db.migrating import apply_migrations, migration_settings

    async with backend.migrating(), TortoiseContext() as orm:
        if not (pending := await pending_migrations(backend, schema)):
            return  # Another process was first.
        settings = migration_settings(schema.orm_settings(backend), backend)
        await orm.init(settings)
        if pending != schema.migration_names():
            if await backend.cluster.has_server():
                raise UserError(
                    "The database needs an upgrade, and an older Wakeful is still using it. "
                    "Stop that one first."
                )
            await back_up()
        await apply_migrations(orm, backend, settings["apps"])
