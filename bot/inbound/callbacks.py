"""Carries out the press of a button, and shows the result on the message that holds it."""

import re
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from telegram import CallbackQuery, Message, MessageEntity

from wakeful.agent.agent import Agent
from wakeful.bot.access import Access
from wakeful.bot.api import BotApi
from wakeful.bot.best_effort import BestEffortCalls
from wakeful.bot.inbound.messages import chat_of
from wakeful.bot.outbound.keyboards import buttons_of
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.outbound.split import MAX_UNITS, Chunk, units
from wakeful.chat.job_pages import JobPages, needs_confirming
from wakeful.core.context import Context
from wakeful.core.errors import NotFoundError
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.outbox.buttons import Button, Verb
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import Notice

_TOAST_UNITS = 200
_RESULT_MARK = "✓ "
_OPPOSITES: dict[str, Verb] = {Verb.PAUSE: Verb.RESUME, Verb.RESUME: Verb.PAUSE}


class PressResult(NamedTuple):
    line: str = ""
    screen: Notice | None = None
    """What replaces the message. Without one, the line is added to it."""
    refused: bool = False


@dataclass(frozen=True)
class PressHandler:
    context: Context
    agent: Agent
    pages: JobPages
    access: Access
    client: BotApi
    sender: Sender
    best_effort: BestEffortCalls

    async def act(self, query: CallbackQuery, person: Person) -> PressResult:
        actor, data = Actor(person, _chat(query).session, from_chat=True), query.data or ""
        steps = [int(one) if re.fullmatch(r"[0-9]{1,18}", one) else one for one in data.split(":")]
        match steps:
            case ["jobs", int(page)]:
                return PressResult(screen=await self.pages.page(actor, page))
            case ["job", int(job_id), int(page)]:
                return await self._on_card(actor, job_id, page, "show")
            case ["card", int(job_id), int(page), str(action)]:
                return await self._on_card(actor, job_id, page, action)
            case ["ask", int(job_id), int(page), Verb.PAUSE | Verb.DELETE as verb]:
                job = await self._job(job_id, actor)
                return PressResult(screen=self.pages.confirmation(job, Verb(verb), actor, page))
            case [Verb.PAUSE, int(job_id)]:
                if needs_confirming(job := await self._job(job_id, actor), Verb.PAUSE, actor):
                    # A message of its own, so that the result above the button stays.
                    question = self.pages.confirmation(job, Verb.PAUSE, actor)
                    await self.pages.scheduler.outbox.post(actor.reply_to, *question)
                    return await self.refuse("It is not your job, so please confirm below.")
            case [Verb.CANCEL, int()]:
                line = await self.agent.presses.press(data, actor)
                return PressResult(line, await self.pages.page(actor))
            case ["remove", int(person_id)] if not actor.group:
                return PressResult(
                    await self.access.remove(person_id, person), self.access.list_people()
                )
        return PressResult(await self.agent.presses.press(data, actor))

    async def refuse(self, line: str) -> PressResult:
        return PressResult(line, refused=True)

    def show(self, query: CallbackQuery, outcome: PressResult) -> None:
        self.best_effort.start(partial(self._toast, query, outcome))
        if not outcome.refused:
            self.best_effort.start(partial(self._redraw, query, outcome))

    async def _job(self, job_id: int, actor: Actor) -> Job:
        try:
            return await self.pages.scheduler.jobs.find(job_id, actor)
        except NotFoundError:
            raise NotFoundError("Not found: that job is gone. /jobs lists yours.") from None

    async def _on_card(self, actor: Actor, job_id: int, page: int, action: str) -> PressResult:
        job = await self._job(job_id, actor)
        if action == "show":
            return PressResult(screen=await self.pages.card(actor, job.id, page))
        line = await self.agent.presses.press(f"{action}:{job_id}", actor)
        if action == Verb.DELETE:
            return PressResult(line, await self.pages.page(actor, page))
        return PressResult(line, await self.pages.card(actor, job_id, page))

    async def _toast(self, query: CallbackQuery, outcome: PressResult) -> None:
        encoded = self.context.secrets.mask(outcome.line).encode("utf-16-le", "replace")
        text = encoded[: 2 * _TOAST_UNITS].decode("utf-16-le", "ignore")
        async with self.client.calling() as bot:
            await bot.answer_callback_query(query.id, text, show_alert=outcome.refused)

    async def _redraw(self, query: CallbackQuery, outcome: PressResult) -> None:
        message, mask = query.message, self.context.secrets.mask
        if message and outcome.screen:
            chunk, buttons = Chunk(mask(outcome.screen.text)), outcome.screen.buttons
        elif isinstance(message, Message):
            chunk = _without_result(Chunk(message.text or "", message.entities))
            buttons = _buttons_after(query.data or "", buttons_of(message.reply_markup))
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


def _buttons_after(pressed: str, buttons: list[Button]) -> list[Button]:
    """Those that still make sense."""
    verb, _, numbers = pressed.partition(":")
    if opposite := _OPPOSITES.get(verb):
        switch = Button(opposite.title(), f"{opposite}:{numbers}")
        return [switch if button.data == pressed else button for button in buttons]
    if verb == Verb.SNOOZE:
        return [button for button in buttons if button.data.startswith(Verb.DONE)]
    return buttons if verb == Verb.RUN else []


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
