"""The names of chats, sessions and destinations.

A session's id and a destination are stored, typed and shown as text, so each is a `str` that
knows its parts. Nothing else takes that text apart.
"""

import re
from enum import StrEnum
from hashlib import sha256
from typing import Any, NamedTuple, Self

from pydantic_core import CoreSchema, core_schema

MAX_DESTINATION_BYTES = 2100
_CHAT = re.compile(r"chat:(-?[0-9]+)(?::([0-9]+))?")


class Chat(NamedTuple):
    """A messenger chat, or one topic of it."""

    id: int
    topic: int | None = None

    @property
    def is_group(self) -> bool:
        """Telegram numbers people upwards from zero and groups downwards."""
        return self.id < 0

    @property
    def session(self) -> "SessionId":
        return SessionId(self)

    @property
    def destination(self) -> "Destination":
        return Destination(self)

    def __str__(self) -> str:
        return f"chat:{self.id}" if self.topic is None else f"chat:{self.id}:{self.topic}"


class _Address(str):
    """Text of the form `KIND:REST`."""

    __slots__ = ()

    @property
    def chat(self) -> Chat | None:
        found = _CHAT.fullmatch(self)
        return Chat(int(found[1]), int(found[2]) if found[2] else None) if found else None

    @property
    def group(self) -> Chat | None:
        chat = self.chat
        return chat if chat and chat.is_group else None

    @classmethod
    def __get_pydantic_core_schema__(cls, _source: Any, _handler: Any) -> CoreSchema:
        return core_schema.no_info_after_validator_function(cls, core_schema.str_schema())


class SessionKind(StrEnum):
    CHAT = "chat"
    WEB = "web"
    CLI = "cli"
    JOB = "job"
    """Shared by the runs of a persistent job."""
    RUN = "run"
    SUBAGENT = "subagent"


class SessionId(_Address):
    """`chat:ID[:TOPIC]`, `web:NAME`, `cli`, `job:ID`, `run:ID` or `subagent:RUN:STEP`."""

    __slots__ = ()

    @classmethod
    def of(cls, kind: SessionKind, *parts: int | str) -> Self:
        return cls(":".join(map(str, (kind, *parts))))

    @property
    def kind(self) -> SessionKind | None:
        """None for a name that is no session's, which a URL or an imported job may hold."""
        return SessionKind.__members__.get(self.partition(":")[0].upper())


class DestinationKind(StrEnum):
    CHAT = "chat"
    FILE = "file"
    WEBHOOK = "webhook"
    WEB = "web"


class Destination(_Address):
    """Where a message goes: `chat:ID[:TOPIC]`, `file:PATH`, `webhook:URL` or `web`."""

    __slots__ = ()

    @property
    def kind(self) -> DestinationKind:
        return DestinationKind(self.partition(":")[0])

    @property
    def target(self) -> str:
        """A file's path or a webhook's URL."""
        return self.partition(":")[2]

    @property
    def lane(self) -> str:
        """Its deliveries go out in order. A chat's topics share its rate limits, so its lane."""
        chat = self.chat
        if chat:
            return str(Chat(chat.id))
        # No job is saved with a longer one, but an earlier release may have stored it.
        return str(self) if self.fits else f"{self.kind}:{sha256(self.encode()).hexdigest()}"

    @property
    def fits(self) -> bool:
        return len(self.encode(errors="replace")) <= MAX_DESTINATION_BYTES


WEB = Destination(DestinationKind.WEB)
"""Where notices for the owner go while they have no chat."""
