"""Jobs that a file defines. The file is the truth, except that a pause made elsewhere stands."""

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import ConflictError
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.events.holding import plan_release
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.editor import JobEditor
from wakeful.scheduler.jobs.service import Jobs
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.tables import Job


class JobsFromFiles:
    """`source` is a file's path, and `digest` tells its revisions apart. They act as the owner."""

    def __init__(self, context: Context, jobs: Jobs, editor: JobEditor, outbox: Outbox) -> None:
        self._context = context
        self._db = context.db
        self._jobs = jobs
        self._editor = editor
        self._outbox = outbox

    async def find(self, source: str) -> Job | None:
        rows = await self._db.rows(Job, "SELECT * FROM jobs WHERE source = $1", source)
        return rows[0] if rows else None

    async def put(self, source: str, digest: str, spec: JobSpec, *, trusted: bool = True) -> Job:
        """Raises `UserError` for a spec that breaks a rule."""
        actor = Actor(self._context.people.owner)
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
                await plan_release(job, now)
            else:
                job = self._editor.new(spec, actor, self._context.clock.now())
                job.approved = trusted
            job.source, job.source_digest = source, digest
            await self._save(job, is_new=not found)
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
            await self._save(job, is_new=not found)
        return job

    async def drop(self, source: str) -> None:
        async with self._db.transaction(Topic.JOBS):
            if found := await self.find(source):
                job, now = await self._jobs.lock(found)
                await planning.remove(self._db, self._outbox, job, now)

    async def _save(self, job: Job, *, is_new: bool) -> None:
        if is_new and await self._db.insert_new(job):
            return
        named = await Job.get_or_none(author=job.author, name=job.name)
        if is_new or (named and named.id != job.id):
            where = f", in {named.source}" if named and named.source else ""
            raise ConflictError(
                f"There is another job named “{job.name}”{where}. Rename one of them."
            )
        await job.save()
