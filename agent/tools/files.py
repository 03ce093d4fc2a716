"""The tools that read, write and send single files."""

import asyncio
import re
from collections.abc import Collection
from functools import partial
from hashlib import sha256
from itertools import islice
from pathlib import Path
from uuid import uuid4

from pydantic import Field

from wakeful.agent.conversation.attachments import LARGEST_SHOWN, media_type_of
from wakeful.agent.conversation.tokens import tokens_of
from wakeful.agent.details import ShownFile
from wakeful.agent.file_rights import FileRights, Kind
from wakeful.agent.llm.messages import PDF
from wakeful.agent.memory import read_or_explain
from wakeful.agent.sources.pdf import read_pdf
from wakeful.agent.tools.tool import LONGEST_RESULT, Call, ToolFamily, tool
from wakeful.agent.trust.files import (
    any_dictated,
    is_from_others,
    may_be_dictated,
    may_be_run,
    record_writer,
)
from wakeful.agent.turn import Turn
from wakeful.agent.workspaces.quota import Quota
from wakeful.core.context import Context
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.files import read_bytes, read_text
from wakeful.core.validation import StrictModel
from wakeful.core.versions import overwrite
from wakeful.scheduler.outbox.service import Outbox

LARGEST_READ_BYTES = 20_000_000
LARGEST_SENT_BYTES = 50_000_000
_PAGE_CHARS = LONGEST_RESULT - 200
_PRIVATE = (Kind.OWN_MEMORY, Kind.OWN_HEARTBEAT)
_FOR_THE_OWNER = re.compile(r"---\n(?:(?!---).*\n)*?deliver: *owner *\n")
_NOT_FOR_ALL = re.compile(r"^\W{0,9}deliver\W{0,9}:(?!\W{0,9}all\b)", re.IGNORECASE | re.MULTILINE)
"""However it is spelled. The pattern above spares a question, so it takes only the plain form."""
_OTHER_IMAGES = (".avif", ".bmp", ".heic", ".heif", ".tif", ".tiff")


class ReadArguments(StrictModel):
    path: str
    offset: int = Field(1, ge=0, description="first line")


class WriteArguments(StrictModel):
    path: str
    content: str


class EditArguments(StrictModel):
    path: str
    old: str = Field(min_length=1)
    new: str


class SendArguments(StrictModel):
    path: str
    caption: str = Field("", max_length=500)


