"""Queues, finds, awaits and cancels runs."""

from collections.abc import Collection
from datetime import datetime

from tortoise.expressions import F, Q
from tortoise.queryset import QuerySet

from wakeful.core.context import Context
from wakeful.core.db.query import Query
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError, UserError
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.events.holding import Batch
from wakeful.scheduler.jobs.listing import visible_jobs
from wakeful.scheduler.jobs.service import Jobs, Ref
from wakeful.scheduler.jobs.spec import HEARTBEATS
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.firing import new_run
from wakeful.scheduler.runs.request import CONVERSATION_CAUSES, Cause, RunRequest
from wakeful.scheduler.tables import ACTIVE, Job, Run, Status

_IS_NO_IDLE_BEAT = (
    Q(job_name__not_in=HEARTBEATS)
    | Q(has_news=True)
    | Q(status__not_in=[Status.SKIPPED.value, Status.SUCCEEDED.value])
)


class Runs:
    """Each method that writes joins the caller's transaction, if there is one."""

    def __init__(self, context: Context, jobs: Jobs) -> None:
        self._context = context
        self._db = context.db
        self._jobs = jobs

    async def start(self, job: Job, request: RunRequest | None = None) -> Run:
        """Run a job now, paused or not. Its slots stay where they are."""
        if job.problem:
            raise UserError(f"Job “{job.name}” cannot run. {job.problem}")
        run = new_run(job, Cause.MANUAL, self._context.clock.now(), await _events_to_replay(job))
        if request:
            run.order_json = request.as_json()
        return await self._queue(run)

    async def submit(
        self, name: str, cause: Cause, request: RunRequest, author: int, at: datetime | None = None
    ) -> Run:
        """Queue a run that belongs to no job. Those that continue one session take turns."""
        run = self._without_job(name, cause, request, author)
        run.scheduled_for = at or run.scheduled_for
        return await self._queue(run)

    async def record(
        self, name: str, request: RunRequest, author: int, *, failure: str | None = None
    ) -> Run:
        """Store the run of a chat message that has been answered on the spot."""
        run = self._without_job(name, Cause.CHAT, request, author)
        run.started_at, run.attempts = run.scheduled_for, 1
        run.reason = failure and self._context.secrets.mask(failure)
        run_states.finish(run, Status.FAILED if failure else Status.SUCCEEDED, run.scheduled_for)
        async with self._db.transaction():
            await self._db.insert_new(run)
        return run

    async def get(self, run_id: int, actor: Actor) -> Run:
        visible = Run.all() if actor.person.is_owner else Run.filter(author=actor.person.id)
        run = await visible.get_or_none(id=run_id) if 0 < run_id < 2**63 else None
        if run is None:
            raise NotFoundError(f"Not found: there is no run {run_id}.")
        return run

    async def history(
        self,
        actor: Actor,
        ref: Ref | None = None,
        *,
        status: str | None = None,
        before: int | None = None,
        limit: int = 20,
        idle_beats: bool = True,
    ) -> list[Run]:
        """Runs of jobs and lifecycle prompts, the newest first. A removed job's go by its name."""
        runs = Run.exclude(cause__in=[one.value for one in CONVERSATION_CAUSES])
        if not actor.person.is_owner:
            # With a narrower filter, the `+ 0` keeps SQLite from walking all of a member's runs.
            author = F("author") if ref is None and status is None else F("author") + 0
            runs = runs.annotate(made_by=author).filter(made_by=actor.person.id)
        runs = await self._of(runs, ref, actor)
        if not idle_beats:
            runs = runs.filter(_IS_NO_IDLE_BEAT)
        runs = runs if status is None else runs.filter(status=status)
        runs = runs if before is None else runs.filter(id__lt=before)
        return await runs.order_by("-id").limit(limit)

    async def wait(self, run: Run, check_every: float = 5) -> Run:
        """The run, once it has ended. Signals wake only a server, so a command checks often."""
        finished = self._db.signals.listen(Topic.FINISHED)
        while (run := await Run.get(id=run.id)).is_active:
            await self._context.clock.wait(finished, check_every)
            finished.clear()
        return run

    async def cancel(self, ids: Collection[int], reason: str) -> int:
        """Cancel those that are active, wherever they run, and return how many there were."""
        runs = Run.filter(id__in=ids)
        async with self._db.transaction():
            return await run_states.cancel(self._db, runs, reason, self._context.clock.now())

    async def load(self, run_id: int) -> Run:
        """A run as it is now, for the code itself. What a person asks for goes through `get`."""
        return await Run.get(id=run_id)

    async def load_many(self, ids: Collection[int]) -> list[Run]:
        """Those that are still on record, the oldest first."""
        return await Run.filter(id__in=ids).order_by("id")

    async def active(self, cause: Cause) -> list[Run]:
        """The queued and running ones with this cause, the oldest first."""
        runs = await Run.filter(status__in=[status.value for status in ACTIVE], cause=cause.value)
        return sorted(runs, key=lambda run: run.id)

    async def in_lane(self, lane: str, *, limit: int | None = None) -> list[Run]:
        """The active runs of a session or of an exclusive job, in the order of their turns."""
        runs = Run.filter(lane=lane).order_by("id")
        return await (runs if limit is None else runs.limit(limit))

    async def latest(
        self, job: Job | str, *, cause: Cause | None = None, limit: int = 1
    ) -> list[Run]:
        """The newest runs of a job, or under a name."""
        runs = Run.filter(job_name=job) if isinstance(job, str) else Run.filter(job_id=job.id)
        runs = runs if cause is None else runs.filter(cause=cause.value)
        return await runs.order_by("-id").limit(limit)

    async def last_statuses(
        self, jobs: Collection[Job], limit: int
    ) -> dict[int, dict[int, Status]]:
        """For each job's id, the status of its last runs by their id, the oldest first."""
        # A short index scan for each job. A window function would read all of their history.
        scans = " UNION ALL ".join(
            f"""SELECT * FROM (SELECT job_id, id, status FROM runs WHERE job_id = {job.id:d}
                               ORDER BY id DESC LIMIT {limit:d}) AS last"""
            for job in jobs
        )
        statuses: dict[int, dict[int, Status]] = {job.id: {} for job in jobs}
        for row in await self._db.query(Query(f"{scans} ORDER BY id")) if jobs else ():
            statuses[row["job_id"]][row["id"]] = Status(row["status"])
        return statuses

    async def costs(self, job: Job, limit: int) -> list[float]:
        """What the job's last finished runs cost, in dollars."""
        runs = Run.filter(job_id=job.id, finished_at__isnull=False).order_by("-id")
        return [row["cost_usd"] for row in await runs.limit(limit).values("cost_usd")]

    async def results_since(self, job_id: int, since: datetime, limit: int) -> list[Run]:
        """The newest runs of a job that had something to say."""
        runs = Run.filter(
            job_id=job_id, status=Status.SUCCEEDED.value, has_news=True, finished_at__gt=since
        )
        return await runs.order_by("-id").limit(limit)

    async def news_since(self, since: datetime) -> set[int]:
        """The ids of the runs that ended with something to say, apart from chat turns and tasks."""
        runs = Run.filter(finished_at__gte=since, has_news=True)
        runs = runs.exclude(cause__in=[Cause.CHAT.value, Cause.TASK.value])
        return {row["id"] for row in await runs.values("id")}

    async def unreported(self, limit: int) -> list[Run]:
        """The oldest finished runs whose report has yet to be written."""
        return await Run.filter(report_due=True).order_by("id").limit(limit)

    async def mark_reported(self, runs: Collection[Run]) -> None:
        async with self._db.transaction():
            await Run.filter(id__in=[run.id for run in runs]).update(report_due=False)

    async def _of(self, runs: QuerySet[Run], ref: Ref | None, actor: Actor) -> QuerySet[Run]:
        if ref is None and actor.group:
            ids = [job.id for job in await visible_jobs(actor)]
            return runs.filter(job_id__in=ids)
        if ref is None:
            return runs
        try:
            return runs.filter(job_id=(await self._jobs.find(ref, actor)).id)
        except NotFoundError:
            named = runs.filter(job_name=str(ref).replace("\0", "")[:200])
            if actor.group or not await named.exists():
                raise
            return named

    def _without_job(self, name: str, cause: Cause, request: RunRequest, author: int) -> Run:
        now = self._context.clock.now()
        return Run(
            job_name=name,
            author=author,
            cause=cause.value,
            order_json=self._context.secrets.mask(request.as_json()),
            scheduled_for=now,
            ready_at=now,
            lane=request.session,
            limited=False,
        )

    async def _queue(self, run: Run) -> Run:
        async with self._db.transaction(Topic.QUEUED):
            await self._db.insert_new(run)
        return run


async def _events_to_replay(job: Job) -> Batch:
    """Those of an event job's last run. Not a chain's, whose readers may have changed since."""
    if job.spec.events is None:
        return Batch()
    last = await Run.filter(job_id=job.id, cause=Cause.EVENT.value).order_by("-id").first()
    return Batch(last.request.events) if last and not last.request.chain else Batch()
