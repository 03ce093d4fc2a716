"""Whole turns with models that want their thinking back. No request may be refused."""

import pytest

from tests.support.models import call, fail

pytestmark = pytest.mark.parametrize(
    ("api", "dialect"),
    [("anthropic", "plain"), ("openai-responses", "plain"), ("openai", "moonshot")],
)


@pytest.fixture(autouse=True)
def _thinks(model, dialect):
    model.dialect, model.thinking = dialect, "Let me see."


async def test_a_turn_that_changed_the_memory_survives_an_outage_and_a_restart(app, model):
    await app.configure(model_={"name": "fake/gpt-5.4"})
    model.script(call("Remember", text="Ada likes tea"), fail(529), call("CronList"), "Noted")
    await app.chat("I like tea")
    await app.restart()
    await app.advance(5)
    assert model.requests[-1].thinking
    await app.chat("Thanks")
    assert app.texts() == ["Noted", "ok"]


async def test_a_turn_that_outgrows_the_context_is_answered(app, model):
    await app.configure(model_={"context_tokens": 40_000})
    for n in range(11):
        (app.home / f"workspace/{n}.txt").write_text(f"Line of file {n}\n" * 1800)
    model.script(*(call("Read", path=f"{n}.txt") for n in range(11)), "All read")
    await app.chat("Read the eleven files")
    assert model.requests[-1].tool_results[0] != model.requests[1].tool_results[0]
    assert app.texts() == ["All read"]
