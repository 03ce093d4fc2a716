"""Puts the bot together. Importing this loads python-telegram-bot."""

import asyncio
from typing import TYPE_CHECKING

from wakeful.bot.access import Access
from wakeful.bot.api import BotApi
from wakeful.bot.best_effort import BestEffortCalls
from wakeful.bot.inbound.arrivals import prune_handled
from wakeful.bot.inbound.backlog import Backlog
from wakeful.bot.inbound.callbacks import PressHandler
from wakeful.bot.inbound.dialogue import Dialogue
from wakeful.bot.inbound.downloads import Downloads
from wakeful.bot.inbound.inbox import Inbox
from wakeful.bot.inbound.receiver import Receiver
from wakeful.bot.menu import Menu
from wakeful.bot.outbound.previews import Previews
from wakeful.bot.outbound.rate_limit import RateLimiter
from wakeful.bot.outbound.sender import Sender
from wakeful.bot.outbound.storage_alarm import StorageAlarm
from wakeful.core.db.signals import Topic
from wakeful.core.loops import repeat, together

if TYPE_CHECKING:
    from wakeful.bot.bot import TelegramBot

_HOUR_SECS = 3600


class Wiring:
    def __init__(self, bot: "TelegramBot", receiving: asyncio.Event) -> None:
        scheduler, agent = bot.scheduler, bot.agent
        self._context = context = scheduler.context
        self.client = client = BotApi(bot.account)
        limiter = RateLimiter(context.clock, lambda: bot.settings().messages_per_second)
        self.sender = sender = Sender(scheduler, client, limiter)
        self._best_effort = best_effort = BestEffortCalls(context.db)
        self.previews = Previews(context, agent, client, sender, best_effort)

        access = Access(scheduler, sender, best_effort, bot.make_owner)
        dialogue = Dialogue(context, scheduler.outbox, bot.chat)
        presses = PressHandler(
            context, scheduler.outbox, bot.chat.buttons, client, sender, best_effort
        )
        inbox = Inbox(scheduler, client, sender, access, dialogue, presses)
        self.receiver = Receiver(scheduler, client, inbox, receiving)
        self._backlog = Backlog(scheduler, client, Downloads(context, agent, client), dialogue)
        self._menu = Menu(context, client)
        self._alarm = StorageAlarm(context, sender)

    async def lead(self) -> None:
        clock, listen = self._context.clock, self._context.db.signals.listen
        await together(
            self.receiver.run(),
            self._backlog.run(),
            repeat(self._menu.step, clock, listen(Topic.SETTINGS, Topic.PEOPLE), _HOUR_SECS),
            repeat(self._alarm.step, clock, listen(Topic.STORAGE), _HOUR_SECS),
            repeat(self._prune, clock, listen(), _HOUR_SECS),
        )

    async def close(self) -> None:
        await self._best_effort.close()
        await self.client.close()

    async def _prune(self) -> None:
        await prune_handled(self._context)
