"""Carries jobs out of one installation and into another, as a JSON array."""

from datetime import UTC, datetime, timedelta
from typing import Annotated, Any

from pydantic import AwareDatetime, Field

from wakeful.core.db.signals import Topic
from wakeful.core.errors import ConflictError, UserError
from wakeful.core.time.moments import iso
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.core.validation import StrictModel
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.listing import LIVE
from wakeful.scheduler.jobs.rules import check_name
from wakeful.scheduler.jobs.service import is_same
from wakeful.scheduler.jobs.spec import JobSpec, Label, is_reserved
from wakeful.scheduler.runs.firing import record_skips
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.overrides import Overrides
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.json import READ_ONLY_FIELDS

MOST_JOBS = 200_000
_JOBS_A_QUERY = 1000
_Moment = Annotated[
    AwareDatetime,
    Field(gt=datetime(1971, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC)),
]


class _Carried(StrictModel):
    """What an export adds to a job's fields, so that the job goes on as it was."""

    author: int = UNPAIRED_OWNER
    origin: Label | None = None
    anchor: _Moment | None = None
    next_run_at: _Moment | None = None
    done_at: _Moment | None = None
    passed_until: _Moment | None = None
    overrides: Overrides = Overrides()
    at_clock_time: bool = False
    runs_made: int = Field(0, ge=0, le=2**62)
    approved: bool = True


async def export_jobs() -> list[dict[str, Any]]:
    """Every job that can still fire, but for those that files define."""
    jobs = await Job.filter(LIVE, source=None, wakes=None).order_by("id")
    return [_write(job, spec) for job in jobs if (spec := job.readable_spec)]


def _write(job: Job, spec: JobSpec) -> dict[str, Any]:
    carried = {name: getattr(job, name) for name in _Carried.model_fields}
    carried |= {"anchor": iso(job.anchor), "next_run_at": iso(job.next_run_at)}
    rare = {
        "done_at": iso(job.done_at),
        "passed_until": iso(job.passed_until),
        "overrides": job.overrides.model_dump(mode="json") if job.overrides_json else None,
        "paused_until": iso(job.paused_until),
        "timezone": job.zone if job.is_held_in_zone else None,
    }
    always = {name: value for name, value in carried.items() if name not in rare}
    given = {name: value for name, value in rare.items() if value}
    return spec.as_data() | {"enabled": job.enabled} | always | given


async def import_jobs(scheduler: Scheduler, items: object) -> int:
    """All or nothing. Returns how many were new; one that is there already is left alone."""
    if not isinstance(items, list):
        raise UserError('An import is a JSON array of jobs, such as [{"name": …}].')
    if len(items) > MOST_JOBS:
        raise UserError(f"An import holds at most {MOST_JOBS:,} jobs.")
    db, now = scheduler.context.db, scheduler.context.clock.now()
    jobs: dict[tuple[int, str], Job] = {}
    for number, item in enumerate(items, start=1):
        if isinstance(item, dict) and item.get("source") and is_reserved(str(item.get("name"))):
            continue  # A listing holds the heartbeat, which every installation makes for itself.
        try:
            job = _read(scheduler, item, now)
            if jobs.setdefault((job.author, job.name), job) is not job:
                raise UserError("An earlier job has the same name.")
        except UserError as error:
            name = f" (“{item['name']}”)" if isinstance(item, dict) and "name" in item else ""
            raise UserError(f"Job {number}{name[:110]}: {error} Nothing was imported.") from None
    async with db.transaction(Topic.JOBS):
        await _drop_known(jobs)
        await db.insert(list(jobs.values()))
        for author, name in (key for key, job in jobs.items() if job.overrides_json):
            await record_skips(db, await Job.get(author=author, name=name), now)
    return len(jobs)


async def _drop_known(jobs: dict[tuple[int, str], Job]) -> None:
    stored = await Job.all().values_list("id", "author", "name")
    ids = [job_id for job_id, author, name in stored if (author, name) in jobs]
    for start in range(0, len(ids), _JOBS_A_QUERY):
        for twin in await Job.filter(id__in=ids[start : start + _JOBS_A_QUERY]):
            if not is_same(twin, jobs.pop((twin.author, twin.name))):
                raise ConflictError(
                    f"There is a different job “{twin.name}” already. Nothing was imported."
                )


def _read(scheduler: Scheduler, item: object, now: datetime) -> Job:
    if not isinstance(item, dict):
        raise UserError("It is not a JSON object.")
    given = {key: value for key, value in item.items() if value is not None}
    carried = _Carried.parse({key: given.pop(key) for key in _Carried.model_fields if key in given})
    spec = JobSpec.parse({key: given[key] for key in given if key not in READ_ONLY_FIELDS})
    check_name(spec.name)
    if (author := scheduler.context.people.find(carried.author)) is None:
        raise UserError(f"Its author, user {carried.author}, is not allowed here.")
    origin = SessionId(carried.origin) if carried.origin else None
    anchor = _made_at(spec, carried, now)
    job = scheduler.editor.new(spec, Actor(author, origin), min(anchor, now))
    job.anchor = anchor  # An edit or a trip may have put it in the future.
    job.passed_until = carried.passed_until
    job.created_at, job.runs_made, job.approved = now, carried.runs_made, carried.approved
    job.at_clock_time |= carried.at_clock_time and spec.is_one_shot
    job.done_at, job.overrides_json = carried.done_at, carried.overrides.as_json()
    if carried.next_run_at and carried.next_run_at <= now and not spec.is_one_shot:
        # An exported job goes on from where it stood, and what fell due since counts as missed.
        planning.plan_from(job, carried.next_run_at)
    elif job.anchor != now or job.runs_made or job.done_at or job.overrides_json:
        planning.plan_again(job, now)
    return job


def _made_at(spec: JobSpec, carried: _Carried, now: datetime) -> datetime:
    """The moment that its times are checked against, and that an interval counts from."""
    if carried.anchor:
        return carried.anchor
    if carried.next_run_at and isinstance(spec.schedule, IntervalSchedule) and not spec.starts:
        return carried.next_run_at - spec.schedule.shortest_gap()
    return min(now, carried.next_run_at - timedelta.resolution) if carried.next_run_at else now
