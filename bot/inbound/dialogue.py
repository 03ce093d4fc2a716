"""Handles what an allowed person said: a command, an answer to a question, or a chat turn."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from telegram import Message

from wakeful.agent.agent import Agent
from wakeful.agent.conversation.prompts import untrusted
from wakeful.agent.conversation.reminders import close_question, finish_reminder
from wakeful.bot.access import name_of
from wakeful.bot.commands import Commands, Invocation
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.downloads import Downloaded
from wakeful.chat.zone_question import answer_with_city
from wakeful.core.errors import UserError
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.views.text import Notice

_JUST_NOW = timedelta(seconds=5)
_NOTHING_FETCHED = Downloaded()


@dataclass(frozen=True)
class Dialogue:
    scheduler: Scheduler
    agent: Agent
    commands: Commands

    async def answer(
        self, parts: Sequence[Message], username: str, fetched: Downloaded = _NOTHING_FETCHED
    ) -> None:
        """Call it in a transaction. `parts` are one message, as the app cut it up."""
        people, message = self.scheduler.context.people, parts[0]
        user, session = message.from_user, messages.chat_of(message).session
        if user is None or (person := people.find(user.id)) is None:
            return
        if person.name != name_of(user):
            await people.update(person.id, name=name_of(user))
        actor, said_at = Actor(person, session, from_chat=True), self._said_at(message)
        text = f"{messages.joined(parts, username)}\n{fetched.transcript}".strip()
        is_typed, reply = not (message.forward_origin or fetched.attachments), None
        if command := messages.command_in(message, text):
            await close_question(self.scheduler, actor, said_at)
            reply = await self.commands.run(command.name, Invocation(actor, command.words, said_at))
        elif not (text or fetched.attachments or message.text):
            raise UserError("I can read text, photos, files and voice notes, but not that.")
        elif not (is_typed and (reply := await self._as_answer(actor, text, said_at))):
            text = text or ("(A file with no message.)" if fetched.attachments else "Hello")
            if message.forward_origin:
                text = f"A forwarded message:\n{untrusted(text)}"
            quote = (
                messages.quotation(message, username, fetched.quoted) if self._has_model else None
            )
            await self.agent.chats.say(
                person,
                session,
                f"{quote.text}\n\n{text}" if quote else text,
                said_at=said_at,
                attachments=[*(quote.attachments if quote else ()), *fetched.attachments],
                untrusted=bool(message.forward_origin or (quote and quote.from_outside)),
            )
        if reply:
            await self.scheduler.outbox.post(actor.reply_to, *reply)

    @property
    def _has_model(self) -> bool:
        return self.agent.models.default_name is not None

    async def _as_answer(self, actor: Actor, text: str, said_at: datetime) -> Notice | None:
        """The reply, if the text answers a question that the code asked."""
        finished = await finish_reminder(self.scheduler, text, actor, said_at)
        return finished or await answer_with_city(self.scheduler, actor, text, self._has_model)

    def _said_at(self, message: Message) -> datetime:
        """Telegram's date is in whole seconds, so it counts only for a message that waited."""
        now = self.scheduler.context.clock.now()
        return message.date if now - message.date > _JUST_NOW else now
