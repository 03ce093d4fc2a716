"""uvicorn's protocols as one task of the running loop, which leaves signals and logs to its host.

Connections are accepted here, one at a time, because uvicorn would take any number of them.
"""

import asyncio
import socket
from contextlib import suppress
from functools import partial

import uvicorn
from starlette.types import ASGIApp
from uvicorn.server import ServerState

from wakeful.core.clock import Clock
from wakeful.core.loops import stop
from wakeful.web.connections import Connections, Visit

_GRACE_SECS = 0.5
_PAUSE_AFTER_ERROR_SECS = 0.1
_MAX_SOCKET_MESSAGE_BYTES = 1024


class EmbeddedServer:
    def __init__(self, app: ASGIApp, clock: Clock, most_connections: int) -> None:
        self._clock = clock
        self._connections = Connections(app, clock, most_connections)
        self._state = ServerState()
        self._config = uvicorn.Config(
            self._connections,
            interface="asgi3",
            lifespan="off",
            ws="websockets-sansio",
            ws_max_size=_MAX_SOCKET_MESSAGE_BYTES,
            log_config=None,
            log_level="warning",
            access_log=False,  # A sign-in link is in a request line.
        )
        self._config.load()

    async def serve_until_cancelled(self, listener: socket.socket) -> None:
        listener.setblocking(False)
        try:
            while True:
                try:
                    await self._accept(listener)
                except OSError:  # The client has gone, or file handles are short for now.
                    await self._clock.sleep(_PAUSE_AFTER_ERROR_SECS)
        finally:
            await self._close()

    async def _accept(self, listener: socket.socket) -> None:
        loop = asyncio.get_running_loop()
        client, _ = await loop.sock_accept(listener)
        try:
            await self._connections.make_room()
        except asyncio.CancelledError:
            client.close()
            raise
        visit = self._connections.add()
        with suppress(ConnectionError):
            protocol = partial(self._protocol, visit)
            visit.transport, _ = await loop.connect_accepted_socket(protocol, client)

    def _protocol(self, visit: Visit) -> asyncio.Protocol:
        return self._config.http_protocol_class(  # type: ignore[call-arg]
            config=self._config, server_state=self._state, app_state={"visit": visit}
        )

    async def _close(self) -> None:
        for connection in list(self._state.connections):
            connection.shutdown()
        try:
            if self._state.tasks:
                await asyncio.wait(self._state.tasks, timeout=_GRACE_SECS)
        finally:
            await stop(*self._state.tasks)
            self._connections.close()
