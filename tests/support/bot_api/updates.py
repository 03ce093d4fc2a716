"""The queue of updates, and its two ways out: long polling and a webhook."""

import asyncio
import re
import time
from collections import deque
from contextlib import suppress
from itertools import islice
from urllib.parse import urlsplit

import aiohttp

from tests.support.bot_api.faults import OTHER_POLLER
from tests.support.bot_api.rules import ApiError, bad_request
from tests.support.waiting import pace

WEBHOOK_RETRY_SECONDS = 0.1


class Updates:
    def __init__(self, notify):
        self.pending = deque()  # not yet confirmed
        self.next_id = 700_000_001
        self.allowed = []  # empty: every kind
        self.webhook_url = ""
        self._notify = notify
        self._poll = None
        self._arrived = asyncio.Event()
        self._poster = None
        self._last_error = {}

    def add(self, kind, content):
        update = {"update_id": self.next_id, kind: content}
        if not self.allowed or kind in self.allowed:
            self.next_id += 1
            self.pending.append(update)
            self._arrived.set()
            self._end_poll()
        return update

    def _end_poll(self, conflict=None):
        if self._poll and not self._poll.done():
            self._poll.set_result(conflict)

    async def poll(self, params):
        if self.webhook_url:
            raise ApiError(
                409,
                "Conflict: can't use getUpdates method while webhook is active; "
                "use deleteWebhook to delete the webhook first",
            )
        self._end_poll(OTHER_POLLER)
        self.allowed = params.get("allowed_updates", self.allowed)
        self._confirm(params.get("offset", 0))
        if not self.pending and params.get("timeout"):
            self._poll = poll = asyncio.get_running_loop().create_future()
            with suppress(TimeoutError):
                async with asyncio.timeout(min(params["timeout"], 50)):
                    if conflict := await poll:
                        raise ApiError(409, conflict)
        return list(islice(self.pending, min(max(params.get("limit", 100), 1), 100)))

    def _confirm(self, offset):
        if offset < 0:
            offset += self.next_id
        # An offset from another series of ids is ignored, as after a week without updates.
        while self.pending and self.pending[0]["update_id"] < offset <= self.next_id + 10:
            self.pending.popleft()
        self._notify()

    async def set_webhook(self, params):
        """Any HTTPS address is registered, but only 127.0.0.1 is posted to, by plain HTTP too."""
        url, secret = params.get("url", ""), params.get("secret_token", "")
        is_loopback = urlsplit(url).hostname == "127.0.0.1"
        if url and not is_loopback and not url.startswith("https://"):
            raise bad_request("bad webhook: An HTTPS URL must be provided for webhook")
        if len(secret) > 256:
            raise bad_request("secret token is too long")
        if not re.fullmatch(r"[A-Za-z0-9_-]*", secret):
            raise bad_request("secret token contains unallowed characters")
        await self.stop_posting()
        self.webhook_url, self._last_error = url, {}
        self.allowed = params.get("allowed_updates", self.allowed)
        if params.get("drop_pending_updates"):
            self.pending.clear()
        if url:
            self._end_poll("Conflict: terminated by setWebhook request")
        if is_loopback:
            self._poster = asyncio.create_task(self._post_forever(url, secret))
        return True

    def webhook_info(self):
        info = {"url": self.webhook_url, "has_custom_certificate": False}
        return info | {"pending_update_count": len(self.pending)} | self._last_error

    async def stop_posting(self):
        if poster := self._poster:
            self._poster = None
            poster.cancel()
            await asyncio.wait([poster])

    async def _post_forever(self, url, secret):
        headers = {"X-Telegram-Bot-Api-Secret-Token": secret} if secret else {}
        async with aiohttp.ClientSession(headers=headers) as session:
            while True:
                while not self.pending:
                    self._arrived.clear()
                    await self._arrived.wait()
                if error := await self._post(session, url):
                    now = int(time.time())
                    self._last_error = {"last_error_date": now, "last_error_message": error}
                    await pace(WEBHOOK_RETRY_SECONDS)
                else:
                    self.pending.popleft()
                self._notify()

    async def _post(self, session, url):
        try:
            async with session.post(url, json=self.pending[0], allow_redirects=False) as answer:
                if 200 <= answer.status < 300:
                    return None
                return f"Wrong response from the webhook: {answer.status} {answer.reason}"
        except (aiohttp.ClientError, TimeoutError):
            return "Connection refused"
