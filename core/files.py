"""Reading and writing the text files that people also edit."""

import os
import re
import tempfile
from pathlib import Path

from wakeful.core.errors import UserError

MAX_TEXT_BYTES = 1_000_000
_CODE_OR_COMMENT = re.compile(r"(```.*?```|`[^`\n]*`)|<!--(?:(?!<!--).)*?-->", re.DOTALL)


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES) -> str:
    """The file's text without a byte-order mark and with LF line ends.

    A missing file raises `FileNotFoundError`, since callers differ on what that means.
    """
    try:
        if path.stat().st_size > max_bytes:
            raise UserError(f"{path.name} is larger than the limit of {max_bytes:,} bytes.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path.name} is not UTF-8 text ({error.reason} at byte {error.start}). "
            "Save it again as UTF-8."
        ) from None
    except (PermissionError, IsADirectoryError) as error:
        raise UserError(f"{path.name} cannot be read: {error.strerror}.") from None


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=path.parent, prefix=".", suffix=".tmp")
    draft = Path(name)
    try:
        with os.fdopen(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(descriptor)
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def without_comments(markdown: str) -> str:
    """HTML comments are notes to the file's editor. One that is unclosed or in code is text."""
    return _CODE_OR_COMMENT.sub(r"\1", markdown) if "<!--" in markdown else markdown
