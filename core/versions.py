"""Keeps what the memory, persona, lifecycle and job files held before they were overwritten.

`versions/MEMORY.md/` holds plain copies of `MEMORY.md`, each named by its number and by when it
was replaced. The number gives their order, whatever the clock did.
"""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from wakeful.core.files import open_file, write_bytes, write_text
from wakeful.core.home import Home

LATEST_KEPT = 20
DAYS_KEPT = 30
"""The first of a day is kept too, so that a job that writes every minute pushes nothing out."""
MOST_BYTES_A_FILE = 20_000_000
_NAME = re.compile(r"([0-9]+)_([0-9-]+)_[0-9]+\.md")


class _Version(NamedTuple):
    number: int
    day: str
    path: Path


def overwrite(
    home: Home, path: Path, text: str, now: datetime, *, follow_links: bool = True
) -> None:
    """If what the file holds cannot be kept, it is not replaced."""
    old = b""
    with suppress(FileNotFoundError), open_file(path, follow_links=follow_links) as file:
        old = file.read()
    if old.strip() and old != text.encode():
        folder = _folder_of(home, path)
        last = max((version.number for version in _versions_in(folder)), default=0)
        write_bytes(folder / f"{last + 1:06}_{now:%F_%H%M%S}.md", old)
        _thin_out(_versions_in(folder))
    write_text(path, text, follow_links=follow_links)


def _folder_of(home: Home, path: Path) -> Path:
    """A file of the home may be a link to one elsewhere."""
    for root in (home.path, home.path.resolve()):
        if path.is_relative_to(root):
            return home.versions / path.relative_to(root)
    return home.versions / "linked" / path.relative_to(path.anchor)


def _versions_in(folder: Path) -> list[_Version]:
    """The newest first."""
    named = ((_NAME.fullmatch(path.name), path) for path in folder.glob("*.md"))
    versions = (_Version(int(name[1]), name[2], path) for name, path in named if name)
    return sorted(versions, reverse=True)


def _thin_out(versions: list[_Version]) -> None:
    first_of_day = {version.day: version for version in versions}
    daily = list(first_of_day.values())[:DAYS_KEPT]
    by_worth = dict.fromkeys([versions[0], *daily, *versions[:LATEST_KEPT]])
    kept, size = {versions[0]}, 0
    for version in by_worth:
        size += version.path.stat().st_size
        if size <= MOST_BYTES_A_FILE:
            kept.add(version)
    for version in set(versions) - kept:
        version.path.unlink(missing_ok=True)
