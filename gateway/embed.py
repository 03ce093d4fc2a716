"""Wakeful inside another program's event loop."""

import asyncio
import contextvars
import logging
import os
from collections.abc import Callable, Coroutine, Iterator, Mapping
from contextlib import AsyncExitStack, contextmanager
from datetime import date
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import Field
from tortoise import timezone
from tortoise.router import router

from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.secrets import Secrets
from wakeful.core.validation import StrictModel
from wakeful.gateway.plugins import ingest
from wakeful.gateway.runtime import Runtime, open_runtime
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.bulk import Bulk, BulkResult
from wakeful.scheduler.jobs.service import Change, Ref
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Status
from wakeful.scheduler.views.bulk import BulkView, bulk_view
from wakeful.scheduler.views.json import EventView, JobView, RunView, event_view

Json = dict[str, Any]
_Time = str | date
"""Words, or a `date` or `datetime`. A naive one is in the job's zone."""
_Result = TypeVar("_Result")


class Gateway:
    """All that `wakeful serve` runs, without its signal handlers and its logging set-up.

    async with Gateway("~/.wakeful") as gateway:
        await gateway.automation.ingest_event(event_type="door.opened")
    """

    def __init__(self, home: str | Path | None = None) -> None:
        self._home = Home.find(home)
        self._keeper: asyncio.Task[None] | None = None
        self._runtime: Runtime | None = None
        self.automation = Automation(self._running)

    @property
    def home(self) -> Path:
        return self._home.path

    async def start(self) -> None:
        """Returns once jobs run. Whatever prevents that is raised here, and nothing stays open."""
        if self._keeper:
            raise UserError("This gateway has been started already.")
        ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        # An empty context keeps the caller's own ORM connections and transactions apart from ours.
        keeper = asyncio.create_task(self._serve(ready), context=contextvars.Context())
        self._keeper = keeper
        try:
            await asyncio.wait([ready, keeper], return_when=asyncio.FIRST_COMPLETED)
        finally:
            if not ready.done():
                await self.stop()

    async def stop(self) -> None:
        """Runs that are under way resume at the next start. A second call does nothing."""
        if (keeper := self._keeper) is None:
            return
        if not keeper.cancelling():
            keeper.cancel()
        await asyncio.wait([keeper])
        self._keeper = None
        if not keeper.cancelled():
            keeper.result()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_exception: object) -> None:
        await self.stop()

    def _running(self) -> Runtime:
        if self._runtime is None:
            raise UserError("The gateway is not running. Call start(), or use `async with`.")
        return self._runtime

    async def _serve(self, ready: asyncio.Future[None]) -> None:
        async with AsyncExitStack() as stack:
            with _callers_orm_settings_kept():
                runtime = await stack.enter_async_context(open_runtime(self._home))
            self._runtime = runtime
            try:
                with _masked_request_log(runtime.store.context.secrets):
                    await runtime.serve(lambda: ready.set_result(None))
            finally:
                self._runtime = None


@contextmanager
def _callers_orm_settings_kept() -> Iterator[None]:
    """Tortoise keeps its zone and routers for the whole process. Our tables use neither."""
    variables = {name: os.environ.get(name) for name in ("USE_TZ", "TIMEZONE")}
    routers = router._routers
    try:
        yield
    finally:
        router._routers = routers
        for name, value in variables.items():
            os.environ.pop(name, None)
            os.environ.update({} if value is None else {name: value})
        timezone._reset_timezone_cache()


@contextmanager
def _masked_request_log(secrets: Secrets) -> Iterator[None]:
    """httpx logs each URL at INFO, and Telegram's hold the bot's token."""

    def mask(record: logging.LogRecord) -> bool:
        if (masked := secrets.mask(record.getMessage())) != record.getMessage():
            record.msg, record.args = masked, ()
        return True

    logger = logging.getLogger("httpx")
    logger.addFilter(mask)
    try:
        yield
    finally:
        logger.removeFilter(mask)


class _Query(StrictModel):
    job: str | int | None = None
    event_type: str | None = None
    status: Status | None = None
    before: int | None = Field(ge=0, lt=2**63)
    limit: int = Field(ge=1, lt=2**63)


