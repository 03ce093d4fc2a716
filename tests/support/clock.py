"""A clock that moves only when a test moves it."""

import asyncio
from dataclasses import dataclass
from datetime import datetime, timedelta

from wakeful.core.clock import Clock


def at(text):
    return datetime.fromisoformat(text)


@dataclass(eq=False)
class _Alarm:
    elapsed: float
    callback: object
    pending: set

    def cancel(self):
        self.pending.discard(self)


class ManualClock(Clock):
    def __init__(self, start="2027-01-08T10:00:00Z"):
        self._now = self.true_time = at(start)
        self._elapsed = self._uptime = 0.0
        self.boot = "first"
        self._alarms = set()
        self._alarm_was_set = asyncio.Event()

    def wall(self):
        return self._now

    def elapsed(self):
        return self._elapsed + self._uptime

    def call_later(self, seconds, callback):
        alarm = _Alarm(self._elapsed + seconds, callback, self._alarms)
        self._alarms.add(alarm)
        self._alarm_was_set.set()
        self._ring()
        return alarm

    def advance(self, seconds=0, **more):
        """Let time pass in one stride, and ring the alarms that it passed."""
        stride = timedelta(seconds=seconds, **more)
        self._now += stride
        self.true_time += stride
        self._elapsed += stride.total_seconds()
        self._ring()

    async def idle(self):
        """Wait until an alarm is pending. With one duty on this clock, that duty is now asleep."""
        while not self._alarms:
            self._alarm_was_set.clear()
            await self._alarm_was_set.wait()

    async def advance_when_idle(self, seconds):
        await self.idle()
        self.advance(seconds)

    def advance_to(self, moment):
        self.advance((at(moment) - self.now()).total_seconds())

    def step_to(self, moment):
        """Set the wall clock alone, as a time server does: no alarm notices."""
        self._now = at(moment)

    def step(self, by):
        self._now += by

    def correct(self):
        self._now = self.true_time

    def suspend(self, length):
        """Time passes, but not for alarms."""
        self._now += length
        self.true_time += length
        self._uptime += length.total_seconds()

    def reboot(self):
        self.boot, self._uptime = f"after {self.boot}", -self._elapsed
        self._at_boot = self._sure_at = None

    def _ring(self):
        for alarm in sorted(self._alarms, key=lambda alarm: alarm.elapsed):
            if alarm.elapsed <= self._elapsed + 1e-6:
                alarm.cancel()
                alarm.callback()
