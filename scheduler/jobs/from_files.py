"""Jobs that a file defines. The file is the truth, except that a pause made elsewhere stands."""

from collections.abc import Collection
from typing import NamedTuple

from tortoise.expressions import Q
from tortoise.queryset import QuerySet

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import ConflictError
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.events.holding import plan_release
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.editor import JobEditor
from wakeful.scheduler.jobs.service import Jobs
from wakeful.scheduler.jobs.spec import OWN_HEARTBEAT, JobSpec
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import Job, Run, Status


class FileJobState(NamedTuple):
    """What decides whether a job's file needs another look. It is cheaper than the whole row."""

    id: int
    source_digest: str
    invalid: str | None
    enabled: bool
    pause_kind: str | None
    approved: bool


def _of_job_files() -> QuerySet[Job]:
    """A job file's source is an absolute path; the heartbeat's is not. `__gt` picks the index."""
    return Job.filter(source__gt="", source__startswith="/")


class JobsFromFiles:
    """`source` is a file's path, and `digest` tells its revisions apart. They act as the owner."""

    def __init__(self, context: Context, jobs: Jobs, editor: JobEditor, outbox: Outbox) -> None:
        self._context = context
        self._db = context.db
        self._jobs = jobs
        self._editor = editor
        self._outbox = outbox

    async def find(self, source: str) -> Job | None:
        return await Job.get_or_none(source=source)

    async def lock(self, source: str) -> Job | None:
        """Its job, for changing in the caller's transaction."""
        job = await self.find(source)
        return job and (await self._jobs.lock(job))[0]

    async def states(self) -> dict[str, FileJobState]:
        """By source, for every job that a job file defines."""
        rows = await _of_job_files().values_list("source", *FileJobState._fields)
        return {source: FileJobState(*state) for source, *state in rows}

    async def own_heartbeats(self) -> list[Job]:
        return await Job.filter(name=OWN_HEARTBEAT)

    async def exist(self) -> bool:
        return await _of_job_files().exists()

    async def unread_watches(self) -> list[Job]:
        """Those that are to watch a page, and have never read it."""
        likely = _of_job_files().filter(enabled=True, invalid=None, last_seen=None)
        jobs = await likely.filter(definition__contains='"url"').order_by("id")
        return [job for job in jobs if (spec := job.readable_spec) and spec.watches_page]

    async def any_approved(self, ids: Collection[int]) -> bool:
        return bool(ids) and await Job.exists(id__in=ids, approved=True)

    async def is_name_taken(self, name: str) -> bool:
        return await Job.exists(author=self._context.people.owner.id, name=name)

    async def ran_last(self, spec: JobSpec, job: Job | None) -> bool:
        """Whether the last one-shot run of that job, or under that name, did what the spec says.

        History outlives a job, so this also knows a file that was away for a while.
        """
        whose = Q(job_id=job.id) | Q(job_name=spec.name) if job else Q(job_name=spec.name)
        runs = Run.filter(whose, cause=Cause.ONE_SHOT.value).exclude(status=Status.CANCELLED.value)
        last = await runs.order_by("-id").first()
        return last is not None and last.request.action.executes == spec.executes

    async def move(self, job: Job, source: str, digest: str) -> None:
        """Give a locked job another file. It keeps its history and its pause."""
        job.source, job.source_digest = source, digest
        await self._db.save([job], "source", "source_digest")

    async def mark_fired(self, job: Job) -> None:
        """Keep a locked one-shot from firing."""
        job.fired_at = job.anchor
        planning.plan_again(job, job.anchor)
        await self._db.save([job], "fired_at", *planning.PLAN_COLUMNS)

    async def pause(self, job: Job, why: planning.Pause) -> None:
        """Pause a locked job."""
        await planning.pause(self._db, self._outbox, job, why, self._context.clock.now())

    async def put(
        self,
        source: str,
        digest: str,
        spec: JobSpec,
        *,
        trusted: bool = True,
        author: Person | None = None,
    ) -> Job:
        """Raises `UserError` for a spec that breaks a rule."""
        actor = Actor(author or self._context.people.owner)
        async with self._db.transaction(Topic.JOBS):
            if found := await self.find(source):
                job, now = await self._jobs.lock(found)
                old, was_approved = job.readable_spec, job.approved
                if spec != old:
                    await planning.withdraw_early_run(
                        self._db, self._outbox, job, planning.CHANGED, now
                    )
                self._editor.apply(job, spec, actor, now)
                job.approved = trusted or bool(
                    was_approved and old and old.executes == spec.executes
                )
                job.previous, job.revision = None, job.revision + 1
                await plan_release(self._db, job, now)
            else:
                job = self._editor.new(spec, actor, self._context.clock.now())
                job.approved = trusted
            job.source, job.source_digest = source, digest
            await self._save(job, found)
        return job

    async def flag(self, source: str, digest: str, name: str, error: str) -> Job:
        """List the job with its error, and keep it from running until the file is mended."""
        async with self._db.transaction(Topic.JOBS):
            if found := await self.find(source):
                job, now = await self._jobs.lock(found)
            else:
                now, owner = self._context.clock.now(), self._context.people.owner
                job = Job(author=owner.id, name=name, definition="", created_at=now, anchor=now)
            job.source, job.source_digest, job.invalid = source, digest, error
            planning.plan_after(job, now)
            await self._save(job, found)
        return job

    async def drop(self, source: str) -> None:
        async with self._db.transaction(Topic.JOBS):
            if found := await self.find(source):
                job, now = await self._jobs.lock(found)
                await planning.remove(self._db, self._outbox, job, now)

    async def _save(self, job: Job, stored: Job | None) -> None:
        if stored is None and await self._db.insert_new(job):
            return
        named = await Job.get_or_none(author=job.author, name=job.name)
        if stored is None or (named and named.id != job.id):
            where = f", in {named.source}" if named and named.source else ""
            raise ConflictError(
                f"There is another job named “{job.name}”{where}. Rename one of them."
            )
        await self._jobs.save(job, had_overrides=bool(stored.overrides_json))
