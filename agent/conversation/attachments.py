"""Shows the model the images and PDFs that came with a message. It reads other files by tool."""

import base64
from collections.abc import Iterable
from pathlib import Path

from wakeful.agent.llm.messages import Media
from wakeful.scheduler.runs.request import Attachment

# The smallest limits among the providers, allowing for base64.
_LARGEST = {
    **dict.fromkeys(("image/jpeg", "image/png", "image/gif", "image/webp"), 3_700_000),
    "application/pdf": 20_000_000,
}


def load_media(attachments: Iterable[Attachment]) -> tuple[Media, ...]:
    media = []
    for attachment in attachments:
        path = Path(attachment.path)
        if path.is_file() and 0 < path.stat().st_size <= _LARGEST.get(attachment.media_type, 0):
            content = base64.b64encode(path.read_bytes()).decode()
            media.append(Media(name=path.name, media_type=attachment.media_type, base64=content))
    return tuple(media)
