"""The `cron` commands that only look."""

import json
from collections.abc import AsyncIterator
from typing import Annotated

from typer import Argument, Option

from wakeful.core.text import count, shorten
from wakeful.core.time.zones import zone_label
from wakeful.gateway.cli.output import (
    AsJson,
    json_array,
    say,
    say_json,
    say_json_array,
    say_table,
    warn,
)
from wakeful.gateway.cli.stores import MOST_ROWS, JobName, Limit, local_time, open_jobs
from wakeful.gateway.store import Store
from wakeful.scheduler.jobs.listing import JobListing
from wakeful.scheduler.outbox.pending import pending_results
from wakeful.scheduler.tables import Job, Status
from wakeful.scheduler.views.agenda import agenda_view, read_agenda
from wakeful.scheduler.views.text import describe_schedule, describe_state
from wakeful.scheduler.views.why import explain

JOBS_IN_A_TABLE = 500
_JOBS_A_PAGE = 1000


async def list_jobs(
    limit: Annotated[
        int | None,
        Option(
            "--limit",
            "-l",
            min=1,
            max=MOST_ROWS,
            metavar="N",
            help=f"How many. Default: {JOBS_IN_A_TABLE} in a table, and all in JSON.",
        ),
    ] = None,
    as_json: AsJson = False,
) -> None:
    async with open_jobs() as store:
        visible, now = store.scheduler.jobs.listing(store.owner), store.context.clock.now()
        if as_json:
            with json_array() as add:
                async for job in _in_pages(visible, limit or MOST_ROWS):
                    add(store.scheduler.view_job(job))
            return
        limit = limit or JOBS_IN_A_TABLE
        jobs = await visible.oldest(limit)
        say_table(
            ("ID", "NAME", "SCHEDULE", "LAST RUN", "STATE"),
            (
                (
                    job.id,
                    job.name,
                    _when(store, job),
                    job.last_status or "-",
                    describe_state(job, now),
                )
                for job in jobs
            ),
            "There are no jobs. Add one with `wakeful cron add`.",
        )
        for job in jobs:
            for warning in store.scheduler.warnings.of(job):
                warn(f"Warning for {job.name}: {warning}")
        if len(jobs) == limit and (more := await visible.count() - limit):
            warn(f"{count(more, 'more job')} not shown. Use --limit or --json.")
        for one in await pending_results(store.context, store.owner):
            say(f"Still to come: {shorten(one.name, 100)} {one.state} {local_time(store, one.at)}")


async def show(name: JobName, as_json: AsJson = False) -> None:
    async with open_jobs() as store:
        job = await store.scheduler.jobs.find(name, store.owner)
        view = store.scheduler.view_job(job)
        if as_json:
            say_json(view)
            return
        say("\n".join([job.name, *store.scheduler.receipts.details(job, store.owner), ""]))
        for key, value in view.items():
            if value is not None and key != "warnings":
                text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
                say(f"{key}: {text}".replace("\n", "\n  "))


async def runs(
    name: Annotated[str | None, Argument(metavar="[NAME]", help="Default: every job.")] = None,
    limit: Limit = 20,
    status: Annotated[Status | None, Option(help="Only the runs with this status.")] = None,
    as_json: AsJson = False,
) -> None:
    async with open_jobs() as store:
        found = await store.scheduler.runs.history(
            store.owner,
            name,
            status=status and status.value,
            limit=limit,
            idle_beats=bool(name or status or as_json),
        )
        views = await store.scheduler.view_runs(found)
        if as_json:
            say_json_array(views)
            return
        say_table(
            ("RUN", "JOB", "DUE", "STATUS", "DELIVERY", "RESULT"),
            (
                (
                    run.id,
                    run.job_name,
                    local_time(store, run.scheduled_for),
                    run.status,
                    view["delivery"],
                    shorten(run.reason or run.summary or "", 80),
                )
                for run, view in zip(found, views, strict=True)
            ),
            "There are no runs yet.",
        )


async def agenda(
    days: Annotated[int, Option(min=1, max=366, metavar="N", help="How far to look.")] = 7,
    as_json: AsJson = False,
) -> None:
    async with open_jobs() as store:
        coming = await read_agenda(store.scheduler, store.owner, days)
        if coming.jobs_left_out:
            warn(f"{count(coming.jobs_left_out, 'later job')} not shown.")
        if as_json:
            say_json_array(agenda_view(coming)["prospects"])
            return
        rows = [(local_time(store, at), name) for at, name in coming.arrivals()]
        rows += [
            (f"{_when(store, one.job)}, {count(one.count, 'time')}", one.job.name)
            for one in coming.prospects
            if one.is_frequent
        ]
        heading = f"WHEN ({zone_label(store.owner.person.zone.key)})"
        say_table((heading, "JOB"), rows, f"Nothing is due within {count(days, 'day')}.")
        if coming.cost_usd:
            say(f"Expected cost, from past runs: ${coming.cost_usd:.2f}")


async def why(name: JobName, as_json: AsJson = False) -> None:
    async with open_jobs() as store:
        story = await explain(store.scheduler, name, store.owner)
        if as_json:
            say_json({"job": name, "explanation": story})
        else:
            say(story)


async def _in_pages(jobs: JobListing, most: int) -> AsyncIterator[Job]:
    last = 0
    while most and (page := await jobs.oldest(min(most, _JOBS_A_PAGE), after=last)):
        last, most = page[-1].id, most - len(page)
        for job in page:
            yield job


def _when(store: Store, job: Job) -> str:
    words = describe_schedule(job, store.context.clock.now())
    return words if job.zone == store.owner.person.zone.key else f"{words} ({zone_label(job.zone)})"
