"""Starts the three lifecycle prompts, and sends their runs through the agent."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Literal

from wakeful.agent.agent import Agent
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.loops import repeat
from wakeful.core.tables import Marker
from wakeful.lifecycle.heartbeat import Heartbeat
from wakeful.lifecycle.prompts import read_prompt
from wakeful.lifecycle.settings import HeartbeatSettings
from wakeful.scheduler.jobs.spec import HEARTBEATS, Action
from wakeful.scheduler.runs.outcome import Finished, Result, SkippedError
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run, Status

Prompt = Literal["bootstrap", "boot", "heartbeat"]
BOOTSTRAP, BOOT = "__bootstrap__", "__boot__"
_FILES = {BOOTSTRAP: "BOOTSTRAP.md", BOOT: "BOOT.md"}
_OF_A_FILE = (Cause.LIFECYCLE, Cause.MANUAL)  # Tasks and wake-ups may bear the same name.
_BOOTS_ALLOWED, _BOOT_WINDOW = 3, timedelta(minutes=5)
_BOOTSTRAP_AGAIN_SECS = 3600


class Lifecycle:
    def __init__(
        self, scheduler: Scheduler, agent: Agent, settings: Callable[[], HeartbeatSettings]
    ) -> None:
        self._context = scheduler.context
        self._db = scheduler.context.db
        self._runs = scheduler.runs
        self._agent = agent
        self._bootstrap_not_before = 0.0
        self._settings_changed = self._db.signals.listen(Topic.SETTINGS)
        self.heartbeat = Heartbeat(scheduler, agent, settings)
        agent.toolbox.add(self.heartbeat.tools())

    async def start(self) -> None:
        """Queue what a start calls for. Call it before the engine resumes anything."""
        async with self._db.transaction():
            await self._db.take_turn("lifecycle")
            stale = [run.id for run in await self._under_way(BOOT) if run.cause == Cause.LIFECYCLE]
            await self._runs.cancel(stale, "Wakeful started again.")
            await self.step()
            if self._has_content(BOOT):
                await self._submit(BOOT, Cause.LIFECYCLE)

    async def run(self) -> None:
        await repeat(self.step, self._context.clock, self._db.signals.listen(Topic.SETTINGS))

    async def step(self) -> None:
        await self.heartbeat.sync()
        if self._settings_changed.is_set():  # What made BOOTSTRAP fail may have been mended.
            self._settings_changed.clear()
            self._bootstrap_not_before = 0.0
        ready = self._agent.models.default_name and self._context.people.allowed_ids
        if not ready or self._context.clock.elapsed() < self._bootstrap_not_before:
            return
        async with self._db.transaction():
            await self._db.take_turn("lifecycle")
            # In this order, so that a run that ends in between is seen by one of the two.
            under_way = await self._under_way(BOOTSTRAP)
            done = await Marker.exists(name=BOOTSTRAP)
            if not (under_way or done) and self._has_content(BOOTSTRAP):
                await self._submit(BOOTSTRAP, Cause.LIFECYCLE)

    async def run_now(self, prompt: Prompt) -> Run:
        if prompt == "heartbeat":
            return await self.heartbeat.start()
        return await self._submit(f"__{prompt}__", Cause.MANUAL)

    def owns(self, run: Run) -> bool:
        """Whether the run is of a lifecycle prompt, whose file is read when it starts."""
        if run.job_name in HEARTBEATS:
            return run.job_id is not None
        return run.job_name in _FILES and run.cause in _OF_A_FILE

    async def execute(self, run: Run) -> Result:
        """Carry out a run that it `owns`."""
        if run.job_name in HEARTBEATS:
            return await self.heartbeat.execute(run)
        if (action := self._read(run.job_name)) is None:
            raise SkippedError(f"{_FILES[run.job_name]} is empty.")
        if not (action.model or self._agent.models.default_name):
            raise SkippedError("No model is set up.")
        if run.job_name == BOOT and run.cause == Cause.LIFECYCLE:
            await self._require_calm_start(run)
            await self._wait_for_bootstrap()
        return await self._agent.executor.execute(
            run, run.request.model_copy(update={"action": action})
        )

    async def note_bootstrap(self, finished: Sequence[Finished]) -> None:
        for run in (one.run for one in finished):
            if run.job_name != BOOTSTRAP or run.cause not in _OF_A_FILE:
                continue
            if run.status == Status.SUCCEEDED:
                await self._db.insert([Marker(name=BOOTSTRAP, value=str(run.id))])
            else:
                self._bootstrap_not_before = self._context.clock.elapsed() + _BOOTSTRAP_AGAIN_SECS

    async def _under_way(self, name: str) -> list[Run]:
        runs = [run for cause in _OF_A_FILE for run in await self._runs.active(cause)]
        return [run for run in runs if run.job_name == name]

    def _read(self, name: str) -> Action | None:
        return read_prompt(self._context.home.path / _FILES[name], self._context.people)

    def _has_content(self, name: str) -> bool:
        with suppress(UserError):  # Its run fails with the cause, which tells the owner.
            return self._read(name) is not None
        return True

    async def _submit(self, name: str, cause: Cause) -> Run:
        owner = self._context.people.owner
        request = RunRequest(action=Action(prompt=_FILES[name]), tools=owner.tools)
        return await self._runs.submit(name, cause, request, owner.id)

    async def _require_calm_start(self, run: Run) -> None:
        boots = await self._runs.latest(BOOT, cause=Cause.LIFECYCLE, limit=_BOOTS_ALLOWED + 1)
        last = [boot for boot in boots if boot.id < run.id]
        if (
            len(last) == _BOOTS_ALLOWED
            and abs(run.scheduled_for - last[-1].scheduled_for) < _BOOT_WINDOW
        ):
            raise SkippedError(
                f"Wakeful has started more than {_BOOTS_ALLOWED} times in five minutes."
            )

    async def _wait_for_bootstrap(self) -> None:
        """For its first attempt only: its retries may take long."""
        finished = self._db.signals.listen(Topic.FINISHED)
        while any(not run.failures for run in await self._under_way(BOOTSTRAP)):
            await self._context.clock.wait(finished, 5)
            finished.clear()
