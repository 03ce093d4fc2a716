"""The cluster on PostgreSQL. A process is alive for as long as one session holds its lock.

The server ends that session when it falls silent, so a frozen process counts as gone. These
timings race the server's own, so they use the event loop's clock and not the injected one.
"""

import asyncio
import math
import secrets
from collections.abc import Awaitable, Callable, Collection, Coroutine, Generator
from contextlib import suppress
from typing import Any
from weakref import WeakSet

from tortoise import connections

from wakeful.core.db import postgres
from wakeful.core.db.backend import StorageError
from wakeful.core.db.postgres import DRIVER_ERRORS, DUTY_LOCKS, Session
from wakeful.core.db.signals import Signals, Topic

_LEADER_LOCK, _SERVER_LOCK = (DUTY_LOCKS, 2), (DUTY_LOCKS, 3)
_WORKERS = DUTY_LOCKS + 1
_CHANNEL = "wakeful"

BEAT_SECS = 1.0
LEASE_SECS = 6.0
"""Less than `SILENCE_SECS`: a leader stops before the server can hand its lock to another."""
SETTLE_SECS = 3.0
"""After an outage the others get this long to return, before their work is taken from them."""


class _Fenced(Coroutine[Any, Any, None]):
    """Work that is cancelled at the first of its steps that is not admitted.

    A timer is too late for this. After a thaw the loop first runs every task that was ready, and
    what those make ready, and each of them may be about to write a message to its socket.
    """

    def __init__(self, work: Coroutine[Any, Any, None], admit_step: Callable[[], bool]) -> None:
        self._work = work
        self._admit_step = admit_step
        self._is_cancelled = False

    def send(self, value: Any) -> Any:
        if self._is_cancelled or self._admit_step():
            return self._work.send(value)
        self._is_cancelled = True  # It may take further steps to tidy up.
        return self._work.throw(asyncio.CancelledError())

    def throw(self, *error: Any) -> Any:
        return self._work.throw(*error)

    def close(self) -> None:
        self._work.close()

    def __await__(self) -> Generator[Any, None, None]:
        raise TypeError("Fenced work needs a task of its own.")


