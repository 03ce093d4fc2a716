"""The fake is as strict as it claims: the bot's tests prove nothing otherwise."""

import asyncio

import pytest
from aiohttp import web
from telegram import InlineKeyboardButton, InlineKeyboardMarkup, MessageEntity, ReplyParameters
from telegram.error import BadRequest, Conflict, NetworkError, RetryAfter, TelegramError

from tests.support.clock import ManualClock, at
from tests.support.server import LoopbackServer
from tests.support.telegram import DROP, HANG, LOSE_ANSWER, FakeTelegram, random_faults

pytestmark = pytest.mark.filterwarnings("ignore:.*attribute `retry_after` will be")


def button(data):
    return InlineKeyboardMarkup([[InlineKeyboardButton("Done", callback_data=data)]])


async def start_poll(telegram, client):
    before = len(telegram.calls)
    poll = asyncio.create_task(client.get_updates(timeout=30))
    await telegram.wait_for(lambda: len(telegram.calls) > before)
    return poll


async def test_updates_stay_until_an_offset_confirms_them(telegram, client):
    telegram.say(1001, "/start now", date=at("2027-01-08T09:00:00Z"))
    telegram.say(6666, "two")
    [first] = await client.get_updates(limit=1)
    assert first.message.parse_entity(first.message.entities[0]) == "/start"
    assert first.message.date == at("2027-01-08T09:00:00Z")
    assert len(await client.get_updates()) == 2
    [second] = await client.get_updates(first.update_id + 1, allowed_updates=["message"])
    telegram.block(1002)
    assert await client.get_updates(second.update_id + 1) == ()
    await telegram.all_confirmed()


async def test_a_second_poller_ends_the_first_and_gets_the_next_update(telegram, client):
    first = await start_poll(telegram, client)
    second = await start_poll(telegram, client)
    with pytest.raises(Conflict):
        await first
    telegram.say(1001, "hi")
    assert (await second)[0].message.text == "hi"


async def test_a_stop_cuts_the_calls_that_are_pending(telegram, client):
    poll = await start_poll(telegram, client)
    telegram.fail("*", HANG)
    hung = await start_poll(telegram, client)
    await telegram.stop()
    errors = await asyncio.gather(poll, hung, return_exceptions=True)
    assert [type(error) for error in errors] == [NetworkError, NetworkError]


async def test_the_client_reads_everything_that_people_send(telegram, client):
    group = telegram.add_group(topics=[77])
    asked = telegram.say(1001, "hi", mention=True, chat_id=group, thread_id=77)
    telegram.say(1002, "yes", chat_id=group, reply_to=asked)
    telegram.edit(asked, "hello")
    telegram.send_album(1001, [b"1", b"2"], caption="look")
    telegram.send_voice(1001)
    telegram.send_sticker(1001)
    telegram.block(1002)
    *updates, blocked = await client.get_updates()
    ask, reply, edit, one, two, voice, sticker = (update.effective_message for update in updates)
    assert ask.entities[0].type == "mention"
    assert (reply.message_thread_id, reply.reply_to_message.text) == (77, ask.text)
    assert (edit.id, edit.text) == (ask.id, "hello")
    assert (one.media_group_id, one.caption, two.caption) == (two.media_group_id, "look", None)
    assert (voice.voice.mime_type, sticker.sticker.emoji) == ("audio/ogg", "👍")
    assert blocked.my_chat_member.new_chat_member.status == "kicked"


async def test_files_go_both_ways_within_the_limits(telegram, client):
    telegram.send_document(1001, "a.txt", b"in")
    telegram.send_document(1001, "big.bin", bytes(20 * 1024 * 1024 + 1))
    small, big = (update.message.document for update in await client.get_updates())
    assert await (await small.get_file()).download_as_bytearray() == b"in"
    with pytest.raises(BadRequest, match="too big"):
        await big.get_file()
    await client.send_document(1001, b"out", filename="è b.txt", caption="123")
    sent = await telegram.next_message(1001)
    assert (sent.file_name, sent.content, sent.text) == ("è b.txt", b"out", "123")


