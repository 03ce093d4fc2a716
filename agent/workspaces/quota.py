"""Bounds the workspaces of members and groups, and the files that the owner has sent in."""

import asyncio
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

from wakeful.agent.file_rights import real
from wakeful.agent.settings import AgentToolSettings
from wakeful.agent.trust.files import RECEIVED
from wakeful.core.errors import UserError
from wakeful.core.files import write_bytes
from wakeful.core.home import Home

_LEAST_BYTES = 4096
"""What a file or a folder counts for, so that their number is bounded too."""


class Quota:
    def __init__(self, home: Home, settings: Callable[[], AgentToolSettings]) -> None:
        self._home = home
        self._settings = settings

    @property
    def most_bytes(self) -> int:
        return self._settings().workspace_mb * 2**20

    def folders(self) -> list[Path]:
        """The real path of each folder that is bounded."""
        home = self._home.path
        workspaces = (*home.glob("users/*/workspace"), *home.glob("groups/*/workspace"))
        return [real(self._home.workspace) / RECEIVED, *map(real, workspaces)]

    async def room_at(self, path: Path) -> int | None:
        """The bytes that are left, which may be negative. None where no bound applies."""
        return await asyncio.to_thread(self._room_at, path)

    async def require_room(self, path: Path, size: int) -> None:
        """A file may always shrink, since that is how a person makes room."""
        room = await self.room_at(path)
        growth = max(size, _LEAST_BYTES) - _size_of(path)
        if room is not None and growth > max(room, 0):
            raise UserError(
                f"There is no room for {path.name}: the limit of {self._settings().workspace_mb:,} "
                "MB is reached. Have files that are no longer needed emptied or deleted, or have "
                "the owner raise [tools] workspace_mb."
            )

    async def write(self, path: Path, content: bytes) -> None:
        """Save a workspace's file at a path that has been judged, if there is room."""
        await self.require_room(path, len(content))
        await asyncio.to_thread(write_bytes, path, content, follow_links=False)

    def _room_at(self, path: Path) -> int | None:
        folder = next(filter(path.is_relative_to, self.folders()), None)
        return None if folder is None else self.most_bytes - bytes_in(folder)


def bytes_in(folder: Path) -> int:
    return sum(map(_size_of, entries_in(folder)))


def entries_in(folder: Path) -> Iterator[Path]:
    """At any depth. Links are listed and not followed."""
    for parent, folders, files in os.walk(folder):
        yield from (Path(parent, name) for name in (*folders, *files))


def _size_of(path: Path) -> int:
    with suppress(OSError):
        return max(path.lstat().st_size, _LEAST_BYTES)
    return 0
