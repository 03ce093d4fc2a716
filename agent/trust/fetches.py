"""Which addresses a run may fetch unasked once outside text may be steering it.

An address can carry whatever the model knows to whoever runs its host. So either the person chose
the host, or the address was there before the model could put anything into it.
"""

import asyncio
import re
from collections.abc import Sequence
from urllib.parse import unquote

from tortoise.expressions import Q

from wakeful.agent.memory import Memory
from wakeful.agent.tables import Entry, Role
from wakeful.agent.trust.addresses import hosts_in, hosts_named_by, is_spelled_in, stands_in
from wakeful.agent.trust.allowances import is_allowed
from wakeful.agent.turn import Turn

_MESSAGES_SEARCHED = 50
_ENTRIES_SEARCHED = 2000
"""Beside the run's own, so that a later turn can follow a link that an earlier run found."""
_READ = (Role.USER, Role.TOOL, Role.NOTE)


async def is_chosen_host(turn: Turn, host: str) -> bool:
    """Whoever names example.com means its API too."""
    named = hosts_named_by(turn.request) | await _hosts_said_earlier(turn)
    return bool({host, host.removeprefix("api.")} & named) or await is_allowed(turn.person, host)


async def was_read(turn: Turn, address: str, memory: Memory) -> bool:
    if stands_in(address, "\n".join(memory.for_prompt(turn))):
        return True
    newest = await Entry.filter().order_by("-id").only("id").first()
    since = (newest.id if newest else 0) - _ENTRIES_SEARCHED
    may_hold_it = Q(run_id=turn.run.id) | Q(id__gt=since)
    words = re.findall(r"[A-Za-z0-9]{1,100}", unquote(address.partition("#")[0]))
    for word in sorted(words, key=len)[-2:]:
        may_hold_it &= Q(text__contains=word) | Q(details_json__contains=word)
    entries = Entry.filter(may_hold_it | Q(run_id=turn.run.id, role=Role.ASSISTANT.value))
    return await asyncio.to_thread(_was_read_first, turn, address, await entries.order_by("id"))


def _was_read_first(turn: Turn, address: str, entries: Sequence[Entry]) -> bool:
    """Not if the model wrote it before: a file, an error or a search may only be echoing that."""
    known = [
        entry
        for entry in entries
        if turn.person.has_id(entry.details.author) or entry.session == turn.run.session_id
    ]
    if any(entry.details.page == address for entry in known):
        return True  # Its host has had it already.
    for entry in known:
        details = entry.details
        if entry.role == Role.ASSISTANT:
            written = " ".join([entry.text, *(call.arguments for call in details.tool_calls)])
            if is_spelled_in(address, written):
                return False
        elif _is_as_found(entry) and stands_in(address, entry.text, details.page):
            return True
    return False


def _is_as_found(entry: Entry) -> bool:
    details = entry.details
    is_dictated_note = entry.role == Role.NOTE and details.untrusted
    return entry.role in _READ and not (details.is_echo or details.is_error or is_dictated_note)


async def _hosts_said_earlier(turn: Turn) -> set[str]:
    session = turn.run.session_id
    if not turn.attended:
        return set()
    said = Entry.filter(session=session, role=Role.USER.value).order_by("-id")
    return {
        host
        for entry in await said.limit(_MESSAGES_SEARCHED)
        if turn.person.has_id(entry.details.author) and not entry.details.is_echo
        for host in hosts_in(entry.text)
    }
