import logging
import os
from datetime import timedelta
from io import FileIO

import pytest

from tests.support.faults import refuse, unwritable
from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from tests.support.telegram import DROP, HANG, FakeTelegram
from tests.support.waiting import until
from wakeful.bot.api import bot_username
from wakeful.bot.inbound.arrivals import prune_handled
from wakeful.bot.tables import Arrival
from wakeful.core.errors import NotAllowedError, NotFoundError, TransientError, UserError
from wakeful.scheduler.tables import Job

WRONG_TOKEN = "424242:a-token-that-was-revoked-long-ago"


async def test_a_message_is_answered(chat, model):
    model.script("**Hello** to you")
    answer = await chat.ask("hello")
    assert (answer.text, answer.marked("bold")) == ("Hello to you", ["Hello"])
    await chat.telegram.all_confirmed()


@pytest.mark.both_databases
async def test_messages_that_waited_are_handled_once_each_with_their_time(app, telegram, model):
    for text in ("one", "two", "/remind in 2 hours stretch"):
        telegram.say(OWNER, text)
    app.clock.advance(hours=1)
    telegram.fail("getUpdates", HANG, after=1)  # The poll that would confirm them.
    await app.serve()
    await until(lambda: len(telegram.sent) == 3)
    await app.restart()
    await app.serve()
    await telegram.all_confirmed()
    assert [request.last_user_text[-3:] for request in model.requests] == ["one", "two"]
    assert "sent Fri 2027-01-08 11:00" in model.requests[0].last_user_text
    job = await Job.get(name="stretch")
    assert job.next_run_at == app.clock.now() + timedelta(hours=1)
    assert len(await app.runs("__chat__")) == 2
    assert await Arrival.filter(key__startswith=str(telegram.me["id"])).count() == 3


async def test_an_update_is_not_confirmed_while_it_cannot_be_stored(chat, app, telegram):
    async with unwritable(app.db):
        telegram.say(OWNER, "/jobs")
        await until(lambda: app.runtime.bot.problem)
        assert len(telegram.updates.pending) == 1
    await chat.pass_time(lambda: any("No jobs yet" in text for text in telegram.texts(OWNER)))


async def test_ids_may_start_anew_after_an_idle_week(chat, app, telegram):
    await chat.ask("/jobs")
    app.clock.advance(days=7)
    await until(lambda: telegram.calls_to("getUpdates")[-1].params.keys().isdisjoint({"offset"}))
    await prune_handled(app.scheduler.context)
    assert await Arrival.all().count() == 0
    telegram.updates.next_id = 5
    assert "No jobs yet" in (await chat.ask("/jobs")).text


async def test_a_bad_update_leaves_nothing_behind_and_stops_no_other(app, telegram, monkeypatch):
    receive = app.runtime.chat.receive

    async def crash(message):
        if message.text != "/status":
            return await receive(message)
        await app.add("half done", every=60, say="x")
        raise ZeroDivisionError

    monkeypatch.setattr(app.runtime.chat, "receive", crash)
    telegram.updates.add("message", {"message_id": 1, "chat": "not a chat"})
    telegram.say(OWNER, "/status")
    telegram.say(OWNER, "/jobs")
    await app.serve()
    assert "nothing was changed" in (await telegram.next_message(OWNER)).text
    assert "No jobs yet" in (await telegram.next_message(OWNER)).text
    await telegram.all_confirmed()


async def test_a_poll_that_hangs_is_reported_and_given_up(app, telegram):
    telegram.fail("getUpdates", HANG, times=None)
    await app.add(in_="30s", say="on time")
    await app.serve()
    await until(lambda: telegram.calls_to("getUpdates"))
    app.clock.advance(40)
    assert (await telegram.next_message(OWNER)).text == "on time"
    await until(lambda: len(telegram.calls_to("getUpdates")) == 2)
    assert "did not answer" in (await app.runtime.monitoring.problems())["telegram"]
    telegram.clear_faults()
    await until(lambda: app.clock.advance(1) or not app.runtime.bot.problem)


async def test_it_starts_without_a_network_and_recovers(app, telegram):
    telegram.fail("*", DROP, times=None)
    await app.serve()
    assert "cannot be reached" in await until(lambda: app.runtime.bot.problem)
    telegram.clear_faults()
    telegram.say(OWNER, "/jobs")
    await until(lambda: app.clock.advance(1) or telegram.sent)
    await until(lambda: not app.runtime.bot.problem)


@pytest.mark.parametrize(("seconds", "notices"), [(25, 0), (600, 1)])
async def test_another_poller_is_reported_once_and_only_if_it_stays(
    app, telegram, seconds, notices
):
    telegram.fail("getUpdates", 409, times=None)
    await app.serve()
    end = app.clock.now() + timedelta(seconds=seconds)
    await until(lambda: app.clock.advance(4) or app.clock.now() > end)
    telegram.clear_faults()
    telegram.say(MEMBER, "/jobs")
    await until(lambda: app.clock.advance(1) or telegram.texts(MEMBER))
    assert ["Another program" in text for text in telegram.texts(OWNER)] == [True] * notices


