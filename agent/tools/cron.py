"""The scheduling tools, for the agent's own turns and for outside MCP clients."""

import json
from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import Field

from wakeful.agent.reminders.read_request import (
    ReadRequest,
    may_be_invented,
    require_change_was_asked,
    without_unasked_pause,
)
from wakeful.agent.reminders.saving import named_after_its_text
from wakeful.agent.tools import cron_arguments
from wakeful.agent.tools.cron_arguments import Fields, Moment, NoTimeError
from wakeful.agent.tools.tool import (
    AnyArguments,
    Caller,
    NoArguments,
    ToolFamily,
    TrialNeededError,
    tool,
)
from wakeful.agent.trust.own_words import is_own_reminder, was_ordered
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.errors import NotAllowedError
from wakeful.core.permissions import ToolSettings
from wakeful.core.text import cut_middle, shorten
from wakeful.core.time.places import find_zone
from wakeful.core.time.zones import zone_label
from wakeful.core.validation import StrictModel
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.in_full import describe_in_full
from wakeful.scheduler.views.json import RunView
from wakeful.scheduler.views.text import Notice, describe_schedule, describe_state

JOBS_A_TURN = 10
_ALL = "*"
_JOBS_LISTED = 100
_RUNS_LISTED = 50
_LONGEST_SUMMARY = 2000
_ALL_SUMMARIES = 10_000


class Named(StrictModel):
    name: str


class RunsArguments(Named):
    limit: int = Field(5, ge=1)


class ZoneArguments(StrictModel):
    zone: str
    until: str | None = Field(None, description="A trip's last day")


class SkipArguments(Named):
    day: str | None = None
    move_to: str | None = None


def _may_see_jobs(turn: Turn) -> bool:
    """Its result goes to its author alone, or to the group whose jobs it would see."""
    actor = turn.actor()
    return turn.private or bool(actor.group and set(turn.audience) == {actor.reply_to})


