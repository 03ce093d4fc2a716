import pytest

from tests.support.models import call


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