class Automation:
    """It acts as the owner. Bad input raises `UserError`, and so does a gateway that is stopped."""

    def __init__(self, runtime: Callable[[], Runtime]) -> None:
        self._runtime = runtime

    async def ingest_event(self, event: Mapping[str, Any] | None = None, /, **fields: Any) -> bool:
        """Returns once the event is on disk: True, or False if its id has been seen before."""
        return await ingest(self._runtime().store.scheduler, event, fields)

    async def list_specs(self) -> list[JobView]:
        """Every job, from files and from elsewhere, the oldest first."""
        store = self._runtime().store

        async def read() -> list[JobView]:
            jobs = await store.scheduler.jobs.listing(store.owner).oldest()
            return [store.scheduler.view_job(job) for job in jobs]

        return await self._inside(read())

    async def add_job(self, job: Mapping[str, Any] | None = None, /, **fields: Any) -> JobView:
        """It takes the fields of a job, as `cron import` does."""
        spec = JobSpec.parse({**(job or {}), **fields})
        return await self._save(lambda it, owner: it.jobs.add(spec, owner))

    async def update_job(self, job: Ref, /, **fields: Any) -> JobView:
        """None resets a field."""
        return await self._save(lambda it, owner: it.jobs.update(job, fields, owner))

    async def remove_job(self, job: Ref) -> None:
        store = self._runtime().store
        await self._inside(store.scheduler.jobs.remove(job, store.owner))

    async def skip(self, job: Ref, day: _Time | None = None) -> JobView:
        """Leave out its next time, or that day's."""
        return await self._change(lambda it, owner: it.slots.skip(job, owner, _in_words(day)))

    async def move(self, job: Ref, day: _Time | None = None, *, to: _Time) -> JobView:
        """Move its next time, or that day's. The rest stay."""
        return await self._change(
            lambda it, owner: it.slots.move(job, owner, str(to), _in_words(day))
        )

    async def done(self, job: Ref) -> JobView:
        return await self._change(lambda it, owner: it.slots.done_now(job, owner))

    async def pause(self, job: Ref, *, until: _Time | None = None) -> JobView:
        return await self._change(lambda it, owner: it.jobs.pause(job, owner, _in_words(until)))

    async def resume(self, job: Ref) -> JobView:
        return await self._change(lambda it, owner: it.jobs.resume(job, owner))

    async def undo(self, job: Ref) -> JobView:
        """Take back its last change."""
        return await self._change(lambda it, owner: it.jobs.undo_last(job, owner))

    async def pause_all(self, *, until: _Time | None = None) -> BulkView:
        """All of the owner's own jobs."""
        return await self._change_many(lambda bulk, owner: bulk.pause(owner, _in_words(until)))

    async def resume_all(self) -> BulkView:
        return await self._change_many(Bulk.resume)

    async def undo_all(self, undo_id: int) -> BulkView:
        return await self._change_many(lambda bulk, owner: bulk.undo(undo_id, owner))

    async def list_runs(
        self,
        job: str | int | None = None,
        *,
        status: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[RunView]:
        """The newest first. `before` is a run's id, for the next page."""
        store = self._runtime().store
        scheduler = store.scheduler
        asked = _Query.parse({"job": job, "status": status, "before": before, "limit": limit})
        runs = scheduler.runs.history(
            store.owner, asked.job, status=status, before=asked.before, limit=asked.limit
        )
        return await self._inside(scheduler.view_runs(await self._inside(runs)))

    async def list_events(
        self, event_type: str | None = None, *, before: int | None = None, limit: int = 50
    ) -> list[EventView]:
        """The newest first. `before` is an event's `id`, for the next page."""
        events = self._runtime().store.scheduler.events
        asked = _Query.parse({"event_type": event_type, "before": before, "limit": limit})
        page = events.page(event_type=asked.event_type, before=asked.before, limit=asked.limit)
        return [event_view(event) for event in await self._inside(page)]

    async def list_event_types(self) -> list[Json]:
        """Those that plugins have registered."""
        return [
            {"event_type": event_type, "description": description, "plugin": plugin.name}
            for plugin in self._runtime().plugins.loaded
            for event_type, description in plugin.event_types.items()
        ]

    async def reconcile(self, folder: str | Path | None = None) -> list[JobView]:
        """Apply the job files now, and return their jobs. A folder given is read from now on."""
        job_files = self._runtime().job_files
        if folder is not None:
            await self._inside(job_files.add_folder(Path(folder).expanduser().resolve()))
        await self._inside(job_files.reconcile())
        return [job for job in await self.list_specs() if Path(job["source"] or "").is_absolute()]

    async def _change(
        self, act: Callable[[Scheduler, Actor], Coroutine[Any, Any, Change]]
    ) -> JobView:
        store = self._runtime().store
        return store.scheduler.view_job((await self._inside(act(store.scheduler, store.owner))).job)

    async def _save(
        self, act: Callable[[Scheduler, Actor], Coroutine[Any, Any, Change]]
    ) -> JobView:
        store = self._runtime().store
        change = await self._inside(act(store.scheduler, store.owner))
        return await self._inside(store.scheduler.view_saved(change))

    async def _change_many(
        self, act: Callable[[Bulk, Actor], Coroutine[Any, Any, BulkResult]]
    ) -> BulkView:
        store = self._runtime().store
        return bulk_view(
            store.scheduler, await self._inside(act(store.scheduler.bulk, store.owner))
        )

    async def _inside(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        return await self._runtime().store.context.db.spawn(work)


def _in_words(time: _Time | None) -> str | None:
    return None if time is None else str(time)
