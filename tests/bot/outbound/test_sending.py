import asyncio
import json
import struct

import pytest

from tests.support.bot_api.faults import DROP
from tests.support.bot_api.rules import MAX_PHOTO_BYTES
from tests.support.faults import unwritable
from tests.support.homes import MEMBER, OWNER
from tests.support.models import call, hang
from tests.support.telegram import LOSE_ANSWER, Status
from tests.support.waiting import loop_turns, until
from wakeful.bot.outbound.rate_limit import CHAT_BURST, GROUP_PER_MINUTE, RateLimiter
from wakeful.core.db.backend import StorageError
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.tables import Delivery, Job

THREE_CHUNKS = "\n\n".join(letter * 4000 for letter in "abc")


async def deliver(app, text, to=f"chat:{OWNER}", title=None, **more):
    delivery = app.scheduler.outbox.draft(Destination(to), text, **more)
    delivery.title = title
    await app.scheduler.outbox.add([delivery])
    await app.advance(CHAT_BURST)


async def test_a_title_is_a_bold_first_line_and_stays_plain_text(app, telegram):
    await deliver(app, "*slanted*", title="a_b **c** 🙂", markdown=True)
    (sent,) = telegram.sent
    assert sent.text == "a_b **c** 🙂\nslanted"
    assert (sent.marked("bold"), sent.marked("italic")) == (["a_b **c** 🙂"], ["slanted"])


async def test_only_the_chunk_whose_answer_was_lost_is_sent_again(app, telegram):
    telegram.fail("sendMessage", LOSE_ANSWER, after=1)
    await deliver(app, THREE_CHUNKS, buttons=[Button("Pause", "pause:1")])
    await app.restart()
    await app.advance(5)
    assert [text[0] for text in telegram.texts(OWNER)] == ["a", "b", "b", "c"]
    assert [list(sent.buttons) for sent in telegram.sent] == [[], [], [], ["Pause"]]


async def test_a_result_outlasts_ten_minutes_of_502_and_a_restart(app, telegram, model):
    model.script("first", "second")
    telegram.fail("*", 502, times=None)
    await app.add("one", in_="1m", prompt="go")
    await app.add("two", in_="2m", prompt="go")
    for minute in range(10):
        await app.advance(minutes=1)
        if minute == 5:
            await app.restart()
    telegram.clear_faults()
    await app.advance(15)
    assert [text.split("\n")[1] for text in telegram.texts(OWNER)] == ["first", "second"]
    assert len(model.requests) == 2


@pytest.mark.parametrize("fault", [502, DROP])
async def test_tries_during_an_outage_do_not_use_up_a_groups_minute(app, telegram, fault):
    group = telegram.add_group()
    telegram.fail("*", fault, times=GROUP_PER_MINUTE + 5)
    await app.scheduler.outbox.post(Destination(f"chat:{group}"), "hi")
    await app.settle()
    for _ in range(GROUP_PER_MINUTE + 5):
        await app.advance(1.5)
    assert telegram.texts(group) == ["hi"]


async def test_results_and_a_group_turn_each_reach_only_their_own_chat(app, telegram, model):
    group = telegram.add_group()
    model.respond = lambda request: f"about {request.last_user_text.split()[-1]}"
    await app.add("a", in_="1m", prompt="apples")
    await app.add("b", app.member, in_="1m", prompt="beans")
    await app.say("cheese", session=f"chat:{group}")
    await app.advance(minutes=1)
    assert {sent.chat_id: sent.text.split()[-1] for sent in telegram.sent} == {
        OWNER: "apples",
        MEMBER: "beans",
        group: "cheese",
    }
    assert len(telegram.sent) == 3


async def test_chunks_go_to_their_topic_and_once_it_is_deleted_to_the_chat(app, telegram):
    group = telegram.add_group(topics=[77])
    await app.add(actor=app.actor(origin=f"chat:{group}:77"), every=3600, say=THREE_CHUNKS)
    await app.advance(hours=1)
    telegram.delete_topic(group, 77)
    app.clock.advance(hours=1)
    settling = asyncio.create_task(app.settle())
    await until(lambda: app.clock.advance(0.2) or settling.done())
    assert [sent.thread_id for sent in telegram.sent] == [77, 77, 77, None, None, None]
    assert telegram.sent[3].text.startswith("The topic was deleted. So this comes here.\naaa")


