"""Which files a person's runs may read and write. Every path is judged after links are followed."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from wakeful.agent.memory import Memory
from wakeful.agent.turn import Turn
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.home import LIFECYCLE_FILES, WORKSPACE_JOBS, Home
from wakeful.core.users import Person
from wakeful.scheduler.addresses import Chat, Destination

_LONGEST_NAME = 1000
_MOST_BYTES_A_PART = 255  # What file systems take for the name of one file or folder.


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


class Kind(Enum):
    WORK = auto()
    OWN_MEMORY = auto()
    OWN_HEARTBEAT = auto()
    SHARED_MEMORY = auto()
    PERSONA = auto()
    LIFECYCLE = auto()
    JOB_FILE = auto()


@dataclass(frozen=True)
class Reach:
    """What one person's run may touch from one workspace. All its paths are real ones."""

    workspace: Path
    home: Path
    named: dict[Path, Kind]
    """The memory and instruction files."""
    job_folder: Path | None
    secrets: set[Path]

    def kind_of(self, path: Path) -> Kind | None:
        """None for a file that is out of reach."""
        if path in self.secrets or path.name.lower() == ".env":
            return None
        if path in self.named:
            return self.named[path]
        if self.job_folder and path.is_relative_to(self.job_folder) and path.suffix == ".md":
            return Kind.JOB_FILE
        if not path.is_relative_to(self.workspace):
            return None
        # A workspace that holds the home gives no way into it.
        if path.is_relative_to(self.home) and self.home.is_relative_to(self.workspace):
            return None
        is_job = f"/{WORKSPACE_JOBS}/" in f"{path}/".lower()
        return Kind.JOB_FILE if is_job or path.is_relative_to(self._own_jobs) else Kind.WORK

    @cached_property
    def _own_jobs(self) -> Path:
        return real(self.workspace / WORKSPACE_JOBS)


class FileRights:
    def __init__(self, home: Home, memory: Memory) -> None:
        self._home = home
        self._memory = memory

    def workspace(self, person: Person, named: str | None = None) -> Path:
        """The folder that a job names, which may be gone, or else the person's own."""
        if named:
            return self._home.locate(named)
        own = self._home.workspace if person.is_owner else self._own_folder(person) / "workspace"
        own.mkdir(parents=True, exist_ok=True)
        return own.resolve()

    def group_workspace(self, group: Chat) -> Path:
        """All of a group's people and topics share it, and nobody's own files are in it."""
        folder = self._home.folder_of_group(group.id) / "workspace"
        folder.mkdir(parents=True, exist_ok=True)
        return folder.resolve()

    def reach(self, person: Person, workspace: Path) -> Reach:
        home = self._home
        named = dict.fromkeys(self._memory.files_of(person), Kind.OWN_MEMORY)
        named[home.memory] = Kind.SHARED_MEMORY
        named[self._memory.heartbeat_of(person)] = Kind.OWN_HEARTBEAT
        if person.is_owner:
            named[home.soul] = Kind.PERSONA
            named |= {home.path / name: Kind.LIFECYCLE for name in LIFECYCLE_FILES}
        return Reach(
            workspace,
            real(home.path),
            {real(path): kind for path, kind in named.items()},
            real(home.cron) if person.is_owner else None,
            {real(home.env_file), real(home.settings_file)},
        )

    def locate(self, name: str, person: Person, workspace: Path) -> tuple[Path, Kind]:
        """What the path leads to from the workspace, and nothing else."""
        if "\0" in name or len(name) > _LONGEST_NAME:
            raise UserError("That is not a file name.")
        path = real(workspace / (Path(name).expanduser() if name.startswith("~/") else name))
        if (kind := self.reach(person, workspace).kind_of(path)) is None:
            raise NotAllowedError(f"Refused: {name} is outside the workspace.")
        return path, kind

    def find(self, name: str, turn: Turn) -> tuple[Path, Kind]:
        """What a model means. A name such as SOUL.md is the home's, even if a copy lies here."""
        person, workspace = turn.person, turn.workspace
        is_usual = turn.shares_workspace or workspace == self.workspace(person)
        if is_usual and "\0" not in name and len(name) <= _LONGEST_NAME:
            path = real(self._in_home(os.path.normpath(name), person, private=turn.private))
            kind = self.reach(person, workspace).kind_of(path)
            is_own_cron_folder = (
                kind == Kind.JOB_FILE and not path.exists() and (workspace / name).exists()
            )
            if kind and kind != Kind.WORK and not is_own_cron_folder:
                return path, kind
            if path == real(self._home.soul) and not (workspace / name).exists():
                raise NotAllowedError(f"Refused: {name} is the owner's. Remember what you prefer.")
        return self.locate(name, person, workspace)

    def result_file(self, destination: Destination, author: Person, workspace: str | None) -> Path:
        """Where a `file:` destination leads, which must be a plain file in the job's workspace."""
        name = destination.target
        if max(map(len, name.encode(errors="replace").split(b"/"))) > _MOST_BYTES_A_PART:
            raise UserError(f"A file's or folder's name takes at most {_MOST_BYTES_A_PART} bytes.")
        folder = self.workspace(author, workspace)
        path, kind = self.locate(name, author, folder)
        if folder == self.workspace(author) and not path.exists():
            meant = real(self._in_home(os.path.normpath(name), author, private=True))
            kind = self.reach(author, folder).kind_of(meant) or kind
        if kind != Kind.WORK:
            raise NotAllowedError(f"Refused: a job's result cannot replace {name}.")
        return path

    def _in_home(self, name: str, person: Person, *, private: bool) -> Path:
        own = [*self._memory.files_of(person)]
        if private or not person.is_owner:
            own.append(self._memory.heartbeat_of(person))
        is_shared = Path(name).parent == Path("..")
        in_home = self._home.path / (Path(name).name if is_shared else name)
        return next((file for file in own if file.name == name), in_home)

    def _own_folder(self, person: Person) -> Path:
        return self._memory.files_of(person)[0].parent
