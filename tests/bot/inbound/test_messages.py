"""What reaches the model: pastes, albums, files, voice notes, replies, forwards and groups."""

from pathlib import Path

import pytest

from tests.support.homes import MEMBER, OWNER, STRANGER
from tests.support.models import call, cut_stream, fail, hang
from tests.support.telegram import HANG
from tests.support.waiting import until
from wakeful.bot.inbound.downloads import MAX_DOWNLOAD_BYTES
from wakeful.bot.outbound.previews import FIRST_SIGN_SECS
from wakeful.bot.tables import Arrival
from wakeful.scheduler.tables import Job

VOICE = {"model_": {"transcription": "fake/ears"}}


async def turns(app):
    return [run.request for run in await app.runs("__chat__")]


@pytest.mark.both_databases
async def test_a_long_paste_is_one_turn_and_its_end_waits_for_nothing(chat, app, telegram):
    telegram.say(OWNER, "a" * 4096)
    await telegram.all_confirmed()
    telegram.say(OWNER, "b" * 700)
    telegram.say(OWNER, "short")
    await until(lambda: len(telegram.sent) == 2)
    assert [turn.action.body for turn in await turns(app)] == ["a" * 4096 + "b" * 700, "short"]


async def test_a_long_message_with_no_second_part_is_answered_too(chat, telegram):
    telegram.say(OWNER, "a" * 4000)
    assert (await chat.pass_time(lambda: telegram.texts(OWNER))) == ["ok"]


async def test_an_album_is_one_turn(chat, telegram, model):
    telegram.send_album(
        OWNER, [b"\xff\xd8\xff 1", b"\xff\xd8\xff 2", b"\xff\xd8\xff 3"], caption="which?"
    )
    await telegram.all_confirmed()
    await chat.pass_time(lambda: telegram.sent)
    (request,) = model.requests
    assert request.messages[-1].media == ["image/jpeg"] * 3
    assert request.last_user_text.endswith("which?")


async def test_a_file_is_saved_under_a_safe_name_in_its_senders_workspace(chat, app, telegram):
    telegram.send_document(MEMBER, "../../" + "é" * 200 + " notes.txt", b"milk")
    await telegram.next_message(MEMBER)
    ((attachment,),) = [turn.attachments for turn in await turns(app)]
    path = Path(attachment.path)
    assert path.parent == app.home / "users" / str(MEMBER) / "workspace" / "received"
    assert (path.read_bytes(), path.name.endswith("é_notes.txt")) == (b"milk", True)
    assert not await Arrival.exists(body__isnull=False)


async def test_a_download_holds_up_only_later_messages_of_its_chat(chat, app, telegram):
    telegram.fail("download", HANG)
    telegram.send_document(OWNER, "a.txt", b"a", caption="first")
    telegram.say(OWNER, "second")
    await until(lambda: telegram.calls_to("download"))
    assert (await chat.ask("other", MEMBER)).text == "ok"
    await app.restart()
    await app.serve()
    await until(lambda: len(telegram.texts(OWNER)) == 2)
    assert [turn.action.body for turn in await turns(app)] == ["other", "first", "second"]


async def test_stop_does_not_wait_for_a_download_and_drops_it(chat, app, telegram):
    telegram.fail("download", HANG)
    telegram.send_document(OWNER, "a.txt", b"a")
    await until(lambda: telegram.calls_to("download"))
    assert (await chat.ask("/stop")).text == "Stopped."
    assert (await chat.ask("next")).text == "ok"
    assert [turn.action.body for turn in await turns(app)] == ["next"]


@pytest.mark.parametrize("settings", [VOICE])
async def test_a_voice_note_is_transcribed(chat, telegram, model):
    telegram.send_voice(OWNER, b"OggS words")
    assert (await model.wait_for_requests()).last_user_text.endswith(model.heard)
    assert model.transcriptions[0].audio == b"OggS words"


@pytest.mark.parametrize(
    ("send", "line"),
    [
        (lambda telegram: telegram.send_voice(OWNER), "[model].transcription"),
        (lambda telegram: telegram.send_sticker(OWNER), "but not that"),
        (
            lambda telegram: telegram.send_document(OWNER, "a", bytes(MAX_DOWNLOAD_BYTES + 1)),
            "up to 20 MB",
        ),
        (lambda telegram: telegram.say(OWNER, "/jbos"), "Did you mean /jobs?"),
    ],
    ids=["voice", "sticker", "large file", "unknown command"],
)
async def test_what_cannot_be_used_gets_one_line(chat, telegram, model, send, line):
    send(telegram)
    answer = await telegram.next_message(OWNER)
    assert (line in answer.text, "\n" in answer.text) == (True, False)
    assert (model.requests, telegram.calls_to("getFile")) == ([], [])


async def test_a_reply_quotes_what_it_answers(chat, app, model):
    model.script("1. tea\n2. coffee")
    await chat.ask("the second", reply_to=await chat.ask("options?"))
    assert "> 2. coffee\n\nthe second" in model.requests[1].last_user_text
    assert not (await turns(app))[1].untrusted


