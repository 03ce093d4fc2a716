"""Which tools a person may use."""

from collections.abc import Collection
from fnmatch import fnmatchcase
from typing import Literal

from wakeful.core.validation import StrictModel

SHELL = "Bash"
"""The tool whose right also covers `command` jobs and `check.command`."""

MEMBER_TOOLS = (
    "Cron*",
    "ScheduleWakeup",
    "SetTimezone",
    "Remember",
    "Recall",
    "WebFetch",
    "Read",
    "Write",
    "Edit",
    "Glob",
    "Grep",
    "SendFile",
)


class ToolSettings(StrictModel):
    shell: Literal["ask", "allow", "off"] = "ask"
    pass_env: tuple[str, ...] = ()
    members: tuple[str, ...] = ()
    allowed_private_hosts: tuple[str, ...] = ()

    def grant(self, *, is_owner: bool) -> tuple[str, ...]:
        patterns = ("*", SHELL) if is_owner else (*MEMBER_TOOLS, *self.members)
        return tuple(name for name in patterns if name != SHELL or self.shell != "off")


def permits(grant: Collection[str], tool: str) -> bool:
    """A grant lists names and `*` patterns. No pattern covers the shell: it has to be named."""
    if tool in ("Monitor", "TaskStop") and (permits(grant, SHELL) or permits(grant, "Agent")):
        return True  # Whoever may start a task may watch and stop it.
    return tool in grant or (tool != SHELL and any(fnmatchcase(tool, name) for name in grant))
