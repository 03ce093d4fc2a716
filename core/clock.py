"""The one source of time. Tests replace `wall`, `elapsed`, `boot` and `call_later`."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Protocol

# Unlike `time.monotonic`, these count through a suspend: the first on Linux, the second on macOS.
_SINCE_BOOT = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)


class Alarm(Protocol):
    def cancel(self) -> None: ...


class Clock:
    _at_boot: datetime | None = None
    _sure_at: datetime | None = None

    def now(self) -> datetime:
        """The machine's time until it is `set`. From then on it jumps only by another `set`."""
        if self._at_boot is None:
            return self.wall()
        return self._at_boot + timedelta(seconds=self.elapsed())

    def set(self, *, at_boot: datetime, sure_at: datetime | None) -> None:
        self._at_boot, self._sure_at = at_boot, sure_at

    @property
    def is_sure(self) -> bool:
        """False for a while after a jump that nothing confirmed. Delete nothing by age then."""
        return self._sure_at is None or self.now() >= self._sure_at

    def wall(self) -> datetime:
        """What the machine's clock shows, which may be wrong and may jump."""
        return datetime.now(UTC)

    def elapsed(self) -> float:
        """Seconds since the machine started. A wait that is kept in memory counts these."""
        return time.clock_gettime(_SINCE_BOOT)

    @cached_property
    def boot(self) -> str | None:
        """The same for all processes whose `elapsed` can be compared, where the system tells."""
        with suppress(OSError):
            return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return None

    def call_later(self, seconds: float, callback: Callable[[], object]) -> Alarm:
        return asyncio.get_running_loop().call_later(seconds, callback)

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """Like `asyncio.timeout`, on this clock."""
        async with asyncio.timeout(None) as scope:
            alarm = self.call_later(seconds, lambda: scope.reschedule(0))
            try:
                yield
            finally:
                alarm.cancel()

    async def wait(self, event: asyncio.Event, seconds: float) -> bool:
        """Wait for the event, at most this long, and say whether it is set."""
        with suppress(TimeoutError):
            async with self.timeout(seconds):
                await event.wait()
        return event.is_set()

    async def sleep(self, seconds: float) -> None:
        await self.wait(asyncio.Event(), seconds)
