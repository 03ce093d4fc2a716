import asyncio
import re
import resource
import socket
import sys
from contextlib import AsyncExitStack, ExitStack, suppress

import pytest
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.routing import Route, WebSocketRoute
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from tests.support.clock import ManualClock
from tests.support.homes import write_home
from tests.support.process import Wakeful
from tests.web.conftest import BEARER, SETTINGS, client_for
from wakeful.core.loops import stop
from wakeful.web import connections
from wakeful.web.connections import HEADERS_SECS, TRANSFER_SECS
from wakeful.web.serving import EmbeddedServer

MOST = 6
GET = b"GET / HTTP/1.1\r\nHost: a\r\n\r\n"
HALF_A_POST = b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9000\r\n\r\n" + bytes(600)


class Port:
    """A server with room for a few. `/held` answers once `gate` is set."""

    def __init__(self, stack):
        self.clock, self.gate, self._stack = ManualClock(), asyncio.Event(), stack
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.address = listener.getsockname()
        routes = [Route("/{name:path}", self._answer, methods=["GET", "POST"])]
        app = Starlette(routes=[*routes, WebSocketRoute("/", self._feed)])
        server = EmbeddedServer(app, self.clock, MOST)
        stack.push_async_callback(stop, asyncio.create_task(server.serve_until_cancelled(listener)))

    async def send(self, request=b""):
        reader, writer = await asyncio.open_connection(*self.address)
        self._stack.callback(writer.close)
        writer.write(request)
        return reader

    async def answers(self):
        """Connections are taken in order, so this also waits for all earlier ones."""
        return b"200" in await (await self.send(GET)).readline()

    async def websocket(self):
        address = f"ws://127.0.0.1:{self.address[1]}"
        return await self._stack.enter_async_context(connect(address, proxy=None))

    async def _answer(self, request):
        with suppress(ClientDisconnect):
            await request.body()
        if request.url.path == "/held":
            await self.gate.wait()
        return Response(bytes(30_000_000 if request.url.path == "/large" else 1))

    async def _feed(self, feed):
        await feed.accept()
        async for text in feed.iter_text():
            await feed.send_text(text)


@pytest.fixture
async def port():
    async with AsyncExitStack() as stack:
        yield Port(stack)


async def read_to_its_end(reader):
    with suppress(ConnectionResetError):
        return await asyncio.wait_for(reader.read(), 30)
    return b""


@pytest.mark.parametrize(
    ("request_", "seconds"),
    [(b"", HEADERS_SECS), (GET[:20], HEADERS_SECS), (HALF_A_POST, TRANSFER_SECS)],
    ids=["idle", "slow headers", "slow body"],
)
async def test_a_client_that_keeps_us_waiting_is_dropped(port, request_, seconds):
    reader = await port.send(request_)
    assert await port.answers()
    port.clock.advance(seconds)
    assert await read_to_its_end(reader) == b""


async def test_a_client_that_does_not_take_its_answer_is_dropped(port):
    reader = await port.send(GET.replace(b"/ ", b"/large "))
    await reader.readline()
    port.clock.advance(TRANSFER_SECS)
    assert len(await read_to_its_end(reader)) < 30_000_000


async def test_idle_ones_make_way_and_work_under_way_does_not(port):
    held, feed = await port.send(GET.replace(b"/ ", b"/held ")), await port.websocket()
    idle = [await port.send(HALF_A_POST if number % 2 else b"") for number in range(5 * MOST)]
    assert await port.answers()
    for reader in idle[:-MOST]:
        assert await read_to_its_end(reader) == b""
    port.clock.advance(hours=1)
    port.gate.set()
    assert b"200" in await held.readline()
    await feed.send("still here")
    assert await feed.recv() == "still here"


async def test_websockets_leave_half_of_the_room(port):
    for _ in range(MOST // 2):
        await port.websocket()
    with pytest.raises(InvalidStatus):
        await port.websocket()
    assert await port.answers()


async def test_unfinished_bodies_cannot_fill_the_memory(port, monkeypatch):
    monkeypatch.setattr(connections, "MOST_BODY_BYTES", 1000)
    first, _ = await port.send(HALF_A_POST), await port.send(HALF_A_POST)
    assert await read_to_its_end(first) == b""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has prlimit")
async def test_more_connections_than_file_handles_stop_no_job(home, database_url):
    write_home(home, database={"url": database_url}, **SETTINGS)
    wakeful = await Wakeful(home).start()
    with ExitStack() as stack:
        try:
            resource.prlimit(wakeful.process.pid, resource.RLIMIT_NOFILE, (200, 200))
            number = int(re.search(r"127\.0\.0\.1:(\d+)", wakeful.output)[1])
            for _ in range(300):
                stack.enter_context(socket.create_connection(("127.0.0.1", number)))
            async with client_for(f"http://127.0.0.1:{number}", BEARER) as api:
                assert (await api.get("/healthz")).status_code == 200
                schedule = {"kind": "one_shot", "in": "1h"}
                job = {"name": "job", "command": "echo it works", "schedule": schedule}
                (await api.post("/api/jobs", json=job)).raise_for_status()
            assert "it works" in (await wakeful.cli("cron", "run", "job")).out
        finally:
            await wakeful.stop()
