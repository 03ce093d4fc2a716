"""Finds out whose words a person is replying to, when the message is one that Wakeful sent.

It may be another person's reminder, an answer that draws on a page, or a list that holds either.
"""

from typing import NamedTuple

from wakeful.agent.tables import Entry, Role
from wakeful.agent.trust.marks import words_of
from wakeful.core.users import Person

_ENTRIES_SEARCHED = 200
_SENT = (Role.ASSISTANT.value, Role.NOTE.value, Role.NOTICE.value)
_CHARS_COMPARED = 8000
_LEAST_SHARE = 2 / 3
"""A message also holds a title, and the line that a button left."""


class Provenance(NamedTuple):
    is_outside: bool
    author: int | None = None


async def provenance_of(quoted: str, session: str, reader: Person) -> Provenance:
    """What the transcript does not show to be the reader's own counts as outside text."""
    words = set(words_of(quoted))
    sent = Entry.filter(session=session, role__in=_SENT).order_by("-id").limit(_ENTRIES_SEARCHED)
    matches = [entry.details for entry in await sent if _holds(entry, words)]
    for details in matches:
        if details.untrusted or not reader.has_id(details.author):
            return Provenance(is_outside=True, author=details.author)
    return Provenance(is_outside=not matches)


def _holds(entry: Entry, words: set[str]) -> bool:
    text = f"{entry.details.preamble or ''} {entry.text[:_CHARS_COMPARED]}"
    return len(words.intersection(words_of(text))) >= len(words) * _LEAST_SHARE
