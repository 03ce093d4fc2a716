"""Saves the files that people send into their workspace, and turns voice notes into text."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from telegram import Message

from wakeful.agent.agent import Agent
from wakeful.agent.llm.models import NO_TRANSCRIPTION
from wakeful.bot.api import BotApi
from wakeful.core.context import Context
from wakeful.core.errors import PermanentError, TransientError, UserError
from wakeful.core.users import Person
from wakeful.scheduler.runs.request import Attachment

MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024  # Telegram gives bots no more.
FOLDER = "received"
_MOST_DOWNLOADS = 4
_RETRY_SECS = (1, 5, 15)
_TRANSCRIPTION_SECS = 120
_NAME_BYTES = 120


class File(NamedTuple):
    id: str
    size: int
    name: str
    media_type: str


class Downloaded(NamedTuple):
    attachments: Sequence[Attachment] = ()
    transcript: str = ""


def file_in(message: Message) -> File | None:
    if message.photo:
        largest = message.photo[-1]
        return File(largest.file_id, largest.file_size or 0, "photo.jpg", "image/jpeg")
    if voice := message.voice:
        return File(voice.file_id, voice.file_size or 0, "voice.ogg", "audio/ogg")
    if file := message.document or message.audio or message.video:
        media_type = file.mime_type or "application/octet-stream"
        return File(file.file_id, file.file_size or 0, file.file_name or "file", media_type)
    return None


class Downloads:
    def __init__(self, context: Context, agent: Agent, client: BotApi) -> None:
        self._context = context
        self._agent = agent
        self._client = client
        self._downloads = asyncio.Semaphore(_MOST_DOWNLOADS)

    async def fetch(self, messages: Sequence[Message]) -> Downloaded:
        attachments = []
        for message in messages:
            file = file_in(message)
            person = message.from_user and self._context.people.find(message.from_user.id)
            if file and person and message.voice:
                return Downloaded(transcript=await self._transcribe(file, person))
            if file and person:
                name = f"{message.date:%Y-%m-%d-%H%M%S}-{message.id}-{_safe(file.name)}"
                path = await asyncio.to_thread(self._save, person, name, await self._download(file))
                attachments.append(Attachment(path=str(path), media_type=file.media_type))
        return Downloaded(attachments)

    async def _transcribe(self, file: File, person: Person) -> str:
        models = self._agent.models
        if not models.can_transcribe:
            how = NO_TRANSCRIPTION if person.is_owner else "Voice notes are not set up."
            raise UserError(f"{how} For now, please type it.")
        audio = await self._download(file)
        try:
            async with self._context.clock.timeout(_TRANSCRIPTION_SECS):
                text = await models.transcribe(audio, file.name)
        except (TransientError, PermanentError, TimeoutError) as error:
            cause = str(error) or "It took too long."
            raise UserError(f"I could not transcribe that. {cause} Please type it.") from None
        if not text.strip():
            raise UserError("I heard no words in that. Please try again, or type it.")
        return text.strip()

    async def _download(self, file: File) -> bytes:
        if file.size > MAX_DOWNLOAD_BYTES:
            raise UserError("Telegram lets me fetch files of up to 20 MB. Send a smaller one.")
        for pause in (0, *_RETRY_SECS):
            await self._context.clock.sleep(pause)
            try:
                async with self._downloads, self._client.calling_at_length() as bot:
                    return bytes(await (await bot.get_file(file.id)).download_as_bytearray())
            except TransientError:
                continue
            except PermanentError:
                break
        raise UserError("I could not fetch that file from Telegram. Please send it again.")

    def _save(self, person: Person, name: str, content: bytes) -> Path:
        rights = self._agent.rights
        try:
            path, _ = rights.locate(f"{FOLDER}/{name}", person, rights.workspace(person))
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(content)
        except OSError as error:
            raise UserError(f"I could not save that file: {error.strerror}.") from None
        return path


def _safe(name: str) -> str:
    """The end of a long name is kept, since it holds the extension."""
    plain = re.sub(r"[^\w.-]+", "_", name)
    return plain.encode()[-_NAME_BYTES:].decode(errors="ignore").strip("._") or "file"
