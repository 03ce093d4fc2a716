"""How the installation is doing, as far as the person who asks may know."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from wakeful.agent.budget import Budget
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import describe_moment, iso
from wakeful.core.time.zones import zone_label
from wakeful.gateway.store import Store
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import Job, Run
from wakeful.scheduler.timekeeping.timeline import clock_problem

MOST_LISTED = 5
_REASON_CHARS = 160


class DaySpend(NamedTuple):
    tokens: int
    cost_usd: float


@dataclass(frozen=True)
class Overview:
    running: bool
    clock_problem: str | None
    now: datetime
    zone: ZoneInfo
    jobs: int
    next_jobs: list[Job]
    paused: int
    """Jobs that will not fire until someone resumes or mends them."""
    paused_jobs: list[Job]
    background_tasks: int
    waiting_deliveries: int
    spent_today: DaySpend | None
    """A group is not told."""

    def as_data(self) -> dict[str, Any]:
        return {
            "running": self.running,
            "clock_problem": self.clock_problem,
            "jobs": self.jobs,
            "next_runs": [
                {"id": job.id, "name": job.name, "next_run_at": iso(job.next_run_at)}
                for job in self.next_jobs
            ],
            "paused": self.paused,
            "paused_jobs": [
                {"id": job.id, "name": job.name, "reason": job.invalid or job.paused_reason}
                for job in self.paused_jobs
            ],
            "background_tasks": self.background_tasks,
            "waiting_deliveries": self.waiting_deliveries,
            "spent_today": self.spent_today._asdict() if self.spent_today else None,
        }

    def describe(self) -> str:
        lines = [
            "Wakeful is running." if self.running else "Wakeful is not running, so nothing fires.",
            *filter(None, [self.clock_problem]),
            f"Jobs: {self.jobs:,}",
        ]
        if self.next_jobs:
            lines.append(f"Next runs ({zone_label(self.zone.key)}):")
            lines += [
                f"  {describe_moment(job.next_run_at, self.zone, self.now)}  {job.name}"
                for job in self.next_jobs
                if job.next_run_at
            ]
        if self.paused:
            lines.append(f"Paused or invalid: {self.paused:,}")
            for job in self.paused_jobs:
                reason = shorten(job.invalid or job.paused_reason or "", _REASON_CHARS)
                lines.append(f"  {job.name}: {reason}" if reason else f"  {job.name}")
            if more := self.paused - len(self.paused_jobs):
                lines.append(f"  and {more:,} more")
        if self.background_tasks:
            lines.append(f"Background tasks: {self.background_tasks:,} (/stop ends a chat's)")
        lines.append(f"Waiting deliveries: {self.waiting_deliveries:,}")
        if self.spent_today:
            tokens, cost = self.spent_today
            lines.append(f"Spent today: {count(tokens, 'token')}, ${cost:.2f}")
        return "\n".join(lines)


async def read_status(store: Store, actor: Actor) -> Overview:
    now = store.context.clock.now()
    scheduler = store.scheduler
    jobs = scheduler.jobs.listing(actor).without_reserved()
    paused = scheduler.jobs.listing(actor).stopped()
    paused_count = await paused.count()
    sees_all = actor.person.is_owner and not actor.group
    return Overview(
        running=await store.context.db.cluster.has_server(),
        clock_problem=await clock_problem(store.context.clock),
        now=now,
        zone=actor.person.zone,
        jobs=await jobs.count(),
        next_jobs=await jobs.next_due(MOST_LISTED),
        paused=paused_count,
        paused_jobs=await paused.newest(MOST_LISTED) if paused_count else [],
        background_tasks=_count_visible(await scheduler.runs.active(Cause.TASK), actor),
        waiting_deliveries=await scheduler.outbox.count_waiting(
            None if sees_all else actor.chat.destination
        ),
        spent_today=None if actor.group else await _spent_today(store, actor),
    )


def _count_visible(tasks: list[Run], actor: Actor) -> int:
    return sum(
        (actor.person.is_owner or task.author == actor.person.id)
        and (not actor.group or task.request.origin == actor.origin)
        for task in tasks
    )


async def _spent_today(store: Store, actor: Actor) -> DaySpend:
    budget = Budget(store.context, lambda: store.config.settings.budget, store.scheduler.outbox)
    rows = await budget.spent(person_id=None if actor.person.is_owner else actor.person.id)
    cost_usd = sum((row.cost_usd for row in rows), 0.0)
    return DaySpend(sum(row.tokens for row in rows), round(cost_usd, 6))
