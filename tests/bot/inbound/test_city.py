"""Looking up the city that a person names."""

import threading

import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import until
from wakeful.core.time import gazetteer


@pytest.fixture
def settings():
    return {"timezone": None}


@pytest.mark.parametrize("text", ["Köln", "/timezone Köln"])
async def test_a_reminder_does_not_wait_for_the_gazetteer(chat, app, telegram, monkeypatch, text):
    assert "Which city" in (await chat.ask("/start")).text
    await app.add("pills", app.actor(MEMBER), in_="1m", say="pills")
    loading, loaded, search = threading.Event(), threading.Event(), gazetteer.cities_named

    def slow_search(key):
        loading.set()
        loaded.wait()
        return search(key)

    monkeypatch.setattr(gazetteer, "cities_named", slow_search)
    telegram.say(OWNER, text)
    try:
        await until(loading.is_set)
        app.clock.advance(60)
        assert "pills" in (await telegram.next_message(MEMBER)).text
    finally:
        loaded.set()
    assert "Europe/Berlin" in (await telegram.next_message(OWNER)).text


async def test_an_ambiguous_city_is_asked_about_and_an_offset_explained(chat):
    await chat.ask("/start")
    assert "Europe/London or America/Chicago" in (await chat.ask("Birmingham")).text
    assert "UTC+2 all year" in (await chat.ask("UTC+2")).text
