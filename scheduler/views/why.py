"""Explains, from the records alone, why a job did or did not fire and where its result is."""

from datetime import datetime

from wakeful.core.errors import NotFoundError
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import zone_label
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.events.filters import passes, type_patterns
from wakeful.scheduler.events.service import seen
from wakeful.scheduler.jobs.service import Ref
from wakeful.scheduler.outbox.destinations import describe_destination
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Delivery, DeliveryStatus, Event, HeldEvent, Job, Run, Status
from wakeful.scheduler.views.text import describe_schedule, describe_state

_RUNS_EXPLAINED = 3
_EVENTS_SEARCHED = 1000
_TYPES_NAMED = 5


async def explain(scheduler: Scheduler, ref: Ref, actor: Actor) -> str:
    runs = await scheduler.runs.history(actor, ref, limit=_RUNS_EXPLAINED)
    try:
        job = await scheduler.jobs.find(ref, actor)
    except NotFoundError:
        job = None
    story = _Story(scheduler, actor, job)
    lines = await story.of_job(job) if job else [f"{ref}: it has been removed."]
    if job and job.event_type and actor.person.is_owner and not actor.group:
        lines += await story.of_events(job)
    deliveries = await scheduler.outbox.of_runs([run.id for run in runs])
    for run in runs:
        lines.append(f"• {await story.of_run(run)}")
        lines += [f"  {story.of_delivery(one)}" for one in deliveries if _is_result(one, run)]
    if job and not runs:
        lines.append(f"It has had no run since it was made, {story.when(job.created_at)}.")
    return "\n".join(lines)


def _is_result(delivery: Delivery, run: Run) -> bool:
    pending = delivery.status == DeliveryStatus.PENDING
    return delivery.run_id == run.id and (pending or not delivery.is_repeat)


class _Story:
    def __init__(self, scheduler: Scheduler, actor: Actor, job: Job | None) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._reader = actor.person
        self._zone = job.tz if job else actor.person.zone
        self._now = self._context.clock.now()

    def when(self, moment: datetime) -> str:
        return describe_moment(moment.replace(microsecond=0), self._zone, self._now)

    async def of_job(self, job: Job) -> list[str]:
        schedule, state = describe_schedule(job, self._now), describe_state(job, self._now)
        lines = [f"{job.name}: {schedule} ({zone_label(job.zone)}); {state.rstrip('.')}."]
        if not await self._context.db.cluster.has_server():
            lines.append("Wakeful is not running, so nothing fires or is sent until it starts.")
        if (
            job.event_type
            and job.due_at
            and (held := await HeldEvent.filter(job_id=job.id).count())
        ):
            lines.append(f"It holds {count(held, 'event')} until {self.when(job.due_at)}.")
        return lines

    async def of_events(self, job: Job) -> list[str]:
        """Why the latest events passed it by, if they did."""
        schedule = job.spec.events
        assert schedule
        recent = await Event.all().order_by("-id").limit(_EVENTS_SEARCHED).only("id", "event_type")
        last = next(
            (one for one in recent if job.event_type in type_patterns(one.event_type)), None
        )
        if last is None:
            types = ", ".join([*dict.fromkeys(one.event_type for one in recent)][:_TYPES_NAMED])
            return [f"No recent event has its type. The latest types: {types}."] if types else []
        event = seen(await Event.get(id=last.id))
        return [
            f"The last event of its type, {self.when(event.timestamp)}, failed the filter `{path}`."
            for path, wanted in schedule.filters.items()
            if not passes({path: wanted}, event.payload)
        ]

    async def of_run(self, run: Run) -> str:
        words = [f"{self.when(run.scheduled_for)}, run {run.id}: {run.status}."]
        if run.slots > 1:
            words.append(f"This covers {run.slots:,} slots.")
        if run.reason:
            words.append(shorten(run.reason, 300))
        if run.status == Status.QUEUED:
            words.append(await self._why_queued(run))
        elif run.status == Status.RUNNING and run.started_at:
            words.append(f"It started {self.when(run.started_at)}.")
        elif run.status == Status.SUCCEEDED and not await Delivery.exists(run_id=run.id):
            words.append(_why_unsent(run))
        if run.attempts > 1:
            words.append(f"It took {run.attempts} attempts{' so far' if run.is_active else ''}.")
        if run.done_at:
            words.append(f"Marked done {self.when(run.done_at)}.")
        return " ".join(words)

    def of_delivery(self, delivery: Delivery) -> str:
        where = describe_destination(delivery.destination, self._context.people, self._reader)
        if delivery.status == DeliveryStatus.SENT and delivery.settled_at:
            missed = f" It stood for {delivery.missed:,} more." if delivery.missed else ""
            return f"Delivered to {where}, {self.when(delivery.settled_at)}.{missed}"
        if delivery.status == DeliveryStatus.MERGED:
            return f"It could not reach {where} in time, and was merged into a later one like it."
        if delivery.status != DeliveryStatus.PENDING:
            return f"Not delivered to {where}. {delivery.error or ''}".rstrip()
        if delivery.release_at > self._now:
            return f"Held for {where} until {self.when(delivery.release_at)}."
        if delivery.retry_at:
            next_try = self.when(delivery.retry_at)
            return f"Not yet delivered to {where}. {delivery.error} Next try {next_try}."
        return f"In the outbox for {where}."

    async def _why_queued(self, run: Run) -> str:
        if run.ready_at and run.ready_at > self._now:
            return f"Next try {self.when(run.ready_at)}."
        if run.lane and await Run.exists(lane=run.lane, id__lt=run.id):
            return "It waits for an earlier run to end."
        most = self._scheduler.settings().max_concurrent_runs
        return f"It waits for a free place (max_concurrent_runs is {most})."


def _why_unsent(run: Run) -> str:
    if not run.summary:
        return "It had nothing to say."
    if not run.has_news:
        return "Nothing was sent, because it notifies only on failure."
    return "It has no chat to go to; the result is in its run record and on the web page."