async def test_a_group_that_was_upgraded_keeps_its_jobs(app, telegram):
    old, new = telegram.add_group(-55, kind="group"), -10055
    job = await app.add(actor=app.actor(origin=f"chat:{old}"), every=3600, say="water")
    telegram.migrate(old, new)
    await app.advance(hours=1)
    assert telegram.texts(new) == ["water"]
    assert (await Job.get(id=job.id)).origin == f"chat:{new}"
    done = telegram.sent[0].buttons["Done"]
    pressed = await app.runtime.chat.buttons.press(done, app.actor(origin=f"chat:{new}"))
    assert pressed.line == "Done."


async def test_the_owner_hears_once_of_a_block_and_unblocking_resumes(app, telegram):
    await app.add("theirs", app.member, every=3600, say="pills")
    telegram.block(MEMBER)
    for _ in range(3):
        await app.advance(hours=1)
    (notice,) = telegram.texts(OWNER)
    assert "blocked the bot" in notice
    assert len(telegram.calls_to("sendMessage")) == 3 + 1
    telegram.unblock(MEMBER)
    await app.advance(hours=1)
    assert telegram.texts(MEMBER) == ["pills"]


async def test_awkward_text_arrives_whole(app, telegram):
    for text in ("rate_limit < 5 & **open", "List<String>", "🙂" * 3000):
        await deliver(app, text, markdown=True)
    await deliver(app, f"```\n{'x = 1' * 1200}\n```", markdown=True)
    everything = "".join(telegram.texts(OWNER))
    assert everything.startswith("rate_limit < 5 & **openList<String>")
    assert (everything.count("🙂"), everything.count("x = 1")) == (3000, 1200)


async def test_refused_formatting_is_sent_plain_with_its_addresses(app, telegram):
    telegram.fail("sendMessage", Status(400, "Bad Request: can't parse entities: no"))
    text = "🙂 **See** [this](https://example.org/a) now"
    await deliver(app, text, markdown=True, buttons=[Button("Pause", "pause:1")])
    (sent,) = telegram.sent
    assert (sent.text, sent.entities) == ("🙂 See this (https://example.org/a) now", [])
    assert list(sent.buttons) == ["Pause"]


async def test_nothing_goes_to_a_chat_until_retry_after_has_passed(app, telegram, model):
    telegram.fail("sendMessage", Status(429, retry_after=900))
    await deliver(app, "held")
    await app.restart()
    await app.serve()
    model.script(slow := hang())
    telegram.say(OWNER, "are you there?")
    await model.wait_for_requests()
    app.clock.advance(899)
    await app.scheduler.outbox.tell(MEMBER, "others go on")
    await telegram.next_message(MEMBER)
    assert len([one for one in telegram.calls if one.params.get("chat_id") == OWNER]) == 1
    slow.release("yes")
    app.clock.advance(1)
    assert [(await telegram.next_message(OWNER)).text for _ in "12"] == ["held", "yes"]


async def test_a_file_goes_out_with_its_caption(app, telegram, model):
    (app.home / "workspace" / "list.csv").write_text("a,b")
    model.script(call("SendFile", path="list.csv", caption="The list"), "Sent.")
    await app.chat("send the list")
    sent = telegram.sent[0]
    assert (sent.file_name, sent.content, sent.text) == ("list.csv", b"a,b", "The list")


def png(width, height, size=0):
    header = b"\x89PNG\r\n\x1a\n" + struct.pack(">I4sII", 13, b"IHDR", width, height)
    return header.ljust(size, b"\0")


