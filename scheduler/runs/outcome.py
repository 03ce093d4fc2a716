"""What the scheduler asks of whatever executes a run, and what it gets back."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from wakeful.core.errors import PermanentError, WorkError
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.tables import PauseKind, Run


@dataclass(frozen=True)
class Result:
    text: str = ""
    """Empty when there is nothing to say."""
    destinations: Sequence[Destination] = ()
    markdown: bool = False
    reason: str | None = None
    seen: str | None = None
    """What a page check saw, to compare the next look with."""
    captioned: Sequence[Destination] = ()
    """Those of its destinations that have had the text already, as the caption of a file."""


class SkippedError(WorkError):
    """The run had nothing to do, or may not go on. That is not a failure."""


class PostponedError(WorkError):
    """The run has to wait, which uses up no retry."""

    def __init__(self, message: str, until: datetime) -> None:
        super().__init__(message)
        self.until = until


class CommandFailedError(PermanentError):
    """A chat command that ran as a turn did not work. Its text is the whole reply."""


class JobUnusableError(PermanentError):
    """No run of this job can succeed until someone steps in, so it is paused at once."""

    def __init__(self, message: str, kind: PauseKind) -> None:
        super().__init__(message)
        self.kind = kind


Execute = Callable[[Run], Awaitable[Result]]
"""Carries out one attempt, or raises a `WorkError`. It must resume what an earlier one began."""


@dataclass(frozen=True)
class Finished:
    run: Run
    destinations: Sequence[Destination]
    """Where its text was sent."""


Listener = Callable[[Sequence[Finished]], Awaitable[None]]
"""Hears of finished runs inside the transaction that records them."""
