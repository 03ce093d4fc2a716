"""Whether and when a run, or a delivery, is tried again."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from wakeful.core.db.backend import StorageError
from wakeful.core.errors import TransientError, WorkError
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.runs.outcome import PostponedError, SkippedError
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import Delivery, Run

BACK_OFF_SECS = (30, 60, 300, 900, 3600)
CHAT_BACK_OFF_SECS = (1, 3)
LONGEST_RETRY_AFTER_SECS = 24 * 3600
_LONGEST_CHAT_WAIT_SECS = 20
_STORAGE_BACK_OFF_SECS = (1, 1, 2, 5, 15, 60)
_SEND_BACK_OFF_SECS = (1, 2, 4, 8, 15)
_WEBHOOK_BACK_OFF_SECS = (1, 5, 30, 120, 600, 3600)
_WEBHOOK_PATIENCE = timedelta(days=3)


def is_failure(error: WorkError) -> bool:
    """Waiting, skipping, and trouble with our own database do not count against a run."""
    return not isinstance(error, PostponedError | SkippedError | StorageError)


def retry_at(run: Run, error: WorkError, default_retries: int, now: datetime) -> datetime | None:
    """None if the error is final. `run.failures` counts the failures before this one."""
    if isinstance(error, PostponedError):
        return error.until
    if isinstance(error, StorageError):
        return now + _wait(_STORAGE_BACK_OFF_SECS, run.attempts - 1, error)
    if not isinstance(error, TransientError):
        return None
    steps: Sequence[int] = BACK_OFF_SECS
    retries = run.request.action.max_retries
    if run.cause == Cause.CHAT:
        steps = CHAT_BACK_OFF_SECS
        retries = len(steps) if (error.retry_after or 0) <= _LONGEST_CHAT_WAIT_SECS else 0
    if run.failures >= (default_retries if retries is None else retries):
        return None
    return now + _wait(steps, run.failures, error)


def resend_at(delivery: Delivery, error: Exception | None, now: datetime) -> datetime | None:
    """A chat is tried for as long as it takes. A webhook may be gone for good."""
    if not isinstance(error, TransientError):
        return None
    if delivery.destination.kind != DestinationKind.WEBHOOK:
        # Pacing asks for short waits again and again, which must not add up to a long one.
        steps = (0,) if error.retry_after else _SEND_BACK_OFF_SECS
        return now + _wait(steps, delivery.attempts, error)
    if now - delivery.release_at > _WEBHOOK_PATIENCE:
        return None
    return now + _wait(_WEBHOOK_BACK_OFF_SECS, delivery.attempts, error)


def _wait(steps: Sequence[int], failures: int, error: TransientError) -> timedelta:
    asked = min(error.retry_after or 0, LONGEST_RETRY_AFTER_SECS)
    return timedelta(seconds=max(steps[min(failures, len(steps) - 1)], asked))
