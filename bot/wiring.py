"""Puts the bot together. Importing this loads python-telegram-bot."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from wakeful.agent.agent import Agent
from wakeful.bot.access import Access
from wakeful.bot.api import BotApi, DateWatch
from wakeful.bot.best_effort import BestEffortCalls
from wakeful.bot.inbound.arrivals import prune_handled
from wakeful.bot.inbound.backlog import Backlog
from wakeful.bot.inbound.callbacks import PressHandler
from wakeful.bot.inbound.dialogue import Dialogue
from wakeful.bot.inbound.downloads import Downloads
from wakeful.bot.inbound.edits import Edits
from wakeful.bot.inbound.inbox import Inbox
from wakeful.bot.inbound.receiver import Receiver
from wakeful.bot.menu import Menu
from wakeful.bot.outbound.previews import Previews
from wakeful.bot.outbound.rate_limit import RateLimiter
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.outbound.storage_alarm import StorageAlarm
from wakeful.bot.settings import Account, TelegramSettings
from wakeful.chat.service import ChatService
from wakeful.core.db.signals import Topic
from wakeful.core.errors import WorkError
from wakeful.core.loops import repeat, together
from wakeful.scheduler.scheduler import Scheduler

_HOUR_SECS = 3600
_ASK_AGAIN_SECS = 15


class Wiring:
    def __init__(
        self,
        scheduler: Scheduler,
        agent: Agent,
        chat: ChatService,
        *,
        account: Callable[[], Account],
        settings: Callable[[], TelegramSettings],
        make_owner: Callable[[int], Awaitable[None]],
        receiving: asyncio.Event,
    ) -> None:
        self._context = context = scheduler.context
        outbox, authors = scheduler.outbox, scheduler.authors
        self._evidence = scheduler.timekeeper.evidence
        self.client = client = BotApi(account, DateWatch(context.clock, self._evidence.hear))
        limiter = RateLimiter(context.clock, lambda: settings().messages_per_second)
        self.sender = sender = Sender(context, outbox, authors, client, limiter)
        self._best_effort = best_effort = BestEffortCalls(context.db)
        self.previews = Previews(context, agent, client, sender, best_effort)

        access = Access(context, outbox, authors, client, sender, best_effort, make_owner)
        dialogue = Dialogue(context, outbox, chat)
        presses = PressHandler(context, outbox, chat.buttons, client, sender, best_effort)
        edits = Edits(context, outbox, client)
        inbox = Inbox(context, outbox, authors, client, access, dialogue, presses, edits)
        self.receiver = Receiver(scheduler, client, inbox, receiving)
        downloads = Downloads(context, agent, client)
        self._backlog = Backlog(context, outbox, client, downloads, dialogue)
        self._menu = Menu(context, client)
        self._alarm = StorageAlarm(context, sender)

    async def lead(self) -> None:
        clock, listen = self._context.clock, self._context.db.signals.listen
        await together(
            self.receiver.run(),
            self._backlog.run(),
            repeat(self._menu.step, clock, listen(Topic.SETTINGS, Topic.PEOPLE), _HOUR_SECS),
            repeat(self._alarm.step, clock, listen(Topic.STORAGE), _HOUR_SECS),
            repeat(self._ask_the_time, clock, listen(Topic.CLOCK), _ASK_AGAIN_SECS),
            repeat(self._prune, clock, listen(), _HOUR_SECS),
        )

    async def close(self) -> None:
        await self._best_effort.close()
        await self.client.close()

    async def _ask_the_time(self) -> None:
        """The poll's answer tells it too, but that may take half a minute."""
        if self._evidence.is_in_doubt:
            with suppress(WorkError):
                async with self.client.calling() as bot:
                    await bot.get_me()

    async def _prune(self) -> None:
        await prune_handled(self._context)
