"""Runs shell commands with a clean environment, bounded output and no process left behind.

Without bubblewrap a command can read whatever Wakeful's account can, the home and /proc included,
and a process that detaches itself, or that runs when Wakeful is killed, lives on.
"""

import asyncio
import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from tempfile import TemporaryFile

from wakeful.agent.shell.output import CommandOutput
from wakeful.agent.shell.sandbox import Sandbox
from wakeful.core.errors import PermanentError, UserError

MAX_COMMAND_BYTES = 100_000
"""Linux refuses an argument over 128 KiB."""

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "TMPDIR")
_DEFAULTS = {"PATH": os.defpath, "LANG": "C.UTF-8", "TERM": "dumb"}
_LARGEST_PIPE_BYTES = 2**20


@dataclass(frozen=True)
class CommandResult:
    exit_code: int
    """128 plus the signal's number if a signal ended the command, as shells report it."""
    output: str


class Shell:
    def __init__(
        self,
        home: Path,
        environment: Callable[[], Mapping[str, str]],
        passed_files: Callable[[], Collection[str]] = tuple,
    ) -> None:
        self._environment = environment
        self._passed_files = passed_files
        self._sandbox = Sandbox(home)

    async def run(
        self,
        command: str,
        workspace: Path,
        *,
        on_line: Callable[[str], None] | None = None,
        stdin: str = "",
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> CommandResult:
        """Run until the command exits or the caller is cancelled; either ends its children too.

        With `on_stdout`, which may raise to end the command, the result holds only stderr.
        """
        if "\0" in command or len(command.encode(errors="replace")) > MAX_COMMAND_BYTES:
            raise UserError(
                f"A command must be text of at most {MAX_COMMAND_BYTES:,} bytes. "
                "Write a longer script to a file and run that."
            )
        workspace = workspace.resolve()
        if not workspace.is_dir():
            raise PermanentError(f"The workspace {workspace} is not a folder.")
        argv = [shutil.which("bash") or "/bin/sh", "-c", "--", command]
        argv = await asyncio.to_thread(self._sandbox.confine, argv, workspace, self._passed_files())
        output = CommandOutput(on_line)
        # Started on the loop's thread: the sandbox dies with the thread that started it.
        process = self._start(argv, workspace, stdin, apart=on_stdout is not None)
        code = await _follow(process, on_stdout or output.add, output.add)
        return CommandResult(code if code >= 0 else 128 - code, output.finish())

    def _start(
        self, argv: list[str], workspace: Path, stdin: str, *, apart: bool
    ) -> subprocess.Popen[bytes]:
        # Not asyncio's subprocess: its wait() also waits for the pipe, which a child may hold open.
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        try:
            with TemporaryFile() as source:
                source.write(stdin.encode(errors="replace"))
                source.seek(0)
                return subprocess.Popen(
                    argv,
                    bufsize=0,
                    cwd=workspace,
                    env={**_DEFAULTS, **inherited, **self._environment()},
                    stdin=source,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.PIPE if apart else subprocess.STDOUT,
                    start_new_session=True,
                )
        except (OSError, ValueError) as error:
            raise PermanentError(f"The command could not be started: {error}.") from None


async def _follow(
    process: subprocess.Popen[bytes],
    on_stdout: Callable[[bytes], None],
    on_stderr: Callable[[bytes], None],
) -> int:
    loop = asyncio.get_running_loop()
    streams = ((process.stdout, on_stdout), (process.stderr, on_stderr))
    pipes = {pipe: take for pipe, take in streams if isinstance(pipe, FileIO)}
    news = asyncio.Event()
    # A thread of its own, so that long commands never use up the loop's shared pool.
    waiter = ThreadPoolExecutor(1, "command")
    exited = loop.run_in_executor(waiter, process.wait)
    exited.add_done_callback(lambda _: news.set())
    try:
        for pipe in pipes:
            os.set_blocking(pipe.fileno(), False)
            loop.add_reader(pipe.fileno(), news.set)
        has_exited = False
        while not has_exited:
            await news.wait()
            news.clear()
            has_exited = exited.done()  # One more read takes all that a pipe can hold.
            for pipe, take in pipes.items():
                if chunk := pipe.read(_LARGEST_PIPE_BYTES):
                    take(chunk)
                elif chunk is not None:
                    loop.remove_reader(pipe.fileno())
        return exited.result()
    finally:
        _kill_tree(process)
        for pipe in pipes:
            loop.remove_reader(pipe.fileno())
            pipe.close()
        waiter.shutdown(wait=False)


def _kill_tree(process: subprocess.Popen[bytes]) -> None:
    # Programs such as `timeout` and `setsid` leave the process group.
    descendants = _descendants(process.pid) if process.returncode is None else []
    for target in (-process.pid, *descendants):
        with suppress(ProcessLookupError, PermissionError):
            os.kill(target, signal.SIGKILL)


def _descendants(root: int) -> list[int]:
    import psutil

    with suppress(psutil.Error):
        return [child.pid for child in psutil.Process(root).children(recursive=True)]
    return []
