"""Keeps Wakeful's time.

It counts elapsed seconds, so a jump of the machine's clock changes nothing by itself. It follows
a jump once Telegram confirms it or it has lasted, and what is stored moves along.
"""

import asyncio
from collections.abc import Sequence
from datetime import datetime, timedelta

import structlog

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.loops import repeat
from wakeful.core.time.moments import describe_moment
from wakeful.scheduler import queries
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.tables import Delivery, Job
from wakeful.scheduler.timekeeping.correction import Correct, Correction, correct, free_stragglers
from wakeful.scheduler.timekeeping.evidence import Evidence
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
_NEGLIGIBLE = timedelta(seconds=2)
_DUTIES = (Topic.JOBS, Topic.QUEUED, Topic.OUTBOX, Topic.PEOPLE)


class Timekeeper:
    def __init__(self, context: Context, outbox: Outbox) -> None:
        self.evidence = Evidence(context.clock)
        self.others: Sequence[Correct] = ()
        """They move what other parts have stored."""
        self._context = context
        self._db = context.db
        self._clock = context.clock
        self._outbox = outbox
        self._turn = asyncio.Lock()
        self._stored: Timeline | None = None
        self._timeline: Timeline | None = None
        self._just_left: datetime | None = None
        """The time that the last step went far back from."""
        self._has_checked_stamps = self._is_first_start = False

    async def start(self) -> None:
        """Take up the time where it was left. This writes nothing."""
        async with self._turn:
            if self._timeline is None:
                self._take(await self._resume(), has_moved=False)

    async def lead(self) -> None:
        await repeat(self.step, self._clock, asyncio.Event(), _LOOK_SECS)

    async def work(self) -> None:
        await repeat(self.follow, self._clock, self._db.signals.listen(Topic.CLOCK), _FOLLOW_SECS)

    async def step(self) -> None:
        """For the leader. While all clocks agree, it touches the database every five minutes."""
        await self.start()
        # Cut off in its commit, a correction would be made a second time.
        await asyncio.shield(self._db.spawn(self._keep_time()))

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
            self._take(line, has_moved=True)

    def _take(self, line: Timeline, *, has_moved: bool) -> None:
        self._timeline = line
        line.apply_to(self._clock)
        if has_moved:
            self._db.signals.emit(_DUTIES)

    async def _resume(self) -> Timeline:
        self._stored = stored = await Timeline.load()
        self._is_first_start = stored is None
        self.evidence.look_at_wall()
        if stored and stored.counts_on(self._clock):
            error = self.evidence.wall - stored.at_boot
            jumps = (error - (stored.wall - stored.time), error)
            self.evidence.untold_jump = next((one for one in jumps if abs(one) > SMALL), None)
            return stored
        self.evidence.untold_jump = None  # Across a reboot, it looks like an outage.
        now = self.evidence.time_after_reboot(await self._last_known(stored))
        return Timeline(
            boot=self._clock.boot,
            at_boot=now - timedelta(seconds=self._clock.elapsed()),
            time=now,
            wall=self._clock.wall(),
            since=now,
            since_delivery=await _last_delivery(),
            leapt_from=stored and stored.leapt_from,
            sure_at=stored and stored.sure_at,
        )

    async def _last_known(self, stored: Timeline | None) -> datetime:
        """Just after all that was set before this start."""
        if stored:
            anchor = await self._db.instant(queries.LAST_ANCHOR, until=stored.time + _WRITE_EVERY)
            return max(stored.time, anchor or stored.time) + timedelta.resolution
        now, stamp = self._clock.wall(), await self._newest_stamp(with_runs=True)
        return stamp + timedelta.resolution if stamp and not EARLIEST <= now <= stamp else now

    async def _keep_time(self) -> None:
        async with self._turn:
            assert self._timeline
            if self._just_left:
                async with self._db.transaction(*_DUTIES):
                    await free_stragglers(self._just_left, self._clock.now())
                self._just_left = None
            self.evidence.look_at_wall()
            line = self.evidence.judge(self._timeline)
            if line != self._timeline or self._is_worth_writing(line):
                await self._store(self._timeline, line)
            if self.evidence.is_in_doubt:
                self._has_checked_stamps = False
            elif not self._has_checked_stamps:
                await self._mend_stamps_ahead(self._timeline)
                self._has_checked_stamps, self._is_first_start = True, False

    def _is_worth_writing(self, line: Timeline) -> bool:
        stored, now = self._stored, self._clock.now()
        if stored is None or stored.at_boot != line.at_boot:
            return True
        moved = (self._clock.wall() - now) - (stored.wall - stored.time)
        return abs(moved) > SMALL or now - stored.time >= _WRITE_EVERY

    async def _store(self, before: Timeline, line: Timeline) -> None:
        jump, was = line.at_boot - before.at_boot, self._clock.now()
        try:
            async with self._db.transaction(Topic.CLOCK):
                if abs(jump) > _NEGLIGIBLE:
                    line = await self._correct(before, line)
                elapsed = timedelta(seconds=self._clock.elapsed())
                line = line.changed(time=line.at_boot + elapsed, wall=self.evidence.wall + elapsed)
                if notice := self._notice(before, line):
                    log.warning("wrong clock", notice=notice)
                    await self._outbox.tell_owner(notice)
                await self._db.put(line.as_marker())
        except BaseException:
            before.apply_to(self._clock)
            raise
        self._stored, self._just_left = line, was if jump < -2 * SMALL else None
        self._take(line, has_moved=bool(jump))
        if not self.evidence.is_in_doubt:
            self.evidence.untold_jump = None

    async def _correct(self, before: Timeline, line: Timeline) -> Timeline:
        jump, now = line.at_boot - before.at_boot, self._clock.now()
        log.info("time corrected", seconds=round(jump.total_seconds(), 1))
        if before.is_confirmed and jump > SMALL:  # It was right, so that time has really passed.
            return line.changed(since=now + jump, since_delivery=await _last_delivery())
        is_known = line.is_confirmed or self.evidence.undoes_leap(before, jump)
        is_certain, since = abs(jump) > SMALL and is_known, before.since
        if jump < -SMALL:  # If this is the mistake, every wait has to come back from it.
            since = min(since, now + jump if is_certain else EARLIEST)
        if jump < timedelta():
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

    def _notice(self, before: Timeline, line: Timeline) -> str | None:
        """The owner hears of a wrong clock once, and again when it is right."""
        error, jump = line.wall - line.time, line.at_boot - before.at_boot
        if line.overrules_wall:
            return None if before.overrules_wall else describe_error(error, is_certain=True)
        was_paused = before.is_confirmed and line.is_confirmed and jump > SMALL
        was_wrong = before.overrules_wall or self.evidence.untold_jump or jump < -SMALL
        if abs(error) > SMALL or was_paused or not was_wrong:
            return None
        by = self.evidence.untold_jump or jump
        way = f"{'forward' if by > timedelta() else 'back'} by {roughly(by)}"
        what = f"was set {way}" if abs(by) > SMALL else "is right again"
        now = describe_moment(line.time, self._context.people.owner.zone, line.time)
        return f"This machine's clock {what}. Schedules follow it: it is now {now}."

    async def _mend_stamps_ahead(self, line: Timeline) -> None:
        """A command, or an earlier release, may have written while the clock was far ahead."""
        stamp = await self._newest_stamp(with_runs=line.is_confirmed or self._is_first_start)
        now = self._clock.now()
        if stamp and now >= EARLIEST and stamp > max(now, line.reached or now) + SMALL:
            async with self._db.transaction(*_DUTIES):
                correction = Correction(
                    self._db,
                    was=stamp,
                    by=now - stamp,
                    since=now,
                    since_delivery=await _last_delivery(),
                    is_certain=line.is_confirmed,
                    is_of_jobs=True,
                )
                await correct(correction, self._outbox, self.others)

    async def _newest_stamp(self, *, with_runs: bool) -> datetime | None:
        job = await Job.all().order_by("-id").first()
        stamps = [job.created_at] if job else []
        if with_runs and (finish := await self._db.instant(queries.LAST_FINISH)):
            stamps.append(finish)
        return max((one for one in stamps if one >= EARLIEST), default=None)


async def _last_delivery() -> int:
    last = await Delivery.all().order_by("-id").first()
    return last.id if last else 0
