import asyncio
import json
import os
import re
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
import uvicorn
from mcp.server.transport_security import TransportSecuritySettings
from starlette.responses import Response
from structlog.testing import capture_logs

from tests.support import mcp_tools_server
from tests.support.clock import ManualClock
from tests.support.proxy import FakeProxy
from tests.support.waiting import until
from wakeful.agent.mcp.servers import FIRST_WAIT_SECS, McpServers
from wakeful.agent.mcp.session import CALL_SECS, CONNECT_SECS, MAX_RESULT_CHARS
from wakeful.agent.mcp.settings import McpSettings
from wakeful.agent.mcp.stderr import MAX_SHOWN_CHARS
from wakeful.core.errors import NotFoundError, TransientError, UserError

STDIO = {"command": sys.executable, "args": [mcp_tools_server.__file__]}


class Setup:
    def __init__(self):
        self.clock = ManualClock()
        self.settings = McpSettings()
        self.env = {"SHELF_TOKEN": "right", "OTHER": "s3cret"}
        self.servers = McpServers(lambda: self.settings, lambda: self.env, clock=self.clock)
        self.duty = asyncio.create_task(self.servers.run())

    def configure(self, **servers):
        self.settings = McpSettings.parse({"servers": servers})

    async def call(self, tool, **arguments):
        return await self.servers.call(f"mcp__shelf__{tool}", arguments)

    async def names(self):
        return [tool.name for tool in await self.servers.tools()]

    async def reconnected(self):
        await until(self.servers.problems)
        self.clock.advance(1)
        await until(lambda: not self.servers.problems())

    async def stop(self):
        self.duty.cancel()
        with suppress(asyncio.CancelledError):
            await self.duty


class HttpServer:
    def __init__(self):
        self.port = 0
        self.hanging = asyncio.Event()

    @property
    def settings(self):
        return {"url": f"http://127.0.0.1:{self.port}/mcp", "token_env": "SHELF_TOKEN"}

    async def start(self):
        tools = mcp_tools_server.build(self.hanging.set).streamable_http_app(
            transport_security=TransportSecuritySettings(
                allowed_hosts=["127.0.0.1:*", "shelf.test"]
            )
        )

        async def app(scope, receive, send):
            refused = (
                "headers" in scope and (b"authorization", b"Bearer right") not in scope["headers"]
            )
            await (Response(status_code=401) if refused else tools)(scope, receive, send)

        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self._server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
        self._task = asyncio.create_task(self._server.serve([listener]))

    async def die(self):
        for connection in list(self._server.server_state.connections):
            connection.transport.abort()
        self._server.should_exit = True
        await self._task


@pytest.fixture
async def http():
    server = HttpServer()
    await server.start()
    yield server
    await server.die()


@pytest.fixture
async def setup():
    setup = Setup()
    yield setup
    await setup.stop()


def is_alive(pid):
    with suppress(ProcessLookupError):
        os.kill(pid, 0)
        return True
    return False


