"""Everything that Wakeful says is stored here first. The dispatcher takes it from there."""

import json
from collections.abc import Sequence
from datetime import datetime, timedelta

from tortoise.expressions import Q, Subquery

from wakeful.core.context import Context
from wakeful.core.db.fields import storable_text
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError, PermanentError, TransientError
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.scheduler import queries
from wakeful.scheduler.addresses import WEB, Chat, Destination
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.tables import Delivery, DeliveryErrorCode, DeliveryStatus, Run, Status

_PENDING = DeliveryStatus.PENDING.value
# Said this way, it keeps SQLite from walking all that is pending instead of one job's or run's.
_IS_PENDING = Q(status__not_in=[status.value for status in DeliveryStatus if status != _PENDING])
_REPEATED_COLUMNS = (
    "run_id",
    "job_id",
    "follows_job",
    "destination",
    "lane",
    "title",
    "text",
    "markdown",
    "buttons_json",
    "nag_secs",
    "nags_left",
)
_GONE = "That reminder is no longer on record."
_READER_REMOVED = "They are no longer allowed to use this bot."
_AUTHOR_REMOVED = "Its author is no longer allowed to use this bot."


class ChatNotStartedError(PermanentError):
    """A sender's refusal that ends when someone opens the chat; see `Outbox.send_again`."""


class OutageError(TransientError):
    """A sender's failure that every chat shares, and that ends for all of them at once."""