class AdvisoryLocks:
    departure_check_secs = 2.0

    def __init__(self, url: str, signals: Signals) -> None:
        self.worker = secrets.randbits(31)
        self._url = url
        self._signals = signals
        self._session: Session | None = None
        self._settled_at = 0.0
        self._beat_now = asyncio.Event()
        self._wants_to_lead = self._is_listed_as_server = False
        self._leading = asyncio.Event()
        self._duty: asyncio.Future[None] | None = None
        self._lease: asyncio.TimerHandle | None = None
        self._fenced: WeakSet[asyncio.Task[Any]] = WeakSet()

    async def join(self) -> bool:
        with postgres.explained():
            await self._open_session()
        return True

    async def leave(self) -> None:
        if self._lease:
            self._lease.cancel()
        self._close_session()

    async def has_server(self) -> bool:
        return _SERVER_LOCK[1] in await self._held(DUTY_LOCKS)

    async def tell(self, topics: Collection[str]) -> None:
        with suppress(StorageError):
            await connections.get("postgres").execute_query(
                "SELECT pg_notify($1, $2)", [_CHANNEL, " ".join([str(self.worker), *topics])]
            )

    async def watch(self) -> None:
        while True:
            self._beat_now.clear()
            try:
                await self._beat()
            except DRIVER_ERRORS as error:
                self._lose_session(str(error) or "no answer")
            with suppress(TimeoutError):
                async with asyncio.timeout(BEAT_SECS):
                    await self._beat_now.wait()

    async def lead(self, duty: Callable[[], Awaitable[None]]) -> None:
        self._wants_to_lead = True
        self._beat_now.set()
        while True:
            await self._leading.wait()
            if not self._leading.is_set():  # It was won and lost before this task woke.
                continue
            _log().info("leading", worker=self.worker)
            self._duty = asyncio.ensure_future(duty())
            try:
                return await self._duty
            except* asyncio.CancelledError:
                pass
            except* StorageError as errors:  # The outage reached the duty before it reached us.
                self._lose_session(str(errors.exceptions[0]))
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError

    def fenced(self, work: Coroutine[Any, Any, None]) -> Coroutine[Any, Any, None]:
        return _Fenced(work, self._admit_step)

    async def departed(self, workers: Collection[int]) -> set[int]:
        alive = await self._held(_WORKERS)
        is_cut_off = self._session is not None and self.worker not in alive
        return set() if is_cut_off or _now() < self._settled_at else set(workers) - alive

    async def _beat(self) -> None:
        session = self._session or await self._rejoin()
        asked_at = _now()
        await postgres.end_stalled(session)
        if self._wants_to_lead and not self._is_listed_as_server:
            await session.execute("SELECT pg_advisory_lock_shared($1, $2)", *_SERVER_LOCK)
            self._is_listed_as_server = True
        may_lead = self._wants_to_lead and asked_at >= self._settled_at
        leads = self._leading.is_set() or (
            may_lead
            and await session.fetchval("SELECT pg_try_advisory_lock($1, $2)", *_LEADER_LOCK)
        )
        if leads and session is self._session:
            self._renew_lease(asked_at + LEASE_SECS)

    def _renew_lease(self, until: float) -> None:
        if self._lease:
            self._lease.cancel()
        if until <= _now():  # The process was frozen while it waited for the answer.
            self._lapse()
            return
        self._lease = asyncio.get_running_loop().call_at(until, self._lapse)
        self._leading.set()

    def _admit_step(self) -> bool:
        if task := asyncio.current_task():
            self._fenced.add(task)  # So that a lapse also ends its waits.
        return self._lease is None or _now() < self._lease.when()

    def _lapse(self) -> None:
        for task in self._fenced:
            task.cancel()
        if self._leading.is_set():
            self._lose_session("this process was stalled or cut off")

    async def _open_session(self) -> Session:
        session = await postgres.connect(self._url, must_keep_talking=True)
        try:
            await session.execute("SELECT pg_advisory_lock($1, $2)", _WORKERS, self.worker)
            await session.add_listener(_CHANNEL, self._hear)
        except BaseException:
            session.terminate()
            raise
        session.add_termination_listener(self._notice_closing)
        self._session = session
        return session

    async def _rejoin(self) -> Session:
        session = await self._open_session()
        _log().info("PostgreSQL is back")
        self._settled_at = _now() + SETTLE_SECS
        self._signals.emit(Topic)  # Whatever was told meanwhile is lost.
        return session

    def _notice_closing(self, session: object) -> None:
        if session is self._session:
            self._lose_session("the connection was closed")

    def _lose_session(self, cause: str) -> None:
        if self._session:
            _log().warning("lost PostgreSQL; trying again", error=cause)
        self._settled_at = math.inf
        self._close_session()

    def _close_session(self) -> None:
        self._leading.clear()
        self._is_listed_as_server = False
        duty, session, self._duty, self._session = self._duty, self._session, None, None
        if duty:
            duty.cancel()
        if session:
            session.terminate()

    def _hear(self, _session: object, _process: int, _channel: str, payload: object) -> None:
        sender, *topics = str(payload).split(" ")
        if sender != str(self.worker):
            self._signals.emit(topics)

    async def _held(self, kind: int) -> set[int]:
        rows = await connections.get("postgres").execute_query_dict(
            """SELECT objid FROM pg_locks
               WHERE locktype = 'advisory' AND granted AND classid = $1
                 AND database = (SELECT oid FROM pg_database WHERE datname = current_database())""",
            [kind],
        )
        return {row["objid"] for row in rows}


def _log() -> Any:
    import structlog  # Only a server logs here, and a short command would pay for the import.

    return structlog.get_logger()


def _now() -> float:
    return asyncio.get_running_loop().time()
