"""Decides what time it is.

Wakeful counts elapsed seconds, so a jump of the machine's clock changes nothing by itself. Its
time follows a jump once Telegram confirms it or it has lasted, and what is stored moves along.
"""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

import structlog

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.loops import repeat
from wakeful.core.time.moments import describe_moment
from wakeful.scheduler import queries
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.tables import Delivery, Job
from wakeful.scheduler.timekeeping.correction import Correct, Correction, correct
from wakeful.scheduler.timekeeping.timeline import (
    EARLIEST,
    SMALL,
    Timeline,
    describe_error,
    roughly,
)

log = structlog.get_logger()

_LOOK_SECS = 1
_FOLLOW_SECS = 15
_WRITE_EVERY = timedelta(minutes=5)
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
    """Telegram's time, as the bounds of when this machine started."""

    earliest: datetime
    latest: datetime

    def distance_to(self, at_boot: datetime) -> timedelta:
        return max(self.earliest - at_boot, at_boot - self.latest, timedelta())


class _Jump(NamedTuple):
    """The last large move of the machine's clock."""

    seen_at: float
    by: timedelta | None
    """None across a reboot, where it cannot be told from an outage, and once it is told."""


class Timekeeper:
    """Clocks are compared by when they say that this machine started, which does not run on."""

    def __init__(self, context: Context, outbox: Outbox) -> None:
        self.others: Sequence[Correct] = ()
        """They move what other parts have stored."""
        self._context = context
        self._db = context.db
        self._clock = context.clock
        self._outbox = outbox
        self._turn = asyncio.Lock()
        self._stored: Timeline | None = None
        self._timeline: Timeline | None = None
        self._wall = self._wall_at_boot()
        self._jump = _Jump(self._clock.elapsed(), None)
        self._reading: _Reading | None = None
        self._has_checked_stamps = self._is_first_start = False

    def hear(self, date: datetime, asked_at: float) -> None:
        """Take the `Date` of an answer to a request that was made at that `elapsed` time."""
        elapsed = self._clock.elapsed()
        if date >= EARLIEST and elapsed - asked_at < SMALL.total_seconds():
            self._look_at_wall()
            if asked_at >= self._jump.seen_at:
                self._reading = _Reading(
                    earliest=date - timedelta(seconds=elapsed),
                    latest=date - timedelta(seconds=asked_at - 1),  # It is in whole seconds.
                )

    @property
    def wants_reading(self) -> bool:
        return self._reading is None and abs(self._clock.wall() - self._clock.now()) > SMALL

    async def start(self) -> None:
        """Take up the time where it was left. This writes nothing."""
        async with self._turn:
            if self._timeline is None:
                await self._resume()

    async def _resume(self) -> None:
        self._stored = stored = await Timeline.load()
        self._look_at_wall()
        if stored and stored.counts_on(self._clock):
            self._timeline = stored
            error = self._wall - stored.at_boot
            steps = (error - (stored.wall - stored.time), error)
            by = next((step for step in steps if abs(step) > SMALL), None)
            self._jump = _Jump(self._clock.elapsed(), by)
        else:
            self._timeline = await self._begin(stored)
        self._timeline.apply_to(self._clock)

    async def lead(self) -> None:
        await repeat(self.step, self._clock, asyncio.Event(), _LOOK_SECS)

    async def work(self) -> None:
        await repeat(self.follow, self._clock, self._db.signals.listen(Topic.CLOCK), _FOLLOW_SECS)

    async def step(self) -> None:
        """For the leader. While all clocks agree, it touches the database every five minutes."""
        await self.start()
        # Cut off in its commit, a correction would be made a second time.
        await asyncio.shield(self._db.spawn(self._keep_time()))

    async def _keep_time(self) -> None:
        async with self._turn:
            self._look_at_wall()
            before = self._line
            line = self._judge()
            if line != before or self._is_worth_writing():
                await self._store(before, line)
            if not self._has_checked_stamps and not self.wants_reading:
                await self._mend_stamps_ahead()

    async def follow(self) -> None:
        """Take the time that the leading process has stored."""
        async with self._turn:
            stored, clock = await Timeline.load(), self._clock
            if stored is None or stored == self._stored:
                return
            self._stored = line = stored
            if not stored.counts_on(clock):
                is_in_step = abs(clock.wall() - stored.time) < SMALL
                line = stored.moved_to(clock, clock.wall() if is_in_step else stored.time)
            self._take(line)

    @property
    def _line(self) -> Timeline:
        assert self._timeline, "it has not started"
        return self._timeline

    def _wall_at_boot(self) -> datetime:
        return self._clock.wall() - timedelta(seconds=self._clock.elapsed())

    def _look_at_wall(self) -> None:
        wall = self._wall_at_boot()
        if abs(wall - self._wall) > SMALL:
            # The machine may have been paused, so Telegram's earlier word is out of date too.
            self._jump, self._reading = _Jump(self._clock.elapsed(), wall - self._wall), None
        self._wall = wall

    async def _begin(self, stored: Timeline | None) -> Timeline:
        """After a reboot, the time is at least what it last was. More than that is a claim."""
        now = self._clock.wall()
        self._is_first_start, self._jump = stored is None, self._jump._replace(by=None)
        if stored:
            latest = await self._db.instant(queries.LAST_ANCHOR, until=stored.time + _WRITE_EVERY)
            last = max(stored.time, latest or stored.time) + timedelta.resolution
        elif stamp := await self._newest_stamp(with_runs=True):
            last = stamp + timedelta.resolution if stamp < now or now < EARLIEST else now
        else:
            last = now
        is_confirmed = self._reading and self._reading.distance_to(self._wall) <= SMALL
        if now < last or (now - last > _ORDINARY_RESTART and not is_confirmed):
            now = last
        return Timeline(
            boot=None,
            at_boot=now,
            time=now,
            wall=now,
            since=now,
            since_delivery=await _last_delivery(),
            leapt_from=stored and stored.leapt_from,
            sure_at=stored and stored.sure_at,
        ).moved_to(self._clock, now)

    def _judge(self) -> Timeline:
        """The timeline as it should be now."""
        line, wall = self._line, self._wall
        if self._reading:
            return self._judge_by(self._reading)
        jump = wall - line.at_boot
        if abs(jump) <= SMALL:
            return line.changed(at_boot=self._settled(wall), overrules_wall=False)
        waited = timedelta(seconds=self._clock.elapsed() - self._jump.seen_at)
        if self._clock.wall() < EARLIEST or waited < self._patience(jump):
            return line
        line = line.changed(at_boot=wall, is_confirmed=False, overrules_wall=False)
        now, leap = self._clock.now(), self._leap(jump)
        if leap > _ORDINARY_RESTART:
            unsure = max(leap * _SURE_AFTER, _LEAST_UNSURE)
            leapt_from = now if self._clock.is_sure else line.leapt_from
            sure_at = max(now + unsure, line.sure_at or now) + jump
            return line.changed(leapt_from=leapt_from, sure_at=sure_at)
        if jump > timedelta():
            return line
        if self._undoes_leap(jump):
            return line.changed(leapt_from=None, sure_at=None)
        return line.changed(sure_at=None, reached=max(now, line.reached or now))

    def _judge_by(self, reading: _Reading) -> Timeline:
        """The machine's clock is the more exact one, as long as Telegram's bears it out."""
        line = self._line.changed(is_confirmed=True, leapt_from=None, sure_at=None, reached=None)
        if reading.distance_to(self._wall) <= (_NEAR if line.overrules_wall else SMALL):
            return line.changed(at_boot=self._settled(self._wall), overrules_wall=False)
        is_right = reading.distance_to(line.at_boot) <= _NEAR
        at_boot = line.at_boot if is_right else reading.earliest
        return line.changed(at_boot=at_boot, overrules_wall=True)

    def _settled(self, wall: datetime) -> datetime:
        """Two clocks are never read at quite the same moment."""
        return wall if abs(wall - self._line.at_boot) > _NO_STEP else self._line.at_boot

    def _patience(self, jump: timedelta) -> timedelta:
        if self._clock.now() < EARLIEST:
            return timedelta()
        least = _LEAST_PATIENCE
        if self._line.is_confirmed:
            least = _PATIENCE_WITH_TELEGRAM if jump > timedelta() else _PATIENCE_AGAINST_TELEGRAM
        return max(self._leap(jump) * _FOLLOWED_AFTER, least)

    def _leap(self, jump: timedelta) -> timedelta:
        """How far the jump goes beyond any time that it has been before."""
        now = self._clock.now()
        return now + jump - max(now, self._line.reached or now)

    def _undoes_leap(self, jump: timedelta) -> bool:
        start = self._line.leapt_from
        return not self._clock.is_sure and bool(start and self._clock.now() + jump >= start - SMALL)

    def _is_worth_writing(self) -> bool:
        stored, now = self._stored, self._clock.now()
        if stored is None or stored.at_boot != self._line.at_boot:
            return True
        moved = (self._clock.wall() - now) - (stored.wall - stored.time)
        return abs(moved) > SMALL or now - stored.time >= _WRITE_EVERY

    async def _store(self, before: Timeline, line: Timeline) -> None:
        jump, stored = line.at_boot - before.at_boot, self._stored
        try:
            async with self._db.transaction(Topic.CLOCK):
                if jump:
                    line = await self._correct(before, line)
                elapsed = timedelta(seconds=self._clock.elapsed())
                line = line.changed(time=line.at_boot + elapsed, wall=self._wall + elapsed)
                is_told = await self._tell_owner(before, line)
                await self._db.put(line.as_marker())
        except BaseException:
            before.apply_to(self._clock)
            raise
        self._stored = line
        self._take(line, has_moved=bool(jump or not stored))
        if is_told:
            self._jump = self._jump._replace(by=None)

    async def _correct(self, before: Timeline, line: Timeline) -> Timeline:
        jump, now = line.at_boot - before.at_boot, self._clock.now()
        log.info("time corrected", seconds=round(jump.total_seconds(), 1))
        if before.is_confirmed and jump > SMALL:  # It was right, so that time has really passed.
            return line.changed(since=now + jump, since_delivery=await _last_delivery())
        is_certain = abs(jump) > SMALL and (line.is_confirmed or self._undoes_leap(jump))
        since = before.since
        if jump < timedelta():
            if jump < -SMALL:  # If this is the mistake, every wait has to come back from it.
                since = min(since, now + jump if is_certain else EARLIEST)
            # Nothing that moves back may look due meanwhile. Going forward, the clock moves last.
            line.apply_to(self._clock)
        correction = Correction(
            self._db,
            was=now,
            by=jump,
            since=since,
            since_delivery=before.since_delivery,
            is_certain=is_certain,
            reached=before.reached,
        )
        await correct(correction, self._outbox, self.others)
        return line.changed(since=since + jump)

    def _take(self, line: Timeline, *, has_moved: bool = True) -> None:
        self._timeline = line
        line.apply_to(self._clock)
        if has_moved:
            self._db.signals.emit([Topic.JOBS, Topic.QUEUED, Topic.OUTBOX, Topic.PEOPLE])

    async def _tell_owner(self, before: Timeline, line: Timeline) -> bool:
        error, jump = line.wall - line.time, line.at_boot - before.at_boot
        if line.overrules_wall:
            text = None if before.overrules_wall else describe_error(error, is_certain=True)
        elif abs(error) > SMALL:
            return False
        elif before.is_confirmed and line.is_confirmed and jump > SMALL:
            text = None  # A pause of the machine.
        elif before.overrules_wall or self._jump.by or jump < -SMALL:
            by = self._jump.by or jump
            way = f"{'forward' if by > timedelta() else 'back'} by {roughly(by)}"
            now = describe_moment(line.time, self._context.people.owner.zone, line.time)
            what = f"was set {way}" if abs(by) > SMALL else "is right again"
            text = f"This machine's clock {what}. Schedules follow it: it is now {now}."
        else:
            text = None
        if text:
            log.warning("clock", notice=text)
            await self._outbox.tell_owner(text)
        return True

    async def _mend_stamps_ahead(self) -> None:
        """A command, or an earlier release, may have written while the clock was far ahead."""
        is_certain = self._line.is_confirmed
        now = self._clock.now()
        stamp = await self._newest_stamp(with_runs=is_certain or self._is_first_start)
        if stamp and now >= EARLIEST and stamp > max(now, self._line.reached or now) + SMALL:
            async with self._db.transaction(Topic.JOBS, Topic.QUEUED, Topic.OUTBOX):
                correction = Correction(
                    self._db,
                    was=stamp,
                    by=now - stamp,
                    since=now,
                    since_delivery=await _last_delivery(),
                    is_certain=is_certain,
                )
                await correct(correction, self._outbox, self.others)
        self._has_checked_stamps = True

    async def _newest_stamp(self, *, with_runs: bool) -> datetime | None:
        job = await Job.all().order_by("-id").first()
        stamps = [job.created_at] if job else []
        if with_runs and (finish := await self._db.instant(queries.LAST_FINISH)):
            stamps.append(finish)
        return max((one for one in stamps if one >= EARLIEST), default=None)


async def _last_delivery() -> int:
    last = await Delivery.all().order_by("-id").first()
    return last.id if last else 0
