"""Shows a chat turn under way: "typing", and in a private chat a draft of a long answer.

Nothing is sent for a turn that ends quickly, and the answer never waits for any of this.
"""

import asyncio
import itertools
from dataclasses import dataclass
from functools import partial

from telegram.constants import ChatAction

from wakeful.agent.agent import Agent
from wakeful.bot.api import BotApi
from wakeful.bot.best_effort import BestEffortCalls
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.outbound.split import render
from wakeful.core.context import Context
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.tables import Run

FIRST_SIGN_SECS = 0.4
SHORTEST_DRAFT = 200
_TICK_SECS = 1
_TYPING_TICKS = 4  # Telegram shows it for five seconds.
_LONGEST_DRAFT = 3500


@dataclass
class _Preview:
    task: asyncio.Task[None]
    text: str = ""


class Previews:
    def __init__(
        self,
        context: Context,
        agent: Agent,
        client: BotApi,
        sender: Sender,
        best_effort: BestEffortCalls,
    ) -> None:
        self._context = context
        self._agent = agent
        self._client = client
        self._sender = sender
        self._best_effort = best_effort
        self._previews: dict[int, _Preview] = {}

    async def run(self) -> None:
        with self._agent.live.watching(self._watch):
            await asyncio.Event().wait()

    def _watch(self, run: Run, text: str | None) -> None:
        """Follow a turn's answer so far. None means that the turn is over."""
        preview, chat = self._previews.get(run.id), run.session_id.chat
        if text is None:
            if preview:
                self._previews.pop(run.id).task.cancel()
        elif preview:
            preview.text = text
        elif chat:
            task = self._best_effort.start(partial(self._show, run.id, chat))
            self._previews[run.id] = _Preview(task, text)

    async def _show(self, run_id: int, chat: Chat) -> None:
        """The first error ends it: a preview is not worth a retry."""
        drafted = ""
        for tick in itertools.count():
            await self._context.clock.sleep(_TICK_SECS if tick else FIRST_SIGN_SECS)
            text = self._previews[run_id].text
            has_draft = not chat.is_group and len(text) >= SHORTEST_DRAFT and text != drafted
            is_typing_due = tick % _TYPING_TICKS == 0
            if not (has_draft or is_typing_due) or await self._is_paused(run_id, chat):
                continue
            if has_draft:
                await self._draft(run_id, chat, text)
                drafted = text
            else:
                async with self._client.calling() as bot:
                    await bot.send_chat_action(chat.id, ChatAction.TYPING, chat.topic)

    async def _is_paused(self, run_id: int, chat: Chat) -> bool:
        asks = await self._agent.approvals.waiting_for([run_id])
        return bool(asks) or await self._sender.is_held(chat)

    async def _draft(self, run_id: int, chat: Chat, text: str) -> None:
        latest = self._context.secrets.mask_unfinished(text)[-_LONGEST_DRAFT:]
        for chunk in (await asyncio.to_thread(render, latest, markdown=True))[-1:]:
            async with self._client.calling() as bot:
                await bot.send_message_draft(
                    chat.id, run_id, chunk.text, chat.topic, entities=chunk.entities
                )
