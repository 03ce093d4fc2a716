"""The Telegram face, as the gateway sees it. Without a token it idles and loads nothing."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from wakeful.agent.agent import Agent
from wakeful.bot.invites import create_owner_link
from wakeful.bot.settings import TOKEN_VARIABLE, Account, TelegramSettings
from wakeful.chat.service import ChatService
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError, TransientError, UserError, WorkError
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Delivery
from wakeful.scheduler.workers.dispatcher import Progress

if TYPE_CHECKING:
    from wakeful.bot.wiring import Wiring

_TOKEN_CHECK_SECS = 1
_START_SECS = 2
_LINK_SECS = 5


class TelegramBot:
    def __init__(
        self,
        scheduler: Scheduler,
        agent: Agent,
        chat: ChatService,
        settings: Callable[[], TelegramSettings],
        env: Callable[[], Mapping[str, str]],
        *,
        make_owner: Callable[[int], Awaitable[None]],
    ) -> None:
        self._context = scheduler.context
        self._scheduler = scheduler
        self._agent = agent
        self._settings = settings
        self._make_owner = make_owner
        self._chat = chat
        self._env = env
        self._receiving = asyncio.Event()
        self._loaded: Wiring | None = None

    def account(self) -> Account:
        return Account.configured(self._settings(), self._env())

    @property
    def problem(self) -> str | None:
        """Why Telegram is not being received just now, for /healthz."""
        return self._loaded.receiver.problem if self._loaded else None

    async def check_token(self) -> None:
        """Raises `UserError` for a token that Telegram refuses. No token or no network is fine."""
        if self.account().token:
            from wakeful.bot.errors import TokenRefusedError

            with suppress(WorkError, TimeoutError):
                try:
                    await self._username(_TOKEN_CHECK_SECS)
                except TokenRefusedError as error:
                    raise UserError(str(error)) from None

    async def owner_link(self) -> str | None:
        """A one-use link that makes its opener the owner, if one is needed and can be had."""
        context = self._context
        if context.people.owner.id == UNPAIRED_OWNER and self.account().token:
            with suppress(WorkError, TimeoutError):
                return await create_owner_link(context, await self._username(_LINK_SECS))
        return None

    async def work(self) -> None:
        """Duties of every process: typing and previews."""
        await self._with_account(lambda: self._wiring.previews.run())

    async def lead(self) -> None:
        """Duties of the leading process: polling and the inbox."""
        await self._with_account(lambda: self._wiring.lead())

    async def wait_until_receiving(self) -> None:
        """Returns once the first poll is under way, at once with no token, or after a while."""
        if self.account().token:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._receiving.wait(), _START_SECS)

    async def send(self, delivery: Delivery, progress: Progress) -> None:
        if not self.account().token:
            raise TransientError(f"There is no bot token. Set {TOKEN_VARIABLE} in .env.")
        await self._wiring.sender.send(delivery, progress)

    async def receive_webhook(self, secret: str, body: bytes) -> None:
        """Store an update. Raises `NotAllowedError` for a wrong secret."""
        if not (self.account().token and self.account().webhook_url):
            raise NotFoundError("Not found: [telegram] webhook_url is not set.")
        await self._wiring.receiver.take_post(secret, body)

    async def close(self) -> None:
        if self._loaded:
            await self._loaded.close()

    @property
    def _wiring(self) -> "Wiring":
        if self._loaded is None:
            from wakeful.bot.wiring import Wiring

            self._loaded = Wiring(
                self._scheduler,
                self._agent,
                self._chat,
                account=self.account,
                settings=self._settings,
                make_owner=self._make_owner,
                receiving=self._receiving,
            )
        return self._loaded

    async def _username(self, seconds: float) -> str:
        return await asyncio.wait_for(self._wiring.client.username(), seconds)

    async def _with_account(self, duty: Callable[[], Coroutine[Any, Any, None]]) -> None:
        """Carry out the duty while there is a token, and start it anew for another account."""
        saved = self._context.db.signals.listen(Topic.SETTINGS)
        while True:
            account = self.account()
            async with asyncio.TaskGroup() as tasks:
                task = tasks.create_task(duty()) if account.token else None
                while self.account() == account:
                    await saved.wait()
                    saved.clear()
                if task:
                    task.cancel()
