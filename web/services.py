"""What the routes call, handed over as one argument."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from wakeful.agent.agent import Agent
from wakeful.chat.service import ChatService
from wakeful.core.context import Context
from wakeful.lifecycle.lifecycle import Lifecycle
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.scheduler import Scheduler
from wakeful.web.credentials import Credentials
from wakeful.web.settings import WebSettings


@dataclass(frozen=True)
class Operations:
    """What the parts above and beside the web face serve through it."""

    problems: Callable[[], Awaitable[dict[str, str]]]
    metrics: Callable[[], Awaitable[bytes]]
    receive_telegram: Callable[[str, bytes], Awaitable[None]]


@dataclass(frozen=True)
class Services:
    scheduler: Scheduler
    agent: Agent
    chat: ChatService
    lifecycle: Lifecycle
    settings: WebSettings
    env: Callable[[], Mapping[str, str]]
    operations: Operations
    credentials: Credentials

    @property
    def context(self) -> Context:
        return self.scheduler.context

    @property
    def owner(self) -> Actor:
        """Whoever holds the token acts as the owner."""
        return Actor(self.context.people.owner)
