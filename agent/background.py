"""Background tasks. Each is a run of its own, and wakes its session when it has news."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager

from wakeful.agent.tables import Monitor
from wakeful.agent.tools.patterns import line_matcher
from wakeful.agent.tools.wakeups import continuation
from wakeful.agent.trust.marks import untrusted
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.errors import NotAllowedError, NotFoundError, UserError
from wakeful.core.loops import stop
from wakeful.core.text import cut_middle, shorten
from wakeful.scheduler.runs.outcome import Finished
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run

TASKS_A_PERSON = 10
MONITOR_GATHER_SECS = 2
MONITOR_PAUSE_SECS = 30
MONITOR_WAKES = 20
_LINES_HELD = 2000
_LONGEST_NEWS = 16_000


class Tasks:
    def __init__(self, scheduler: Scheduler) -> None:
        self._runs = scheduler.runs
        self._lineage = scheduler.lineage
        self._db = scheduler.context.db
        self._clock = scheduler.context.clock

    async def start(
        self, turn: Turn, *, command: str | None = None, prompt: str | None = None
    ) -> Run:
        """The caller has made sure that a command is approved."""
        if turn.run.cause == Cause.TASK:
            raise NotAllowedError("Refused: a background task cannot start another.")
        if len(own := await self._of_author(turn)) >= TASKS_A_PERSON:
            ids = ", ".join(map(str, sorted(own)))
            raise NotAllowedError(f"Refused: {len(own)} tasks are running. Stop one first: {ids}.")
        parent = continuation(turn, prompt or "wake")
        request = parent.model_copy(
            update={
                "action": parent.action.model_copy(update={"command": command, "prompt": prompt}),
                "session": None,
                "approved": parent.approved or command is not None,
                "parent": parent,
            }
        )
        name = f"task: {shorten(command or prompt or '', 60)}"
        async with self._db.transaction():
            await self._lineage.count_descendant(turn.run)
            return await self._runs.submit(name, Cause.TASK, request, turn.person.id)

    async def stop(self, turn: Turn, task_id: int) -> None:
        await self._find(turn, task_id)
        await self._lineage.stop([task_id])

    async def of_session(self, session: str) -> list[Run]:
        return [task for task in await self._runs.active(Cause.TASK) if _wakes(task) == session]

    async def monitor(self, turn: Turn, task_id: int, pattern: str) -> None:
        await asyncio.to_thread(line_matcher, pattern)
        if not (await self._find(turn, task_id)).request.action.command:
            raise UserError("A subagent has no output lines. You will be woken when it ends.")
        others = [task.id for task in await self._runs.active(Cause.TASK) if task.id != task_id]
        await Monitor.exclude(id__in=others).delete()  # Those of stopped tasks go too.
        await self._db.insert([Monitor(id=task_id, pattern=pattern)])

    async def wake_parents(self, finished: Sequence[Finished]) -> None:
        for task in (one.run for one in finished if one.run.cause == Cause.TASK):
            await Monitor.filter(id=task.id).delete()
            outcome = task.summary or task.reason or "(no output)"
            await self._wake(task, f"has ended ({task.status})", outcome)

    @asynccontextmanager
    async def monitored(self, task: Run) -> AsyncIterator[Callable[[str], None]]:
        """Gives the function that takes the task's output lines."""
        lines: deque[str] = deque(maxlen=_LINES_HELD)
        reporter = self._db.spawn(self._report_lines(task, lines))
        try:
            yield lines.append
        finally:
            await stop(reporter)

    async def _report_lines(self, task: Run, lines: deque[str]) -> None:
        wakes = 0
        while wakes < MONITOR_WAKES:
            await self._clock.sleep(MONITOR_GATHER_SECS)
            if lines and (monitor := await Monitor.get_or_none(id=task.id)):
                batch = [lines.popleft() for _ in range(len(lines))]
                if news := await asyncio.to_thread(_matching, monitor.pattern, batch):
                    wakes += 1
                    last = ", the last that you will be shown" if wakes == MONITOR_WAKES else ""
                    async with self._db.transaction():
                        await self._lineage.require_running(task)
                        await self._wake(task, f"is running, with new output{last}", news)
                    await self._clock.sleep(MONITOR_PAUSE_SECS)

    async def _wake(self, task: Run, state: str, news: str) -> None:
        parent = task.request.parent
        assert parent, "a task knows whom to wake"
        news = cut_middle(news, _LONGEST_NEWS).replace("\0", "")
        prompt = (
            f"Background task {task.id} ({task.job_name}) {state}. Tell the user what matters.\n"
            + (untrusted(news) if is_untrusted(task) else news)
        )
        action = parent.action.model_copy(update={"prompt": prompt})
        request = parent.model_copy(update={"action": action, "untrusted": is_untrusted(task)})
        await self._runs.submit(task.job_name, Cause.WAKE, request, task.author)

    async def _of_author(self, turn: Turn) -> dict[int, Run]:
        return {
            task.id: task
            for task in await self._runs.active(Cause.TASK)
            if task.author == turn.person.id
        }

    async def _find(self, turn: Turn, task_id: int) -> Run:
        """An unattended run reaches only the tasks of its own session."""
        task = (await self._of_author(turn)).get(task_id)
        if not (task and (turn.attended or _wakes(task) == turn.run.session_id)):
            raise NotFoundError(f"Not found: no task {task_id} is running.")
        return task


def _wakes(task: Run) -> str | None:
    return task.request.parent.session if task.request.parent else None


def _matching(pattern: str, lines: list[str]) -> str:
    try:
        return "\n".join(filter(line_matcher(pattern), lines))
    except UserError as error:
        return str(error)