@pytest.mark.parametrize(
    ("name", "content", "methods"),
    [
        ("chart.PNG", png(800, 600), ["sendPhoto"]),
        ("cat.jpeg", b"\xff\xd8\xff cat", ["sendPhoto"]),
        ("heavy.png", png(800, 600, MAX_PHOTO_BYTES + 1), ["sendDocument"]),
        ("moving.gif", b"GIF89a", ["sendDocument"]),
        ("vast.png", png(6000, 4001), ["sendPhoto", "sendDocument"]),
        ("thin.png", png(2100, 100), ["sendPhoto", "sendDocument"]),
        ("text.png", b"no image", ["sendPhoto", "sendDocument"]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_an_image_goes_as_a_photo_if_telegram_takes_it(app, telegram, name, content, methods):
    (app.home / name).write_bytes(content)
    await deliver(app, "Here", file=name, buttons=[Button("Pause", "pause:1")])
    (sent,) = telegram.sent
    assert (sent.content, sent.text, list(sent.buttons)) == (content, "Here", ["Pause"])
    assert [one.method for one in telegram.calls] == methods


@pytest.mark.parametrize(
    ("fault", "kind"),
    [
        (Status(400, "Bad Request: not enough rights to send photos to the chat"), "document"),
        (Status(502), "photo"),
    ],
)
async def test_only_a_refusal_turns_a_photo_into_a_document(app, telegram, fault, kind):
    (app.home / "a.png").write_bytes(png(8, 8))
    telegram.fail("sendPhoto", fault)
    await deliver(app, "", file="a.png")
    await app.advance(5)
    assert [sent.kind for sent in telegram.sent] == [kind]


async def test_a_caption_that_is_too_long_follows_its_file(app, telegram):
    (app.home / "a.txt").write_text("a")
    await deliver(app, "word " * 300, file="a.txt")
    assert [(sent.kind, len(sent.text)) for sent in telegram.sent] == [
        ("document", 0),
        ("text", 1500),
    ]


async def test_a_file_that_is_gone_fails_for_good(app):
    await deliver(app, "", file="outgoing/gone.txt")
    delivery = await Delivery.all().first()
    assert (delivery.status, "gone.txt cannot be read" in delivery.error) == ("failed", True)


@pytest.mark.parametrize("settings", [{"env": {"TELEGRAM_BOT_TOKEN": ""}}])
async def test_without_a_token_deliveries_wait_for_one(app, telegram):
    await deliver(app, "waiting")
    assert not telegram.calls
    await app.configure(env={})
    await app.advance(5)
    assert telegram.texts(OWNER) == ["waiting"]


async def test_link_previews_are_off(app, telegram):
    await deliver(app, "https://example.org/?data=private")
    assert json.dumps(telegram.calls[0].params["link_preview_options"]) == '{"is_disabled": true}'


async def turns_taken(clock, chat_ids, seconds, rate=30):
    """The time, in tenths of a second, at which each send may go."""
    limiter, times = RateLimiter(clock, lambda: rate), []

    async def send(chat_id):
        await limiter.wait_for_turn(chat_id)
        times.append(tenth)

    tasks = [asyncio.create_task(send(chat_id)) for chat_id in chat_ids]
    for tenth in range(seconds * 10):  # noqa: B007 (`send` reads it)
        await loop_turns(3)
        clock.advance(0.1)
    await loop_turns(3)
    assert all(task.done() for task in tasks)
    return times


async def test_a_burst_passes_and_then_a_chat_gets_one_message_a_second(clock):
    assert await turns_taken(clock, [OWNER] * 7, 5) == [0] * CHAT_BURST + [10, 20, 30]


async def test_a_group_gets_twenty_messages_a_minute(clock):
    times = await turns_taken(clock, [-1] * 25, 70)
    assert sum(time <= 600 for time in times) == GROUP_PER_MINUTE


async def test_all_chats_together_keep_to_messages_per_second(clock):
    assert await turns_taken(clock, range(1, 8), 4, rate=3) == [0, 0, 0, 10, 10, 10, 20]


async def test_the_owner_hears_of_an_outage_once_and_of_its_end(chat, app, telegram):
    await until(lambda: telegram.commands.get(OWNER))
    async with unwritable(app.db):
        for _ in range(2):
            with pytest.raises(StorageError):
                await app.add(in_="30d", say="lost")
            await chat.pass_time(lambda: telegram.sent)
    assert "cannot be written: attempt to write" in telegram.texts(OWNER)[0]
    await app.add(in_="30d", say="written")
    await chat.pass_time(lambda: telegram.sent[1:])
    assert [text[:24] for text in telegram.texts(OWNER)[1:]] == ["The database works again"]
