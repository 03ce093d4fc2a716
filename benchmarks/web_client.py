"""A real server on a free port, and a client that holds its token."""

import re
from contextlib import asynccontextmanager

import aiohttp

from tests.support.process import Wakeful
from tests.support.waiting import until

TOKEN = "benchmark-web-token"
SETTINGS = {"web": {"enabled": True, "port": 0}, "env": {"WAKEFUL_WEB_TOKEN": TOKEN}}


@asynccontextmanager
async def served(home):
    """The first request loads the web stack, so it is made here and never timed."""
    server = Wakeful(home)
    try:
        await server.start()
        link = await until(lambda: re.search(r"(http://\S+)/sign-in", server.output))
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with aiohttp.ClientSession(link[1], headers=headers) as client:
            (await client.get("/api/status", raise_for_status=True)).release()
            yield server, client
    finally:
        await server.kill()
