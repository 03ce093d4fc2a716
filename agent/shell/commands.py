"""Runs a job's commands, for those who may, and with approval where the settings ask for it."""

from collections.abc import Callable

from wakeful.agent.shell.output import WholeOutput
from wakeful.agent.shell.shell import UNCONFINED, CommandResult, Shell
from wakeful.agent.turn import Turn
from wakeful.agent.workspaces.quota import Quota
from wakeful.core.errors import NotAllowedError, WorkError
from wakeful.core.permissions import SHELL, ToolSettings, permits
from wakeful.core.text import cut_middle
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.scheduler import Scheduler

_STDOUT_IN_FAILURE = 4000


class ShellCommands:
    def __init__(
        self, scheduler: Scheduler, settings: Callable[[], ToolSettings], shell: Shell, quota: Quota
    ) -> None:
        self._context = scheduler.context
        self._jobs = scheduler.jobs
        self._settings = settings
        self._outbox = scheduler.outbox
        self._quota = quota
        self.shell = shell

    @property
    def asks(self) -> bool:
        return self._settings().shell == "ask"

    async def largest_file(self, turn: Turn) -> int | None:
        """What a command may write to one file. It is let run when nothing is left, to tidy up."""
        room = await self._quota.room_at(turn.workspace)
        return None if room is None else max(room, 0)

    async def require_confinement(self) -> None:
        """For a command that no person will read."""
        if not await self.shell.runs_unread():
            raise NotAllowedError(UNCONFINED)

    async def require_shell_approval(self, turn: Turn, command: str) -> None:
        """For a command that the model chose, with nobody there. Outside text may be behind it."""
        await self.require_confinement()
        await self.require_approval(turn, command)
        if self.asks and turn.untrusted and SHELL not in (turn.request.action.tools or ()):
            raise NotAllowedError(
                "Refused: this run has read outside text. It could still run commands "
                f"if its job listed {SHELL} in `tools`."
            )

    async def require_approval(self, turn: Turn, command: str) -> None:
        """For a run with nobody to ask. Its author hears of a refusal once a day."""
        if not (permits(turn.person.tools, SHELL) and permits(turn.request.tools, SHELL)):
            raise NotAllowedError("Refused: this job's author may not run commands.")
        if turn.request.approved or (not self.asks and await self.shell.runs_unread()):
            return
        run = turn.run
        job = await self._jobs.of_run(run)
        if job and not (job.readable_spec and job.spec.executes == run.request.action.executes):
            job = None  # A button would approve something other than what the notice shows.
        subject = f"{job.id}.{job.revision}" if job else run.id
        await self._outbox.tell(
            turn.person.id,
            f"“{run.job_name}” has no approval for commands, so I did not run this:\n{command}",
            [button("Allow its commands", Verb.APPROVE, job.id, job.revision)] if job else [],
            key=f"unapproved:{subject}:{run.scheduled_for:%F}",
        )
        raise NotAllowedError("Refused: commands are not approved for this job.")

    async def run(
        self,
        turn: Turn,
        command: str,
        on_line: Callable[[str], None] | None = None,
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> CommandResult:
        """The events that started the run are on its standard input, one JSON object a line."""
        await self.require_approval(turn, command)
        events = "".join(f"{event.model_dump_json()}\n" for event in turn.request.events)
        return await self.shell.run(
            command,
            turn.workspace,
            was_read=turn.request.approved,
            max_file_bytes=await self.largest_file(turn),
            on_line=on_line,
            stdin=events,
            on_stdout=on_stdout,
        )

    async def run_once(
        self, turn: Turn, command: str, on_line: Callable[[str], None] | None = None
    ) -> str:
        """The output of a command that must never run twice for one run.

        It is the whole of stdout or, for one whose lines are followed, the ends of both streams.
        """
        if turn.run.checkpoint.command_started:
            raise WorkError("The command was cut short by a restart, and was not run again.")
        async with self._context.db.transaction():
            await run_states.save_checkpoint(
                self._context.db, turn.run, Checkpoint(command_started=True)
            )
        whole = WholeOutput()
        result = await self.run(turn, command, on_line, None if on_line else whole.add)
        if result.exit_code:
            stdout = cut_middle(self._context.secrets.mask(whole.finish()), _STDOUT_IN_FAILURE)
            parts = (f"The command exited with code {result.exit_code}.", stdout, result.output)
            raise WorkError("\n".join(filter(None, map(str.rstrip, parts))))
        return (result.output if on_line else whole.finish()).rstrip()
