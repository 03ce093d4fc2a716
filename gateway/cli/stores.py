"""Opens the home for a command about jobs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from typer import Argument

from wakeful.core.home import WORKSPACE_JOBS, Home
from wakeful.gateway.cli.output import warn
from wakeful.gateway.store import Store, open_store

JobName = Annotated[str, Argument(metavar="NAME", help="The job's name or id.")]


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