class FileTools(ToolFamily):
    def __init__(self, context: Context, rights: FileRights, quota: Quota, outbox: Outbox) -> None:
        self._context = context
        self._home = context.home
        self._mask = context.secrets.mask
        self._rights = rights
        self._quota = quota
        self._outbox = outbox

    @tool(
        "Read",
        "Read a text, image or PDF in the workspace, or USER.md, SOUL.md, BOOT.md, HEARTBEAT.md.",
        essential=True,
    )
    async def _read(self, call: Call, arguments: ReadArguments) -> str:
        path, kind = self._readable(call, arguments.path)
        text = await self._content(call, path, arguments)
        if kind == Kind.OWN_HEARTBEAT:
            return f"{text}\n{_heartbeat_note(call.turn)}".strip()
        return await as_read(call, text, [path])

    async def _content(self, call: Call, path: Path, arguments: ReadArguments) -> str:
        if not path.exists():
            return ""
        media_type = await asyncio.to_thread(media_type_of, path)
        if media_type is None:
            text = await asyncio.to_thread(_read_plain, path)
        else:
            content = await asyncio.to_thread(_read_media, path, media_type)
            text = await read_pdf(content) if media_type == PDF else ""
            if not text:
                digest = (await asyncio.to_thread(sha256, content)).hexdigest()
                call.shown = ShownFile(path=str(path), media_type=media_type, sha256=digest)
                what = "a PDF with pictures and no text" if media_type == PDF else "an image"
                return f"{arguments.path} is {what}."
        text = self._mask(text)  # Before paging, which could cut a secret in two.
        first = max(arguments.offset, 1)
        return await asyncio.to_thread(_page, text, first, call.turn.result_tokens)

    @tool("Write", "Create or replace a file.", essential=True)
    async def _write(self, call: Call, arguments: WriteArguments) -> str:
        text = arguments.content
        path, kind = self._writable(call, arguments.path, text, change=text)
        await self._save(call.turn, path, kind, text, written=text)
        note = _heartbeat_note(call.turn) if kind == Kind.OWN_HEARTBEAT else ""
        return f"Wrote {arguments.path}. {note}".rstrip()

    @tool("Edit", "Replace one exact, unique text.")
    async def _edit(self, call: Call, arguments: EditArguments) -> str:
        path, kind = self._readable(call, arguments.path)
        if kind == Kind.OWN_HEARTBEAT and not path.exists():
            raise UserError(f"It is empty, so use Write. {_heartbeat_note(call.turn)}")
        text = await asyncio.to_thread(read_text, path, LARGEST_READ_BYTES, follow_links=False)
        if (found := text.count(arguments.old)) != 1:
            raise UserError(f"`old` must occur exactly once in the file; it occurs {found} times.")
        text = text.replace(arguments.old, arguments.new)
        self._writable(call, arguments.path, text, change=f"{arguments.old}\n→\n{arguments.new}")
        if b"\r\n" in await asyncio.to_thread(
            read_bytes, path, LARGEST_READ_BYTES, follow_links=False
        ):
            text = text.replace("\n", "\r\n")
        await self._save(call.turn, path, kind, text, written=arguments.new)
        return f"Edited {arguments.path}."

    @tool("SendFile", "Send the user a file.")
    async def _send(self, call: Call, arguments: SendArguments) -> str:
        path, _ = self._readable(call, arguments.path)
        chats = [place for place in call.turn.destinations if place.chat]
        if not chats:
            raise UserError(f"There is no chat to send to. Tell the user that it is at {path}.")
        if not 0 < path.stat().st_size <= LARGEST_SENT_BYTES:
            raise UserError(f"Only a file of 1 to {LARGEST_SENT_BYTES:,} bytes can be sent.")
        # A copy, since it may wait for Telegram while the original changes.
        copy = self._home.outgoing / uuid4().hex / path.name
        await asyncio.to_thread(self._copy_if_harmless, path, copy)
        run = call.turn.run
        draft = partial(self._outbox.draft, run_id=run.id, job_id=run.reports_for)
        file = str(copy.relative_to(self._home.path))
        await self._outbox.add([draft(chat, arguments.caption, file=file) for chat in chats])
        return f"{path.name} is on its way."

    async def _save(self, turn: Turn, path: Path, kind: Kind, text: str, *, written: str) -> None:
        """`written` is the part of the text that the model gave."""
        context = self._context
        if kind != Kind.WORK:
            await self._quota.require_room(path, len(text.encode()))
            await asyncio.to_thread(
                overwrite, self._home, path, text, context.clock.now(), follow_links=False
            )
            return
        is_dictated = may_be_dictated(written, f"{path}\n{text}", turn)
        if is_dictated:
            await record_writer(context.db, path, dictated=True)
        await self._quota.write(path, text.encode())
        if written == text and not is_dictated:
            await record_writer(context.db, path, dictated=False)

    def _copy_if_harmless(self, path: Path, copy: Path) -> None:
        content = read_bytes(path, LARGEST_SENT_BYTES, follow_links=False)
        if self._mask(text := content.decode(errors="replace")) != text:
            raise NotAllowedError(f"Refused: {path.name} holds a secret.")
        copy.parent.mkdir(parents=True)
        copy.write_bytes(content)

    def _readable(self, call: Call, name: str) -> tuple[Path, Kind]:
        turn = call.turn
        path, kind = self._rights.find(name, turn)
        is_home_job = kind == Kind.JOB_FILE and not path.is_relative_to(turn.workspace)
        if not turn.private and (kind in _PRIVATE or is_home_job or _is_unshared(path, kind)):
            raise NotAllowedError(f"Refused: {name} is private, and this result goes to others.")
        if turn.confined and not path.is_relative_to(turn.workspace):
            raise NotAllowedError("Refused: this run may read only its workspace.")
        if path.is_dir():
            raise UserError(f"{name} is a folder. Glob lists its files.")
        if not path.is_file() and kind != Kind.OWN_HEARTBEAT:
            raise UserError(f"There is no file {name}.")
        return path, kind

    def _writable(self, call: Call, name: str, text: str, *, change: str) -> tuple[Path, Kind]:
        turn = call.turn
        path, kind = self._rights.find(name, turn)
        if kind == Kind.SHARED_MEMORY and not turn.person.is_owner:
            raise NotAllowedError("Refused: only the owner may change the shared memory.")
        if kind in _PRIVATE and not turn.private:
            raise NotAllowedError(f"Refused: {name} is private. Remember can add to memory.")
        if kind in (Kind.PERSONA, Kind.LIFECYCLE, Kind.OWN_HEARTBEAT, Kind.JOB_FILE):
            call.require_attended(f"change {path.name}")
        if kind == Kind.JOB_FILE:  # It could name a command, which would run unasked.
            call.confirm(f"Write the job file {path}?\n{change}")
        elif kind != Kind.WORK or may_be_run(path, turn.workspace):
            question = f"Change {path.name}?\n{change}"
            call.confirm_if_shared(question, self._context.people, self._reached_by(kind, text))
            call.confirm_if_untrusted(question)
        if path.is_dir():
            raise UserError(f"{name} is a folder.")
        if in_the_way := next(filter(Path.is_file, path.parents), None):
            raise UserError(f"{in_the_way.name} is a file, so nothing can be put inside it.")
        return path, kind

    def _reached_by(self, kind: Kind, text: str) -> list[int]:
        """Whose conversations or messages a file with this text has a part in."""
        people = self._context.people
        if kind == Kind.LIFECYCLE and not _FOR_THE_OWNER.match(text):
            return people.everyone()
        return people.allowed_ids if kind in (Kind.SHARED_MEMORY, Kind.PERSONA) else []


