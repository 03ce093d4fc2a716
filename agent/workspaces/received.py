"""Makes room by deleting old received files that nothing refers to.

Nothing is deleted while half of the room is free, since a person may ask for a file years later.
"""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import structlog
from tortoise.expressions import Q

from wakeful.agent.file_rights import real
from wakeful.agent.tables import Entry
from wakeful.agent.trust.files import RECEIVED
from wakeful.agent.workspaces.quota import Quota, bytes_in, entries_in
from wakeful.core.errors import UserError
from wakeful.core.files import opened_folder, read_bytes
from wakeful.core.home import Home
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.scheduler import Scheduler

log = structlog.get_logger()

_STAMP = re.compile(r"\d{4}-\d\d-\d\d-\d{6}-\d+")
"""How the name of a received file begins: the time and the id of its message."""
_WHOLE_FOLDER = re.compile(rf"\b{RECEIVED}(/(?!{_STAMP.pattern})|['\"`]? folder)", re.IGNORECASE)
_LARGEST_NOTE_BYTES = 20_000_000


class ReceivedFiles:
    def __init__(self, scheduler: Scheduler, quota: Quota) -> None:
        self._scheduler = scheduler
        self._home = scheduler.context.home
        self._quota = quota

    async def prune(self, before: datetime) -> None:
        for folder in await asyncio.to_thread(self._quota.folders):
            excess = await asyncio.to_thread(bytes_in, folder) - self._quota.most_bytes // 2
            workspace = folder.parent if folder.name == RECEIVED else folder
            if excess > 0 and (old := await asyncio.to_thread(_old_files, workspace, before)):
                unused = await self._unused(old, workspace)
                await asyncio.to_thread(_delete, unused, excess)

    async def _unused(self, files: list[Path], workspace: Path) -> list[Path]:
        """Those that no job, memory, note or conversation on record names."""
        owner = Actor(self._scheduler.context.people.owner)
        jobs = [job.definition for job in await self._scheduler.jobs.listing(owner).oldest()]
        jobs += await asyncio.to_thread(list, _texts(_prompt_files(self._home)))
        if any(map(_WHOLE_FOLDER.search, jobs)):
            return []
        mention = Q(text__contains=f"{RECEIVED}/") | Q(details_json__contains=f"{RECEIVED}/")
        said = [entry.text + entry.details_json for entry in await Entry.filter(mention)]
        named = await asyncio.to_thread(_stamps_in, [*jobs, *said])
        named |= await asyncio.to_thread(_stamps_in, _texts(_notes(self._home, workspace)))
        return [file for file in files if _stamps_in([file.name]).isdisjoint(named)]


def _old_files(workspace: Path, before: datetime) -> list[Path]:
    """The oldest first. One that was renamed or moved, somebody has chosen to keep."""
    files = (file for file in (workspace / RECEIVED).glob("*") if _STAMP.match(file.name))
    return sorted(file for file in files if file.lstat().st_mtime < before.timestamp())


def _prompt_files(home: Home) -> list[Path]:
    return [*home.path.glob("*.md"), *home.path.glob("users/*/HEARTBEAT.md")]


def _notes(home: Home, workspace: Path) -> Iterator[Path]:
    yield from home.path.glob("users/*/*.md")
    yield from (path for path in entries_in(workspace) if path.parent != workspace / RECEIVED)


def _texts(paths: Iterable[Path]) -> Iterator[str]:
    """For a link, the path that it leads to and what is there."""
    for path in paths:
        target = real(path)
        yield target.name
        with suppress(OSError, UserError):
            if target.is_file():
                yield read_bytes(target, _LARGEST_NOTE_BYTES, follow_links=False).decode(
                    errors="replace"
                )


def _stamps_in(texts: Iterable[str]) -> set[str]:
    return {stamp for text in texts for stamp in _STAMP.findall(text)}


def _delete(files: list[Path], excess: int) -> None:
    for file in files:
        if excess <= 0:
            return
        with suppress(OSError), opened_folder(file.parent) as folder:
            size = file.lstat().st_size
            os.unlink(file.name, dir_fd=folder)
            excess -= size
            log.info("received file deleted to make room", file=str(file))
