"""Applies agent.toml and .env when they are saved."""

import asyncio
from contextlib import suppress

import structlog

from wakeful.core.context import Context
from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.loops import together
from wakeful.core.watching import FileWatcher, read_stamp
from wakeful.gateway.config.config import Config
from wakeful.scheduler.outbox.service import Outbox

log = structlog.get_logger()


class Reloader:
    def __init__(self, config: Config, context: Context, outbox: Outbox) -> None:
        self._config = config
        self._signals = context.db.signals
        self._outbox = outbox
        self._saved = asyncio.Event()
        self._watcher = FileWatcher(self._saved, context.clock)
        self._watcher.follow([config.home.settings_file, config.home.env_file])
        self._last_error: str | None = None

    async def run(self) -> None:
        await together(self._watcher.run(), self._apply_saves())

    async def _apply_saves(self) -> None:
        """A settings file that is emptied or removed is in the middle of a save."""
        had_settings = self._has_settings()
        while True:
            await self._saved.wait()
            self._saved.clear()
            if self._has_settings() or not had_settings:
                had_settings = self._has_settings()
                await self.apply()

    async def apply(self) -> None:
        before, env_before = self._config.settings, self._config.env
        try:
            self._config.reload()
        except UserError as error:
            if str(error) != self._last_error:
                self._last_error = str(error)
                await self._tell(f"I kept the last good settings. {error}")
            return
        after, self._last_error = self._config.settings, None
        if (before, env_before) != (after, self._config.env):
            log.info("settings reloaded")
        self._signals.emit([Topic.SETTINGS])
        if (before.database, before.web) != (after.database, after.web):
            await self._tell("Changes to [database] and [web] apply at the next start.")

    async def _tell(self, text: str) -> None:
        log.warning(text)
        with suppress(StorageError):
            saves = [stamp and stamp.modified_ns for stamp in map(read_stamp, self._watcher.stamps)]
            await self._outbox.tell_owner(text, key=f"settings:{saves}")

    def _has_settings(self) -> bool:
        stamp = read_stamp(self._config.home.settings_file)
        return bool(stamp and stamp.size)
