"""Sends what is in the outbox: one at a time within a lane, and for as long as it takes."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime, timedelta
from functools import partial

import structlog

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import PermanentError, UserError, WorkError
from wakeful.core.loops import fault_of, persist, repeat, stop
from wakeful.scheduler import queries
from wakeful.scheduler.addresses import WEB, Chat, DestinationKind
from wakeful.scheduler.outbox import backlog
from wakeful.scheduler.outbox.destinations import describe_destination
from wakeful.scheduler.outbox.results import title_now
from wakeful.scheduler.outbox.service import (
    ChatNotStartedError,
    OutageError,
    Outbox,
    refusal_key,
    repeat_of,
)
from wakeful.scheduler.runs import retries
from wakeful.scheduler.tables import Delivery, DeliveryErrorCode, DeliveryStatus, Run

log = structlog.get_logger()

Progress = Callable[[int], Awaitable[None]]
"""Saves how many parts of a delivery have been accepted, so that none is sent again."""
Send = Callable[[Delivery, Progress], Awaitable[None]]
"""Sends the parts from `parts_sent` on. Any error but a `TransientError` is final."""

_MOST_IN_FLIGHT = 64
_SAFETY_CHECK_SECS = 15
GRACE_SECS = 3
PROBE_EVERY = timedelta(seconds=1.5)
"""In an outage one chat is tried this often, and its success ends the others' wait."""


