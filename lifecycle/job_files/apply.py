"""Makes one stored job follow its file. Each method joins the caller's transaction.

A time such as `friday 18:00` is read once, when it is written, and never again at a reload.
"""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple, Self
from zoneinfo import ZoneInfo

from wakeful.core.errors import ConflictError, UserError, about_field
from wakeful.core.text import shorten
from wakeful.lifecycle.front_matter import LineError
from wakeful.lifecycle.job_files.definition import Definition, locate, read_definition
from wakeful.lifecycle.job_files.folders import JobFile, digest_of
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.from_files import FileJobState
from wakeful.scheduler.jobs.planning import Pause
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.moment import read_start
from wakeful.scheduler.tables import Job, PauseKind

_AWAITS_APPROVAL = Pause(PauseKind.AWAITS_APPROVAL, "Its commands wait for approval.")
_DISABLED = Pause(PauseKind.FILE_DISABLED, "Its file says `enabled: false`.")
_ENDS_BY_ITSELF = (PauseKind.AWAITS_APPROVAL, PauseKind.OUT_OF_REACH)
_TIMES = ("schedule", "starts", "until", "paused_until")
# Half a save can be a valid file. This is how long the other half has to call off its run.
_ONE_OFF_DELAY_SECS = 2.0


@dataclass(frozen=True)
class News:
    """Lines for the owner, gathered so that a hundred files do not make a hundred messages."""

    problems: list[str]
    notes: list[str]


class _Digest(NamedTuple):
    """The parts of a job's `source_digest`, which tell what has changed in its file."""

    text: str = ""
    timing: str = ""  # What decides when a one-shot fires. With a new value, it fires again.
    end: str = ""
    bad_time: str = ""  # The text again, if a time in it was refused.
    start: str = ""
    pause: str = ""
    resumes: str = ""  # The timestamp that `pausedUntil` was read as.

    @classmethod
    def of(cls, job: Job | None) -> Self:
        return cls(*((job and job.source_digest) or "").split(":"))

    def __str__(self) -> str:
        return ":".join(self)


