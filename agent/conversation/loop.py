"""The tool loop. Each step is saved before the next, so a turn resumes from its transcript."""

from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile

from wakeful.agent.budget import Budget
from wakeful.agent.conversation import prompts, silence
from wakeful.agent.conversation.asides import said_beside_calls
from wakeful.agent.conversation.attachments import TurnFiles
from wakeful.agent.conversation.history import Histories
from wakeful.agent.conversation.live import Live
from wakeful.agent.conversation.tokens import tokens_for
from wakeful.agent.conversation.transcript import unanswered_calls
from wakeful.agent.conversation.window import Window
from wakeful.agent.details import Details
from wakeful.agent.llm.errors import ContextTooLongError, RequestRefusedError
from wakeful.agent.llm.messages import OnText, Reply, Request, ToolSpec
from wakeful.agent.llm.models import Models
from wakeful.agent.llm.settings import ModelSettings
from wakeful.agent.memory import Memory
from wakeful.agent.reminders import promises
from wakeful.agent.reminders.backstop import Backstop
from wakeful.agent.reminders.read_request import ReadRequest
from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Entry, Role
from wakeful.agent.tools.tool import Call
from wakeful.agent.tools.toolbox import Toolbox
from wakeful.agent.turn import SMALL_CONTEXT_TOKENS, Turn
from wakeful.core.context import Context
from wakeful.core.db.backend import StorageError
from wakeful.core.errors import WorkError
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.states import ClaimLostError
from wakeful.scheduler.runs.usage import Usage

_SAME_ERRORS = 3
_CUT_SHORT = "The model reached its output limit here."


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
    instructions: prompts.Instructions
    promises: promises.Promises
    backstop: Backstop

    async def answer(self, turn: Turn, text: str) -> str:
        """The message for the person. An unattended run's may be a silence marker."""
        window = await self._prepare(turn, text)
        turn, entries, resumed = window.turn, window.entries, True
        request = ReadRequest.of(turn) if turn.has_small_context else None
        while True:
            if calls := unanswered_calls(entries):
                step = f"{turn.session}/{len(entries)}"
                call = Call(turn, step, resumed=resumed, steered=_was_steered(turn, entries))
                entries.append(await self.toolbox.call(call, calls[0]))
            elif request and request.is_served:
                return ""  # The receipt is the answer.
            elif entries[-1].role != Role.ASSISTANT:
                entries.append(await self._think(turn, window))
            elif correction := await self._correction(turn, entries):
                entries.append(await self.sessions.append(turn, Role.CORRECTION, correction))
            else:
                return await self._conclude(turn, window)
            resumed = False

    async def _prepare(self, turn: Turn, text: str) -> Window:
        history = await self.histories.load(turn)
        entries = await self.sessions.of_turn(turn)
        told = await self.models.context_tokens(turn.request.action.model)
        turn = self._with_context(turn, told)
        if outside_text := history.outside_text:
            turn = replace(turn, second_hand=outside_text)
            await self.sessions.mark(turn, Checkpoint(second_hand=True))
        if not entries:
            preamble = prompts.preamble(turn, self.context.clock.now())
            entries = [await self.sessions.begin(turn, text, preamble)]
        attachments = () if turn.is_subagent else turn.request.attachments
        return Window(
            turn=turn,
            is_local=told is not None,
            system=self.instructions.system_prompt,
            memory=[self.context.secrets.mask(file) for file in self.memory.for_prompt(turn)],
            tools=await self._tools(turn, is_local=told is not None),
            history=history,
            entries=entries,
            files=TurnFiles(attachments, self.context.secrets.mask),
        )

    def _with_context(self, turn: Turn, told: int | None) -> Turn:
        most = self.settings().context_tokens
        return replace(turn, context_tokens=min(told or most, most))

    async def _tools(self, turn: Turn, *, is_local: bool) -> list[ToolSpec]:
        """MCP servers may offer so many that a middling context, too, needs the short list."""
        tools = await self.toolbox.offered(turn)
        if is_local and not turn.has_small_context and tokens_for(tools) > turn.context_tokens // 2:
            return await self.toolbox.offered(replace(turn, context_tokens=SMALL_CONTEXT_TOKENS))
        return tools

    async def _think(self, turn: Turn, window: Window) -> Entry:
        most = self.settings().max_turns
        if sum(entry.role == Role.ASSISTANT for entry in window.entries) >= most:
            raise WorkError(f"It stopped after {most} model calls, the limit in [model] max_turns.")
        if turn.has_small_context and (tool := _stuck_on(window.entries)):
            raise WorkError(
                f"The model kept repeating a {tool} call that failed, so it was stopped."
            )
        reply = await self._ask_until_accepted(turn, window)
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

    async def _ask_until_accepted(self, turn: Turn, window: Window) -> Reply:
        """After a refusal, ask again with less, for as long as there is something to do without."""
        while True:
            try:
                return await self._ask(turn, window)
            except ContextTooLongError as error:
                if not (window.shrink() or window.do_without_media(str(error))):
                    raise
            except RequestRefusedError as error:
                if not (window.do_without_media(str(error)) or window.simplify_history(str(error))):
                    raise

    async def _ask(self, turn: Turn, window: Window) -> Reply:
        await self.budget.require_room(turn)
        summarise = partial(self._ask_aside, turn)
        await self.histories.fit(window.history, window.history_tokens, summarise)
        return await self._complete(
            turn,
            await window.request(),
            on_text=partial(self._preview, turn) if turn.talks else None,
            fit=partial(self._request_for_fallback, window),
        )

    async def _request_for_fallback(self, window: Window, told: int) -> Request:
        turn = self._with_context(window.turn, told)
        tools = await self._tools(turn, is_local=True)
        return await replace(window, turn=turn, is_local=True, tools=tools).request()

    def _preview(self, turn: Turn, text: str) -> None:
        self.live.show(turn.run, self.context.secrets.mask(text))

    async def _ask_aside(self, turn: Turn, request: Request) -> str:
        """A call that the run pays for and that is no part of its transcript."""
        reply = await self._complete(turn, request)
        await self._charge(turn, reply.usage)
        return self.context.secrets.mask(reply.message.text)

    async def _complete(
        self,
        turn: Turn,
        request: Request,
        *,
        on_text: OnText | None = None,
        fit: Callable[[int], Awaitable[Request]] | None = None,
    ) -> Reply:
        """Providers bill an attempt that breaks off or is cancelled, so it is charged here."""
        lost: list[Usage] = []
        model = turn.request.action.model
        try:
            return await self.models.complete(
                request, model=model, on_text=on_text, on_usage=lost.append, fit=fit
            )
        finally:
            if lost:
                with suppress(StorageError):  # It must not take the place of a cancellation.
                    await self._charge(turn, sum(lost, Usage()))

    async def _charge(self, turn: Turn, usage: Usage) -> None:
        """The budget counts it even if the run has been stopped."""
        await self.budget.charge(turn, usage)
        with suppress(ClaimLostError):
            await self.sessions.mark(turn, usage=usage)

    async def _correction(self, turn: Turn, entries: list[Entry]) -> str | None:
        """The model is asked once to mend an answer that cannot stand."""
        answer = entries[-1].text
        if turn.works_for_another or any(entry.role == Role.CORRECTION for entry in entries):
            return None
        if turn.attended:
            return promises.CORRECTION if await self.promises.is_empty(answer, turn) else None
        is_unclear = silence.is_unclear(answer)
        if (is_unclear or _is_marker(answer)) and _asides(turn, entries):
            return silence.UNSENT
        return silence.CHOOSE if is_unclear else None

    async def _conclude(self, turn: Turn, window: Window) -> str:
        last = window.entries[-1]
        text = _message(turn, window.entries)
        if turn.talks and await self.backstop.after_answer(turn, text):
            return ""
        notes = list(window.remarks)
        if notes and silence.is_silent(text):
            if not turn.attended:
                await self.sessions.mark(turn, Checkpoint(remarks=tuple(notes)))
                return text
            text = ""
        parts = [text, *(f"({note})" for note in notes)]
        if last.details.cut_short:
            parts.append(f"({_CUT_SHORT})")
        elif turn.talks and await self.promises.is_empty(last.text, turn):
            notes.append(promises.NOT_SCHEDULED)
            parts.append(f"**{promises.NOT_SCHEDULED}**")
        if notes and turn.talks and not turn.run.checkpoint.warned:
            async with self.context.db.transaction():  # For those who read the transcript.
                await self.sessions.append(turn, Role.NOTICE, "\n".join(notes))
                await self.sessions.mark(turn, Checkpoint(warned=True))
        return "\n\n".join(filter(None, parts))


