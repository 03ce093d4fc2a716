"""The slash commands. Telegram's menu, /help and what the model is told follow from one table.

To add one, write a function that takes an `Invocation`, and give it a row in `COMMANDS`. It runs
in a transaction, so one that must wait for anything else queues a turn, as /model does.
"""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from difflib import get_close_matches

from wakeful.chat import job_commands, model_command, personal_commands
from wakeful.chat.invocation import Invocation, Outcome
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.views.text import Notice


@dataclass(frozen=True)
class Command:
    usage: str
    purpose: str
    run: Callable[[Invocation], Awaitable[Outcome]]
    private: bool = False
    """It is refused in a group."""
    for_owner: bool = False

    @property
    def name(self) -> str:
        return self.usage.split()[0].removeprefix("/")

    def refusal(self, actor: Actor) -> str | None:
        if self.for_owner and not actor.person.is_owner:
            return f"Only the owner can use /{self.name}."
        if self.private and actor.group:
            return f"Send me /{self.name} in a private chat."
        return None


async def _help(call: Invocation) -> Notice:
    lines = ["Say what you need, such as: remind me tomorrow at 9 to call Sam"]
    if call.agent.models.default_name:
        lines.append("or: every weekday at 8, sum up the news for me")
    listed = [f"{command.usage} – {command.purpose}" for command in _open_to(call.actor)]
    return Notice("\n".join([*lines, "", *listed]))


COMMANDS = (
    Command("/remind WHEN WHAT", "set a reminder", job_commands.remind),
    Command("/jobs", "see and change your jobs", job_commands.jobs),
    Command("/agenda", "the coming week", job_commands.agenda),
    Command("/runs [JOB]", "what ran lately", job_commands.runs),
    Command("/why JOB", "why a job did or did not fire", job_commands.why),
    Command("/run JOB", "run a job now", job_commands.run),
    Command("/skip JOB [DAY]", "leave out one time", job_commands.skip),
    Command("/move JOB [DAY] to TIME", "move one time", job_commands.move),
    Command("/done JOB", "mark it as done", job_commands.done),
    Command("/pause JOB|all [until DAY]", "pause a job, or all", job_commands.pause),
    Command("/resume JOB|all", "resume a job, or all", job_commands.resume),
    Command("/delete JOB", "delete a job", job_commands.delete),
    Command("/timezone [CITY] [until DAY]", "set your time zone", personal_commands.timezone),
    Command("/region [CODE]", "whose public holidays count", personal_commands.region),
    Command("/quiet [FROM-TO]", "set quiet hours", personal_commands.quiet, private=True),
    Command("/usage", "tokens and cost", personal_commands.usage, private=True),
    Command("/allowed", "the hosts and tools you allowed", personal_commands.allowed, private=True),
    Command("/new", "start a fresh conversation", personal_commands.new),
    Command("/stop", "stop the answer under way", personal_commands.stop),
    Command("/status", "is all well?", personal_commands.status, private=True),
    Command(
        "/model [NAME]",
        "see or switch the model",
        model_command.model,
        private=True,
        for_owner=True,
    ),
    Command("/invite", "let someone in", personal_commands.invite, private=True, for_owner=True),
    Command(
        "/users", "see and remove people", personal_commands.users, private=True, for_owner=True
    ),
    Command("/help", "what I can do", _help),
    Command("/start", "the welcome message", personal_commands.start),
)
_BY_NAME = {command.name: command for command in COMMANDS}


async def run(name: str, call: Invocation) -> Outcome:
    command = _BY_NAME.get(name)
    if command is None:
        nearest = get_close_matches(name, _BY_NAME, n=1, cutoff=0.7)
        fix = f"Did you mean /{nearest[0]}?" if nearest else "/help lists what I know."
        raise UserError(f"I don't know /{name}.", fix=fix)
    if refusal := command.refusal(call.actor):
        raise NotAllowedError(refusal)
    return await command.run(call)


def usages(actor: Actor) -> list[str]:
    """What this person can type in this place, for the model to point them to."""
    return [command.usage for command in _open_to(actor)]


def _open_to(actor: Actor) -> list[Command]:
    return [command for command in COMMANDS if command.refusal(actor) is None]
