"""Caps and times the web port's connections, so that visitors cannot use up what jobs need.

When the port is full, the connection that has kept us waiting longest makes way for the new one.
Refusing the new one instead would let idle connections shut out the page and the webhooks.
"""

import asyncio
import resource
from dataclasses import dataclass

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakeful.core.clock import Alarm, Clock

MOST_CONNECTIONS = 256
HEADERS_SECS = 10
TRANSFER_SECS = 60
"""For the client to send a request's body, and again to take the answer."""
MOST_BODY_BYTES = 64_000_000
"""Of all the requests that are coming in at one time."""


def most_connections() -> int:
    """Three quarters of the process's file handles stay free for everything else."""
    handles, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    return min(handles // 4, MOST_CONNECTIONS) if handles > 0 else MOST_CONNECTIONS


@dataclass(eq=False)
class Visit:
    """One connection. A request's `scope["state"]["visit"]` is the one that it came by."""

    transport: asyncio.Transport | None = None
    body_bytes: int = 0


class Connections:
    def __init__(self, app: ASGIApp, clock: Clock, most: int) -> None:
        self._app = app
        self._clock = clock
        self._most = most
        self._awaited: dict[Visit, Alarm] = {}  # It is the client's move. The longest wait first.
        self._served: set[Visit] = set()
        self._websockets = 0
        self._changed = asyncio.Event()

    async def make_room(self) -> None:
        """Return once there is room for one more connection."""
        if self._is_full():
            for visit in [one for one in self._awaited if _is_closed(one)]:
                self._drop(visit)
        while self._is_full():
            if self._awaited:
                self._drop(next(iter(self._awaited)))
            else:
                self._changed.clear()
                await self._changed.wait()

    def add(self) -> Visit:
        visit = Visit()
        self._await_client(visit, HEADERS_SECS)
        return visit

    def close(self) -> None:
        for visit in list(self._awaited):
            self._drop(visit)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        visit: Visit = scope["state"]["visit"]
        if scope["type"] == "websocket":
            await self._serve_websocket(visit, scope, receive, send)
        else:
            await self._serve_request(visit, scope, receive, send)

    async def _serve_request(
        self, visit: Visit, scope: Scope, receive: Receive, send: Send
    ) -> None:
        answered = False

        async def receive_body() -> Message:
            message = await receive()
            if message.get("more_body"):
                self._count_body(visit, len(message["body"]))
            elif message["type"] == "http.request" and not answered:
                self._serve(visit)
            return message

        async def send_answer(message: Message) -> None:
            nonlocal answered
            if not answered:
                answered = True
                self._await_client(visit, TRANSFER_SECS)
            await send(message)

        headers = dict(scope["headers"])
        if b"transfer-encoding" in headers or int(headers.get(b"content-length", 0)):
            self._await_client(visit, TRANSFER_SECS)
        else:
            self._serve(visit)
        try:
            await self._app(scope, receive_body, send_answer)
        finally:
            if not answered:
                self._await_client(visit, HEADERS_SECS)

    async def _serve_websocket(
        self, visit: Visit, scope: Scope, receive: Receive, send: Send
    ) -> None:
        """They may take half of the room. uvicorn ends one that does not answer its pings."""
        if self._websockets >= self._most // 2:
            await send({"type": "websocket.close"})
            return
        self._serve(visit)
        self._websockets += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._websockets -= 1
            self._await_client(visit, HEADERS_SECS)

    def _is_full(self) -> bool:
        return len(self._awaited) + len(self._served) >= self._most

    def _count_body(self, visit: Visit, size: int) -> None:
        visit.body_bytes += size
        if sum(one.body_bytes for one in self._awaited) > MOST_BODY_BYTES:
            self._drop(next(one for one in self._awaited if one.body_bytes))

    def _serve(self, visit: Visit) -> None:
        self._forget(visit)
        self._served.add(visit)

    def _await_client(self, visit: Visit, seconds: float) -> None:
        self._forget(visit)
        self._awaited[visit] = self._clock.call_later(seconds, lambda: self._drop(visit))
        self._changed.set()

    def _drop(self, visit: Visit) -> None:
        self._forget(visit)
        if visit.transport and not _is_closed(visit):
            visit.transport.abort()

    def _forget(self, visit: Visit) -> None:
        visit.body_bytes = 0
        self._served.discard(visit)
        if alarm := self._awaited.pop(visit, None):
            alarm.cancel()


def _is_closed(visit: Visit) -> bool:
    transport = visit.transport
    return bool(transport and transport.is_closing() and not transport.get_write_buffer_size())
