"""The web token, and the expiring passes that are signed with it.

A pass works on every process and ends when the token changes. Only a sign-out is stored.
"""

import hmac
from collections.abc import Callable, Mapping
from datetime import timedelta
from hashlib import sha256
from secrets import token_hex
from typing import Literal

from itsdangerous import BadSignature, Signer

from wakeful.core.clock import Clock
from wakeful.core.db.database import Database
from wakeful.core.db.signals import Topic
from wakeful.core.tables import Marker
from wakeful.web.settings import TOKEN_VARIABLE

Purpose = Literal["link", "cookie"]
LIFETIMES: dict[Purpose, timedelta] = {"link": timedelta(minutes=30), "cookie": timedelta(days=30)}
_SIGNED_OUT = "signed-out:"


def is_same(given: str, expected: str) -> bool:
    """Compare in constant time. As bytes, because a header may hold any character."""
    return hmac.compare_digest(given.encode(), expected.encode())


class Credentials:
    def __init__(self, env: Callable[[], Mapping[str, str]], clock: Clock, db: Database) -> None:
        self._db = db
        self._env = env
        self._clock = clock

    def is_token(self, text: str) -> bool:
        return bool(self._token) and is_same(text.strip(), self._token)

    def issue(self, purpose: Purpose) -> str:
        expiry = self._clock.now() + LIFETIMES[purpose]
        return self._signer(purpose).sign(f"{expiry.timestamp():.0f}-{token_hex(16)}").decode()

    async def is_valid(self, purpose: Purpose, text: str) -> bool:
        content = self._read(purpose, text)
        return content is not None and not await Marker.exists(name=_SIGNED_OUT + content)

    async def sign_out(self, cookie: str) -> None:
        """Refuse this cookie from now on, and forget those that expired a lifetime ago."""
        if (content := self._read("cookie", cookie)) is None:
            return
        long_ago = (self._clock.now() - LIFETIMES["cookie"]).timestamp()
        async with self._db.transaction(Topic.PEOPLE):
            names = [one.name for one in await Marker.filter(name__startswith=_SIGNED_OUT)]
            old = [name for name in names if _expiry(name.removeprefix(_SIGNED_OUT)) < long_ago]
            await Marker.filter(name__in=old).delete()
            await self._db.insert([Marker(name=_SIGNED_OUT + content)])

    def _read(self, purpose: Purpose, text: str) -> str | None:
        """What was signed, unless it has expired. A signature can be spelled in several ways."""
        try:
            content = self._signer(purpose).unsign(text).decode()
        except BadSignature:
            return None
        # One that was issued while the clock was far ahead must not last that much longer.
        left = _expiry(content) - self._clock.now().timestamp()
        is_current = self._token and 0 < left < 2 * LIFETIMES[purpose].total_seconds()
        return content if is_current else None

    @property
    def _token(self) -> str:
        return self._env().get(TOKEN_VARIABLE, "").strip()

    def _signer(self, purpose: Purpose) -> Signer:
        return Signer(self._token, salt=purpose, key_derivation="hmac", digest_method=sha256)


def _expiry(content: str) -> int:
    return int(content.partition("-")[0])