class Outbox:
    """Each method joins the caller's transaction, if there is one."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._db = context.db

    def draft(
        self,
        destination: Destination,
        text: str,
        *,
        markdown: bool = False,
        buttons: Sequence[Button] = (),
        run_id: int | None = None,
        job_id: int | None = None,
        key: str | None = None,
        file: str | None = None,
    ) -> Delivery:
        """A delivery for `add`. Of several with one key, only the first is kept."""
        return Delivery(
            destination=destination,
            lane=destination.lane,
            text=self._context.secrets.mask(text),
            markdown=markdown,
            buttons_json=json.dumps(buttons),
            run_id=run_id,
            job_id=job_id,
            key=key and storable_text(key),  # It may quote a file's name.
            file=file,
            release_at=self._context.clock.now(),
        )

    async def add(self, deliveries: Sequence[Delivery]) -> None:
        if deliveries:
            async with self._db.transaction(Topic.OUTBOX):
                await self._db.insert(deliveries)

    async def post(
        self,
        destination: Destination,
        text: str,
        buttons: Sequence[Button] = (),
        *,
        run_id: int | None = None,
        key: str | None = None,
    ) -> None:
        """Send plain text."""
        await self.add([self.draft(destination, text, buttons=buttons, run_id=run_id, key=key)])

    async def tell(
        self, person_id: int, text: str, buttons: Sequence[Button] = (), *, key: str | None = None
    ) -> None:
        """A notice for a person's own chat. The owner gets those of someone who was removed."""
        person = self._context.people.find(person_id) or self._context.people.owner
        destination = WEB if person.id == UNPAIRED_OWNER else Chat(person.id).destination
        await self.post(destination, text, buttons, key=key)

    async def tell_owner(
        self, text: str, buttons: Sequence[Button] = (), *, key: str | None = None
    ) -> None:
        await self.tell(self._context.people.owner.id, text, buttons, key=key)

    async def mark_done(self, run_id: int, destination: Destination) -> None:
        """Record that a reminder sent there was dealt with, and stop its repeats."""
        async with self._db.transaction():
            reminder, now = await self._reminder(run_id, destination), self._context.clock.now()
            await Delivery.filter(id=reminder.id).update(done_at=now)
            await Run.filter(id=run_id, done_at=None).update(done_at=now)

    async def snooze(self, run_id: int, destination: Destination, delay: timedelta) -> bool:
        """Send a reminder again after the delay, in place of its repeats.

        False if it is done in that chat. Each chat answers for itself.
        """
        async with self._db.transaction():
            reminder = await self._reminder(run_id, destination)
            run = await Run.get_or_none(id=run_id)
            if run is None or reminder.done_at:
                return False
            again = repeat_of(reminder, self._context.clock.now() + delay)
            again.follows_job = run.job_id
            await self.add([again])
        return True

    async def stop_following(self, job_id: int) -> None:
        """Cancel the nags and snoozes of a job's reminders."""
        await self._stop_repeats(Q(follows_job=job_id))

    async def withdraw(self, run_id: int) -> None:
        """Cancel whatever a run has yet to send."""
        await self._cancel(Q(run_id=run_id))

    async def withdraw_from(self, run_id: int, lane: str) -> None:
        await self._cancel(Q(run_id=run_id, lane=lane))

    async def withdraw_results(self, job_id: int, reason: str) -> None:
        """Cancel whatever a job has yet to send. A run that is under way still has its say."""
        under_way = Run.filter(job_id=job_id, status=Status.RUNNING.value)
        running = [row["id"] for row in await under_way.values("id")]
        await self._cancel(Q(job_id=job_id, status=_PENDING, run_id__not_in=running), reason)

    async def withdraw_from_removed_people(self) -> None:
        """Cancel what waits for them, and what their jobs have yet to send to others."""
        for lane in await self._db.walk(queries.NEXT_WAITING_LANE, after=""):
            if self._is_removed(Destination(lane)):
                await self._cancel(Q(lane=lane), _READER_REMOVED)
        for author in await self._db.walk(queries.NEXT_RUN_AUTHOR, after=-1):
            if not self._context.people.find(author):
                theirs = Subquery(Run.filter(author=author).values("id"))
                await self._cancel(Q(run_id__in=theirs), _AUTHOR_REMOVED)

    def check_reader(self, delivery: Delivery) -> None:
        """Its reader may have been removed a moment ago, or while Wakeful was stopped."""
        if delivery.run_id and self._is_removed(delivery.destination):
            raise PermanentError(_READER_REMOVED)

    async def send_again(self, destination: Destination) -> None:
        """Queue what could not be sent before the chat was opened, each once and without nags."""
        lane = destination.lane
        refused = Delivery.filter(
            status=DeliveryStatus.FAILED.value,
            lane=lane,
            error_code=DeliveryErrorCode.NOT_STARTED.value,
        )
        # The notice that this very chat cannot be reached is no longer true.
        still_true = Q(key__isnull=True) | ~Q(key__startswith=refusal_key(lane))
        async with self._db.transaction(Topic.OUTBOX):
            await refused.filter(still_true).update(
                status=_PENDING, error=None, error_code=None, settled_at=None, nags_left=0
            )

    async def of_runs(self, run_ids: Sequence[int]) -> list[Delivery]:
        return await Delivery.filter(run_id__in=run_ids).order_by("id")

    async def is_held(self, destination: Destination) -> bool:
        """Whether a delivery there is waiting out a rate limit or an outage."""
        now = self._context.clock.now()
        return await Delivery.exists(lane=destination.lane, status=_PENDING, retry_at__gt=now)

    async def has_written_to(self, destination: Destination) -> bool:
        """Whether any message that is still kept was for its chat."""
        return await Delivery.exists(lane=destination.lane)

    async def count_waiting(self, destination: Destination | None = None) -> int:
        """How many deliveries, there or anywhere, should have gone out by now."""
        waiting = Delivery.filter(status=_PENDING, release_at__lte=self._context.clock.now())
        return await (waiting.filter(lane=destination.lane) if destination else waiting).count()

    async def waiting_files(self) -> list[str]:
        """The files that deliveries have yet to send, relative to the home."""
        waiting = await Delivery.filter(status=_PENDING, file__isnull=False)
        return [delivery.file for delivery in waiting if delivery.file]

    def _is_removed(self, destination: Destination) -> bool:
        chat = destination.chat
        return bool(chat and not chat.is_group and not self._context.people.find(chat.id))

    async def _reminder(self, run_id: int, destination: Destination) -> Delivery:
        """The first delivery of a run to that chat. Its pending repeats are cancelled."""
        lane = destination.lane
        first = await Delivery.filter(run_id=run_id, lane=lane).order_by("id").first()
        if first is None:
            raise NotFoundError(_GONE)
        await self._stop_repeats(Q(run_id=run_id, lane=lane))
        return first

    async def _stop_repeats(self, which: Q) -> None:
        """A reminder that has not gone out yet still does, once."""
        async with self._db.transaction():
            await self._cancel(which & Q(is_repeat=True))
            await Delivery.filter(which, _IS_PENDING).update(nags_left=0)

    async def _cancel(self, which: Q, reason: str | None = None) -> None:
        async with self._db.transaction():
            await Delivery.filter(which, _IS_PENDING).update(
                status=DeliveryStatus.CANCELLED.value,
                error=reason,
                error_code=None,
                follows_job=None,
                nags_left=0,
                retry_at=None,
                settled_at=self._context.clock.now(),
            )


def refusal_key(lane: str) -> str:
    """How the key of a notice about a refusal in that lane starts."""
    return f"refused:{lane[:200]}/"


def repeat_of(delivery: Delivery, at: datetime) -> Delivery:
    same = {name: getattr(delivery, name) for name in _REPEATED_COLUMNS}
    return Delivery(is_repeat=True, release_at=at, **same)
