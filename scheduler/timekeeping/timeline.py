"""The time that Wakeful keeps, as it is stored for a restart and for other processes."""

from datetime import UTC, datetime, timedelta
from typing import Self

from wakeful.core.clock import Clock
from wakeful.core.context import Context
from wakeful.core.errors import UserError
from wakeful.core.tables import Marker
from wakeful.core.time.durations import describe_duration
from wakeful.core.validation import StrictModel

EARLIEST = datetime(2025, 1, 1, tzinfo=UTC)
"""A clock that shows less than this has not been set."""
SMALL = timedelta(minutes=1)
"""Up to this, the machine's clock is taken at its word."""
MARKER = "clock"
UNSET = "This machine's clock is not set."


class Timeline(StrictModel):
    """A stretch of time that is counted by elapsed seconds, and what is known of its truth."""

    boot: str | None
    at_boot: datetime
    time: datetime
    """When this was written. `wall` is what the machine's clock showed then."""
    wall: datetime

    since: datetime
    """What was set from then on was set by this timeline, and moves with it."""
    since_delivery: int
    """The same for deliveries, which keep no such time: those with a greater id."""

    is_confirmed: bool = False
    """Telegram's time agrees with it."""
    overrules_wall: bool = False
    """Telegram's time showed that the machine's clock is wrong."""
    leapt_from: datetime | None = None
    sure_at: datetime | None = None
    """Until then, a leap forward that only the machine's clock vouches for may be taken back."""
    reached: datetime | None = None
    """Where it was before it went back on the word of the machine's clock alone."""

    @classmethod
    async def load(cls) -> Self | None:
        marker = await Marker.get_or_none(name=MARKER)
        try:
            return cls.parse_json(marker.value) if marker else None
        except UserError:  # Damaged. It is written anew, as at a first start.
            return None

    def as_marker(self) -> Marker:
        return Marker(name=MARKER, value=self.model_dump_json())

    def changed(self, **fields: object) -> Self:
        return self.model_copy(update=fields)

    def counts_on(self, clock: Clock) -> bool:
        """Whether the seconds since it was written can be counted: the machine has stayed up."""
        now = self.at_boot + timedelta(seconds=clock.elapsed())
        return self.boot is not None and self.boot == clock.boot and now >= self.time - SMALL

    def error_of(self, clock: Clock) -> timedelta:
        """How far the machine's clock is ahead. After a reboot, any later time may be right."""
        if self.counts_on(clock):
            return clock.wall() - (self.at_boot + timedelta(seconds=clock.elapsed()))
        return min(clock.wall() - self.time, timedelta())

    def moved_to(self, clock: Clock, now: datetime) -> Self:
        """The same timeline on this machine, at this time."""
        at_boot = now - timedelta(seconds=clock.elapsed())
        return self.changed(boot=clock.boot, at_boot=at_boot, time=now, wall=clock.wall())

    def apply_to(self, clock: Clock) -> None:
        clock.set(at_boot=self.at_boot, sure_at=self.sure_at)


async def follow_server(context: Context) -> None:
    """Give a command the running server's time, while Telegram shows the machine's to be wrong."""
    clock, timeline = context.clock, await Timeline.load()
    if timeline and timeline.overrules_wall and await context.db.cluster.has_server():
        if not timeline.counts_on(clock):
            timeline = timeline.moved_to(clock, clock.wall() + (timeline.time - timeline.wall))
        timeline.apply_to(clock)


async def clock_problem(clock: Clock) -> str | None:
    """Why Wakeful's time is not the machine's, or cannot be right."""
    timeline, error = await Timeline.load(), clock.wall() - clock.now()
    if timeline and abs(error) <= SMALL:  # A command goes by the machine's clock.
        error = timeline.error_of(clock)
    if abs(error) > SMALL:
        return describe_error(error, is_certain=bool(timeline and timeline.overrules_wall))
    return UNSET if clock.now() < EARLIEST else None


def describe_error(error: timedelta, *, is_certain: bool) -> str:
    way = f"{roughly(error)} {'ahead of' if error > timedelta() else 'behind'}"
    if is_certain:
        return f"This machine's clock is {way} Telegram's. Schedules follow Telegram's time."
    return (
        f"This machine's clock is {way} the time that Wakeful has counted. "
        "Schedules follow it once Telegram confirms it, or once it has stayed so."
    )


def roughly(length: timedelta) -> str:
    unit = timedelta(days=1) if abs(length) > timedelta(days=3) else timedelta(minutes=1)
    return describe_duration(round(length / unit) * unit)
