"""Applies migrations in one transaction, so that a kill leaves the database as it was.

Tortoise commits each migration and only then records it. Killed in between, it would apply the
migration again at the next start, and fail.
"""

from typing import Any

from tortoise.context import TortoiseContext
from tortoise.exceptions import BaseORMException
from tortoise.migrations.executor import MigrationExecutor
from tortoise.migrations.recorder import MigrationRecorder

from wakeful.core.db.backend import Backend
from wakeful.core.errors import UserError

_CREDENTIALS: dict[str, dict[str, Any]] = {
    # SQLite alters a table by replacing it, which would cascade to the rows that refer to it.
    "sqlite": {"foreign_keys": "OFF"},
    # A large table takes as long as it takes.
    "postgres": {"command_timeout": None, "server_settings": {}},
}


class _Ledger(MigrationRecorder):
    async def ensure_schema(self, schema_editor: object) -> None:
        """Tortoise runs this as a script, which on SQLite would commit."""


def migration_settings(settings: dict[str, Any], backend: Backend) -> dict[str, Any]:
    credentials = backend.connection["credentials"] | _CREDENTIALS[backend.name]
    connection = backend.connection | {"credentials": credentials}
    return settings | {"connections": {backend.name: connection}}


async def apply_migrations(orm: TortoiseContext, backend: Backend, apps: dict[str, Any]) -> None:
    client = orm.db(backend.name)
    failures: tuple[type[Exception], ...] = (BaseORMException, *backend.outages)
    try:
        await MigrationExecutor(client, apps).migrate(targets=[])  # It only makes the ledger.
        async with backend.begin(client) as transaction:
            token = orm.connections.set(backend.name, transaction)
            try:
                executor = MigrationExecutor(transaction, apps)
                executor.recorder = _Ledger(transaction)
                await executor.migrate()
            finally:
                orm.connections.reset(token)
    except failures as error:
        raise UserError(
            f"The database's tables could not be set up, and are as they were: {error}."
        ) from error
