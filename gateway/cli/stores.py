"""What the commands about jobs share: opening the home, two parameters, and local times."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Annotated

from typer import Argument, Option

from wakeful.core.home import WORKSPACE_JOBS, Home
from wakeful.core.time.moments import describe_moment
from wakeful.gateway.cli.output import warn
from wakeful.gateway.store import Store, open_store

JobName = Annotated[str, Argument(metavar="NAME", help="The job's name or id.")]
MOST_ROWS = 1_000_000
Limit = Annotated[int, Option("--limit", "-l", min=1, max=MOST_ROWS, metavar="N", help="How many.")]


@asynccontextmanager
async def open_jobs() -> AsyncIterator[Store]:
    """With no server to watch the job files, they are read first."""
    async with open_store(Home.find()) as store:
        if not await store.context.db.cluster.has_server() and await _has_job_files(store):
            from wakeful.gateway.logs import configure_logging
            from wakeful.lifecycle.job_files.sync import JobFileSync

            configure_logging(store.config)
            await JobFileSync(store.scheduler).reconcile()
        yield store


async def _has_job_files(store: Store) -> bool:
    home, workspaces = store.config.home, store.config.settings.scheduler.workspaces
    folders = [home.cron, *(home.locate(path) / WORKSPACE_JOBS for path in workspaces)]
    on_disk = any(next(folder.glob("*"), None) for folder in folders)
    return on_disk or await store.scheduler.jobs_from_files.exist()


async def warn_unless_running(store: Store) -> None:
    if not await store.context.db.cluster.has_server():
        warn("Wakeful is not running. Jobs fire once you start it.")


def local_time(store: Store, moment: datetime) -> str:
    return describe_moment(moment, store.owner.person.zone, store.context.clock.now())
