"""Reading and writing the files that people, and commands, also change.

A path that was judged after following its links is used with `follow_links=False`. Otherwise a
running command could put a link in its place between the judgement and the use.
"""

import errno
import io
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from secrets import token_hex
from typing import BinaryIO

from wakeful.core.errors import UserError

MAX_TEXT_BYTES = 1_000_000
_TO_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW
_CODE_OR_COMMENT = re.compile(r"(```.*?```|`[^`\n]*`)|<!--(?:(?!<!--).)*?-->", re.DOTALL)


def read_text(path: Path, max_bytes: int = MAX_TEXT_BYTES, *, follow_links: bool = True) -> str:
    """The file's text without a byte-order mark and with LF line ends.

    A missing file raises `FileNotFoundError`, since callers differ on what that means.
    """
    try:
        content = read_bytes(path, max_bytes, follow_links=follow_links)
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise UserError(
            f"{path.name} is not UTF-8 text ({error.reason} at byte {error.start}). "
            "Save it again as UTF-8."
        ) from None
    except FileNotFoundError:
        raise
    except OSError as error:
        raise UserError(f"{path.name} cannot be read: {error.strerror}.") from None


def read_bytes(path: Path, max_bytes: int, *, follow_links: bool = True) -> bytes:
    with open_file(path, follow_links=follow_links) as file:
        if os.fstat(file.fileno()).st_size > max_bytes:
            raise UserError(f"{path.name} is larger than the limit of {max_bytes:,} bytes.")
        return file.read()


def open_file(path: Path, *, follow_links: bool = True) -> BinaryIO:
    """For reading."""
    if follow_links:
        return path.open("rb")
    with opened_folder(path.parent) as folder, _refusing_links(path):

        def opener(name: str, flags: int) -> int:
            return os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)

        return open(path.name, "rb", opener=opener)


def write_text(path: Path, text: str, *, follow_links: bool = True) -> None:
    write_bytes(path, text.encode(), follow_links=follow_links)


def write_bytes(path: Path, content: bytes, *, follow_links: bool = True) -> None:
    """Replace the file in one step, so that a crash or a full disk leaves the old one whole."""
    path, draft = path.resolve() if follow_links else path, f".{token_hex(8)}.tmp"
    with opened_folder(path.parent, create=True) as folder:
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(descriptor)
                with suppress(FileNotFoundError):
                    mode = os.stat(path.name, dir_fd=folder, follow_symlinks=False).st_mode
                    if stat.S_ISREG(mode):
                        os.fchmod(descriptor, stat.S_IMODE(mode))
            os.replace(draft, path.name, src_dir_fd=folder, dst_dir_fd=folder)
        finally:
            with suppress(FileNotFoundError):
                os.unlink(draft, dir_fd=folder)


@contextmanager
def opened_folder(path: Path, *, create: bool = False) -> Iterator[int]:
    """A descriptor of the folder at an absolute path, reached through no link."""
    folder = os.open(path.anchor, _TO_PASS_THROUGH)
    try:
        for depth, name in enumerate(path.parts[1:], start=2):
            step = Path(*path.parts[:depth])
            if create and not os.path.lexists(step):
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=folder)
            with _refusing_links(step):
                outer, folder = folder, os.open(name, _TO_PASS_THROUGH, dir_fd=folder)
            os.close(outer)
        yield folder
    finally:
        os.close(folder)


@contextmanager
def _refusing_links(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR) and path.is_symlink():
            raise UserError(f"Refused: {path.name} has become a link.") from None
        raise


def without_comments(markdown: str) -> str:
    """HTML comments are notes to the file's editor. One that is unclosed or in code is text."""
    return _CODE_OR_COMMENT.sub(r"\1", markdown) if "<!--" in markdown else markdown
