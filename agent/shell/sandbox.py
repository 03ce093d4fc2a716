"""Chooses how commands are confined, and what is hidden from them.

A confined command can read the system, use the network, and write to its workspace and a temporary
folder. It cannot read the rest of the home, nor the account's well-known credential files.
"""

import os
import shutil
import subprocess
from collections.abc import Collection, Iterator
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from wakeful.agent.file_rights import real
from wakeful.agent.shell import bubblewrap
from wakeful.core.errors import PermanentError, WorkError
from wakeful.core.home import Home

_CREDENTIALS = (
    *(".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".password-store", ".mozilla"),
    *(".netrc", ".git-credentials", ".pgpass", ".npmrc", ".pypirc", ".cargo/credentials.toml"),
    *(".config/gh", ".config/gcloud", ".config/rclone", ".config/chromium"),
    *(".config/google-chrome", ".local/share/keyrings", ".bash_history", ".zsh_history"),
    *(".config/git/credentials", ".cache/huggingface/token", ".vault-token", ".my.cnf"),
)
_SQLITE_SUFFIXES = ("", "-wal", "-shm", "-journal")


class Confinement(StrEnum):
    BUBBLEWRAP = "bubblewrap"
    LANDLOCK = "Landlock"
    NONE = "none"


class Probe(NamedTuple):
    confinement: Confinement
    bubblewrap_problem: str | None = None
    """Why bubblewrap, although installed, is not used."""


class Sandbox:
    def __init__(self, home: Path, database: Path | None = None) -> None:
        self._home = Home(home.resolve())
        self._database = database
        self._bubblewrap_works = False

    def probe(self) -> Probe:
        """Only a success is remembered, since a failure may pass. It blocks."""
        if self._bubblewrap_works:
            return Probe(Confinement.BUBBLEWRAP)
        has_landlock = _has_landlock()
        fallback = Confinement.LANDLOCK if has_landlock else Confinement.NONE
        if shutil.which("bwrap") is None:
            return Probe(fallback)
        try:
            problem = bubblewrap.find_problem()
        except (OSError, subprocess.TimeoutExpired) as error:
            problem = str(error) if isinstance(error, OSError) else "it did not answer"
            if not has_landlock:  # A moment's shortage is no reason to run a command unconfined.
                raise WorkError(f"Bubblewrap could not be started: {problem}.") from None
        self._bubblewrap_works = problem is None
        return Probe(fallback, problem) if problem else Probe(Confinement.BUBBLEWRAP)

    def hidden(self, workspace: Path, passed_files: Collection[str]) -> list[Path]:
        """The real paths that a command must not read, apart from a workspace within one."""
        home = self._home.path
        if workspace == home:
            raise PermanentError(
                "Commands cannot run in Wakeful's home itself, which holds its secrets. "
                "Choose another folder as the workspace."
            )
        passed = {real(Path.home() / name.removeprefix("~/")) for name in passed_files}
        credentials = (real(Path.home() / name) for name in _CREDENTIALS)
        secrets = {real(path) for path in self._secrets()}
        secrets.update(*(_all_but(passed, path) for path in credentials))
        outside = (path for path in secrets if not path.is_relative_to(home))
        return [home, *(path for path in outside if os.access(path, os.R_OK))]

    def _secrets(self) -> Iterator[Path]:
        """The home's own files are among them, because they may be links that lead out of it."""
        home = self._home
        yield from (home.env_file, home.settings_file, home.memory, home.reports, home.workspace)
        for name in ("users", "groups"):
            yield from (home.path / name, *home.path.glob(f"{name}/*"))
        if self._database:
            yield from (Path(f"{real(self._database)}{suffix}") for suffix in _SQLITE_SUFFIXES)


def _all_but(passed: Collection[Path], path: Path) -> set[Path]:
    """What covers this file or folder, and leaves open what is passed of it."""
    if path in passed:
        return set()
    if not (path.is_dir() and any(path in one.parents for one in passed)):
        return {path}
    parts = (_all_but(passed, entry) for entry in path.iterdir() if not entry.is_symlink())
    return set().union(*parts)


def _has_landlock() -> bool:
    import landlockpy

    try:
        return landlockpy.supported()
    except landlockpy.LandlockError:  # An old container runtime forbids the call.
        return False
