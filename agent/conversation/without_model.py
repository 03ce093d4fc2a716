"""Answers the chat messages that need no model, and all of them while there is none."""

import re
from contextlib import suppress

from wakeful.agent.conversation.reminders import finish_reminder, save_reminder
from wakeful.agent.llm.models import NO_MODEL, Models
from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Role
from wakeful.agent.turn import Turn
from wakeful.core.errors import UserError, WorkError
from wakeful.core.time.zones import find_zone
from wakeful.scheduler.runs import retries
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.words.reader import is_reminder_request
from wakeful.scheduler.views.text import Notice

_COMMAND = re.compile(r"\s*/(remind|timezone)\b", re.IGNORECASE)
_MEANWHILE = "Meanwhile, try: remind me in 20 min to stretch"
_DEALT_WITH = "This message was dealt with by the system"
_STOOD_IN = "The model did not answer, so I read this as a plain reminder."


class WithoutModel:
    def __init__(self, scheduler: Scheduler, sessions: Sessions, models: Models) -> None:
        self._scheduler = scheduler
        self._sessions = sessions
        self._models = models

    def applies(self, turn: Turn) -> bool:
        """A turn goes on the way it began, even if a model was set up in between."""
        if turn.run.checkpoint.answered or _COMMAND.match(turn.request.action.body):
            return True
        return self._models.default_name is None

    async def answer(self, turn: Turn) -> str:
        """The reply goes out as a notice, in the transaction that saves the reminder."""
        if not turn.run.checkpoint.answered:
            async with self._scheduler.context.db.transaction():
                text = turn.request.action.body
                await self._sessions.begin(turn, text, _DEALT_WITH)
                await self._sessions.show(turn, await self._reply(turn, text))
                await self._sessions.mark(turn, Checkpoint(answered=True))
        return ""

    def can_stand_in(self, turn: Turn, error: WorkError) -> bool:
        """Whether the model has failed for good at a reminder, with nothing saved."""
        run, now = turn.run, self._scheduler.context.clock.now()
        if run.checkpoint.jobs_saved or run.checkpoint.wakeups:
            return False
        is_final = retries.retry_at(run, error, 0, now) is None
        return is_final and is_reminder_request(turn.request.action.body)

    async def stand_in(self, turn: Turn) -> str:
        async with self._scheduler.context.db.transaction():
            reply = await self._reply(turn, turn.request.action.body)
            # Left unanswered in the transcript, it would invite the model to set it again.
            await self._sessions.append(turn, Role.CORRECTION, f"{_DEALT_WITH}.")
            await self._sessions.show(turn, reply._replace(text=f"{_STOOD_IN}\n{reply.text}"))
            await self._sessions.mark(turn, Checkpoint(answered=True))
        return ""

    async def _reply(self, turn: Turn, text: str) -> Notice:
        scheduler, actor, said_at = self._scheduler, turn.actor(), turn.run.scheduled_for
        if (command := _COMMAND.match(text)) or is_reminder_request(text):
            words = text[command.end() if command else 0 :]
            if command and command[1].lower() == "timezone":
                return await self._move_to(turn, words)
            return await save_reminder(scheduler, words, actor, said_at)
        if notice := await finish_reminder(scheduler, text, actor, said_at):
            return notice
        if not turn.person.zone_is_known and _names_a_zone(text):
            return await self._move_to(turn, text)
        how = NO_MODEL if turn.person.is_owner else "The owner has not set up a model yet."
        return Notice(f"{how} {_MEANWHILE}")

    async def _move_to(self, turn: Turn, place: str) -> Notice:
        if not _names_a_zone(place):
            return Notice("Send /timezone and a big city near you, or a name such as Europe/Rome.")
        return await self._scheduler.move_to(turn.person, place)


def _names_a_zone(text: str) -> bool:
    with suppress(UserError):
        return bool(find_zone(text))
    return False
