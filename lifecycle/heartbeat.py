"""HEARTBEAT.md, as the reserved job `__heartbeat__`."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from pydantic import Field

from wakeful.agent.agent import Agent
from wakeful.agent.budget import HEARTBEAT
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.tools.wakeups import continuation
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotAllowedError, UserError, WorkError
from wakeful.core.text import cut_middle
from wakeful.core.time.durations import parse_duration
from wakeful.core.time.moments import DailyWindow
from wakeful.core.validation import StrictModel
from wakeful.lifecycle.prompts import read_prompt
from wakeful.lifecycle.settings import HeartbeatSettings
from wakeful.scheduler.jobs.spec import Action, JobSpec
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.outcome import Result, SkippedError
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Job, Run, Status

FILE = "HEARTBEAT.md"
EMPTY = f"{FILE} is empty."
_AS_USUAL = "Go through the checklist."
_LAST_REPORT_CHARS = 1500
_ALERTS_COMPARED = 200


class WakeArguments(StrictModel):
    message: str = Field("", max_length=4000)


class Heartbeat(ToolFamily):
    def __init__(
        self, scheduler: Scheduler, agent: Agent, settings: Callable[[], HeartbeatSettings]
    ) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._agent = agent
        self._settings = settings

    async def sync(self) -> Job:
        """The job follows the file, so approval for commands ends when the checklist changes."""
        settings, action = self._settings(), None
        with suppress(UserError):  # The next beat reports it.
            action = self._read()
        spec = JobSpec.parse(
            {
                "name": HEARTBEAT,
                "schedule": {
                    "kind": "interval",
                    "every_ms": parse_duration(settings.every) // timedelta(milliseconds=1),
                },
                "prompt": action.prompt if action else EMPTY,
                "deliver": "all",
                "notify": "if_news",
                "max_retries": 1,
            }
        )
        digest = hashlib.sha256(spec.model_dump_json().encode()).hexdigest()
        job = await self._scheduler.jobs_from_files.find(FILE)
        if job and job.source_digest == digest:
            return job
        return await self._scheduler.jobs_from_files.put(FILE, digest, spec, trusted=False)

    async def start(self, message: str = "", depth: int = 0) -> Run:
        """A beat now, whatever the hour."""
        request = RunRequest(
            action=Action(prompt=_AS_USUAL, notify="if_news"),
            note=message.strip(),
            tools=self._context.people.owner.tools,
            depth=depth,
        )
        return await self._scheduler.runs.start(await self.sync(), request)

    async def execute(self, run: Run) -> Result:
        try:
            action = self._read()
        except UserError as error:
            raise WorkError(str(error)) from None
        if action is None:
            raise SkippedError(EMPTY)
        self._require_time_and_model(run, action)
        await self._wait_for_chat()
        recent = await self._recent_alerts(run)
        request = run.request.model_copy(
            update={
                "action": action,
                "approved": (await self.sync()).approved,
                "tools": self._context.people.owner.tools,
            }
        )
        prompt = await self._prompt(run, request, recent)
        request = request.model_copy(
            update={"action": action.model_copy(update={"prompt": prompt})}
        )
        result = await self._agent.executor.execute(run, request)
        if result.text and _gist(result.text) in {_gist(past.summary or "") for past in recent}:
            return replace(result, text="", reason="The same alert was sent within the last day.")
        return result

    def _read(self) -> Action | None:
        action = read_prompt(self._context.home.path / FILE, self._context.people)
        return action and action.model_copy(
            update={"model": action.model or self._settings().model}
        )

    def _require_time_and_model(self, run: Run, action: Action) -> None:
        hours, zone = self._settings().active_hours, self._context.people.owner.zone
        asleep = hours and not DailyWindow.parse(hours).contains(self._context.clock.now(), zone)
        if asleep and run.cause != Cause.MANUAL:
            raise SkippedError(f"It is outside the active hours, {hours}.")
        if not (action.model or self._agent.models.default_name):
            raise SkippedError("No model is set up.")

    async def _wait_for_chat(self) -> None:
        finished = self._context.db.signals.listen(Topic.FINISHED)
        while any(
            run.status == Status.RUNNING for run in await self._scheduler.runs.active(Cause.CHAT)
        ):
            await self._context.clock.wait(finished, 5)
            finished.clear()

    async def _recent_alerts(self, run: Run) -> list[Run]:
        since = self._context.clock.now() - timedelta(days=1)
        return await self._scheduler.runs.results_since(run.job_id, since, _ALERTS_COMPARED)

    async def _prompt(self, run: Run, request: RunRequest, recent: list[Run]) -> str:
        parts = [f"This is your heartbeat checklist:\n{request.action.prompt}"]
        if request.note:
            parts.append(f"You were woken early: {request.note}")
        if recent and await self._same_readers(recent[0], request):
            last = cut_middle(recent[0].summary or "", _LAST_REPORT_CHARS)
            parts.append(f"You last reported this, so do not repeat it:\n{last}")
        return "\n\n".join([*parts, "If nothing needs attention, answer only HEARTBEAT_OK."])

    async def _same_readers(self, past: Run, request: RunRequest) -> bool:
        """A report for fewer people may hold what is private to them."""
        had_it = {
            delivery.destination for delivery in await self._scheduler.outbox.of_runs([past.id])
        }
        return had_it.issuperset(self._scheduler.destinations(request, self._context.people.owner))

    @tool(
        "HeartbeatWake",
        "Run the heartbeat now.",
        atomic=True,
        usable=lambda turn: turn.run.job_name != HEARTBEAT,
    )
    async def _wake(self, call: Call, arguments: WakeArguments) -> str:
        turn = call.turn
        if turn.run.job_name == HEARTBEAT or turn.run.checkpoint.woke_heartbeat:
            raise NotAllowedError("Refused: the heartbeat is awake already.")
        if self._read() is None:
            raise UserError(EMPTY)
        call.confirm_if_untrusted(f"Run the heartbeat now?\n{arguments.message}")
        await self.start(arguments.message, continuation(turn, _AS_USUAL).depth)
        call.progress |= Checkpoint(woke_heartbeat=True)
        return "The heartbeat runs as soon as this turn ends."


def _gist(alert: str) -> str:
    """Only case, spacing, emphasis and a closing stop may differ: a sign can be the whole news."""
    return " ".join(re.sub(r"[*_`]", "", alert.casefold()).split()).rstrip(".!")
