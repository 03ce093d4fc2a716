"""The list of commands, and its copy in Telegram's menu."""

from contextlib import suppress
from datetime import datetime, timedelta
from typing import NamedTuple

from telegram import BotCommandScope, BotCommandScopeChat

from wakeful.bot.api import BotApi
from wakeful.bot.settings import Account
from wakeful.core.context import Context
from wakeful.core.errors import PermanentError, TransientError
from wakeful.core.users import UNPAIRED_OWNER


class MenuEntry(NamedTuple):
    name: str
    purpose: str
    private: bool = False
    for_owner: bool = False


MENU = {
    entry.name: entry
    for entry in (
        MenuEntry("remind", "set a reminder"),
        MenuEntry("jobs", "see and change your jobs"),
        MenuEntry("agenda", "the coming week"),
        MenuEntry("runs", "what ran lately"),
        MenuEntry("why", "why a job did or did not fire"),
        MenuEntry("run", "run a job now"),
        MenuEntry("pause", "pause a job"),
        MenuEntry("resume", "resume a job"),
        MenuEntry("delete", "delete a job"),
        MenuEntry("timezone", "set your time zone"),
        MenuEntry("quiet", "set quiet hours", private=True),
        MenuEntry("usage", "tokens and cost", private=True),
        MenuEntry("new", "start a fresh conversation"),
        MenuEntry("stop", "stop the answer under way"),
        MenuEntry("status", "is all well?", private=True),
        MenuEntry("invite", "let someone in", private=True, for_owner=True),
        MenuEntry("users", "see and remove people", private=True, for_owner=True),
        MenuEntry("help", "what I can do"),
        MenuEntry("start", "the welcome message"),
    )
}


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
        entries = [entry[:2] for entry in MENU.values() if owner_id or not entry.for_owner]
        with suppress(PermanentError):  # The owner has not opened the chat yet.
            async with self._client.calling() as bot:
                await bot.set_my_commands(entries, scope)
            self._published.add(done)
