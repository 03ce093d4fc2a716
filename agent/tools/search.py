"""The tools that look through a workspace."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from pathlib import Path
from typing import Any

from wakeful.agent.file_rights import FileRights, Kind, real
from wakeful.agent.tools.patterns import line_matcher
from wakeful.agent.tools.tool import Call, Tool
from wakeful.agent.turn import Turn
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.files import MAX_TEXT_BYTES
from wakeful.core.validation import StrictModel

MOST_FOUND = 200
MOST_FILES = 100_000
MOST_PATTERNS = 100
SEARCH_SECS = 30
_PASSED_OVER = {".git", ".venv", "node_modules", "__pycache__"}


class SearchArguments(StrictModel):
    pattern: str
    path: str = "."


class SearchTools:
    def __init__(self, rights: FileRights) -> None:
        self._rights = rights

    def tools(self) -> list[Tool[Any]]:
        return [
            Tool("Glob", "List workspace files, e.g. **/*.md.", SearchArguments, self._glob),
            Tool("Grep", "Search workspace files by regex.", SearchArguments, self._grep),
        ]

    async def _glob(self, call: Call, arguments: SearchArguments) -> str:
        patterns, start = _spellings(arguments.pattern), self._start(call.turn, arguments.path)
        names = (
            str(path.relative_to(call.turn.workspace))
            for path in self._files(call.turn, start)
            for name in [str(path.relative_to(start))]
            if any(fnmatchcase(name, pattern) for pattern in patterns)
        )
        return await asyncio.to_thread(_listing, names)

    async def _grep(self, call: Call, arguments: SearchArguments) -> str:
        matches, start = (
            _in_time(line_matcher(arguments.pattern)),
            self._start(call.turn, arguments.path),
        )
        found = (
            f"{path.relative_to(call.turn.workspace)}:{line}"
            for path in self._files(call.turn, start)
            for line in _matching_lines(path, matches)
        )
        return await asyncio.to_thread(_listing, found)

    def _start(self, turn: Turn, name: str) -> Path:
        start, _ = self._rights.locate(name, turn.person, turn.workspace)
        if not start.is_relative_to(turn.workspace):
            raise NotAllowedError(f"Refused: {name} is outside the workspace.")
        if not start.exists():
            raise UserError(f"There is no file or folder {name} in the workspace.")
        return start

    def _files(self, turn: Turn, start: Path) -> Iterator[Path]:
        reach = self._rights.reach(turn.person, turn.workspace)
        for seen, path in enumerate([start] if start.is_file() else _walk(start)):
            if seen == MOST_FILES:
                raise UserError(f"There are over {MOST_FILES:,} files. Give a narrower path.")
            target = real(path)
            is_work = reach.kind_of(target) in (Kind.WORK, Kind.JOB_FILE)
            if is_work and target.is_relative_to(turn.workspace) and target.is_file():
                yield path


def _spellings(pattern: str) -> set[str]:
    """The patterns for `fnmatch` that together mean this one, which may have `{a,b}` and `**/`."""
    spellings = [""]
    for place, part in enumerate(re.split(r"\{([^{}]*,[^{}]*)\}", pattern.removeprefix("./"))):
        choices = part.split(",") if place % 2 else [part]
        if len(spellings) * len(choices) > MOST_PATTERNS:
            raise UserError(f"The braces make over {MOST_PATTERNS} patterns. Use fewer.")
        spellings = [start + choice for start in spellings for choice in choices]
    return {*spellings, *(one.replace("**/", "") for one in spellings)}


def _in_time(matches: Callable[[str], bool]) -> Callable[[str], bool]:
    """A thread cannot be cancelled, so the search has to end by itself."""
    deadline = time.monotonic() + SEARCH_SECS

    def bounded(line: str) -> bool:
        if time.monotonic() > deadline:
            raise UserError(f"The search took over {SEARCH_SECS} s. Give a narrower path.")
        return matches(line)

    return bounded


def _walk(start: Path) -> Iterator[Path]:
    for folder, folders, names in os.walk(start):
        folders[:] = sorted(set(folders) - _PASSED_OVER)
        yield from (Path(folder, name) for name in sorted(names))


def _matching_lines(path: Path, matches: Callable[[str], bool]) -> Iterator[str]:
    text = ""
    with suppress(OSError):
        if path.stat().st_size <= MAX_TEXT_BYTES:
            text = path.read_text(encoding="utf-8-sig", errors="replace")
    for number, line in enumerate(text.split("\n") if text and "\0" not in text else (), start=1):
        if matches(line):
            yield f"{number}: {line[:300]}"


def _listing(found: Iterator[str]) -> str:
    lines = list(islice(found, MOST_FOUND + 1))
    if len(lines) > MOST_FOUND:
        lines[-1] = f"[Only the first {MOST_FOUND} are listed.]"
    return "\n".join(lines) or "Nothing matches."
