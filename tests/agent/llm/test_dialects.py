"""What only one API, or only some servers, send and demand."""

import json
from typing import get_args

import pytest
from openai.types import AudioModel

from tests.agent.llm.conftest import answered, ask, user
from tests.support.models import call, fail, garbage, raw_events
from wakeful.agent.llm.errors import RequestRefusedError
from wakeful.agent.llm.messages import ToolSpec
from wakeful.core.errors import PermanentError, TransientError

on_openai = pytest.mark.parametrize("api", ["openai"])


def chunks(*deltas, usage=None):
    head = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "any"}
    events = [head | {"choices": [{"index": 0, "delta": d, "finish_reason": None}]} for d in deltas]
    closing = {"choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}], "usage": usage}
    return raw_events(*events, head | closing)


def json_error(status, body):
    return garbage(json.dumps(body), status=status, content_type="application/json")


def piece(name=None, arguments=None, **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


ONE, TWO = '{"n": 1}', '{"n": 2}'
TWO_CALLS = {
    "no index": [piece("A", '{"n"', id="a"), piece(None, ": 1}"), piece("A", TWO, id="b")],
    "no index or id": [piece("A", ONE), piece("A", TWO)],
    "one index": [piece("A", ONE, index=0, id="a"), piece("A", TWO, index=0, id="b")],
    "one id": [piece("A", ONE, index=0, id="a"), piece("A", TWO, index=1, id="a")],
    "objects": [piece("A", {"n": 1}, index=0), piece("A", {"n": 2}, index=1)],
    "interleaved, with the name repeated": [
        piece("A", '{"n"', index=0, id="a"),
        piece("A", TWO, index=1, id="b"),
        piece("A", ": 1}", index=0, id="a"),
        piece("A", "", index=0, id="a"),
    ],
}


@on_openai
@pytest.mark.parametrize("quirk", TWO_CALLS)
async def test_calls_are_told_apart_however_a_server_labels_them(models, fake, quirk):
    fake.respond = lambda request: chunks(*TWO_CALLS[quirk])
    first = (await models.complete(ask())).message
    second = (await models.complete(ask(*answered(first)))).message
    assert [(c.name, c.arguments) for c in first.tool_calls] == [("A", ONE), ("A", TWO)]
    assert len({c.id for c in first.tool_calls + second.tool_calls} - {""}) == 4


@on_openai
async def test_openrouter_gets_cache_marks_and_an_output_limit(models, fake, setup):
    model = setup.serve(fake, "openrouter", "anthropic/claude-sonnet-5.5")
    await models.complete(ask(), model=model)
    body = fake.requests[0].body
    assert [m["content"][-1]["cache_control"]["type"] for m in body["messages"]] == [
        "ephemeral"
    ] * 2
    assert body["max_tokens"] == 16_000


@on_openai
@pytest.mark.parametrize("provider", ["openrouter", "fake"])
async def test_a_gateways_stated_cost_is_kept(models, fake, setup, provider):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12, "cost": 0.25}
    fake.script(chunks({"content": "Hi"}, usage=usage))
    model = "fake/any" if provider == "fake" else setup.serve(fake, provider, "maker/any")
    reply = await models.complete(ask(), model=model)
    assert (reply.usage.tokens, reply.usage.cost_usd) == (12, 0.25)


@on_openai
async def test_a_server_of_any_name_that_refuses_stream_options_is_spared_them(models, fake):
    fake.dialect = "mistral"
    for _ in range(2):
        assert (await models.complete(ask())).message.text == "ok"
    assert len(fake.rejections) == 1


@on_openai
async def test_thinking_that_is_counted_only_in_the_total_is_output(models, fake):
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 30}
    fake.script(chunks({"content": "Hi"}, usage=usage))
    assert (await models.complete(ask())).usage.output_tokens == 20


@on_openai
async def test_a_server_that_counts_nothing_gets_an_estimate(models, fake):
    fake.script(chunks({"refusal": "I cannot do that"}))
    reply = await models.complete(ask(user("word " * 80), system=""))
    assert reply.message.text == "I cannot do that"
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (100, 4)


@on_openai
async def test_a_model_that_needs_the_responses_api_gets_it_from_then_on(models, fake):
    fake.dialect = "only responses"
    assert await models.verify() == "fake/main"
    assert [request.api for request in fake.requests] == ["openai-responses"] * 2
    assert len(fake.rejections) == 1