def _is_unshared(path: Path, kind: Kind) -> bool:
    """A lifecycle prompt whose results the owner keeps to themselves."""
    return kind == Kind.LIFECYCLE and bool(_NOT_FOR_ALL.search(read_or_explain(path)))


def _heartbeat_note(turn: Turn) -> str:
    shared = " The one for everyone is ../HEARTBEAT.md." if turn.person.is_owner else ""
    return f"[This checklist is the user's own.{shared}]"


async def as_read(call: Call, text: str, paths: Collection[Path]) -> str:
    """A result that draws on these files, marked if any of them is outside text."""
    call.is_echo = await any_dictated(paths)
    if call.is_echo or any(is_from_others(path, call.turn) for path in paths):
        return call.quote_outside(text)
    return text


def _read_plain(path: Path) -> str:
    if path.suffix.lower() in _OTHER_IMAGES:
        raise UserError(f"{path.name} cannot be shown. Convert it to PNG, JPEG, GIF or WebP.")
    text = read_text(path, LARGEST_READ_BYTES, follow_links=False)
    if "\0" in text:
        raise UserError(f"{path.name} is not a text file.")
    return text


def _read_media(path: Path, media_type: str) -> bytes:
    most = LARGEST_SHOWN[media_type]
    if path.stat().st_size > most:
        raise UserError(f"{path.name} is larger than the limit of {most:,} bytes. Make it smaller.")
    return read_bytes(path, most, follow_links=False)


def _page(text: str, first: int, tokens: int) -> str:
    # A line that could be longer than a page counts as several, so that an offset reaches it all.
    longest = min(_PAGE_CHARS - 1, tokens if text.isascii() else tokens // 2)
    pieces = re.finditer(rf".{{1,{longest}}}\n?|\n", text)
    page = ""
    for number, line in enumerate(islice(pieces, min(first - 1, len(text)), None), first):
        tokens -= tokens_of(line[0])
        if page and (tokens < 0 or len(page) + len(line[0]) > _PAGE_CHARS):
            return page.removesuffix("\n") + f"\n[More follows: use offset {number}.]"
        page += line[0]
    return page
