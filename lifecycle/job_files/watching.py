"""Notices when the job folders need another look.

A folder's own stamp shows files and folders that come and go. Only an edit in place needs
watchfiles, so that is not even loaded until there is a job file.
"""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path

import structlog

from wakeful.core.clock import Clock
from wakeful.core.loops import repeat, together
from wakeful.lifecycle.job_files.folders import Folder

log = structlog.get_logger()

_GLANCE_SECS = 0.4
_WATCH_STEP_MS = 100
_SAFETY_LOOK_SECS = 30  # For linked files, and for shared folders that give no events.


async def keep_looking(
    look: Callable[[], Awaitable[set[Path]]],
    folders: Callable[[], Sequence[Folder]],
    is_needed: Callable[[], Awaitable[bool]],
    wake: asyncio.Event,
) -> None:
    """Call `look` whenever it may find something. It returns the folders that hold job files."""
    watcher = _Watcher(wake)
    stamps: list[tuple[object, ...]] = []

    async def look_and_watch() -> None:
        in_use = await look()
        # A folder that was replaced has a new inode, and needs a new watch.
        await watcher.follow(
            {(one.path, one.stamp()[0]) for one in folders() if one.path in in_use}
        )

    async def glance() -> None:
        before, stamps[:] = stamps[:], [folder.stamp() for folder in folders()]
        if stamps != before or await is_needed():
            wake.set()

    real_time = Clock()
    try:
        await together(
            repeat(look_and_watch, real_time, wake, _SAFETY_LOOK_SECS),
            repeat(glance, real_time, asyncio.Event(), _GLANCE_SECS),
        )
    finally:
        await watcher.follow(set())


class _Watcher:
    def __init__(self, wake: asyncio.Event) -> None:
        self._wake = wake
        self._places: set[tuple[Path, object]] = set()
        self._task: asyncio.Task[None] | None = None
        self._stop = asyncio.Event()

    async def follow(self, places: set[tuple[Path, object]]) -> None:
        if places == self._places:
            return
        if self._task:
            # Cancelling it would leave its thread running into the interpreter's exit.
            self._stop.set()
            await asyncio.shield(self._task)
        self._places, self._stop = places, asyncio.Event()
        self._task = asyncio.create_task(self._watch()) if places else None

    async def _watch(self) -> None:
        from watchfiles import awatch

        self._wake.set()  # The watch begins before this wakes anyone, so no edit falls between.
        try:
            async for _ in awatch(
                *(path for path, _ in self._places),
                watch_filter=None,
                debounce=3 * _WATCH_STEP_MS,
                step=_WATCH_STEP_MS,
                stop_event=self._stop,
                recursive=False,
            ):
                self._wake.set()
        except (OSError, RuntimeError) as error:
            log.warning(
                f"job files cannot be watched; edits take up to {_SAFETY_LOOK_SECS} s",
                error=str(error),
            )
