"""What a finished run means for its job: its record, what its author hears, and when it pauses."""

from datetime import datetime, timedelta

from wakeful.core.errors import PermanentError, WorkError
from wakeful.scheduler.jobs.planning import Pause
from wakeful.scheduler.runs.outcome import JobUnusableError
from wakeful.scheduler.tables import Job, PauseKind, Run

HEALTH_COLUMNS = (
    "last_status",
    "last_error",
    "permanent_failures",
    "announced_error",
    "announced_at",
    "run_secs",
    "last_seen",
)
FAILURES_BEFORE_PAUSE = 10
_REPEAT_ALERT_AFTER = timedelta(hours=6)


def note_success(job: Job, run: Run, now: datetime) -> bool:
    """Returns whether this ends a failure that was announced."""
    recovered = job.announced_error is not None
    job.last_error = job.announced_error = job.announced_at = None
    job.permanent_failures = 0
    if run.attempts == 1 and run.started_at:
        took = max((now - run.started_at).total_seconds(), 0)
        # One slow run raises the estimate at once; quick ones lower it by degrees.
        job.run_secs = max(took, (took + 3 * (job.run_secs or took)) / 4)
    return recovered


def note_failure(job: Job, error: WorkError, cause: str, now: datetime) -> bool:
    """Returns whether the failure is news."""
    job.last_error = cause
    job.permanent_failures = job.permanent_failures + 1 if isinstance(error, PermanentError) else 0
    headline = cause.partition("\n")[0]
    recently = job.announced_at and now - job.announced_at < _REPEAT_ALERT_AFTER
    if recently and headline == job.announced_error:
        return False
    job.announced_error, job.announced_at = headline, now
    return True


def reason_to_pause(job: Job, error: WorkError) -> Pause | None:
    if not job.enabled:
        return None
    if isinstance(error, JobUnusableError):
        return Pause(error.kind, job.last_error)
    if job.permanent_failures >= FAILURES_BEFORE_PAUSE:
        reason = f"It failed {job.permanent_failures} times in a row. {job.last_error}"
        return Pause(PauseKind.FAILING, reason)
    return None
