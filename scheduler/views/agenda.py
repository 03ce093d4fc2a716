"""What will fire in the coming days, and what it is likely to cost."""

import heapq
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import fmean

from pydantic import with_config
from typing_extensions import TypedDict

from wakeful.core.time.moments import iso
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.outbox.pending import PendingResult, pending_results
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.base import count_slots
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.json import IsoTime
from wakeful.scheduler.views.text import describe_schedule, next_times

MOST_JOBS = 200
SLOTS_LISTED_A_JOB = 56
_RUNS_AVERAGED = 10


@dataclass(frozen=True)
class AgendaItem:
    job: Job
    slots: list[datetime]
    """The first of them. A job with more than these fires often, and is best summed up."""
    count: int
    cost_usd: float | None
    """For all its slots, from its last runs. None for a model job that has not run yet."""

    @property
    def is_frequent(self) -> bool:
        return self.count > len(self.slots)


@dataclass(frozen=True)
class Agenda:
    start: datetime
    end: datetime
    prospects: list[AgendaItem]
    jobs_left_out: int
    pending: list[PendingResult]

    @property
    def cost_usd(self) -> float:
        return sum(item.cost_usd or 0 for item in self.prospects)

    def timeline(self) -> list[tuple[datetime, Job]]:
        """The slots of all but the frequent jobs, in order."""
        slots = (
            [(at, one.job) for at in one.slots] for one in self.prospects if not one.is_frequent
        )
        return list(heapq.merge(*slots, key=lambda slot: slot[0]))

    def arrivals(self) -> list[tuple[datetime, str]]:
        """The timeline by name, with what earlier runs have yet to bring."""
        slots = [(at, job.name) for at, job in self.timeline()]
        return sorted(slots + [(one.at, one.name) for one in self.pending], key=lambda one: one[0])


@with_config(use_attribute_docstrings=True)
class AgendaItemView(TypedDict):
    job_id: int
    job: str
    schedule: str
    count: int
    slots: list[IsoTime]
    """Only the first few, if it is frequent."""
    frequent: bool
    calls_model: bool
    cost_usd: float | None
    """Null for a model job that has not run yet."""


class AgendaView(TypedDict):
    start: IsoTime
    end: IsoTime
    prospects: list[AgendaItemView]
    jobs_left_out: int
    cost_usd: float


def agenda_view(agenda: Agenda) -> AgendaView:
    items = [
        AgendaItemView(
            job_id=item.job.id,
            job=item.job.name,
            schedule=describe_schedule(item.job, agenda.start),
            count=item.count,
            slots=[iso(slot) for slot in item.slots],
            frequent=item.is_frequent,
            calls_model=item.job.spec.prompt is not None,
            cost_usd=item.cost_usd,
        )
        for item in agenda.prospects
    ]
    return AgendaView(
        start=iso(agenda.start),
        end=iso(agenda.end),
        prospects=items,
        jobs_left_out=agenda.jobs_left_out,
        cost_usd=agenda.cost_usd,
    )


async def read_agenda(scheduler: Scheduler, actor: Actor, days: int = 7) -> Agenda:
    start = scheduler.context.clock.now()
    end = start + timedelta(days=days)
    coming = scheduler.jobs.listing(actor).due_by(end)
    jobs = await coming.next_due(MOST_JOBS)
    left_out = await coming.count() - MOST_JOBS if len(jobs) == MOST_JOBS else 0
    prospects = [await _item(scheduler, job, end) for job in jobs if job.readable_spec]
    pending = [one for one in await pending_results(scheduler.context, actor) if one.at <= end]
    return Agenda(start, end, [one for one in prospects if one.slots], left_out, pending)


async def _item(scheduler: Scheduler, job: Job, end: datetime) -> AgendaItem:
    slots = next_times(job, SLOTS_LISTED_A_JOB + 1, end)
    count = len(slots)
    if count > SLOTS_LISTED_A_JOB:
        count, _ = count_slots(job.trigger, slots[0], min(end, job.spec.ends_at or end))
        count = min(count, job.spec.max_runs - job.runs_made) if job.spec.max_runs else count
    cost: float | None = 0.0
    if job.spec.prompt:
        past = await scheduler.runs.costs(job, _RUNS_AVERAGED)
        cost = fmean(past) * count if past else None
    return AgendaItem(job, slots[:SLOTS_LISTED_A_JOB], count, cost)
