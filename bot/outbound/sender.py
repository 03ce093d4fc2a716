"""Puts a delivery into a Telegram chat. Order and retries are the dispatcher's business."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from telegram import LinkPreviewOptions

from wakeful.bot.api import BotApi
from wakeful.bot.errors import BadFormattingError, ChatMovedError, TopicGoneError
from wakeful.bot.invites import create_member_link
from wakeful.bot.outbound.keyboards import keyboard
from wakeful.bot.outbound.rate_limit import RateLimiter
from wakeful.bot.outbound.split import MAX_UNITS, Chunk, headed, render, units, with_urls
from wakeful.chat.members import INVITATION_KEY
from wakeful.core.context import Context
from wakeful.core.errors import PermanentError
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs.authors import Authors
from wakeful.scheduler.outbox.buttons import Button
from wakeful.scheduler.outbox.service import OutageError, Outbox
from wakeful.scheduler.tables import Delivery
from wakeful.scheduler.workers.dispatcher import Progress

MAX_CAPTION_UNITS = 1024
MAX_PHOTO_BYTES = 10 * 1024 * 1024
_PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp")  # As a photo, a GIF would stop moving.
_RENDERED_IN_THE_LOOP = 4000
_UPLOAD_SECS = 120
# For a preview Telegram fetches the link, and a model can be talked into hiding data in one.
_NO_PREVIEW = LinkPreviewOptions(is_disabled=True)


class _Part(NamedTuple):
    """One message. With a file, the chunk is its caption."""

    chunk: Chunk
    file: Path | None = None
    buttons: Sequence[Button] = ()


class Sender:
    def __init__(
        self,
        context: Context,
        outbox: Outbox,
        authors: Authors,
        client: BotApi,
        limiter: RateLimiter,
    ) -> None:
        self._outbox = outbox
        self._authors = authors
        self._context = context
        self._client = client
        self._limiter = limiter

    async def send(self, delivery: Delivery, progress: Progress) -> None:
        chat = delivery.destination.chat
        if chat is None:
            raise PermanentError(f"{delivery.destination} is not a Telegram chat.")
        parts = await self._parts(delivery)
        for index in range(delivery.parts_sent, len(parts)):
            chat = await self._place(chat, parts[index])
            if index + 1 < len(parts):
                await progress(index + 1)

    async def send_now(self, chat: Chat, text: str) -> None:
        """One attempt at a short text, for what cannot or should not go through the outbox."""
        await self._post(chat, _Part(Chunk(self._context.secrets.mask(text))))

    async def edit(
        self, chat: Chat, message_id: int, chunk: Chunk | None, buttons: Sequence[Button]
    ) -> None:
        """Replace a message's buttons and, given a chunk, its text."""
        if await self.is_held(chat):
            return
        await self._limiter.wait_for_turn(chat.id)
        async with self._client.calling() as bot:
            markup = keyboard(buttons)
            if chunk is None:
                await bot.edit_message_reply_markup(chat.id, message_id, reply_markup=markup)
            else:
                await bot.edit_message_text(
                    chunk.text,
                    chat.id,
                    message_id,
                    entities=chunk.entities,
                    reply_markup=markup,
                    link_preview_options=_NO_PREVIEW,
                )

    async def is_held(self, chat: Chat) -> bool:
        """Whether a delivery is waiting out a rate limit or an outage, as all else then should."""
        return await self._outbox.is_held(chat.destination)

    async def _parts(self, delivery: Delivery) -> list[_Part]:
        text = delivery.text
        if delivery.key and delivery.key.startswith(INVITATION_KEY):
            number = delivery.key.removeprefix(INVITATION_KEY)
            invitation = int(number) if number.isdigit() else None  # Version 0.1 had no numbers.
            username = await self._client.username()
            text += f"\n{await create_member_link(self._context, username, invitation)}"
        style: dict[str, Any] = {"markdown": delivery.markdown, "title": delivery.title}
        if delivery.markdown or len(text) > _RENDERED_IN_THE_LOOP:
            chunks = await asyncio.to_thread(render, text, **style)
        else:
            chunks = render(text, **style)
        parts = [_Part(chunk) for chunk in chunks]
        if delivery.file:
            is_caption = len(chunks) == 1 and units(chunks[0].text) <= MAX_CAPTION_UNITS
            caption = parts.pop().chunk if is_caption else Chunk("")
            parts.insert(0, _Part(caption, self._context.home.path / delivery.file))
        if parts:
            parts[-1] = parts[-1]._replace(buttons=delivery.buttons)
        return parts

    async def _place(self, chat: Chat, part: _Part) -> Chat:
        """Get one part across, and return where it went."""
        try:
            await self._post(chat, part)
        except OutageError:
            self._limiter.forget_turn(chat.id)
            raise
        except ChatMovedError as moved:
            await self._authors.follow_chat(chat, Chat(moved.new_chat_id))
            return await self._place(Chat(moved.new_chat_id), part)
        except TopicGoneError as gone:
            if chat.topic is None:
                raise
            return await self._place_all(Chat(chat.id), _noted(part, f"{gone} So this comes here."))
        except BadFormattingError:
            if not part.chunk.entities:
                raise
            return await self._place_all(chat, _plain(part))
        return chat

    async def _place_all(self, chat: Chat, parts: list[_Part]) -> Chat:
        for part in parts:
            chat = await self._place(chat, part)
        return chat

    async def _post(self, chat: Chat, part: _Part) -> None:
        await self._limiter.wait_for_turn(chat.id)
        if part.file:
            await self._upload(chat, part, part.file)
            return
        async with self._client.calling() as bot:
            await bot.send_message(
                chat.id,
                part.chunk.text,
                entities=part.chunk.entities,
                link_preview_options=_NO_PREVIEW,
                message_thread_id=chat.topic,
                reply_markup=keyboard(part.buttons),
            )

    async def _upload(self, chat: Chat, part: _Part, file: Path) -> None:
        """Send an image as a photo, and anything else, or a refused photo, as a document.

        Telegram is left to judge a photo's format and sides, and whether the group allows photos.
        """
        try:
            content = await asyncio.to_thread(file.read_bytes)
        except OSError as error:
            raise PermanentError(f"{file.name} cannot be read: {error.strerror}.") from None
        options: dict[str, Any] = {
            "caption": part.chunk.text,
            "caption_entities": part.chunk.entities,
            "filename": file.name,
            "message_thread_id": chat.topic,
            "reply_markup": keyboard(part.buttons),
            "read_timeout": _UPLOAD_SECS,
        }
        if file.suffix.lower() in _PHOTO_SUFFIXES and len(content) <= MAX_PHOTO_BYTES:
            try:
                async with self._client.calling_at_length() as bot:
                    await bot.send_photo(chat.id, content, **options)
            except (BadFormattingError, ChatMovedError, TopicGoneError):
                raise
            except PermanentError:
                await self._limiter.wait_for_turn(chat.id)
            else:
                return
        async with self._client.calling_at_length() as bot:
            await bot.send_document(chat.id, content, **options)


def _noted(part: _Part, note: str) -> list[_Part]:
    chunk = headed(part.chunk, note)
    if part.file or units(chunk.text) > MAX_UNITS:
        return [_Part(Chunk(note)), part]
    return [part._replace(chunk=chunk)]


def _plain(part: _Part) -> list[_Part]:
    parts = [_Part(chunk) for chunk in render(with_urls(part.chunk), markdown=False)]
    if part.file:
        parts.insert(0, _Part(Chunk(""), part.file))
    return [*parts[:-1], parts[-1]._replace(buttons=part.buttons)]
