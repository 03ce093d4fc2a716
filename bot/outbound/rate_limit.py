"""Keeps within Telegram's rate limits. It counts with timers, so a clock step cannot stall it."""

import asyncio
import math
from collections.abc import Callable
from weakref import WeakValueDictionary

from wakeful.core.clock import Alarm, Clock
from wakeful.scheduler.addresses import Chat

CHAT_BURST = 4
GROUP_PER_MINUTE = 20
_MINUTE_SECS = 61  # Telegram counts from a message's arrival, which is a little later


class _Allowance:
    """Permits that come back some time after their use, given how many are in use."""

    def __init__(self, clock: Clock, permits: int, delay: Callable[[int], float]) -> None:
        self._clock = clock
        self._permits = asyncio.Semaphore(permits)
        self._delay = delay
        self._returns: dict[object, Alarm] = {}

    async def take(self) -> None:
        await self._permits.acquire()
        permit, delay = object(), self._delay(len(self._returns) + 1)
        self._returns[permit] = self._clock.call_later(delay, lambda: self._give_back(permit))

    def give_back_latest(self) -> None:
        if self._returns:
            self._give_back(next(reversed(self._returns)))

    def _give_back(self, permit: object) -> None:
        self._returns.pop(permit).cancel()
        self._permits.release()


class RateLimiter:
    def __init__(self, clock: Clock, per_second: Callable[[], float]) -> None:
        self._clock = clock
        self._per_second = per_second
        # Only its timers keep an allowance alive, so an idle chat costs nothing.
        self._allowances = WeakValueDictionary[tuple[str, float], _Allowance]()

    async def wait_for_turn(self, chat_id: int) -> None:
        await self._take(("chat", chat_id), CHAT_BURST, lambda in_use: in_use)
        if Chat(chat_id).is_group:
            await self._take(("group", chat_id), GROUP_PER_MINUTE, lambda _: _MINUTE_SECS)
        rate = self._per_second()
        await self._take(("all", rate), math.ceil(rate), lambda _: math.ceil(rate) / rate)

    def forget_turn(self, chat_id: int) -> None:
        """For an attempt that an outage stopped. A group's minute would be spent on such tries."""
        if allowance := self._allowances.get(("group", chat_id)):
            allowance.give_back_latest()

    async def _take(
        self, key: tuple[str, float], permits: int, delay: Callable[[int], float]
    ) -> None:
        await self._allowances.setdefault(key, _Allowance(self._clock, permits, delay)).take()
