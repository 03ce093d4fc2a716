"""What only one API, or only some servers, send and demand."""

import pytest

from tests.agent.llm.conftest import KEY, ask, user
from tests.support.models import fail, raw_events
from wakeful.agent.llm.messages import Message
from wakeful.agent.llm.settings import ProviderSettings
from wakeful.core.errors import PermanentError

on_openai = pytest.mark.parametrize("api", ["openai"])
on_anthropic = pytest.mark.parametrize("api", ["anthropic"])


def chunks(*deltas, usage=None):
    closing = {"choices": [{"delta": {}, "finish_reason": "stop"}], "usage": usage}
    return raw_events(*({"choices": [{"delta": delta}]} for delta in deltas), closing)


def piece(name=None, arguments=None, **more):
    return {"tool_calls": [{"function": {"name": name, "arguments": arguments}, **more}]}


def answered(message):
    results = [Message(role="tool", tool_call_id=c.id, text="done") for c in message.tool_calls]
    return [user("Hi"), message, *results]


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
async def test_a_thought_signature_returns_to_gemini_alone(models, fake, setup):
    setup.providers["gemini"] = ProviderSettings(base_url=fake.base_url("openai"))
    setup.env["GEMINI_API_KEY"] = KEY
    signature = {"google": {"thought_signature": "c2ln"}}
    fake.script(chunks(piece("A", ONE, extra_content=signature)), chunks(piece("A", TWO)))
    signed = (await models.complete(ask(), model="gemini/any")).message
    unsigned = (await models.complete(ask())).message

    async def sent(message, model):
        stored = Message.model_validate_json(message.model_dump_json())
        await models.complete(ask(*answered(stored)), model=model)
        return fake.requests[-1].body["messages"][2]["tool_calls"][0].get("extra_content")

    assert await sent(signed, "gemini/any") == signature
    assert await sent(signed, "fake/main") is None
    assert "skip" in (await sent(unsigned, "gemini/any"))["google"]["thought_signature"]


@on_openai
async def test_openrouters_signature_and_stated_cost_are_kept(models, fake):
    details = [{"type": "reasoning.encrypted", "data": "c2ln"}]
    usage = {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 30, "cost": 0.25}
    fake.script(chunks({"reasoning_details": details}, piece("A", ONE), usage=usage))
    reply = await models.complete(ask())
    await models.complete(ask(*answered(reply.message)))
    assert (reply.usage.output_tokens, reply.usage.cost_usd) == (20, 0.25)
    assert fake.requests[1].body["messages"][2]["reasoning_details"] == details


@on_openai
async def test_a_server_that_counts_nothing_gets_an_estimate(models, fake):
    fake.script(chunks({"refusal": "I cannot do that"}))
    reply = await models.complete(ask())
    assert reply.message.text == "I cannot do that"
    assert (reply.usage.input_tokens, reply.usage.output_tokens) == (fake.requests[0].size // 4, 4)


@on_openai
async def test_a_model_that_takes_tools_only_without_reasoning_is_told_so(models, fake):
    demand = fail(
        400,
        "Function tools with reasoning_effort are not supported for main in /v1/chat/completions. "
        "To use function tools, use /v1/responses or set reasoning_effort to 'none'.",
    )
    fake.script(demand, "ok", demand)
    await models.complete(ask())
    with pytest.raises(PermanentError):
        await models.complete(ask())
    assert [r.body.get("reasoning_effort") for r in fake.requests] == [None, "none", "none"]


@on_anthropic
async def test_thinking_is_returned_within_its_turn(models, fake):
    def start(index, **block):
        return {"type": "content_block_start", "index": index, "content_block": block}

    def extend(**delta):
        return {"type": "content_block_delta", "index": 0, "delta": delta}

    fake.script(
        raw_events(
            start(0, type="thinking", thinking=""),
            extend(type="thinking_delta", thinking="Let me see"),
            extend(type="signature_delta", signature="c2ln"),
            start(1, type="tool_use", id="a", name="A", input={}),
            {"type": "message_stop"},
        )
    )
    message = (await models.complete(ask())).message
    await models.complete(ask(*answered(message)))
    await models.complete(ask(*answered(message), user("Something else")))
    within, later = (request.body["messages"][1]["content"][0] for request in fake.requests[1:])
    assert message.text == ""
    assert within == {"type": "thinking", "thinking": "Let me see", "signature": "c2ln"}
    assert later["type"] == "tool_use"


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
