"""Hands the press of a button to the chat service, and shows the result on its message."""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from telegram import CallbackQuery, Message, MessageEntity

from wakeful.bot.api import BotApi
from wakeful.bot.best_effort import BestEffortCalls
from wakeful.bot.inbound.messages import chat_of
from wakeful.bot.outbound.keyboards import buttons_of
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.outbound.split import MAX_UNITS, Chunk, units
from wakeful.chat.buttons import Buttons, buttons_after
from wakeful.core.context import Context
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.views.text import Notice

_TOAST_UNITS = 200
_RESULT_MARK = "✓ "


class Answer(NamedTuple):
    """What Telegram is told about a press, once its effects are on disk."""

    line: str
    screen: Notice | None = None
    refused: bool = False


@dataclass(frozen=True)
class PressHandler:
    context: Context
    outbox: Outbox
    buttons: Buttons
    client: BotApi
    sender: Sender
    best_effort: BestEffortCalls

    async def act(self, query: CallbackQuery, person: Person) -> Answer:
        actor = Actor(person, _chat(query).session, from_chat=True)
        result = await self.buttons.press(query.data or "", actor)
        if result.question:
            await self.outbox.post(actor.reply_to, result.question.text, result.question.buttons)
            return await self.refuse(result.line)
        return Answer(result.line, result.screen)

    async def refuse(self, line: str) -> Answer:
        return Answer(line, refused=True)

    def show(self, query: CallbackQuery, outcome: Answer) -> None:
        self.best_effort.start(partial(self._toast, query, outcome))
        if not outcome.refused:
            self.best_effort.start(partial(self._redraw, query, outcome))

    async def _toast(self, query: CallbackQuery, outcome: Answer) -> None:
        encoded = self.context.secrets.mask(outcome.line).encode("utf-16-le", "replace")
        text = encoded[: 2 * _TOAST_UNITS].decode("utf-16-le", "ignore")
        async with self.client.calling() as bot:
            await bot.answer_callback_query(query.id, text, show_alert=outcome.refused)

    async def _redraw(self, query: CallbackQuery, outcome: Answer) -> None:
        message, mask = query.message, self.context.secrets.mask
        if message and outcome.screen:
            chunk, buttons = Chunk(mask(outcome.screen.text)), outcome.screen.buttons
        elif isinstance(message, Message):
            chunk = _without_result(Chunk(message.text or "", message.entities))
            buttons = buttons_after(query.data or "", buttons_of(message.reply_markup))
        else:
            return
        shown = _with_result(chunk, mask(outcome.line))
        fits = chunk.text and units(shown.text) <= MAX_UNITS
        await self.sender.edit(_chat(query), message.message_id, shown if fits else None, buttons)


def _chat(query: CallbackQuery) -> Chat:
    """Of a message that is old or deleted, Telegram gives only the chat and the id."""
    if isinstance(query.message, Message):
        return chat_of(query.message)
    return Chat(query.message.chat.id if query.message else query.from_user.id)


def _with_result(chunk: Chunk, line: str) -> Chunk:
    if not line:
        return chunk
    text, result = f"{chunk.text}\n\n", _RESULT_MARK + line
    italic = MessageEntity(MessageEntity.ITALIC, units(text), units(result))
    return Chunk(text + result, (*chunk.entities, italic))


def _without_result(chunk: Chunk) -> Chunk:
    """A new result takes the place of an earlier one."""
    text = chunk.text.rpartition(f"\n\n{_RESULT_MARK}")[0]
    start = units(text) + 2
    if any(one.type == MessageEntity.ITALIC and one.offset == start for one in chunk.entities):
        kept = tuple(one for one in chunk.entities if one.offset < start)
        return Chunk(text, kept) if text else chunk
    return chunk
