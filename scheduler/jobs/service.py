"""The one service that changes jobs. Tools, commands, buttons, the CLI and HTTP all call it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Literal

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import ConflictError, NotAllowedError, NotFoundError, UserError
from wakeful.core.time.moments import PAST_TOLERANCE, describe_moment
from wakeful.core.validation import StrictModel
from wakeful.scheduler import queries
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.events.holding import plan_release
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.editor import JobEditor, Snapshot
from wakeful.scheduler.jobs.listing import LIVE, JobListing, visible_jobs
from wakeful.scheduler.jobs.rules import JOBS_A_PERSON, check_name
from wakeful.scheduler.jobs.spec import MAX_NAME_LENGTH, JobSpec, Time
from wakeful.scheduler.outbox.pending import PendingResult, cancel_pending, pending_results
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.firing import fire, record_skips
from wakeful.scheduler.runs.request import RunRequest
from wakeful.scheduler.schedules.overrides import Move, Skip
from wakeful.scheduler.schedules.words.moment import read_start
from wakeful.scheduler.tables import Job, PauseKind, Run

Ref = str | int
"""Text is a name, or else an id. A number is always an id."""

_SAME_MOMENT = timedelta(minutes=1)


@dataclass(frozen=True)
class Change:
    job: Job
    kind: Literal["created", "updated", "unchanged"]
    took_over: bool = False
    """The actor has become the job's author."""
    before: Snapshot | None = None
    """The job as it was, if its fields were set."""
    override: Skip | Move | None = None
    """What was skipped or moved."""
    warnings: Sequence[str] = ()
    """What a trial of the job has found."""


class _Pausing(StrictModel):
    enabled: bool | None = None
    paused_until: Time | None = None


