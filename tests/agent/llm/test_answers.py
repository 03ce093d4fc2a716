"""What is sent to a model and what comes back, on both APIs."""

import asyncio
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.agent.llm.conftest import KEY, ask, user
from tests.support.models import call, cut_short, hang, refuse
from wakeful.agent.llm.messages import Media, Message, ToolCall, ToolSpec
from wakeful.agent.llm.settings import ProviderSettings

READ = ToolSpec("Read", "Read a file.", {"type": "object", "properties": {"path": {}}})
PHOTO = Media(name="cat.png", media_type="image/png", base64="aGk=")
BILL = Media(name="bill.pdf", media_type="application/pdf", base64="aGk=")
DRAWING = Media(name="plan.svg", media_type="image/svg+xml", base64="aGk=")


def calling(*ids, arguments="{}"):
    calls = tuple(ToolCall(id=call_id, name="Read", arguments=arguments) for call_id in ids)
    return Message(role="assistant", tool_calls=calls)


def result(call_id, text, **more):
    return Message(role="tool", tool_call_id=call_id, text=text, **more)


async def test_text_is_shown_as_it_grows(models, fake):
    text = 'Buongiorno! Il caffè è "pronto" ☕\nA dopo.'
    fake.script(text)
    shown = []
    reply = await models.complete(ask(), model="fake/maker/big", on_text=shown.append)
    assert reply.message == Message(role="assistant", text=text)
    assert len(shown) > 2
    assert shown[-1] == text
    assert all(text.startswith(part) for part in shown)
    seen = fake.requests[0]
    assert (seen.model, seen.system, seen.last_user_text) == ("maker/big", "Be brief.", "Hi")


async def test_tool_calls_make_the_round_trip(models, fake):
    fake.script(["Looking", call("Read", path='città/"a".txt'), call("Read")])
    first = (await models.complete(ask(tools=[READ]))).message
    assert first.text == "Looking"
    assert [json.loads(c.arguments) for c in first.tool_calls] == [{"path": 'città/"a".txt'}, {}]
    one, two = (c.id for c in first.tool_calls)
    results = result(one, "milk"), result(two, "", is_error=True)
    await models.complete(ask(user("Hi"), first, *results, tools=[READ]))
    assert fake.requests[1].tools == ["Read"]
    assert fake.requests[1].tool_results == ["milk", "(no output)"]


async def test_broken_arguments_reach_the_caller_and_can_be_sent_back(models, fake):
    fake.script(cut_short(call("Read", '{"path": "a')))
    reply = await models.complete(ask(tools=[READ]))
    (broken,) = reply.message.tool_calls
    assert (broken.arguments, reply.cut_short) == ('{"path": "a', True)
    await models.complete(ask(user("Hi"), reply.message, result(broken.id, "Bad JSON")))
    assert fake.requests[1].messages[1].tool_calls[0].arguments == {
        "invalid_arguments": '{"path": "a'
    }


async def test_a_refusal_says_so(models, fake):
    fake.script(refuse())
    assert "declined" in (await models.complete(ask())).message.text


async def test_an_emoji_split_between_fragments_is_joined(models, fake):
    fake.script("ab\ud83d\ude00 and half of one: \ud83d")
    assert (await models.complete(ask())).message.text == "ab😀 and half of one: \ufffd"


async def test_neighbours_of_one_role_are_merged_and_empty_messages_dropped(models, fake):
    reminder = Message(role="assistant", text="Take your pills")
    silence = Message(role="assistant", text=" ")
    await models.complete(ask(reminder, reminder, user("Done"), silence, user("Thanks")))
    assert [(m.role, m.text) for m in fake.requests[0].messages[1:]] == [
        ("assistant", "Take your pills\n\nTake your pills"),
        ("user", "Done\n\nThanks"),
    ]


