"""What the model is told, and how little it costs."""

import json

import pytest

from tests.support.homes import MEMBER
from wakeful.core.permissions import MEMBER_TOOLS, permits
from wakeful.gateway.vetting import built_in_tools
from wakeful.scheduler.events.service import NewEvent


async def test_it_is_told_the_names_of_the_variables_that_a_command_gets(app, model):
    await app.configure(env={"SHOP_ID": "north-17"}, tools={"pass_env": ["SHOP_ID", "UNSET"]})
    await app.chat("hi")
    await app.chat("hi", MEMBER)
    owners, members = (request.system for request in model.requests)
    assert "HOME, SHOP_ID (" in owners
    assert "north-17" not in owners
    assert "SHOP_ID" not in members


async def test_an_unattended_run_is_told_its_limits_and_offered_nothing_past_them(model, run_job):
    await run_job("Done", deliver="all")
    (request,) = model.requests
    assert "you cannot ask a question" in request.system
    assert not [name for name in request.tools if name.startswith("Cron")]


@pytest.mark.parametrize("settings", [{"model_": {"context_tokens": 4096}}])
async def test_a_small_context_gets_few_tools_or_those_that_its_job_lists(app, model, run_job):
    await app.chat("hi")
    await run_job("Done", tools=["Grep"])
    chat, job = model.requests
    assert {"CronAdd", "Read"} <= set(chat.tools)
    assert chat.size < 3000
    assert job.tools == ["Grep"]


def test_each_tool_that_members_are_granted_exists():
    assert all(any(permits([name], tool) for tool in built_in_tools()) for name in MEMBER_TOOLS)


async def test_it_is_told_the_commands_that_the_person_can_type(app, model):
    await app.chat("hi")
    await app.chat("hi", MEMBER)
    owners, members = (request.system for request in model.requests)
    assert "/remind" in members
    assert ("/model" in owners, "/model" in members) == (True, False)


async def test_the_time_of_a_jobs_message_is_local(app, model):
    await app.add(say="Tea", in_="1m")
    await app.advance(60)
    await app.chat("what was that?")
    assert "Fri 2027-01-08 11:01 Europe/Rome]\\nTea" in json.dumps(model.requests[0].body)


async def test_the_time_of_an_event_is_local(app, model):
    await app.add(on="door.rang", prompt="Who is it?")
    await app.scheduler.events.ingest(NewEvent.parse({"event_type": "door.rang", "source": "door"}))
    await app.settle()
    assert "2027-01-08T11:00:00+01:00" in model.requests[0].last_user_text
