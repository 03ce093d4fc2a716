"""Remember and Recall."""

import asyncio
from pathlib import Path

from pydantic import Field

from wakeful.agent.conversation.exchanges import is_another_s
from wakeful.agent.memory import Memory, read_or_explain
from wakeful.agent.recall.search import SEARCHED_KINDS, excerpt, find_entries, find_passages
from wakeful.agent.recall.terms import sought_terms
from wakeful.agent.tables import Entry, Session
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.trust.own_words import message_stating
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.errors import NotAllowedError
from wakeful.core.validation import StrictModel
from wakeful.scheduler.addresses import SessionId


class RememberArguments(StrictModel):
    text: str = Field(min_length=1, max_length=2000)
    shared: bool = Field(False, description="for all users")


class RecallArguments(StrictModel):
    query: str = Field("", max_length=500)


class MemoryTools(ToolFamily):
    def __init__(self, context: Context, memory: Memory) -> None:
        self._db = context.db
        self._home = context.home
        self._people = context.people
        self._memory = memory

    @tool("Remember", "Save a lasting fact to memory.", essential=True)
    async def _remember(self, call: Call, arguments: RememberArguments) -> str:
        turn, person, fact = call.turn, call.turn.person, arguments.text
        if arguments.shared and not person.is_owner:
            raise NotAllowedError("Refused: only the owner may change the shared memory.")
        question = f"Remember this?\n{fact}"
        if arguments.shared:
            call.confirm_if_shared(question, self._people, self._people.allowed_ids)
        if turn.untrusted and not arguments.shared and (said := message_stating(fact, turn)):
            # Word for word, since a steered model could leave out a "not".
            day = turn.run.scheduled_for.astimezone(person.zone).date()
            fact = f"On {day} the user said: “{said}”"
        else:
            call.confirm_if_untrusted(question)
        path = self._home.memory if arguments.shared else self._memory.files_of(person)[1]
        self._memory.remember(path, fact)
        return "Remembered."

    @tool("Recall", "Search memory and past chats by keyword; none gives the latest.")
    async def _recall(self, call: Call, arguments: RecallArguments) -> str:
        turn = call.turn
        terms = sought_terms(arguments.query)
        chats = await Session.filter(kind__in=SEARCHED_KINDS).only("id")
        readable = [session.id for session in chats if turn.may_read(SessionId(session.id))]
        entries = await find_entries(self._db, terms, readable, not_of_run=turn.run.id)
        facts = await asyncio.to_thread(_facts, self._memory.readable_files(turn), terms)
        lines = await asyncio.to_thread(lambda: [_describe(one, turn, terms) for one in entries])
        said = [self._attributed(call, *pair) for pair in zip(entries, lines, strict=True)]
        return "\n".join(facts + said) or "Nothing was found."

    def _attributed(self, call: Call, entry: Entry, line: str) -> str:
        if is_another_s(entry.role, entry.details, SessionId(entry.session), call.turn.person):
            return call.quote_outside(line, self._people.name_of(entry.details.author))
        return call.quote_outside(line) if entry.details.untrusted else line


def _facts(files: list[Path], terms: list[str]) -> list[str]:
    return find_passages("\n".join(map(read_or_explain, files)), terms)


def _describe(entry: Entry, turn: Turn, terms: list[str]) -> str:
    when = entry.created_at.astimezone(turn.person.zone)
    return f"[{when:%a %Y-%m-%d %H:%M}] {entry.role}: {excerpt(entry.text, terms)}"
