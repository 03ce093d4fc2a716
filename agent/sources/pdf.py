"""The text of a PDF. It is read in a process of its own, which can be limited and stopped."""

import asyncio
import sys
import time
from hashlib import sha256
from io import BytesIO

from wakeful.agent.sources.isolation import limit_this_process, run_isolated
from wakeful.core.errors import UserError

READING_SECS = 20
"""Of CPU time. The text then ends with a note on the pages that were not reached."""
_CPU_SECS = 30
_LOCKED = 3
_KEPT = 8
_latest: dict[bytes, tuple[int, str]] = {}
"""Exit codes and texts by digest, since a turn asks for the same PDF at each step."""


async def read_pdf(content: bytes) -> str:
    """Empty if it has only pictures, as a scan does. Raises `UserError` if it cannot be read."""
    digest = (await asyncio.to_thread(sha256, content)).digest()
    if digest not in _latest:
        _latest[digest] = await run_isolated(__name__, content)
    exit_code, text = _latest[digest]
    if len(_latest) > _KEPT:
        del _latest[next(iter(_latest))]
    if exit_code == _LOCKED:
        raise UserError("The PDF is locked with a password. Send a copy without one.")
    if exit_code:
        raise UserError("The PDF is damaged, or too complex to read.")
    return text


def _text_of(content: bytes) -> str:
    from pypdf import PdfReader

    pages, parts, has_text = PdfReader(BytesIO(content)).pages, [], False
    for number, page in enumerate(pages, 1):
        if time.process_time() > READING_SECS:
            parts.append(f"[Pages {number} to {len(pages)} were not read: it took too long.]")
            break
        text = page.extract_text().replace("\0", "").strip()
        has_text = has_text or bool(text)
        parts.append(f"[Page {number}]\n{text or '(no text)'}")
    return "\n".join(parts) if has_text else ""


def _main() -> int:
    from pypdf.errors import FileNotDecryptedError

    limit_this_process(cpu_secs=_CPU_SECS)
    try:
        text = _text_of(sys.stdin.buffer.read())
    except FileNotDecryptedError:
        return _LOCKED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
