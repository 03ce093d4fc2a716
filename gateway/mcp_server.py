"""Offers the agent's scheduling tools to an outside MCP client.

The caller is a model: it acts for the owner, under a chat's limits, and cannot approve commands.
"""

from contextlib import suppress
from dataclasses import dataclass, field
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from wakeful.agent.tools.arguments import find_tool
from wakeful.agent.tools.cron import CronTools
from wakeful.agent.tools.tool import Audience, Caller, TrialNeededError
from wakeful.core.errors import UserError, WorkError
from wakeful.gateway.store import Store
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.views.text import Notice

_NOT_RUNNING = "Wakeful is not running, so nothing fires until it is started."


@dataclass
class _ClientCall:
    """A `Caller` with no chat. The client asks its user itself, and shows them the result."""

    actor: Actor
    warnings: list[str] | None = None
    turn: None = None
    progress: Checkpoint = field(default_factory=Checkpoint)

    def approves(self, question: str) -> bool:
        return False

    def confirm_if_untrusted(self, what: str) -> None:
        pass

    def quote_outside(self, text: str, author: str | None = None) -> str:
        return text

    def show(self, notice: Notice) -> str:
        return notice.text


class SchedulingTools:
    def __init__(self, store: Store) -> None:
        self._config = store.config
        self._people = store.context.people
        self._db = store.context.db
        family = CronTools(store.scheduler, lambda: store.config.settings.tools)
        self._tools = {tool.name: tool for tool in family.tools() if tool.name.startswith("Cron")}

    def server(self) -> Server[Any]:
        return Server(
            "wakeful",
            version=version("wakeful"),
            on_list_tools=self._offer,
            on_call_tool=self._call,
        )

    async def _offer(self, _context: object, _page: object) -> types.ListToolsResult:
        audience = Audience.of((await self._owner()).person)
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=tool.spec(audience).parameters,
                annotations=types.ToolAnnotations(read_only_hint=not tool.chat_only),
            )
            for tool in self._tools.values()
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, _context: object, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text, failed = await self._run(call.name, call.arguments), False
        except (UserError, WorkError) as error:
            text, failed = str(error), True
        content = types.TextContent(type="text", text=self._config.secrets.mask(text))
        return types.CallToolResult(content=[content], is_error=failed)

    async def _run(self, name: str, given: dict[str, Any] | None) -> str:
        tool = self._tools[find_tool(name, self._tools)]
        owner = await self._owner()

        async def attempt(call: Caller) -> str:
            async with self._db.transaction():
                return await tool.run(call, tool.read(given))

        try:
            result = await attempt(_ClientCall(owner))
        except TrialNeededError as needed:
            result = await attempt(_ClientCall(owner, await needed.trial()))
        if tool.chat_only and not await self._db.cluster.has_server():
            return f"{result}\n{_NOT_RUNNING}"
        return result

    async def _owner(self) -> Actor:
        """A client keeps this process for days, in which settings and people change."""
        with suppress(UserError):
            self._config.reload()
        await self._people.refresh()
        return Actor(self._people.owner, from_chat=True)


async def serve_over_stdio(store: Store) -> None:
    server = SchedulingTools(store).server()
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