class Jobs:
    """Each method joins the caller's transaction, if there is one."""

    def __init__(self, context: Context, editor: JobEditor, outbox: Outbox) -> None:
        self._context = context
        self._db = context.db
        self._editor = editor
        self._outbox = outbox

    def listing(self, actor: Actor) -> JobListing:
        """The jobs that the actor may see."""
        return JobListing(visible_jobs(actor))

    def by_author(self, author_id: int) -> JobListing:
        return JobListing(Job.filter(author=author_id))

    async def of_run(self, run: Run) -> Job | None:
        """None if it has no job, or that is gone."""
        return await Job.get_or_none(id=run.job_id) if run.job_id else None

    async def find(self, ref: Ref, actor: Actor) -> Job:
        jobs, text = visible_jobs(actor), " ".join(str(ref).split())[:MAX_NAME_LENGTH]
        named = await jobs.filter(name=text) if isinstance(ref, str) and "\0" not in text else []
        own = [job for job in named if job.author == actor.person.id]
        if len(found := own or named) > 1:
            ids = ", ".join(str(job.id) for job in found)
            raise ConflictError(f"Several people have a job “{text}”. Use its id: {ids}.")
        if not found and text.isascii() and text.isdigit() and len(text) < 19:
            found = await jobs.filter(id=int(text))
        if not found:
            raise NotFoundError(f"Not found: there is no job “{text}”.")
        return found[0]

    async def add(self, spec: JobSpec, actor: Actor, said_at: datetime | None = None) -> Change:
        """`said_at` is what "in 20 minutes" counts from, if not now."""
        check_name(spec.name)
        job = self._editor.new(spec, actor, said_at or self._context.clock.now())
        async with self._db.transaction(Topic.JOBS):
            if twin := await Job.get_or_none(author=job.author, name=job.name):
                if is_same(twin, job):
                    return Change(twin, "unchanged")
                if not twin.has_ended or twin.source:
                    raise ConflictError(
                        f"There is a job “{job.name}” already. Update it, or choose another name."
                    )
                await planning.make_way(self._db, self._outbox, twin, self._context.clock.now())
            one_too_many = Job.filter(LIVE, author=job.author).offset(JOBS_A_PERSON - 1).limit(1)
            if actor.from_chat and await one_too_many:
                raise NotAllowedError(f"You have {JOBS_A_PERSON} jobs. Delete some first.")
            if not await self._db.insert_new(job):
                raise ConflictError(f"A job “{job.name}” was added just now.")
        return Change(job, "created")

    async def add_wakeup(self, spec: JobSpec, actor: Actor, continues: RunRequest) -> Change:
        """Add a job that continues that request's session, with its tools and no more."""
        async with self._db.transaction():
            change = await self.add(spec, actor)
            job = change.job
            job.wakes, job.depth = continues.session, continues.depth
            job.grant = " ".join(continues.tools)
            job.ancestors_text = " ".join(map(str, continues.ancestors))
            job.untrusted = continues.untrusted
            job.named_hosts = " ".join(continues.named_hosts or ())
            inherited = ("wakes", "depth", "ancestors_text", "grant", "untrusted", "named_hosts")
            await self._db.save([job], *inherited)
        return change

    async def update(self, ref: Ref, changes: dict[str, Any], actor: Actor) -> Change:
        """Set these fields of a job. None resets one to its default."""
        changes = dict(changes)
        pausing = {key: changes.pop(key) for key in ("enabled", "paused_until") if key in changes}
        async with self._db.transaction(Topic.JOBS):
            job, now = await self.lock(await self.find(ref, actor))
            spec = _changed_spec(job, changes) if changes else None
            if spec and spec != job.readable_spec:
                await self._withdraw(job, now)
                if _outdates_repeats(job.readable_spec, spec):
                    await self._outbox.stop_following(job.id)
            before, was_coming = Snapshot.of(job), job.next_run_at
            if spec:
                self._editor.apply(job, spec, actor, now)
                await self._check_name_is_free(job)
                await plan_release(self._db, job, now)
            if pausing:
                await self._switch(
                    job, *_wanted_pause(job, _Pausing.parse(pausing, strict=True), now), now
                )
            if was_coming and changes.get("until") and job.paused_until and not job.next_run_at:
                raise UserError(
                    "It would never fire: `until` is before its first time after the pause.",
                    field="until",
                )
            if not before.differs_from(job):
                return Change(job, "unchanged")
            await self.save_revision(job, before, actor)
        return Change(job, "updated", took_over=job.author != before.author, before=before)

    async def pause(self, ref: Ref, actor: Actor, until: str | None = None) -> Change:
        """With `until`, it resumes by itself: at that time, or as that day begins."""
        return await self.update(ref, {"enabled": False, "paused_until": until}, actor)

    async def resume(self, ref: Ref, actor: Actor) -> Change:
        change = await self.update(ref, {"enabled": True}, actor)
        if change.kind == "unchanged" and change.job.has_ended and not change.job.source:
            raise UserError(
                f"Job “{change.job.name}” has ended. Give it a new time, or run it now."
            )
        return change

    async def remove(self, ref: Ref, actor: Actor) -> Job | PendingResult:
        """The name of a job that is gone stands for what it has yet to send."""
        async with self._db.transaction(Topic.JOBS):
            try:
                found = await self.find(ref, actor)
            except NotFoundError:
                pending = await pending_results(self._context, actor, also_due=True)
                left = [one for one in pending if one.name == ref]
                if not left:
                    raise
                for one in left:
                    await cancel_pending(self._context, self._outbox, one)
                return left[0]
            job, now = await self.lock(found)
            _refuse_if_from_file(job)
            await planning.remove(self._db, self._outbox, job, now)
            await self._tell_author(job.author, actor, f"deleted your job “{job.name}”.")
        return job

    async def undo(self, job_id: int, revision: int, actor: Actor) -> Job | None:
        """Take back the change that made this revision. None if that removed the job."""
        async with self._db.transaction(Topic.JOBS):
            job, now = await self._at_revision(job_id, revision, actor)
            if job.previous is None:
                await self.remove(job_id, actor)
                return None
            earlier, current = Snapshot.parse_json(job.previous), Snapshot.of(job)
            try:
                if earlier.needs_restoring(job):
                    await self._withdraw(job, now)
                    if done_at := earlier.marked_done_at:
                        await Run.filter(job_id=job.id, done_at=done_at).update(done_at=None)
                    earlier.restore(job, self._context.people, now)
                    await self._check_name_is_free(job)
                    await plan_release(self._db, job, now)
                is_over = earlier.paused_until is not None and earlier.paused_until <= now
                until = None if is_over else earlier.paused_until
                await self._switch(job, earlier.enabled or is_over, until, now)
            except UserError as error:
                raise UserError(f"That cannot be undone. {error}") from None
            await self.save_revision(job, current, actor)
        return job

    async def undo_last(self, ref: Ref, actor: Actor) -> Change:
        """For a caller who holds no receipt. It never removes a job."""
        async with self._db.transaction():
            job = await self.find(ref, actor)
            if job.previous is None:
                raise UserError(f"Job “{job.name}” has no change to take back.")
            return Change(await self.undo(job.id, job.revision, actor) or job, "updated")

    async def approve(self, job_id: int, revision: int, actor: Actor) -> Job:
        """Let this revision of a job run commands unattended."""
        async with self._db.transaction():
            job, _ = await self._at_revision(job_id, revision, actor)
            job.approved = True
            await self._db.save([job], "approved")
        return job

    async def lock(self, job: Job) -> tuple[Job, datetime]:
        """The job for changing, with its due slot recorded first so that no edit can lose it."""
        rows = await self._db.rows(Job, queries.LOCK_JOBS, ids=[job.id])
        if not rows:
            raise NotFoundError(f"Not found: there is no job “{job.name}”.")
        job, now = rows[0], self._context.clock.now()
        await fire(self._db, self._outbox, [job], now)
        return job, now

    async def save(self, job: Job, *, had_overrides: bool) -> None:
        """Store a locked job. Its history is searched for skips only if it may hold some."""
        await self._db.save([job])
        if had_overrides or job.overrides_json:
            await record_skips(self._db, job, self._context.clock.now())
        self._db.signal(Topic.JOBS)

    async def save_revision(self, job: Job, before: Snapshot, actor: Actor) -> None:
        """Store a locked job with what Undo restores, and tell its author what another did."""
        job.previous, job.revision = before.model_dump_json(), job.revision + 1
        await self.save(job, had_overrides=bool(before.overrides_json))
        if job.author != before.author:
            deed = f"changed what your job “{job.name}” does, so it is now theirs."
            await self._tell_author(before.author, actor, deed)
        elif before.enabled and not job.enabled:
            await self._tell_author(job.author, actor, f"paused your job “{job.name}”.")
        elif before.overrides_json != job.overrides_json and before.definition == job.definition:
            await self._tell_author(
                job.author, actor, f"skipped or moved a time of your job “{job.name}”."
            )

    async def _switch(self, job: Job, enabled: bool, until: datetime | None, now: datetime) -> None:
        if (enabled, until) == (job.enabled, job.paused_until):
            return
        if (enabled or until) and self._context.people.find(job.author) is None:
            raise NotAllowedError("Its author is no longer allowed. Change it to take it over.")
        if not enabled:
            why = planning.Pause(PauseKind.MANUAL, until=until)
            await planning.pause(self._db, self._outbox, job, why, now)
            return
        planning.set_pause(job, None)
        job.permanent_failures = 0
        if job.invalid:
            return
        planning.plan_again(job, now)
        if job.next_run_at and now - job.next_run_at > PAST_TOLERANCE:
            raise UserError(
                f"Job “{job.name}” was due {describe_moment(job.next_run_at, job.tz, now)}, "
                "while it was paused. Give it a new time, or run it now."
            )
        await plan_release(self._db, job, now)

    async def _at_revision(self, job_id: int, revision: int, actor: Actor) -> tuple[Job, datetime]:
        job, now = await self.lock(await self.find(job_id, actor))
        if job.revision != revision:
            raise ConflictError(f"Job “{job.name}” has changed since then.")
        return job, now

    async def _withdraw(self, job: Job, now: datetime) -> None:
        await planning.withdraw_early_run(self._db, self._outbox, job, planning.CHANGED, now)

    async def _check_name_is_free(self, job: Job) -> None:
        if await Job.filter(author=job.author, name=job.name).exclude(id=job.id).exists():
            raise ConflictError(f"There is a job “{job.name}” already. Choose another name.")

    async def _tell_author(self, author_id: int, actor: Actor, deed: str) -> None:
        author = self._context.people.find(author_id)
        if author and author.id != actor.person.id:
            await self._outbox.tell(author.id, f"{actor.person.name or 'The owner'} {deed}")


