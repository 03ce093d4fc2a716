"""One pass through the agent: for whom, where, and with what rights."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from wakeful.core.permissions import permits
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import Destination, SessionId
from wakeful.scheduler.outbox.destinations import reaches_only, stays_within
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.tables import Run

READ_ONLY_TOOLS = ("Read", "Glob", "Grep")
SMALL_CONTEXT_TOKENS = 8192


def is_untrusted(run: Run) -> bool:
    """It has read outside text, so whatever it writes may have been dictated."""
    return run.request.untrusted or run.checkpoint.untrusted


def joined_chats(request: RunRequest) -> list[Destination]:
    """The chats whose context its result joins."""
    action = request.action
    joined = (request.session, action.session_id if action.session_mode == "main" else None)
    return [Destination(session) for session in joined if session and session.chat]


@dataclass(frozen=True)
class Turn:
    run: Run
    request: RunRequest
    person: Person
    destinations: list[Destination]
    workspace: Path
    session: SessionId
    is_subagent: bool = False
    shares_workspace: bool = False
    """Its workspace is a group's."""
    onward: tuple[Destination, ...] = ()
    """Where the jobs that wait for its result send theirs."""
    context_tokens: int = 100_000
    """How much its model can read at once. The conversation sets it before any tool is called."""
    second_hand: str = ""
    """The outside text in its history. The conversation sets this too."""

    @property
    def has_small_context(self) -> bool:
        """The full list of tools would leave its model too little room for the work."""
        return self.context_tokens <= SMALL_CONTEXT_TOKENS

    @property
    def result_tokens(self) -> int:
        """How long a tool's result can be and still reach the model whole."""
        return self.context_tokens // (5 if self.has_small_context else 3)

    @property
    def attended(self) -> bool:
        """Someone is there to press a button."""
        return self.run.cause == Cause.CHAT

    @property
    def talks(self) -> bool:
        """Its answer goes straight to someone who is waiting for it."""
        return self.attended and not self.is_subagent

    @cached_property
    def audience(self) -> list[Destination]:
        """Every place that its result may reach."""
        return [*self.destinations, *joined_chats(self.request), *self.onward]

    @cached_property
    def private(self) -> bool:
        """Its result goes to its author alone, so it may see what is theirs alone."""
        return reaches_only(self.person, self.audience)

    @property
    def works_for_another(self) -> bool:
        """It is a subagent, in the foreground or the background, and answers to its parent."""
        return self.is_subagent or self.run.cause == Cause.TASK

    @property
    def untrusted(self) -> bool:
        """It has outside text before it, at first or at second hand."""
        return is_untrusted(self.run) or self.run.checkpoint.second_hand

    @property
    def confined(self) -> bool:
        """Its job waits for events and names no tools, so it only reads its workspace."""
        return self.request.listens and self.request.action.tools is None

    def actor(self, *, approves: bool = False) -> Actor:
        return Actor(self.person, self.request.origin, from_chat=True, approves=approves)

    def may_use(self, tool: str) -> bool:
        listed = READ_ONLY_TOOLS if self.confined else self.request.action.tools
        return (
            permits(self.person.tools, tool)
            and permits(self.request.tools, tool)
            and (listed is None or permits(listed, tool))
        )

    def may_read(self, session: SessionId) -> bool:
        """Whether its result may draw on that session's history."""
        chat = session.chat
        if chat and chat.is_group:
            is_member = self.person.is_owner or session == self.request.origin
            return is_member and stays_within(session, self.person, self.audience)
        return self.private and (chat.id == self.person.id if chat else self.person.is_owner)