@pytest.mark.parametrize(
    ("call", "refusal"),
    [
        (lambda bot: bot.send_message(1001, "😀" * 2048 + "x"), "too long"),
        (lambda bot: bot.send_message(1001, " \n"), "non-empty"),
        (lambda bot: bot.send_message(1001, "x", reply_markup=button("é" * 33)), "data_invalid"),
        (lambda bot: bot.send_message(1001, "x", reply_parameters=ReplyParameters(9)), "replied"),
        (lambda bot: bot.send_photo(1001, b"x", caption="x" * 1025), "caption is too long"),
        (lambda bot: bot.send_message_draft(-100, 1, "x"), "peer_invalid"),
        (lambda bot: bot.send_chat_action(1001, "dancing"), "parameter action"),
        (lambda bot: bot.set_my_commands([("Jobs", "List jobs")]), "command_invalid"),
        (lambda bot: bot.answer_callback_query("1"), "too old"),
        (lambda bot: bot.delete_message(1001, 9), "not found"),
        (lambda bot: bot.set_webhook("http://example.invalid"), "https url"),
    ],
)
async def test_it_refuses_what_telegram_refuses(telegram, client, call, refusal):
    telegram.add_group(-100)
    with pytest.raises(BadRequest, match=f"(?i){refusal}"):
        await call(client)
    assert telegram.sent == []


async def test_entities_past_a_hundred_are_ignored(client):
    entities = [MessageEntity("bold", 2 * index, 1) for index in range(101)]
    assert len((await client.send_message(1001, "x " * 101, entities=entities)).entities) == 100


async def test_a_button_is_pressed_answered_and_removed(telegram, client):
    await client.send_message(1001, "Pill", reply_markup=button("done:1"))
    sent = await telegram.next_message(1001)
    query_id = telegram.press(1001, sent, "Done")
    query = (await client.get_updates())[0].callback_query
    await query.answer(query.data)
    assert await telegram.answer_to(query_id) == "done:1"
    await query.edit_message_text("Taken")
    assert (sent.text, sent.earlier_texts, sent.buttons) == ("Taken", ["Pill"], {})
    with pytest.raises(BadRequest, match="not modified"):
        await query.edit_message_reply_markup(None)
    await query.delete_message()
    assert sent.deleted


async def test_only_a_lost_answer_leaves_a_message_behind(telegram, client):
    for fault in (DROP, LOSE_ANSWER, 502):
        telegram.fail("sendMessage", fault)
        with pytest.raises(NetworkError):
            await client.send_message(1001, str(fault))
    await client.send_message(1001, "ok")
    assert [(s.text, s.ack_lost) for s in telegram.sent] == [(LOSE_ANSWER, True), ("ok", False)]


async def outcomes(client, chat_ids):
    results = []
    for chat_id in chat_ids:
        try:
            results.append(bool(await client.send_message(chat_id, "x")))
        except TelegramError:
            results.append(False)
    return results


async def test_faults_can_be_aimed_or_drawn_from_a_seed(telegram, client):
    telegram.fail("sendMessage", 500, times=None, after=1, chat_id=1002)
    assert await outcomes(client, [1002, 1002, 1001, 1002]) == [True, False, True, False]
    runs = []
    for _ in range(2):
        telegram.clear_faults()
        telegram.fault_hook = random_faults(7, 0.5, [DROP])
        runs.append(await outcomes(client, [1002] * 10))
    assert runs[0] == runs[1]
    assert set(runs[0]) == {True, False}


async def test_flood_limits_hold_for_a_chat_a_group_and_overall():
    clock = ManualClock()
    fake = FakeTelegram(users=range(1, 32), clock=clock, flood_limits=True)
    async with fake as telegram, telegram.client() as client:
        assert await outcomes(client, range(1, 32)) == [True] * 30 + [False]
        clock.advance(1)
        assert await outcomes(client, [1] * 6) == [True] * 5 + [False]
        group = telegram.add_group()
        for _ in range(20):
            await client.send_message(group, "x")
            clock.advance(1)
        with pytest.raises(RetryAfter, match="40"):
            await client.send_message(group, "x")


class Receiver(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.secrets = []

    def routes(self, app):
        app.router.add_post("/", self.receive)

    async def receive(self, request):
        self.secrets.append(request.headers["X-Telegram-Bot-Api-Secret-Token"])
        return web.Response(status=500 if len(self.secrets) == 1 else 200)


async def test_a_webhook_is_posted_to_until_it_accepts(telegram, client):
    async with Receiver() as receiver:
        await client.set_webhook(receiver.url, secret_token="12345")
        telegram.say(1001, "hi")
        await telegram.all_confirmed()
    assert receiver.secrets == ["12345", "12345"]
    assert "500" in (await client.get_webhook_info()).last_error_message
    await client.delete_webhook()
    assert await client.get_updates() == ()


async def test_a_wait_in_vain_shows_what_was_seen(telegram, client):
    await client.send_message(1002, "wrong chat")
    with pytest.raises(AssertionError, match="to 1002: 'wrong chat'"):
        await telegram.next_message(1001, timeout=0.01)
