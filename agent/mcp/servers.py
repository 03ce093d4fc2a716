"""The tools of the configured MCP servers, offered to the agent as `mcp__SERVER__TOOL`."""

import asyncio
from collections.abc import Callable, Mapping
from typing import Any

from wakeful.agent.llm.messages import ToolSpec
from wakeful.agent.mcp.connection import McpConnection
from wakeful.agent.mcp.settings import McpSettings
from wakeful.core.clock import Clock
from wakeful.core.errors import NotFoundError
from wakeful.core.http.proxies import proxy_variables

FIRST_WAIT_SECS = 5
SETTINGS_CHECK_SECS = 30
MAX_TOOLS = 100
"""Over all servers. OpenAI refuses a request with more than 128, the built-in ones included."""


class McpServers:
    def __init__(
        self,
        settings: Callable[[], McpSettings],
        env: Callable[[], Mapping[str, str]],
        *,
        clock: Clock | None = None,
    ) -> None:
        self._settings = settings
        self._env = env
        self._clock = clock or Clock()
        self._connections: dict[str, McpConnection] = {}
        self._changed = asyncio.Event()

    async def run(self) -> None:
        """Keep the connections until cancelled. Without this running, no server has tools."""
        tasks: dict[McpConnection, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                wanted = set(self._follow_settings())
                self._changed.clear()
                for connection in tasks.keys() - wanted:
                    tasks.pop(connection).cancel()
                for connection in wanted - tasks.keys():
                    tasks[connection] = group.create_task(connection.run())
                await self._clock.wait(self._changed, SETTINGS_CHECK_SECS)

    async def tools(self) -> list[ToolSpec]:
        """Sorted by name. A server that went away keeps its tools, so prompt caches still hit."""
        tools = [tool for each in await self._settled() for tool in each.offered]
        return sorted(tools, key=lambda tool: tool.name)[:MAX_TOOLS]

    async def call(self, name: str, arguments: dict[str, Any]) -> str:
        for connection in await self._settled():
            if name.startswith(connection.prefix):
                return await connection.call(name, arguments)
        raise NotFoundError(f"No configured MCP server has a tool named {name!r}.")

    def problems(self) -> list[str]:
        """One text for each server that is not working, and one if tools are left out."""
        connections = self._connections.values()
        lines = [each.problem for each in connections if each.problem]
        if (count := sum(len(each.tools) for each in connections)) > MAX_TOOLS:
            lines.append(f"MCP servers offer {count} tools; only the first {MAX_TOOLS} are used.")
        return lines

    async def _settled(self) -> list[McpConnection]:
        connections = self._follow_settings()
        if new := [each for each in connections if not each.tried.is_set()]:
            await asyncio.gather(*(self._clock.wait(each.tried, FIRST_WAIT_SECS) for each in new))
            for connection in new:
                connection.tried.set()
        return connections

    def _follow_settings(self) -> list[McpConnection]:
        wanted = {}
        for name, server in self._settings().servers.items():
            env = self._env()
            variables = {key: env[key] for key in server.variable_names if key in env}
            if server.url:
                variables |= proxy_variables(env)
            known = self._connections.get(name)
            if known and (known.settings, known.variables) == (server, variables):
                wanted[name] = known
            else:
                wanted[name] = McpConnection(name, server, variables, self._clock)
        if wanted != self._connections:
            self._connections = wanted
            self._changed.set()
        return list(wanted.values())
