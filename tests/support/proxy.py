"""A proxy on loopback that speaks HTTP and SOCKS5 (RFC 1928 and 1929), and wants a login.

It connects only to the loopback ports in `routes`, whatever it is asked for.
"""

import asyncio
import re
from base64 import b64encode
from contextlib import suppress
from ipaddress import ip_address
from urllib.parse import quote, urlsplit

USER, PASSWORD = "me", "proxy p@ssword"


class FakeProxy:
    def __init__(self):
        self.routes = {}  # a host's port on 127.0.0.1
        self.asked = []  # hosts
        self._tasks = set()

    def url(self, scheme="http", password=PASSWORD):
        port = self._server.sockets[0].getsockname()[1]
        return f"{scheme}://{USER}:{quote(password)}@127.0.0.1:{port}"

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0)
        return self

    async def __aexit__(self, *exception):
        self._server.close()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks)

    async def _serve(self, reader, writer):
        self._tasks.add(asyncio.current_task())
        with suppress(ConnectionError, asyncio.IncompleteReadError, asyncio.CancelledError):
            first = await reader.readexactly(1)
            if first == b"\x05":
                await self._socks(reader, writer)
            else:
                await self._http(first + await reader.readuntil(b"\r\n\r\n"), reader, writer)
        writer.close()

    async def _http(self, head, reader, writer):
        method, target, _ = head.decode().split(" ", 2)
        if b64encode(f"{USER}:{PASSWORD}".encode()) not in head:
            writer.write(b"HTTP/1.1 407 Proxy Authentication Required\r\n\r\n")
        elif not (port := self._port_of(urlsplit("//" + target.split("//")[-1]).hostname)):
            writer.write(b"HTTP/1.1 502 Bad Gateway\r\n\r\n")
        elif method == "CONNECT":
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await _relay(reader, writer, port)
        else:
            await _relay(reader, writer, port, _for_the_origin(head))

    async def _socks(self, reader, writer):
        async def counted():
            return await reader.readexactly((await reader.readexactly(1))[0])

        await counted()
        writer.write(b"\x05\x02")
        await reader.readexactly(1)
        is_known = (await counted(), await counted()) == (USER.encode(), PASSWORD.encode())
        writer.write(b"\x01\x00" if is_known else b"\x01\x01")
        kind = (await reader.readexactly(4))[3]
        if kind == 3:
            host = (await counted()).decode()
        else:
            host = str(ip_address(await reader.readexactly(4 if kind == 1 else 16)))
        await reader.readexactly(2)
        port = is_known and self._port_of(host)
        writer.write(bytes([5, 0 if port else 4, 0, 1]) + bytes(6))
        if port:
            await _relay(reader, writer, port)

    def _port_of(self, host):
        self.asked.append(host)
        return self.routes.get(host)


def _for_the_origin(head):
    """The request with a path in place of its whole URL. Only a connection's first is read."""
    head = re.sub(rb" http://[^/]+", b" ", head, count=1)
    return re.sub(rb"(?i)connection: keep-alive", b"Connection: close", head)


async def _relay(reader, writer, port, head=b""):
    async def copy(source, sink):
        try:
            while data := await source.read(65536):
                sink.write(data)
        finally:
            sink.close()

    far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
    far_writer.write(head)
    await asyncio.gather(copy(reader, far_writer), copy(far_reader, writer))