@on_openai
async def test_behind_a_gateway_without_that_api_it_is_told_not_to_reason(models, fake):
    fake.dialect = "only responses"
    fake.script(fail(404))
    await models.verify()
    assert [r.body.get("reasoning_effort") for r in fake.requests] == [None, "none", "none"]


@pytest.mark.parametrize("api", ["openai-responses"])
async def test_openai_is_asked_to_keep_no_copy(models, fake):
    await models.complete(ask())
    assert fake.requests[0].body["store"] is False


@on_openai
async def test_mistral_takes_a_history_from_elsewhere_and_its_blocks_are_read(models, fake, setup):
    fake.script(call("A"), chunks({"content": [{"type": "text", "text": "Hello"}]}))
    failed_turn = answered((await models.complete(ask())).message)
    model = setup.serve(fake, "mistral")
    reply = await models.complete(ask(*failed_turn, user("Still there?")), model=model)
    assert reply.message.text == "Hello"


@on_openai
async def test_a_call_that_groq_refuses_is_handed_to_the_tool(models, fake):
    written = '{"name": "A", "arguments": {"at": null}}'
    error = {
        "message": "Validation failed",
        "code": "tool_use_failed",
        "failed_generation": written,
    }
    fake.script(raw_events({"choices": [{"delta": {"reasoning": "We"}}]}, {"error": error}))
    message = (await models.complete(ask(tools=[ToolSpec("A", "", {"type": "object"})]))).message
    assert [(c.name, c.arguments) for c in message.tool_calls] == [("A", '{"at": null}')]
    assert message.text == ""


@on_openai
async def test_geminis_wait_is_obeyed_and_its_cause_shown(models, fake):
    advice = "For more information on this error, head to the page on rate limits. " * 12
    message = f"You exceeded your current quota. {advice}* Quota exceeded, limit: 20 a day"
    delay = {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "34s"}
    error = {"code": 429, "message": message, "status": "RESOURCE_EXHAUSTED", "details": [delay]}
    fake.script(json_error(429, [{"error": error}]))
    with pytest.raises(TransientError, match="limit: 20 a day") as caught:
        await models.complete(ask())
    assert caught.value.retry_after == 34


RAW = json.dumps({"message": "The cause"})


@on_openai
@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Provider returned error", "metadata": {"raw": RAW}}},
        {"object": "error", "message": {"detail": [{"loc": ["body"], "msg": "The cause"}]}},
        {"code": "invalid-argument", "error": "The cause"},
        {"detail": "The cause"},
    ],
)
async def test_the_cause_is_found_wherever_a_server_puts_it(models, fake, body):
    fake.script(json_error(400, body))
    with pytest.raises(RequestRefusedError, match=r"The cause\. If this lasts"):
        await models.complete(ask())


@on_openai
@pytest.mark.parametrize(
    "refusal",
    [
        fail(404, "No endpoints found that support image input"),
        fail(500, "image input is not supported - hint: you may need to provide the mmproj"),
        fail(500, "this model is missing data required for image input"),
    ],
)
async def test_a_model_that_sees_no_images_is_no_outage(models, fake, refusal):
    fake.script(refusal)
    with pytest.raises(RequestRefusedError, match="takes no images"):
        await models.complete(ask())


@on_openai
async def test_an_openai_key_is_enough_for_voice_notes(models, fake, setup):
    setup.serve(fake, "openai")
    assert await models.transcribe(b"OggS", "voice.oga") == fake.heard
    assert fake.transcriptions[0].model in get_args(AudioModel)


@on_openai
async def test_a_voice_note_is_transcribed_once_a_model_is_set(models, fake, setup):
    assert not models.can_transcribe
    with pytest.raises(PermanentError, match=r"\[model\].transcription"):
        await models.transcribe(b"OggS", "voice.oga")
    setup.change(transcription="fake/whisper")
    assert models.can_transcribe
    assert await models.transcribe(b"OggS", "voice.oga") == fake.heard
    assert [(sent.model, sent.audio) for sent in fake.transcriptions] == [("whisper", b"OggS")]
    with pytest.raises(PermanentError, match="Invalid file format"):
        await models.transcribe(b"text", "notes.txt")
