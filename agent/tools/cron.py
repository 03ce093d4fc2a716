"""The scheduling tools."""

import json
from collections.abc import Callable
from datetime import datetime
from typing import Any

from pydantic import Field

from wakeful.agent.tools.schemas import compact_schema
from wakeful.agent.tools.tool import AnyArguments, Call, NoArguments, Tool
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.errors import NotAllowedError
from wakeful.core.permissions import SHELL, ToolSettings
from wakeful.core.text import cut_middle, shorten
from wakeful.core.time.zones import find_zone
from wakeful.core.validation import StrictModel
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import Notice, describe_schedule, describe_state

JOBS_A_TURN = 10
_JOBS_LISTED = 100
_RUNS_LISTED = 50

ADD = """\
Schedule a job. schedule: cron `expr` (5 fields, local time), interval `every_ms`, one_shot `at` \
(local, e.g. "2027-03-14 15:00" or "tomorrow 9:00") or `in` ("30m"), or event. Give one of: `say` \
(fixed text, for reminders), `prompt` (self-contained task for you), `command` (shell). Leave the \
rest out unless asked. deliver: none or [origin|all|user id|file:PATH|webhook:URL]. session_mode \
main sees this chat; persistent remembers its own runs. check: run only if the command exits 0, or \
the page changed. nag ("10m") repeats until Done. ready_by: result arrives on the dot. To use Bash \
in a prompt job, list it in `tools`."""
UPDATE = (
    'Change a job: its name plus the CronAdd fields to set ("" resets one). enabled=false pauses.'
)


class Named(StrictModel, coerce_numbers_to_str=True):
    name: str


class RunsArguments(Named):
    limit: int = Field(5, ge=1)


class ZoneArguments(StrictModel):
    zone: str


