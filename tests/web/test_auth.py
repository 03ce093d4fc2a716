import asyncio
import logging
import signal
import socket
import subprocess
import sys

import httpx
import pytest
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed, InvalidStatus

from tests.support.waiting import until
from tests.web.conftest import BEARER, SETTINGS, TOKEN, client_for, serving, socket_to
from wakeful.core.errors import UserError
from wakeful.scheduler.tables import Run


async def test_every_api_route_and_the_metrics_need_the_token(visitor):
    paths = (await visitor.get("/openapi.json")).json()["paths"]
    routes = [(method, path) for path in paths for method in paths[path] if path != "/healthz"]
    assert len(routes) > 20
    for method, path in [*routes, ("get", "/metrics")]:
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": b"Bearer \xe9"}):
            answer = await visitor.request(method, path, headers=headers)
            assert answer.status_code == 401, path


async def test_the_socket_needs_the_token_and_our_origin(url):
    for headers in ({}, BEARER | {"Origin": "http://127.0.0.1:1"}):
        with pytest.raises(InvalidStatus, match="403"):
            await connect(f"{url.replace('http', 'ws')}/ws", additional_headers=headers, proxy=None)


async def test_only_our_own_host_and_origin_pass(api, url):
    cases = [
        (200, {"Host": "localhost:8743"}),
        (200, {"Host": "[::1]:8743"}),
        (200, {"Origin": url}),
        (200, {"Host": "Wakeful.example.org", "Origin": "https://wakeful.example.org"}),
        (200, {"Origin": "https://wakeful.example.org"}),  # A proxy that rewrites Host.
        (403, {"Host": "other.example"}),
        (403, {"Host": "127.0.0.1.other.example"}),
        (403, {"Origin": "https://other.example"}),
        (403, {"Origin": "http://127.0.0.1:1"}),
        (403, {"Origin": "null"}),
        (403, {"Origin": "http://["}),
    ]
    statuses = [(await api.get("/api/jobs", headers=headers)).status_code for _, headers in cases]
    assert statuses == [status for status, _ in cases]
    refused = await api.get("/", headers={"Host": "other.example"})
    assert "allowed_hosts" in refused.json()["detail"]


async def test_the_link_gives_a_cookie_and_neither_holds_the_token(app, visitor, caplog):
    caplog.set_level(logging.DEBUG)
    link = app.runtime.web.sign_in_link()
    cookie = (await visitor.get(link)).headers["set-cookie"]
    assert "HttpOnly" in cookie
    assert "SameSite=strict" in cookie
    assert TOKEN not in link + cookie
    assert (await visitor.get("/api/jobs")).status_code == 200
    assert not [record for record in caplog.records if record.name.startswith("uvicorn")]


async def test_the_link_expires_and_later_the_cookie(app, visitor):
    link = app.runtime.web.sign_in_link()
    await visitor.get(link)
    app.clock.advance(minutes=31)
    assert "set-cookie" not in (await visitor.get(link)).headers
    assert (await visitor.get("/api/jobs")).status_code == 200
    app.clock.advance(days=30)
    assert (await visitor.get("/api/jobs")).status_code == 401


async def test_a_ticket_is_no_cookie_and_cannot_be_made_to_last_longer(app, visitor):
    link = httpx.URL(app.runtime.web.sign_in_link())
    ticket = link.params["ticket"]
    as_cookie = await visitor.get("/api/jobs", headers={"Cookie": f"wakeful_{link.port}={ticket}"})
    assert as_cookie.status_code == 401
    assert "set-cookie" not in (await visitor.get(f"/sign-in?ticket=9{ticket}")).headers


