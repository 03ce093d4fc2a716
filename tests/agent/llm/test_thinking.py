"""A model's thinking goes back to it while it is valid, and never costs an answer."""

from dataclasses import replace

import pytest

from tests.agent.llm.conftest import answered, ask, results, user
from tests.support.models import call, fail
from wakeful.agent.llm.messages import Message, ToolCall, ToolSpec
from wakeful.agent.llm.models import Models
from wakeful.core.errors import TransientError

TOOLS = [ToolSpec("Read", "Read a file.", {"type": "object", "properties": {}})]
THOUGHT = "The file will say."
THINKERS = {
    "anthropic": ("anthropic", None, "claude-sonnet-5-6"),
    "responses": ("openai-responses", None, "gpt-5.4"),
    "openrouter": ("openai", "openrouter", "anthropic/claude-sonnet-5.5"),
    "deepseek": ("openai", "deepseek", "deepseek-flash"),
    "moonshot": ("openai", "moonshot", "kimi-k3"),
    "gemini": ("openai", "gemini", "gemini-3.8-flash"),
    "ollama": ("openai", "ollama", "qwen3"),
}


@pytest.fixture(params=THINKERS)
def thinker(request):
    return request.param


@pytest.fixture
def api(thinker):
    return THINKERS[thinker][0]


@pytest.fixture(autouse=True)
def _thinking(thinker, fake, setup):
    _, provider, model = THINKERS[thinker]
    setup.change(name=setup.serve(fake, provider, model) if provider else f"fake/{model}")
    fake.thinking = THOUGHT


@pytest.fixture
async def turn(models, fake):
    """The request after two steps of a turn."""
    fake.script(["Looking", call("Read"), call("Read", path="b")], call("Read"))
    history = answered((await models.complete(ask(tools=TOOLS))).message)
    history += answered((await models.complete(ask(*history, tools=TOOLS))).message)[1:]
    return ask(*history, tools=TOOLS)


def edited(request, place, text):
    messages = list(request.messages)
    messages[place] = messages[place].model_copy(update={"text": text})
    return replace(request, messages=messages)


async def test_it_is_never_shown_and_returns_after_an_outage_and_a_restart(
    models, fake, setup, clock, turn
):
    fake.script(fail(529), "Milk")
    with pytest.raises(TransientError):
        await models.complete(turn)
    restarted = Models(lambda: setup.model, lambda: setup.providers, lambda: setup.env, clock)
    shown = []
    await restarted.complete(turn, on_text=shown.append)
    await restarted.close()
    assert (shown[0], shown[-1], turn.messages[1].text) == ("Mil", "Milk", "Looking")
    assert (len(fake.requests[-1].thinking), fake.rejections) == (2, [])


async def test_no_change_to_what_came_before_it_gets_a_refusal(models, fake, setup, turn):
    for changed in (
        replace(turn, system="Be brief. You remember: milk."),
        replace(turn, tools=[replace(TOOLS[0], description="Read.")]),
        replace(
            turn, messages=[user("Earlier"), Message(role="assistant", text="Yes"), *turn.messages]
        ),
        replace(turn, messages=[*turn.messages, user("Something else")]),
        edited(turn, 0, "Hello"),
        edited(turn, 2, "(left out)"),
    ):
        fake.script(call("Read"))
        step = (await models.complete(changed)).message
        await models.complete(replace(changed, messages=[*changed.messages, step, *results(step)]))
        assert fake.requests[-1].thinking
    assert fake.rejections == []


async def test_another_model_can_take_over_and_hand_back(models, fake, setup, turn):
    setup.change(fallbacks=[f"{setup.model.name}-mini"])
    fake.script(fail(503), call("Read"))
    step = (await models.complete(turn)).message
    reply = await models.complete(replace(turn, messages=[*turn.messages, step, *results(step)]))
    assert reply.message.text == "ok"


async def test_calls_that_were_stored_without_it_are_accepted(models, fake):
    stale = {"fake": {"thinking": [{"type": "thinking", "thinking": "Hm", "signature": "c2ln"}]}}
    old = ToolCall(id="a", name="Read", arguments="{}", provider_data=stale)
    history = answered(Message(role="assistant", tool_calls=(old,)))
    await models.complete(ask(*history, tools=TOOLS))
    await models.complete(ask(*history, user("And now?"), tools=TOOLS))
    assert fake.rejections == []


async def test_a_request_that_is_refused_with_it_is_sent_again_without(models, fake, turn):
    fake.script(fail(400, "Invalid signature"), "Milk")
    assert (await models.complete(turn)).message.text == "Milk"
    assert fake.requests[-2].thinking
    assert not "".join(fake.requests[-1].thinking).strip()


@pytest.mark.parametrize("thinker", ["deepseek", "moonshot"])
async def test_a_server_of_any_name_that_demands_reasoning_is_given_it(models, fake, setup):
    setup.change(name="fake/own")
    fake.script(call("Read"))
    old = Message(role="assistant", tool_calls=(ToolCall(id="a", name="Read", arguments="{}"),))
    history = [*answered(old), user("Again")]
    step = (await models.complete(ask(*history))).message
    await models.complete(ask(*history, step, *results(step), user("Thanks")))
    assert (fake.requests[-1].thinking, len(fake.rejections)) == ([" ", THOUGHT], 1)


@pytest.mark.parametrize("thinker", ["gemini"])
async def test_one_providers_signature_goes_to_no_other(models, fake, turn):
    fake.dialect = "plain"
    await models.complete(turn, model="fake/main")
    assert "signature" not in str(fake.requests[-1].body)


@pytest.mark.parametrize("thinker", ["deepseek"])
async def test_mistrals_blocks_of_thinking_are_not_shown(models, fake, setup):
    reply = await models.complete(ask(), model=setup.serve(fake, "mistral"))
    assert (reply.message.text, reply.usage.input_tokens) == ("ok", fake.requests[0].size // 4)
