"""Backs up a home while it is in use, and restores a backup into a new one."""

import asyncio
import shutil
from collections.abc import Collection
from pathlib import Path
from tempfile import TemporaryDirectory

from wakeful.core.clock import Clock
from wakeful.core.db.copies import copy_database, load_database
from wakeful.core.db.signals import Signals
from wakeful.core.db.sqlite import Sqlite
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.gateway.config.config import Config
from wakeful.gateway.ops.archives import HOME, is_archive, unpack_archive, write_archive

AUTOMATIC_BACKUPS = "backups"
AUTOMATIC_BACKUPS_KEPT = 3
_SCRATCH = ".wakeful-scratch-"


async def back_up(config: Config, target: Path, *, without: Collection[Path] = ()) -> None:
    """The file appears whole or not at all. It replaces nothing but an earlier backup."""
    target, home, settings = target.resolve(), config.home.path.resolve(), config.settings.database
    backend = settings.backend(home, Signals())
    left_out = {path.resolve() for path in (target, home / AUTOMATIC_BACKUPS, *without)}
    if isinstance(backend, Sqlite):
        database = backend.path.resolve()
        left_out |= {Path(f"{database}{end}") for end in ("", "-wal", "-shm", "-journal")}
        left_out.add(backend.path.with_suffix(".lock").resolve())

    def skips(path: Path) -> bool:
        is_earlier_backup = path.parent in (home, target.parent) and _is_backup(path)
        return path in left_out or path.name.startswith(_SCRATCH) or is_earlier_backup

    try:
        if target.exists() and not (_is_backup(target) or _is_empty_file(target)):
            raise UserError(f"{target} exists and is not a backup. Name a new file.")
        if not target.parent.is_dir():
            raise UserError(f"There is no folder {target.parent}. Create it first.")
        with TemporaryDirectory(prefix=_SCRATCH, dir=target.parent) as scratch:
            copy = await copy_database(settings, backend, Path(scratch))
            draft = Path(scratch, target.name + ".part")
            await asyncio.to_thread(write_archive, draft, copy, home, skips)
            draft.replace(target)
    except OSError as error:
        raise UserError(f"No backup was made: {_cause(error, target)}.") from None


async def back_up_before_migration(config: Config) -> None:
    """It leaves out the workspace, which may be large and which no migration touches."""
    folder = config.home.path / AUTOMATIC_BACKUPS
    target = folder / f"before-upgrade-{Clock().now():%Y%m%d-%H%M%S}.tar.gz"
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        await back_up(config, target, without=[config.home.workspace])
    except (OSError, UserError) as error:
        raise UserError(f"The database was not upgraded, for want of a backup. {error}") from None
    for old in sorted(folder.glob("before-upgrade-*.tar.gz"))[:-AUTOMATIC_BACKUPS_KEPT]:
        old.unlink()


async def restore(archive: Path, home: Home, database_url: str | None = None) -> None:
    """The home and its database must be new or empty. `database_url` replaces the backup's."""
    try:
        if not archive.is_file():
            raise UserError(f"There is no file {archive}.")
        if home.path.exists() and _contents(home):
            raise UserError(f"{home.path} is not empty. Move it away, or name a new --home.")
        is_new = not home.path.exists()
        home.path.mkdir(parents=True, exist_ok=True)
        try:
            home.path.chmod(0o700)
            await _fill(home, archive, database_url)
        except BaseException:
            for entry in [home.path] if is_new else _contents(home):
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
            raise
    except OSError as error:
        raise UserError(f"Nothing was restored: {_cause(error, home.path)}.") from None


async def _fill(home: Home, archive: Path, database_url: str | None) -> None:
    # The scratch folder is inside the home, which may be a mount point.
    with TemporaryDirectory(prefix=_SCRATCH, dir=home.path) as name:
        scratch = Path(name).resolve()
        await asyncio.to_thread(unpack_archive, archive, scratch)
        for entry in list((scratch / HOME).iterdir()):
            entry.rename(home.path / entry.name)
        config = Config(home)
        if database_url:
            config.set_value("database.url", database_url)
        settings = config.settings.database
        await load_database(settings, settings.backend(home.path, Signals()), scratch)


def _contents(home: Home) -> list[Path]:
    return [entry for entry in home.path.iterdir() if entry.name != "lost+found"]


def _is_backup(path: Path) -> bool:
    return path.is_file() and is_archive(path)


def _is_empty_file(path: Path) -> bool:
    return path.is_file() and not path.stat().st_size


def _cause(error: OSError, place: Path) -> str:
    is_ours = not error.filename or _SCRATCH in str(error.filename)
    return f"{error.strerror or error} ({place if is_ours else error.filename})"
