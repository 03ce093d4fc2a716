"""What the model gets of a message that is replied to, and what an edit or a reaction does."""

from datetime import timedelta
from pathlib import Path

import pytest

from tests.bot.inbound.test_messages import VOICE, turns
from tests.support.homes import OWNER, STRANGER
from wakeful.bot.inbound.downloads import MAX_DOWNLOAD_BYTES


@pytest.fixture
def group(telegram):
    return {"chat_id": telegram.add_group()}


@pytest.mark.parametrize(("author", "untrusted"), [(OWNER, False), (STRANGER, True)])
async def test_a_reply_to_a_photo_shows_it(chat, app, telegram, model, group, author, untrusted):
    photo = telegram.send_photo(author, **group)
    await chat.ask("what is this?", mention=True, reply_to=photo, **group)
    assert model.requests[0].messages[-1].media == ["image/jpeg"]
    assert [turn.untrusted for turn in await turns(app)] == [untrusted]


async def test_a_reply_to_a_photo_of_another_chat_shows_it(chat, app, telegram, model):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}
    await chat.ask("and this?", external_reply={"origin": origin, "photo": telegram.photo()})
    assert model.requests[0].messages[-1].media == ["image/jpeg"]
    assert (await turns(app))[0].untrusted


async def test_a_reply_with_a_file_to_a_file_brings_both(chat, app, telegram, group):
    old = telegram.send_document(OWNER, "list.txt", b"old", **group)
    caption = f"@{telegram.username} what changed?"
    telegram.send_document(OWNER, "list.txt", b"new", caption=caption, reply_to=old, **group)
    await telegram.next_message(group["chat_id"])
    (turn,) = await turns(app)
    assert [Path(file.path).read_bytes() for file in turn.attachments] == [b"old", b"new"]


@pytest.mark.parametrize("settings", [VOICE])
async def test_a_quoted_voice_note_is_not_the_askers_own_words(chat, telegram, model, group):
    voice = telegram.send_voice(STRANGER, **group)
    await chat.ask("sum it up", mention=True, reply_to=voice, **group)
    assert f"{model.heard}\n</untrusted>" in model.requests[0].last_user_text


async def test_a_reply_is_answered_though_the_file_cannot_be_had(chat, telegram, model, group):
    large = telegram.send_document(OWNER, "film.mp4", bytes(MAX_DOWNLOAD_BYTES + 1), **group)
    assert (await chat.ask("who sent it?", mention=True, reply_to=large, **group)).text == "ok"
    assert "up to 20 MB" in model.requests[0].last_user_text


@pytest.mark.parametrize(
    ("content", "shown"),
    [
        ({"location": {"latitude": 50.9, "longitude": 6.9}}, "50.9, 6.9"),
        ({"contact": {"first_name": "Ann", "phone_number": "+15550100"}}, "Ann, +15550100"),
        ({"checklist": {"title": "Trip", "tasks": [{"id": 1, "text": "pack"}]}}, "Trip: pack"),
    ],
)
async def test_what_is_no_file_is_put_in_words(chat, telegram, model, group, content, shown):
    await chat.ask("this", mention=True, reply_to=telegram.send(OWNER, **content, **group), **group)
    assert shown in model.requests[0].last_user_text


async def test_a_command_fetches_nothing_that_it_replies_to(chat, telegram, group):
    photo = telegram.send_photo(OWNER, **group)
    await chat.ask(f"/jobs@{telegram.username}", reply_to=photo, **group)
    assert telegram.calls_to("getFile") == []


@pytest.mark.both_databases
async def test_a_reaction_is_no_edit_even_after_a_restart_or_an_edit(chat, app, telegram):
    message = telegram.say(OWNER, "/remind in 1h tea")
    await telegram.next_message(OWNER)
    await app.restart()
    await app.serve()
    telegram.react(message)
    assert (await chat.ask("hello")).text == "ok"

    telegram.edit(message, "/remind in 2h tea")
    assert "An edit changes nothing" in (await telegram.next_message(OWNER)).text
    telegram.react(message)
    assert (await chat.ask("hello")).text == "ok"


async def test_a_reaction_to_a_forgotten_message_gets_no_answer(chat, app, telegram):
    sender, private = telegram.say(OWNER, "hello")["from"], telegram.chats[OWNER]
    await telegram.next_message(OWNER)
    last_week = int((app.clock.now() - timedelta(days=7)).timestamp())
    telegram.react(private.post(sender, last_week, text="/remind in 1h tea"))
    assert (await chat.ask("hello")).text == "ok"
