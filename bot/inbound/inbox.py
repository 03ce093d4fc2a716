"""Takes updates in. Most are handled on the spot; one that needs time is stored for the backlog."""

import asyncio
import hmac
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from telegram import CallbackQuery, Message, Update

from wakeful.bot.access import Access
from wakeful.bot.api import BotApi
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.arrivals import KEPT, explain_failure, once
from wakeful.bot.inbound.backlog import stored_message, to_stored
from wakeful.bot.inbound.callbacks import PressHandler
from wakeful.bot.inbound.dialogue import Dialogue
from wakeful.bot.inbound.updates import parse_update
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.tables import Arrival
from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.tables import Profile
from wakeful.core.users import Person
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.words.reader import is_reminder_request

_EDITS_CHANGE_NOTHING = "An edit changes nothing that I have saved. Send it as a new message."


@dataclass(frozen=True)
class Inbox:
    scheduler: Scheduler
    client: BotApi
    sender: Sender
    access: Access
    dialogue: Dialogue
    presses: PressHandler

    async def accept(self, batch: Sequence[Any]) -> None:
        """Returns once all are on disk. Chats go side by side, and so share their commits."""
        by_chat = defaultdict(list)
        for update in filter(None, map(parse_update, batch)):
            if update.effective_chat:
                by_chat[update.effective_chat.id].append(update)
        username = await self.client.username()
        chats = (self._accept_in_order(updates, username) for updates in by_chat.values())
        for failure in await asyncio.gather(*chats, return_exceptions=True):
            if failure:
                raise failure

    async def _accept_in_order(self, updates: list[Update], username: str) -> None:
        for update in updates:
            try:
                await self._accept(update, username)
            except StorageError:
                raise
            except Exception as error:  # noqa: BLE001 (one bad update must not stop the rest)
                explain_failure(error)

    async def _accept(self, update: Update, username: str) -> None:
        context, user, message = self.scheduler.context, update.effective_user, update.message
        if message and message.migrate_to_chat_id:
            await self.scheduler.authors.follow_chat(
                Chat(message.chat.id), Chat(message.migrate_to_chat_id)
            )
        if user is None or user.id <= 0:
            return
        if message and message.sender_chat:
            if messages.is_for_bot(message, username) and not message.is_automatic_forward:
                await self.access.answer_anonymous(message)
            return
        key = f"{self.client.account().bot_id}:{update.update_id}"
        arrival = Arrival(key=key, sender=user.id, received_at=context.clock.now())
        person = await self._find(user.id)
        if person is None:
            if message and not messages.chat_of(message).is_group:
                await self.access.answer_stranger(message, user, arrival)
        elif update.callback_query:
            await self._accept_press(update.callback_query, person, arrival)
        elif message:
            await self._accept_message(message, username, arrival)
        elif update.edited_message:
            await self._accept_edit(update.edited_message, username)

    async def _find(self, user_id: int) -> Person | None:
        """Someone who has only just joined may not be in memory yet."""
        people = self.scheduler.context.people
        if people.find(user_id) is None and await Profile.exists(id=user_id, invited=True):
            await people.refresh()
        return people.find(user_id)

    async def _accept_message(self, message: Message, username: str, arrival: Arrival) -> None:
        context, session = self.scheduler.context, str(messages.chat_of(message))
        before = await Arrival.filter(waits_in=session).order_by("-id").first()
        is_rest = before and messages.continues(stored_message(before), message)
        if not (is_rest or messages.is_for_bot(message, username)):
            return
        command = messages.command_in(message, messages.text_of(message, username))
        is_stop = command and command.name == "stop"
        has_files = messages.files_in(message) or messages.quoted_files(message)
        claim = partial(self._claim, arrival, self._version(message, username))
        if not is_stop and (before or has_files or messages.may_continue(message)):
            arrival.waits_in, arrival.body = session, to_stored(message, context.secrets)
            async with context.db.transaction(Topic.INBOX):
                await claim()
        else:
            await once(
                context.db,
                claim,
                partial(self.dialogue.answer, [message], username),
                partial(self.scheduler.outbox.post, messages.chat_of(message).destination),
            )

    async def _claim(self, arrival: Arrival, version: Arrival | None) -> bool:
        db = self.scheduler.context.db
        if version:
            await db.insert([version])
        return await db.insert_new(arrival)

    async def _accept_press(self, query: CallbackQuery, person: Person, arrival: Arrival) -> None:
        db = self.scheduler.context.db
        act = partial(self.presses.act, query, person)
        if outcome := await once(db, partial(db.insert_new, arrival), act, self.presses.refuse):
            self.presses.show(query, outcome)

    async def _accept_edit(self, message: Message, username: str) -> None:
        """Answer an edit that was meant to change a command or a reminder. Most mend a typo.

        Telegram also reports a reaction as an edit, so only words not seen before count. Those of
        an old message are forgotten.
        """
        context, version = self.scheduler.context, self._version(message, username)
        is_recent = context.clock.now() - message.date < KEPT
        if version and is_recent and messages.is_for_bot(message, username):
            async with context.db.transaction():
                if await context.db.insert_new(version):
                    chat = messages.chat_of(message)
                    await self.scheduler.outbox.post(chat.destination, _EDITS_CHANGE_NOTHING)

    def _version(self, message: Message, username: str) -> Arrival | None:
        """For a command or a reminder, a record by which its words are known but cannot be read."""
        text = messages.text_of(message, username)
        if not (
            message.from_user and (messages.command_in(message, text) or is_reminder_request(text))
        ):
            return None
        words = f"{message.chat.id}:{message.id}:{text}".encode(errors="replace")
        digest = hmac.new(self.client.account().token.encode(), words, "sha256").hexdigest()
        return Arrival(
            key=digest, sender=message.from_user.id, received_at=self.scheduler.context.clock.now()
        )
