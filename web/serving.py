"""uvicorn as one task of the running loop, which leaves signals and logging to its host."""

import asyncio
import socket

import uvicorn
from starlette.types import ASGIApp

from wakeful.core.loops import stop

_GRACE_SECS = 0.5
_MAX_SOCKET_MESSAGE_BYTES = 1024


class EmbeddedServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, backlog: int) -> None:
        config = uvicorn.Config(
            app,
            backlog=backlog,
            lifespan="off",
            ws="websockets-sansio",
            ws_max_size=_MAX_SOCKET_MESSAGE_BYTES,
            log_config=None,
            log_level="warning",
            access_log=False,  # A sign-in link is in a request line.
        )
        config.load()
        super().__init__(config)
        self.lifespan = config.lifespan_class(config)

    async def serve_until_cancelled(self, listener: socket.socket) -> None:
        """Unlike `serve`, it installs no signal handler and does not wake ten times a second."""
        await self.startup([listener.dup()])
        try:
            await asyncio.Event().wait()
        finally:
            await self._close()

    async def _close(self) -> None:
        state = self.server_state
        for server in self.servers:
            server.close()
        for connection in list(state.connections):
            connection.shutdown()
        try:
            if state.tasks:
                await asyncio.wait(state.tasks, timeout=_GRACE_SECS)
        finally:
            await stop(*state.tasks)
