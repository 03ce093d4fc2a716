"""Carries out the model's tool calls. Whatever goes wrong becomes a result that it can act on."""

from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import Any

import structlog

from wakeful.agent.approvals import Approvals
from wakeful.agent.details import Details
from wakeful.agent.llm.messages import ToolCall, ToolSpec
from wakeful.agent.mcp.schemas import Schema
from wakeful.agent.mcp.servers import McpServers
from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Entry, Role
from wakeful.agent.tools.arguments import find_tool
from wakeful.agent.tools.tool import (
    LONGEST_RESULT,
    OUTCOME_UNKNOWN,
    AnyArguments,
    ApprovalNeededError,
    Audience,
    Call,
    Tool,
    TrialNeededError,
)
from wakeful.agent.trust.allowances import is_allowed
from wakeful.agent.trust.marks import untrusted
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.db.backend import StorageError
from wakeful.core.errors import NotAllowedError, TransientError, UserError, WorkError
from wakeful.core.permissions import permits
from wakeful.core.text import cut_middle
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.outcome import PostponedError, SkippedError
from wakeful.scheduler.runs.states import ClaimLostError

log = structlog.get_logger()

_END_THE_TURN = (StorageError, ClaimLostError, SkippedError, PostponedError)
_NOT_ALLOWED_YET = (
    "Refused: after outside text this needs the user's leave, and nobody is there. They have been "
    "asked for next time. Go on without it."
)


