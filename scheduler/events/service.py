"""Takes in events: stores each once, and hands it to the jobs that wait for its type."""

import asyncio
import json
from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple
from uuid import uuid4

from pydantic import ConfigDict, Field, field_validator
from pydantic.alias_generators import to_camel

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError, UserError
from wakeful.core.validation import StrictModel, has_more_values
from wakeful.scheduler import queries
from wakeful.scheduler.events import chains
from wakeful.scheduler.events.filters import passes, type_patterns
from wakeful.scheduler.events.holding import new_event_moves_release, plan_release
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.request import Chain, SeenEvent
from wakeful.scheduler.schedules.event import MAX_EVENT_TYPE_LENGTH
from wakeful.scheduler.tables import Event, HeldEvent, Job, Run

MAX_PAYLOAD_BYTES = 2_000_000
MAX_PAYLOAD_VALUES = 100_000
MAX_PAYLOAD_DEPTH = 64
_READ_ON_THE_LOOP_VALUES = 200
_TOO_DEEP = f"The payload is nested more than {MAX_PAYLOAD_DEPTH} levels deep."
_PRINTABLE = r"^[^\x00-\x1f]+$"


class NewEvent(StrictModel):
    model_config = ConfigDict(
        alias_generator=to_camel, validate_by_name=True, coerce_numbers_to_str=True
    )

    event_id: str = Field(default_factory=lambda: uuid4().hex, max_length=300, pattern=_PRINTABLE)
    event_type: str = Field(max_length=MAX_EVENT_TYPE_LENGTH, pattern=_PRINTABLE)
    source: str = Field("custom", max_length=200, pattern=_PRINTABLE)
    timestamp: datetime | None = None
    payload: Any = Field(default_factory=dict)

    @field_validator("timestamp")
    @classmethod
    def _in_utc(cls, moment: datetime | None) -> datetime | None:
        if moment and not 1970 <= moment.year < 3000:
            raise UserError("the year must be from 1970 to 2999")
        return moment and moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


class StoredEvent(NamedTuple):
    """A stored event, whose jobs may see it, and the run that sent it, if one did."""

    event: Event
    person_id: int
    run: Run | None = None
    verdicts: Mapping[str, bool] = {}
    """By a job's definition, whether the event passes its filters, where that is known already."""


