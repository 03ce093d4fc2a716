"""Jobs: list, read, add, change, run and remove, singly or all at once."""

from typing import Annotated, Any

from fastapi import Body, Depends, Path, Response
from pydantic import BaseModel, ConfigDict, Field, model_validator

from wakeful.scheduler.jobs.listing import JobState
from wakeful.scheduler.jobs.service import Ref
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.bulk import BulkView, bulk_view
from wakeful.scheduler.views.json import READ_ONLY_FIELDS, JobView, RunView
from wakeful.web.api.paging import MAX_ID, PRINTABLE, Cursor, Filter, Limit, Page, cursor_after
from wakeful.web.api.runs import view_run
from wakeful.web.routing import Web, json_router

router = json_router("jobs")


def _writable(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in READ_ONLY_FIELDS}


class NewJob(JobSpec):
    """A job that was read back may be sent as it is."""

    model_config = ConfigDict(defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only(cls, data: Any) -> Any:
        return _writable(data) if isinstance(data, dict) else data


_Time = Annotated[str, Field(min_length=1, max_length=200, pattern=PRINTABLE)]


class Pausing(BaseModel, extra="forbid"):
    until: _Time | None = Field(None, description="It resumes then, or as that day begins.")


class Slot(BaseModel, extra="forbid"):
    day: _Time | None = Field(None, description="A day, or one time. Default: the next time.")


class Moving(Slot):
    to: _Time = Field(description="A time of day, a day, or both.")


async def _ref(
    job: Annotated[str, Path(max_length=200, pattern=PRINTABLE, description="An id or a name.")],
) -> Ref:
    # Digits are always an id, so that a job named "7" is never deleted in place of job 7.
    return int(job) if job.isascii() and job.isdigit() else job


async def _found(
    web: Web,
    search: Filter = None,
    state: JobState | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> tuple[list[Job], str | None]:
    listing = web.scheduler.jobs.listing(web.owner)
    listing = listing.matching(search) if search else listing
    listing = listing.in_state(state) if state else listing
    jobs = await listing.newest(limit + 1, before=cursor)
    return jobs[:limit], cursor_after([job.id for job in jobs], limit)


_ChangeId = Annotated[int, Path(ge=1, le=MAX_ID)]
JobRef = Annotated[Ref, Depends(_ref)]
FoundJobs = Annotated[tuple[list[Job], str | None], Depends(_found)]


@router.get("/jobs")
async def list_jobs(found: FoundJobs, web: Web) -> Page[JobView]:
    """The newest first. `search` matches part of a name."""
    jobs, cursor = found
    return Page(items=[web.scheduler.view_job(job) for job in jobs], next=cursor)


@router.post("/jobs", status_code=201, responses={200: {"model": JobView}})
async def add_job(spec: NewJob, web: Web, response: Response) -> JobView:
    """Answers 200 if the very same job exists already."""
    change = await web.scheduler.jobs.add(spec, web.owner)
    response.status_code = 201 if change.kind == "created" else 200
    return await web.scheduler.view_saved(change)


@router.get("/jobs/{job}")
async def get_job(ref: JobRef, web: Web) -> JobView:
    return web.scheduler.view_job(await web.scheduler.jobs.find(ref, web.owner))


@router.patch("/jobs/{job}")
async def update_job(ref: JobRef, changes: Annotated[dict[str, Any], Body()], web: Web) -> JobView:
    """Sets the fields of NewJob that are given. Null resets one to its default."""
    change = await web.scheduler.jobs.update(ref, _writable(changes), web.owner)
    return await web.scheduler.view_saved(change)


@router.delete("/jobs/{job}", status_code=204)
async def remove_job(ref: JobRef, web: Web) -> None:
    """Its history stays."""
    await web.scheduler.jobs.remove(ref, web.owner)


@router.post("/jobs/{job}/pause")
async def pause_job(ref: JobRef, web: Web, asked: Pausing | None = None) -> JobView:
    change = await web.scheduler.jobs.pause(ref, web.owner, asked.until if asked else None)
    return web.scheduler.view_job(change.job)


@router.post("/jobs/{job}/resume")
async def resume_job(ref: JobRef, web: Web) -> JobView:
    return web.scheduler.view_job((await web.scheduler.jobs.resume(ref, web.owner)).job)


@router.post("/jobs/{job}/run", status_code=202)
async def run_job(ref: JobRef, web: Web) -> RunView:
    """Queues a run now. The job's slots stay where they are."""
    job = await web.scheduler.jobs.find(ref, web.owner)
    return await view_run(web, await web.scheduler.runs.start(job))


@router.post("/jobs/{job}/skip")
async def skip_slot(ref: JobRef, web: Web, slot: Slot | None = None) -> JobView:
    change = await web.scheduler.slots.skip(ref, web.owner, slot.day if slot else None)
    return web.scheduler.view_job(change.job)


@router.post("/jobs/{job}/move")
async def move_slot(ref: JobRef, slot: Moving, web: Web) -> JobView:
    """The other slots stay where they are."""
    change = await web.scheduler.slots.move(ref, web.owner, slot.to, slot.day)
    return web.scheduler.view_job(change.job)


@router.post("/jobs/{job}/done")
async def mark_done(ref: JobRef, web: Web) -> JobView:
    """Stops its last reminder's repeats. An `after_done` job counts from now."""
    return web.scheduler.view_job((await web.scheduler.slots.done_now(ref, web.owner)).job)


@router.post("/jobs/{job}/undo")
async def undo_change(ref: JobRef, web: Web) -> JobView:
    """Takes back its last change. A second call makes that change again."""
    return web.scheduler.view_job((await web.scheduler.jobs.undo_last(ref, web.owner)).job)


@router.post("/bulk/pause")
async def pause_all(web: Web, asked: Pausing | None = None) -> BulkView:
    """All of the owner's own jobs."""
    result = await web.scheduler.bulk.pause(web.owner, asked.until if asked else None)
    return bulk_view(web.scheduler, result)


@router.post("/bulk/resume")
async def resume_all(web: Web) -> BulkView:
    return bulk_view(web.scheduler, await web.scheduler.bulk.resume(web.owner))


@router.post("/bulk/{undo_id}/undo")
async def undo_all(undo_id: _ChangeId, web: Web) -> BulkView:
    """Takes back a change of many jobs, or of the time zone."""
    return bulk_view(web.scheduler, await web.scheduler.bulk.undo(undo_id, web.owner))


@router.post("/bulk/{undo_id}/move-one-shots")
async def move_one_shots(undo_id: _ChangeId, web: Web) -> BulkView:
    """After a change of time zone, gives one-shots their old time of day in the new zone."""
    return bulk_view(web.scheduler, await web.scheduler.bulk.move_one_shots(undo_id, web.owner))
