"""The scheduling tools take the same arguments, with the same result, in a chat and over MCP."""

import json

import pytest
from mcp import Client

from tests.support.homes import MEMBER
from wakeful.agent.tools.cron_arguments import HINTS, NOT_OFFERED
from wakeful.agent.tools.tool import Audience
from wakeful.gateway.mcp_server import SchedulingTools
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.tables import Job

NINE = {"kind": "cron", "expr": "0 9 * * *"}
TWO_HOURS = {"kind": "interval", "every_ms": 7_200_000}
BLANKS = {"string": "", "array": [], "object": {}, "integer": 0, "boolean": None}
PILLS = {"cron": "0 8 * * *", "timezone": "Asia/Tokyo", "until": "2027-06-01", "nag": "10m"}


@pytest.fixture(params=["chat", "mcp"])
def cron(request, app, use):
    async def over_mcp(tool, /, **arguments):
        async with Client(SchedulingTools(app.runtime.store).server()) as client:
            return (await client.call_tool(tool, arguments)).content[0].text

    return use if request.param == "chat" else over_mcp


def offered(app, tool, person=None):
    spec = app.agent.toolbox.tools[tool].spec(Audience.of(person or app.people.owner))
    return spec.parameters["properties"]


def blanks(app, tool):
    listed = offered(app, "CronAdd") | offered(app, tool)
    fields = {name: BLANKS[field["type"]] for name, field in listed.items()}
    return fields | {"max_retries": None, "schedule": {"kind": "cron", "expr": ""}, "check": {}}


async def stored(name):
    return (await Job.get(name=name)).spec.as_data()


async def test_a_time_is_taken_in_every_form(cron):
    once = {"kind": "one_shot", "at": "2027-01-09T08:00:00Z"}
    forms = [
        ({"when": "every day at 9am"}, NINE),
        ({"when": "0 9 * * *"}, NINE),
        ({"when": "tomorrow at 9am"}, once),
        ({"when": "2027-01-09 09:00"}, once),
        ({"when": "tomorrow at 5pm", "timezone": "asia/tokyo"}, once),
        ({"Schedule": "Every 2 hours"}, TWO_HOURS),
        ({"every": "2h"}, TWO_HOURS),
        ({"cron": "0 9 * * *"}, NINE),
        ({"kind": "interval", "every_ms": "7200000"}, TWO_HOURS),
        ({"schedule": TWO_HOURS | {"at": None, "in": "0m", "cooldown_ms": 0}}, TWO_HOURS),
        ({"schedule": '{"kind": "CRON", "expr": "0 9 * * *", "filters": {}}'}, NINE),
        ({"schedule": {"at": "2027-01-09T09:00"}}, once),
    ]
    for place, (arguments, schedule) in enumerate(forms):
        assert "Scheduled" in await cron("CronAdd", name=f"j{place}", prompt="work", **arguments)
        assert (await stored(f"j{place}"))["schedule"] == schedule, arguments


async def test_a_time_that_cannot_be_read_saves_nothing_and_says_how(cron):
    assert "Write it like" in await cron("CronAdd", say="x", when="whenever it rains")
    assert "Write it like" in await cron("CronAdd", say="x")
    assert "Do you mean" in await cron("CronAdd", say="x", when="03/04 at 9am")
    assert "only in `when`" in await cron("CronAdd", say="x", when="at 9pm", event_type="a.b")
    assert not await Job.exists()


async def test_blanks_in_a_new_job_are_as_if_absent(app, cron):
    given = {"name": "a", "prompt": "work", "when": "0 9 * * *", "nag": "0m", "until": "null"}
    await cron("CronAdd", **blanks(app, "CronAdd") | given)
    assert await stored("a") == {"name": "a", "schedule": NINE, "prompt": "work"}


async def test_an_update_changes_only_what_it_gives_or_resets(app, cron):
    await app.add("pills", say="Pills", **PILLS)
    expected = await stored("pills") | {"schedule": NINE}
    nulls = dict.fromkeys(JobSpec.model_fields)
    for filler, time in (
        (blanks(app, "CronUpdate"), {"when": "0 9 * * *"}),
        (nulls, {"schedule": NINE}),
        (dict.fromkeys(("say", "prompt", "new_name", "nag"), " "), {"schedule": NINE}),
    ):
        await cron("CronUpdate", **filler | time | {"name": "pills"})
        assert await stored("pills") == expected
    assert "name it in `reset`" in await cron("CronUpdate", name="pills", nag="")
    assert "cannot be reset" in await cron("CronUpdate", name="pills", reset=["say"])
    assert "both set and reset" in await cron("CronUpdate", name="pills", nag="5m", reset=["nag"])
    await cron("CronUpdate", name="pills", reset="Nag, until")
    assert (await stored("pills")).keys() == {"name", "schedule", "say", "timezone"}


async def test_a_new_time_is_read_in_the_jobs_own_zone(app, cron):
    await app.add("pills", say="Pills", **PILLS)
    await cron("CronUpdate", name="pills", when="tomorrow at 9am")
    assert (await stored("pills"))["schedule"]["at"] == "2027-01-09T00:00:00Z"


async def test_a_part_of_a_nested_field_changes_alone(cron):
    url = "https://shop.example/kettle"
    await cron("CronAdd", name="a", say="x", event_type="a.b", filters={"n": 1}, check_url=url)
    await cron("CronUpdate", name="a", cooldown_ms=90_000, check_selector=".price")
    job = await stored("a")
    assert (job["schedule"]["filters"], job["schedule"]["cooldown_ms"]) == ({"n": 1}, 90_000)
    assert job["check"] == {"url": url, "selector": ".price"}
    await cron("CronUpdate", name="a", reset=["filters", "check_url"])
    job = await stored("a")
    assert (job["schedule"]["filters"], "check" in job) == ({}, False)


async def test_a_job_without_a_name_is_named_after_its_text(cron):
    for when in ("every day at 9am", "every day at 9am", "every day at 9pm"):
        await cron("CronAdd", say="Tea", when=when)
    assert [job.name for job in await Job.all().order_by("id")] == ["Tea", "Tea 2"]


async def test_runs_are_told_in_local_time(app, cron):
    await app.add("tea", say="Tea", in_="1m")
    await app.advance(60)
    (run,) = json.loads(await cron("CronRuns", name="tea"))
    assert run["scheduled_for"] == run["finished_at"] == "2027-01-08T11:01:00+01:00"


async def test_every_job_field_is_offered_flat_unless_it_is_left_out_on_purpose(app):
    add, update = offered(app, "CronAdd"), offered(app, "CronUpdate")
    flattened = {"schedule", "check"}
    assert JobSpec.model_fields.keys() - {*add, *update} - NOT_OFFERED == flattened
    assert update.keys() - add.keys() == {"enabled", "new_name", "reset"}
    assert HINTS.keys() <= add.keys()
    assert all("type" in field and "properties" not in field for field in add.values())


async def test_what_would_be_refused_is_not_offered(app):
    owners = offered(app, "CronAdd").keys()
    members = offered(app, "CronAdd", app.people.find(MEMBER)).keys()
    assert owners - members == {"command", "check_command", "workspace"}
    await app.configure(tools={"shell": "off"})
    assert owners - offered(app, "CronAdd").keys() == {"command", "check_command"}
