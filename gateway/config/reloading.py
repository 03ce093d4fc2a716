"""Applies agent.toml and .env when they are saved."""

from contextlib import suppress
from pathlib import Path

import structlog

from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.gateway.config.config import Config
from wakeful.scheduler.scheduler import Scheduler

log = structlog.get_logger()

_LOOK_EVERY_SECS = 0.5
_SETTLE_SECS = 0.15

_Stamp = tuple[int, int, int] | None
"""None for a file that is missing or empty, as it is in the middle of some saves."""


class Reloader:
    """It compares file stamps, which also works on the shared folders that give no events."""

    def __init__(self, config: Config, scheduler: Scheduler) -> None:
        self._config = config
        self._context = scheduler.context
        self._outbox = scheduler.outbox
        self._applied = self._stamps()
        self._last_error: str | None = None

    async def run(self) -> None:
        clock = self._context.clock
        while True:
            await clock.sleep(_LOOK_EVERY_SECS)
            if (stamps := self._stamps()) != self._applied:
                # Half a save can be a valid file, and one that allows nobody.
                await clock.sleep(_SETTLE_SECS)
                is_missing = self._applied[0] and not stamps[0]
                if stamps == self._stamps() and not is_missing:
                    self._applied = stamps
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
        self._context.db.signals.emit([Topic.SETTINGS])
        if (before.database, before.web) != (after.database, after.web):
            await self._tell("Changes to [database] and [web] apply at the next start.")

    async def _tell(self, text: str) -> None:
        log.warning(text)
        with suppress(StorageError):
            await self._outbox.tell_owner(text, key=f"settings:{self._stamps()}")

    def _stamps(self) -> tuple[_Stamp, _Stamp]:
        return _stamp(self._config.home.settings_file), _stamp(self._config.home.env_file)


def _stamp(path: Path) -> _Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return (status.st_ino, status.st_mtime_ns, status.st_size) if status.st_size else None
