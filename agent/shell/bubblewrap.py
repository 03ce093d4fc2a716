"""Confines a command with bubblewrap: what is hidden looks empty, and no other process shows."""

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

PROBE_SECS = 10

_ISOLATION = (
    *("--unshare-pid", "--unshare-ipc", "--die-with-parent"),
    # Without this, a command started by root could unmount what hides the home.
    *("--cap-drop", "ALL"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
    # Its sockets (systemd, Docker) start processes outside the sandbox.
    *("--tmpfs", "/run"),
)
# Name resolution, and the programs of NixOS, may live in /run.
_NEEDED_FROM_RUN = ("/etc/resolv.conf", "/run/systemd/resolve", "/run/current-system")


def needed_from_run() -> list[Path]:
    paths = (
        Path(name) if name.startswith("/run/") else Path(name).resolve()
        for name in _NEEDED_FROM_RUN
    )
    return [path for path in paths if path.is_relative_to("/run") and path.exists()]


def find_problem() -> str | None:
    """Why it refuses to start a command here, if it does."""
    argv = [_program(), *_ISOLATION, "--", "/bin/sh", "-c", ":"]
    probe = subprocess.run(
        argv, env={}, input="", capture_output=True, errors="replace", timeout=PROBE_SECS
    )
    if probe.returncode == 0:
        return None
    return " ".join(probe.stderr.split())[:200] or f"exit code {probe.returncode}"


def wrap(argv: list[str], workspace: Path, temporary: Path, hidden: Sequence[Path]) -> list[str]:
    """The command line that runs `argv` confined, with `temporary` as its /tmp."""
    folders = [path for path in hidden if path.is_dir() and path != workspace]
    # A mount point cannot be renamed, so no command can move a secret from under its cover.
    between = {above for path in hidden for above in path.parents if workspace in above.parents}
    mounts: list[tuple[str | Path, ...]] = [
        ("--bind", temporary, "/tmp"),
        *(("--tmpfs", path) for path in folders),
        *(("--dev-bind", "/dev/null", path) for path in hidden if not path.is_dir()),
        *(("--bind", path, path) for path in (workspace, *between)),
        *(("--ro-bind", path, path) for path in needed_from_run()),
    ]
    # A later mount covers an earlier one, so outer folders go first.
    mounts.sort(key=lambda mount: len(Path(mount[-1]).parts))
    mounts += [("--remount-ro", path) for path in folders]
    words = [str(word) for mount in mounts for word in mount]
    return [_program(), *_ISOLATION, *words, "--chdir", str(workspace), "--", *argv]


def _program() -> str:
    return shutil.which("bwrap") or "bwrap"
