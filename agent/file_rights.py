"""Which files a person's runs may read and write. Every path is judged after links are followed."""

import os
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from pathlib import Path

from wakeful.agent.memory import Memory
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.home import LIFECYCLE_FILES, WORKSPACE_JOBS, Home
from wakeful.core.users import Person
from wakeful.scheduler.addresses import Destination

_LONGEST_NAME = 1000


def real(path: Path) -> Path:
    """Unlike `Path.resolve`, this does not raise on a loop of links."""
    return Path(os.path.realpath(path))


class Kind(Enum):
    WORK = auto()
    OWN_MEMORY = auto()
    SHARED_MEMORY = auto()
    INSTRUCTIONS = auto()
    """SOUL.md and the lifecycle prompts."""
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

    def reach(self, person: Person, workspace: Path) -> Reach:
        home = self._home
        named = dict.fromkeys(self._memory.files_of(person), Kind.OWN_MEMORY)
        named[home.memory] = Kind.SHARED_MEMORY
        if person.is_owner:
            instructions = (home.soul, *(home.path / name for name in LIFECYCLE_FILES))
            named |= dict.fromkeys(instructions, Kind.INSTRUCTIONS)
        return Reach(
            workspace,
            real(home.path),
            {real(path): kind for path, kind in named.items()},
            real(home.cron) if person.is_owner else None,
            {real(home.env_file), real(home.settings_file)},
        )

    def locate(self, name: str, person: Person, workspace: Path) -> tuple[Path, Kind]:
        """A name that the workspace lacks may mean the person's memory, or the home's file."""
        if "\0" in name or len(name) > _LONGEST_NAME:
            raise UserError("That is not a file name.")
        reach = self.reach(person, workspace)
        path = real(workspace / (Path(name).expanduser() if name.startswith("~/") else name))
        if not path.exists() and workspace == self.workspace(person):
            own = {file.name: file for file in self._memory.files_of(person)}
            in_home = real(own.get(os.path.normpath(name)) or self._home.path / name)
            if reach.kind_of(in_home) not in (None, Kind.WORK):
                path = in_home
        if (kind := reach.kind_of(path)) is None:
            raise NotAllowedError(f"Refused: {name} is outside the workspace.")
        return path, kind

    def result_file(self, destination: Destination, author: Person, workspace: str | None) -> Path:
        """Where a `file:` destination leads, which must be a plain file in the job's workspace."""
        name = destination.target
        path, kind = self.locate(name, author, self.workspace(author, workspace))
        if kind != Kind.WORK:
            raise NotAllowedError(f"Refused: a job's result cannot replace {name}.")
        return path

    def _own_folder(self, person: Person) -> Path:
        return self._memory.files_of(person)[0].parent
