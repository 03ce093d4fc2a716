"""The web token, and the expiring passes that are signed with it.

Nothing is stored, so a pass works on every process and ends when the token changes.
"""

import hmac
from collections.abc import Callable, Mapping
from datetime import timedelta
from hashlib import sha256
from typing import Literal

from itsdangerous import BadSignature, Signer

from wakeful.core.clock import Clock
from wakeful.web.settings import TOKEN_VARIABLE

Purpose = Literal["link", "cookie"]
LIFETIMES: dict[Purpose, timedelta] = {"link": timedelta(minutes=30), "cookie": timedelta(days=30)}


def is_same(given: str, expected: str) -> bool:
    """Compare in constant time. As bytes, because a header may hold any character."""
    return hmac.compare_digest(given.encode(), expected.encode())


class Credentials:
    def __init__(self, env: Callable[[], Mapping[str, str]], clock: Clock) -> None:
        self._env = env
        self._clock = clock

    def is_token(self, text: str) -> bool:
        return bool(self._token) and is_same(text.strip(), self._token)

    def issue(self, purpose: Purpose) -> str:
        expiry = self._clock.now() + LIFETIMES[purpose]
        return self._signer(purpose).sign(f"{expiry.timestamp():.0f}").decode()

    def is_valid(self, purpose: Purpose, text: str) -> bool:
        try:
            expiry = self._signer(purpose).unsign(text)
        except BadSignature:
            return False
        return bool(self._token) and self._clock.now().timestamp() < int(expiry)

    @property
    def _token(self) -> str:
        return self._env().get(TOKEN_VARIABLE, "").strip()

    def _signer(self, purpose: Purpose) -> Signer:
        return Signer(self._token, salt=purpose, key_derivation="hmac", digest_method=sha256)