def _wanted_pause(job: Job, asked: _Pausing, now: datetime) -> tuple[bool, datetime | None]:
    """Whether the job is to be enabled, and else until when it is paused."""
    until = job.paused_until if "paused_until" not in asked.model_fields_set else None
    if asked.paused_until:
        until = read_start(asked.paused_until, job.tz, now)
        if until != job.paused_until:
            return False, planning.end_of_pause(asked.paused_until, job.tz, now)
    takes_back_pause = asked.enabled is None and job.paused_until and not until
    if asked.enabled or takes_back_pause:
        return True, None
    return job.enabled and asked.enabled is None, until


def _outdates_repeats(old: JobSpec | None, new: JobSpec) -> bool:
    """Moving a series leaves its last reminder standing; moving a one-shot moves that reminder."""
    if old is None:
        return False
    return bool(old.nag and new.nag != old.nag) or (
        old.is_one_shot and new.schedule != old.schedule
    )


def _changed_spec(job: Job, changes: dict[str, Any]) -> JobSpec:
    _refuse_if_from_file(job)
    old = job.readable_spec
    spec = old.changed(changes) if old else JobSpec.parse({"name": job.name} | changes)
    if spec.name != job.name:
        check_name(spec.name)
    return spec


def _refuse_if_from_file(job: Job) -> None:
    if job.source:
        raise NotAllowedError(f"Job “{job.name}” is defined by {job.source}. Change it there.")


def is_same(old: Job, new: Job) -> bool:
    paused_alike = (old.enabled, old.paused_until) == (new.enabled, new.paused_until)
    if not paused_alike or old.has_ended or old.readable_spec is None:
        return False
    if new.spec.is_one_shot and old.next_run_at and new.next_run_at and not new.at_clock_time:
        # "In 30 minutes", asked twice, names two moments that are seconds apart.
        near = abs(old.next_run_at - new.next_run_at) < _SAME_MOMENT
        return near and old.spec == new.spec.model_copy(update={"schedule": old.spec.schedule})
    return old.spec == new.spec
