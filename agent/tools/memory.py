"""Remember and Recall."""

import re
from functools import reduce
from operator import or_

from pydantic import Field
from tortoise.expressions import Q

from wakeful.agent.conversation.exchanges import is_another_s
from wakeful.agent.memory import Memory, read_or_explain
from wakeful.agent.tables import Entry, Role, Session
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.errors import NotAllowedError
from wakeful.core.text import cut_middle
from wakeful.core.validation import StrictModel
from wakeful.scheduler.addresses import SessionId

_MOST_WORDS = 8
_CANDIDATES = 500
_MOST_SHOWN = 30
_SAID = (Role.USER.value, Role.ASSISTANT.value, Role.NOTE.value)


class RememberArguments(StrictModel):
    text: str = Field(min_length=1, max_length=2000)
    shared: bool = Field(False, description="for all users")


class RecallArguments(StrictModel):
    query: str = Field("", max_length=500)


class MemoryTools(ToolFamily):
    def __init__(self, context: Context, memory: Memory) -> None:
        self._home = context.home
        self._people = context.people
        self._memory = memory

    @tool("Remember", "Save a lasting fact to memory.", essential=True)
    async def _remember(self, call: Call, arguments: RememberArguments) -> str:
        person = call.turn.person
        if arguments.shared and not person.is_owner:
            raise NotAllowedError("Refused: only the owner may change the shared memory.")
        question = f"Remember this?\n{arguments.text}"
        if arguments.shared:
            call.confirm_if_shared(question, self._people, self._people.allowed_ids)
        call.confirm_if_untrusted(question)
        path = self._home.memory if arguments.shared else self._memory.files_of(person)[1]
        self._memory.remember(path, arguments.text)
        return "Remembered."

    @tool("Recall", "Search memory and earlier conversations by keywords; none gives the latest.")
    async def _recall(self, call: Call, arguments: RecallArguments) -> str:
        turn = call.turn
        words = sorted(set(re.findall(r"\w\w+", arguments.query)), key=len)[-_MOST_WORDS:]
        files = self._memory.readable_files(turn)
        facts = [line for path in files for line in read_or_explain(path).splitlines() if line]
        said = {
            _describe(entry, turn, words): entry for entry in await _earlier_entries(turn, words)
        }
        found = [self._attributed(call, said[line], line) for line in _best(list(said), words)]
        return "\n".join(_best(facts, words) + found) or "Nothing was found."

    def _attributed(self, call: Call, entry: Entry, line: str) -> str:
        if is_another_s(entry.role, entry.details, SessionId(entry.session), call.turn.person):
            return call.quote_outside(line, self._people.name_of(entry.details.author))
        return call.quote_outside(line) if entry.details.untrusted else line


async def _earlier_entries(turn: Turn, words: list[str]) -> list[Entry]:
    """The newest that hold any of the words, in the order in which they were said."""
    chats = await Session.filter(kind__in=("chat", "web", "cli")).only("id")
    readable = [session.id for session in chats if turn.may_read(SessionId(session.id))]
    entries = Entry.filter(session__in=readable, role__in=_SAID).exclude(text="")
    entries = entries.filter(Q(run_id__isnull=True) | Q(run_id__not=turn.run.id))
    if words:
        entries = entries.filter(reduce(or_, (Q(text__icontains=word) for word in words)))
    return (await entries.order_by("-id").limit(_CANDIDATES))[::-1]


def _describe(entry: Entry, turn: Turn, words: list[str]) -> str:
    when = entry.created_at.astimezone(turn.person.zone)
    return f"[{when:%a %Y-%m-%d %H:%M}] {entry.role}: {_excerpt(entry.text, words)}"


def _excerpt(text: str, words: list[str]) -> str:
    places = [place for word in words if (place := text.lower().find(word.lower())) >= 0]
    return cut_middle(text[max(min(places, default=0) - 200, 0) :], 700)


def _best(lines: list[str], words: list[str]) -> list[str]:
    """Those with most of the words, the later ones on a tie, in their own order."""
    scores = [sum(word.lower() in line.lower() for word in words) for line in lines]
    ranked = sorted(range(len(lines)), key=lambda index: (scores[index], index))[-_MOST_SHOWN:]
    return [lines[index] for index in sorted(ranked) if scores[index] or not words]
