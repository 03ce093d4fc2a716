"""Hands what an allowed person said to the chat service, and posts its reply."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from telegram import Message

from wakeful.bot.access import name_of
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.arrivals import close_waiting
from wakeful.bot.inbound.downloads import Downloaded
from wakeful.chat.incoming import Incoming
from wakeful.chat.service import ChatService
from wakeful.core.context import Context
from wakeful.core.errors import UserError
from wakeful.core.users import Person
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.views.text import Notice

_JUST_NOW = timedelta(seconds=5)
_NOTHING_FETCHED = Downloaded()


@dataclass(frozen=True)
class Dialogue:
    context: Context
    outbox: Outbox
    chat: ChatService

    async def prepare(self, message: Message, person: Person, username: str) -> None:
        """Call it before the transaction in which `answer` runs."""
        session, text = messages.chat_of(message).session, messages.text_of(message, username)
        await self.chat.prepare(Incoming(person, session, text, self._said_at(message)))

    async def answer(
        self, parts: Sequence[Message], username: str, fetched: Downloaded = _NOTHING_FETCHED
    ) -> None:
        """Call it in a transaction. `parts` are one message, as the app cut it up."""
        people, message = self.context.people, parts[0]
        user, place = message.from_user, messages.chat_of(message)
        person = people.find(user.id) if user else None
        if user is None or person is None:
            return
        if person.name != name_of(user):
            await people.update(person.id, name=name_of(user))
        text = f"{messages.joined(parts, username)}\n{fetched.transcript}".strip()
        if not (text or fetched.attachments or message.text):
            raise UserError("I can read text, photos, files and voice notes, but not that.")
        incoming = Incoming(
            person=person,
            session=place.session,
            text=text,
            said_at=self._said_at(message),
            attachments=fetched.attachments,
            is_forwarded=any(part.forward_origin for part in parts),
            forwarded_from=messages.name_in(message.forward_origin),
            quote=messages.quotation(message, username, fetched.quoted),
        )
        if incoming.command and incoming.command.name == "stop":
            dropped = await close_waiting(waits_in=place.session, sender=person.id)
            incoming = replace(incoming, dropped=dropped)
        reply = await self.chat.receive(incoming)
        if isinstance(reply, Notice):
            await self.outbox.post(place.destination, reply.text, reply.buttons)

    def _said_at(self, message: Message) -> datetime:
        """Telegram's date is in whole seconds, so it counts only for a message that waited."""
        now = self.context.clock.now()
        return message.date if now - message.date > _JUST_NOW else now