class JobFileApplier:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._stored = scheduler.jobs_from_files

    async def apply(self, file: JobFile, news: News) -> None:
        job = await self._stored.lock(file.source)
        known = _Digest.of(job)
        if known.text == known.bad_time == file.digest:
            return  # Read on another day, "today 8:00" would name a time that nobody meant.
        is_current = job and known.text == file.digest and not job.invalid
        if job and is_current and (not needs_look(job) or self._lacks_workspace(job)):
            return
        definition = None
        try:
            name, owner = Path(file.source).stem, self._context.people.owner
            definition = read_definition(file.read(), name, file.folder.workspace, owner.id)
            saved = await self._put(file, definition, job)
        except FileNotFoundError:
            return  # It is being saved again, which brings another look.
        except (UserError, OSError, RuntimeError) as error:  # pathlib raises the last two.
            is_bad_time = isinstance(error, UserError) and error.field in _TIMES
            await self._flag(file, job, _in_words(file, definition, error), is_bad_time, news)
            return
        await self._hold(saved, definition.spec)
        await self._ask_for_approval(saved)
        if not job or (job.definition, job.invalid) != (saved.definition, None):
            news.notes.extend(f"{file.source}: {one}" for one in self._scheduler.warnings.of(saved))
        if definition.without_effect and not (job and job.definition):
            keys = ", ".join(definition.without_effect)
            news.notes.append(f"In {file.source}, this has no effect: {keys}.")

    async def move(self, source: str, file: JobFile) -> None:
        """The same text under another path is the same job, with its history and its pause."""
        if job := await self._stored.lock(source):
            await self._stored.move(job, file.source, str(_Digest.of(job)._replace(text="")))

    async def suspend(self, source: str, reason: str) -> bool:
        """Pause it while its file is out of reach. False if it is paused already."""
        job = await self._stored.lock(source)
        if job is None or not job.enabled:
            return False
        await self._stored.pause(job, Pause(PauseKind.OUT_OF_REACH, reason))
        return True

    async def _put(self, file: JobFile, definition: Definition, job: Job | None) -> Job:
        spec = definition.spec
        timing = digest_of(repr((definition.at_once, spec.schedule, spec.timezone, spec.executes)))
        end, start, pause = (
            digest_of(repr((words, spec.timezone)))
            for words in (spec.until, spec.starts, spec.paused_until)
        )
        known, schedule, has_run = _Digest.of(job), spec.schedule, False
        if job and job.readable_spec and end == known.end:
            spec = spec.model_copy(update={"until": job.spec.until})
        if job and job.readable_spec and start == known.start:
            spec = spec.model_copy(update={"starts": job.spec.starts})
        resumes = known.resumes if pause == known.pause else self._read_end_of_pause(spec)
        if spec.is_one_shot and job and job.readable_spec and timing == known.timing:
            schedule = job.spec.schedule
        elif definition.at_once:
            has_run = await self._stored.ran_last(spec, job)
            delay = timedelta(seconds=0 if has_run else max(_ONE_OFF_DELAY_SECS - file.age, 0))
            schedule = OneShotSchedule(at=(self._context.clock.now() + delay).isoformat())
        spec = spec.model_copy(update={"schedule": schedule, "enabled": True, "paused_until": None})
        digest = _Digest(file.digest, timing, end, start=start, pause=pause, resumes=resumes)
        saved = await self._stored.put(file.source, str(digest), spec, trusted=file.folder.trusted)
        if has_run:
            await self._stored.mark_fired(saved)
        return saved

    def _read_end_of_pause(self, spec: JobSpec) -> str:
        if spec.paused_until is None:
            return ""
        zone = ZoneInfo(spec.timezone) if spec.timezone else self._context.people.owner.zone
        with about_field("paused_until"):
            end = read_start(spec.paused_until, zone, self._context.clock.now())
        return f"{end.timestamp():.0f}"

    def _timed_pause(self, job: Job) -> Pause | None:
        """One whose end has passed is simply over."""
        resumes = _Digest.of(job).resumes
        end = datetime.fromtimestamp(int(resumes), UTC) if resumes else None
        is_on = end and end > self._context.clock.now()
        return Pause(PauseKind.FILE_DISABLED, until=end) if is_on else None

    async def _hold(self, job: Job, spec: JobSpec) -> None:
        """Pause or resume it as its file says. A pause that was made elsewhere stands."""
        why = self._timed_pause(job) if spec.enabled else _DISABLED
        if spec.enabled and spec.is_one_shot and self._lacks_approval(job):
            why = _AWAITS_APPROVAL  # Or else it would spend its one run on being refused.
        is_ours = job.pause_kind in (PauseKind.FILE_DISABLED, *_ENDS_BY_ITSELF)
        if why and (job.enabled or is_ours):
            await self._stored.pause(job, why)
        elif is_ours and not why and not self._lacks_workspace(job):
            change = await self._scheduler.jobs.resume(job.id, Actor(self._context.people.owner))
            job.revision = change.job.revision

    def _lacks_workspace(self, job: Job) -> bool:
        named = job.spec.workspace
        return named is not None and not self._context.home.locate(named).is_dir()

    def _lacks_approval(self, job: Job) -> bool:
        if job.approved or not job.spec.needs_shell:
            return False
        return self._context.people.commands_need_approval

    async def _ask_for_approval(self, job: Job) -> None:
        if not self._lacks_approval(job):
            return
        parts = [f"{job.source} asks to run commands with nobody there.", *job.spec.commands]
        if job.spec.prompt:
            parts.append(f"The model may choose commands for this task:\n{job.spec.prompt}")
        allow = button("Allow its commands", Verb.APPROVE, job.id, job.revision)
        await self._scheduler.outbox.tell_owner("\n\n".join(parts), [allow])

    async def _flag(
        self, file: JobFile, job: Job | None, error: str, is_bad_time: bool, news: News
    ) -> None:
        job = job or await self._stored.find(file.source)
        error, known = self._context.secrets.mask(error), _Digest.of(job)
        digest = str(known._replace(text=file.digest, bad_time=file.digest if is_bad_time else ""))
        same_text, same_error = known.text == file.digest, job and job.invalid == error
        if same_text and same_error:
            return
        name = job.name if job else await self._free_name(Path(file.source))
        await self._stored.flag(file.source, digest, name, error)
        if not (same_error or (same_text and job and job.invalid)):
            news.problems.append(f"Job “{name}” will not run until its file is mended. {error}")

    async def _free_name(self, path: Path) -> str:
        name = shorten(path.stem, 80).strip("_") or "file"
        taken = await self._stored.is_name_taken(name)
        return f"{name} ({digest_of(str(path))[:6]})" if taken else name


def needs_look(job: Job | FileJobState) -> bool:
    """Whether something other than its file may have changed what is right for this job."""
    if job.pause_kind == PauseKind.AWAITS_APPROVAL and not job.invalid:
        return bool(job.approved)
    return bool(job.invalid) or job.pause_kind in _ENDS_BY_ITSELF


def _in_words(file: JobFile, definition: Definition | None, error: Exception) -> str:
    if isinstance(error, ConflictError):
        error = UserError(f"name: {error} A line `name: ...` in the file does that too.")
    if definition:
        error = locate(definition.document, error)
    if isinstance(error, LineError):
        return f"{file.source}, {error}"
    return f"{file.source} {str(error).removeprefix(Path(file.source).name).lstrip()}"
