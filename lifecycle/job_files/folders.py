"""The folders that hold job files, and what is in them just now."""

import hashlib
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from wakeful.core.errors import UserError
from wakeful.core.files import read_text
from wakeful.core.home import WORKSPACE_JOBS, Home
from wakeful.core.watching import Stamp

# Editors' own files either begin with one of these signs or end in something other than .md.
_JOB_FILE = re.compile(r"(?![.#~]|readme\.md$|.*\.sync-conflict-).+\.md(?:\.txt)?", re.IGNORECASE)


@dataclass(frozen=True)
class Folder:
    path: Path
    trusted: bool = False
    """Its files' commands need no approval."""
    workspace: Path | None = None


@dataclass(frozen=True, slots=True)
class JobFile:
    source: str
    """Its absolute path."""
    folder: Folder
    stamp: Stamp
    saved_at: float
    is_empty: bool
    digest: str

    @property
    def age(self) -> float:
        """Seconds since it was saved. A file from a clock that runs ahead counts as old."""
        return abs(time.time() - self.saved_at)

    def read(self) -> str:
        """Raises `FileNotFoundError` if it has gone or changed since it was seen."""
        path = Path(self.source)
        if path.suffix.lower() != ".md":
            raise UserError(f"{path.name} is not read. Rename it to {path.stem}.")
        text = read_text(path)
        if Stamp.of(path.stat()) != self.stamp:
            raise FileNotFoundError(path)
        return text


@dataclass
class Survey:
    files: dict[str, JobFile] = field(default_factory=dict)
    out_of_reach: dict[str, str] = field(default_factory=dict)
    """Why each of these folders cannot be looked into."""


def list_folders(home: Home, workspaces: Iterable[str], added: Iterable[Path] = ()) -> list[Folder]:
    """Every folder that is read for job files.

    The first claim to a path stands, as when the home is `~/.wakeful` and `~` a workspace.
    """
    folders = [
        Folder(home.cron, trusted=True),
        *(Folder(path / WORKSPACE_JOBS, workspace=path) for path in map(home.locate, workspaces)),
        *(Folder(path) for path in added),
    ]
    first: dict[Path, Folder] = {}
    for folder in folders:
        first.setdefault(folder.path, folder)
    return list(first.values())


def survey(folders: Iterable[Folder], last: Survey) -> Survey:
    """Only files that have changed since the last survey are read."""
    found = Survey()
    for folder in folders:
        try:
            with os.scandir(folder.path) as entries:
                for entry in filter(_is_job_file, entries):
                    with suppress(FileNotFoundError):
                        found.files[entry.path] = _look(entry, folder, last.files.get(entry.path))
        except (FileNotFoundError, NotADirectoryError):
            if folder.workspace and not folder.workspace.is_dir():
                found.out_of_reach[str(folder.path)] = f"Its workspace {folder.workspace} is gone."
        except OSError as error:
            reason = f"Its folder {folder.path} cannot be read: {error.strerror}."
            found.out_of_reach[str(folder.path)] = reason
    return found


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:24]


def _is_job_file(entry: os.DirEntry[str]) -> bool:
    with suppress(OSError):  # A link that leads in a circle.
        return bool(_JOB_FILE.fullmatch(entry.name) and entry.is_file())
    return False


def _look(entry: os.DirEntry[str], folder: Folder, known: JobFile | None) -> JobFile:
    status = entry.stat()
    if known and known.stamp == Stamp.of(status) and known.folder == folder:
        return known
    try:
        text = read_text(Path(entry.path))
    except UserError as error:  # It is raised again when the file is applied.
        text = str(error)
    is_empty = not text.strip()
    return JobFile(entry.path, folder, Stamp.of(status), status.st_mtime, is_empty, digest_of(text))
