"""Jobs as the page shows them: in words, with their last outcomes and their next times."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel, Field

from wakeful.scheduler.jobs.spec import JobSpec, is_reserved
from wakeful.scheduler.tables import Job, Status
from wakeful.scheduler.views.json import JobView
from wakeful.scheduler.views.text import describe_schedule, next_times
from wakeful.scheduler.views.why import explain
from wakeful.web.api.jobs import FoundJobs, JobRef
from wakeful.web.api.paging import MAX_ID, Page
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("page")

_OUTCOMES_SHOWN = 12
_TIMES_SHOWN = 5


class RunOutcome(BaseModel):
    run_id: int
    status: Status


class Card(BaseModel):
    job: JobView
    schedule: str
    zone: str
    has_ended: bool
    editable: bool
    outcomes: list[RunOutcome] = Field(description="Of its last runs, the oldest first.")


class Forecast(BaseModel):
    schedule: str
    zone: str
    times: list[datetime]
    caution: str | None


class FullCard(Card):
    definition: dict[str, Any] | None = Field(description="Only the fields that were set.")
    destination: str | None
    forecast: Forecast | None
    why: str
    is_someone_elses: bool
    can_undo: bool


class Draft(BaseModel):
    job_id: int | None = Field(None, ge=1, le=MAX_ID, description="The job that is being edited.")
    schedule: dict[str, Any]
    timezone: str | None = None
    starts: str | None = None
    until: str | None = None
    holidays: str | None = None
    region: str | None = None
    paused_until: str | None = None
    max_runs: int | None = None


@router.get("/cards")
async def list_cards(found: FoundJobs, web: Web) -> Page[Card]:
    jobs, cursor = found
    return Page(items=await _cards(web, jobs), next=cursor)


@router.get("/cards/{job}")
async def get_card(ref: JobRef, web: Web) -> FullCard:
    job = await web.scheduler.jobs.find(ref, web.owner)
    (card,), spec = await _cards(web, [job]), job.readable_spec
    return FullCard(
        **dict(card),
        definition=spec.as_data() if spec else None,
        destination=web.scheduler.receipts.destination(job, web.owner) if spec else None,
        forecast=_forecast(web, job) if spec else None,
        why=await explain(web.scheduler, job.id, web.owner),
        is_someone_elses=job.author != web.owner.person.id,
        can_undo=job.previous is not None,
    )


@router.post("/forecast")
async def forecast(draft: Draft, web: Web) -> Forecast:
    """When a job would fire with this timing, if it were not paused for good. Nothing is saved."""
    editor, now = web.scheduler.editor, web.context.clock.now()
    timing = draft.model_dump(exclude={"job_id", "paused_until"})
    job = await web.scheduler.jobs.find(draft.job_id, web.owner) if draft.job_id else None
    if job and job.readable_spec:
        editor.apply(job, job.spec.changed(timing), web.owner, now)
    else:
        job = editor.new(JobSpec.parse({"name": "draft", "say": "draft"} | timing), web.owner, now)
    editor.pause_only_until(job, draft.paused_until, now)
    return _forecast(web, job)


def _forecast(web: Services, job: Job) -> Forecast:
    return Forecast(
        schedule=describe_schedule(job, web.context.clock.now()),
        zone=job.zone,
        times=next_times(job, _TIMES_SHOWN),
        caution=job.spec.schedule.caution(),
    )


async def _cards(web: Services, jobs: Sequence[Job]) -> list[Card]:
    statuses = await web.scheduler.runs.last_statuses(jobs, _OUTCOMES_SHOWN)
    now = web.context.clock.now()
    return [
        Card(
            job=web.scheduler.view_job(job),
            schedule=describe_schedule(job, now),
            zone=job.zone,
            has_ended=job.has_ended,
            editable=not (job.source or is_reserved(job.name)),
            outcomes=[
                RunOutcome(run_id=run_id, status=status)
                for run_id, status in statuses[job.id].items()
            ],
        )
        for job in jobs
    ]