class CronTools(ToolFamily):
    def __init__(self, scheduler: Scheduler, settings: Callable[[], ToolSettings]) -> None:
        self._scheduler = scheduler
        self._jobs = scheduler.jobs
        self._clock = scheduler.context.clock
        self._settings = settings

    @tool(
        "CronAdd",
        "Schedule a task or a reminder for later, once or repeating.",
        accepts=cron_arguments.accepted_by_add,
        offers=cron_arguments.offered_by_add,
        atomic=True,
        chat_only=True,
        essential=True,
    )
    async def add(self, call: Caller, arguments: AnyArguments) -> str:
        made = call.turn.run.checkpoint.jobs_added if call.turn else 0
        if made >= JOBS_A_TURN:
            raise NotAllowedError(f"Refused: at most {JOBS_A_TURN} new jobs in one turn.")
        moment, request = self._moment(call.actor), ReadRequest.of(call.turn)
        fields = _read_new_job(dict(arguments), moment, request)
        if call.turn and (request or call.turn.has_small_context):
            fields = without_unasked_pause(fields, call.turn)
        if "name" in fields:
            spec = JobSpec.parse(fields)
        else:
            spec = await named_after_its_text(self._scheduler, fields, call.actor, moment.now)
        change = await self._jobs.add(spec, call.actor)
        if request:
            request.require_kept(change.job, moment.now)  # A refusal rolls the call back.
        if call.turn:
            cron_arguments.refuse_steps_of_days(spec, call.turn.request.action.body)
        if made and change.kind == "unchanged":
            return "That is saved already. Now answer the user."
        call.progress |= Checkpoint(jobs_added=made + (change.kind == "created"))
        return await self._conclude(call, change, executes_anew=change.kind == "created")

    @tool(
        "CronUpdate",
        "Change any CronAdd field; reset clears; enabled=false pauses.",
        accepts=cron_arguments.accepted_by_update,
        offers=cron_arguments.offered_by_update,
        atomic=True,
        chat_only=True,
        essential=True,
    )
    async def update(self, call: Caller, arguments: AnyArguments) -> str:
        require_change_was_asked(call.turn)
        given, actor = arguments.model_dump(), call.actor
        name = Named.parse({"name": given.pop("name")} if "name" in given else {}).name
        if name.strip() == _ALL:
            return await self._switch_all(call, given)
        job = await self._jobs.find(name, actor)
        before, slot = job.readable_spec, job.next_run_at
        changes = cron_arguments.read_changes(given, before, self._moment(actor, job))
        change = await self._jobs.update(job.id, changes, actor)
        after = change.job.readable_spec
        if call.turn and "schedule" in changes:
            cron_arguments.refuse_steps_of_days(after, call.turn.request.action.body)
        anew = bool(after and not (before and before.executes == after.executes))
        if anew and job.author != actor.person.id:  # Their words would run with new rights.
            call.approves(f"Make this job your own?\n{self._in_full(change.job, actor)}")
        result = await self._conclude(call, change, executes_anew=anew, slot=slot)
        return self._attributed(call, job.author, result)

    @tool("CronSkip", "Skip or move one time of a job.", atomic=True, chat_only=True)
    async def skip(self, call: Caller, arguments: SkipArguments) -> str:
        slots, name, day = self._scheduler.slots, arguments.name, arguments.day
        slot = (await self._jobs.find(name, call.actor)).next_run_at
        if arguments.move_to:
            change = await slots.move(name, call.actor, arguments.move_to, day)
        else:
            change = await slots.skip(name, call.actor, day)
        receipt = self._scheduler.receipts.write(change, _reader(call))
        if not await _follows_their_words(call, change, slot):
            call.confirm_if_untrusted(f"Make this change?\n{receipt.text}")
        return self._attributed(call, change.job.author, _saved(call, receipt))

    @tool(
        "CronList",
        "List jobs and their next times.",
        atomic=True,
        essential=True,
        usable=_may_see_jobs,
    )
    async def list_jobs(self, call: Caller, _: NoArguments) -> str:
        _require_discretion(call)
        now = self._clock.now()
        jobs = await self._jobs.listing(call.actor).newest(_JOBS_LISTED + 1)
        lines = [
            self._attributed(call, job.author, _listed(job, call.actor, now))
            for job in jobs[:_JOBS_LISTED]
        ]
        more = [f"Only the newest {_JOBS_LISTED} are listed."] if len(jobs) > _JOBS_LISTED else []
        return "\n".join(lines + more) or "There are no jobs."

    @tool("CronRemove", "Delete a job.", atomic=True, chat_only=True, essential=True)
    async def remove(self, call: Caller, arguments: Named) -> str:
        require_change_was_asked(call.turn)
        job = await self._jobs.remove(arguments.name, call.actor)
        call.confirm_if_untrusted(f"Delete the job “{job.name}”?")
        return self._attributed(call, job.author, call.show(Notice(f"Deleted: {job.name}")))

    @tool("CronRun", "Run a job now.", atomic=True, chat_only=True)
    async def run(self, call: Caller, arguments: Named) -> str:
        job = await self._jobs.find(arguments.name, call.actor)
        call.confirm_if_untrusted(f"Run the job “{job.name}” now?")
        run = await self._scheduler.runs.start(job)
        return f"Queued as run {run.id}. Its result is sent by itself, and CronRuns shows it."

    @tool("CronRuns", "A job's recent runs.", atomic=True, usable=_may_see_jobs)
    async def list_runs(self, call: Caller, arguments: RunsArguments) -> str:
        _require_discretion(call)
        person, limit = call.actor.person, min(arguments.limit, _RUNS_LISTED)
        runs = await self._scheduler.runs.history(call.actor, arguments.name, limit=limit)
        is_private = call.turn is None or call.turn.private
        room = min(_ALL_SUMMARIES // max(len(runs), 1), _LONGEST_SUMMARY) if is_private else 0
        views = [
            _for_a_model(view, person.zone, room) for view in await self._scheduler.view_runs(runs)
        ]
        text = json.dumps(views, ensure_ascii=False)
        if other := next((run for run in runs if not person.has_id(run.author)), None):
            return self._attributed(call, other.author, text)
        quotes_outside = is_private and any(
            (run.reason or run.summary) and is_untrusted(run) for run in runs
        )
        return call.quote_outside(text) if quotes_outside else text

    @tool("SetTimezone", "Set the user's IANA zone.", atomic=True, chat_only=True, essential=True)
    async def set_zone(self, call: Caller, arguments: ZoneArguments) -> str:
        zone = await find_zone(arguments.zone)
        trip = f" until {shorten(arguments.until, 60)}" if arguments.until else ""
        call.confirm_if_untrusted(f"Set your time zone to {zone_label(zone.key)}{trip}?")
        moved = await self._scheduler.bulk.travel(call.actor.person, zone, arguments.until)
        return call.show(self._scheduler.receipts.for_zone(moved))

    async def _switch_all(self, call: Caller, given: Fields) -> str:
        bulk, (pauses, until) = self._scheduler.bulk, cron_arguments.read_pause_of_all(given)
        result = await (bulk.pause(call.actor, until) if pauses else bulk.resume(call.actor))
        receipt = self._scheduler.receipts.for_bulk(result)
        call.confirm_if_untrusted(f"Make this change?\n{receipt.text}")
        return _saved(call, receipt)

    def _attributed(self, call: Caller, author: int, text: str) -> str:
        """What is said of another person's job quotes them, if only by its name."""
        if call.actor.person.has_id(author):
            return text
        return call.quote_outside(text, self._scheduler.context.people.name_of(author))

    def _moment(self, actor: Actor, job: Job | None = None) -> Moment:
        """A job's times are read in its author's zone, whoever changes it."""
        author = (job and self._scheduler.context.people.find(job.author)) or actor.person
        return Moment(self._clock.now(), author.zone, author.zone_is_known)

    async def _conclude(
        self, call: Caller, change: Change, *, executes_anew: bool, slot: datetime | None = None
    ) -> str:
        """The change is made, and stands only if the person allows what needs their leave."""
        job, spec = change.job, change.job.readable_spec
        needs_approval = self._settings().shell == "ask" and spec and spec.needs_shell
        in_full = self._in_full(job, call.actor)
        if executes_anew and needs_approval:
            question = f"Allow this job to run commands while you are away?\n{in_full}"
            if call.approves(question):
                job = await self._jobs.approve(job.id, job.revision, call.actor)
        elif change.kind == "created" and may_be_invented(job.spec.body, call.turn):
            call.approves(f"Save this job?\n{in_full}")
        elif change.kind != "unchanged" and not await _follows_their_words(call, change, slot):
            call.confirm_if_untrusted(f"Save this job?\n{in_full}")
        if call.warnings is None and self._scheduler.warnings.needs_trying(change):
            raise TrialNeededError(partial(self._scheduler.warnings.try_out, job))
        change = replace(change, warnings=call.warnings or ())
        result = _saved(call, self._scheduler.receipts.write(change, _reader(call)))
        if needs_approval and not job.approved:
            result += f"\nIts commands need the user's own `wakeful cron approve {job.id}` first."
        return result

    def _in_full(self, job: Job, actor: Actor) -> str:
        if job.readable_spec is None:
            return job.name
        destination = self._scheduler.receipts.destination(job, actor)
        return describe_in_full(job, destination, self._clock.now())


def _reader(call: Caller) -> Actor:
    """Outside a chat, a receipt must not point to chat commands."""
    return call.actor if call.turn else Actor(call.actor.person)


async def _follows_their_words(call: Caller, change: Change, slot: datetime | None) -> bool:
    """`slot` was the job's next time before the change."""
    turn = call.turn
    if turn is None or not turn.untrusted:
        return True
    return is_own_reminder(change, turn) or await was_ordered(change, slot, turn)


def _saved(call: Caller, receipt: Notice) -> str:
    call.progress |= Checkpoint(jobs_saved=True)
    return call.show(receipt)


def _read_new_job(given: Fields, moment: Moment, request: ReadRequest | None) -> Fields:
    """The person's message supplies the text or the time that the call lacks."""
    if request is None:
        return cron_arguments.read_new_job(given, moment)
    given = request.with_own_words(given)
    if request.overrules(given.get("when")) and request.concerns(cron_arguments.text_of(given)):
        return cron_arguments.read_new_job(given, moment, timing=request.timing)
    try:
        return cron_arguments.read_new_job(given, moment)
    except NoTimeError:
        is_first = not request.turn.run.checkpoint.jobs_added
        if not (is_first and request.concerns(cron_arguments.text_of(given))):
            raise
        return cron_arguments.read_new_job(given, moment, timing=request.timing)


def _listed(job: Job, actor: Actor, now: datetime) -> str:
    """Without another person's text, which could steer the caller."""
    spec = job.readable_spec
    is_own = job.author == actor.person.id
    what = shorten(spec.body, 120) if spec and is_own else f"by user {job.author}"
    when = f"{describe_schedule(job, now)} ({zone_label(job.zone)})"
    return f"{job.name} (id {job.id}): {when}; {describe_state(job, now)}; {what}"


def _for_a_model(view: RunView, zone: ZoneInfo, room: int) -> dict[str, Any]:
    """With local times, and at most `room` characters of what the run said."""
    shown: dict[str, Any] = dict(view)
    for key, value in shown.items():
        if value and (key.endswith("_at") or key == "scheduled_for"):
            local = datetime.fromisoformat(value).astimezone(zone)
            shown[key] = local.isoformat(timespec="seconds")
        elif value and key in ("reason", "summary"):
            shown[key] = cut_middle(value, room) if room else None
    return shown


def _require_discretion(call: Caller) -> None:
    if call.turn and not _may_see_jobs(call.turn):
        raise NotAllowedError("Refused: jobs are private, and this run's result goes to others.")