class Dispatcher:
    def __init__(
        self, context: Context, outbox: Outbox, senders: Mapping[DestinationKind, Send]
    ) -> None:
        self._context = context
        self._db = context.db
        self._clock = context.clock
        self._people = context.people
        self._outbox = outbox
        self._senders = senders
        self._in_flight: dict[asyncio.Task[None], Delivery] = {}
        self._recordings: dict[asyncio.Task[None], Delivery] = {}
        self._given_up: set[int] = set()
        """Deliveries whose outcome the database does not take. They must not be sent again."""
        self._has_begun_any = False
        self._next_probe: datetime | None = self._clock.now()
        """None once a chat has been reached. A start may fall in an outage."""
        self._wake = self._db.signals.listen(Topic.OUTBOX)

    async def run(self) -> None:
        try:
            await repeat(self.step, self._clock, self._wake, _SAFETY_CHECK_SECS)
        finally:
            # A send that is cut off would be repeated after the restart.
            await self.drain(GRACE_SECS)
            await stop(*self._in_flight)

    async def step(self, run_id: int | None = None) -> datetime | None:
        """Start the next delivery of each idle lane, or only those of one run."""
        now, busy = self._clock.now(), {*self._in_flight.values(), *self._recordings.values()}
        if len(busy) >= _MOST_IN_FLIGHT:
            return None
        heads = await self._db.rows(
            Delivery,
            queries.READY_DELIVERIES,
            now=now,
            overdue=now - backlog.PATIENCE,
            busy=[delivery.lane for delivery in busy],
            given_up=self._given_up,
            run_id=run_id,
            most=_MOST_IN_FLIGHT - len(busy),
        )
        for delivery in heads:
            task = self._db.spawn(self._db.cluster.fenced(self._deliver(delivery)))
            self._in_flight[task], self._has_begun_any = delivery, True
            task.add_done_callback(self._forget)
        return await self._db.instant(queries.NEXT_RELEASE, now=now)

    async def drain(self, seconds: float | None = None) -> bool:
        """Wait for the sends under way, and say whether there were any since the last call."""
        were_any, self._has_begun_any = self._has_begun_any or bool(self._in_flight), False
        if self._in_flight:
            await asyncio.wait(list(self._in_flight), timeout=seconds)
        return were_any

    async def close(self) -> None:
        """Give up on recording sends. Until then that goes on, also without the lead."""
        await stop(*self._recordings)

    def _forget(self, task: asyncio.Task[None]) -> None:
        self._in_flight.pop(task, None)
        self._recordings.pop(task, None)
        self._wake.set()

    async def _deliver(self, delivery: Delivery) -> None:
        error: Exception | None = None
        try:
            self._outbox.check_reader(delivery)
            if await backlog.merge_with_alike(self._db, delivery, self._clock.now()):
                return  # The next step finds the one that is left.
            if not delivery.parts_sent:
                delivery.title = title_now(delivery, self._people, self._clock.now())
            send = self._senders[delivery.destination.kind]
            await send(delivery, partial(self._save_progress, delivery))
        except (WorkError, UserError) as refusal:
            error = refusal
        except Exception as fault:
            log.exception("sender crashed", delivery=delivery.id)
            error = fault
        await self._record(delivery, partial(self._settle, delivery, error))

    async def _record(self, delivery: Delivery, write: Callable[[], Awaitable[None]]) -> None:
        """Store a send's outcome, even if cancelled. Otherwise it is resent after a restart."""
        recording = self._db.spawn(persist(write, self._clock))
        self._recordings[recording] = delivery
        recording.add_done_callback(self._forget)
        await asyncio.shield(recording)

    async def _save_progress(self, delivery: Delivery, parts_sent: int) -> None:
        async def save() -> None:
            async with self._db.transaction():
                # The title is fixed from here on, since it moves the cuts between the parts.
                await self._db.save([delivery], "parts_sent", "title", "late_after")

        delivery.parts_sent, delivery.late_after = parts_sent, None
        await self._record(delivery, save)

    async def _settle(self, delivery: Delivery, error: Exception | None) -> None:
        """Store the outcome with what follows from it or, if that cannot be stored, without."""
        if not (fault := await fault_of(self._settle_in_full(delivery, error))):
            return
        log.error("delivery could not be recorded", delivery=delivery.id, exc_info=fault)
        final = error and PermanentError("It could not be recorded. See the log.")
        if await fault_of(self._store_outcome(delivery, final, retry_at=None)):
            self._given_up.add(delivery.id)

    async def _settle_in_full(self, delivery: Delivery, error: Exception | None) -> None:
        now = self._clock.now()
        cause = self._context.secrets.mask(str(error))
        retry_at = retries.resend_at(delivery, error, now)
        if isinstance(error, OutageError) and self._takes_next_probe(now):
            retry_at = self._next_probe
        async with self._db.transaction():
            if not error and delivery.destination.chat and self._next_probe:
                self._next_probe = None
                await self._db.query(queries.END_OUTAGE, now=now)
            if error and not retry_at:
                await self._report_refusal(delivery, cause)
            nags_left = await self._store_outcome(delivery, error, retry_at)
            if nags_left and delivery.nag_secs and not error:
                nag = repeat_of(delivery, now + timedelta(seconds=delivery.nag_secs))
                nag.nags_left -= 1
                await self._outbox.add([nag])
        if error and not (retry_at and delivery.attempts):
            event = "delivery pending" if retry_at else "delivery failed"
            log.warning(event, delivery=delivery.id, error=cause)

    def _takes_next_probe(self, now: datetime) -> bool:
        if self._next_probe and now < self._next_probe <= now + PROBE_EVERY:
            return False
        self._next_probe = now + PROBE_EVERY
        return True

    async def _store_outcome(
        self, delivery: Delivery, error: Exception | None, retry_at: datetime | None
    ) -> int:
        """Returns the nags that are left now, since Done may have been pressed during the send."""
        status = DeliveryStatus.SENT
        if error:
            status = DeliveryStatus.PENDING if retry_at else DeliveryStatus.FAILED
        async with self._db.transaction():
            stored = await self._db.query(
                queries.SETTLE_DELIVERY,
                id=delivery.id,
                status=status,
                is_sent=error is None,
                error=error and self._context.secrets.mask(str(error)),
                error_code=error and _code_of(error, is_final=retry_at is None),
                retry_at=retry_at,
                settled_at=None if retry_at else self._clock.now(),
                follows_job=delivery.follows_job if retry_at else None,
            )
        return int(stored[0]["nags_left"]) if stored else 0

    async def _report_refusal(self, delivery: Delivery, cause: str) -> None:
        """It is told once, and again only after something has got through.

        The owner hears of a chat. Of a file or a webhook the job's author does, or a member could
        flood the owner with them.
        """
        is_for_owner = delivery.lane in (WEB, Chat(self._people.owner.id).destination)
        if is_for_owner and delivery.run_id is None:
            return  # A notice about a refused notice would be refused too.
        settled = (DeliveryStatus.SENT, DeliveryStatus.FAILED)
        before = [await self._last(delivery.lane, status) for status in settled]
        last = max(filter(None, before), key=lambda one: (one.release_at, one.id), default=None)
        if not (last and last.error == cause):
            where = describe_destination(delivery.destination, self._people)
            key = f"{refusal_key(delivery.lane)}{delivery.id}"
            notice = f"I could not deliver to {where}. {cause}"
            run = (
                None
                if delivery.destination.chat
                else await Run.get_or_none(id=delivery.run_id or 0)
            )
            author = self._people.find(run.author) if run else None
            await self._outbox.tell((author or self._people.owner).id, notice, key=key)

    async def _last(self, lane: str, status: DeliveryStatus) -> Delivery | None:
        return (
            await Delivery.filter(status=status.value, lane=lane)
            .order_by("-release_at", "-id")
            .first()
        )


def _code_of(error: Exception, *, is_final: bool) -> DeliveryErrorCode:
    if isinstance(error, ChatNotStartedError):
        return DeliveryErrorCode.NOT_STARTED
    if isinstance(error, OutageError):
        return DeliveryErrorCode.OUTAGE
    return DeliveryErrorCode.REFUSED if is_final else DeliveryErrorCode.UNAVAILABLE
