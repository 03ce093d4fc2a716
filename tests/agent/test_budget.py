from zoneinfo import ZoneInfo

import pytest

from tests.agent.conftest import both_apis
from tests.support.homes import MEMBER
from tests.support.models import call, cut_stream, fail, hang, raw_events
from wakeful.agent.tables import Spend


@pytest.mark.both_databases
async def test_unattended_calls_stop_until_tomorrow_with_one_notice(app, model):
    await app.configure(budget={"daily_tokens": 100})
    await app.add(prompt="Report", every=3600)
    for _ in range(3):
        await app.advance(hours=1)
    runs = await app.runs("job")
    assert [run.status for run in runs] == ["succeeded", "skipped", "skipped"]
    assert [row.tokens for row in await app.agent.budget.spent()] == [runs[0].usage.tokens]
    assert sum("budget" in text for text in app.texts()) == 1
    await app.advance(days=1)
    assert len(model.requests) == 2


async def test_a_wake_up_that_waits_for_tomorrow_does_not_hold_up_the_chat(app, model):
    await app.configure(budget={"daily_tokens": 0})
    model.script(call("ScheduleWakeup", prompt="look", delaySeconds=60), "ok", "here", "woken")
    await app.chat("later")
    await app.advance(60)
    await app.chat("hello?")
    assert app.texts()[-1] == "here"
    await app.configure(budget={"daily_tokens": 100_000})
    await app.advance(days=1)
    assert app.texts()[-1] == "woken"


async def test_the_heartbeat_stops_at_half_and_jobs_go_on(app, model, run_job):
    (app.home / "HEARTBEAT.md").write_text("- Anything new?")
    await app.runtime.lifecycle.run_now("heartbeat")
    await app.settle()
    (spent,) = await app.agent.budget.spent()
    await app.configure(budget={"daily_tokens": spent.tokens * 2})
    await app.runtime.lifecycle.run_now("heartbeat")
    await app.settle()
    assert len(model.requests) == 1
    assert (await run_job("done")).status == "succeeded"


async def test_dollars_stop_jobs_long_before_tokens_do_and_chat_goes_on(app, model, run_job):
    priced = {"base_url": model.base_url("openai")}
    await app.configure(
        model_={"name": "openai/gpt-4o"}, providers={"openai": priced}, env={"OPENAI_API_KEY": "k"}
    )
    cost = (await run_job("one")).cost_usd
    await app.configure(budget={"daily_usd": cost * 1.01})
    assert [(await run_job()).status for _ in range(2)] == ["succeeded", "skipped"]
    assert (await app.chat("hello?")).status == "succeeded"


async def spent(app):
    return sum(row.tokens for row in await app.agent.budget.spent())


@both_apis
@pytest.mark.parametrize("how", ["drop", "end", "error"])
async def test_streams_that_break_use_up_the_budget(app, model, how):
    await app.configure(budget={"daily_tokens": 12_000})
    model.respond = lambda _: cut_stream(how=how)
    await app.add(prompt="word " * 4000, every=3600)
    for _ in range(6):
        await app.advance(hours=1)
    runs = await app.runs("job")
    assert 2 <= len(model.requests) <= 3
    assert runs[-1].status == "skipped"
    assert await spent(app) == sum(run.usage.tokens for run in runs) >= 12_000


@pytest.mark.both_databases
@pytest.mark.parametrize("ending", ["stop", "timeout", "shutdown"])
async def test_a_call_that_is_cut_off_is_charged(app, model, ending):
    model.script(hang())
    await app.say("word " * 4000)
    await app.step()
    request = await model.wait_for_requests(1)
    if ending == "stop":
        await app.runtime.chat.turns.stop(app.people.owner, "chat:1001")
        await app.settle()
    elif ending == "timeout":
        await app.advance(hours=1)
    else:
        await app.restart()
    assert request.size / 8 < await spent(app) < request.size / 2


async def test_an_attempt_that_a_fallback_took_over_from_is_charged_too(app, model, run_job):
    await app.configure(model_={"fallbacks": ["fake/other"]})
    whole = await run_job("done")
    broken = await run_job(cut_stream(), "done")
    assert broken.usage.tokens > whole.usage.tokens * 1.5
    assert await spent(app) == whole.usage.tokens + broken.usage.tokens


async def test_an_answer_without_a_count_is_charged_and_a_refusal_is_not(app, run_job):
    await run_job(fail(401))
    assert await spent(app) == 0
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "model"}
    choice = {"index": 0, "delta": {"content": "done"}, "finish_reason": "stop"}
    run = await run_job(raw_events(chunk | {"choices": [choice]}), prompt="word " * 4000)
    assert run.summary == "done"
    assert await spent(app) > 4000


@pytest.mark.both_databases
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "Pacific/Pago_Pago", "Asia/Kathmandu"])
async def test_what_was_just_spent_is_today_s_in_any_zone(app, run_job, zone):
    await app.configure(budget={"daily_tokens": 100})
    run = await run_job("done")
    await app.scheduler.bulk.set_zone(app.people.owner, ZoneInfo(zone))
    assert await spent(app) == run.usage.tokens
    assert (await run_job()).status == "skipped"


@pytest.mark.both_databases
async def test_what_was_kept_by_day_stays_counted_once(app):
    days = {"2027-01-01": 7, "2027-01-08": 5}
    async with app.db.transaction():
        for day, tokens in days.items():
            await Spend.create(day=day, person_id=1001, purpose="jobs", tokens=tokens, cost_usd=1)
    for _ in range(2):
        await app.restart()
        assert {str(row.day): row.tokens for row in await app.agent.budget.spent(30)} == days
    await app.scheduler.bulk.set_zone(app.people.owner, ZoneInfo("Pacific/Kiritimati"))
    assert await spent(app) == 5


@pytest.mark.both_databases
async def test_a_member_s_budget_covers_their_chat_and_jobs_and_nobody_else_s(app, model, run_job):
    await app.configure(budget={"daily_tokens": 100, "member_daily_tokens": 100})
    await app.add("theirs", app.member, prompt="Report", every=3600)
    for _ in range(3):
        await app.advance(hours=1)
    assert [run.status for run in await app.runs("theirs")] == ["succeeded", "skipped", "skipped"]
    await app.chat("hello?", MEMBER)
    assert "budget of 100 tokens is used up" in app.texts(MEMBER)[-1]
    assert len(model.requests) == 1
    assert sum("member_daily_tokens" in text for text in app.texts()) == 1
    assert (await run_job("briefing")).status == "succeeded"
    await app.jobs.remove("theirs", app.member)
    await app.advance(days=1)
    assert (await app.chat("hello?", MEMBER)).status == "succeeded"


async def test_a_member_s_turn_stops_at_the_budget_and_a_reminder_is_still_saved(app, model):
    await app.configure(budget={"member_daily_tokens": 100})
    model.respond = lambda _: call("Glob", pattern="*")
    await app.chat("look around for ever", MEMBER)
    await app.chat("remind me in 10 minutes to take the pills", MEMBER)
    await app.advance(600)
    assert len(model.requests) == 1
    assert "take the pills" in app.texts(MEMBER)[-1].lower()
