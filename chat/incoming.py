"""A person's message, in the form in which every face hands it over."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.runs.request import Attachment

_COMMAND = re.compile(r"/([A-Za-z0-9_]{1,32})(?:@(\w+))?(?:\s+|$)(.*)", re.DOTALL)


class CommandLine(NamedTuple):
    name: str
    words: str
    addressee: str | None
    """The bot that `/jobs@some_bot` names."""


def read_command(text: str) -> CommandLine | None:
    """None for any other text, also one that starts with a path such as /etc/hosts."""
    found = _COMMAND.match(text.lstrip())
    return CommandLine(found[1].lower(), found[3].strip(), found[2]) if found else None


class Quote(NamedTuple):
    """The earlier message that a reply is about."""

    text: str
    from_outside: bool = False
    """Neither the person nor Wakeful sent it."""
    is_ours: bool = False
    """Wakeful sent it, though the words may be anyone's."""
    author: str | None = None
    problem: str = ""
    """Why its file is not available."""
    attachments: Sequence[Attachment] = ()
    buttons: Sequence[Button] = ()
    """They tell which question or reminder it was."""


@dataclass(frozen=True)
class Incoming:
    person: Person
    session: SessionId
    text: str
    said_at: datetime
    attachments: Sequence[Attachment] = ()
    is_forwarded: bool = False
    forwarded_from: str | None = None
    quote: Quote | None = None
    dropped: int = 0
    """For /stop: how many earlier messages the face still held, and has thrown away."""

    @property
    def actor(self) -> Actor:
        return Actor(self.person, self.session, from_chat=True)

    @property
    def command(self) -> CommandLine | None:
        """A forwarded command is only text."""
        return None if self.is_forwarded else read_command(self.text)
