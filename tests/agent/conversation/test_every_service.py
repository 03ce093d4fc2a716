"""What the turn does to a transcript, it does in a form that each service's strict copy takes."""

import pytest

from tests.support.documents import png
from tests.support.models import call, fail
from tests.support.transcripts import calls, result, store

pytestmark = pytest.mark.parametrize(
    ("api", "provider"),
    [
        ("anthropic", "anthropic"),
        ("openai-responses", "openai"),
        *(("openai", name) for name in ("deepseek", "gemini", "mistral", "moonshot", "openrouter")),
    ],
)


@pytest.fixture
def settings(api, provider, model):
    model.thinking = "Let me think."
    model.dialect = provider if api == "openai" else "plain"
    name = {"anthropic": "claude-sonnet-5-6", "openrouter": "anthropic/claude-sonnet-5.6"}
    return {
        "model_": {"name": f"{provider}/{name.get(provider, 'model')}"},
        "providers": {provider: {"api": api, "base_url": model.base_url(api)}},
        "env": {f"{provider.upper()}_API_KEY": "made-up-key"},
    }


@pytest.fixture(autouse=True)
def _every_request_is_valid():
    """Some refusals are part of the way here: a service drops stale thinking only when asked."""


async def test_a_turn_survives_a_changed_memory_an_outage_and_being_shortened(app, model):
    (app.home / "workspace/big").write_text("2027-01-04,1234.56,7890\n" * 1200)
    model.script(call("Remember", text="Likes trains"), fail(529))
    model.script(*[call("Read", path="big")] * 5, "The 09:14.")
    await app.chat("which train?")
    await app.advance(5)
    assert "characters cut" in model.requests[-1].text
    await app.chat("thanks")
    assert app.texts()[-2:] == ["The 09:14.", "ok"]
    assert model.requests[-1].tool_results


async def test_an_image_that_was_read_is_shown(app, model):
    (app.home / "workspace/dot.png").write_bytes(png())
    model.script([call("Read", path="dot.png"), call("CronList")], "A dot.")
    await app.chat("look")
    assert [one for message in model.requests[-1].messages for one in message.media] == [
        "image/png"
    ]
    assert app.texts() == ["A dot."]


async def test_no_turn_of_the_first_release_breaks_a_chat(app, model, provider):
    stale = {provider: {"thinking": [{"type": "thinking", "thinking": "Hm", "signature": "old"}]}}
    asked = ("user", "go", {"preamble": "Now"})
    turns = [
        [asked, calls("a", provider_data=stale), result("a"), ("assistant", "Done", {})],
        [asked, calls("a", "b"), result("a", "")],
        [asked, calls("not an id!", arguments='{"pa'), result("not an id!")],
        [result("gone"), ("assistant", "", {})],
        [asked, calls("c"), result("c")],
    ]
    await app.chat("my cat is Tom")
    for run_id, entries in enumerate(turns, 9000):
        await store(app, *entries, run_id=run_id)
    await app.chat("and?")
    assert (app.texts(), model.rejections) == (["ok", "ok"], [])
    assert "Tom" in model.requests[-1].text
