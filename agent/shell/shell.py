"""Runs shell commands: confined, with a clean environment, and with bounded output."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp

from wakeful.agent.settings import AgentToolSettings
from wakeful.agent.shell import bubblewrap, supervisor
from wakeful.agent.shell.output import CommandOutput
from wakeful.agent.shell.sandbox import Confinement, Sandbox
from wakeful.agent.shell.supervisor import Launch
from wakeful.core.errors import NotAllowedError, PermanentError, UserError, WorkError

MAX_COMMAND_BYTES = 100_000
"""Linux refuses an argument over 128 KiB."""

UNCONFINED = (
    "Refused: commands cannot be confined on this machine, so only one that a person has read "
    "may run. Install bubblewrap, or set [tools] unconfined = true in agent.toml."
)

_INHERITED = ("PATH", "HOME", "USER", "LOGNAME", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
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
        sandbox: Sandbox,
        environment: Callable[[], Mapping[str, str]],
        settings: Callable[[], AgentToolSettings],
    ) -> None:
        self._sandbox = sandbox
        self._environment = environment
        self._settings = settings

    async def runs_unread(self) -> bool:
        """Whether a command may run that no person has read."""
        return self._takes_unread((await asyncio.to_thread(self._sandbox.probe)).confinement)

    async def run(
        self,
        command: str,
        workspace: Path,
        *,
        was_read: bool = False,
        max_file_bytes: int | None = None,
        on_line: Callable[[str], None] | None = None,
        stdin: str = "",
        on_stdout: Callable[[bytes], None] | None = None,
    ) -> CommandResult:
        """Run until the command exits or the caller is cancelled; either ends its children too.

        `was_read` says that a person wrote or approved this very command.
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
        confinement = (await asyncio.to_thread(self._sandbox.probe)).confinement
        if not (was_read or self._takes_unread(confinement)):
            raise NotAllowedError(UNCONFINED)
        hidden = await asyncio.to_thread(
            self._sandbox.hidden, workspace, self._settings().pass_files
        )
        output = CommandOutput(on_line)
        with ExitStack() as while_running:
            try:
                launch = self._plan(command, workspace, confinement, hidden, max_file_bytes)
                process = _start(launch, stdin, while_running, apart=on_stdout is not None)
            except OSError as error:
                raise WorkError(f"The command could not be started: {error}.") from None
            code = await _follow(process, on_stdout or output.add, output.add)
        return CommandResult(code if code >= 0 else 128 - code, output.finish())

    def _takes_unread(self, confinement: Confinement) -> bool:
        return confinement != Confinement.NONE or self._settings().unconfined

    def _plan(
        self,
        command: str,
        workspace: Path,
        confinement: Confinement,
        hidden: list[Path],
        max_file_bytes: int | None,
    ) -> Launch:
        settings = self._settings()
        argv = [shutil.which("bash") or "/bin/sh", "-c", "--", command]
        # Always in /tmp, which is hidden from every other command.
        temporary = seen_as = mkdtemp(prefix="wakeful-", dir=os.path.realpath("/tmp"))
        if confinement == Confinement.BUBBLEWRAP:
            argv, seen_as = bubblewrap.wrap(argv, workspace, Path(temporary), hidden), "/tmp"
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        folders = {"TMPDIR": seen_as, "XDG_CACHE_HOME": f"{seen_as}/.cache"}
        folders["npm_config_cache"] = f"{seen_as}/.cache/npm"
        if confinement == Confinement.LANDLOCK:  # Java ignores TMPDIR, and /tmp is closed.
            folders["JAVA_TOOL_OPTIONS"] = f"-Djava.io.tmpdir={temporary}"
        return Launch(
            argv=argv,
            environment={**_DEFAULTS, **inherited, **folders, **self._environment()},
            workspace=str(workspace),
            temporary=temporary,
            landlock_hides=list(map(str, hidden)) if confinement == Confinement.LANDLOCK else None,
            max_memory_mb=settings.max_memory_mb or _half_of_the_memory_mb(),
            max_processes=settings.max_processes,
            max_file_bytes=max_file_bytes,
        )


def _half_of_the_memory_mb() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // 2**20 // 2


def _start(
    launch: Launch, stdin: str, while_running: ExitStack, *, apart: bool
) -> subprocess.Popen[bytes]:
    """Start the supervisor, which ends the command once `while_running` is closed."""
    with ExitStack() as handed_over, ExitStack() as unless_started:
        unless_started.callback(shutil.rmtree, launch.temporary, ignore_errors=True)
        lifeline, our_end = os.pipe()
        handed_over.callback(os.close, lifeline)
        while_running.callback(os.close, our_end)

        def file_with(text: str) -> int:
            file = handed_over.enter_context(TemporaryFile(dir=launch.temporary))
            file.write(text.encode(errors="replace"))
            file.seek(0)
            return file.fileno()

        passed = (file_with(json.dumps(launch)), lifeline)
        # Not asyncio's subprocess: its wait() also waits for the pipe, which a child may hold open.
        process = subprocess.Popen(
            [sys.executable, "-S", "-P", "-m", supervisor.__name__, *map(str, passed)],
            bufsize=0,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            stdin=file_with(stdin),
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE if apart else subprocess.STDOUT,
            pass_fds=passed,
            start_new_session=True,
        )
        unless_started.pop_all()
    return process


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
        for pipe in pipes:
            loop.remove_reader(pipe.fileno())
            pipe.close()
        waiter.shutdown(wait=False)