class Events:
    def __init__(self, context: Context, outbox: Outbox) -> None:
        self._context = context
        self._db = context.db
        self._outbox = outbox

    async def ingest(self, event: NewEvent) -> bool:
        """Store an outside event for the owner's jobs. False if its id has been seen."""
        if has_more_values(event.payload, _READ_ON_THE_LOOP_VALUES):
            listeners = await self._waiting_for(event.event_type, lock=False)
            arrival = await asyncio.to_thread(self._read, event, listeners)
        else:
            arrival = self._read(event, ())
        async with self._db.transaction():
            is_new = await self._db.insert_new(arrival.event)
            if is_new:
                await self._hand_out([arrival])
        return is_new

    async def emit(self, runs: Sequence[Run]) -> None:
        """Store the events of these finished runs, in the caller's transaction."""
        rows = [self._row(event, event.payload) for event in map(_event_of, runs)]
        await self._db.insert(rows)
        await self._hand_out(
            [
                StoredEvent(row, run.author, run)
                for row, run in zip(rows, runs, strict=True)
                if run.request.depth + 1 < chains.LONGEST_CHAIN
            ]
        )

    async def page(
        self, *, event_type: str | None = None, before: int | None = None, limit: int = 50
    ) -> list[Event]:
        """The newest first."""
        events = Event.all() if event_type is None else Event.filter(event_type=event_type)
        events = events if before is None else events.filter(id__lt=before)
        return await events.order_by("-id").limit(limit)

    async def get(self, row_id: int) -> Event:
        event = await Event.get_or_none(id=row_id)
        if event is None:
            raise NotFoundError(f"Not found: there is no event {row_id}.")
        return event

    async def listeners_after(self, run: Run) -> list[Job]:
        """The jobs that may pass on what this run will answer."""
        waiting = await self._waiting_for(chains.SUCCEEDED, chains.FAILED, lock=False)
        own = [job for job in waiting if self._belongs_to(job, run.author)]
        return list(chains.passing_on(run, own))

    def _read(self, event: NewEvent, listeners: Sequence[Job]) -> StoredEvent:
        """The work that grows with the payload, done before a transaction makes others wait."""
        row = self._row(event, _checked(event.payload))
        payload = json.loads(row.payload_json) if listeners else None
        verdicts = {job.definition: _passes_filters(job, payload) for job in listeners}
        return StoredEvent(row, self._context.people.owner.id, verdicts=verdicts)

    def _row(self, event: NewEvent, payload: object) -> Event:
        now, masked = self._context.clock.now(), _masked(payload, self._context.secrets.mask, 0)
        return Event(
            event_id=event.event_id,
            event_type=event.event_type,
            source=event.source,
            timestamp=event.timestamp or now,
            payload_json=json.dumps(masked, ensure_ascii=False),
            received_at=now,
        )

    async def _hand_out(self, arrivals: Sequence[StoredEvent]) -> None:
        now, held = self._context.clock.now(), []
        jobs: dict[int, Job] = {}
        types = sorted({one.event.event_type for one in arrivals})
        waiting = {event_type: await self._waiting_for(event_type) for event_type in types}
        for event, person_id, run, verdicts in arrivals:
            if not (listeners := waiting[event.event_type]):
                continue
            shown = seen(event)
            takers = [
                job
                for job in listeners
                if self._listens(job, person_id)
                and (
                    verdicts[job.definition]
                    if job.definition in verdicts
                    else _passes_filters(job, shown.payload)
                )
            ]
            depth, chain_json = 0, None
            if run and takers:
                chain = chains.chain_through(run)
                takers = await self._within_bounds(takers, run, chain)
                depth, chain_json = run.request.depth + 1, chain.model_dump_json()
            text = shown.model_dump_json() if takers else ""
            jobs |= {job.id: job for job in takers}
            held += [
                HeldEvent(
                    job_id=job.id, event_json=text, depth=depth, chain_json=chain_json, held_at=now
                )
                for job in takers
            ]
        if held:
            await self._db.insert(held)
            moved = [job for job in jobs.values() if new_event_moves_release(job)]
            for job in moved:
                await plan_release(self._db, job, now)
            await self._db.save(moved, "due_at")
            self._db.signal(Topic.JOBS)

    async def _within_bounds(self, takers: list[Job], run: Run, chain: Chain) -> list[Job]:
        """Listeners that hear each other multiply, so a chain's first event counts its runs."""
        takers = [job for job in takers if chains.may_join(job, chain)]
        if not takers or chain.first_run == run.id:
            return takers
        counted = await self._db.query(
            queries.ADD_FOLLOWERS, event_id=chains.event_id_of(chain.first_run), more=len(takers)
        )
        if not counted or counted[0]["followers"] <= chains.MOST_FOLLOWERS:
            return takers
        await self._outbox.tell(
            run.author,
            f"I ended a chain of jobs at “{run.job_name}”: it had grown past "
            f"{chains.MOST_FOLLOWERS} runs. Give each job that waits for others a `job` filter.",
            key=f"chain:{run.author}:{self._context.clock.now():%F}",
        )
        return []

    async def _waiting_for(self, *event_types: str, lock: bool = True) -> list[Job]:
        names = [name for event_type in event_types for name in type_patterns(event_type)]
        query = queries.LOCK_LISTENERS if lock else queries.LISTENERS
        return await self._db.rows(Job, query, types=names)

    def _belongs_to(self, job: Job, person_id: int) -> bool:
        author, reader = self._context.people.find(job.author), self._context.people.find(person_id)
        return bool(author and reader and author.id == reader.id)

    def _listens(self, job: Job, person_id: int) -> bool:
        if not (self._belongs_to(job, person_id) and (spec := job.readable_spec)):
            return False
        return not (spec.starts_at and self._context.clock.now() < spec.starts_at)


def _passes_filters(job: Job, payload: object) -> bool:
    spec = job.readable_spec
    return bool(spec and spec.events and passes(spec.events.filters, payload))


def _event_of(run: Run) -> NewEvent:
    return NewEvent(
        event_id=chains.event_id_of(run.id),
        event_type=f"job.{run.status}",
        source="wakeful",
        payload=chains.payload_of(run),
    )


def seen(event: Event) -> SeenEvent:
    return SeenEvent(
        event_id=event.event_id,
        event_type=event.event_type,
        source=event.source,
        timestamp=event.timestamp,
        payload=json.loads(event.payload_json),
    )


def _checked(payload: object) -> object:
    """An outside payload as plain JSON values, within the limits."""
    try:
        encoded = json.dumps(payload, ensure_ascii=False, allow_nan=False).encode(errors="replace")
    except RecursionError:
        raise UserError(_TOO_DEEP) from None
    except (TypeError, ValueError) as error:
        raise UserError(f"The payload is not JSON: {error}.") from None
    if len(encoded) > MAX_PAYLOAD_BYTES:
        raise UserError(f"The payload is larger than {MAX_PAYLOAD_BYTES:,} bytes.")
    if has_more_values(payload, MAX_PAYLOAD_VALUES):
        raise UserError(f"The payload holds more than {MAX_PAYLOAD_VALUES:,} values.")
    return json.loads(encoded)


def _masked(value: object, mask: Callable[[str], str], depth: int) -> object:
    """Text by text: in the encoded whole, a secret may be escaped, or be part of a number."""
    if isinstance(value, str):
        return mask(value)
    if not isinstance(value, dict | list):
        return value
    if depth >= MAX_PAYLOAD_DEPTH:
        raise UserError(_TOO_DEEP)
    if isinstance(value, list):
        return [_masked(item, mask, depth + 1) for item in value]
    return {mask(key): _masked(item, mask, depth + 1) for key, item in value.items()}
