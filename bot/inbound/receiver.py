"""Gets updates from Telegram by long polling, or has Telegram post them. It outlasts any outage.

An update is confirmed only by the poll after the one that brought it, when it is on disk.
"""

import asyncio
import hmac
import json
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import structlog

from wakeful.bot.api import UPDATE_KINDS, BotApi
from wakeful.bot.errors import OtherPollerError, WebhookSetError
from wakeful.bot.inbound.inbox import Inbox
from wakeful.core.db.backend import StorageError
from wakeful.core.errors import NotAllowedError, TransientError, UserError, WorkError
from wakeful.core.loops import fault_of
from wakeful.scheduler.outbox.service import OutageError
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.workers.dispatcher import PROBE_EVERY

log = structlog.get_logger()

POLL_SECS = 25
_GRACE_SECS = 10
_BACK_OFF_SECS = (0.25, 1, 2, 4, 8)
_WEBHOOK_CHECK_SECS = 60
_OTHER_POLLER_PATIENCE_SECS = 120  # A stopping process polls for a while.
_OTHER_POLLER_GONE_SECS = 60


class _OtherPoller(NamedTuple):
    first_seen: float
    last_seen: float
    since: datetime


class Receiver:
    def __init__(
        self, scheduler: Scheduler, client: BotApi, inbox: Inbox, started: asyncio.Event
    ) -> None:
        self.problem: str | None = None
        self._clock = scheduler.context.clock
        self._outbox = scheduler.outbox
        self._timekeeper = scheduler.timekeeper
        self._client = client
        self._inbox = inbox
        self._started = started
        self._offset: int | None = None
        self._other_poller: _OtherPoller | None = None

    async def run(self) -> None:
        """Receive until cancelled. The caller starts it anew when the account changes."""
        step = self._keep_webhook if self._client.account().webhook_url else self._poll
        self._offset, failures = None, 0
        try:
            while True:
                try:
                    await step()
                    failures = 0
                except Exception as error:  # noqa: BLE001 (nothing may end receiving)
                    self._note(error)
                    await self._clock.sleep(_pause_after(error, failures))
                    failures += 1
        finally:
            self.problem = None

    async def take_post(self, secret: str, body: bytes) -> None:
        if not hmac.compare_digest(secret.encode(errors="replace"), self._secret.encode()):
            raise NotAllowedError("The secret token is wrong.")
        try:
            update = json.loads(body)
        except (ValueError, RecursionError):
            raise UserError("The body is not JSON.") from None
        await self._inbox.accept([update])

    async def _poll(self) -> None:
        # After trouble, a poll that returns at once shows that it is over.
        seconds = 0 if self.problem else POLL_SECS
        self._started.set()
        try:
            async with (
                self._clock.timeout(seconds + _GRACE_SECS),
                self._client.calling_at_length() as bot,
            ):
                updates = await bot.get_raw_updates(self._offset, seconds)
        except TimeoutError:
            self._note(TransientError("Telegram did not answer in time."))
            return
        except WebhookSetError:
            async with self._client.calling() as bot:
                await bot.delete_webhook()
            raise
        except OtherPollerError:
            await self._note_other_poller()
            raise
        if updates:  # "Tomorrow" must be read by the time that came with them.
            await fault_of(self._timekeeper.step())
        await self._inbox.accept(updates)
        # No offset is kept beyond its use, since ids start anew after an idle week.
        self._offset = updates[-1]["update_id"] + 1 if updates else None
        if (
            self._other_poller
            and self._clock.elapsed() - self._other_poller.last_seen > _OTHER_POLLER_GONE_SECS
        ):
            self._other_poller = None
        self._note(None)

    async def _keep_webhook(self) -> None:
        url = self._client.account().webhook_url or ""
        async with self._client.calling() as bot:
            # One connection, so that a chat's messages come in order.
            await bot.set_webhook(
                url, max_connections=1, allowed_updates=UPDATE_KINDS, secret_token=self._secret
            )
        self._started.set()
        self._note(None)
        while True:
            await self._clock.sleep(_WEBHOOK_CHECK_SECS)
            async with self._client.calling() as bot:
                info = await bot.get_webhook_info()
            if info.url != url:
                raise TransientError("Another program has changed this bot's webhook.")
            cause = info.last_error_message if info.pending_update_count else None
            self._note(
                TransientError(f"Telegram cannot post to webhook_url: {cause}") if cause else None
            )

    @property
    def _secret(self) -> str:
        """Derived from the token, so that every process knows it and nothing stores it."""
        return hmac.new(self._client.account().token.encode(), b"webhook", "sha256").hexdigest()

    async def _note_other_poller(self) -> None:
        now = self._clock.elapsed()
        other = self._other_poller or _OtherPoller(now, now, since=self._clock.now())
        self._other_poller = other._replace(last_seen=now)
        if now - other.first_seen > _OTHER_POLLER_PATIENCE_SECS:
            with suppress(StorageError):
                await self._outbox.tell_owner(
                    "Another program is polling with my bot token, so I miss messages. "
                    "Stop it, or get a new token from @BotFather. Your jobs still run.",
                    key=f"other-poller:{other.since:%F}",
                )

    def _note(self, error: Exception | None) -> None:
        """Set `problem`, and log only a change of it, since an outage repeats its error."""
        is_known = isinstance(error, WorkError | None)
        problem = error and (str(error) if is_known else "Receiving failed. See the log.")
        if problem and problem != self.problem:
            log.warning("not receiving", cause=problem, exc_info=None if is_known else error)
        elif self.problem and not problem:
            log.info("receiving again")
        self.problem = problem or None


def _pause_after(error: Exception, earlier_failures: int) -> float:
    if isinstance(error, TransientError) and error.retry_after:
        return error.retry_after
    pause = _BACK_OFF_SECS[min(earlier_failures, len(_BACK_OFF_SECS) - 1)]
    return min(pause, PROBE_EVERY.total_seconds()) if isinstance(error, OutageError) else pause
