"""A person's time zone, and which of their jobs follow it when they travel.

Their own repeating jobs keep their times of day. Those that reach anyone else stay in their zone,
and one-shots keep their instant. Only a first zone moves everything, since it corrects a guess.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.time.moments import require_future
from wakeful.core.time.zones import same_time_in
from wakeful.core.users import Person, Whereabouts
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.spec import is_reserved
from wakeful.scheduler.outbox import destinations
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.firing import fire, record_skips
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Job


@dataclass
class ZoneChange:
    """What a change of zone did to a person's jobs."""

    zone: ZoneInfo
    until: datetime | None = None
    home: ZoneInfo | None = None
    """The zone that comes back at `until`."""
    moved: int = 0
    one_shots: list[Job] = field(default_factory=list)
    """Their own that are still to come and were set by the clock, whether they moved or not."""
    stayed: list[Job] = field(default_factory=list)
    """Those that reach someone else."""
    undo_id: int | None = None
    """Its `BulkChange`. A first zone has none."""


class Zones:
    def __init__(
        self, context: Context, settings: Callable[[], SchedulerSettings], outbox: Outbox
    ) -> None:
        self._context = context
        self._db = context.db
        self._people = context.people
        self._settings = settings
        self._outbox = outbox

    async def set_first(self, person: Person, zone: ZoneInfo) -> ZoneChange:
        async with self._db.transaction():
            await self._people.update(person.id, timezone=zone.key)
            moved = await self.move_all(person.id, zone)
            by_clock = Job.filter(author=person.id, follows_author=True, at_clock_time=True)
            await by_clock.update(said_as=None)
            coming = await by_clock.filter(next_run_at__isnull=False).order_by("next_run_at")
        return ZoneChange(zone, moved=moved, one_shots=coming)

    async def move_all(self, author_id: int, zone: ZoneInfo) -> int:
        """Move every job that follows its author, as when the settings name another zone."""
        now, moved = self._context.clock.now(), 0
        jobs = await self._lock_followers(author_id, zone)
        for job in jobs:
            before = job.next_run_at
            planning.move_to_zone(job, zone, now)
            moved += job.next_run_at != before and not job.source
        await self._save(jobs)
        return moved

    def plan_trip(self, person: Person, zone: ZoneInfo, until: datetime | None) -> Whereabouts:
        if until is None:
            return Whereabouts(timezone=zone.key)
        require_future(until, zone, self._context.clock.now())
        if zone.key == person.home_zone.key:
            raise UserError(f"{zone.key} is your usual time zone. Leave out “until”.")
        before = self._people.whereabouts(person.id)
        home = before.home_timezone if before.away_until else before.timezone
        return Whereabouts(timezone=zone.key, home_timezone=home, away_until=until)

    async def travel(self, person_id: int, whereabouts: Whereabouts) -> ZoneChange:
        async with self._db.transaction(Topic.JOBS):
            await self._people.update(person_id, **dict(whereabouts))
            person = self._people.find(person_id)
            assert person
            change = ZoneChange(person.zone, person.away_until, person.home_zone)
            await self._release_held(person)
            jobs = await self._lock_followers(person.id, person.zone)
            for job in jobs:
                self._take_along(job, person, change)
            await self._save(jobs)
        change.one_shots.sort(key=lambda job: job.next_run_at or job.created_at)
        return change

    async def end_trips(self) -> datetime | None:
        """Bring home those whose trip is over, and return when the next one is."""
        now, ends = self._context.clock.now(), []
        for person in self._people.travellers():
            assert person.away_until
            if person.away_until > now:
                ends.append(person.away_until)
                continue
            home = Whereabouts(timezone=self._people.whereabouts(person.id).home_timezone)
            change = await self.travel(person.id, home)
            await self._outbox.tell(
                person.id,
                f"Your time zone is {change.zone.key} again. If you are still away, send "
                "/timezone and the city.",
                key=f"home:{person.id}:{person.away_until.timestamp():.0f}",
            )
        return min(ends, default=None)

    async def _lock_followers(self, author_id: int, zone: ZoneInfo) -> list[Job]:
        now = self._context.clock.now()
        following = Job.filter(author=author_id, follows_author=True).select_for_update()
        jobs = [
            *await following.filter(zone__lt=zone.key),  # Two ranges of the index; `<>` scans it.
            *await following.filter(zone__gt=zone.key),
        ]
        await fire(self._db, self._outbox, jobs, now)
        for job in jobs:
            await planning.withdraw_early_run(self._db, self._outbox, job, planning.CHANGED, now)
        return jobs

    async def _release_held(self, person: Person) -> None:
        """Jobs that stayed behind follow their author again once both are in one zone."""
        here = await Job.filter(author=person.id, follows_author=False, zone=person.zone.key)
        held = [job.id for job in here if job.is_held_in_zone]
        await Job.filter(id__in=held).update(follows_author=True)

    def _take_along(self, job: Job, person: Person, change: ZoneChange) -> None:
        now, spec = self._context.clock.now(), job.readable_spec
        is_listed = job.next_run_at and not job.wakes and not is_reserved(job.name)
        if spec is None or not (job.at_clock_time or spec.follows_clock):
            job.zone = person.zone.key
        elif self._reaches_others(job, person):
            job.follows_author = False
            change.stayed += [job] if is_listed else []
        elif spec.is_one_shot:
            job.zone = person.zone.key
            change.one_shots += [job] if is_listed and not job.source else []
        else:
            _keep_each_slot_once(job, person.zone, now)
            change.moved += bool(is_listed)

    def _reaches_others(self, job: Job, author: Person) -> bool:
        deliver = job.spec.deliver or self._settings().default_deliver
        places = destinations.resolve(
            deliver, job.origin, author, self._people, job.audience_chosen_at
        )
        read_by_people = (place for place in places if place.kind != DestinationKind.FILE)
        return not destinations.reaches_only(author, read_by_people)

    async def _save(self, jobs: list[Job]) -> None:
        if jobs:
            await self._db.save(jobs)
            self._db.signal(Topic.JOBS)
        for job in jobs:
            if job.overrides_json:
                await record_skips(self._db, job, self._context.clock.now())


def _keep_each_slot_once(job: Job, zone: ZoneInfo, now: datetime) -> None:
    """Going west, a time that has fired today comes round again. Going east, one is jumped over.

    The first is left out, so that nobody takes a dose twice. The second comes late.
    """
    old_zone, due = job.tz, job.next_run_at
    if job.fired_at:
        lead = planning.LONGEST_LEAD if job.spec.ready_by else timedelta()
        last_slot = min(job.fired_at + lead, now)
        job.passed_until = max(last_slot, job.passed_until or last_slot)
    planning.move_to_zone(job, zone, now)
    if due and job.created_at < (jumped := same_time_in(due, old_zone, zone)) <= now:
        planning.plan_after(job, jumped - timedelta.resolution)
