"""ScheduleWakeup: a one-shot that continues the same session, with the same rights."""

from pydantic import Field

from wakeful.agent.reminders.read_request import ReadRequest
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.trust.addresses import hosts_in, hosts_named_by
from wakeful.agent.turn import Turn
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.text import count, shorten
from wakeful.core.validation import StrictModel
from wakeful.scheduler.jobs.spec import Action, Body, JobSpec
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.lineage import MOST_DESCENDANTS
from wakeful.scheduler.runs.request import RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.words.reader import is_reminder_request

WAKEUPS_A_TURN = 10
_INHERITED = {
    *("deliver", "notify", "model", "tools", "workspace"),
    *("session_mode", "session_id", "timeout_secs"),
}


class WakeupArguments(StrictModel):
    prompt: Body
    delay_seconds: float | None = Field(None, alias="delaySeconds", gt=0)
    fire_at: str | None = Field(None, alias="fireAt")
    reason: str = ""


def continuation(turn: Turn, prompt: str) -> RunRequest:
    """The order for a later turn in this turn's session. It has no right that this one lacks."""
    if turn.request.depth >= MOST_DESCENDANTS:  # Its first run, which counts, may be forgotten.
        raise NotAllowedError(f"Refused: a chain of wake-ups ends at {MOST_DESCENDANTS}.")
    inherited = turn.request.action.model_dump(include=_INHERITED)
    if turn.private and turn.destinations and inherited["deliver"] != "origin":
        inherited["deliver"] = [turn.person.id]  # "All" may be more people by then.
    hosts = hosts_named_by(turn.request) | (set() if turn.untrusted else hosts_in(prompt))
    return RunRequest(
        action=Action(prompt=prompt, **inherited),
        tools=turn.request.tools,
        origin=turn.request.origin,
        session=turn.run.session_id,
        approved=turn.request.approved,
        untrusted=turn.untrusted,
        named_hosts=tuple(sorted(hosts)),
        depth=turn.request.depth + 1,
        ancestors=(*turn.request.ancestors, turn.run.id),
    )


class WakeupTools(ToolFamily):
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler

    @tool(
        "ScheduleWakeup",
        "Wake yourself once, later, in this chat, unable to change jobs.",
        atomic=True,
    )
    async def _schedule(self, call: Call, arguments: WakeupArguments) -> str:
        turn, scheduler = call.turn, self._scheduler
        made = turn.run.checkpoint.wakeups
        if made >= (most := WAKEUPS_A_TURN if turn.attended else 1):
            raise NotAllowedError(f"Refused: this run may schedule only {count(most, 'wake-up')}.")
        if (arguments.delay_seconds is None) == (arguments.fire_at is None):
            raise UserError("Give exactly one of delaySeconds and fireAt.")
        request = continuation(turn, arguments.prompt)
        call.confirm_if_untrusted(f"Schedule this wake-up?\n{arguments.prompt}")
        when = (
            {"at": arguments.fire_at}
            if arguments.fire_at
            else {"in": f"{arguments.delay_seconds:f}s"}
        )
        spec = JobSpec.parse(
            request.action.model_dump(exclude_none=True)
            | {
                "name": f"wake-up {turn.run.id}.{made + 1} {shorten(arguments.reason, 50)}",
                "schedule": {"kind": "one_shot", **when},
                "delete_after_run": True,
            }
        )
        change = await scheduler.jobs.add_wakeup(
            spec, turn.actor(approves=request.approved), request
        )
        await scheduler.lineage.count_descendant(turn.run)
        if (asked := ReadRequest.of(turn)) and is_reminder_request(turn.request.action.body):
            asked.require_kept(change.job, change.job.created_at)
        receipt = scheduler.receipts.write(change, turn.actor())
        call.notices.append(receipt)
        call.progress |= Checkpoint(wakeups=made + 1, jobs_saved=True)
        return receipt.text