class CronTools:
    def __init__(self, scheduler: Scheduler, settings: Callable[[], ToolSettings]) -> None:
        self._scheduler = scheduler
        self._jobs = scheduler.jobs
        self._settings = settings

    def tools(self) -> list[Tool[Any]]:
        changing: dict[str, Any] = {"atomic": True, "chat_only": True}
        return [
            Tool("CronAdd", ADD, AnyArguments, self._add, schema=add_schema, **changing),
            Tool(
                "CronUpdate", UPDATE, AnyArguments, self._update, schema=update_schema, **changing
            ),
            Tool(
                "CronList", "List jobs and their next times.", NoArguments, self._list, atomic=True
            ),
            Tool("CronRemove", "Delete a job.", Named, self._remove, **changing),
            Tool("CronRun", "Run a job now.", Named, self._run, **changing),
            Tool("CronRuns", "A job's recent runs.", RunsArguments, self._runs, atomic=True),
            Tool("SetTimezone", "Set the user's IANA zone.", ZoneArguments, self._zone, **changing),
        ]

    async def _add(self, call: Call, arguments: AnyArguments) -> str:
        made = call.turn.run.checkpoint.jobs_added
        if made >= JOBS_A_TURN:
            raise NotAllowedError(f"Refused: at most {JOBS_A_TURN} new jobs in one turn.")
        spec = JobSpec.parse({key: value for key, value in arguments if value not in ("", {})})
        change = await self._jobs.add(spec, call.turn.actor())
        call.progress |= Checkpoint(jobs_added=made + (change.kind == "created"))
        return await self._conclude(call, change, executes_anew=change.kind == "created")

    async def _update(self, call: Call, arguments: AnyArguments) -> str:
        name, changes = read_update(arguments.model_dump())
        actor = call.turn.actor()
        before = (await self._jobs.find(name, actor)).readable_spec
        change = await self._jobs.update(name, changes, actor)
        after = change.job.readable_spec
        anew = bool(after and not (before and before.executes == after.executes))
        return await self._conclude(call, change, executes_anew=anew)

    async def _conclude(self, call: Call, change: Change, *, executes_anew: bool) -> str:
        """The change is made, and stands only if the person allows what needs their leave."""
        job, actor = change.job, call.turn.actor()
        receipt = self._scheduler.receipts.write(change, actor)
        if executes_anew and self._settings().shell == "ask" and _needs_shell(job.spec):
            call.confirm(f"Allow this job to run commands while you are away?\n{_in_full(job)}")
            await self._jobs.approve(job.id, job.revision, actor)
        elif change.kind != "unchanged":
            call.confirm_if_untrusted(f"Save this job?\n{_in_full(job)}")
        call.notices.append(receipt)
        call.progress |= Checkpoint(jobs_saved=True)
        return f"The user has been shown this receipt:\n{receipt.text}"

    async def _list(self, call: Call, _: NoArguments) -> str:
        _require_discretion(call.turn)
        now = self._scheduler.context.clock.now()
        jobs = (
            await self._jobs.visible_to(call.turn.actor()).order_by("-id").limit(_JOBS_LISTED + 1)
        )
        lines = [_listed(job, call.turn, now) for job in jobs[:_JOBS_LISTED]]
        more = [f"Only the newest {_JOBS_LISTED} are listed."] if len(jobs) > _JOBS_LISTED else []
        return "\n".join(lines + more) or "There are no jobs."

    async def _remove(self, call: Call, arguments: Named) -> str:
        job = await self._jobs.remove(arguments.name, call.turn.actor())
        call.confirm_if_untrusted(f"Delete the job “{job.name}”?")
        call.notices.append(Notice(f"Deleted: {job.name}"))
        return f"Deleted {job.name}. The user has been told."

    async def _run(self, call: Call, arguments: Named) -> str:
        job = await self._jobs.find(arguments.name, call.turn.actor())
        call.confirm_if_untrusted(f"Run the job “{job.name}” now?")
        run = await self._scheduler.runs.start(job)
        return f"Started as run {run.id}. Its result will arrive by itself."

    async def _runs(self, call: Call, arguments: RunsArguments) -> str:
        _require_discretion(call.turn)
        actor, limit = call.turn.actor(), min(arguments.limit, _RUNS_LISTED)
        runs = await self._scheduler.runs.history(actor, arguments.name, limit=limit)
        lines = []
        for run, view in zip(runs, await self._scheduler.view_runs(runs), strict=True):
            facts = {key: view[key] for key in ("id", "status", "scheduled_for", "attempts")}
            lines.append(json.dumps(facts | {"delivery": view["delivery"]}, ensure_ascii=False))
            said = cut_middle("\n".join(filter(None, [run.reason, run.summary])), 700)
            if said and call.turn.private:
                is_outside = is_untrusted(run) or run.author != actor.person.id
                lines.append(call.quote_outside(said) if is_outside else said)
        return "\n".join(lines) or "It has not run yet."

    async def _zone(self, call: Call, arguments: ZoneArguments) -> str:
        zone = find_zone(arguments.zone)
        call.confirm_if_untrusted(f"Set your time zone to {zone.key}?")
        moved = await self._scheduler.authors.set_zone(call.turn.person, zone)
        call.notices.append(self._scheduler.receipts.for_zone(zone, moved))
        return call.notices[0].text


def add_schema() -> dict[str, Any]:
    return compact_schema(JobSpec)


def update_schema() -> dict[str, Any]:
    fields = add_schema()["properties"] | {"new_name": {"type": "string"}}
    return {"type": "object", "properties": fields, "required": ["name"]}


def read_update(arguments: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Which job CronUpdate names, and the changes for `Jobs.update`."""
    name = Named.parse({"name": arguments.get("name")}).name
    changes = {key: None if value == "" else value for key, value in arguments.items()}
    changes.pop("name")
    if new_name := changes.pop("new_name", None):
        changes["name"] = new_name
    return name, changes


def _listed(job: Job, turn: Turn, now: datetime) -> str:
    """Without another person's text, which could steer this turn."""
    spec = job.readable_spec
    is_own = job.author == turn.person.id
    what = shorten(spec.body, 120) if spec and is_own else f"by user {job.author}"
    when = f"{describe_schedule(job, now)} ({job.zone})"
    return f"{job.name} (id {job.id}): {when}; {describe_state(job, now)}; {what}"


def _needs_shell(spec: JobSpec) -> bool:
    return bool(spec.commands) or SHELL in (spec.tools or ())


def _in_full(job: Job) -> str:
    """What is approved is shown whole."""
    fields = job.spec.as_data().items() if job.readable_spec else ()
    return "\n".join(
        f"{key}: {value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)}"
        for key, value in fields
    )


def _require_discretion(turn: Turn) -> None:
    if not (turn.private or (turn.actor().group and set(turn.audience) == {turn.actor().reply_to})):
        raise NotAllowedError("Refused: jobs are private, and this run's result goes to others.")
