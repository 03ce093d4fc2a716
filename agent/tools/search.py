"""The tools that look through a workspace."""

import asyncio
import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from wakeful.agent.file_rights import FileRights, Kind, real
from wakeful.agent.tools.files import as_read
from wakeful.agent.tools.patterns import glob_matcher, line_matcher
from wakeful.agent.tools.tool import Call, ToolFamily, tool
from wakeful.agent.turn import Turn
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.files import MAX_TEXT_BYTES, read_bytes
from wakeful.core.validation import StrictModel

MOST_FOUND = 200
MOST_FILES = 100_000
_PASSED_OVER = {".git", ".venv", "node_modules", "__pycache__"}


class SearchArguments(StrictModel):
    pattern: str
    path: str = "."


class SearchTools(ToolFamily):
    def __init__(self, rights: FileRights) -> None:
        self._rights = rights

    @tool("Glob", "List files, e.g. **/*.md.")
    async def _glob(self, call: Call, arguments: SearchArguments) -> str:
        matches = await asyncio.to_thread(glob_matcher, arguments.pattern)
        start = self._start(call.turn, arguments.path)
        folder = start if start.is_dir() else start.parent
        names = (
            (path, str(path.relative_to(call.turn.workspace)))
            for path, _ in self._files(call.turn, start)
            if matches(str(path.relative_to(folder)))
        )
        return await _listing(call, names)

    @tool("Grep", "Search files by regex.")
    async def _grep(self, call: Call, arguments: SearchArguments) -> str:
        matches = await asyncio.to_thread(line_matcher, arguments.pattern)
        start = self._start(call.turn, arguments.path)
        found = (
            (path, f"{path.relative_to(call.turn.workspace)}:{line}")
            for path, target in self._files(call.turn, start)
            for line in _matching_lines(target, matches)
        )
        return await _listing(call, found)

    def _start(self, turn: Turn, name: str) -> Path:
        start, _ = self._rights.locate(name, turn.person, turn.workspace)
        if not start.is_relative_to(turn.workspace):
            raise NotAllowedError(f"Refused: {name} is outside the workspace.")
        if not start.exists():
            raise UserError(f"There is no file or folder {name} in the workspace.")
        return start

    def _files(self, turn: Turn, start: Path) -> Iterator[tuple[Path, Path]]:
        """Each file's path, and its real one."""
        reach = self._rights.reach(turn.person, turn.workspace)
        for seen, path in enumerate([start] if start.is_file() else _walk(start)):
            if seen == MOST_FILES:
                raise UserError(f"There are over {MOST_FILES:,} files. Give a narrower path.")
            target = real(path)
            is_work = reach.kind_of(target) in (Kind.WORK, Kind.JOB_FILE)
            if is_work and target.is_relative_to(turn.workspace) and target.is_file():
                yield path, target


def _walk(start: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(start):
        folders[:] = sorted(set(folders) - _PASSED_OVER)
        yield from (Path(folder, name) for name in sorted(names))


def _matching_lines(path: Path, matches: Callable[[str], bool]) -> Iterator[str]:
    text = ""
    with suppress(OSError, UserError):
        content = io.BytesIO(read_bytes(path, MAX_TEXT_BYTES, follow_links=False))
        text = io.TextIOWrapper(content, encoding="utf-8-sig", errors="replace").read()
    for number, line in enumerate(text.split("\n") if text and "\0" not in text else (), start=1):
        if matches(line):
            yield f"{number}: {line[:300]}{'…' if len(line) > 300 else ''}"


async def _listing(call: Call, found: Iterator[tuple[Path, str]]) -> str:
    first = await asyncio.to_thread(list, islice(found, MOST_FOUND + 1))
    lines = [line for _, line in first]
    if len(lines) > MOST_FOUND:
        lines[-1] = f"[Only the first {MOST_FOUND} are listed.]"
    return await as_read(call, "\n".join(lines) or "Nothing matches.", {path for path, _ in first})
