"""The connection to the Bot API. It follows the token, address and proxy in the settings."""

import asyncio
import re
import ssl
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache
from typing import Any

import httpx
from telegram import Bot
from telegram.error import TelegramError
from telegram.request import HTTPXRequest

from wakeful.bot.errors import TokenRefusedError, classify
from wakeful.bot.settings import TOKEN_VARIABLE, Account, TelegramSettings
from wakeful.core.clock import Clock
from wakeful.core.errors import TransientError, UserError, WorkError
from wakeful.core.http.proxies import proxy_for

UPDATE_KINDS = ("message", "edited_message", "callback_query")
_MOST_CALLS = 16
_TIMEOUT_SECS = 15
_KEEP_ALIVE_SECS = 50
_TOKEN = re.compile(r"[0-9]{1,20}:[\w-]+", re.ASCII)


class _Bot(Bot):
    async def get_raw_updates(self, offset: int | None, seconds: int) -> list[dict[str, Any]]:
        """`get_updates` would lose a whole batch to one update that it cannot parse."""
        wanted = {"offset": offset, "timeout": seconds, "allowed_updates": UPDATE_KINDS}
        return list(await self._post("getUpdates", wanted, read_timeout=None))


class DateWatch:
    """Passes on Telegram's time: the `Date` of each answer, and when its request was made."""

    def __init__(self, clock: Clock, hear: Callable[[datetime, float], None]) -> None:
        self._clock = clock
        self._hear = hear
        self.hooks = {"request": [self._note_request], "response": [self._read_answer]}

    async def _note_request(self, request: httpx.Request) -> None:
        request.extensions["asked_at"] = self._clock.elapsed()

    async def _read_answer(self, answer: httpx.Response) -> None:
        if answer.is_success:  # An error may be a proxy's.
            with suppress(ValueError, OverflowError):
                date = parsedate_to_datetime(answer.headers.get("date", ""))
                date = date.replace(tzinfo=date.tzinfo or UTC)
                self._hear(date, answer.request.extensions["asked_at"])


class BotApi:
    """Each call borrows a `Bot` with one connection: a shared httpx pool takes quadratic time."""

    def __init__(self, account: Callable[[], Account], dates: DateWatch | None = None) -> None:
        self.account = account
        self._dates = dates
        self._calls = asyncio.Semaphore(_MOST_CALLS)
        self._requests: list[HTTPXRequest] = []
        self._idle: dict[Account, list[_Bot]] = {}
        self._usernames: dict[Account, str] = {}

    @asynccontextmanager
    async def calling(self) -> AsyncIterator[Bot]:
        """For quick calls, which take turns. Errors leave the block as `WorkError`s."""
        async with self._calls, self.calling_at_length() as bot:
            yield bot

    @asynccontextmanager
    async def calling_at_length(self) -> AsyncIterator[_Bot]:
        """For polls and files, which must not keep a message waiting."""
        idle = self._idle.setdefault(account := self.account(), [])
        bot = idle.pop() if idle else self._new_bot(account)
        try:
            yield bot
        except TelegramError as error:
            raise classify(error) from None
        finally:
            idle.append(bot)

    async def username(self) -> str:
        account = self.account()
        if account not in self._usernames:
            async with self.calling() as bot:
                self._usernames[account] = (await bot.get_me()).username or ""
        return self._usernames[account]

    async def close(self) -> None:
        for request in self._requests:
            await request.shutdown()

    def _new_bot(self, account: Account) -> _Bot:
        if not _TOKEN.fullmatch(account.token):
            raise TokenRefusedError(
                f"{TOKEN_VARIABLE} is not a bot token.", fix="Copy it whole from @BotFather."
            )
        url = account.api_url.rstrip("/")
        request = HTTPXRequest(
            read_timeout=_TIMEOUT_SECS,
            write_timeout=_TIMEOUT_SECS,
            proxy=proxy_for(url, dict(account.proxy_variables)),
            httpx_kwargs={
                "verify": _tls(secure=url.startswith("https:")),
                "limits": httpx.Limits(keepalive_expiry=_KEEP_ALIVE_SECS),
                "trust_env": False,
                "event_hooks": self._dates and self._dates.hooks,
            },
        )
        self._requests.append(request)
        return _Bot(account.token, f"{url}/bot", f"{url}/file/bot", request, request)


@cache
def _tls(*, secure: bool) -> ssl.SSLContext:
    """Loading the certificates is slow, and a local Bot API server needs none."""
    return httpx.create_ssl_context() if secure else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


async def bot_username(
    api_url: str, token: str, env: Mapping[str, str], dates: DateWatch | None = None
) -> str:
    """Raises `UserError` if Telegram refuses the token, and `TransientError` if it cannot say."""
    account = Account.configured(TelegramSettings(api_url=api_url), {**env, TOKEN_VARIABLE: token})
    client = BotApi(lambda: account, dates)
    try:
        return await client.username()
    except TokenRefusedError as error:
        raise UserError(error.cause, fix=error.fix) from None
    except WorkError as error:
        raise TransientError(error.cause, fix=error.fix) from None
    finally:
        await client.close()