@pytest.mark.parametrize("token", [WRONG_TOKEN, "not a token"])
async def test_a_refused_token_stops_the_start_with_a_sentence(app, token):
    await app.configure(env={"TELEGRAM_BOT_TOKEN": token})
    with pytest.raises(UserError, match="@BotFather") as refusal:
        await app.serve()
    assert token not in str(refusal.value)


async def test_a_token_can_be_checked_before_there_is_a_server(telegram):
    assert await bot_username(telegram.url, telegram.token, {}) == telegram.username
    with pytest.raises(UserError):
        await bot_username(telegram.url, WRONG_TOKEN, {})
    telegram.fail("getMe", 502)
    with pytest.raises(TransientError):
        await bot_username(telegram.url, telegram.token, {})


async def test_another_address_applies_without_a_restart(chat, app):
    async with FakeTelegram(clock=app.clock) as other:
        await app.configure(telegram=other)
        other.say(OWNER, "/jobs")
        assert "No jobs yet" in (await other.next_message(OWNER)).text


@pytest.mark.parametrize("settings", [{"web": {"enabled": True, "port": 0}}])
async def test_a_webhook_feeds_the_same_inbox_and_polling_takes_over_again(chat, app, telegram):
    bot = app.runtime.bot
    with pytest.raises(NotFoundError):
        await bot.receive_webhook("", b"{}")
    await app.configure(telegram_={"webhook_url": f"{app.runtime.web.url}/hooks/telegram"})
    await until(lambda: telegram.updates.webhook_url)
    assert "Scheduled: stretch" in (await chat.ask("/remind in 1h stretch")).text
    await telegram.all_confirmed()
    secret = telegram.calls_to("setWebhook")[0].params["secret_token"]
    with pytest.raises(NotAllowedError):
        await bot.receive_webhook("wrong é", b"{}")
    with pytest.raises(UserError, match="not JSON"):
        await bot.receive_webhook(secret, b"<html>")
    for odd in (b"[]", b"7", b"null", b'{"update_id": 1}'):
        await bot.receive_webhook(secret, odd)

    await app.configure(telegram_={})
    telegram.say(OWNER, "/jobs")
    await chat.pass_time(lambda: telegram.sent[1:] and not telegram.updates.webhook_url)


async def test_a_webhook_that_telegram_cannot_reach_is_a_problem(app, telegram):
    await app.configure(telegram_={"webhook_url": f"{telegram.url}/no-such-page"})
    await app.serve()
    await until(lambda: telegram.updates.webhook_url)
    telegram.say(OWNER, "hello")
    assert "404" in await until(lambda: app.clock.advance(30) or app.runtime.bot.problem)


@pytest.mark.parametrize("settings", [{"tools": {"shell": "allow"}}])
async def test_stop_ends_a_long_command_and_its_children_at_once(chat, app, telegram, model):
    os.mkfifo(fifo := app.home / "workspace" / "child")
    model.script(call("Bash", command="(echo alive; sleep 60) > child & sleep 60"))
    with FileIO(os.open(fifo, os.O_RDONLY | os.O_NONBLOCK)) as child:
        telegram.say(OWNER, "work")
        await until(lambda: child.read(100))
        assert child.read(100) is None
        assert (await chat.ask("/stop")).text == "Stopped."
        await until(lambda: child.read(100) == b"")  # The pipe ends when its last writer does.
    assert [run.status for run in await app.runs("__chat__")] == ["cancelled"]


async def test_the_token_reaches_no_log_row_or_message(chat, app, telegram, caplog, capsys):
    caplog.set_level(logging.INFO, logger="wakeful")
    await until(lambda: telegram.calls_to("getUpdates"))
    telegram.fail("sendMessage", 401)
    telegram.fail("getUpdates", HANG)
    telegram.fail("download", DROP, times=None)
    telegram.send_document(OWNER, "a.txt", b"a", caption=f"my token is {telegram.token}")
    waiting = await until(lambda: Arrival.filter(body__isnull=False).first())
    await chat.pass_time(lambda: telegram.sent, stride=5)
    assert "could not fetch" in telegram.sent[0].text
    stored = b"".join(path.read_bytes() for path in app.home.glob("wakeful.db*"))
    seen = [waiting.body, caplog.text, *capsys.readouterr(), stored.decode(errors="replace")]
    assert not any(telegram.token in text for text in seen)


@pytest.mark.both_databases
@pytest.mark.parametrize("also_its_refusal", [False, True])
async def test_an_update_that_the_database_refuses_holds_up_no_other(
    chat, app, telegram, also_its_refusal
):
    await refuse(app.db, "INSERT ON jobs", "NEW.name = 'poison'")
    if also_its_refusal:
        await refuse(app.db, "INSERT ON deliveries", "NEW.text LIKE '%not this row%'")
    telegram.say(OWNER, "/remind in 1 hour poison")
    telegram.say(OWNER, "/jobs")
    await chat.pass_time(lambda: any("No jobs yet" in text for text in telegram.texts(OWNER)))
    assert ("not this row" in telegram.texts(OWNER)[0]) != also_its_refusal
    await telegram.all_confirmed()
