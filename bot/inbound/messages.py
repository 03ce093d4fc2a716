"""Reads a Telegram message: where it is, whether it is for the bot, and what it says."""

import re
from collections.abc import Sequence
from datetime import timedelta
from typing import NamedTuple

from telegram import (
    ExternalReplyInfo,
    Message,
    MessageOrigin,
    MessageOriginChannel,
    MessageOriginChat,
    MessageOriginHiddenUser,
    MessageOriginUser,
)

from wakeful.bot.inbound.updates import embedded_media, is_rich
from wakeful.bot.outbound.keyboards import buttons_of
from wakeful.bot.outbound.split import MAX_UNITS, Chunk, units, with_urls
from wakeful.chat.incoming import CommandLine, Quote, read_command
from wakeful.core.text import cut_middle
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.runs.request import Attachment

_SPLIT_UNITS = 3500  # Apps cut a long text at a line's end, some way short of the limit.
_SAME_PASTE = timedelta(seconds=3)
_QUOTE_CHARS = 2000
_SERVICE_FIELDS = (
    "pinned_message",
    "message_auto_delete_timer_changed",
    "chat_background_set",
    "write_access_allowed",
    "connected_website",
    "proximity_alert_triggered",
    "forum_topic_created",
    "forum_topic_edited",
    "forum_topic_closed",
    "forum_topic_reopened",
    "checklist_tasks_done",
    "checklist_tasks_added",
    "poll_option_added",
    "poll_option_deleted",
)
"""What an app reports by itself, in a private chat or as a reply. Nobody expects an answer."""


class File(NamedTuple):
    id: str
    size: int
    name: str
    media_type: str
    is_voice_note: bool = False


class QuotedFiles(NamedTuple):
    """What came of fetching the files of the message that was replied to."""

    attachments: Sequence[Attachment] = ()
    transcript: str = ""
    problem: str = ""


def chat_of(message: Message) -> Chat:
    """A chain of replies has a thread id too, but only a topic's can be sent to."""
    return Chat(message.chat.id, message.message_thread_id if message.is_topic_message else None)


def is_for_bot(message: Message, username: str) -> bool:
    """Whatever a person sends in a private chat is, even of a kind that Telegram added later."""
    if any(getattr(message, field) is not None for field in _SERVICE_FIELDS):
        return False
    if not chat_of(message).is_group:
        return True
    command = command_in(message, message.text or "")
    if command and command.addressee and command.addressee.lower() != username.lower():
        return False
    replied = _replied_to(message)
    if replied and replied.from_user and replied.from_user.username == username:
        return True
    return bool(re.search(rf"(?i)@{username}\b", message.text or message.caption or ""))


def command_in(message: Message, text: str) -> CommandLine | None:
    """A forwarded command is only text."""
    return None if message.forward_origin or not message.text else read_command(text)


def text_of(message: Message, username: str) -> str:
    """With the addresses of its links, and without a mention of the bot at either end."""
    entities = message.entities or message.caption_entities
    text = with_urls(Chunk(message.text or message.caption or "", entities))
    return re.sub(rf"(?i)^@{username}\b[\s,:]*|\s@{username}$", "", text)


def may_continue(message: Message) -> bool:
    """Whether it may be one of several that an app made of one paste or one album."""
    is_long = units(message.text or "") >= _SPLIT_UNITS and not is_rich(message)
    return bool(message.media_group_id) or is_long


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


def files_in(message: Message | ExternalReplyInfo) -> list[File]:
    if isinstance(message, Message) and is_rich(message):
        return [file for media in embedded_media(message) for file in files_in(media)]
    if message.photo:
        largest = message.photo[-1]
        return [File(largest.file_id, largest.file_size or 0, "photo.jpg", "image/jpeg")]
    if voice := message.voice:
        size = voice.file_size or 0
        return [File(voice.file_id, size, "voice.ogg", "audio/ogg", is_voice_note=True)]
    if note := message.video_note:
        return [File(note.file_id, note.file_size or 0, "video.mp4", "video/mp4")]
    if file := message.document or message.audio or message.video:
        media_type = file.mime_type or "application/octet-stream"
        return [File(file.file_id, file.file_size or 0, file.file_name or "file", media_type)]
    return []


def quoted_files(message: Message) -> list[File]:
    """Those of what it replies to, here or in another chat. A command has no use for them."""
    replied = _replied_to(message) or message.external_reply
    return files_in(replied) if replied and not command_in(message, message.text or "") else []


def quotation(message: Message, username: str, files: QuotedFiles) -> Quote | None:
    """What it replies to, or the part of that which the sender picked."""
    replied = _replied_to(message)
    words = text_of(replied, username) if replied else ""
    if message.quote:
        words = message.quote.text
    lines = [_describe(replied or message.external_reply), words, files.transcript]
    text = cut_middle("\n".join(filter(None, lines)).strip(), _QUOTE_CHARS)
    if not text:
        return None
    author = replied.from_user if replied and not replied.forward_origin else None
    is_ours = bool(author and author.username == username)
    from_outside = not (is_ours or (author and author == message.from_user))
    return Quote(
        text,
        from_outside=from_outside,
        is_ours=is_ours,
        author=author.full_name if author else name_in(_origin_of_quote(message)),
        problem=files.problem,
        attachments=files.attachments,
        buttons=buttons_of(replied.reply_markup) if replied and not from_outside else [],
    )


def name_in(origin: MessageOrigin | None) -> str | None:
    """Who first sent a message that was forwarded, or quoted from another chat."""
    match origin:
        case MessageOriginUser():
            return origin.sender_user.full_name
        case MessageOriginHiddenUser():
            return origin.sender_user_name
        case MessageOriginChat():
            return origin.sender_chat.title
        case MessageOriginChannel():
            return origin.chat.title
    return None


def _origin_of_quote(message: Message) -> MessageOrigin | None:
    if replied := _replied_to(message):
        return replied.forward_origin
    return message.external_reply.origin if message.external_reply else None


def _describe(message: Message | ExternalReplyInfo | None) -> str:
    """What it holds besides text."""
    if message is None:
        return ""
    if files := files_in(message):
        return f"({', '.join(file.name for file in files)})"
    if place := message.location:
        venue = f"{message.venue.title}, {message.venue.address}, " if message.venue else ""
        return f"(A location: {venue}{place.latitude}, {place.longitude})"
    if contact := message.contact:
        name = f"{contact.first_name} {contact.last_name or ''}".strip()
        return f"(A contact: {name}, {contact.phone_number})"
    if poll := message.poll:
        return f"(A poll: {poll.question} {' / '.join(option.text for option in poll.options)})"
    if checklist := message.checklist:
        tasks = " / ".join(task.text for task in checklist.tasks)
        return f"(A checklist: {checklist.title}: {tasks})"
    return f"(A sticker: {message.sticker.emoji or 'no emoji'})" if message.sticker else ""


def _replied_to(message: Message) -> Message | None:
    """In a topic, every message counts as a reply to the topic's opening."""
    replied = message.reply_to_message
    return None if replied and replied.forum_topic_created else replied
