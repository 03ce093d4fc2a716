"""The home folder, and the names of what is in it."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from wakeful.core.errors import UserError

HEARTBEAT_FILE = "HEARTBEAT.md"
LIFECYCLE_FILES = ("BOOTSTRAP.md", "BOOT.md", HEARTBEAT_FILE)
WORKSPACE_JOBS = Path(".wakeful/cron")
"""Where a project folder keeps its job files."""


@dataclass(frozen=True)
class Home:
    path: Path

    @classmethod
    def find(cls, given: str | Path | None = None) -> Self:
        chosen = given or os.environ.get("WAKEFUL_HOME")
        if not chosen:
            chosen = "." if Path("agent.toml").is_file() else "~/.wakeful"
        return cls(Path(chosen).expanduser().resolve())

    def create(self) -> None:
        try:
            for folder in (self.path, self.cron, self.reports, self.workspace):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"The home {self.path} cannot be made: {error.strerror}.") from None

    @property
    def settings_file(self) -> Path:
        return self.path / "agent.toml"

    @property
    def env_file(self) -> Path:
        return self.path / ".env"

    @property
    def soul(self) -> Path:
        return self.path / "SOUL.md"

    @property
    def memory(self) -> Path:
        return self.path / "MEMORY.md"

    @property
    def cron(self) -> Path:
        return self.path / "cron"

    @property
    def reports(self) -> Path:
        return self.path / "reports"

    @property
    def workspace(self) -> Path:
        return self.path / "workspace"

    @property
    def outgoing(self) -> Path:
        """Copies of files that wait to be sent."""
        return self.path / "outgoing"

    @property
    def versions(self) -> Path:
        """What files held before they were overwritten."""
        return self.path / "versions"

    def folder_of(self, person_id: int) -> Path:
        return self.path / "users" / str(person_id)

    def folder_of_group(self, chat_id: int) -> Path:
        return self.path / "groups" / str(abs(chat_id))

    def locate(self, path: str) -> Path:
        """A path from a setting or a job: `~` is expanded, and a relative one starts here."""
        # `Path.expanduser` raises for an unknown user.
        return (self.path / os.path.expanduser(path)).resolve()  # noqa: PTH111
