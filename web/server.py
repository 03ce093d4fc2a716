"""Holds the port. The web stack is loaded only when the first connection arrives."""

import asyncio
import errno
import os
import socket
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

from wakeful.agent.agent import Agent
from wakeful.chat.service import ChatService
from wakeful.core.clock import Clock
from wakeful.core.errors import UserError
from wakeful.lifecycle.lifecycle import Lifecycle
from wakeful.scheduler.scheduler import Scheduler
from wakeful.web.credentials import Credentials
from wakeful.web.services import Operations, Services
from wakeful.web.settings import WebSettings

if TYPE_CHECKING:
    from wakeful.web.serving import EmbeddedServer


_BACKLOG = 1024
_WILDCARDS = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class WebServer:
    def __init__(
        self,
        scheduler: Scheduler,
        agent: Agent,
        chat: ChatService,
        lifecycle: Lifecycle,
        settings: WebSettings,
        env: Callable[[], Mapping[str, str]],
        operations: Operations,
    ) -> None:
        credentials = Credentials(env, scheduler.context.clock, scheduler.context.db)
        self.services = Services(
            scheduler, agent, chat, lifecycle, settings, env, operations, credentials
        )
        self._socket: socket.socket | None = None

    @contextmanager
    def listening(self) -> Iterator[None]:
        """Bind the port. Connections wait there until `run` takes them."""
        if not self.services.settings.enabled:
            yield
            return
        with _bind(self.services.settings) as self._socket:
            try:
                yield
            finally:
                self._socket = None

    @property
    def url(self) -> str | None:
        """Where this machine reaches it, while it listens."""
        if self._socket is None:
            return None
        address, port, *_ = self._socket.getsockname()
        host = _WILDCARDS.get(address, address)
        return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"

    def sign_in_link(self) -> str | None:
        """For the terminal to print. That may be a log, so it expires and holds no token."""
        return self.url and f"{self.url}/sign-in?ticket={self.services.credentials.issue('link')}"

    async def run(self) -> None:
        if listener := self._socket:
            await _first_connection(listener)
            server = await asyncio.to_thread(self._load)
            await server.serve_until_cancelled(listener)

    def _load(self) -> "EmbeddedServer":
        from wakeful.web.app import build_app
        from wakeful.web.connections import most_connections
        from wakeful.web.serving import EmbeddedServer

        # A network's patience is real time, whatever clock the jobs follow.
        return EmbeddedServer(build_app(self.services), Clock(), most_connections())


def _bind(settings: WebSettings) -> socket.socket:
    address = settings.host, settings.port
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server(address, family=family, backlog=_BACKLOG)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise UserError(
                f"Port {settings.port} is taken. Stop the program that uses it, "
                "or set another [web] port in agent.toml."
            ) from None
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "Unknown host"
        raise UserError(
            f"The web page cannot listen on {settings.host}:{settings.port}: {cause}. "
            "Change [web] host or port in agent.toml."
        ) from None
    # Connections inherit this. Without it, an answer's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


async def _first_connection(listener: socket.socket) -> None:
    loop, knocked = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(listener.fileno(), knocked.set)
    try:
        await knocked.wait()
    finally:
        loop.remove_reader(listener.fileno())
