"""Shows the model images and PDFs: those that came with a message, and those that it read."""

import asyncio
import base64
import re
from collections.abc import Callable, Sequence
from hashlib import sha256
from pathlib import Path

from wakeful.agent.details import ShownFile
from wakeful.agent.llm.messages import PDF, Media
from wakeful.agent.llm.tidy import text_of_pdf
from wakeful.core.files import open_file, read_bytes
from wakeful.scheduler.runs.request import Attachment

_SIGNATURES = {
    "image/jpeg": rb"\xff\xd8\xff",
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
    PDF: rb"%PDF-\d",
}
LARGEST_SHOWN = dict.fromkeys(_SIGNATURES, 3_700_000) | {PDF: 20_000_000}
"""In bytes: the smallest limits among the providers, allowing for base64."""


def media_type_of(path: Path) -> str | None:
    """Its type, if a model can look at it. Providers go by the content, whatever the name says."""
    with open_file(path, follow_links=False) as file:
        start = file.read(16)
    for media_type, signature in _SIGNATURES.items():
        if re.match(signature, start, re.DOTALL):
            return media_type
    return None


class TurnFiles:
    """Reads each of a turn's files once. The model's other files, it reads by tool."""

    def __init__(self, attachments: Sequence[Attachment], mask: Callable[[str], str]) -> None:
        self._attachments = attachments
        self._mask = mask
        self._attached: list[Media | str] | None = None
        self._shown: dict[ShownFile, Media | None] = {}

    async def attached(self) -> list[Media | str]:
        """Each image and PDF of the message, or a note on why it cannot be shown."""
        if self._attached is None:
            self._attached = [
                await asyncio.to_thread(_load_attachment, attachment)
                for attachment in self._attachments
                if attachment.media_type in LARGEST_SHOWN
            ]
        return self._attached

    async def shown(self, file: ShownFile) -> Media | None:
        """None if the file is no longer what the tool read."""
        if file not in self._shown:
            self._shown[file] = await asyncio.to_thread(_load_shown, file)
        return self._shown[file]

    async def text_of(self, pdf: Media) -> str:
        return self._mask(await text_of_pdf(pdf))


def _load_attachment(attachment: Attachment) -> Media | str:
    path = Path(attachment.path)
    if path.is_symlink() or not path.is_file() or not path.stat().st_size:
        return f"[{path.name} is not shown: it is gone or empty.]"
    media_type = media_type_of(path) or attachment.media_type
    if path.stat().st_size > LARGEST_SHOWN[media_type]:
        return f"[{path.name} is not shown: it has over {LARGEST_SHOWN[media_type]:,} bytes.]"
    return _media(path, media_type, read_bytes(path, LARGEST_SHOWN[media_type], follow_links=False))


def _load_shown(file: ShownFile) -> Media | None:
    path = Path(file.path)
    if not path.is_file() or path.stat().st_size > LARGEST_SHOWN[file.media_type]:
        return None
    content = path.read_bytes()
    is_same = sha256(content).hexdigest() == file.sha256
    return _media(path, file.media_type, content) if is_same else None


def _media(path: Path, media_type: str, content: bytes) -> Media:
    return Media(name=path.name, media_type=media_type, base64=base64.b64encode(content).decode())
