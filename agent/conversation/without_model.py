"""Carries out the chat turns that need no model, and all of them while there is none."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

from wakeful.agent.llm.models import NO_MODEL, Models
from wakeful.agent.reminders.saving import finish_reminder, save_reminder
from wakeful.agent.sessions import Sessions
from wakeful.agent.turn import Turn
from wakeful.core.errors import UserError
from wakeful.core.time.places import find_zone
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.words.reader import is_reminder_request
from wakeful.scheduler.views.text import Notice

_MEANWHILE = "Meanwhile, try: remind me in 20 min to stretch"
_DEALT_WITH = "This message was dealt with by the system"


class WithoutModel:
    def __init__(self, scheduler: Scheduler, sessions: Sessions, models: Models) -> None:
        self._scheduler = scheduler
        self._db = scheduler.context.db
        self._sessions = sessions
        self._models = models
        self.slow_commands: dict[str, Callable[[Turn], Awaitable[Notice]]] = {}
        """The commands that the chat service queues as turns, by the name of their run."""

    def applies(self, turn: Turn) -> bool:
        """A turn goes on the way it began, even if a model was set up in between."""
        if turn.run.checkpoint.answered or turn.run.job_name in self.slow_commands:
            return True
        return self._models.default_name is None

    async def answer(self, turn: Turn) -> str:
        """The reply goes out as a notice, in the transaction that saves the reminder."""
        if turn.run.checkpoint.answered:
            return ""
        text = turn.request.action.body
        if not await self._sessions.of_turn(turn):
            await self._sessions.begin(turn, text, _DEALT_WITH)
        command = self.slow_commands.get(turn.run.job_name)
        reply = await command(turn) if command else None
        async with self._db.transaction():
            await self._sessions.show(turn, reply or await self._reply(turn, text))
            await self._sessions.mark(turn, Checkpoint(answered=True))
        return ""

    async def _reply(self, turn: Turn, text: str) -> Notice:
        scheduler, actor, said_at = self._scheduler, turn.actor(), turn.run.scheduled_for
        if is_reminder_request(text):
            return await save_reminder(scheduler, text, actor, said_at)
        # An answer gets here if it arrived while the turn that asked was still queued.
        if notice := await finish_reminder(scheduler, text, actor, said_at):
            return notice
        if not turn.person.zone_is_known and await _names_a_zone(text):
            return await scheduler.move_to(turn.person, text)
        how = NO_MODEL if turn.person.is_owner else "The owner has not set up a model yet."
        return Notice(f"{how} {_MEANWHILE}")


async def _names_a_zone(text: str) -> bool:
    with suppress(UserError):
        return bool(await find_zone(text))
    return False
