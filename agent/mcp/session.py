"""One session with an MCP server, on the official SDK. Importing this takes most of a second."""

import asyncio
import json
from base64 import b64decode
from collections.abc import Callable, Mapping, Sequence
from contextlib import AsyncExitStack, suppress
from typing import Any

import anyio
import httpx2
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client import MCPMessage, SendNext, Transport
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError, SessionNotFoundError
from pydantic import ValidationError

from wakeful.agent.llm.messages import ToolSpec
from wakeful.agent.mcp.schemas import flat_schema
from wakeful.agent.mcp.settings import McpServerSettings
from wakeful.agent.mcp.stderr import StderrTail
from wakeful.core.clock import Clock
from wakeful.core.errors import TransientError, UserError
from wakeful.core.http.proxies import proxy_for

CONNECT_SECS = 60
"""Long, because `npx` and `uvx` download a server when it first starts."""
CALL_SECS = 120
REFRESH_SECS = 60
MAX_LIST_PAGES = 20
MAX_RESULT_CHARS = 30_000
MAX_DESCRIPTION_CHARS = 2_000
MAX_CAUSE_CHARS = 500


class McpSession:
    def __init__(
        self, name: str, settings: McpServerSettings, variables: Mapping[str, str], clock: Clock
    ) -> None:
        self._name = name
        self._settings = settings
        self._variables = variables
        self._clock = clock
        self._client: Client | None = None
        self._lost = asyncio.Event()
        self._refused_with: int | None = None
        self._stderr = StderrTail(variables.values())

    @property
    def is_open(self) -> bool:
        return self._client is not None and not self._lost.is_set()

    async def serve(self, on_tools: Callable[[Sequence[ToolSpec]], None]) -> None:
        """Hold the session and report its tools, until it ends with a `TransientError`."""
        try:
            # In an anyio task, since a native cancel would cut short the SDK's ending of a process.
            async with anyio.create_task_group() as group:
                group.start_soon(self._hold, on_tools)
        except Exception as error:  # noqa: BLE001 - the boundary to someone else's server
            refusal = self._refused_with and f"it answered {self._refused_with}; check token_env"
            raise TransientError(self._with_stderr(f"{refusal or _cause(error)}.")) from None

    async def call(self, tool: str, arguments: dict[str, Any]) -> str:
        assert self._client is not None
        server = f"The MCP server {self._name}"
        unknown = "Whether the call took effect is unknown."
        try:
            async with self._clock.timeout(CALL_SECS):
                result = await self._client.call_tool(tool, arguments)
        except TimeoutError:
            raise TransientError(f"{server} gave no answer in {CALL_SECS} s. {unknown}") from None
        except (ConnectionClosedError, SessionNotFoundError):
            self._lost.set()
            message = f"{server} went away and will be reconnected. {unknown}"
            raise TransientError(self._with_stderr(message)) from None
        except Exception as error:  # noqa: BLE001 - the boundary to someone else's server
            raise UserError(f"{server} failed the call: {_cause(error)}.") from None
        text = _result_text(result)
        if result.is_error:
            raise UserError(text)
        return text

    def _with_stderr(self, message: str) -> str:
        printed = self._stderr.text()
        return f"{message} Its stderr ends:\n{printed}" if printed else message

    async def _hold(self, on_tools: Callable[[Sequence[ToolSpec]], None]) -> None:
        with anyio.CancelScope() as scope:
            alarm = self._clock.call_later(CONNECT_SECS, scope.cancel)
            async with AsyncExitStack() as stack:
                stack.callback(alarm.cancel)
                client = Client(await self._transport(stack), cache=None, middleware=[_mend_tools])
                self._client = await stack.enter_async_context(client)
                stack.callback(self._lost.set)
                alarm.cancel()
                # Listing again finds new tools, and a server that died while idle.
                while not self._lost.is_set():
                    on_tools(await _list_tools(client, self._clock))
                    await self._clock.wait(self._lost, REFRESH_SECS)
        raise TimeoutError if scope.cancelled_caught else TransientError("the connection closed")

    async def _transport(self, stack: AsyncExitStack) -> Transport:
        settings = self._settings
        if settings.command:
            server = StdioServerParameters(
                command=settings.command, args=list(settings.args), env=dict(self._variables)
            )
            return stdio_client(server, stack.enter_context(self._stderr.capture()))
        headers = {}
        if settings.token_env:
            if not (token := self._variables.get(settings.token_env, "").strip()):
                raise TransientError(f"{settings.token_env} is not set; add it to .env")
            headers["authorization"] = f"Bearer {token}"
        proxy = proxy_for(str(settings.url), self._variables)
        http = httpx2.AsyncClient(
            transport=httpx2.AsyncHTTPTransport(proxy=proxy),
            headers=headers,
            timeout=None,
            event_hooks={"response": [self._note_refusal]},
        )
        await stack.enter_async_context(http)
        return streamable_http_client(
            str(settings.url), http_client=http, keep_open_on_network_error=True
        )

    async def _note_refusal(self, response: httpx2.Response) -> None:
        # The SDK's error leaves the status out.
        if response.request.method == "POST":
            refused = response.status_code in (401, 403)
            self._refused_with = response.status_code if refused else None


