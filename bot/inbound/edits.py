"""Answers an edit that was meant to change a command or a reminder. Most only mend a typo.

Telegram also reports a reaction as an edit, with nothing to tell the two apart. So each wording of
such a message is recorded, as a keyed hash, and only a new one gets the answer.
"""

import hmac
from dataclasses import dataclass

from telegram import Message

from wakeful.bot.api import BotApi
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.arrivals import KEPT
from wakeful.bot.tables import Arrival
from wakeful.core.context import Context
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.schedules.words.reader import is_reminder_request

_CHANGES_NOTHING = "An edit changes nothing that I have saved. Send it as a new message."


@dataclass(frozen=True)
class Edits:
    context: Context
    outbox: Outbox
    client: BotApi

    async def answer(self, message: Message, username: str) -> None:
        is_forgotten = self.context.clock.now() - message.date >= KEPT
        if is_forgotten or not messages.is_for_bot(message, username):
            return
        async with self.context.db.transaction():
            if await self.record(message, username):
                await self.outbox.post(messages.chat_of(message).destination, _CHANGES_NOTHING)

    async def record(self, message: Message, username: str) -> bool:
        """Whether it is a command or a reminder in new words. Call it in a transaction."""
        text, sender = messages.text_of(message, username), message.from_user
        matters = messages.command_in(message, text) or is_reminder_request(text)
        if sender is None or not matters:
            return False
        wording = f"{message.chat.id}:{message.id}:{text}".encode(errors="replace")
        key = hmac.new(self.client.account().token.encode(), wording, "sha256").hexdigest()
        row = Arrival(key=key, sender=sender.id, received_at=self.context.clock.now())
        return await self.context.db.insert_new(row)
