"""Who answers a /remind that the reader is not sure of."""

import pytest

from tests.support.models import call, fail

NOT_UNDERSTOOD = "/remind cada lunes a las 19:00 yoga"


async def test_what_is_not_understood_goes_to_the_model(face, model):
    model.script(call("CronAdd", when="every monday at 19:00", say="yoga"), "Hecho.")
    await face.say(NOT_UNDERSTOOD)
    assert model.requests[0].last_user_text.endswith(NOT_UNDERSTOOD)
    assert "Monday" in (await face.say("/why yoga")).text


async def test_it_asks_if_the_model_fails(face, model):
    model.respond = lambda request: fail(401)
    assert "only in English" in (await face.say(NOT_UNDERSTOOD)).text


@pytest.mark.parametrize("settings", [{"model": None}])
async def test_it_asks_if_there_is_no_model(face):
    assert "only in English" in (await face.say(NOT_UNDERSTOOD)).text
    assert "No jobs yet" in (await face.say("/jobs")).text


async def test_what_only_the_person_knows_is_asked_without_the_model(face, model):
    assert "When should" in (await face.say("/remind call Sam")).text
    assert "06:00 or 18:00" in (await face.say("/remind every day at 6 run")).text
    assert "Scheduled: run" in (await face.say("pm")).text
    assert not model.requests
