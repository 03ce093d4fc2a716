"""Jobs: list, read, add, change, run and remove."""

from typing import Annotated, Any

from fastapi import Body, Depends, Path, Response
from pydantic import ConfigDict, model_validator

from wakeful.scheduler.jobs.listing import JobState
from wakeful.scheduler.jobs.service import Ref
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.json import READ_ONLY_FIELDS, JobView, RunView
from wakeful.web.api.paging import PRINTABLE, Cursor, Filter, Limit, Page, cursor_after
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
    return web.scheduler.view_job(change.job)


@router.get("/jobs/{job}")
async def get_job(ref: JobRef, web: Web) -> JobView:
    return web.scheduler.view_job(await web.scheduler.jobs.find(ref, web.owner))


@router.patch("/jobs/{job}")
async def update_job(ref: JobRef, changes: Annotated[dict[str, Any], Body()], web: Web) -> JobView:
    """Sets the fields of NewJob that are given. Null resets one to its default."""
    change = await web.scheduler.jobs.update(ref, _writable(changes), web.owner)
    return web.scheduler.view_job(change.job)


@router.delete("/jobs/{job}", status_code=204)
async def remove_job(ref: JobRef, web: Web) -> None:
    """Its history stays."""
    await web.scheduler.jobs.remove(ref, web.owner)


@router.post("/jobs/{job}/pause")
async def pause_job(ref: JobRef, web: Web) -> JobView:
    return web.scheduler.view_job((await web.scheduler.jobs.pause(ref, web.owner)).job)


@router.post("/jobs/{job}/resume")
async def resume_job(ref: JobRef, web: Web) -> JobView:
    return web.scheduler.view_job((await web.scheduler.jobs.resume(ref, web.owner)).job)


@router.post("/jobs/{job}/run", status_code=202)
async def run_job(ref: JobRef, web: Web) -> RunView:
    """Queues a run now. The job's slots stay where they are."""
    job = await web.scheduler.jobs.find(ref, web.owner)
    return await view_run(web, await web.scheduler.runs.start(job))
