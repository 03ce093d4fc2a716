"""How much work waits, for health checks and metrics."""

from dataclasses import dataclass
from datetime import datetime

from tortoise.expressions import Q

from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.tables import Delivery, DeliveryStatus, Job, Run, Status


@dataclass(frozen=True)
class QueueDepths:
    runs_queued: int
    runs_running: int
    deliveries_waiting: int
    deliveries_failed: int
    jobs_due: int


async def queue_depths(now: datetime) -> QueueDepths:
    pending = Delivery.filter(status=DeliveryStatus.PENDING.value)
    return QueueDepths(
        runs_queued=await Run.filter(status=Status.QUEUED.value).count(),
        runs_running=await Run.filter(status=Status.RUNNING.value).count(),
        deliveries_waiting=await pending.filter(release_at__lte=now).count(),
        deliveries_failed=await Delivery.filter(status=DeliveryStatus.FAILED.value).count(),
        jobs_due=await Job.filter(due_at__lte=now).count(),
    )


async def has_job_due_before(moment: datetime) -> bool:
    return await Job.exists(due_at__lt=moment)


async def has_message_due_before(moment: datetime) -> bool:
    """Webhooks are left out: a receiver that is down says nothing about this installation."""
    is_old = Q(release_at__lt=moment) | Q(missed_since__lt=moment)
    waiting = Delivery.filter(is_old, status=DeliveryStatus.PENDING.value)
    return await waiting.exclude(destination__startswith=f"{DestinationKind.WEBHOOK}:").exists()
