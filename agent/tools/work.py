"""The tools that do longer work, at once or in the background: commands and subagents."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from wakeful.agent.background import Tasks
from wakeful.agent.shell.commands import ShellCommands
from wakeful.agent.tools.tool import OUTCOME_UNKNOWN, Call, ToolFamily, tool
from wakeful.agent.turn import Turn
from wakeful.core.clock import Clock
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.permissions import SHELL
from wakeful.core.validation import StrictModel
from wakeful.scheduler.addresses import SessionId, SessionKind
from wakeful.scheduler.jobs.spec import Body
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.tables import Run

FOREGROUND_SECS = 600


class BashArguments(StrictModel):
    command: Body
    run_in_background: bool = False


class AgentArguments(StrictModel):
    prompt: Body
    run_in_background: bool = False


class TaskArguments(StrictModel):
    task_id: int


class MonitorArguments(TaskArguments):
    pattern: str = ""


class WorkTools(ToolFamily):
    def __init__(
        self,
        clock: Clock,
        commands: ShellCommands,
        tasks: Tasks,
        answer: Callable[[Turn, str], Awaitable[str]],
    ) -> None:
        self._clock = clock
        self._commands = commands
        self._tasks = tasks
        self._answer = answer

    @tool(
        SHELL,
        "Run a shell command in the workspace; a background one wakes you.",
    )
    async def _bash(self, call: Call, arguments: BashArguments) -> str:
        turn, command = call.turn, arguments.command
        was_read = False
        if not turn.attended:
            await self._commands.require_shell_approval(turn, command)
        elif not self._commands.asks:
            await self._commands.require_confinement()
        elif arguments.run_in_background:
            call.confirm(f"Run this command in the background, beyond this turn?\n{command}")
        elif await self._commands.shell.runs_unread():
            call.confirm(f"Run this command?\n{command}", command=command)
        else:  # "Allow for this turn" is not offered, so each one is read.
            call.confirm(f"Run this command, which nothing confines?\n{command}")
            was_read = True
        if arguments.run_in_background:
            return _started(call, await self._tasks.start(turn, command=command))
        largest = await self._commands.largest_file(turn)
        try:
            async with self._clock.timeout(FOREGROUND_SECS):
                result = await self._commands.shell.run(
                    command, turn.workspace, was_read=was_read, max_file_bytes=largest
                )
        except TimeoutError:
            raise UserError(f"Stopped after {FOREGROUND_SECS} s. Use run_in_background.") from None
        call.is_echo = False
        return (
            f"{result.output}\n[Exit code {result.exit_code}]"
            if result.exit_code
            else result.output
        )

    @tool(
        "Agent",
        "Give a subagent a whole task.",
        resumes=True,
        usable=lambda turn: not turn.works_for_another,
    )
    async def _agent(self, call: Call, arguments: AgentArguments) -> str:
        turn = call.turn
        if turn.works_for_another:
            raise NotAllowedError("Refused: a subagent cannot start another. Do it yourself.")
        if arguments.run_in_background and call.resumed:
            raise UserError(OUTCOME_UNKNOWN)
        if arguments.run_in_background:
            return _started(call, await self._tasks.start(turn, prompt=arguments.prompt))
        session = SessionId.of(SessionKind.SUBAGENT, turn.run.id, call.step.rpartition("/")[2])
        return await self._answer(
            replace(turn, session=session, is_subagent=True), arguments.prompt
        )

    @tool("Monitor", "Be woken by a task's new lines that match a regex.", atomic=True)
    async def _monitor(self, call: Call, arguments: MonitorArguments) -> str:
        await self._tasks.monitor(call.turn, arguments.task_id, arguments.pattern)
        return "You will be woken with matching lines."

    @tool("TaskStop", "Stop a task.", atomic=True)
    async def _stop(self, call: Call, arguments: TaskArguments) -> str:
        await self._tasks.stop(call.turn, arguments.task_id)
        return "Stopped."


def _started(call: Call, task: Run) -> str:
    call.progress |= Checkpoint(jobs_saved=True)  # So "I'll notify you" is no empty promise.
    return f"Started as task {task.id}. You will be woken when it ends; do not wait for it."
