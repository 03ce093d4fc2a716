"""Changes to many of a person's jobs at once. Each has one receipt and one Undo."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.errors import ConflictError, NotFoundError, UserError
from wakeful.core.time.moments import iso, require_future
from wakeful.core.time.zones import same_time_in, wall_time
from wakeful.core.users import Person, Whereabouts
from wakeful.core.validation import StrictModel
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.listing import JobListing
from wakeful.scheduler.jobs.planning import end_of_pause
from wakeful.scheduler.jobs.service import Jobs
from wakeful.scheduler.jobs.zones import ZoneChange, Zones
from wakeful.scheduler.schedules.words.moment import read_end
from wakeful.scheduler.tables import BulkChange, Job

MOST_AT_ONCE = 2000
_CHANGES_RECALLED = 10


class _Trip(StrictModel):
    before: Whereabouts
    after: Whereabouts
    from_zone: str
    one_shots: dict[int, int]
    """The revision of each one-shot that kept its instant, by its id."""


class _Details(StrictModel):
    revisions: dict[int, int] = {}
    """The revision that the change gave each job, by its id."""
    trip: _Trip | None = None


@dataclass
class BulkResult:
    kind: Literal["paused", "resumed", "moved", "undone"]
    jobs: list[Job] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)
    """Why each of the others was left as it is."""
    zone_change: ZoneChange | None = None
    undo_id: int | None = None


class Bulk:
    """Each method joins the caller's transaction, if there is one."""

    def __init__(self, context: Context, jobs: Jobs, zones: Zones) -> None:
        self._context = context
        self._db = context.db
        self._people = context.people
        self._jobs = jobs
        self._zones = zones

    async def pause(self, actor: Actor, until: str | None = None) -> BulkResult:
        """A job that has a longer pause of its own is not resumed with the others."""
        now, result = self._context.clock.now(), BulkResult("paused")
        end = end_of_pause(until, actor.person.zone, now) if until else None
        async with self._db.transaction():
            jobs = await _all_of(self._own(actor).coming())
            if end:
                held = await self._own(actor).paused_by_hand().oldest(MOST_AT_ONCE)
                endless = (job for job in held if not job.paused_until)
                longer = await _paused_singly_beyond(end, jobs, actor.person)
                result.refusals += [f"{job.name}: It is paused with no end." for job in endless]
                result.refusals += [f"{job.name}: It is paused for longer." for job in longer]
                jobs = sorted(set(jobs) - set(longer), key=lambda job: job.id)
            changes = {"enabled": False, "paused_until": iso(end)}
            return await self._update(result, jobs, changes, actor)

    async def resume(self, actor: Actor) -> BulkResult:
        """Only those that a person paused: one that failed or that its file disables needs more."""
        async with self._db.transaction():
            paused = await _all_of(self._own(actor).paused_by_hand())
            return await self._update(BulkResult("resumed"), paused, {"enabled": True}, actor)

    async def set_zone(
        self, person: Person, zone: ZoneInfo, until: datetime | None = None
    ) -> ZoneChange:
        """With `until`, their usual zone comes back then."""
        if not person.zone_is_known:
            if until:
                raise UserError("I don't know your usual time zone yet. Set that one first.")
            return await self._zones.set_first(person, zone)
        async with self._db.transaction():
            before = self._people.whereabouts(person.id)
            after = self._zones.plan_trip(person, zone, until)
            change = await self._zones.travel(person.id, after)
            if (zone.key, until) != (person.zone.key, person.away_until):
                one_shots = {job.id: job.revision for job in change.one_shots}
                trip = _Trip(
                    before=before, after=after, from_zone=person.zone.key, one_shots=one_shots
                )
                change.undo_id = await self._record(person, _Details(trip=trip))
        return change

    async def travel(self, person: Person, zone: ZoneInfo, until: str | None) -> ZoneChange:
        """As `set_zone`, with `until` in words in the new zone. A day means through that day."""
        end = read_end(until, zone, self._context.clock.now()) if until else None
        return await self.set_zone(person, zone, end)

    async def move_one_shots(self, change_id: int, actor: Actor) -> BulkResult:
        """Give the one-shots that a change of zone listed their old time of day in the new zone."""
        result = BulkResult("moved")
        async with self._db.transaction():
            row, details = await self._find(change_id, actor)
            if (trip := details.trip) is None or details.revisions:
                raise ConflictError("They have been moved already.")

            async def move(job: Job) -> Job:
                if job.next_run_at is None:
                    raise UserError("It is no longer to come.")
                at = same_time_in(job.next_run_at, ZoneInfo(trip.from_zone), job.tz)
                require_future(at, job.tz, self._context.clock.now())
                schedule = {"kind": "one_shot", "at": wall_time(at, job.tz).isoformat()}
                return (await self._jobs.update(job.id, {"schedule": schedule}, actor)).job

            await self._each(result, await self._unchanged(trip.one_shots, result), move)
            # Undoing the trip then takes this back too.
            row.details_json = _Details(
                trip=trip, revisions=_revisions(result.jobs)
            ).model_dump_json()
            await self._db.save([row])
            await self._offer_undo(result, actor)
        return result

    async def undo(self, change_id: int, actor: Actor) -> BulkResult:
        """Jobs that have changed again since are left as they are."""
        result = BulkResult("undone")

        async def undo(job: Job) -> Job:
            return await self._jobs.undo(job.id, job.revision, actor) or job

        async with self._db.transaction():
            row, details = await self._find(change_id, actor)
            await self._each(result, await self._unchanged(details.revisions, result), undo)
            if details.trip:
                result.zone_change = await self._zones.travel(actor.person.id, details.trip.before)
            await BulkChange.filter(id=row.id).delete()
        return result

    def _own(self, actor: Actor) -> JobListing:
        return self._jobs.listing(actor).made_by(actor.person.id).without_reserved()

    async def _update(
        self, result: BulkResult, jobs: Sequence[Job], changes: dict[str, Any], actor: Actor
    ) -> BulkResult:
        async def update(job: Job) -> Job | None:
            change = await self._jobs.update(job.id, changes, actor)
            return None if change.kind == "unchanged" else change.job

        await self._each(result, jobs, update)
        await self._offer_undo(result, actor)
        return result

    async def _each(
        self, result: BulkResult, jobs: Sequence[Job], act: Callable[[Job], Awaitable[Job | None]]
    ) -> None:
        for job in jobs:
            try:
                changed = await act(job)
            except UserError as refusal:
                result.refusals.append(f"{job.name}: {refusal}")
            else:
                result.jobs += [changed] if changed else []

    async def _unchanged(self, revisions: Mapping[int, int], result: BulkResult) -> list[Job]:
        jobs = await Job.filter(id__in=list(revisions)).order_by("id")
        changed = (job for job in jobs if job.revision != revisions[job.id])
        result.refusals += [f"{job.name}: It has changed since then." for job in changed]
        return [job for job in jobs if job.revision == revisions[job.id]]

    async def _offer_undo(self, result: BulkResult, actor: Actor) -> None:
        if result.jobs:
            details = _Details(revisions=_revisions(result.jobs))
            result.undo_id = await self._record(actor.person, details)

    async def _record(self, person: Person, details: _Details) -> int:
        now = self._context.clock.now()
        row = BulkChange(author=person.id, made_at=now, details_json=details.model_dump_json())
        await self._db.insert_new(row)
        return int(row.id)

    async def _find(self, change_id: int, actor: Actor) -> tuple[BulkChange, _Details]:
        mine = BulkChange.filter(author=actor.person.id).select_for_update()
        row = await mine.get_or_none(id=change_id) if change_id < 2**63 else None
        if row is None:
            raise NotFoundError("That change is undone already, or is not yours.")
        details = _Details.parse_json(row.details_json)
        if details.trip and details.trip.after != self._people.whereabouts(actor.person.id):
            raise ConflictError("Your time zone has changed since then.")
        return row, details


async def _all_of(listing: JobListing) -> list[Job]:
    jobs = await listing.oldest(MOST_AT_ONCE + 1)
    if len(jobs) > MOST_AT_ONCE:
        raise UserError(f"At most {MOST_AT_ONCE:,} jobs can be changed at once.")
    return jobs


async def _paused_singly_beyond(end: datetime, jobs: Sequence[Job], person: Person) -> list[Job]:
    """Not those of an earlier pause of all, whose end the new one corrects."""
    recent = await BulkChange.filter(author=person.id).order_by("-id").limit(_CHANGES_RECALLED)
    in_bulk = {
        pair for row in recent for pair in _Details.parse_json(row.details_json).revisions.items()
    }
    beyond = (job for job in jobs if job.paused_until and job.paused_until > end)
    return [job for job in beyond if (job.id, job.revision) not in in_bulk]


def _revisions(jobs: Sequence[Job]) -> dict[int, int]:
    return {job.id: job.revision for job in jobs}
