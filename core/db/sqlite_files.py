"""Notices that the files of an open SQLite database were deleted or replaced, and saves its data.

SQLite goes on writing to a file that has no name, and all of that is lost when the process ends.
"""

import secrets
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol


class Connection(Protocol):
    """The one that Tortoise holds."""

    async def execute_fetchall(self, sql: str, parameters: Iterable[str] = ()) -> Iterable[Any]: ...


class Loss(NamedTuple):
    cause: str
    remedy: str


class SqliteFiles:
    def __init__(self, path: Path) -> None:
        self.loss: Loss | None = None
        """It lasts until a restart, since the connection stays with the old files."""
        self._path = path
        self._inodes: dict[Path, int | None] = {}
        self._size = 0

    async def look(self, connection: Connection) -> Loss | None:
        """The first look notes which files are the database's. Call it outside a transaction."""
        if not self._inodes:
            await _size_of_database(connection)  # A first read makes the log.
            self._path = self._path.resolve()
            files = (self._path, Path(f"{self._path}-wal"), Path(f"{self._path}-shm"))
            self._inodes = {file: _inode(file) for file in files}
        if not self.loss:
            self.loss = await self._find_loss(connection)
        return self.loss

    async def _find_loss(self, connection: Connection) -> Loss | None:
        name = self._path.name
        if not self._is_ours(self._path):
            return await self._rescue(connection)
        if not all(map(self._is_ours, self._inodes)):
            await _empty_the_log(connection)
            return Loss(f"A file beside {name} was deleted.", "Nothing is lost. Restart Wakeful.")
        # Only VACUUM makes the file smaller, and the database with it.
        size = self._path.stat().st_size
        if size < self._size and size < await _size_of_database(connection):
            return Loss(f"{name} was overwritten.", "Stop Wakeful, and then restore a backup.")
        self._size = size
        return None

    async def _rescue(self, connection: Connection) -> Loss:
        """Write all that the connection still sees to the file's old place, or else beside it."""
        path = self._path
        await _empty_the_log(connection)
        copy = path.with_name(f"{path.stem}-rescued-{secrets.token_hex(3)}{path.suffix}")
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        copy.touch(mode=0o600)
        try:
            await connection.execute_fetchall("VACUUM INTO ?", [str(copy)])
        except Exception:
            copy.unlink()
            raise
        for file in filter(self._is_ours, self._inodes.keys() - {path}):
            file.unlink()  # Or the next to open that name would take them for its own.
        if path.exists():
            return Loss(
                f"{path.name} was replaced.",
                f"What it held is saved as {copy.name}. Stop Wakeful, rename that to {path.name} "
                "if you want it back, and start Wakeful again.",
            )
        copy.rename(path)
        return Loss(f"{path.name} was deleted.", "I have put it back, whole. Restart Wakeful.")

    def _is_ours(self, file: Path) -> bool:
        return _inode(file) == self._inodes[file]


def _inode(file: Path) -> int | None:
    try:
        return file.stat().st_ino
    except FileNotFoundError:
        return None


async def _empty_the_log(connection: Connection) -> None:
    await connection.execute_fetchall("PRAGMA wal_checkpoint(TRUNCATE)")


async def _size_of_database(connection: Connection) -> int:
    query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ((size,),) = await connection.execute_fetchall(query)
    return int(size)
