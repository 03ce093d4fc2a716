"""Which workspace files are outside text, and which could be run as programs."""

import os
import re
from collections.abc import Collection
from hashlib import sha256
from pathlib import Path

from wakeful.agent.tables import DictatedFile
from wakeful.agent.trust.own_words import adds_address, may_be_second_hand
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.db.database import Database

RECEIVED = "received"
"""The folder of a workspace in which the files that people send are saved."""
_DATA_SUFFIXES = frozenset(
    {"", ".md", ".txt", ".log", ".csv", ".tsv", ".json", ".jsonl", ".html", ".xml", ".ics", ".svg"}
)
_READ_BY_PROGRAMS = re.compile(
    r"\w+file|(package|composer|deno)\.json|(requirements.*|constraints|cmakelists)\.txt"
    r"|(pom|build)\.xml",
    re.IGNORECASE,
)
"""A Makefile or a Rakefile, and the like."""


async def record_writer(db: Database, path: Path, *, dictated: bool) -> None:
    """Record a dictated file before it is written, and any other one after."""
    async with db.transaction():
        if dictated:
            await db.insert([DictatedFile(digest=_digest(path))])
        else:
            await DictatedFile.filter(digest=_digest(path)).delete()


async def any_dictated(paths: Collection[Path]) -> bool:
    return await DictatedFile.exists(digest__in=[_digest(path) for path in paths])


def may_be_dictated(change: str, whole: str, turn: Turn) -> bool:
    """`whole` is the file's name and text, in which a model may have pieced an address together."""
    if not turn.untrusted:
        return False
    return is_untrusted(turn.run) or may_be_second_hand(change, turn) or adds_address(whole, turn)


def is_from_others(path: Path, turn: Turn) -> bool:
    """It was sent in, or anyone in a group could have written it."""
    return path.is_relative_to(turn.workspace / ("" if turn.shares_workspace else RECEIVED))


def may_be_run(path: Path, workspace: Path) -> bool:
    """A script, a hook or a setting, which a command that was approved long ago could obey."""
    is_hidden = any(part.startswith(".") for part in path.relative_to(workspace).parts)
    if is_hidden or path.suffix.lower() not in _DATA_SUFFIXES:
        return True
    is_executable = path.is_file() and os.access(path, os.X_OK)
    return is_executable or _READ_BY_PROGRAMS.fullmatch(path.name) is not None


def _digest(path: Path) -> str:
    return sha256(os.fsencode(os.path.realpath(path))).hexdigest()
