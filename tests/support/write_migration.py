"""Adds the next migration, from what has changed in the tables: `make migration NAME=add_notes`."""

import asyncio
import sys
from pathlib import Path

from tortoise.context import TortoiseContext
from tortoise.migrations.autodetector import MigrationAutodetector

from wakeful.core.db.signals import Signals
from wakeful.core.db.sqlite import Sqlite
from wakeful.gateway.store import SCHEMA


async def next_migration(name, schema=SCHEMA):
    """The writer of the migration that the tables call for, if they call for one."""
    settings = schema.orm_settings(Sqlite(Path("unused.db"), Signals()))
    async with TortoiseContext() as orm:
        await orm.init(settings)
        for writer in await MigrationAutodetector(orm.apps, settings["apps"]).changes():
            number, _, _ = writer.name.partition("_")
            writer.name = f"{number}_{name}"
            return writer
    return None


async def write_migration(name, schema=SCHEMA):
    writer = await next_migration(name, schema)
    if writer is None:
        return None
    # Tortoise leaves out `generated=False`, and a key is generated unless it says so.
    source = writer.as_string().replace("IntField(primary", "IntField(generated=False, primary")
    with writer.path().open("x") as file:
        file.write(source)
    return writer.path()


if __name__ == "__main__":
    if len(sys.argv) != 2 or not sys.argv[1].isidentifier():
        sys.exit("Say what changes, as in: make migration NAME=add_notes")
    print(asyncio.run(write_migration(sys.argv[1])) or "The migrations match the tables already.")
