"""Saves the files that people send into a workspace, and turns voice notes into text."""

import asyncio
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from telegram import Message

from wakeful.agent.agent import Agent
from wakeful.agent.llm.models import NO_TRANSCRIPTION
from wakeful.agent.trust.files import RECEIVED
from wakeful.bot.api import BotApi
from wakeful.bot.inbound.messages import File, QuotedFiles, chat_of, files_in, quoted_files
from wakeful.core.context import Context
from wakeful.core.errors import PermanentError, TransientError, UserError
from wakeful.core.users import Person
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.runs.request import Attachment

MAX_DOWNLOAD_BYTES = 20 * 1024 * 1024  # Telegram gives bots no more.
_MOST_DOWNLOADS = 4
_RETRY_SECS = (1, 5, 15)
_TRANSCRIPTION_SECS = 120
_NAME_BYTES = 120


class Downloaded(NamedTuple):
    attachments: Sequence[Attachment] = ()
    transcript: str = ""
    quoted: QuotedFiles = QuotedFiles()


class Downloads:
    def __init__(self, context: Context, agent: Agent, client: BotApi) -> None:
        self._context = context
        self._agent = agent
        self._client = client
        self._downloads = asyncio.Semaphore(_MOST_DOWNLOADS)

    async def fetch(self, parts: Sequence[Message]) -> Downloaded:
        """The files of one message, as the app cut it up, and of what it replies to."""
        first = parts[0]
        person = self._context.people.find(first.from_user.id) if first.from_user else None
        if person is None:
            return Downloaded()
        files = [file for part in parts for file in files_in(part)]
        attachments, transcript = await self._fetch(files, person, first)
        return Downloaded(attachments, transcript, await self._fetch_quoted(first, person))

    async def _fetch_quoted(self, message: Message, person: Person) -> QuotedFiles:
        """The reply is answered even if they cannot be had, since it may not need them."""
        if self._agent.models.default_name is None:
            return QuotedFiles()
        try:
            fetched = await self._fetch(quoted_files(message), person, message, "-re")
        except UserError as error:
            return QuotedFiles(problem=str(error))
        return QuotedFiles(*fetched)

    async def _fetch(
        self, files: Sequence[File], person: Person, message: Message, suffix: str = ""
    ) -> tuple[list[Attachment], str]:
        """The saved files, or the words of a voice note, which always comes alone."""
        attachments = []
        for number, file in enumerate(files, start=1):
            if file.is_voice_note:
                return [], await self._transcribe(file, person)
            name = f"{_prefix(message)}{suffix}-{number}-{_safe(file.name)}"
            content = await self._download(file)
            path = await self._save(person, chat_of(message), name, content)
            attachments.append(Attachment(path=str(path), media_type=file.media_type))
        return attachments, ""

    async def _transcribe(self, file: File, person: Person) -> str:
        models = self._agent.models
        if not models.can_transcribe:
            how = NO_TRANSCRIPTION if person.is_owner else "Voice notes are not set up."
            raise UserError(f"{how} For now, please type it.")
        audio = await self._download(file)
        try:
            await self._agent.budget.require_room_to_chat(person)
        except PermanentError as error:
            raise UserError(str(error)) from None
        try:
            async with self._context.clock.timeout(_TRANSCRIPTION_SECS):
                text = await models.transcribe(audio, file.name)
        except (TransientError, PermanentError, TimeoutError) as error:
            cause = str(error) or "It took too long."
            raise UserError(f"I could not transcribe that. {cause} Please type it.") from None
        await self._agent.budget.charge_transcription(person, audio, text)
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

    async def _save(self, person: Person, chat: Chat, name: str, content: bytes) -> Path:
        rights = self._agent.rights
        try:
            workspace = rights.group_workspace(chat) if chat.is_group else rights.workspace(person)
            path, _ = rights.locate(f"{RECEIVED}/{name}", person, workspace)
            await self._agent.quota.write(path, content)
        except OSError as error:
            raise UserError(f"I could not save that file: {error.strerror}.") from None
        return path


def _prefix(message: Message) -> str:
    return f"{message.date:%Y-%m-%d-%H%M%S}-{message.id}"


def _safe(name: str) -> str:
    """The end of a long name is kept, since it holds the extension."""
    plain = re.sub(r"[^\w.-]+", "_", name)
    return plain.encode()[-_NAME_BYTES:].decode(errors="ignore").strip("._") or "file"
