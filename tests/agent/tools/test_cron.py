"""The scheduling tools take the same arguments, with the same result, in a chat and over MCP."""

import json

import pytest
from mcp import Client

from tests.agent.conftest import question
from tests.support.homes import MEMBER
from tests.support.models import call
from wakeful.agent.tools.cron_arguments import HINTS, NOT_OFFERED
from wakeful.agent.tools.tool import Audience
from wakeful.gateway.mcp_server import SchedulingTools
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.tables import Job

NINE = {"kind": "cron", "expr": "0 9 * * *"}
TWO_HOURS = {"kind": "interval", "every_ms": 7_200_000}
RULE = {"kind": "rrule", "rule": "FREQ=DAILY;INTERVAL=3;BYHOUR=9"}
AFTER_DONE = {"kind": "after_done", "every": "3d"}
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
        ({"when": "RRULE:freq=daily;interval=3;byhour=9"}, RULE),
        ({"rrule": RULE["rule"]}, RULE),
        (RULE, RULE),
        ({"after_done": "3d"}, AFTER_DONE),
        (AFTER_DONE, AFTER_DONE),
        ({"cron": "0 9 * * *"}, NINE),
        ({"kind": "interval", "every_ms": "7200000"}, TWO_HOURS),
        ({"schedule": TWO_HOURS | {"at": None, "in": "0m", "cooldown_ms": 0}}, TWO_HOURS),
        ({"schedule": '{"kind": "CRON", "expr": "0 9 * * *", "filters": {}}'}, NINE),
        ({"schedule": {"at": "2027-01-09T09:00"}}, once),
    ]
    for place, (arguments, schedule) in enumerate(forms):
        assert "Scheduled" in await cron("CronAdd", name=f"j{place}", prompt="work", **arguments)
        assert (await stored(f"j{place}"))["schedule"] == schedule, arguments


@pytest.mark.parametrize(
    ("when", "starts", "first"),
    [
        ("every 8 weeks", "monday 9:00", "Mon 11 Jan 09:00, Mon 8 Mar 09:00"),
        ("every 3 months", "2027-02-20T18:00", "Sat 20 Feb 18:00, Thu 20 May 18:00"),
        ("every day at 8", "2027-01-20", "Wed 20 Jan 08:00, Thu 21 Jan 08:00"),
        ("every 5 hours", "2027-01-08 08:30", "Fri 8 Jan 13:30, Fri 8 Jan 18:30"),
    ],
)
async def test_a_repeat_in_words_counts_from_its_start(cron, when, starts, first):
    assert f"Next: {first}" in await cron("CronAdd", name="j", say="hi", when=when, starts=starts)


async def test_clearing_the_end_of_a_pause_does_not_pause_for_ever(cron):
    await cron("CronAdd", name="j", say="hi", when="0 9 * * *", paused_until="the 20th")
    assert "Next: Sat 9 Jan" in await cron("CronUpdate", name="j", reset=["paused_until"])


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


async def test_one_time_is_skipped_or_moved(app, cron):
    await app.add("pills", say="Pills", cron="0 9 * * *")
    assert "Skipped Sat 9 Jan 09:00" in await cron("CronSkip", name="pills", day="", move_to=None)
    moved = await cron("CronSkip", name="pills", day="monday", move_to="10")
    assert "Moved Mon 11 Jan 09:00 to Mon 11 Jan 10:00" in moved
    assert "no time to come" in await cron("CronSkip", name="pills", day="tomorrow")
    assert (await stored("pills"))["schedule"] == NINE


async def test_a_star_pauses_and_resumes_all_of_ones_own_jobs(app, cron):
    for name, actor in (("a", app.owner), ("b", app.owner), ("theirs", app.member)):
        await app.add(name, actor, say="Now", cron="0 9 * * *")
    filler = blanks(app, "CronUpdate") | {"name": "*"}
    assert "give only paused_until" in await cron("CronUpdate", name="*", say="Later")
    assert "Paused 2 jobs." in await cron("CronUpdate", **filler | {"paused_until": "the 20th"})
    assert [job.enabled for job in await Job.all().order_by("id")] == [False, False, True]
    assert "Resumed 2 jobs." in await cron("CronUpdate", name="*", enabled=True)
    assert "paused until Wed 20 Jan" in await cron("CronUpdate", name="a", paused_until="20 Jan")


async def test_a_step_of_days_in_cron_is_refused_unless_the_person_wrote_it(app, model):
    for said, result in (("water them now and then", "as a rule"), ("use 0 9 */3 * *", "Sched")):
        model.script(call("CronAdd", say="Water", when="0 9 */3 * *"), "ok")
        await app.chat(said)
        assert result in model.requests[-1].tool_results[-1]


async def test_holidays_do_not_make_it_another_time_than_was_named(app, model):
    await app.advance(to="2027-03-26T12:00:00Z")
    model.script(call("CronAdd", say="Stand up", when="0 8 * * MON-FRI", holidays="skip"), "ok")
    await app.chat("remind me every weekday at 8am to stand up")
    assert "Next: Tue 30 Mar 08:00" in model.requests[-1].tool_results[-1]


@pytest.mark.parametrize(
    "change",
    [
        call("CronSkip", name="pills"),
        call("CronUpdate", name="*", paused_until="monday"),
        call("SetTimezone", zone="Asia/Tokyo", until="monday"),
    ],
)
async def test_after_outside_text_a_change_of_times_waits_for_leave(app, model, change):
    due = (await app.add("pills", say="Pills", cron="0 9 * * *")).next_run_at
    model.script(change, "ok")
    await app.say("see to this", untrusted=True)
    assert "asking first" in await question(app)
    assert (await Job.get()).next_run_at == due
    await app.press("Allow")
    await app.settle()
    assert (await Job.get()).next_run_at != due


async def test_runs_are_told_in_local_time(app, cron):
    await app.add("tea", say="Tea", in_="1m")
    await app.advance(60)
    (run,) = json.loads(await cron("CronRuns", name="tea"))
    assert run["scheduled_for"] == run["finished_at"] == "2027-01-08T11:01:00+01:00"


async def test_every_job_field_is_offered_flat_unless_it_is_left_out_on_purpose(app):
    add, update = offered(app, "CronAdd"), offered(app, "CronUpdate")
    flattened = {"schedule", "check"}
    assert JobSpec.model_fields.keys() - {*add, *update} - NOT_OFFERED == flattened
    assert update.keys() - add.keys() == {"enabled", "paused_until", "new_name", "reset"}
    assert HINTS.keys() <= add.keys()
    assert all("type" in field and "properties" not in field for field in add.values())


async def test_what_would_be_refused_is_not_offered(app):
    owners = offered(app, "CronAdd").keys()
    members = offered(app, "CronAdd", app.people.find(MEMBER)).keys()
    assert owners - members == {"command", "check_command", "workspace"}
    await app.configure(tools={"shell": "off"})
    assert owners - offered(app, "CronAdd").keys() == {"command", "check_command"}
