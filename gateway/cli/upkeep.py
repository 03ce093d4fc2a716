"""The commands that look after an installation. Only `status` opens the store."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.text import count
from wakeful.gateway.cli.output import AsJson, say, say_json, say_json_array
from wakeful.gateway.cli.stores import open_jobs
from wakeful.gateway.config.config import Config
from wakeful.gateway.ops.backup import back_up
from wakeful.gateway.ops.backup import restore as restore_home
from wakeful.gateway.ops.status import read_status
from wakeful.gateway.ops.systemd import systemd_unit

Archive = Annotated[Path, Argument(metavar="FILE", help="Such as wakeful.tar.gz.")]


async def status(as_json: AsJson = False) -> None:
    async with open_jobs() as store:
        found = await read_status(store, store.owner)
    if as_json:
        say_json(found.as_data())
    else:
        say(f"Home: {store.config.home.path}\n{found.describe()}")


async def doctor(as_json: AsJson = False) -> None:
    """It changes nothing, and makes one small call to each model."""
    from wakeful.gateway.logs import silence_logging
    from wakeful.gateway.ops.doctor import examine

    silence_logging()
    findings = await examine(Home.find())
    if as_json:
        say_json_array(map(asdict, findings))
    else:
        for one in findings:
            say(f"{'ok' if one.ok else 'FAIL':4}  {one.name}: {one.detail}")
            if one.fix:
                say(f"      Fix: {one.fix}")
    if failures := sum(not one.ok for one in findings):
        raise UserError(f"{count(failures, 'check')} failed.")


async def backup(file: Archive) -> None:
    """Wakeful may be running meanwhile."""
    await back_up(Config(Home.find()), file)
    say(f"Saved {file}. It holds your secrets, so keep it private.")


async def restore(
    file: Archive,
    database_url: Annotated[
        str | None, Option(metavar="URL", help="An empty database, in place of the backup's.")
    ] = None,
) -> None:
    home = Home.find()
    await restore_home(file, home, database_url)
    say(f"Restored into {home.path}.")


async def service() -> None:
    say(systemd_unit(Home.find()), end="")
