"""Reads a Telegram message: where it is, whether it is for the bot, and what it says."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from telegram import Message

from wakeful.agent.conversation.prompts import untrusted
from wakeful.bot.outbound.split import MAX_UNITS, Chunk, units, with_urls
from wakeful.core.text import cut_middle
from wakeful.scheduler.addresses import Chat

_SPLIT_UNITS = 3500  # Apps cut a long text at a line's end, some way short of the limit.
_SAME_PASTE = timedelta(seconds=3)
_QUOTE_CHARS = 2000
_COMMAND = re.compile(r"/([A-Za-z0-9_]{1,32})(@\w+)?(?:\s+|$)(.*)", re.DOTALL)


class Command(NamedTuple):
    name: str
    words: str


class Words(NamedTuple):
    text: str
    from_outside: bool = False
    """Someone other than the sender wrote part of it."""


def chat_of(message: Message) -> Chat:
    """A chain of replies has a thread id too, but only a topic's can be sent to."""
    return Chat(message.chat.id, message.message_thread_id if message.is_topic_message else None)


def is_for_bot(message: Message, username: str) -> bool:
    if not (message.text or message.effective_attachment):
        return False  # Someone joined, pinned a message or the like.
    command = None if message.forward_origin else _COMMAND.match(message.text or "")
    if command and command[2] and command[2].lower() != f"@{username}".lower():
        return False
    if not chat_of(message).is_group:
        return True
    replied = _replied_to(message)
    if replied and replied.from_user and replied.from_user.username == username:
        return True
    return bool(re.search(rf"(?i)@{username}\b", message.text or message.caption or ""))


def command_in(message: Message, text: str) -> Command | None:
    """A forwarded command is only text."""
    found = None if message.forward_origin or not message.text else _COMMAND.match(text)
    return Command(found[1].lower(), found[3].strip()) if found else None


def text_of(message: Message, username: str) -> str:
    """With the addresses of its links, and without a mention of the bot at either end."""
    entities = message.entities or message.caption_entities
    text = with_urls(Chunk(message.text or message.caption or "", entities))
    return re.sub(rf"(?i)^@{username}\b[\s,:]*|\s@{username}$", "", text)


def may_continue(message: Message) -> bool:
    """Whether it may be one of several that an app made of one paste or one album."""
    return bool(message.media_group_id) or units(message.text or "") >= _SPLIT_UNITS


def continues(earlier: Message, later: Message) -> bool:
    if not may_continue(earlier) or earlier.from_user != later.from_user:
        return False
    if earlier.media_group_id:
        return later.media_group_id == earlier.media_group_id
    is_text = later.text and not command_in(later, later.text)
    return bool(is_text) and later.date - earlier.date <= _SAME_PASTE


def joined(messages: Sequence[Message], username: str) -> str:
    """A text that was cut at the very limit may have been cut in mid-word."""
    return "".join(
        text_of(message, username) + ("" if units(message.text or "") == MAX_UNITS else "\n")
        for message in messages
    ).strip()


def quotation(message: Message, username: str) -> Words | None:
    """What it replies to, or the part of that which the sender picked."""
    replied = _replied_to(message)
    text = message.quote.text if message.quote else replied and (replied.text or replied.caption)
    if not text:
        return None
    text = cut_middle(text.strip(), _QUOTE_CHARS)
    author = replied.from_user if replied and not replied.forward_origin else None
    is_ours = author and author.username == username
    if is_ours or author == message.from_user:
        return Words("In reply to:\n" + re.sub(r"(?m)^", "> ", text))
    return Words(f"In reply to:\n{untrusted(text)}", from_outside=True)


def _replied_to(message: Message) -> Message | None:
    """In a topic, every message counts as a reply to the topic's opening."""
    replied = message.reply_to_message
    return None if replied and replied.forum_topic_created else replied
