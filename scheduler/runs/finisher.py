"""What follows from the end of an attempt: a retry, deliveries, notices, a change to its job."""

from collections.abc import Sequence

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import WorkError
from wakeful.scheduler.events.holding import plan_release
from wakeful.scheduler.jobs import health, planning
from wakeful.scheduler.jobs.spec import is_reserved
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.outbox.destinations import describe_destination
from wakeful.scheduler.outbox.pacing import STILL_WAITING, Pacer
from wakeful.scheduler.outbox.results import address
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import retries
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.outcome import (
    CommandFailedError,
    Finished,
    JobUnusableError,
    Result,
    SkippedError,
)
from wakeful.scheduler.runs.request import CONVERSATION_CAUSES, Cause
from wakeful.scheduler.tables import Delivery, Job, Run, Status


class RunFinisher:
    """Lives for one transaction, which holds the locks on its jobs and runs."""

    def __init__(
        self, context: Context, outbox: Outbox, default_retries: int, jobs: Sequence[Job]
    ) -> None:
        self.runs: list[Run] = []
        self.finished: list[Finished] = []
        self._db = context.db
        self._people = context.people
        self._mask = context.secrets.mask
        self._now = context.clock.now()
        self._is_sure_of_time = context.clock.is_sure
        self._outbox = outbox
        self._default_retries = default_retries
        self._jobs = {job.id: job for job in jobs}
        self._pacer = Pacer(context.db, context.people, self._now)
        self._deliveries: list[Delivery] = []
        self._spent_jobs: list[int] = []

    async def add(self, run: Run, outcome: Result | WorkError) -> None:
        self.runs.append(run)
        job = self._jobs.get(run.job_id)
        if isinstance(outcome, Result):
            await self._succeed(run, job, outcome)
        else:
            await self._fall_short(run, job, outcome)
        if run.is_active:
            return
        if job:
            job.last_status = run.status
        has_run = run.status in (Status.SUCCEEDED, Status.FAILED)
        run.report_due = has_run and run.cause not in CONVERSATION_CAUSES
        sent_to = outcome.destinations if isinstance(outcome, Result) and run.has_news else ()
        self.finished.append(Finished(run, sent_to))

    async def store(self) -> None:
        await run_states.store(self._db, self.runs)
        await self._db.save(list(self._jobs.values()), *health.HEALTH_COLUMNS)
        await self._outbox.add(self._deliveries)
        if self._spent_jobs:
            await Job.filter(id__in=self._spent_jobs).delete()
            self._db.signal(Topic.JOBS)

    async def _succeed(self, run: Run, job: Job | None, result: Result) -> None:
        run_states.finish(run, Status.SUCCEEDED, self._now)
        run.summary = self._mask(result.text) or None
        late = "One late run for all that were missed." if run.slots > 1 else None
        run.reason = self._mask(result.reason) if result.reason else late
        run.has_news = bool(result.text.strip()) and run.request.action.notifies != "on_failure"
        if job:
            await self._note_success(run, job, result)
        if run.has_news:
            for delivery in address(run, job, result, self._outbox, self._people, self._now):
                if await self._pacer.admit(run, delivery):
                    self._deliveries.append(delivery)
                else:
                    await self._note_unsent(run, delivery)

    async def _note_unsent(self, run: Run, delivery: Delivery) -> None:
        reader = describe_destination(delivery.destination, self._people)
        run.reason = f"It was not sent to {reader}. {STILL_WAITING}"
        await self._outbox.tell(
            run.author,
            f"A message of “{run.job_name}” was not sent to {reader}. {STILL_WAITING}",
            key=f"paced:{run.author}:{self._now:%F}",
        )

    async def _note_success(self, run: Run, job: Job, result: Result) -> None:
        if result.seen is not None:
            if job.last_seen is None and not result.text:  # A page check's first look.
                await self._do_not_count(run, job)
            job.last_seen = result.seen
        if health.note_success(job, run, self._now):
            await self._outbox.tell(run.author, f"Job “{job.name}” works again.")
        if run.request.action.nag:
            await self._outbox.stop_following(job.id)
        if run.request.action.is_instant and not job.has_ended:
            return  # Nothing below applies, and reading its spec is the dearest step here.
        spec = job.readable_spec
        # A one-shot that was moved or paused while it ran has not ended.
        if spec and spec.delete_after_run and job.has_ended and not job.source:
            if self._is_sure_of_time:  # Otherwise it may be given back, or goes with old history.
                self._spent_jobs.append(job.id)
        elif spec and spec.ready_by:
            planning.plan_start(job)  # By the run time that was just measured.
            await self._save_plan(job)

    async def _fall_short(self, run: Run, job: Job | None, error: WorkError) -> None:
        retry_at = retries.retry_at(run, error, self._default_retries, self._now)
        run.failures += retries.is_failure(error)
        run.reason = self._mask(str(error))
        if isinstance(error, SkippedError):
            run_states.finish(run, Status.SKIPPED, self._now)
            if job:
                await self._do_not_count(run, job)
        elif retry_at is None:
            run_states.finish(run, Status.FAILED, self._now)
            await self._announce_failure(run, job, error, run.reason)
        elif run.job_id and run.cause != Cause.MANUAL and not (job and job.enabled):
            run_states.finish(run, Status.CANCELLED, self._now)
            run.reason = planning.PAUSED if job else planning.REMOVED
        else:
            run_states.requeue(run, retry_at, run.reason)

    async def _do_not_count(self, run: Run, job: Job) -> None:
        """A run that found nothing to do does not use up one of `max_runs`."""
        spec = job.readable_spec
        if spec and spec.max_runs and job.runs_made and run.cause in (Cause.SLOT, Cause.EVENT):
            job.runs_made -= 1
            if job.has_ended and not spec.is_one_shot:
                planning.plan_after(job, max(run.scheduled_for, job.fired_at or self._now))
                await plan_release(self._db, job, self._now)
            await self._save_plan(job)

    async def _save_plan(self, job: Job) -> None:
        await self._db.save([job], "runs_made", *planning.PLAN_COLUMNS)
        self._db.signal(Topic.JOBS)

    async def _announce_failure(
        self, run: Run, job: Job | None, error: WorkError, cause: str
    ) -> None:
        run.has_news = job is None or health.note_failure(job, error, cause, self._now)
        if run.cause in (Cause.CHAT, Cause.WAKE):
            if run.request.origin and (chat := run.request.origin.chat):
                lead = "" if isinstance(error, CommandFailedError) else "I could not answer. "
                await self._outbox.post(chat.destination, lead + cause, run_id=run.id)
        elif job and (why := health.reason_to_pause(job, error)):
            await self._pause(job, why, tell_owner=isinstance(error, JobUnusableError))
        elif run.has_news and run.cause != Cause.TASK:
            name = run.job_name.strip("_") if is_reserved(run.job_name) else run.job_name
            retry = [button("Retry", Verb.RUN, job.id)] if job else []
            await self._outbox.tell(run.author, f"Job “{name}” failed. {cause}", retry)

    async def _pause(self, job: Job, why: planning.Pause, *, tell_owner: bool) -> None:
        await planning.pause(self._db, self._outbox, job, why, self._now)
        owner = self._people.owner
        author = self._people.find(job.author) or owner
        resume = [button("Resume", Verb.RESUME, job.id)]
        for person_id in {author.id, owner.id} if tell_owner else {author.id}:
            await self._outbox.tell(person_id, f"Job “{job.name}” is paused. {why.reason}", resume)
