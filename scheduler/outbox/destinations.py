"""Where results go. A destination is text: `chat:ID[:TOPIC]`, `file:PATH`, `webhook:URL`, `web`."""

import re
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from wakeful.core.users import UNPAIRED_OWNER, People, Person
from wakeful.scheduler.jobs.spec import Deliver

_CHAT = re.compile(r"chat:(-?[0-9]+)(?::([0-9]+))?")
WEB = "web"
"""Where notices for the owner go while they have no chat."""


class Chat(NamedTuple):
    """A messenger chat. As text, it is both a destination and the id of that chat's session."""

    id: int
    topic: int | None = None

    @classmethod
    def parse(cls, text: str | None) -> Self | None:
        found = _CHAT.fullmatch(text or "")
        return cls(int(found[1]), int(found[2]) if found[2] else None) if found else None

    @property
    def is_group(self) -> bool:
        return self.id < 0

    def __str__(self) -> str:
        return f"chat:{self.id}" if self.topic is None else f"chat:{self.id}:{self.topic}"


def resolve(deliver: Deliver, origin: str | None, author: Person, people: People) -> list[str]:
    """The destinations as of now. Someone who is no longer allowed gets nothing."""
    targets: list[Chat | str] = []
    for item in deliver if isinstance(deliver, tuple) else (deliver,):
        if item == "all":
            targets += [Chat(id_) for id_ in people.allowed_ids]
        elif item == "origin":
            targets.append(Chat.parse(origin) or Chat(author.id))
        elif item != "none":
            targets.append(Chat(item) if isinstance(item, int) else item)
    return [str(target) for target in dict.fromkeys(targets) if _is_open(target, people)]


def reaches_only(person: Person, destinations: list[str]) -> bool:
    return all((chat := Chat.parse(where)) and chat.id == person.id for where in destinations)


def stays_within(session: str, person: Person, destinations: list[str]) -> bool:
    """Whether all who get a result could read that session anyway."""
    chat = Chat.parse(session)
    readers = (person.id, chat.id) if chat and chat.is_group else (person.id,)
    return all((place := Chat.parse(where)) and place.id in readers for where in destinations)


def _is_open(target: Chat | str, people: People) -> bool:
    if isinstance(target, str) or target.is_group:
        return True
    return target.id != UNPAIRED_OWNER and people.find(target.id) is not None


def describe_destination(destination: str, people: People, reader: Person | None = None) -> str:
    """In words. A webhook shows only its host, since the rest of such a URL is often a secret."""
    kind, _, rest = destination.partition(":")
    if chat := Chat.parse(destination):
        if chat.is_group:
            return f"group {chat.id}" + (f", topic {chat.topic}" if chat.topic else "")
        if reader and reader.id == chat.id:
            return "you"
        person = people.find(chat.id)
        return f"{person.name} ({chat.id})" if person and person.name else f"user {chat.id}"
    if kind == "webhook":
        return f"the webhook at {urlsplit(rest).hostname}"
    return f"the file {rest}" if kind == "file" else "the web page"
