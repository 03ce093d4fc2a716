"""Writes the initial migration anew from the tables. `make migration` runs this."""

import asyncio
from pathlib import Path

from tortoise.context import TortoiseContext
from tortoise.migrations.autodetector import MigrationAutodetector

from wakeful.core.db.signals import Signals
from wakeful.core.db.sqlite import Sqlite
from wakeful.gateway.store import SCHEMA

TARGET = Path(__file__).parents[2] / "gateway/migrations/0001_initial.py"


async def main():
    settings = SCHEMA.orm_settings(Sqlite(Path("unused.db"), Signals()))
    TARGET.unlink(missing_ok=True)
    async with TortoiseContext() as orm:
        await orm.init(settings)
        (writer,) = await MigrationAutodetector(orm.apps, settings["apps"]).changes()
        # Tortoise leaves out `generated=False`, and a key is generated unless it says so.
        source = writer.as_string().replace("IntField(primary", "IntField(generated=False, primary")
        TARGET.write_text(source)


if __name__ == "__main__":
    asyncio.run(main())
