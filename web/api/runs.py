"""Runs: their history, and each one's transcript and report."""

from typing import Annotated

from fastapi import Query
from fastapi.responses import PlainTextResponse

from wakeful.agent.tables import Entry
from wakeful.core.errors import NotFoundError
from wakeful.core.files import read_text
from wakeful.scheduler.runs.request import SeenEvent
from wakeful.scheduler.tables import Run, Status
from wakeful.scheduler.views.json import RunView
from wakeful.web.api.entries import EntryView, is_private, page_of_entries
from wakeful.web.api.paging import MAX_ID, Cursor, Filter, Limit, Page, RowId, cursor_after
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("runs")

_MAX_REPORT_BYTES = 50_000_000


class Transcript(Page[EntryView]):
    run: RunView
    events: tuple[SeenEvent, ...]
    has_report: bool


async def view_run(web: Services, run: Run) -> RunView:
    (view,) = await web.scheduler.view_runs([run])
    return view


@router.get("/runs")
async def list_runs(
    web: Web,
    job: Filter = None,
    job_id: Annotated[int | None, Query(ge=1, le=MAX_ID)] = None,
    status: Status | None = None,
    cursor: Cursor = None,
    limit: Limit = 50,
) -> Page[RunView]:
    """The newest first, without chat turns. `job` is a name in any letter case, or an id."""
    if job:
        job = await web.scheduler.jobs.listing(web.owner).spelling_of(job)
    runs = await web.scheduler.runs.history(
        web.owner,
        job_id or job or None,
        status=status and status.value,
        before=cursor,
        limit=limit + 1,
    )
    shown = [run for run in runs[:limit] if not is_private(web, run.session_id)]
    return Page(
        items=await web.scheduler.view_runs(shown),
        next=cursor_after([run.id for run in runs], limit),
    )


@router.get("/runs/{run_id}")
async def get_run(run_id: RowId, web: Web) -> RunView:
    return await view_run(web, await _find(web, run_id))


@router.get("/runs/{run_id}/transcript")
async def get_transcript(
    run_id: RowId, web: Web, cursor: Cursor = None, limit: Limit = 100
) -> Transcript:
    """The newest entries first."""
    run = await _find(web, run_id)
    entries = Entry.filter(run_id=run.id)
    page = await page_of_entries(
        web, entries, cursor, limit, markdown=bool(run.request.action.prompt)
    )
    return Transcript(
        **dict(page),
        run=await view_run(web, run),
        events=run.request.events,
        has_report=(web.context.home.reports / f"{run.id}.md").is_file(),
    )


@router.get("/runs/{run_id}/report", response_class=PlainTextResponse)
async def get_report(run_id: RowId, web: Web) -> str:
    """The Markdown report of a finished run."""
    await _find(web, run_id)
    try:
        return read_text(web.context.home.reports / f"{run_id}.md", _MAX_REPORT_BYTES)
    except FileNotFoundError:
        raise NotFoundError(f"Not found: run {run_id} has no report.") from None


@router.post("/runs/{run_id}/cancel")
async def cancel_run(run_id: RowId, web: Web) -> RunView:
    """Its background tasks and wake-ups end too. A run that has ended stays as it is."""
    run = await _find(web, run_id)
    await web.scheduler.lineage.stop([run.id])
    return await get_run(run_id, web)


async def _find(web: Services, run_id: int) -> Run:
    run = await web.scheduler.runs.get(run_id, web.owner)
    if is_private(web, run.session_id):
        raise NotFoundError(f"Not found: there is no run {run_id}.")
    return run
