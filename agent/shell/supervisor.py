"""The process between Wakeful and a command: it starts it, holds it to its limits, and ends it.

It ends all that the command left behind, also when Wakeful is killed. Memory and processes are
measured for the command as a whole, because the kernel's limits count for one process or for the
whole account. Every command waits for this module to load, so it imports little.
"""

import ctypes
import json
import os
import resource
import select
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn

if TYPE_CHECKING:
    import psutil

_CHECK_SECS = 0.5
_LOWEST_PRIORITY = 19
_THREADS_A_PROCESS = 8
_PR_SET_CHILD_SUBREAPER = 36
_CANNOT_EXECUTE = 126
_KILLED = 128 + signal.SIGKILL


class Launch(NamedTuple):
    """It is handed over in a file, since anyone can read a command line."""

    argv: list[str]
    environment: dict[str, str]
    workspace: str
    temporary: str
    landlock_hides: list[str] | None
    """None if Landlock is not what confines it."""
    max_memory_mb: int
    max_processes: int
    max_file_bytes: int | None


def supervise(launch: Launch, lifeline: int) -> int:
    """Give the command's exit code. Wakeful closes the `lifeline` pipe to end it."""
    if sys.platform == "linux":  # Processes that detach themselves then stay our descendants.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    signals, signals_in = os.pipe()
    os.set_blocking(signals_in, False)
    signal.set_wakeup_fd(signals_in)
    signal.signal(signal.SIGCHLD, lambda *_: None)
    command = os.fork()
    if command == 0:
        _become_command(launch)
    try:
        return _watch(command, launch, lifeline, signals)
    finally:
        _end_all(command)
        _remove(launch.temporary)


def _become_command(launch: Launch) -> NoReturn:
    try:
        os.setsid()
        os.chdir(launch.workspace)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them.
            signal.signal(number, signal.SIG_DFL)
        _limit(launch)
        if launch.landlock_hides is not None:
            from wakeful.agent.shell.landlock import confine

            hidden = [Path(name) for name in launch.landlock_hides]
            confine(Path(launch.workspace), Path(launch.temporary), hidden)
        os.nice(_LOWEST_PRIORITY)
        os.execve(launch.argv[0], launch.argv, launch.environment)
    except (OSError, ValueError) as error:
        print(f"The command could not be started: {error}.", file=sys.stderr, flush=True)
    finally:
        os._exit(_CANNOT_EXECUTE)


def _limit(launch: Launch) -> None:
    _lower(resource.RLIMIT_CORE, 0)
    if launch.max_file_bytes is not None:
        _lower(resource.RLIMIT_FSIZE, launch.max_file_bytes)
    # What grows faster than it is measured meets these two. Only Linux has the files.
    with suppress(OSError):
        threads = int(Path("/proc/loadavg").read_text().split()[3].partition("/")[2])
        _lower(resource.RLIMIT_NPROC, threads + 1024 + launch.max_processes * _THREADS_A_PROCESS)
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")


def _lower(limit: int, most: int) -> None:
    current, _ = resource.getrlimit(limit)
    most = most if current == resource.RLIM_INFINITY else min(most, current)
    resource.setrlimit(limit, (most, most))


def _watch(command: int, launch: Launch, lifeline: int, signals: int) -> int:
    check_at = time.monotonic() + _CHECK_SECS
    while True:
        ready, _, _ = select.select([lifeline, signals], [], [], _CHECK_SECS)
        if lifeline in ready:
            return _KILLED
        if signals in ready:
            os.read(signals, 4096)
        while (ended := os.waitpid(-1, os.WNOHANG))[0]:
            if ended[0] == command:
                code = os.waitstatus_to_exitcode(ended[1])
                return code if code >= 0 else 128 - code
        if time.monotonic() >= check_at:
            if excess := _excess(launch):
                print(f"\nThe command was stopped: {excess}.", file=sys.stderr, flush=True)
                return _KILLED
            check_at = time.monotonic() + _CHECK_SECS


def _excess(launch: Launch) -> str | None:
    processes = _descendants()
    if len(processes) > launch.max_processes:
        return f"it ran over {launch.max_processes:,} processes ([tools] max_processes)"
    most = launch.max_memory_mb * 2**20
    # The quick measure counts a shared page once for each process, so the exact one decides.
    if all(_memory(processes, exact=exact) > most for exact in (False, True)):
        return f"it used over {launch.max_memory_mb:,} MB of memory ([tools] max_memory_mb)"
    return None


def _memory(processes: "list[psutil.Process]", *, exact: bool) -> int:
    import psutil

    total = 0
    for process in processes:
        with suppress(psutil.Error):
            size = process.memory_info().rss
            if exact:
                with suppress(psutil.AccessDenied):
                    size = getattr(process.memory_full_info(), "pss", size)
            total += size
    return total


def _descendants() -> "list[psutil.Process]":
    import psutil

    return psutil.Process().children(recursive=True)


def _end_all(command: int) -> None:
    """Programs such as `timeout` and `setsid` leave the command's process group."""
    _kill(-command)
    with suppress(ChildProcessError):  # None is left.
        while True:
            if os.waitpid(-1, os.WNOHANG)[0]:
                continue
            if not sum(_kill(process.pid) for process in _descendants()):
                return
            os.wait()


def _kill(target: int) -> bool:
    with suppress(ProcessLookupError, PermissionError):
        os.kill(target, signal.SIGKILL)
        return True
    return False


def _remove(temporary: str) -> None:
    """Build tools leave folders that are read-only."""
    for parent, folders, _ in os.walk(temporary):
        for folder in (Path(parent, name) for name in folders):
            with suppress(OSError):
                if not folder.is_symlink():
                    folder.chmod(0o700)
    shutil.rmtree(temporary, ignore_errors=True)


def main() -> NoReturn:
    launch_file, lifeline = map(int, sys.argv[1:])
    os.set_inheritable(lifeline, False)
    with os.fdopen(launch_file) as file:
        launch = Launch(*json.load(file))
    os._exit(supervise(launch, lifeline))


if __name__ == "__main__":
    main()
