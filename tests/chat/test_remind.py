"""Who answers a /remind that the reader is not sure of."""

import pytest

from tests.support.models import call, fail

NOT_UNDERSTOOD = "/remind cada lunes a las 19:00 yoga"


async def test_what_is_not_understood_goes_to_the_model(face, model):
    model.script(call("CronAdd", when="every monday at 19:00", say="yoga"), "Hecho.")
    await face.say(NOT_UNDERSTOOD)
    await model.wait_for_requests(2)
    assert model.requests[0].last_user_text.endswith(NOT_UNDERSTOOD)
    assert "Scheduled: yoga\nWhen: every Monday at 19:00" in model.requests[1].tool_results[-1]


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


@pytest.mark.parametrize("face", ["telegram"], indirect=True)
@pytest.mark.parametrize("settings", [{"model": None, "timezone": "Europe/Rome"}])
async def test_the_receipt_says_each_kind_of_repeat(face):
    receipts = {
        "every other friday at 7pm from 2 July": "every other Friday at 19:00",
        "every 3 days at 9": "every 3 days at 09:00",
        "every 2 months on the 5th": "on the 5th of every other month at 09:00",
        "the last working day of the month": "on the last weekday of every month at 09:00",
        "every working day at 8 for 6 weeks": "every weekday at 08:00",
        "every monday at 9, 10 times": "every Monday at 09:00",
        "3 days after I last did it, at 9": "3 days after it was last done, at 09:00",
        "weekdays at 8:00 and 20:30": "every weekday at 08:00 and 20:30",
        "every 30 minutes from 9 to 5": "every day from 09:00 to 17:00, 30 minutes apart",
    }
    for phrase, words in receipts.items():
        receipt = (await face.say(f"/remind {phrase} water the fern")).text
        assert words.lower() in receipt.lower()
        assert ("holiday" in receipt) == ("working" in phrase)
        assert ("2 Jul" in receipt) == ("July" in phrase)