class Toolbox:
    def __init__(
        self, context: Context, sessions: Sessions, approvals: Approvals, mcp: McpServers
    ) -> None:
        self._context = context
        self._db = context.db
        self._sessions = sessions
        self._approvals = approvals
        self._mcp = mcp
        self.tools: dict[str, Tool[Any]] = {}

    def add(self, tools: Iterable[Tool[Any]]) -> None:
        for tool in tools:
            if self.tools.setdefault(tool.name, tool) is not tool:
                raise UserError(f"There is a tool named {tool.name} already.")

    async def offered(self, turn: Turn) -> list[ToolSpec]:
        audience = Audience.of(turn.person, has_small_context=turn.has_small_context)
        tools = (await self._all()).values()
        return [tool.spec(audience) for tool in tools if _is_offered(tool, turn)]

    async def call(self, call: Call, asked: ToolCall) -> Entry:
        turn, tool = call.turn, None
        try:
            tool = await self._find(turn, asked.name)
            return await self._run_with_approval(tool, call, asked)
        except Exception as error:
            if self._ends_the_attempt(error, tool):
                raise
            problem = self._bound(_explain(error, asked))
            call = Call(turn, call.step)
            if isinstance(error, NotAllowedError):
                refused = {*turn.run.checkpoint.refused, tool.name if tool else asked.name}
                call.progress |= Checkpoint(refused=tuple(sorted(refused)))
            elif tool and tool.reads_outside:
                problem = untrusted(problem)
        return await self._save(call, asked, problem, is_error=True)

    def _ends_the_attempt(self, error: Exception, tool: Tool[Any] | None) -> bool:
        if isinstance(error, TransientError) and tool and tool.resumes:
            return True
        return isinstance(error, _END_THE_TURN)

    async def _run_with_approval(self, tool: Tool[Any], call: Call, asked: ToolCall) -> Entry:
        turn, step = call.turn, call.step
        if tool.chat_only:
            call.require_attended(f"use {tool.name}")
        arguments = tool.read(asked.arguments)
        if call.resumed and await self._approvals.was_asked(turn, step):
            call.resumed = turn.run.checkpoint.began == step
        else:
            try:
                return await self._run(tool, call, asked, arguments)
            except ApprovalNeededError as needed:
                if needed.subject and not turn.attended:
                    await self._approvals.offer(turn, needed.subject)
                    raise NotAllowedError(_NOT_ALLOWED_YET) from None
                await self._approvals.ask(turn, step, str(needed), needed.command, needed.subject)
        if not await self._approvals.outcome(turn, step):
            raise NotAllowedError("The user did not allow this. Do not try it another way.")
        await self._sessions.mark(turn, Checkpoint(began=step))
        allowed = replace(call, approved=True, notices=[], progress=Checkpoint())
        return await self._run(tool, allowed, asked, arguments)

    async def _run(self, tool: Tool[Any], call: Call, asked: ToolCall, arguments: object) -> Entry:
        if call.resumed and not (tool.atomic or tool.resumes):
            raise UserError(OUTCOME_UNKNOWN)
        if call.steered and await _needs_leave(tool, call.turn):
            call.confirm_use_of(tool.name, f"Call {tool.name}?\n{asked.arguments}")
        if tool.reads_outside:  # First, since even an error may quote the outside.
            await self._sessions.mark(call.turn, Checkpoint(untrusted=True))
            call.is_echo = False
        try:
            return await self._attempt(tool, call, asked, arguments)
        except TrialNeededError as needed:
            tried = replace(call, warnings=await needed.trial(), notices=[], progress=Checkpoint())
        return await self._attempt(tool, tried, asked, arguments)

    async def _attempt(
        self, tool: Tool[Any], call: Call, asked: ToolCall, arguments: object
    ) -> Entry:
        async with self._db.transaction() if tool.atomic else nullcontext():
            result = self._bound(await tool.run(call, arguments))
            return await self._save(
                call, asked, untrusted(result) if tool.reads_outside else result
            )

    async def _save(
        self, call: Call, asked: ToolCall, text: str, *, is_error: bool = False
    ) -> Entry:
        async with self._db.transaction():
            if call.progress.model_fields_set:
                await self._sessions.mark(call.turn, call.progress)
            for notice in call.notices:
                await self._sessions.show(call.turn, notice)
            details = Details(
                tool_call_id=asked.id,
                tool=asked.name,
                is_error=is_error,
                shown=call.shown,
                page=call.page,
                is_echo=call.is_echo,
            )
            return await self._sessions.append(call.turn, Role.TOOL, text, details)

    def _bound(self, text: str) -> str:
        # Masked before it is cut, so that no half of a secret is left behind.
        whole = self._context.secrets.mask(text).encode(errors="replace").decode()
        return cut_middle(whole, LONGEST_RESULT) or "(no output)"

    async def _find(self, turn: Turn, name: str) -> Tool[Any]:
        tools = await self._all()
        if name not in tools:
            name = find_tool(name, [spec.name for spec in await self.offered(turn)])
        if not turn.may_use(name):
            raise NotAllowedError(f"Refused: this run may not use {name}.")
        return tools[name]

    async def _all(self) -> dict[str, Tool[Any]]:
        outside = {
            spec.name: Tool(
                spec.name,
                spec.description,
                AnyArguments,
                partial(self._call_mcp, spec.name),
                reads_outside=True,
                accepts=spec.parameters.copy,
                offers=partial(_as_it_is, spec.parameters),
            )
            for spec in await self._mcp.tools()
        }
        return self.tools | outside

    async def _call_mcp(self, name: str, _call: Call, arguments: AnyArguments) -> str:
        return await self._mcp.call(name, arguments.model_dump())


def _is_offered(tool: Tool[Any], turn: Turn) -> bool:
    """A small context gets the essential tools, or else those that its job lists."""
    if not turn.may_use(tool.name) or (tool.chat_only and not turn.attended):
        return False
    if tool.usable and not tool.usable(turn):
        return False
    is_chosen = turn.confined or turn.request.action.tools is not None
    return tool.essential or is_chosen or not turn.has_small_context


async def _needs_leave(tool: Tool[Any], turn: Turn) -> bool:
    """What a tool of an MCP server or a plugin does with its arguments is unknown."""
    if "__" not in tool.name:
        return False
    listed = [name for name in turn.request.action.tools or () if "__" in name]
    return not (permits(listed, tool.name) or await is_allowed(turn.person, tool.name))


def _as_it_is(schema: Schema, _audience: Audience) -> Schema:
    return schema


def _explain(error: Exception, asked: ToolCall) -> str:
    if isinstance(error, UserError | WorkError | OSError):
        return str(error)
    log.error("tool crashed", tool=asked.name, exc_info=error)
    return f"The tool failed: {error!r}"
