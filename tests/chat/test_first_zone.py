"""Reminders that are set before their author's zone is known, on Friday 8 January at 15:22 UTC."""

import pytest

from tests.chat.faces import send
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import Notice


@pytest.fixture
def settings():
    return {"timezone": None, "model": None}


@pytest.fixture
async def say(app):
    await app.advance(to="2027-01-08T15:22:00Z")

    async def say(text):
        reply = await send(app, text)
        if isinstance(reply, Notice):
            await app.scheduler.outbox.tell_owner(reply.text)
        await app.settle()
        return app.texts()[-1]

    return say


@pytest.mark.parametrize(
    ("phrase", "city", "meant"),
    [
        ("at 18:00", "Tokyo", "Sat 9 Jan 18:00"),  # It is 00:22 on Saturday there.
        ("in 3 days at 10am", "Tokyo", "Tue 12 Jan 10:00"),
        ("on 20 January at 9", "Tokyo", "Wed 20 Jan 09:00"),
        ("at 9am", "Los Angeles", "Fri 8 Jan 09:00"),  # It is 07:22 there.
        ("friday at 9", "Los Angeles", "Fri 8 Jan 09:00"),
        ("tomorrow at 9", "Los Angeles", "Sat 9 Jan 09:00"),
        ("at 5", "Los Angeles", "Fri 8 Jan 17:00"),
    ],
)
async def test_it_is_read_again_in_the_zone_that_is_given(say, phrase, city, meant):
    assert "Tell me your city" in await say(f"/remind {phrase} call mum")
    assert f"call mum: next {meant}" in await say(f"/timezone {city}")


@pytest.mark.both_databases
async def test_a_date_that_was_worked_out_in_utc_is_not_left_in_the_night(app, say):
    await app.add("call mum", at="2027-01-08T18:00", say="call mum")
    assert "call mum: next Sat 9 Jan 18:00" in await say("Tokyo")


async def test_one_whose_time_has_come_meanwhile_is_sent_at_once(app, say):
    await say("/remind at 16:30 call mum")
    await app.advance(minutes=10)
    assert await say("/timezone Rome") == "call mum"


async def test_a_later_move_keeps_the_instant(app, say):
    await say("/remind tomorrow at 18:00 call mum")
    await say("/timezone UTC")
    assert "next Sun 10 Jan 03:00" in await say("/timezone Tokyo")


async def test_what_depends_on_the_hour_there_is_asked_about(say):
    assert "09:00 or 21:00" in await say("/remind at 9 standup")
    assert "Tell me your city" in await say("/remind today at 9am standup")
    assert not await Job.exists(name="standup")


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_the_city_that_the_reader_asks_for_is_not_left_to_the_model(say, model):
    assert "Tell me your city" in await say("/remind today at 9am standup")
    assert "America/Los_Angeles" in await say("Los Angeles")
    assert not model.requests
