"""Saves the reader's job when a model lets a reminder down, so that no model is worse than none."""

import re
from datetime import datetime

from wakeful.agent.conversation.silence import is_silent
from wakeful.agent.reminders.promises import promises_in, without_quotes
from wakeful.agent.reminders.read_request import ReadRequest, subject_of
from wakeful.agent.reminders.saving import save_reminder
from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Role
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.errors import WorkError
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.runs import retries
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.words.reader import is_reminder_request
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import Notice

_NO_ANSWER = "The model did not answer, so I read this as a plain reminder."
_NO_JOB = "The model saved nothing, so I read this as a plain reminder."
_DEALT_WITH = "This message was dealt with by the system."
_COURTESY = re.compile(r"\b(anything|something|what) else\b|\bhow (can|may) I\b", re.IGNORECASE)
_JOBS_COMPARED = 500


class Backstop:
    """Both methods return whether they answered the person."""

    def __init__(self, context: Context, scheduler: Scheduler, sessions: Sessions) -> None:
        self._context = context
        self._scheduler = scheduler
        self._sessions = sessions

    async def after_answer(self, turn: Turn, answer: str) -> bool:
        if not _is_unmet(turn):
            return False
        if is_silent(answer):
            await self._answer(turn, _NO_ANSWER)
            return True
        request = ReadRequest.of(turn)
        if request is None or request.what is None or _asks_something(answer):
            return False
        await self._answer(turn, _NO_JOB)
        return True

    async def after_failure(self, turn: Turn, error: WorkError) -> bool:
        will_retry = retries.retry_at(turn.run, error, 0, self._context.clock.now())
        if will_retry or not _is_unmet(turn):
            return False
        await self._answer(turn, _NO_ANSWER)
        return True

    async def _answer(self, turn: Turn, why: str) -> None:
        """With the receipt, or with the reader's question if it is unsure."""
        async with self._context.db.transaction():
            reply = await self._save(turn)
            # Left unanswered in the transcript, the request would invite the model to set it again.
            await self._sessions.append(turn, Role.CORRECTION, f"{_DEALT_WITH}\n{reply.text}")
            await self._sessions.show(turn, reply._replace(text=f"{why}\n{reply.text}"))
            await self._sessions.mark(turn, Checkpoint(answered=True))

    async def _save(self, turn: Turn) -> Notice:
        actor, text = turn.actor(), turn.request.action.body
        if twin := await self._set_earlier(turn, self._context.clock.now()):
            return self._scheduler.receipts.write(Change(twin, "unchanged"), actor)
        return await save_reminder(self._scheduler, text, actor, turn.run.scheduled_for)

    async def _set_earlier(self, turn: Turn, now: datetime) -> Job | None:
        """A model rightly saves nothing if it is there already, under whatever name."""
        request = ReadRequest.of(turn)
        if request is None or not (subject := subject_of(request.what or "")):
            return None
        for job in await self._scheduler.jobs.by_author(turn.person.id).next_due(_JOBS_COMPARED):
            spec = job.readable_spec
            is_alike = spec and spec.say and subject == subject_of(spec.say)
            if is_alike and job.origin == turn.request.origin and request.is_kept_by(job, now):
                return job
        return None


def _is_unmet(turn: Turn) -> bool:
    """A reminder was asked for and none was saved, though the person did not decline one."""
    done = turn.run.checkpoint
    if done.jobs_saved or "CronAdd" in done.refused:
        return False
    return is_reminder_request(turn.request.action.body)


def _asks_something(answer: str) -> bool:
    """A question after a false promise, or out of courtesy, leaves nothing for them to decide."""
    if promises_in(answer):
        return False
    sentences = re.split(r"(?<=[.!?])\s+|\n", without_quotes(answer))
    return any(re.search(r"\?[\W_]{0,8}$", one) and not _COURTESY.search(one) for one in sentences)