async def _mend_tools(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    """The SDK refuses a whole list for one schema that does not say it is of an object."""
    result = await send(message)
    if message.method == "tools/list":
        for tool in result.get("tools", ()):
            tool["inputSchema"] = (tool.get("inputSchema") or {}) | {"type": "object"}
            tool.pop("outputSchema", None)  # The model reads results as text.
    return result


async def _list_tools(client: Client, clock: Clock) -> list[ToolSpec]:
    tools: list[types.Tool] = []
    cursor = None
    async with clock.timeout(CONNECT_SECS):
        for _ in range(MAX_LIST_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            if not (cursor := page.next_cursor):
                break
    return [_tool_spec(tool) for tool in tools if not _runs_only_as_task(tool)]


def _runs_only_as_task(tool: types.Tool) -> bool:
    """The SDK starts no tasks, so the server would refuse every call."""
    return tool.execution is not None and tool.execution.task_support == "required"


def _tool_spec(tool: types.Tool) -> ToolSpec:
    description = (tool.description or tool.title or tool.name)[:MAX_DESCRIPTION_CHARS]
    return ToolSpec(tool.name, description, flat_schema(tool.input_schema))


def _result_text(result: types.CallToolResult) -> str:
    text = "\n".join(_part_text(part) for part in result.content)
    if not text and result.structured_content is not None:
        text = json.dumps(result.structured_content, ensure_ascii=False)
    if (cut := len(text) - MAX_RESULT_CHARS) > 0:
        text = f"{text[:MAX_RESULT_CHARS]}\n[... {cut:,} characters cut]"
    return text.replace("\0", "\ufffd") or "(no output)"


def _part_text(part: types.ContentBlock) -> str:
    content = part.resource if isinstance(part, types.EmbeddedResource) else part
    if isinstance(content, types.TextContent | types.TextResourceContents):
        return content.text
    if isinstance(content, types.ResourceLink):
        return f"[link: {content.name} <{content.uri}>]"
    encoded = content.blob if isinstance(content, types.BlobResourceContents) else content.data
    if (content.mime_type or "").startswith("text/"):
        with suppress(ValueError):
            return b64decode(encoded).decode(errors="replace")
    size = len(encoded.rstrip("=")) * 3 // 4
    return f"[{content.mime_type or 'binary data'}, {size:,} bytes, not shown]"


def _cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return f"it gave no answer in {CONNECT_SECS} s"
    if isinstance(error, ConnectionClosedError):
        return "the connection closed or could not be made"
    if isinstance(error, ValidationError):
        place = ".".join(map(str, error.errors()[0]["loc"]))
        return f"its answer does not follow the protocol at {place}"[:MAX_CAUSE_CHARS]
    # Other errors' text may quote the URL or the token.
    quotable = isinstance(error, MCPError | TransientError | OSError | RuntimeError)
    return (str(error) if quotable else type(error).__name__)[:MAX_CAUSE_CHARS].rstrip(".")
