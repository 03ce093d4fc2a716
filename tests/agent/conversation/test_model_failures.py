"""What becomes of a reminder or a briefing when the model lets it down."""

import pytest

from tests.support.models import call, fail
from wakeful.scheduler.tables import Job


@pytest.mark.parametrize("status", [401, 503])
async def test_a_reminder_is_set_without_the_model(app, model, status):
    model.respond = lambda request: fail(status)
    await app.chat("remind me in 20 min to call Sam")
    for seconds in (1, 3):
        await app.advance(seconds)
    (receipt,) = app.texts()
    assert "plain reminder.\nScheduled: call Sam" in receipt
    await app.advance(minutes=20)
    assert app.texts()[-1] == "call Sam"


async def test_a_reminder_that_the_model_saved_is_not_set_again(app, model):
    schedule = {"kind": "one_shot", "in": "20m"}
    model.script(call("CronAdd", name="Sam", schedule=schedule, say="call Sam"), fail(401))
    await app.chat("remind me in 20 min to call Sam")
    assert [job.name for job in await Job.all()] == ["Sam"]


async def test_an_empty_briefing_is_asked_for_again(app, model):
    model.script("", "The news")
    await app.add(in_="1m", prompt="brief me")
    await app.advance(60)
    await app.advance(30)
    assert app.texts() == ["The news"]


@pytest.mark.parametrize(("answer", "notify"), [("NO_REPLY", "always"), ("", "if_news")])
async def test_a_silence_that_was_asked_for_is_a_success(app, model, answer, notify):
    model.script(answer)
    await app.add(in_="1m", prompt="brief me", notify=notify)
    await app.advance(60)
    assert ([run.status for run in await app.runs()], app.texts()) == (["succeeded"], [])
