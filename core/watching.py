"""Notices when files and folders change.

It compares stamps, which also works on shared folders that give no events. A folder's stamp shows
files that come and go but no edit in place, and a glance at each of a thousand files would cost
too much. So only the files inside a folder need watchfiles, which is not loaded until then.
"""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple, Self

import structlog

from wakeful.core.clock import Clock

log = structlog.get_logger()

GLANCE_SECS = 0.4
SETTLE_SECS = 0.15
"""A change counts once it has lasted this long, since half a save can be a valid file."""
_EVENT_STEP_MS = 100


class Stamp(NamedTuple):
    """Differs after any change to a file, or to a folder's list of files."""

    inode: int
    size: int
    modified_ns: int
    changed_ns: int

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        return cls(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def read_stamp(path: Path) -> Stamp | None:
    try:
        return Stamp.of(path.stat())
    except OSError:
        return None


class FileWatcher:
    """Sets `changed` when something that it follows has changed."""

    def __init__(self, changed: asyncio.Event, clock: Clock) -> None:
        self.stamps: dict[Path, Stamp | None] = {}
        self._changed = changed
        self._clock = clock
        self._folders: set[Path] = set()
        self._events = _Events(changed)

    def follow(self, paths: Iterable[Path]) -> None:
        """From now on, these paths. They need not exist. Call it before reading them."""
        known = self.stamps
        self.stamps = {path: known[path] if path in known else read_stamp(path) for path in paths}

    def follow_files_in(self, folders: Iterable[Path]) -> None:
        """Also notice edits to the files in these folders, which are among the followed paths."""
        self._folders = set(folders)

    async def run(self) -> None:
        try:
            while True:
                await self._events.follow({one: self.stamps.get(one) for one in self._folders})
                await self._clock.sleep(GLANCE_SECS)
                await self._glance()
        finally:
            await self._events.follow({})

    async def _glance(self) -> None:
        stamps = self._read_stamps()
        if stamps != self.stamps:
            await self._clock.sleep(SETTLE_SECS)
            if stamps == self._read_stamps():
                self.stamps = stamps
                self._changed.set()

    def _read_stamps(self) -> dict[Path, Stamp | None]:
        return {path: read_stamp(path) for path in self.stamps}


class _Events:
    """The system's change events for some folders."""

    def __init__(self, changed: asyncio.Event) -> None:
        self._changed = changed
        self._folders: dict[Path, Stamp | None] = {}
        self._task: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()

    async def follow(self, folders: dict[Path, Stamp | None]) -> None:
        """A folder with a new stamp may have been replaced, and then needs a new watch."""
        if folders == self._folders:
            return
        if self._task:
            # Cancelling it would leave its thread running into the interpreter's exit.
            self._stop.set()
            await asyncio.shield(self._task)
        self._folders, self._stop = folders, asyncio.Event()
        present = [path for path, stamp in folders.items() if stamp]
        self._task = asyncio.create_task(self._watch(present)) if present else None

    async def _watch(self, folders: list[Path]) -> None:
        from watchfiles import awatch

        self._changed.set()  # The watch begins before this wakes anyone, so no edit falls between.
        try:
            async for _ in awatch(
                *folders,
                watch_filter=None,
                debounce=3 * _EVENT_STEP_MS,
                step=_EVENT_STEP_MS,
                stop_event=self._stop,
                recursive=False,
            ):
                self._changed.set()
        except (OSError, RuntimeError) as error:
            log.warning("files cannot be watched, so edits take longer to apply", error=str(error))
