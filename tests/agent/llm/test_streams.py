"""A stream is bounded in time and size, costs little however it is cut up, and is paid for."""

import asyncio
import json

import pytest

from tests.agent.llm.conftest import ask, user
from tests.support.model_apis import neutral
from tests.support.models import call, cut_stream, fail, garbage, hang, keep_alive
from wakeful.agent.llm import provider, transport
from wakeful.core.errors import PermanentError, TransientError

LONG = user("word " * 4000)
KEEP_ALIVES = {
    "comment": ": OPENROUTER PROCESSING\n\n",
    "blank": "\n",
    "ping": 'event: ping\ndata: {"type": "ping"}\n\n',
    "empty chunk": 'data: {"choices": [{"delta": {"role": "assistant", "content": ""}}]}\n\n',
    "empty delta": 'data: {"type": "content_block_delta", "delta": {"text": ""}}\n\n',
    "status": 'data: {"type": "response.in_progress", "response": {"status": "queued"}}\n\n',
    "counts": 'data: {"choices": [], "usage": {"prompt_tokens": 5, "completion_tokens": 0}}\n\n',
}


@pytest.mark.parametrize(
    ("api", "line"),
    [
        *(("openai", line) for line in ("comment", "blank", "empty chunk", "counts")),
        *(("anthropic", line) for line in ("ping", "empty delta")),
        ("openai-responses", "status"),
    ],
)
async def test_keep_alives_alone_end_the_wait(models, fake, clock, line):
    start, spent = clock.now(), []
    fake.script(keep_alive(KEEP_ALIVES[line], lambda: clock.advance(1)))
    with pytest.raises(TransientError, match="did not answer in time"):
        await models.complete(ask(LONG), on_usage=spent.append)
    assert 300 < (clock.now() - start).total_seconds() < 600
    assert spent[0].input_tokens > 0


async def test_tiny_fragments_are_joined_before_the_library_sees_them(models, fake, monkeypatch):
    monkeypatch.setattr(neutral, "LONGEST_FRAGMENT", 1)
    monkeypatch.setattr(transport, "MAX_JOINED_EVENTS", 700)
    previewed = []
    monkeypatch.setattr(provider, "preview", previewed.append)
    text = " ".join(map(str, range(1000)))
    fake.thinking = text
    fake.script([text, call("Write", text=text)])
    message = (await models.complete(ask(), on_text=lambda text: None)).message
    assert (message.text, json.loads(message.tool_calls[0].arguments)) == (text, {"text": text})
    assert 0 < sum(map(len, previewed)) < 60 * len(text)


@pytest.mark.parametrize("step", ["again " * 2000, garbage("x" * 12_000)], ids=["text", "line"])
async def test_too_long_an_answer_is_stopped(models, fake, monkeypatch, step):
    monkeypatch.setattr(transport, "MAX_CHARS", 10_000)
    fake.script(step)
    with pytest.raises(PermanentError, match="did not stop"):
        await models.complete(ask())
    assert (await models.complete(ask())).message.text == "ok"


@pytest.mark.parametrize("api", ["openai"])
async def test_every_legal_layout_of_events_is_read(models, fake):
    stream = (
        '\ufeffdata:{"choices":[{"delta":{"content":"a"}}]}\r\n\r\n'
        'id: 2\r\ndata: {"choices":\r\ndata: [{"delta":{"content":"b"},"finish_reason":"stop"}]}'
    )
    fake.script(garbage(stream, content_type="text/event-stream"))
    assert (await models.complete(ask())).message.text == "ab"


@pytest.mark.parametrize("api", ["openai"])
async def test_an_answer_that_is_done_does_not_wait_for_the_connection_to_end(models, fake, clock):
    done = (
        'data: {"choices":[{"delta":{"content":"Hi"},"finish_reason":"stop"}]}\n\ndata: [DONE]\n\n'
    )
    fake.script(keep_alive(done, lambda: clock.advance(1)))
    assert (await models.complete(ask())).message.text == "Hi"


@pytest.mark.parametrize("how", ["drop", "end", "error"])
async def test_a_broken_stream_is_reported_as_spent(models, fake, how):
    fake.script(cut_stream("word " * 80, how=how))
    spent = []
    with pytest.raises(TransientError):
        await models.complete(ask(LONG), on_usage=spent.append)
    (usage,) = spent
    assert usage.input_tokens == pytest.approx(5000, rel=0.02)
    assert usage.output_tokens == 100


async def test_a_cancelled_call_is_reported_as_spent(models, fake):
    fake.script(hang())
    spent = []
    asking = asyncio.create_task(models.complete(ask(LONG), on_usage=spent.append))
    await fake.wait_for_requests()
    asking.cancel()
    await asyncio.wait([asking])
    assert spent[0].input_tokens == pytest.approx(5000, rel=0.02)


async def test_a_call_that_no_model_worked_on_is_free(models, fake):
    fake.script(fail(503), garbage(), "Hello")
    spent = []
    for _ in range(2):
        with pytest.raises(TransientError):
            await models.complete(ask(LONG), on_usage=spent.append)
    await models.complete(ask(LONG), on_usage=spent.append)
    assert spent == []
