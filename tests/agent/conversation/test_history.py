import re

import pytest

from tests.agent.conftest import both_apis
from tests.support.models import call, fail
from tests.support.transcripts import calls, result, store
from wakeful.agent.conversation.history import MOST_NOTES
from wakeful.agent.tables import Role


@pytest.mark.both_databases
async def test_each_session_mode_sees_its_own_past(app, model):
    await app.chat("my cat is Tom")
    model.respond = lambda request: f"answer to {request.last_user_text.split()[-1]}"
    for mode in ("isolated", "persistent", "main"):
        await app.add(mode, prompt=mode, every=3600, session_mode=mode, deliver="none")
    await app.advance(hours=1)
    await app.restart()
    await app.advance(hours=1)
    last = {request.last_user_text.split()[-1]: request.text for request in model.requests}
    assert [mode for mode in ("isolated", "persistent", "main") if "Tom" in last[mode]] == ["main"]
    assert "answer to persistent" in last["persistent"]
    assert "answer to" not in last["isolated"]


async def test_what_a_job_sent_joins_the_chat_until_it_starts_anew(app, model, run_job, use):
    await run_job("1. Swim 2. Climb")
    await app.chat("the second one")
    assert "2. Climb" in model.requests[-1].text
    await app.agent.sessions.restart("chat:1001")
    await app.chat("hi")
    assert "Climb" not in model.requests[-1].text
    assert "2. Climb" in await use("Recall", query="climb")


@pytest.mark.both_databases
async def test_thousands_of_reminders_neither_cost_a_summary_nor_hide_the_chat(app, model):
    await app.chat("my cat is Tom")
    async with app.db.transaction():
        entry = app.agent.sessions.entry
        await app.db.insert([entry("chat:1001", None, Role.NOTE, "Drink!") for _ in range(2000)])
    await app.chat("who is my cat?")
    assert len(model.requests) == 2
    assert "Tom" in model.requests[-1].text
    assert model.requests[-1].text.count("Drink!") == MOST_NOTES


async def test_a_persistent_job_stays_within_its_budget(app, model):
    await app.configure(model_={"context_tokens": 8000})
    model.respond = lambda request: "word " * 100 if request.tools else "THE SUMMARY"
    await app.add(prompt="Report", every=60, session_mode="persistent")
    for _ in range(25):
        await app.advance(60)
    assert max(request.size for request in model.requests) < 12_000
    assert "THE SUMMARY" in model.requests[-1].text
    assert len(model.requests) < 35
    assert len(app.texts()) == 25


@both_apis
async def test_huge_results_and_arguments_are_cut_to_fit(app, model):
    await app.configure(model_={"context_tokens": 8000})
    model.script(call("Write", path="a", content="x" * 100_000), call("Read", path="big"))
    (app.home / "workspace/big").write_text("line\n" * 400_000)
    await app.chat("go")
    await app.chat("again")
    assert max(request.size for request in model.requests) < 8000 * 4
    assert len((app.home / "workspace/a").read_text()) == 100_000
    assert app.texts() == ["ok", "ok"]


@both_apis
async def test_a_context_length_error_causes_one_compaction_and_a_retry(app, model):
    for _ in range(4):
        await app.chat("word " * 2000)
    model.context_limit = 10_000
    model.script("THE SUMMARY", "answer")
    await app.chat("and?")
    assert len(model.rejections) == 1
    assert "THE SUMMARY" in model.requests[-1].text
    assert app.texts()[-1] == "answer"


@pytest.mark.both_databases
@pytest.mark.parametrize("at_once", [400, 20])
async def test_hundreds_of_calls_in_one_turn_push_nothing_out(app, model, at_once):
    await app.chat("my cat is Tom")
    steps = []
    for first in range(0, 400, at_once):
        ids = [f"call_{number}" for number in range(first, first + at_once)]
        steps += [calls(*ids), *map(result, ids)]
    await store(app, ("user", "list them", {}), *steps, ("assistant", "You have none.", {}))
    await app.chat("who is my cat?")
    first, last = model.requests
    for kept in ("my cat is Tom", "list them", "400 of CronList", "You have none."):
        assert kept in last.text
    assert last.size < first.size + 1000


async def test_long_results_of_an_earlier_turn_give_way_to_what_was_said(app, model):
    await app.chat("my cat is Tom")
    ids = [f"call_{number}" for number in range(11)]
    await store(app, ("user", "read", {}), calls(*ids), *(result(i, "word " * 5800) for i in ids))
    await app.chat("who is my cat?")
    assert len(model.requests) == 2
    assert "my cat is Tom" in model.requests[-1].text
    assert "characters cut" in model.requests[-1].tool_results[0]


async def test_a_history_whose_calls_are_refused_is_sent_in_plain_words(app, model, use):
    await use("Remember", text="x")
    await app.chat("my cat is Tom")
    model.respond = lambda request: fail(400) if request.tool_results else "Tom"
    await app.chat("who is my cat?")
    assert "my cat is Tom" in model.requests[-1].text
    assert app.texts()[-1] == "Tom"


async def test_a_message_that_a_provider_refuses_does_not_end_the_chat(app, model):
    model.respond = lambda request: fail(400, "Content risk") if "Zork" in request.text else "ok"
    for text in ("my cat is Tom", "Zork", "who is my cat?"):
        await app.chat(text)
    assert "Content risk" in app.texts()[1]
    assert app.texts()[2] == "ok"
    assert "my cat is Tom" in model.requests[-1].text


async def test_an_answer_that_had_to_do_without_the_history_says_so(app, model):
    await app.chat("Zork")
    model.respond = lambda request: fail(400, "Content risk") if "Zork" in request.text else "ok"
    await app.chat("hello")
    assert re.match(r"ok\s+\(.*without the earlier conversation.*Content risk", app.texts()[1])
