"""Keeps Telegram's menu of commands up to date."""

from contextlib import suppress
from datetime import datetime, timedelta

from telegram import BotCommandScope, BotCommandScopeChat

from wakeful.bot.api import BotApi
from wakeful.bot.settings import Account
from wakeful.chat.commands import COMMANDS
from wakeful.core.context import Context
from wakeful.core.errors import PermanentError, TransientError
from wakeful.core.users import UNPAIRED_OWNER


class Menu:
    def __init__(self, context: Context, client: BotApi) -> None:
        self._context = context
        self._client = client
        self._published: set[tuple[Account, int | None]] = set()

    async def step(self) -> datetime | None:
        try:
            await self._publish(None)
            if (owner_id := self._context.people.owner.id) != UNPAIRED_OWNER:
                await self._publish(owner_id)
        except TransientError:
            return self._context.clock.now() + timedelta(minutes=1)
        return None

    async def _publish(self, owner_id: int | None) -> None:
        if (done := (self._client.account(), owner_id)) in self._published:
            return
        scope = BotCommandScopeChat(owner_id) if owner_id else BotCommandScope("default")
        entries = [(one.name, one.purpose) for one in COMMANDS if owner_id or not one.for_owner]
        with suppress(PermanentError):  # The owner has not opened the chat yet.
            async with self._client.calling() as bot:
                await bot.set_my_commands(entries, scope)
            self._published.add(done)
