"""Telegram's answers tell the time, and all that reports on Wakeful says what they showed."""

from datetime import timedelta

import pytest

from tests.support.clock import ManualClock
from tests.support.homes import OWNER
from tests.support.waiting import until
from wakeful.agent.tables import Entry
from wakeful.bot.invites import create_member_link, find_invite
from wakeful.core.home import Home
from wakeful.gateway.store import open_store

YEAR = timedelta(days=365)


@pytest.mark.parametrize("error", [YEAR, timedelta(hours=-3)])
async def test_a_wrong_clock_is_overruled_and_reported_until_it_is_right(app, telegram, error):
    app.clock.step(error)
    await app.serve()
    assert "Schedules follow Telegram's time" in (await telegram.next_message(OWNER)).text
    telegram.say(OWNER, "/remind tomorrow at 9:00 pills")
    assert "Sat 9 Jan 09:00" in (await telegram.next_message(OWNER)).text
    monitoring = app.runtime.monitoring
    assert list(await monitoring.problems()) == ["clock"]
    assert (await monitoring.describe_status(app.owner)).count("This machine's clock") == 1

    async def time_of_a_command():
        clock = ManualClock()
        clock.step(error)
        async with open_store(Home(app.home), clock):
            return clock.now()

    assert await app.db.spawn(time_of_a_command()) == app.clock.true_time

    app.clock.correct()
    await until(lambda: "was set" in telegram.texts(OWNER)[-1] or app.clock.advance(1), every=0.02)
    assert await monitoring.problems() == {}


async def test_telegram_is_asked_at_once_after_a_pause_that_was_not_counted(chat, app, telegram):
    await chat.ask("/remind in 20 minutes tea")
    app.clock.true_time += timedelta(hours=8)
    app.clock.correct()
    woke_at = app.clock.true_time
    await chat.pass_time(lambda: telegram.texts(OWNER)[-1].endswith("\ntea"), stride=0.2)
    assert app.clock.true_time - woke_at < timedelta(minutes=2), "it did not just wait it out"


@pytest.mark.both_databases
async def test_invites_spend_and_conversations_move_with_a_correction(app):
    keeper, context = app.scheduler.timekeeper, app.scheduler.context
    app.clock.step(YEAR)
    await keeper.step()
    code = (await create_member_link(context, "bot", None)).rpartition("=")[2]
    run = await app.chat("hello")

    app.clock.correct()
    keeper.evidence.hear(app.clock.true_time, app.clock.elapsed())
    await keeper.step()

    assert {entry.created_at for entry in await Entry.all()} == {app.clock.true_time}
    assert [row.tokens for row in await app.agent.budget.spent()] == [run.usage.tokens]
    app.clock.advance(hours=23)
    assert await find_invite(context, code)
    app.clock.advance(hours=2)
    assert not await find_invite(context, code)
