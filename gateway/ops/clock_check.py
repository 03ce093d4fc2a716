"""Whether the machine's clock is right, for `doctor`. It changes nothing."""

from contextlib import suppress
from datetime import datetime, timedelta

from wakeful.core.clock import Clock
from wakeful.core.db.backend import Backend, QueryError, StorageError
from wakeful.core.errors import UserError
from wakeful.scheduler.timekeeping.timeline import (
    EARLIEST,
    MARKER,
    SMALL,
    UNSET,
    Timeline,
    describe_error,
)


class ClockCheck:
    def __init__(self) -> None:
        self.clock = Clock()
        self.error: timedelta | None = None
        """How far the machine's clock is ahead of Telegram's, if that has answered."""

    def hear(self, date: datetime, _asked_at: float) -> None:
        self.error = self.clock.wall() - date

    async def problem(self, database: Backend | None) -> str | None:
        if self.error is not None:
            return describe_error(self.error, is_certain=True) if abs(self.error) > SMALL else None
        if database and abs(error := await self._error_by_count(database)) > SMALL:
            return describe_error(error, is_certain=False)
        return UNSET if self.clock.wall() < EARLIEST else None

    async def _error_by_count(self, database: Backend) -> timedelta:
        with suppress(UserError, StorageError, QueryError):  # The database has a check of its own.
            for text in await database.peek(f"SELECT value FROM markers WHERE name = '{MARKER}'"):
                return Timeline.parse_json(text).error_of(self.clock)
        return timedelta()
