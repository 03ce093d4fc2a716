"""The heartbeat: the home's HEARTBEAT.md and each person's own, each as a reserved job."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from pydantic import Field

from wakeful.agent.agent import Agent
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.tools.wakeups import continuation
from wakeful.agent.trust.marks import untrusted
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotAllowedError, UserError, WorkError
from wakeful.core.home import HEARTBEAT_FILE
from wakeful.core.text import cut_middle
from wakeful.core.time.durations import in_ms, parse_duration
from wakeful.core.time.moments import DailyWindow
from wakeful.core.users import Person
from wakeful.core.validation import StrictModel
from wakeful.lifecycle.prompts import read_prompt
from wakeful.lifecycle.settings import HeartbeatSettings
from wakeful.scheduler.jobs.authors import author_removed
from wakeful.scheduler.jobs.spec import HEARTBEAT, HEARTBEATS, OWN_HEARTBEAT, Action, JobSpec
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.outcome import Result, SkippedError
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Job, Run, Status

EMPTY = f"{HEARTBEAT_FILE} is empty."
_AS_USUAL = "Go through the checklist."
_LAST_REPORT_CHARS = 1500
_ALERTS_COMPARED = 200


class WakeArguments(StrictModel):
    message: str = Field("", max_length=4000)


@dataclass(frozen=True)
class Checklist:
    job_name: str
    path: Path
    author: Person

    @property
    def is_own(self) -> bool:
        """Its alerts go to its author alone."""
        return self.job_name == OWN_HEARTBEAT


class Heartbeat(ToolFamily):
    def __init__(
        self, scheduler: Scheduler, agent: Agent, settings: Callable[[], HeartbeatSettings]
    ) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._agent = agent
        self._settings = settings

    async def sync(self) -> Job:
        """Gives the shared checklist's job. A person's own has one only while it holds checks."""
        shared = await self._job_of(self._shared)
        people, from_files = self._context.people, self._scheduler.jobs_from_files
        everyone = filter(None, map(people.find, people.allowed_ids or [people.owner.id]))
        in_use = [one for one in map(self._own, everyone) if self._has_content(one)]
        sources = set(map(self._source, in_use))
        for job in await from_files.own_heartbeats():
            if job.source and job.source not in sources:
                await from_files.drop(job.source)
        for checklist in in_use:
            await self._job_of(checklist)
        return shared

    async def start(self) -> Run:
        """A beat now, whatever the hour: the shared one, unless only the owner's own has checks."""
        in_use = self._checklists_of(self._context.people.owner)
        (run,) = await self._start(in_use[:1] or [self._shared])
        return run

    async def execute(self, run: Run) -> Result:
        checklist = self._checklist_of(run)
        try:
            action = self._read(checklist)
        except UserError as error:
            raise WorkError(str(error)) from None
        if action is None:
            raise SkippedError(EMPTY)
        self._require_time_and_model(run, action, checklist.author)
        await self._wait_for_chat()
        recent = await self._recent_alerts(run)
        request = run.request.model_copy(
            update={
                "action": action,
                "approved": (await self._job_of(checklist)).approved,
                "tools": checklist.author.tools,
            }
        )
        is_shown = bool(recent) and await self._same_readers(recent[0], request, checklist.author)
        result = await self._agent.executor.execute(
            run, _as_a_beat(request, recent[0] if is_shown else None)
        )
        if result.text and _gist(result.text) in {_gist(past.summary or "") for past in recent}:
            return replace(result, text="", reason="The same alert was sent within the last day.")
        return result

    @property
    def _shared(self) -> Checklist:
        context = self._context
        return Checklist(HEARTBEAT, context.home.path / HEARTBEAT_FILE, context.people.owner)

    def _own(self, person: Person) -> Checklist:
        return Checklist(OWN_HEARTBEAT, self._agent.memory.heartbeat_of(person), person)

    def _checklists_of(self, person: Person) -> list[Checklist]:
        """Those with content whose alerts they get."""
        gets_shared = person.is_owner or person.id in self._context.people.everyone()
        both = [self._shared, self._own(person)] if gets_shared else [self._own(person)]
        return list(filter(self._has_content, both))

    def _checklist_of(self, run: Run) -> Checklist:
        if run.job_name == HEARTBEAT:
            return self._shared
        if (author := self._context.people.find(run.author)) is None:
            raise SkippedError(author_removed(run.author))
        return self._own(author)

    def _source(self, checklist: Checklist) -> str:
        return checklist.path.relative_to(self._context.home.path).as_posix()

    async def _job_of(self, checklist: Checklist) -> Job:
        """The job follows the file, so approval for commands ends when the checklist changes."""
        every, action = parse_duration(self._settings().every), None
        with suppress(UserError):  # The next beat reports it.
            action = self._read(checklist)
        spec = JobSpec.parse(
            {
                "name": checklist.job_name,
                "schedule": {"kind": "interval", "every_ms": in_ms(every)},
                "prompt": action.prompt if action else EMPTY,
                "deliver": "origin" if checklist.is_own else "all",
                "notify": "if_news",
                "max_retries": 1,
            }
        )
        from_files, source = self._scheduler.jobs_from_files, self._source(checklist)
        digest = hashlib.sha256(spec.model_dump_json().encode()).hexdigest()
        job = await from_files.find(source)
        if job and job.source_digest == digest:
            return job
        return await from_files.put(source, digest, spec, trusted=False, author=checklist.author)

    async def _start(
        self, checklists: list[Checklist], waker: Turn | None = None, message: str = ""
    ) -> list[Run]:
        """Only the last of them gets the message: the waker's own, if they have one."""
        runs = []
        for checklist in checklists:
            request = RunRequest(
                action=Action(prompt=_AS_USUAL, notify="if_news"),
                tools=checklist.author.tools,
                depth=continuation(waker, _AS_USUAL).depth if waker else 0,
            )
            if waker and message and checklist == checklists[-1]:
                request = request.model_copy(update=self._note(message, waker, checklist))
            runs.append(await self._scheduler.runs.start(await self._job_of(checklist), request))
        return runs

    def _note(self, message: str, waker: Turn, checklist: Checklist) -> dict[str, object]:
        if waker.untrusted or waker.person.id != checklist.author.id:
            name = self._context.people.name_of(waker.person.id)
            return {"note": untrusted(message, name), "untrusted": True}
        return {"note": message}

    def _has_content(self, checklist: Checklist) -> bool:
        with suppress(UserError):  # Its beat fails with the cause, which tells its author.
            return self._read(checklist) is not None
        return True

    def _read(self, checklist: Checklist) -> Action | None:
        action = read_prompt(checklist.path, self._context.people)
        if action is None:
            return None
        deliver = "origin" if checklist.is_own else action.deliver
        model = action.model or self._settings().model
        return action.model_copy(update={"model": model, "deliver": deliver})

    def _require_time_and_model(self, run: Run, action: Action, author: Person) -> None:
        hours, zone = self._settings().active_hours, author.zone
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

    async def _same_readers(self, past: Run, request: RunRequest, author: Person) -> bool:
        """A report for fewer people may hold what is private to them."""
        had_it = {
            delivery.destination for delivery in await self._scheduler.outbox.of_runs([past.id])
        }
        return had_it.issuperset(self._scheduler.destinations(request, author))

    @tool(
        "HeartbeatWake",
        "Run the heartbeat now.",
        atomic=True,
        usable=lambda turn: turn.run.job_name not in HEARTBEATS,
    )
    async def _wake(self, call: Call, arguments: WakeArguments) -> str:
        turn = call.turn
        if turn.run.job_name in HEARTBEATS or turn.run.checkpoint.woke_heartbeat:
            raise NotAllowedError("Refused: the heartbeat is awake already.")
        checklists, people = self._checklists_of(turn.person), self._context.people
        if not checklists:
            raise UserError(EMPTY)
        message = arguments.message.strip()
        question = f"Run the heartbeat now?\n{message}"
        if message and (action := self._read(checklists[-1])):
            request = RunRequest(action=action, tools=())
            places = self._scheduler.destinations(request, checklists[-1].author)
            call.confirm_if_shared(question, people, [one.chat.id for one in places if one.chat])
        call.confirm_if_untrusted(question)
        await self._start(checklists, turn, message)
        call.progress |= Checkpoint(woke_heartbeat=True)
        return "The heartbeat runs as soon as this turn ends."


def _as_a_beat(request: RunRequest, last: Run | None) -> RunRequest:
    """With the whole prompt. A last report that draws on outside text is outside text."""
    parts = [f"This is your heartbeat checklist:\n{request.action.prompt}"]
    if request.note:
        parts.append(f"You were woken early: {request.note}")
    quotes_outside = last is not None and is_untrusted(last)
    if last:
        report = cut_middle(last.summary or "", _LAST_REPORT_CHARS)
        report = untrusted(report) if quotes_outside else report
        parts.append(f"You last reported this, so do not repeat it:\n{report}")
    prompt = "\n\n".join([*parts, "If nothing needs attention, answer only HEARTBEAT_OK."])
    action = request.action.model_copy(update={"prompt": prompt})
    return request.model_copy(
        update={"action": action, "untrusted": request.untrusted or quotes_outside}
    )


def _gist(alert: str) -> str:
    """Only case, spacing, emphasis and a closing stop may differ: a sign can be the whole news."""
    return " ".join(re.sub(r"[*_`]", "", alert.casefold()).split()).rstrip(".!")
