"""Weighs the machine's clock, Telegram's and elapsed time against each other. It stores nothing.

Clocks are compared by when they say that this machine started, since that does not run on.
"""

from datetime import datetime, timedelta
from typing import NamedTuple

from wakeful.core.clock import Clock
from wakeful.scheduler.timekeeping.timeline import EARLIEST, SMALL, Timeline

_ORDINARY_RESTART = timedelta(minutes=15)
_NO_STEP = timedelta(seconds=0.25)
_NEAR = timedelta(seconds=5)

# A jump that nothing confirms is followed after a ten-thousandth of its length: a week after a
# minute, a year after 53. It is sure after a hundredth.
_FOLLOWED_AFTER, _LEAST_PATIENCE = 1e-4, timedelta(seconds=10)
_SURE_AFTER, _LEAST_UNSURE = 1e-2, timedelta(hours=1)
# A time that Telegram has confirmed can fall behind, in a virtual machine that was paused. It can
# hardly be ahead.
_PATIENCE_WITH_TELEGRAM = timedelta(minutes=2)
_PATIENCE_AGAINST_TELEGRAM = timedelta(days=1)


class _Reading(NamedTuple):
    """The bounds of Telegram's time."""

    earliest: datetime
    latest: datetime

    def distance_to(self, at_boot: datetime) -> timedelta:
        return max(self.earliest - at_boot, at_boot - self.latest, timedelta())


class Evidence:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.wall = self._read_wall()
        self.untold_jump: timedelta | None = None
        """The last large move of the machine's clock, until the owner has heard of it."""
        self._jumped_at = clock.elapsed()
        self._reading: _Reading | None = None

    def hear(self, date: datetime, asked_at: float) -> None:
        """Take the `Date` of Telegram's answer to a request made at that `elapsed` time."""
        self.look_at_wall()
        elapsed = self._clock.elapsed()
        is_fresh = asked_at >= self._jumped_at and elapsed - asked_at < SMALL.total_seconds()
        if is_fresh and date >= EARLIEST:
            self._reading = _Reading(
                earliest=date - timedelta(seconds=elapsed),
                latest=date - timedelta(seconds=asked_at - 1),  # It is in whole seconds.
            )

    @property
    def is_in_doubt(self) -> bool:
        """The machine's clock differs from Wakeful's time, and Telegram has not been heard."""
        return self._reading is None and abs(self._clock.wall() - self._clock.now()) > SMALL

    def look_at_wall(self) -> None:
        wall = self._read_wall()
        if abs(wall - self.wall) > SMALL:
            self.untold_jump, self._jumped_at = wall - self.wall, self._clock.elapsed()
            self._reading = None  # The machine may have been paused since.
        self.wall = wall

    def time_after_reboot(self, last: datetime) -> datetime:
        """It is at least what it last was. Much more than that is a jump like any other."""
        now = self._clock.wall()
        is_confirmed = self._reading and self._reading.distance_to(self.wall) <= SMALL
        return now if last <= now and (is_confirmed or now - last <= _ORDINARY_RESTART) else last

    def judge(self, line: Timeline) -> Timeline:
        """The timeline as it should be now."""
        if self._reading:
            return self._judge_by(self._reading, line)
        jump = self.wall - line.at_boot
        if abs(jump) <= SMALL:
            return self._on_wall(line)
        waited = timedelta(seconds=self._clock.elapsed() - self._jumped_at)
        if self._clock.wall() < EARLIEST or waited < self._patience(line, jump):
            return line
        return self._follow_unconfirmed(line, jump)

    def undoes_leap(self, line: Timeline, jump: timedelta) -> bool:
        if self._clock.is_sure or line.leapt_from is None:
            return False
        return self._clock.now() + jump >= line.leapt_from - SMALL

    def _read_wall(self) -> datetime:
        return self._clock.wall() - timedelta(seconds=self._clock.elapsed())

    def _judge_by(self, reading: _Reading, line: Timeline) -> Timeline:
        """The machine's clock is the more exact one, as long as Telegram's bears it out."""
        line = line.changed(is_confirmed=True, leapt_from=None, sure_at=None, reached=None)
        if reading.distance_to(self.wall) <= (_NEAR if line.overrules_wall else SMALL):
            return self._on_wall(line)
        is_right = reading.distance_to(line.at_boot) <= _NEAR
        at_boot = line.at_boot if is_right else reading.earliest
        return line.changed(at_boot=at_boot, overrules_wall=True)

    def _on_wall(self, line: Timeline) -> Timeline:
        has_moved = abs(self.wall - line.at_boot) > _NO_STEP  # No two are read at the same moment.
        return line.changed(at_boot=self.wall if has_moved else line.at_boot, overrules_wall=False)

    def _follow_unconfirmed(self, line: Timeline, jump: timedelta) -> Timeline:
        now, leap = self._clock.now(), self._leap(line, jump)
        moved = self._on_wall(line).changed(is_confirmed=False)
        if leap > _ORDINARY_RESTART:
            unsure = max(leap * _SURE_AFTER, _LEAST_UNSURE)
            leapt_from = now if self._clock.is_sure else line.leapt_from
            sure_at = max(now + unsure, line.sure_at or now) + jump
            return moved.changed(leapt_from=leapt_from, sure_at=sure_at)
        if jump > timedelta():
            return moved
        if self.undoes_leap(line, jump):
            return moved.changed(leapt_from=None, sure_at=None)
        return moved.changed(sure_at=None, reached=max(now, line.reached or now))

    def _patience(self, line: Timeline, jump: timedelta) -> timedelta:
        if self._clock.now() < EARLIEST:
            return timedelta()
        least = _LEAST_PATIENCE
        if line.is_confirmed:
            least = _PATIENCE_WITH_TELEGRAM if jump > timedelta() else _PATIENCE_AGAINST_TELEGRAM
        return max(self._leap(line, jump) * _FOLLOWED_AFTER, least)

    def _leap(self, line: Timeline, jump: timedelta) -> timedelta:
        """How far the jump goes beyond any time that it has been before."""
        now = self._clock.now()
        return now + jump - max(now, line.reached or now)
