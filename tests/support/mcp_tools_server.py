"""A server on the MCP SDK with tools that behave well and badly. Run as a script, it uses stdio."""

import asyncio
import os

from mcp.server.mcpserver import Image, MCPServer
from mcp.server.mcpserver.exceptions import ToolError


def build(on_hang=lambda: None):
    server = MCPServer("tools", log_level="CRITICAL")

    @server.tool()
    def repeat(text: str, times: int = 1) -> str:
        """Repeat a text."""
        return text * times

    @server.tool()
    def variable(name: str) -> str:
        return os.environ.get(name, "unset")

    @server.tool()
    def pid() -> int:
        return os.getpid()

    @server.tool()
    def picture():
        return Image(data=b"x" * 1000, format="png")

    @server.tool()
    def refuse():
        raise ToolError("the shelf is empty")

    @server.tool()
    async def hang():
        on_hang()
        await asyncio.Event().wait()

    server.add_tool(lambda: "dotted", name="shelf.list")
    server.add_tool(lambda: "plain", name="shelf_list")
    server.add_tool(lambda: "long", name="shelf" * 20)
    return server


def die():
    os.write(2, b"out of shelves\n")
    os._exit(1)


if __name__ == "__main__":
    server = build()
    server.add_tool(die)
    server.run()
