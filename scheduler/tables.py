"""The scheduler's tables. History has no foreign keys, because it outlives its job."""

import json
from contextlib import suppress
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from tortoise import fields

from wakeful.core.db.fields import CharField, Instant, IntField, Table, Text
from wakeful.core.errors import UserError
from wakeful.scheduler.addresses import Destination, SessionId, SessionKind
from wakeful.scheduler.jobs.spec import JobSpec, is_reserved, read_stored
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.request import CONVERSATION_CAUSES, RunRequest
from wakeful.scheduler.runs.usage import Usage
from wakeful.scheduler.schedules.base import Trigger
from wakeful.scheduler.schedules.overrides import (
    OverriddenTrigger,
    Overrides,
    StartingTrigger,
    read_overrides,
)


class Status(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"


ACTIVE = (Status.QUEUED, Status.RUNNING)


class DeliveryStatus(StrEnum):
    PENDING = "pending"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"
    MERGED = "merged"
    """It waited long, and a later one with the same text stands for it."""


class PauseKind(StrEnum):
    """Why a job is paused, which decides what may resume it."""

    MANUAL = "manual"
    FAILING = "failing"
    AUTHOR_REMOVED = "author_removed"
    OUT_OF_REACH = "out_of_reach"
    """Its workspace, or the folder of its file, is gone or cannot be read."""
    FILE_DISABLED = "file_disabled"
    AWAITS_APPROVAL = "awaits_approval"


class DeliveryErrorCode(StrEnum):
    """Why the last attempt at a delivery did not succeed."""

    UNAVAILABLE = "unavailable"
    OUTAGE = "outage"
    """No chat can be reached. It is tried again as soon as another delivery gets through."""
    NOT_STARTED = "not_started"
    """The chat has not been opened with the bot. Once it is, the delivery is sent again."""
    REFUSED = "refused"


def _text_of(kind: type[str], *, null: bool = False) -> Text[Any]:
    """A text column whose values are read as this type."""
    column = Text[Any](null=null)
    column.field_type = kind
    return column


class Job(Table):
    id = fields.BigIntField(primary_key=True)
    author = fields.BigIntField()
    name = CharField(max_length=200)
    definition: Text[str] = Text()
    previous: Text[str | None] = Text(null=True)  # What Undo restores.
    revision = IntField(default=1)
    created_at: Instant[datetime] = Instant()

    origin: Text[SessionId | None] = _text_of(SessionId, null=True)
    source = CharField(max_length=1000, null=True, unique=True)  # The file that defines it.
    source_digest: Text[str | None] = Text(null=True)
    grant: Text[str] = Text(default="")  # The author's tools when it was saved.
    approved = fields.BooleanField(default=False)
    wakes: Text[SessionId | None] = _text_of(SessionId, null=True)  # What a wake-up continues.
    depth = IntField(default=0)
    ancestors_text: Text[str | None] = Text(null=True)  # The runs that led to a wake-up.
    untrusted = fields.BooleanField(null=True)  # Of a wake-up: outside text may have dictated it.
    named_hosts: Text[str | None] = Text(null=True)  # Of a wake-up: those that its person named.
    addressed_at: Instant[datetime | None] = Instant(null=True)  # When an edit sent it to all.

    enabled = fields.BooleanField(default=True)
    pause_kind = CharField(max_length=24, null=True)  # A `PauseKind`, while it is paused.
    paused_reason: Text[str | None] = Text(null=True)  # The same in words, for people.
    paused_until: Instant[datetime | None] = Instant(null=True)  # It then resumes by itself.
    invalid: Text[str | None] = Text(null=True)  # Why its definition cannot be used.
    zone = CharField(max_length=64, default="UTC")
    follows_author = fields.BooleanField(default=True)  # Whether `zone` is its author's.
    at_clock_time = fields.BooleanField(default=False)  # A one-shot that moves with the zone.
    is_countdown = fields.BooleanField(null=True)  # A one-shot that was given as a delay.
    said_as: Text[str | None] = Text(null=True)  # Its time in words, until the zone is known.
    anchor: Instant[datetime] = Instant()  # When its schedule was set.
    done_at: Instant[datetime | None] = Instant(null=True)  # For a schedule that waits for Done.
    overrides_json: Text[str | None] = Text(null=True)
    passed_until: Instant[datetime | None] = Instant(null=True)  # Its slots came in another zone.
    next_run_at: Instant[datetime | None] = Instant(null=True)
    due_at: Instant[datetime | None] = Instant(null=True, db_index=True)  # When the timer acts.
    event_type = CharField(max_length=200, null=True, db_index=True)
    fired_at: Instant[datetime | None] = Instant(null=True)
    runs_made = fields.BigIntField(default=0)
    run_secs = fields.FloatField(null=True)

    last_status: Text[str | None] = Text(null=True)
    last_error: Text[str | None] = Text(null=True)
    permanent_failures = IntField(default=0)
    announced_error: Text[str | None] = Text(null=True)
    announced_at: Instant[datetime | None] = Instant(null=True)
    last_seen: Text[str | None] = Text(null=True)  # What its page check saw.

    class Meta:
        table = "jobs"
        unique_together = (("author", "name"),)
        indexes = (("name",), ("author", "follows_author", "zone"))

    @property
    def spec(self) -> JobSpec:
        """Raises `UserError` for a job that is `invalid`; `readable_spec` does not."""
        return read_stored(self.definition)

    @property
    def readable_spec(self) -> JobSpec | None:
        try:
            return self.spec
        except UserError:
            return None

    @property
    def problem(self) -> str | None:
        """Why it cannot run, also before the timer has come upon it."""
        return self.invalid or (None if self.readable_spec else "Its definition cannot be read.")

    @property
    def audience_chosen_at(self) -> datetime | None:
        """None if no person chose it for this job, as for a wake-up or the heartbeat."""
        if self.wakes or is_reserved(self.name):
            return None
        return self.addressed_at or self.created_at

    @property
    def lane(self) -> str:
        return f"job:{self.id}"

    @property
    def ancestors(self) -> tuple[int, ...]:
        return tuple(map(int, (self.ancestors_text or "").split()))

    @property
    def tz(self) -> ZoneInfo:
        return ZoneInfo(self.zone)

    @property
    def is_held_in_zone(self) -> bool:
        """It names no zone, yet stayed in one when its author travelled."""
        spec = self.readable_spec
        return not self.follows_author and spec is not None and spec.timezone is None

    @property
    def overrides(self) -> Overrides:
        return read_overrides(self.overrides_json)

    @property
    def counts_from(self) -> datetime:
        return self.spec.anchor(self.tz, self.anchor, self.done_at)

    @property
    def trigger(self) -> Trigger:
        trigger = self.spec.trigger(self.tz, self.counts_from)
        if self.passed_until:
            trigger = StartingTrigger(trigger, self.passed_until + timedelta.resolution)
        return OverriddenTrigger(trigger, self.overrides) if self.overrides_json else trigger

    @property
    def has_ended(self) -> bool:
        return self.enabled and not (self.next_run_at or self.event_type or self.invalid)


class BulkChange(Table):
    """What Undo needs for a change to many jobs."""

    id = fields.BigIntField(primary_key=True)
    author = fields.BigIntField()
    made_at: Instant[datetime] = Instant()
    details_json: Text[str] = Text()

    class Meta:
        table = "bulk_changes"


class Run(Table):
    id = fields.BigIntField(primary_key=True)
    job_id = fields.BigIntField(null=True)
    job_name = CharField(max_length=200)
    author = fields.BigIntField()
    cause = CharField(max_length=16)
    order_json: Text[str] = Text()
    scheduled_for: Instant[datetime] = Instant()
    slot: Instant[datetime | None] = Instant(null=True)  # Set only when a trigger named the time.
    slots = IntField(default=1)  # How many slots, up to `slot`, this record accounts for.

    status = CharField(max_length=16, default=Status.QUEUED.value)
    reason: Text[str | None] = Text(null=True)
    ready_at: Instant[datetime | None] = Instant(null=True)  # Set only while it is queued.
    lane = CharField(max_length=200, null=True)  # Active runs of one lane take turns.
    limited = fields.BooleanField(default=True)  # Whether `max_concurrent_runs` applies.
    worker = IntField(default=0)
    claims = IntField(default=0)  # Only the holder of the latest claim may write.
    attempts = IntField(default=0)
    failures = IntField(default=0)
    interruptions = IntField(default=0)  # Stops of its process since it last got anywhere.
    descendants = IntField(null=True)  # The tasks and wake-ups that came of it, at any remove.
    progress_json: Text[str] = Text(default="{}")
    started_at: Instant[datetime | None] = Instant(null=True)
    finished_at: Instant[datetime | None] = Instant(null=True, db_index=True)

    summary: Text[str | None] = Text(null=True)
    has_news = fields.BooleanField(default=False)
    done_at: Instant[datetime | None] = Instant(null=True)
    report_due = fields.BooleanField(default=False, db_index=True)
    input_tokens = fields.BigIntField(default=0)
    output_tokens = fields.BigIntField(default=0)
    cached_tokens = fields.BigIntField(default=0)
    cost_usd = fields.FloatField(default=0.0)

    class Meta:
        table = "runs"
        unique_together = (("job_id", "slot"),)
        # Of two that fit a query equally, SQLite takes the later, so the broad ones come first.
        indexes = (
            ("author", "id"),
            ("status", "id"),
            ("job_name", "status", "id"),
            ("job_name", "id"),
            ("job_id", "status", "id"),
            ("job_id", "id"),
            ("lane", "id"),
            ("limited", "author", "ready_at", "id"),
            ("limited", "ready_at", "id"),
        )

    @cached_property
    def request(self) -> RunRequest:
        return RunRequest.parse_json(self.order_json)

    @cached_property
    def checkpoint(self) -> Checkpoint:
        return Checkpoint.parse_json(self.progress_json)

    @property
    def session_id(self) -> SessionId:
        with suppress(UserError):  # A run whose request is damaged is still listed.
            if self.request.session:
                return self.request.session
            if self.job_id and self.request.action.session_mode == "persistent":
                return SessionId.of(SessionKind.JOB, self.job_id)
        return SessionId.of(SessionKind.RUN, self.id)

    @property
    def sends_event(self) -> bool:
        """What continues a conversation, as a wake-up does, stays in it."""
        return self.cause not in CONVERSATION_CAUSES and not self.request.session

    @property
    def reports_for(self) -> int | None:
        """The job whose result it gives, unless it continues a conversation."""
        return self.job_id if self.sends_event else None

    @property
    def usage(self) -> Usage:
        return Usage(**{name: getattr(self, name) for name in Usage.model_fields})

    @property
    def is_active(self) -> bool:
        return self.status in ACTIVE


class Delivery(Table):
    id = fields.BigIntField(primary_key=True)
    key = CharField(max_length=300, null=True, unique=True)  # A repeated key is ignored.
    run_id = fields.BigIntField(null=True, db_index=True)
    job_id = fields.BigIntField(null=True)  # Whose result it is. An answer or a notice has none.
    # Whose next run ends its repeats. Set only while it is pending.
    follows_job = fields.BigIntField(null=True, db_index=True)
    is_repeat = fields.BooleanField(default=False)  # A nag or a snooze.
    destination: Text[Destination] = _text_of(Destination)
    lane = CharField(max_length=2100)  # Pending deliveries of one lane go out in order.

    title: Text[str | None] = Text(null=True)
    text: Text[str] = Text()
    markdown = fields.BooleanField(default=False)
    buttons_json: Text[str] = Text(default="[]")
    file: Text[str | None] = Text(null=True)
    due_at: Instant[datetime | None] = Instant(null=True)
    late_after: Instant[datetime | None] = Instant(null=True)  # Its title then gives `due_at`.
    nag_secs = fields.FloatField(null=True)
    nags_left = IntField(default=0)
    done_at: Instant[datetime | None] = Instant(null=True)  # On the first of a run to a chat.
    missed = fields.BigIntField(null=True)  # How many earlier ones were merged into it.
    missed_since: Instant[datetime | None] = Instant(null=True)

    status = CharField(max_length=16, default=DeliveryStatus.PENDING.value)
    release_at: Instant[datetime] = Instant()  # Until then it is held, and others pass it.
    retry_at: Instant[datetime | None] = Instant(null=True, db_index=True)  # Its lane waits too.
    attempts = IntField(default=0)
    parts_sent = IntField(default=0)
    error_code = CharField(max_length=24, null=True)  # A `DeliveryErrorCode`.
    error: Text[str | None] = Text(null=True)
    settled_at: Instant[datetime | None] = Instant(null=True, db_index=True)

    class Meta:
        table = "deliveries"
        indexes = (
            ("status", "release_at", "id"),
            ("status", "lane", "release_at", "id"),
            ("job_id", "status", "lane", "release_at", "id"),
        )

    @property
    def waits_since(self) -> datetime:
        return self.missed_since or self.release_at

    @property
    def buttons(self) -> list[Button]:
        return [Button(*pair) for pair in json.loads(self.buttons_json)]


class Event(Table):
    id = fields.BigIntField(primary_key=True)
    event_id = CharField(max_length=300, unique=True)
    event_type = CharField(max_length=200)
    source = CharField(max_length=200)
    timestamp: Instant[datetime] = Instant()
    payload_json: Text[str] = Text()
    received_at: Instant[datetime] = Instant(db_index=True)
    followers = IntField(default=0)  # For a chain's first event: runs after its own.

    class Meta:
        table = "events"
        indexes = (("event_type", "id"),)


class HeldEvent(Table):
    """An event that matched a job and is not yet part of a run."""

    id = fields.BigIntField(primary_key=True)
    job_id = fields.BigIntField()
    event_json: Text[str] = Text()
    depth = IntField(default=0)
    chain_json: Text[str | None] = Text(null=True)
    held_at: Instant[datetime] = Instant()

    class Meta:
        table = "held_events"
        indexes = (("job_id", "id"),)