def test_with_no_server_the_sdk_is_not_imported():
    script = (
        "import asyncio, sys; from wakeful.agent.mcp.servers import McpServers, McpSettings; "
        "print(asyncio.run(McpServers(McpSettings, dict).tools()), 'mcp' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"[] False\n"


@pytest.mark.parametrize(
    ("servers", "cause"),
    [
        ({"a": {}}, "either command or url"),
        ({"a": {"command": "x", "url": "http://x"}}, "either command or url"),
        ({"a": {"command": "x", "token_env": "T"}}, "token_env goes with url"),
        ({"a": {"url": "http://x", "args": ["y"]}}, "go with command"),
        ({"a": {"url": "x"}}, "must start with"),
        ({"a__b": {"command": "x"}}, "cannot name a server"),
    ],
)
def test_wrong_settings_name_their_cause(servers, cause):
    with pytest.raises(UserError, match=cause):
        McpSettings.parse({"servers": servers})


async def test_tools_get_valid_distinct_names_in_a_stable_order(setup, http):
    setup.configure(shelf=http.settings)
    tools = {tool.name: tool for tool in await setup.servers.tools()}
    assert list(tools) == sorted(tools)
    assert all(re.fullmatch(r"mcp__shelf__[\w-]{1,52}", name) for name in tools)
    assert tools["mcp__shelf__repeat"].description == "Repeat a text."
    assert tools["mcp__shelf__repeat"].parameters["required"] == ["text"]
    answers = {await setup.servers.call(name, {}) for name in tools if "__shelf__shelf" in name}
    assert answers == {"dotted", "plain", "long"}


# It lists the tools that it is given, which no SDK would let through, and echoes each call.
BARE_SERVER = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    about = {"name": "bare", "version": "1"}
    result = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {}, "serverInfo": about},
        "tools/list": {"tools": json.loads(sys.argv[1])},
        "tools/call": {"content": [{"type": "text", "text": line}]},
    }.get(request["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "unknown"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""


def bare_server(*tools):
    return {"command": sys.executable, "args": ["-c", BARE_SERVER, json.dumps(tools)]}


async def test_tools_whose_schemas_name_no_type_keep_their_arguments(setup):
    by_id = {"type": "object", "properties": {"id": {"type": "integer"}}}
    server = bare_server(
        {"name": "find", "inputSchema": {"anyOf": [by_id]}, "outputSchema": {"type": "array"}},
        {"name": "list", "inputSchema": {"required": None}},
        {"name": "ping"},
    )
    setup.configure(shelf=server)
    nothing = {"type": "object", "properties": {}}
    assert [tool.parameters for tool in await setup.servers.tools()] == [by_id, nothing, nothing]
    assert json.loads(await setup.call("find", id=7))["params"]["arguments"] == {"id": 7}


async def test_an_answer_that_breaks_the_protocol_is_named(setup):
    setup.configure(shelf=bare_server({"title": "No name"}))
    await setup.servers.tools()
    assert "does not follow the protocol at tools.0.name" in setup.servers.problems()[0]


async def test_results_are_bounded_text_and_errors_say_what_to_change(setup, http):
    setup.configure(shelf=http.settings)
    huge = await setup.call("repeat", text="x", times=MAX_RESULT_CHARS + 5000)
    assert huge == "x" * MAX_RESULT_CHARS + "\n[... 5,000 characters cut]"
    assert await setup.call("picture") == "[image/png, 1,000 bytes, not shown]"
    with pytest.raises(UserError, match="the shelf is empty"):
        await setup.call("refuse")
    with pytest.raises(UserError, match="times"):
        await setup.call("repeat", text="x", times="many")
    with pytest.raises(NotFoundError):
        await setup.call("missing")


async def test_a_call_that_hangs_times_out_and_the_next_one_works(setup, http):
    setup.configure(shelf=http.settings)
    call = asyncio.create_task(setup.call("hang"))
    await http.hanging.wait()
    setup.clock.advance(CALL_SECS)
    with pytest.raises(TransientError, match="no answer"):
        await call
    assert await setup.call("repeat", text="ok") == "ok"


async def test_an_http_server_that_dies_keeps_its_tools_and_is_reconnected(setup, http):
    setup.configure(shelf=http.settings)
    tools = await setup.servers.tools()
    call = asyncio.create_task(setup.call("hang"))
    await http.hanging.wait()
    await http.die()
    with pytest.raises(TransientError, match="took effect is unknown"):
        await call
    with pytest.raises(TransientError, match="was not made"):
        await setup.call("repeat", text="ok")
    assert await setup.servers.tools() == tools
    await http.start()
    await setup.reconnected()
    assert await setup.call("repeat", text="ok") == "ok"


@pytest.mark.parametrize(("token", "cause"), [("", "SHELF_TOKEN is not set"), ("wrong", "401")])
async def test_a_bad_token_is_named_and_a_new_one_taken_up(setup, http, token, cause):
    setup.env["SHELF_TOKEN"] = token
    setup.configure(shelf=http.settings)
    assert await setup.names() == ["mcp__shelf__status"]
    assert cause in setup.servers.problems()[0]
    setup.env["SHELF_TOKEN"] = "right"
    assert await setup.call("repeat", text="ok") == "ok"


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_remote_server_is_reached_through_the_proxy(setup, http, monkeypatch, scheme):
    async with FakeProxy() as proxy:
        proxy.routes["127.0.0.1"] = proxy.routes["shelf.test"] = http.port
        setup.env["ALL_PROXY"] = proxy.url(scheme)
        monkeypatch.setenv("ALL_PROXY", proxy.url(scheme))
        setup.configure(shelf=http.settings)
        direct = await setup.names()
        assert (len(direct) > 1, proxy.asked) == (True, [])

        setup.configure(shelf=http.settings | {"url": "http://shelf.test/mcp"})
        assert await setup.names() == direct
        assert set(proxy.asked) == {"shelf.test"}
        await setup.stop()


async def test_a_command_sees_only_its_variables_and_ends_when_removed(setup, monkeypatch):
    monkeypatch.setenv("OTHER", "s3cret")
    setup.configure(shelf={**STDIO, "pass_env": ["SHELF_TOKEN"]})
    assert await setup.call("variable", name="SHELF_TOKEN") == "right"
    assert await setup.call("variable", name="OTHER") == "unset"
    pid = int(await setup.call("pid"))
    setup.configure()
    assert await setup.servers.tools() == []
    await until(lambda: not is_alive(pid))


async def test_a_command_that_dies_is_started_again_and_ends_with_the_duty(setup):
    setup.configure(shelf=STDIO)
    with pytest.raises(TransientError, match=r"went away.*stderr ends:\nout of shelves"):
        await setup.call("die")
    await setup.reconnected()
    pid = int(await setup.call("pid"))
    await setup.stop()
    assert not is_alive(pid)


async def test_a_server_that_dies_at_start_is_reported_with_the_end_of_its_stderr(setup):
    setup.env["SHELF"] = "two words of a key"
    script = 'seq 200000; printf "\\033[31mrefused:\\033[0m $SHELF"'
    command = {"command": "sh", "args": ["-c", f"({script}) >&2"], "pass_env": ["SHELF"]}
    setup.configure(shelf=command)
    with capture_logs() as logs:
        await setup.servers.tools()
        await until(setup.servers.problems)
    (problem,) = setup.servers.problems()
    assert problem.endswith("\n200000\nrefused: [secret]")
    assert len(problem) < MAX_SHOWN_CHARS + 200
    assert problem in [line["event"] for line in logs]
    assert await setup.names() == ["mcp__shelf__status"]
    with pytest.raises(TransientError, match=r"refused: \[secret\]"):
        await setup.call("status")


async def test_a_silent_server_delays_one_turn_and_is_ended(setup, tmp_path):
    note = tmp_path / "pid"
    setup.configure(shelf={"command": "sh", "args": ["-c", f"echo $$ >{note}; cat >/dev/null"]})
    first = asyncio.create_task(setup.servers.tools())
    await until(lambda: note.exists() and note.read_text())
    setup.clock.advance(FIRST_WAIT_SECS)
    assert await first == []
    assert await setup.servers.tools() == []
    setup.clock.advance(CONNECT_SECS)
    await until(setup.servers.problems)
    assert "no answer" in setup.servers.problems()[0]
    assert not is_alive(int(note.read_text()))


async def test_a_missing_command_is_named_and_stops_no_other_server(setup, http, tmp_path):
    setup.configure(broken={"command": str(tmp_path / "nothing")}, shelf=http.settings)
    assert await setup.call("repeat", text="ok") == "ok"
    with pytest.raises(TransientError, match="No such file"):
        await setup.servers.call("mcp__broken__anything", {})


async def test_without_the_sdk_the_extra_is_named(setup, monkeypatch):
    monkeypatch.delitem(sys.modules, "wakeful.agent.mcp.session")
    monkeypatch.setitem(sys.modules, "mcp", None)
    setup.configure(shelf=STDIO)
    assert await setup.names() == ["mcp__shelf__status"]
    assert "wakeful[mcp]" in setup.servers.problems()[0]
