"""Which failures pass, what they say, and when a fallback takes over."""

import asyncio

import pytest

from tests.agent.llm.conftest import KEY, ask, user
from tests.support.models import cut_stream, drop, fail, garbage, hang, no_credit, raw_events
from wakeful.agent.llm import clients, transport
from wakeful.agent.llm.errors import ContextTooLongError
from wakeful.core.errors import PermanentError, TransientError

OUTAGES = {
    **{str(status): fail(status) for status in (408, 429, 500, 503, 529)},
    "dropped": drop(),
    "dropped stream": cut_stream(),
    "early end": cut_stream(how="end"),
    "error event": cut_stream(how="error"),
    "web page": garbage(),
    "proxy error": garbage(status=502),
    "broken JSON": garbage("event: message_start\ndata: {\n\n", content_type="text/event-stream"),
    "other JSON": raw_events({"type": "message_start", "choices": 3}),
}


@pytest.mark.parametrize("outage", OUTAGES)
async def test_an_outage_passes_and_costs_one_attempt(models, fake, outage):
    fake.script(OUTAGES[outage])
    with pytest.raises(TransientError, match="fake") as caught:
        await models.complete(ask())
    assert "<" not in str(caught.value)
    assert len(fake.requests) == 1
    assert (await models.complete(ask())).message.text == "ok"


async def test_a_server_that_is_off_is_named(models, fake):
    await fake.stop()
    with pytest.raises(TransientError, match=f"127.0.0.1:{fake.port}"):
        await models.complete(ask())


@pytest.mark.parametrize(
    "silence", [hang, lambda: cut_stream(how="stall")], ids=["start", "middle"]
)
async def test_silence_is_an_outage(models, fake, monkeypatch, silence):
    monkeypatch.setattr(clients, "SILENCE_SECS", 0.1)
    fake.script(silence())
    with pytest.raises(TransientError, match="in time"):
        await models.complete(ask())


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (fail(400, f"Bad header {KEY}"), r"Bad header \*\*\*"),
        (fail(400, "Please pass a valid API key"), "Check FAKE_API_KEY in .env"),
        (fail(401, f"Wrong key {KEY}"), "Check FAKE_API_KEY in .env"),
        (fail(402), "no credit"),
        (fail(403), "allowed to use"),
        (fail(404, "model: main"), "model's name"),
        (garbage(status=301), r"\[providers.fake\]"),
        (no_credit(), "no credit"),
    ],
)
async def test_a_lasting_error_gives_the_fix_and_no_fallback(models, fake, setup, step, words):
    setup.change(fallbacks=["fake/spare"])
    fake.script(step)
    with pytest.raises(PermanentError, match=words) as caught:
        await models.complete(ask())
    assert KEY not in str(caught.value)
    assert len(fake.requests) == 1


async def test_too_long_a_history_has_its_own_error(models, fake):
    fake.context_limit = 100
    with pytest.raises(ContextTooLongError, match="context_tokens"):
        await models.complete(ask(user("word " * 200)))


async def test_a_model_that_never_stops_is_stopped(models, fake, monkeypatch):
    monkeypatch.setattr(transport, "MAX_EVENTS", 20)
    fake.script("again " * 2000)
    with pytest.raises(PermanentError, match="did not stop"):
        await models.complete(ask())


async def test_fallbacks_are_tried_in_order_and_the_text_starts_over(models, fake, setup):
    setup.change(fallbacks=["fake/main", "fake/second", "fake/third", "fake/fourth"])
    fake.script(cut_stream("Half"), fail(503), "Whole")
    shown = []
    reply = await models.complete(ask(), on_text=shown.append)
    assert [request.model for request in fake.requests] == ["main", "second", "third"]
    assert (reply.message.text, list(dict.fromkeys(shown))) == (
        "Whole",
        ["Hal", "Half", "Who", "Whole"],
    )


async def test_a_broken_fallback_does_not_make_an_outage_permanent(models, fake, setup):
    setup.change(fallbacks=["nowhere/model", "fake/second"])
    fake.script(fail(503), fail(401))
    with pytest.raises(TransientError, match="503"):
        await models.complete(ask())


@pytest.mark.parametrize("header", [7, "Fri, 08 Jan 2027 10:00:07 GMT"])
async def test_a_model_is_left_alone_for_as_long_as_it_asks(models, fake, clock, header):
    fake.script(fail(429, retry_after=header))
    for left in (7, 2):
        with pytest.raises(TransientError) as caught:
            await models.complete(ask())
        assert (caught.value.retry_after, len(fake.requests)) == (left, 1)
        clock.advance(5)
    assert (await models.complete(ask())).message.text == "ok"


@pytest.mark.parametrize(("header", "wait"), [("soon", None), ("nan", None), ("1e30", 3600)])
async def test_an_absurd_retry_after_is_not_obeyed(models, fake, header, wait):
    fake.script(fail(429, retry_after=header))
    with pytest.raises(TransientError) as caught:
        await models.complete(ask())
    assert caught.value.retry_after == wait


async def test_the_fallback_serves_during_the_pause(models, fake, setup):
    setup.change(fallbacks=["fake/spare"])
    fake.script(fail(429, retry_after=60))
    await models.complete(ask())
    await models.complete(ask())
    assert [request.model for request in fake.requests] == ["main", "spare", "spare"]


async def test_verify_asks_the_model_alone_and_gives_up_in_time(models, fake, setup, clock):
    setup.change(fallbacks=["fake/spare"])
    assert await models.verify() == "fake/main"
    fake.script(hang())
    check = asyncio.create_task(models.verify())
    await fake.wait_for_requests(3)
    clock.advance(60)
    with pytest.raises(TransientError, match="within 60 s"):
        await check
