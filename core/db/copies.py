"""Consistent copies of a database that is in use, and the way back from one."""

import asyncio
import os
import shutil
from pathlib import Path
from urllib.parse import unquote, urlsplit

from wakeful.core.db.backend import Backend
from wakeful.core.db.opening import DatabaseSettings
from wakeful.core.db.sqlite import Sqlite
from wakeful.core.errors import UserError
from wakeful.core.text import shorten

_ELSEWHERE = "Move it away, or name another with --database-url."


async def copy_database(settings: DatabaseSettings, backend: Backend, folder: Path) -> Path:
    copy = _copy_in(folder, backend)
    if isinstance(backend, Sqlite):
        await asyncio.to_thread(backend.copy_to, copy)
    else:
        await _run_tool("pg_dump", settings.url, "--format=custom", "--compress=0", f"-f{copy}")
    return copy


async def load_database(settings: DatabaseSettings, backend: Backend, folder: Path) -> None:
    """Fill an empty database from the copy in the folder, wholly or not at all."""
    copy = _copy_in(folder, backend)
    if not copy.is_file():
        raise UserError(
            f"The backup holds no {backend.name} database. To change the kind, restore it as it "
            "is, and carry the jobs over with `cron export` and `cron import`."
        )
    if isinstance(backend, Sqlite):
        if backend.path.exists() or Path(f"{backend.path}-wal").exists():
            raise UserError(f"There is a database at {backend.path} already. {_ELSEWHERE}")
        backend.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        copy.chmod(0o600)
        try:
            await asyncio.to_thread(shutil.move, copy, backend.path)
        except OSError:
            backend.path.unlink(missing_ok=True)
            raise
        return
    await backend.verify()
    if await backend.table_names():
        raise UserError(
            "The PostgreSQL database is not empty. Create an empty one, and name it with "
            "--database-url."
        )
    options = ("--single-transaction", "--no-owner", "--no-privileges", "--no-comments")
    await _run_tool("pg_restore", settings.url, *options, str(copy))


def split_password(url: str) -> tuple[str, str]:
    """The URL without its password, and the password."""
    parts = urlsplit(url)
    account, at, server = parts.netloc.rpartition("@")
    user, _, password = account.partition(":")
    options = []
    for option in filter(None, parts.query.split("&")):
        if option.startswith("password="):
            password = option.removeprefix("password=")
        else:
            options.append(option)
    query = f"?{'&'.join(options)}" if options else ""
    return f"postgresql://{user}{at}{server}{parts.path}{query}", unquote(password)


def _copy_in(folder: Path, backend: Backend) -> Path:
    return folder / f"database.{backend.name}"


async def _run_tool(name: str, url: str, *arguments: str) -> None:
    if (program := shutil.which(name)) is None:
        raise UserError(f"{name} was not found. Install postgresql-client, as new as the server.")
    address, password = split_password(url)  # Any user of the host can read a command line.
    process = await asyncio.create_subprocess_exec(
        program,
        "--no-password",
        f"--dbname={address}",
        *arguments,
        env={"PGCONNECT_TIMEOUT": "10", **os.environ}
        | ({"PGPASSWORD": password} if password else {}),
        stdin=asyncio.subprocess.DEVNULL,
        stderr=asyncio.subprocess.PIPE,
    )
    try:
        _, complaint = await process.communicate()
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    if process.returncode:
        raise UserError(f"{name} failed. {shorten(complaint.decode(errors='replace'), 300)}")
