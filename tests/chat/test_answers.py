"""Typed answers to the code's questions, on Telegram, where messages can cross."""
# ruff: noqa: F811

import json
from datetime import timedelta

import pytest

from tests.agent.test_approvals import MARK, marks
from tests.bot.conftest import app, chat, clock, flood_limits, telegram  # noqa: F401
from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import until
from wakeful.core.tables import Marker
from wakeful.scheduler.tables import Delivery

GROUP = -500


async def asked(chat, model, **where):
    model.script(MARK, "finished")
    question = await chat.ask("mark", **where)
    await until(lambda: Delivery.exists(text=question.text, status="sent"))
    return question


@pytest.mark.parametrize(("typed", "told", "runs"), [("Yes!", "Allowed.", 1), ("no", "Denied.", 0)])
async def test_yes_or_no_answers_a_request_for_approval(chat, model, typed, told, runs):
    await asked(chat, model)
    assert (await chat.ask(typed)).text == told
    assert (await chat.telegram.next_message(OWNER)).text == "finished"
    assert (marks(chat.app), len(model.requests)) == (runs, 2)


async def test_any_other_message_is_a_no_that_is_told(chat, model):
    await asked(chat, model)
    assert "I took that as Deny" in (await chat.ask("yes, but in another folder")).text
    assert "another folder" in (await model.wait_for_requests(3)).last_user_text
    assert marks(chat.app) == 0


async def test_a_yes_that_may_be_for_something_else_allows_nothing(chat, model):
    earlier = await chat.ask("hello")
    before_the_question = chat.app.clock.now() - timedelta(seconds=10)
    question = await asked(chat, model)
    for where in ({"reply_to": earlier}, {"date": before_the_question}):
        assert "my question stands" in (await chat.ask("yes", **where)).text
    assert marks(chat.app) == 0
    assert (await chat.ask("yes", reply_to=question)).text == "Allowed."


async def test_in_a_group_only_the_yes_of_the_person_who_was_asked_counts(chat, model, telegram):
    telegram.add_group(GROUP)
    question = await asked(chat, model, chat_id=GROUP, mention=True)
    telegram.say(MEMBER, "yes", chat_id=GROUP, reply_to=question)
    assert (await chat.ask("no", chat_id=GROUP, reply_to=question)).text == "Denied."
    assert marks(chat.app) == 0


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_a_city_is_no_answer_once_a_job_has_spoken_or_in_another_chat(chat, model, telegram):
    telegram.add_group(GROUP)
    await chat.ask("/start")
    assert (await chat.ask("Sofia", chat_id=GROUP, mention=True)).text == "ok"
    model.script("What shall I call you?")
    job = await chat.app.add("greet", cron="0 0 1 1 *", prompt="Greet.")
    await chat.app.scheduler.runs.start(job)
    await telegram.next_message(OWNER)
    assert (await chat.ask("Sofia")).text == "ok"
    assert not chat.app.people.owner.zone_is_known


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_a_reminder_that_holds_the_words_time_zone_asks_nothing(chat, telegram):
    await chat.ask("/remind in 1 min ask about the time zone")
    assert (await chat.ask("Sofia")).text == "ok"


async def test_a_question_that_the_first_release_left_open_can_be_answered(chat, app):
    value = json.dumps(["call Sam", f"chat:{OWNER}", app.clock.now().isoformat()])
    async with app.db.transaction():
        await app.db.insert([Marker(name=f"open-reminder:{OWNER}", value=value)])
    assert "Scheduled: call Sam" in (await chat.ask("at 5pm")).text
