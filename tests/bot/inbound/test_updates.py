"""Rich messages, and messages of kinds that neither Wakeful nor its library knows."""

import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import until
from wakeful.bot.inbound.updates import parse_update
from wakeful.bot.tables import Arrival


def paragraph(*text):
    return {"type": "paragraph", "text": list(text)}


def cell(text, **fields):
    return {"text": text, "align": "left", "valign": "top", **fields}


def styled(kind, text, **fields):
    return {"type": kind, "text": text, **fields}


@pytest.mark.parametrize(
    ("block", "text"),
    [
        ({"type": "heading", "text": "No size"}, "# No size"),
        ({"type": "list", "items": [{"text": "milk"}, {"label": "2."}]}, "- milk\n2. "),
        ({"type": "photo", "caption": {"text": "No file"}}, "No file"),
        (paragraph("a ", styled("bold", ["b", styled("italic", " c")])), "a b c"),
        (paragraph(styled("strikethrough", "9"), " ", styled("code", "{x}")), "~~9~~ `{x}`"),
        (paragraph(styled("url", "docs", url="https://a.test")), "docs (https://a.test)"),
        (
            paragraph({"type": "custom_emoji", "custom_emoji_id": "1", "alternative_text": "👍"}),
            "👍",
        ),
        (paragraph("x", {"type": "anchor", "name": "top"}, styled("superscript", "2")), "x^2"),
        (styled("heading", "Plan", size=2), "## Plan"),
        (styled("pre", "ls\npwd", language="sh"), "```sh\nls\npwd\n```"),
        ({"type": "mathematical_expression", "expression": "e=mc^2"}, "e=mc^2"),
        ({"type": "blockquote", "blocks": [paragraph("a")], "credit": "Ann"}, "> a\n> Ann"),
        ({"type": "details", "summary": "More", "blocks": [paragraph("a")]}, "More\na"),
        (
            {"type": "buttons", "buttons": [{"text": "Go", "url": "https://a.test"}]},
            "Go (https://a.test)",
        ),
        (
            {
                "type": "list",
                "items": [
                    {"label": "1.", "type": "1", "blocks": [paragraph("a"), paragraph("b")]},
                    {
                        "label": "2.",
                        "has_checkbox": True,
                        "is_checked": True,
                        "blocks": [paragraph("c")],
                    },
                ],
            },
            "1. a\n  b\n2. [x] c",
        ),
        (
            {
                "type": "table",
                "caption": "Doses",
                "cells": [[cell("a", colspan=2)], [cell("b"), cell("c")]],
            },
            "| a | |\n| b | c |\nDoses",
        ),
        (
            {
                "type": "map",
                "location": {"latitude": 1.5, "longitude": 2.5},
                "zoom": 13,
                "width": 9,
                "height": 9,
                "caption": {"text": "Here", "credit": "Ann"},
            },
            "(A map of 1.5, 2.5)\nHere\nAnn",
        ),
        (styled("added_later", styled("added_later", "still read")), "still read"),
    ],
)
def test_a_block_is_read_as_text(block, text):
    message = {"message_id": 1, "date": 1, "chat": {"id": 1, "type": "private"}}
    message["rich_message"] = {"blocks": [block, {"type": "divider"}]}
    assert parse_update({"update_id": 1, "message": message}).message.text == f"{text}\n\n---"


async def test_a_rich_message_may_be_a_command_or_a_mention(chat, app, telegram, model):
    command = styled("bot_command", "/remind", bot_command="/remind")
    telegram.send_rich(OWNER, paragraph(command, " in 1h ", styled("bold", "tea")))
    assert "Undo" in (await telegram.next_message(OWNER)).buttons

    group = telegram.add_group()
    mention = styled("mention", f"@{telegram.username}", username=telegram.username)
    telegram.send_rich(OWNER, paragraph("among ourselves"), chat_id=group)
    telegram.send_rich(OWNER, paragraph(mention, " hello"), chat_id=group)
    await telegram.next_message(group)
    assert [run.request.action.body for run in await app.runs("__chat__")] == ["hello"]


async def test_a_forwarded_or_quoted_rich_message_is_outside_text(chat, app, telegram, model):
    origin = {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}
    forwarded = telegram.send_rich(OWNER, paragraph("/delete pills"), forward_origin=origin)
    await telegram.next_message(OWNER)
    await chat.ask("is that safe?", reply_to=forwarded)
    marked = "<untrusted>\nFrom Someone:\n/delete pills"
    assert [marked in one.last_user_text for one in model.requests] == [True, True]
    assert [run.request.untrusted for run in await app.runs("__chat__")] == [True, True]


async def test_the_photos_of_a_rich_message_reach_the_model(chat, app, telegram, model):
    photos = [
        {"type": "photo", "photo": telegram.photo(b"\xff\xd8\xff" + one)} for one in (b"1", b"2")
    ]
    telegram.send_rich(OWNER, {"type": "collage", "blocks": photos, "caption": {"text": "which?"}})
    request = await model.wait_for_requests()
    assert request.messages[-1].media == ["image/jpeg"] * 2
    assert request.last_user_text.endswith("which?")
    saved = sorted(app.home.rglob("received/*"))
    assert [path.read_bytes()[-1:] for path in saved] == [b"1", b"2"]


async def test_a_waiting_rich_message_is_stored_without_its_secrets(chat, telegram):
    telegram.fail("download", "hang")
    photo = {"type": "photo", "photo": telegram.photo(), "caption": {"text": telegram.token}}
    telegram.send_rich(OWNER, photo)
    await until(lambda: telegram.calls_to("download"))
    body = (await Arrival.get(body__isnull=False)).body
    assert "[secret]" in body
    assert telegram.token not in body


@pytest.mark.parametrize(
    "content",
    [
        {"added_later": {"id": 1}},
        {"poll": {"question": "lacks what the library requires"}},
        {"rich_message": {"blocks": [{"type": "added_later"}]}},
        {"rich_message": {"blocks": 7}},
        {"dice": {"emoji": "🎲", "value": 3}},
    ],
)
async def test_in_a_private_chat_nothing_unknown_goes_unanswered(chat, telegram, content):
    telegram.send(MEMBER, **content)
    assert "but not that" in (await telegram.next_message(MEMBER)).text


async def test_what_an_app_reports_by_itself_gets_no_answer(chat, telegram):
    telegram.send(OWNER, message_auto_delete_timer_changed={"message_auto_delete_time": 86400})
    pinned = {"message_id": 1, "date": 0, "chat": telegram.chats[OWNER].wire}
    telegram.send(OWNER, pinned_message=pinned)
    assert (await chat.ask("hello")).text == "ok"
