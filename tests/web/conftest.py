import asyncio
from contextlib import asynccontextmanager

import httpx
import pytest
from websockets.asyncio.client import connect

from wakeful.core.loops import stop

TOKEN = "web-token-for-tests"
GITHUB_SECRET = "It's a Secret to Everybody"
LINEAR_SECRET = "linear-secret-for-tests"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
SETTINGS = {
    "web": {"enabled": True, "port": 0, "allowed_hosts": ["wakeful.example.org"]},
    "env": {
        "WAKEFUL_WEB_TOKEN": TOKEN,
        "WAKEFUL_GITHUB_SECRET": f'"{GITHUB_SECRET}"',
        "WAKEFUL_LINEAR_SECRET": LINEAR_SECRET,
    },
}


@pytest.fixture
def settings():
    return SETTINGS


@asynccontextmanager
async def serving(app):
    """Only the web server runs, so nothing fires until the test says so."""
    web = app.runtime.web
    with web.listening():
        task = app.db.spawn(web.run())
        try:
            yield task
        finally:
            async with asyncio.timeout(5):
                await stop(task)


@pytest.fixture
async def url(app):
    async with serving(app):
        yield app.runtime.web.url


def client_for(url, headers=None):
    # Loading certificates that plain HTTP never uses would be most of a test's time.
    return httpx.AsyncClient(
        base_url=url, headers=headers, verify=False, trust_env=False, timeout=60
    )


@pytest.fixture
async def api(url):
    async with client_for(url, BEARER) as client:
        yield client


@pytest.fixture
async def visitor(url):
    """A client with no token."""
    async with client_for(url) as client:
        yield client


def socket_to(url, query=""):
    address = f"{url.replace('http', 'ws')}/ws{query}"
    return connect(address, additional_headers=BEARER, proxy=None)


async def read_all(api, path, **query):
    """Every item of a list, read two at a time."""
    items, cursor = [], {}
    while True:
        page = (await api.get(path, params=query | cursor | {"limit": 2})).raise_for_status().json()
        items += page["items"]
        if page["next"] is None:
            return items
        cursor = {"cursor": page["next"]}
