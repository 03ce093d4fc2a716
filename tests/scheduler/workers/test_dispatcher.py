"""The outbox, against a sender that fails as it is told to."""

import asyncio

import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import until
from wakeful.core.errors import PermanentError, TransientError
from wakeful.core.loops import stop
from wakeful.scheduler.addresses import Chat, Destination
from wakeful.scheduler.tables import Delivery

pytestmark = pytest.mark.both_databases
HERE, THERE = Chat(OWNER).destination, Chat(MEMBER).destination
DOWN, BLOCKED = TransientError("502."), PermanentError("The bot is blocked.")


async def test_results_outlast_an_outage_and_a_restart_in_order(rig):
    await rig.add("first", at="2027-01-08T11:01", prompt="first")
    await rig.add("second", at="2027-01-08T11:02", prompt="second")
    rig.sends.plan(HERE, *[DOWN] * 10)
    for minute in range(11):
        await rig.advance(minutes=1)
        if minute == 5:
            await rig.restart()
    assert rig.executed == rig.texts() == ["first", "second"]
    assert rig.titles() == ["first (due at 11:01)", "second (due at 11:02)"]


async def test_the_label_names_the_day_once_that_has_passed(rig):
    await rig.add(at="2027-01-08T12:00", say="pills")
    rig.sends.plan(HERE, DOWN, DOWN)
    for hours in (1, 1, 24):
        await rig.advance(hours=hours)
    assert rig.titles() == ["Late: due Fri 8 Jan 12:00"]


async def test_accepted_parts_and_their_title_are_kept_over_a_restart(rig):
    async def first_part_only(_delivery, progress):
        await progress(1)
        raise DOWN

    await rig.add(in_="1s", prompt="long")
    rig.sends.plan(HERE, first_part_only)
    await rig.advance(1)
    await rig.restart()
    await rig.advance(hours=1)
    assert [(sent.parts_sent, sent.title) for sent in rig.sent] == [(1, "job")]


async def test_a_rate_limit_holds_that_chat_and_its_topics_over_a_restart(rig):
    rig.sends.plan("chat:-5", TransientError("429.", retry_after=900))
    for place in ("chat:-5", "chat:-5:77", THERE):
        await rig.outbox.post(Destination(place), place)
    await rig.settle()
    await rig.restart()
    await rig.advance(899)
    assert sorted(rig.tried) == ["chat:-5", THERE]
    await rig.advance(1)
    assert [sent.text for sent in rig.sent] == [THERE, "chat:-5", "chat:-5:77"]


async def test_a_blocked_bot_is_told_to_the_owner_once_and_again_after_it_worked(rig):
    await rig.add(actor=rig.member, every=60, say="hi")
    rig.sends.plan(THERE, BLOCKED, BLOCKED, None, BLOCKED)
    notice = "I could not deliver to user 1002. The bot is blocked."
    for expected in ([notice], [notice], [notice], [notice] * 2):
        await rig.advance(60)
        assert rig.texts() == expected
    views = await rig.scheduler.view_runs(await rig.runs())
    assert [view["delivery"] for view in views] == ["failed", "failed", "sent", "failed"]
    assert {view["status"] for view in views} == {"succeeded"}


async def test_an_owner_who_blocks_the_bot_causes_no_endless_notices(rig):
    await rig.add(in_="1s", say="hi")
    rig.sends.plan(HERE, *(PermanentError(f"Refusal {number}.") for number in range(9)))
    await rig.advance(1)
    assert len(rig.tried) == 2


async def test_a_hung_send_holds_only_its_own_chat(rig):
    gate = rig.sends.hold(HERE)
    for place, text in ((HERE, "one"), (HERE, "two"), (THERE, "other")):
        await rig.outbox.post(Destination(place), text)
    await rig.serve()
    await until(lambda: rig.texts(MEMBER))
    assert rig.texts() == []
    gate.set()
    await until(lambda: rig.texts() == ["one", "two"])


async def test_a_stop_lets_a_send_under_way_finish(rig):
    gate = rig.sends.hold(HERE)
    await rig.outbox.post(HERE, "hi")
    running = rig.db.spawn(rig.engine.dispatcher.run())
    await until(lambda: rig.tried)
    asyncio.get_running_loop().call_later(0.01, gate.set)
    await stop(running)
    assert (await Delivery.first()).status == "sent"


async def test_a_webhook_is_given_up_after_three_days(rig):
    rig.sends.plan("webhook:https://example.com/secret", *[DOWN] * 9)
    await rig.outbox.post(Destination("webhook:https://example.com/secret"), "hi")
    for _ in range(5):
        await rig.advance(days=1)
    assert rig.tried.count("hi") == 4
    assert rig.texts() == ["I could not deliver to the webhook at example.com. 502."]


async def test_what_was_held_for_someone_who_is_removed_is_not_sent(rig):
    await rig.people.update(MEMBER, quiet_hours="10:00-12:00")
    await rig.add(in_="1s", prompt="news", notify="if_news", deliver="all")
    await rig.advance(1)
    await rig.configure(telegram_={"allowed_user_ids": [OWNER]})
    await rig.advance(hours=1)
    assert rig.texts(MEMBER) == []


async def test_a_repeated_key_is_sent_once(rig):
    for text in ("first", "second"):
        await rig.outbox.post(HERE, text, key="same")
    await rig.settle()
    assert rig.texts() == ["first"]