def _was_steered(turn: Turn, entries: list[Entry]) -> bool:
    """Calls that were made together were all written before any of their results was read."""
    asking = next(entry for entry in reversed(entries) if entry.role == Role.ASSISTANT)
    return asking.details.untrusted or turn.run.checkpoint.second_hand


def _stuck_on(entries: list[Entry]) -> str | None:
    """A small model may make one failing call for ever, and each round costs it many seconds."""
    errors = Counter(entry.text for entry in entries if entry.details.is_error)
    for result in takewhile(lambda entry: entry.role == Role.TOOL, reversed(entries)):
        if result.details.is_error and errors[result.text] >= _SAME_ERRORS:
            return result.details.tool
    return None


def _message(turn: Turn, entries: list[Entry]) -> str:
    """The last answer without markers, after whatever was said beside the calls before it."""
    answer, asides = entries[-1].text, _asides(turn, entries)
    if not _is_marker(answer):
        return "\n\n".join(filter(None, [*asides, silence.without_markers(answer)]))
    return "\n\n".join(asides) or answer


def _asides(turn: Turn, entries: list[Entry]) -> list[str]:
    """An unattended run that was corrected has been asked for its whole message since."""
    corrected = [place for place, entry in enumerate(entries) if entry.role == Role.CORRECTION]
    since = corrected[-1] if corrected and not turn.attended else 0
    return said_beside_calls(entries[since:], entries[-1].text, attended=turn.talks)


def _is_marker(answer: str) -> bool:
    return bool(answer.strip()) and silence.is_silent(answer)