async def test_results_stay_with_their_calls_whatever_the_ids(models, fake):
    odd = "functions.Read:0" * 4
    history = [user("Hi"), result("gone", "orphan"), calling(odd, "b", "c"), user("Hurry")]
    history += [result("b", "second"), result(odd, "first"), calling(odd), result(odd, "again")]
    await models.complete(ask(*history))
    assert fake.requests[0].tool_results == ["first", "second", "Outcome unknown.", "again"]


async def test_images_and_pdfs_are_shown_and_other_files_named(models, fake):
    history = [user("", media=(PHOTO, BILL, DRAWING)), calling("a", "b")]
    history += [result("a", "A photo", media=(PHOTO,)), result("b", "Text")]
    await models.complete(ask(*history))
    seen = fake.requests[0]
    media = [kind for message in seen.messages for kind in message.media]
    assert media == ["image/png", "application/pdf", "image/png"]
    assert "plan.svg" in seen.messages[0].text


IDS = st.sampled_from(["", "a", "b", "call_1", "x.y:z", "long" * 20])
TEXTS = st.sampled_from(["", " \n", "words"])
MEDIA = st.lists(st.sampled_from([PHOTO, BILL, DRAWING]), max_size=2)
CALLS = st.builds(
    ToolCall,
    id=IDS,
    name=st.sampled_from(["Read", "", "api.Read"]),
    arguments=st.sampled_from(["{}", "", "[1]", '{"a":', '{"a":NaN}', "[" * 2000]),
)
MESSAGES = st.one_of(
    st.builds(user, TEXTS, media=MEDIA),
    st.builds(result, IDS, TEXTS, media=MEDIA, is_error=st.booleans()),
    st.builds(
        Message, role=st.just("assistant"), text=TEXTS, tool_calls=st.lists(CALLS, max_size=3)
    ),
)


@settings(derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck))
@given(history=st.lists(MESSAGES, min_size=1, max_size=8), system=TEXTS)
async def test_no_transcript_is_refused(models, history, system):
    assert (await models.complete(ask(*history, system=system))).message.text == "ok"


async def test_the_next_turn_and_other_sessions_read_the_cache(models, fake):
    system, long = "Be kind. " * 600, user("Please remember this. " * 300)
    first = await models.complete(ask(long, system=system, tools=[READ]))
    second = await models.complete(ask(long, first.message, user("?"), system=system, tools=[READ]))
    other = await models.complete(ask(system=system, tools=[READ]))
    assert first.usage.cached_tokens == 0
    assert first.usage.input_tokens == fake.requests[0].size // 4
    assert second.usage.input_tokens == fake.requests[1].size // 4
    assert second.usage.cached_tokens > 0.95 * first.usage.input_tokens
    assert len(system) // 4 < other.usage.cached_tokens < second.usage.cached_tokens


async def test_a_listed_model_has_a_cost_and_others_are_free(models, fake, setup, api):
    maker = api.removesuffix("-responses")
    setup.providers[maker] = ProviderSettings(api=api, base_url=fake.base_url(api))
    setup.env[f"{maker.upper()}_API_KEY"] = KEY
    name, per_input, per_output = {
        "anthropic": ("anthropic/claude-sonnet-4-6", 3, 15),
        "openai": ("openai/gpt-4o", 2.5, 10),
    }[maker]
    usage = (await models.complete(ask(), model=name)).usage
    dollars = (usage.input_tokens * per_input + usage.output_tokens * per_output) / 1e6
    assert usage.cost_usd == pytest.approx(dollars)
    assert dollars > 0
    for unlisted in (f"{maker}/not-yet-listed", "fake/gpt-4o"):
        assert (await models.complete(ask(), model=unlisted)).usage.cost_usd == 0


async def test_hung_calls_hold_up_no_other_and_cancelling_hangs_up(models, fake):
    fake.script(*[hang()] * 40)
    hung = [asyncio.create_task(models.complete(ask())) for _ in range(40)]
    await fake.wait_for_requests(40)
    assert (await models.complete(ask())).message.text == "ok"
    for task in hung:
        task.cancel()
    await asyncio.wait(hung)
    await fake.wait_for(lambda: sum(request.cancelled for request in fake.requests) == 40)