async def test_a_new_token_signs_every_browser_and_socket_out(app, visitor, url):
    assert (await visitor.post("/sign-in", json={"token": "wrong"})).status_code == 401
    await visitor.post("/sign-in", json={"token": TOKEN})
    assert (await visitor.get("/api/jobs")).status_code == 200
    async with socket_to(url) as feed:
        await app.configure(env={"WAKEFUL_WEB_TOKEN": "another-web-token"})
        await app.add(in_="1m", say="News")
        await app.advance(60)
        with pytest.raises(ConnectionClosed):
            await feed.recv()
    assert (await visitor.get("/api/jobs")).status_code == 401


@pytest.mark.both_databases
async def test_a_copy_of_a_cookie_ends_with_the_sign_out_and_no_other_does(app):
    def header(url, cookie):
        return {"Cookie": f"wakeful_{httpx.URL(url).port}={cookie}"}

    async def statuses(url, *cookies):
        async with client_for(url) as client:
            return [
                (await client.get("/api/jobs", headers=header(url, one))).status_code
                for one in cookies
            ]

    async with serving(app), client_for(url := app.runtime.web.url) as browser:
        answers = [await browser.post("/sign-in", json={"token": TOKEN}) for _ in range(2)]
        other, copy = (next(iter(answer.cookies.values())) for answer in answers)
        address = f"{url.replace('http', 'ws')}/ws"
        async with connect(address, additional_headers=header(url, copy), proxy=None) as feed:
            assert (await browser.post("/sign-out")).status_code == 204
            with pytest.raises(ConnectionClosed):
                await feed.recv()
        assert await statuses(url, copy, f"{copy}=", other) == [401, 401, 200]
    await app.restart()
    async with serving(app):
        assert await statuses(app.runtime.web.url, copy, other) == [401, 200]


@pytest.mark.parametrize("settings", [{"web": SETTINGS["web"]}])
async def test_with_no_token_set_an_empty_one_does_not_pass(visitor):
    assert (await visitor.get("/api/jobs", headers={"Authorization": "Bearer"})).status_code == 401
    assert (await visitor.post("/sign-in", json={"token": ""})).status_code == 401


async def test_the_page_may_load_nothing_from_other_sites(visitor):
    policy = (await visitor.get("/")).headers["content-security-policy"]
    sources = {source for rule in policy.split("; ") for source in rule.split()[1:]}
    assert policy.startswith("default-src 'none'")
    assert sources == {"'none'", "'self'"}


async def test_health_needs_no_token_and_names_what_is_wrong(app, visitor, api):
    assert (await visitor.get("/healthz")).json() == {"ok": True, "problems": {}}
    await app.add(in_="1m", say="Now")
    app.clock.advance(hours=1)  # And no timer fires it.
    answer = await visitor.get("/healthz")
    assert answer.status_code == 503
    assert answer.json()["problems"] == await app.runtime.monitoring.problems()
    assert "wakeful_" in (await api.get("/metrics")).text


async def test_a_taken_port_is_a_sentence_with_the_fix(app):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        await app.configure(web={"enabled": True, "port": taken.getsockname()[1]})
        await app.restart()
        with pytest.raises(UserError, match=r"is taken.*\[web\] port"), app.runtime.web.listening():
            pass


async def test_it_stops_promptly_with_a_socket_open_and_a_script_waiting(app, caplog):
    handler = signal.getsignal(signal.SIGTERM)
    async with serving(app) as server:
        url = app.runtime.web.url
        async with client_for(url, BEARER) as api, socket_to(url) as feed:
            waiting = asyncio.create_task(api.post("/api/chat", json={"text": "hello"}))
            await until(Run.exists)
            assert signal.getsignal(signal.SIGTERM) == handler
            server.cancel()
            await asyncio.wait([server], timeout=3)
            assert server.cancelled()
            assert (await waiting).status_code == 503
            with pytest.raises(ConnectionClosed):
                await feed.recv()
    assert not [record for record in caplog.records if record.levelno >= logging.ERROR]


def test_the_web_stack_is_not_loaded_at_start():
    script = "import sys, wakeful.web.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"fastapi", "starlette", "uvicorn"}.isdisjoint(loaded)
