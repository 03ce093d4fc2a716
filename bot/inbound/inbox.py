"""Takes updates in. Most are handled on the spot; one that needs time is stored for the backlog."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from telegram import CallbackQuery, Message, Update

from wakeful.bot.access import Access
from wakeful.bot.api import BotApi
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.arrivals import explain_failure, once
from wakeful.bot.inbound.backlog import stored_message, to_stored
from wakeful.bot.inbound.callbacks import PressHandler
from wakeful.bot.inbound.dialogue import Dialogue
from wakeful.bot.inbound.edits import Edits
from wakeful.bot.inbound.updates import parse_update
from wakeful.bot.tables import Arrival
from wakeful.core.context import Context
from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.tables import Profile
from wakeful.core.users import Person
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs.authors import Authors
from wakeful.scheduler.outbox.service import Outbox


@dataclass(frozen=True)
class Inbox:
    context: Context
    outbox: Outbox
    authors: Authors
    client: BotApi
    access: Access
    dialogue: Dialogue
    presses: PressHandler
    edits: Edits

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
        user, message = update.effective_user, update.message
        if message and message.migrate_to_chat_id:
            await self.authors.follow_chat(Chat(message.chat.id), Chat(message.migrate_to_chat_id))
        if user is None or user.id <= 0:
            return
        if message and message.sender_chat:
            if messages.is_for_bot(message, username) and not message.is_automatic_forward:
                await self.access.answer_anonymous(message)
            return
        key = f"{self.client.account().bot_id}:{update.update_id}"
        arrival = Arrival(key=key, sender=user.id, received_at=self.context.clock.now())
        person = await self._find(user.id)
        if person is None:
            if message and not messages.chat_of(message).is_group:
                await self.access.answer_stranger(message, user, arrival)
        elif update.callback_query:
            await self._accept_press(update.callback_query, person, arrival)
        elif message:
            await self._accept_message(message, person, username, arrival)
        elif update.edited_message:
            await self.edits.answer(update.edited_message, username)

    async def _find(self, user_id: int) -> Person | None:
        """Someone who has only just joined may not be in memory yet."""
        people = self.context.people
        if people.find(user_id) is None and await Profile.exists(id=user_id, invited=True):
            await people.refresh()
        return people.find(user_id)

    async def _accept_message(
        self, message: Message, person: Person, username: str, arrival: Arrival
    ) -> None:
        db, chat = self.context.db, messages.chat_of(message)
        waiting = await Arrival.filter(waits_in=chat.session).order_by("-id").first()
        is_next_part = waiting and messages.continues(stored_message(waiting), message)
        if not (is_next_part or messages.is_for_bot(message, username)):
            return

        async def claim() -> bool:
            await self.edits.record(message, username)
            return await db.insert_new(arrival)

        if _must_wait(message, username, is_behind_another=waiting is not None):
            arrival.waits_in, arrival.body = chat.session, to_stored(message, self.context.secrets)
            async with db.transaction(Topic.INBOX):
                await claim()
        else:
            await self.dialogue.prepare(message, person, username)
            await once(
                db,
                claim=claim,
                act=partial(self.dialogue.answer, [message], username),
                refuse=partial(self.outbox.post, chat.destination),
            )

    async def _accept_press(self, query: CallbackQuery, person: Person, arrival: Arrival) -> None:
        db = self.context.db
        outcome = await once(
            db,
            claim=partial(db.insert_new, arrival),
            act=partial(self.presses.act, query, person),
            refuse=self.presses.refuse,
        )
        if outcome:
            self.presses.show(query, outcome)


def _must_wait(message: Message, username: str, *, is_behind_another: bool) -> bool:
    """/stop never does, since what it stops may be what it would wait for."""
    command = messages.command_in(message, messages.text_of(message, username))
    if command and command.name == "stop":
        return False
    has_files = bool(messages.files_in(message) or messages.quoted_files(message))
    return is_behind_another or has_files or messages.may_continue(message)
