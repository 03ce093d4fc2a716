"""One MCP server: connects, remembers its tools, and connects again when it goes away."""

import asyncio
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from importlib import import_module
from typing import TYPE_CHECKING, Any

import structlog

from wakeful.agent.llm.messages import ToolSpec
from wakeful.agent.mcp.settings import McpServerSettings
from wakeful.core.clock import Clock
from wakeful.core.errors import NotFoundError, TransientError, WorkError

if TYPE_CHECKING:
    from wakeful.agent.mcp.session import McpSession

RETRY_SECS = (1, 5, 15, 60, 300)
MAX_NAME_CHARS = 64

log = structlog.get_logger()


class McpConnection:
    def __init__(
        self, name: str, settings: McpServerSettings, variables: Mapping[str, str], clock: Clock
    ) -> None:
        self.settings = settings
        self.variables = variables
        self.prefix = f"mcp__{name}__"
        self.tools: dict[str, ToolSpec] = {}
        """Keyed by the server's own name for each tool."""
        self.problem: str | None = None
        self.tried = asyncio.Event()
        """Set once no turn should wait for this server any more."""
        self._name = name
        self._clock = clock
        self._session: McpSession | None = None
        self._failures = 0

    @property
    def offered(self) -> list[ToolSpec]:
        """Its tools. A server that never started has one, by which the model can learn why."""
        if self.tools or not self.problem:
            return list(self.tools.values())
        about = f"The tools of {self._name} are unavailable. Call this to learn why."
        return [ToolSpec(f"{self.prefix}status", about, {"type": "object", "properties": {}})]

    async def run(self) -> None:
        try:
            await asyncio.to_thread(import_module, "wakeful.agent.mcp.session")
        except ImportError:
            self._report("it needs the mcp extra: pip install 'wakeful[mcp]'.")
            return
        from wakeful.agent.mcp.session import McpSession

        while True:
            self._session = McpSession(self._name, self.settings, self.variables, self._clock)
            try:
                await self._session.serve(self._remember)
            except WorkError as error:
                self._report(str(error))
            self._failures += 1
            await self._clock.sleep(RETRY_SECS[min(self._failures, len(RETRY_SECS)) - 1])

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        if self._session is None or not self._session.is_open:
            problem = self.problem or f"The MCP server {self._name} is not connected yet."
            raise TransientError(f"The call was not made; try again later. {problem}")
        for own_name, tool in self.tools.items():
            if tool.name == name:
                return await self._session.call(own_name, arguments)
        raise NotFoundError(f"The MCP server {self._name} has no tool named {name!r}.")

    def _remember(self, tools: Sequence[ToolSpec]) -> None:
        self.tools = {tool.name: replace(tool, name=self._full_name(tool.name)) for tool in tools}
        if self.problem:
            log.info("MCP server is back", server=self._name)
        self.problem = None
        self._failures = 0
        self.tried.set()

    def _report(self, cause: str) -> None:
        problem = f"The MCP server {self._name} is unavailable: {cause}"
        if problem != self.problem:
            log.warning(problem)
        self.problem = problem
        self.tried.set()

    def _full_name(self, own_name: str) -> str:
        name = self.prefix + own_name
        valid = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:MAX_NAME_CHARS]
        if valid == name:
            return name
        # Two names may be shortened or respelled to the same one.
        suffix = "_" + sha256(own_name.encode()).hexdigest()[:8]
        return valid[: MAX_NAME_CHARS - len(suffix)] + suffix
