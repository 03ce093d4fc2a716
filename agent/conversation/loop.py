"""The tool loop. Each step is saved before the next, so a turn resumes from its transcript."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from wakeful.agent.budget import Budget
from wakeful.agent.conversation import promises, prompts, silence
from wakeful.agent.conversation.attachments import load_media
from wakeful.agent.conversation.history import Histories, History
from wakeful.agent.conversation.live import Live
from wakeful.agent.conversation.transcript import (
    BYTES_A_TOKEN,
    messages_of,
    squeeze,
    tokens_in,
    unanswered_calls,
)
from wakeful.agent.details import Details
from wakeful.agent.llm.errors import ContextTooLongError
from wakeful.agent.llm.messages import Media, Reply, Request, ToolSpec
from wakeful.agent.llm.models import Models
from wakeful.agent.llm.settings import ModelSettings
from wakeful.agent.memory import Memory
from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Entry, Role
from wakeful.agent.tools.toolbox import Toolbox
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.errors import WorkError
from wakeful.scheduler.addresses import SessionKind
from wakeful.scheduler.runs.checkpoint import Checkpoint

# A job reads its whole history on every run, so it keeps less of one than a chat does.
_PERSISTENT_SHARE = 5
_LEAST_ROOM = 500


@dataclass
class _Window:
    """All that a turn's requests are made of."""

    system: str
    tools: list[ToolSpec]
    history: History
    entries: list[Entry]
    room: int
    media: tuple[Media, ...] = ()

    def request(self) -> Request:
        earlier, own = self.history.messages, messages_of(self.entries)
        own[0] = own[0].model_copy(update={"media": self.media})
        own = squeeze(own, self.room - tokens_in(earlier))
        return Request(self.system, earlier + own, self.tools)


@dataclass(frozen=True)
class Conversation:
    context: Context
    settings: Callable[[], ModelSettings]
    models: Models
    sessions: Sessions
    histories: Histories
    memory: Memory
    toolbox: Toolbox
    budget: Budget
    live: Live

    async def answer(self, turn: Turn, text: str) -> str:
        window = await self._prepare(turn, text)
        entries, resumed = window.entries, True
        while True:
            last = entries[-1]
            if calls := unanswered_calls(entries):
                step = f"{turn.session}/{len(entries)}"
                entries.append(await self.toolbox.call(turn, calls[0], step, resumed=resumed))
            elif last.role != Role.ASSISTANT:
                entries.append(await self._think(turn, window))
            elif correction := await self._correction(turn, entries):
                entries.append(await self.sessions.append(turn, Role.CORRECTION, correction))
            else:
                return await self._conclude(turn, last)
            resumed = False

    async def _prepare(self, turn: Turn, text: str) -> _Window:
        history = await self.histories.load(turn)
        entries = await self.sessions.of_turn(turn)
        if not entries:
            preamble = prompts.preamble(turn, self.context.clock.now())
            entries = [await self.sessions.begin(turn, text, preamble)]
        system = self.context.secrets.mask(prompts.system_prompt(self.memory.for_prompt(turn)))
        tools = await self.toolbox.offered(turn)
        fixed = (len(system.encode()) + sum(tool.size for tool in tools)) // BYTES_A_TOKEN
        room = max(self.settings().context_tokens - fixed, _LEAST_ROOM)
        window = _Window(system, tools, history, entries, room)
        if turn.request.attachments and not turn.is_subagent:
            window.media = await asyncio.to_thread(load_media, turn.request.attachments)
        return window

    async def _think(self, turn: Turn, window: _Window) -> Entry:
        most = self.settings().max_turns
        if sum(entry.role == Role.ASSISTANT for entry in window.entries) >= most:
            raise WorkError(f"It stopped after {most} model calls, the limit in [model] max_turns.")
        try:
            reply = await self._ask_within_room(turn, window)
        except ContextTooLongError:
            window.room = tokens_in(window.request().messages) // 2
            reply = await self._ask_within_room(turn, window)
        details = Details(
            tool_calls=reply.message.tool_calls,
            cut_short=reply.cut_short,
            provider_data=reply.message.provider_data,
        )
        async with self.context.db.transaction():
            await self.budget.charge(turn, reply.usage)
            return await self.sessions.append(
                turn, Role.ASSISTANT, reply.message.text, details, usage=reply.usage
            )

    async def _ask_within_room(self, turn: Turn, window: _Window) -> Reply:
        await self.budget.require_room(turn)
        share = window.room * 3 // 4
        if turn.session.kind == SessionKind.JOB:
            share = window.room // _PERSISTENT_SHARE
        await self.histories.fit(window.history, share, partial(self._ask_aside, turn))
        shown = turn.attended and not turn.is_subagent
        return await self.models.complete(
            window.request(),
            model=turn.request.action.model,
            on_text=partial(self._preview, turn) if shown else None,
        )

    def _preview(self, turn: Turn, text: str) -> None:
        self.live.show(turn.run, self.context.secrets.mask(text))

    async def _ask_aside(self, turn: Turn, request: Request) -> str:
        """A call that the run pays for and that is no part of its transcript."""
        reply = await self.models.complete(request, model=turn.request.action.model)
        async with self.context.db.transaction():
            await self.budget.charge(turn, reply.usage)
            await self.sessions.mark(turn, usage=reply.usage)
        return self.context.secrets.mask(reply.message.text)

    async def _correction(self, turn: Turn, entries: list[Entry]) -> str | None:
        """The model is asked once to mend an answer that cannot stand."""
        answer = entries[-1].text
        if turn.works_for_another or any(entry.role == Role.CORRECTION for entry in entries):
            return None
        if not turn.attended:
            return silence.CHOOSE if silence.is_unclear(answer) else None
        return promises.CORRECTION if await promises.is_empty_promise(answer, turn) else None

    async def _conclude(self, turn: Turn, last: Entry) -> str:
        if last.details.cut_short:
            return f"{last.text}\n\n(The model reached its output limit here.)"
        talks = turn.attended and not turn.is_subagent
        if not (talks and await promises.is_empty_promise(last.text, turn)):
            return last.text
        if not turn.run.checkpoint.warned:
            async with self.context.db.transaction():
                await self.sessions.append(turn, Role.NOTICE, promises.NOT_SCHEDULED)
                await self.sessions.mark(turn, Checkpoint(warned=True))
        return f"{last.text}\n\n**{promises.NOT_SCHEDULED}**"
