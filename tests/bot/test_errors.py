"""Each error is provoked through the real client, so its wording and class are the client's own."""

import pytest
from telegram import MessageEntity
from telegram.error import TelegramError

from tests.support.telegram import DROP, HANG, LOSE_ANSWER, Status
from wakeful.bot.errors import (
    BadFormattingError,
    ChatMovedError,
    TopicGoneError,
    classify,
)
from wakeful.core.errors import PermanentError, TransientError
from wakeful.scheduler.outbox.service import ChatNotStartedError

pytestmark = pytest.mark.filterwarnings("ignore:.*attribute `retry_after` will be")


async def failure_of(call):
    with pytest.raises(TelegramError) as caught:
        await call
    return classify(caught.value)


@pytest.mark.parametrize(
    "fault",
    [
        *(Status(code) for code in (500, 502, 503, 504, 409)),
        *(Status(code, html=True) for code in (200, 400, 403, 429)),
        Status(500, "Internal Server Error: chat not found"),
        DROP,
        HANG,
        LOSE_ANSWER,
    ],
    ids=str,
)
async def test_an_outage_passes(telegram, client, fault):
    telegram.fail("sendMessage", fault)
    error = await failure_of(client.send_message(1001, "hi", read_timeout=0.1))
    assert isinstance(error, TransientError)
    assert error.retry_after is None
    assert "<html>" not in str(error)


async def test_a_refused_connection_passes(telegram, client):
    await telegram.stop()
    error = await failure_of(client.send_message(1001, "hi"))
    assert isinstance(error, TransientError)
    assert "cannot be reached" in str(error)


@pytest.mark.parametrize("as_timedelta", ["0", "1"])
async def test_a_flood_wait_says_how_long(telegram, client, monkeypatch, as_timedelta):
    monkeypatch.setenv("PTB_TIMEDELTA", as_timedelta)
    telegram.fail("sendMessage", Status(429, retry_after=900))
    assert (await failure_of(client.send_message(1001, "hi"))).retry_after == 900


@pytest.mark.parametrize("token", ["424242:a-revoked-token-of-the-right-shape", "malformed"])
async def test_a_wrong_token_passes_and_is_not_repeated(telegram, token):
    client = telegram.client(token)
    error = await failure_of(client.initialize())
    await client.shutdown()
    assert isinstance(error, TransientError)
    assert "TELEGRAM_BOT_TOKEN" in str(error)
    assert token not in str(error)


async def test_a_conflict_names_its_cause(telegram, client):
    telegram.fail("getUpdates", 409)
    assert "Another program" in str(await failure_of(client.get_updates()))
    await client.set_webhook(f"{telegram.url}/hook")
    assert "webhook" in str(await failure_of(client.get_updates()))


async def test_chats_that_the_bot_cannot_write_to_each_get_their_reason(telegram, client):
    telegram.block(1001)
    telegram.deactivate(1002)
    telegram.add_user(1003, started=False)
    telegram.kick(telegram.add_group(-100))
    reasons = {1001: "blocked", 1002: "deleted", 1003: "/start", -100: "Add it", 9: "Check the id"}
    for chat_id, reason in reasons.items():
        error = await failure_of(client.send_message(chat_id, "hi"))
        assert type(error) is (ChatNotStartedError if chat_id in (1003, 9) else PermanentError)
        assert reason in str(error)


async def test_a_deleted_or_closed_topic_is_gone(telegram, client):
    group = telegram.add_group(topics=[77, 78])
    telegram.delete_topic(group, 77)
    telegram.close_topic(group, 78)
    for topic in (77, 78):
        error = await failure_of(client.send_message(group, "hi", message_thread_id=topic))
        assert type(error) is TopicGoneError


async def test_an_upgraded_group_gives_its_new_id(telegram, client):
    telegram.migrate(telegram.add_group(-55, kind="group"), -1005555555555)
    error = await failure_of(client.send_message(-55, "hi"))
    assert type(error) is ChatMovedError
    assert error.new_chat_id == -1005555555555


@pytest.mark.parametrize(
    "entity",
    [
        MessageEntity("bold", 0, 9),
        MessageEntity("bold", 9, 1),
        MessageEntity("bold", 1, 2),
        MessageEntity("sparkle", 0, 2),
        MessageEntity("text_link", 0, 2, url="/chat not found"),
    ],
)
async def test_refused_entities_are_bad_formatting(client, entity):
    error = await failure_of(client.send_message(1001, "😀 hi", entities=[entity]))
    assert type(error) is BadFormattingError


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (Status(400, "Bad Request: ENTITIES_TOO_LONG"), BadFormattingError),
        (Status(400, "Bad Request: not enough rights to send text messages"), PermanentError),
        (Status(403, "Forbidden: bot can't send messages to bots"), PermanentError),
        (Status(400, "Bad Request: message is too long"), PermanentError),
        (Status(413), PermanentError),
        (Status(413, html=True), PermanentError),
    ],
)
async def test_other_refusals_are_permanent(telegram, client, fault, kind):
    telegram.fail("sendMessage", fault)
    assert type(await failure_of(client.send_message(1001, "hi"))) is kind


async def test_an_unknown_refusal_is_quoted_briefly_and_without_the_token(telegram, client):
    description = f"Bad Request: odd path /bot{telegram.token}/x {'y' * 999}"
    telegram.fail("sendMessage", Status(400, description))
    sentence = str(await failure_of(client.send_message(1001, "hi")))
    assert "Odd path /bot[token]/x" in sentence
    assert len(sentence) < 250
