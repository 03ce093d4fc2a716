"""What a command is called with."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from wakeful.agent.agent import Agent
from wakeful.chat.buttons import Buttons
from wakeful.chat.incoming import Incoming
from wakeful.chat.job_pages import JobPages
from wakeful.chat.members import Members
from wakeful.chat.turns import Turns
from wakeful.core.context import Context
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.text import Notice

Outcome = Notice | Run | None
"""The reply; or the turn that will give one; or None, if it has been sent some other way."""


@dataclass(frozen=True)
class Installation:
    """What commands need of the parts above this one, handed down by the gateway."""

    describe_status: Callable[[Actor], Awaitable[str]]
    save_model: Callable[[str], None]
    has_bot: Callable[[], bool]
    listed_ids: Callable[[], Collection[int]]
    """The people whom agent.toml allows, as opposed to those who were invited."""


@dataclass(frozen=True)
class Invocation:
    message: Incoming
    words: str
    """What follows the command's name."""
    context: Context
    scheduler: Scheduler
    agent: Agent
    installation: Installation
    pages: JobPages
    buttons: Buttons
    members: Members
    turns: Turns

    @property
    def actor(self) -> Actor:
        return self.message.actor
