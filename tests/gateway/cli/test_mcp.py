import json

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from tests.support.process import WAKEFUL
from wakeful.agent.tools.tool import Audience
from wakeful.gateway.mcp_server import SchedulingTools

HOURLY = {"kind": "interval", "every_ms": 3_600_000}


@pytest.fixture
def connect(app):
    return lambda: Client(SchedulingTools(app.runtime.store).server())


async def use(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    return f"{'Error: ' if result.is_error else ''}{result.content[0].text}"


async def test_a_client_manages_a_job(app, connect):
    async with connect() as client:
        assert "Scheduled: a" in await use(client, "CronAdd", name="a", schedule=HOURLY, say="hi")
        assert "Updated: b" in await use(client, "CronUpdate", name="a", new_name="b", say="ho")
        assert "b (id 1): every hour" in await use(client, "CronList")
        await use(client, "CronRun", name="b")
        await app.settle()
        assert json.loads(await use(client, "CronRuns", name="b"))[0]["summary"] == "ho"
        await use(client, "CronRemove", name="b")
        assert await use(client, "CronList") == "There are no jobs."
    assert app.texts() == ["ho"]


async def test_it_has_a_chats_limits_and_errors_that_it_can_act_on(connect):
    often = {"kind": "interval", "every_ms": 1000}
    async with connect() as client:
        refusal = await use(client, "CronAdd", name="a", schedule=often, prompt="Think")
        assert refusal.startswith("Error: A job that is made in a chat")
        assert "Did you mean 'say'" in await use(client, "CronAdd", name="a", sai="hi")
        assert "Did you mean 'CronAdd'" in await use(client, "CronAd")


async def test_its_commands_wait_for_the_owners_approval(cli, connect):
    async with connect() as client:
        receipt = await use(client, "CronAdd", name="a", schedule=HOURLY, command="echo ran")

    assert "wakeful cron approve 1" in receipt
    assert "not approved" in (await cli("cron", "run", "a")).err
    await cli("cron", "approve", "1")
    assert (await cli("cron", "run", "a")).out == "ran\n"


async def test_the_real_command_offers_the_agents_own_tools(app, home, tmp_path):
    command = StdioServerParameters(command=str(WAKEFUL), args=["--home", str(home), "mcp"])
    with (tmp_path / "stderr").open("w") as errors:
        async with Client(stdio_client(command, errors)) as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            await use(client, "CronAdd", name="a", schedule=HOURLY, say="hi")

    assert set(tools) == {
        f"Cron{verb}" for verb in ("Add", "Update", "Skip", "List", "Remove", "Run", "Runs")
    }
    own = app.agent.toolbox.tools["CronAdd"].spec(Audience.of(app.people.owner))
    assert tools["CronAdd"].input_schema == own.parameters
    assert (await app.jobs.find("a", app.owner)).spec.say == "hi"
    assert (tmp_path / "stderr").read_text() == ""
