"""Jobs, runs and events as JSON, the same for tools, the CLI, HTTP and Python.

Each view is a plain dict. Its `TypedDict` is also its schema in the HTTP API.
"""

from collections.abc import Sequence
from typing import Annotated, Any, cast

from pydantic import WithJsonSchema, with_config
from typing_extensions import TypedDict

from wakeful.core.time.moments import iso
from wakeful.scheduler.events.service import seen
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Delivery, DeliveryStatus, Event, Job, Run, Status

IsoTime = Annotated[str, WithJsonSchema({"type": "string", "format": "date-time"})]
StatusName = Annotated[str, WithJsonSchema({"type": "string", "enum": list(map(str, Status))})]


class _JobFacts(TypedDict):
    """What a job reads back with, and a change cannot set."""

    id: int
    author: int
    origin: str | None
    source: str | None
    next_run_at: IsoTime | None
    runs_made: int
    paused_reason: str | None
    last_error: str | None
    last_status: StatusName | None
    warnings: list[str]


READ_ONLY_FIELDS = frozenset(_JobFacts.__annotations__)


@with_config(extra="allow")
class JobView(_JobFacts):
    """Also has every field of NewJob, with the defaults that apply now filled in."""

    name: str
    schedule: dict[str, Any] | None
    enabled: bool
    paused_until: IsoTime | None


class UsageView(TypedDict):
    input_tokens: int
    output_tokens: int
    cached_tokens: int
    cost_usd: float


class RunView(TypedDict):
    id: int
    job: str
    job_id: int | None
    cause: str
    status: StatusName
    reason: str | None
    scheduled_for: IsoTime
    slots: int
    started_at: IsoTime | None
    finished_at: IsoTime | None
    attempts: int
    summary: str | None
    usage: UsageView
    delivery: str
    done_at: IsoTime | None
    session_id: str


class EventView(TypedDict):
    id: int
    event_id: str
    event_type: str
    source: str
    timestamp: IsoTime
    payload: Any
    received_at: IsoTime


def job_view(job: Job, settings: SchedulerSettings, warnings: list[str]) -> JobView:
    view: dict[str, Any] = {"id": job.id, "name": job.name, "schedule": None}
    if spec := job.readable_spec:
        view |= spec.model_dump(mode="json")
        defaults = {
            "deliver": settings.default_deliver,
            "notify": spec.notifies,
            "max_retries": settings.max_retries,
            "timeout_secs": settings.timeout_secs,
        }
        view |= {key: value for key, value in defaults.items() if view[key] is None}
    pause = {"enabled": job.enabled, "paused_until": iso(job.paused_until)}
    facts = _JobFacts(
        id=job.id,
        author=job.author,
        origin=job.origin,
        source=job.source,
        next_run_at=iso(job.next_run_at),
        runs_made=job.runs_made,
        paused_reason=job.paused_reason,
        last_error=job.problem or job.last_error,
        last_status=job.last_status,
        warnings=warnings,
    )
    return cast(JobView, {**view, "name": job.name, **pause, **facts})


def run_view(run: Run, deliveries: Sequence[Delivery]) -> RunView:
    return RunView(
        id=run.id,
        job=run.job_name,
        job_id=run.job_id,
        cause=run.cause,
        status=run.status,
        reason=run.reason,
        scheduled_for=iso(run.scheduled_for),
        slots=run.slots,
        started_at=iso(run.started_at),
        finished_at=iso(run.finished_at),
        attempts=run.attempts,
        summary=run.summary,
        usage=UsageView(
            input_tokens=run.input_tokens,
            output_tokens=run.output_tokens,
            cached_tokens=run.cached_tokens,
            cost_usd=run.cost_usd,
        ),
        delivery=delivery_status(deliveries),
        done_at=iso(run.done_at),
        session_id=run.session_id,
    )


def delivery_status(deliveries: Sequence[Delivery]) -> str:
    """`none`, or the status among a run's deliveries that matters most, its repeats aside."""
    statuses = {delivery.status for delivery in deliveries if not delivery.is_repeat}
    ranking = (
        DeliveryStatus.FAILED,
        DeliveryStatus.PENDING,
        DeliveryStatus.SENT,
        DeliveryStatus.MERGED,
        DeliveryStatus.CANCELLED,
    )
    return next((status.value for status in ranking if status in statuses), "none")


def event_view(event: Event) -> EventView:
    return EventView(
        id=event.id,
        event_id=event.event_id,
        event_type=event.event_type,
        source=event.source,
        timestamp=iso(event.timestamp),
        payload=seen(event).payload,
        received_at=iso(event.received_at),
    )
