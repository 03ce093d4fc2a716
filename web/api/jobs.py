"""Jobs: list, read, add, change, run and remove."""

from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import Body, Depends, Path, Response
from pydantic import BaseModel, ConfigDict, model_validator
from tortoise.expressions import Q

from wakeful.scheduler.jobs.service import LIVE, Ref
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.tables import Job, Status
from wakeful.scheduler.views.json import READ_ONLY_FIELDS
from wakeful.web.api.paging import PRINTABLE, Cursor, Filter, Limit, Page, cursor_after
from wakeful.web.api.runs import RunView, view_run
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("jobs")

State = Literal["current", "paused", "failing", "ended"]
_INVALID = Q(invalid__isnull=False)
_STATES: dict[State, Q] = {
    "current": LIVE | _INVALID,
    "paused": Q(enabled=False),
    "failing": Q(last_status=Status.FAILED.value) | _INVALID,
    "ended": ~(LIVE | _INVALID),
}


def _writable(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in fields.items() if key not in READ_ONLY_FIELDS}


class NewJob(JobSpec):
    """A job that was read back may be sent as it is."""

    model_config = ConfigDict(defer_build=False)

    @model_validator(mode="before")
    @classmethod
    def _drop_read_only(cls, data: Any) -> Any:
        return _writable(data) if isinstance(data, dict) else data


class JobView(BaseModel):
    """Also has every field of NewJob, with the defaults that apply now filled in."""

    model_config = ConfigDict(extra="allow")

    id: int
    name: str
    schedule: dict[str, Any] | None
    enabled: bool
    author: int
    origin: str | None
    source: str | None
    next_run_at: datetime | None
    runs_made: int
    paused_reason: str | None
    last_error: str | None
    last_status: Status | None


async def _ref(
    job: Annotated[str, Path(max_length=200, pattern=PRINTABLE, description="An id or a name.")],
) -> Ref:
    # Digits are always an id, so that a job named "7" is never deleted in place of job 7.
    return int(job) if job.isascii() and job.isdigit() else job


async def _found(
    web: Web,
    search: Filter = None,
    state: State | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> tuple[list[Job], str | None]:
    query = web.scheduler.jobs.visible_to(web.owner)
    query = query.filter(name__icontains=search) if search else query
    query = query.filter(_STATES[state]) if state else query
    query = query if cursor is None else query.filter(id__lt=cursor)
    jobs = await query.order_by("-id").limit(limit + 1)
    return jobs[:limit], cursor_after([job.id for job in jobs], limit)


JobRef = Annotated[Ref, Depends(_ref)]
FoundJobs = Annotated[tuple[list[Job], str | None], Depends(_found)]


def view_job(web: Services, job: Job) -> JobView:
    return JobView(**web.scheduler.view_job(job))


@router.get("/jobs")
async def list_jobs(found: FoundJobs, web: Web) -> Page[JobView]:
    """The newest first. `search` matches part of a name."""
    jobs, cursor = found
    return Page(items=[view_job(web, job) for job in jobs], next=cursor)


@router.post("/jobs", status_code=201, responses={200: {"model": JobView}})
async def add_job(spec: NewJob, web: Web, response: Response) -> JobView:
    """Answers 200 if the very same job exists already."""
    change = await web.scheduler.jobs.add(spec, web.owner)
    response.status_code = 201 if change.kind == "created" else 200
    return view_job(web, change.job)


@router.get("/jobs/{job}")
async def get_job(ref: JobRef, web: Web) -> JobView:
    return view_job(web, await web.scheduler.jobs.find(ref, web.owner))


@router.patch("/jobs/{job}")
async def update_job(ref: JobRef, changes: Annotated[dict[str, Any], Body()], web: Web) -> JobView:
    """Sets the fields of NewJob that are given. Null resets one to its default."""
    change = await web.scheduler.jobs.update(ref, _writable(changes), web.owner)
    return view_job(web, change.job)


@router.delete("/jobs/{job}", status_code=204)
async def remove_job(ref: JobRef, web: Web) -> None:
    """Its history stays."""
    await web.scheduler.jobs.remove(ref, web.owner)


@router.post("/jobs/{job}/pause")
async def pause_job(ref: JobRef, web: Web) -> JobView:
    return view_job(web, (await web.scheduler.jobs.pause(ref, web.owner)).job)


@router.post("/jobs/{job}/resume")
async def resume_job(ref: JobRef, web: Web) -> JobView:
    return view_job(web, (await web.scheduler.jobs.resume(ref, web.owner)).job)


@router.post("/jobs/{job}/run", status_code=202)
async def run_job(ref: JobRef, web: Web) -> RunView:
    """Queues a run now. The job's slots stay where they are."""
    job = await web.scheduler.jobs.find(ref, web.owner)
    return await view_run(web, await web.scheduler.runs.start(job))
