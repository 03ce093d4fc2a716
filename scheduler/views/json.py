"""Jobs, runs and events as JSON, the same for tools, the CLI, HTTP and Python."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from wakeful.scheduler.events.service import seen
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Delivery, DeliveryStatus, Event, Job, Run

READ_ONLY_FIELDS = (
    *("id", "author", "origin", "source", "next_run_at", "runs_made"),
    *("paused_reason", "last_error", "last_status"),
)


def iso(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def job_view(job: Job, settings: SchedulerSettings) -> dict[str, Any]:
    """Every field, with the defaults that apply now filled in."""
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
    return view | {
        "name": job.name,
        "enabled": job.enabled,
        "author": job.author,
        "origin": job.origin,
        "source": job.source,
        "next_run_at": iso(job.next_run_at),
        "runs_made": job.runs_made,
        "paused_reason": job.paused_reason,
        "last_error": job.problem or job.last_error,
        "last_status": job.last_status,
    }


def run_view(run: Run, deliveries: Sequence[Delivery]) -> dict[str, Any]:
    return {
        "id": run.id,
        "job": run.job_name,
        "job_id": run.job_id,
        "cause": run.cause,
        "status": run.status,
        "reason": run.reason,
        "scheduled_for": iso(run.scheduled_for),
        "slots": run.slots,
        "started_at": iso(run.started_at),
        "finished_at": iso(run.finished_at),
        "attempts": run.attempts,
        "summary": run.summary,
        "usage": run.usage.model_dump(),
        "delivery": delivery_status(deliveries),
        "done_at": iso(run.done_at),
        "session_id": run.session_id,
    }


def delivery_status(deliveries: Sequence[Delivery]) -> str:
    """`none`, or the least good status among a run's deliveries, its repeats aside."""
    statuses = {delivery.status for delivery in deliveries if not delivery.is_repeat}
    ranking = (DeliveryStatus.FAILED, DeliveryStatus.PENDING, DeliveryStatus.SENT)
    return next((status.value for status in ranking if status in statuses), "none")


def event_view(event: Event) -> dict[str, Any]:
    return {
        "id": event.id,
        **seen(event).model_dump(mode="json"),
        "received_at": iso(event.received_at),
    }
