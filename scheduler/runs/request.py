"""What a run has been asked to do, fixed when it is queued. Later edits do not reach it."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from wakeful.core.validation import StrictModel
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.jobs.spec import Action


class Cause(StrEnum):
    """Why a run exists."""

    SLOT = "slot"
    ONE_SHOT = "one_shot"
    EVENT = "event"
    MANUAL = "manual"
    LIFECYCLE = "lifecycle"
    CHAT = "chat"
    """A person's message. It is queued, resumed and cancelled like every other run."""
    TASK = "task"
    """Background work that a turn started."""
    WAKE = "wake"
    """News of such work, for the session that started it."""


CONVERSATION_CAUSES = (Cause.CHAT, Cause.TASK, Cause.WAKE)
"""Runs for these are part of a chat, and not of the history of jobs."""


class SeenEvent(StrictModel):
    event_id: str
    event_type: str
    source: str
    timestamp: datetime
    payload: Any


class Chain(StrictModel):
    """The runs that led to one by their events."""

    first_run: int
    job_ids: tuple[int | None, ...]


class Attachment(StrictModel):
    """A file that came with a message, already saved in its sender's workspace."""

    path: str
    media_type: str


class RunRequest(StrictModel):
    action: Action
    tools: tuple[str, ...]
    """The author's grant when this was saved."""
    origin: SessionId | None = None
    """The session that it was asked for in."""
    session: SessionId | None = None
    """The session that it continues, if not one of its own."""
    approved: bool = False
    """Whether it may run commands with nobody there to ask."""
    untrusted: bool = False
    """Whether it starts out holding outside text."""
    named_hosts: tuple[str, ...] | None = None
    """If a model wrote its prompt: the hosts that the person or the job behind it named."""
    addressed_at: datetime | None = None
    """When its job was given its destinations. "All" means those who were let in by then."""
    depth: int = 0
    """How many runs led to this one, by events or wake-ups."""
    ancestors: tuple[int, ...] = ()
    """For a task or a wake-up, the runs that it came of, the first one first."""
    chain: Chain | None = None
    listens: bool = False
    """Whether its job is one that waits for events, also if this run was started by hand."""
    events: tuple[SeenEvent, ...] = ()
    attachments: tuple[Attachment, ...] = ()
    note: str = ""
    """What whoever started it by hand added to its prompt."""
    parent: "RunRequest | None" = None
    """For a task, the request under which its session is woken."""

    def as_json(self) -> str:
        return self.model_dump_json(exclude_defaults=True)
