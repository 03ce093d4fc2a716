"""The text of a PDF. It is read in a process of its own, which can be limited and stopped."""

import asyncio
import resource
import sys
import time
from contextlib import suppress
from hashlib import sha256
from io import BytesIO

from wakeful.core.errors import UserError

READING_SECS = 20
"""Of CPU time. The text then ends with a note on the pages that were not reached."""
_LIMITS = {resource.RLIMIT_CPU: 30, resource.RLIMIT_AS: 2**30, resource.RLIMIT_CORE: 0}
_LOCKED = 3
_KEPT = 8
_latest: dict[bytes, tuple[int | None, str]] = {}
"""Exit codes and texts by digest, since a turn asks for the same PDF at each step."""


async def read_pdf(content: bytes) -> str:
    """Empty if it has only pictures, as a scan does. Raises `UserError` if it cannot be read."""
    digest = (await asyncio.to_thread(sha256, content)).digest()
    if digest not in _latest:
        _latest[digest] = await _run_reader(content)
    exit_code, text = _latest[digest]
    if len(_latest) > _KEPT:
        del _latest[next(iter(_latest))]
    if exit_code == _LOCKED:
        raise UserError("The PDF is locked with a password. Send a copy without one.")
    if exit_code:
        raise UserError("The PDF is damaged, or too complex to read.")
    return text


async def _run_reader(content: bytes) -> tuple[int | None, str]:
    pipe = asyncio.subprocess.PIPE
    reader = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        output, _ = await reader.communicate(content)
    finally:
        if reader.returncode is None:
            reader.kill()
    return reader.returncode, output.decode(errors="replace")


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

    for kind, most in _LIMITS.items():
        with suppress(ValueError, OSError):  # A lower limit is set already, or this is macOS.
            resource.setrlimit(kind, (most, most))
    try:
        text = _text_of(sys.stdin.buffer.read())
    except FileNotDecryptedError:
        return _LOCKED
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return 0


if __name__ == "__main__":
    sys.exit(_main())