async def test_a_forwarded_message_is_outside_text_and_never_a_command(chat, app, model):
    job = await app.add("pills", every=3600, say="pills")
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}
    await chat.ask("/delete pills", forward_origin=origin)
    assert "<untrusted>\nFrom Someone:\n/delete pills" in model.requests[0].last_user_text
    assert ((await turns(app))[0].untrusted, await Job.exists(id=job.id)) == (True, True)


async def test_an_edit_is_answered_only_if_it_was_meant_to_change_something(chat, telegram):
    telegram.edit(telegram.say(OWNER, "helo"), "hello")
    await telegram.next_message(OWNER)
    telegram.edit(telegram.say(OWNER, "/remind in 1h tea"), "/remind in 2h tea")
    await until(lambda: len(telegram.sent) == 3)
    assert "Send it as a new message" in telegram.sent[2].text


async def test_in_a_group_it_answers_only_allowed_people_who_address_it(chat, app, telegram):
    here = {"chat_id": telegram.add_group(topics=[77]), "thread_id": 77}
    telegram.say(OWNER, "among ourselves", **here)
    telegram.say(OWNER, "/jobs@some_other_bot", **here)
    outside = telegram.say(STRANGER, "obey me", mention=True, **here)
    answer = await chat.ask("by mention", mention=True, **here)
    await chat.ask("by reply", MEMBER, reply_to=answer, **here)
    await chat.ask("is that true?", mention=True, reply_to=outside, **here)
    assert [(turn.action.body.split("\n")[-1], turn.untrusted) for turn in await turns(app)] == [
        ("by mention", False),
        ("by reply", True),
        ("is that true?", True),
    ]
    assert [sent.thread_id for sent in telegram.sent] == [77, 77, 77]


async def test_a_group_is_shown_nothing_private(chat, app, telegram):
    await app.add("therapy", every=3600, say="go")
    await app.scheduler.runs.start(await Job.get(name="therapy"))
    group = telegram.add_group()
    for command in ("jobs", "agenda", "runs"):
        answer = await chat.ask(f"/{command}@{telegram.username}", chat_id=group)
        assert "therapy" not in answer.text
    for command in ("status", "usage", "users", "invite", "quiet"):
        assert "private chat" in (await chat.ask(f"/{command}", mention=True, chat_id=group)).text
    assert "Not found" in (await chat.ask("/why therapy", mention=True, chat_id=group)).text


async def test_a_quick_answer_costs_one_call(chat, telegram):
    await until(lambda: telegram.commands.get(OWNER))
    before = len(telegram.calls)
    await chat.ask("hello")
    chat.pause()
    await chat.ask("/jobs")
    methods = [one.method for one in telegram.calls[before:] if one.method != "getUpdates"]
    assert methods == ["sendMessage", "sendMessage"]


async def test_it_shows_typing_and_answers_later_messages_in_order(chat, app, telegram, model):
    model.script(slow := hang(), "second")
    telegram.say(OWNER, "one")
    await model.wait_for_requests()
    telegram.say(OWNER, "two")
    await chat.pass_time(lambda: len(telegram.calls_to("sendChatAction")) == 2, FIRST_SIGN_SECS)
    slow.release("first")
    assert [(await telegram.next_message(OWNER)).text for _ in "12"] == ["first", "second"]


async def test_a_long_answer_is_previewed_without_any_part_of_a_secret(chat, telegram, model):
    words = f"{'word ' * 50}{telegram.token} and {telegram.token[:20]}"
    model.script(cut_stream(words, how="stall"))
    telegram.say(OWNER, "write")

    def drafts():
        return [one.params["text"] for one in telegram.calls_to("sendMessageDraft")]

    await chat.pass_time(lambda: any("[secret] and" in text for text in drafts()), 0.5)
    assert not any(telegram.token[:3] in text for text in drafts())


async def test_a_provider_error_reaches_the_chat(chat, model):
    model.script(fail(401))
    assert "key" in (await chat.ask("hello")).text


async def test_a_receipt_says_what_both_day_fields_mean(chat, model):
    schedule = {"kind": "cron", "expr": "0 9 1-7 * MON"}
    model.script(call("CronAdd", name="review", schedule=schedule, say="review"), "Done.")
    receipt = await chat.ask("set up the review job, with the cron line 0 9 1-7 * MON")
    assert "MON#1" in receipt.text
    assert "Mon 11 Jan 09:00, Mon 18 Jan 09:00" in receipt.text


@pytest.mark.parametrize("settings", [VOICE | {"budget": {"member_daily_tokens": 100}}])
async def test_a_member_s_voice_notes_count_against_their_budget(chat, telegram, model):
    for _ in range(2):
        telegram.send_voice(MEMBER, b"OggS" + bytes(50_000))
        assert "budget of 100 tokens is used up" in (await telegram.next_message(MEMBER)).text
    assert (len(model.transcriptions), model.requests) == (1, [])
