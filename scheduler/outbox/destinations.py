"""Where a job's results go, and who can read them there."""

from collections.abc import Iterable
from datetime import datetime
from urllib.parse import urlsplit

from wakeful.core.users import UNPAIRED_OWNER, People, Person
from wakeful.scheduler.addresses import Chat, Destination, DestinationKind, SessionId
from wakeful.scheduler.jobs.spec import Deliver


def resolve(
    deliver: Deliver,
    origin: SessionId | None,
    author: Person,
    people: People,
    chosen_at: datetime | None,
) -> list[Destination]:
    """The destinations as of now. Someone who is no longer allowed gets nothing."""
    targets: list[Chat | str] = []
    for item in deliver if isinstance(deliver, tuple) else (deliver,):
        if item == "all":
            targets += [Chat(id_) for id_ in people.everyone(chosen_at, author)]
        elif item == "origin":
            targets.append((origin and origin.chat) or Chat(author.id))
        elif item != "none":
            targets.append(Chat(item) if isinstance(item, int) else item)
    return [Destination(target) for target in dict.fromkeys(targets) if _is_open(target, people)]


def reaches_only(person: Person, destinations: Iterable[Destination]) -> bool:
    return _are_chats_of({person.id}, destinations)


def stays_within(
    session: SessionId | None, person: Person, destinations: Iterable[Destination]
) -> bool:
    """Whether all who get a result could read that session anyway."""
    group = session and session.group
    return _are_chats_of({person.id, group.id} if group else {person.id}, destinations)


def describe_destination(
    destination: Destination, people: People, reader: Person | None = None
) -> str:
    """In words. A webhook shows only its host, since the rest of such a URL is often a secret."""
    if chat := destination.chat:
        if chat.is_group:
            return f"group {chat.id}" + (f", topic {chat.topic}" if chat.topic else "")
        if reader and reader.id == chat.id:
            return "you"
        person = people.find(chat.id)
        return f"{person.name} ({chat.id})" if person and person.name else f"user {chat.id}"
    if destination.kind == DestinationKind.WEBHOOK:
        return f"the webhook at {urlsplit(destination.target).hostname}"
    if destination.kind == DestinationKind.FILE:
        return f"the file {destination.target}"
    return "the web page"


def _are_chats_of(ids: set[int], destinations: Iterable[Destination]) -> bool:
    chats = (destination.chat for destination in destinations)
    return all(chat and chat.id in ids for chat in chats)


def _is_open(target: Chat | str, people: People) -> bool:
    if isinstance(target, str) or target.is_group:
        return True
    return target.id != UNPAIRED_OWNER and people.find(target.id) is not None
