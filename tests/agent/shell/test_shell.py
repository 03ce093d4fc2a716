import asyncio
import fcntl
import os
import shutil
import subprocess
import sys
import tracemalloc

import pytest
import uvloop

from wakeful.agent.shell.output import HEAD_BYTES, MAX_LINE_BYTES, TAIL_BYTES
from wakeful.agent.shell.sandbox import Sandbox
from wakeful.agent.shell.shell import CommandResult, Shell
from wakeful.core.errors import PermanentError, UserError

needs_bwrap = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed")

PYTHON = os.path.realpath(sys.executable)  # The sandbox hides an environment that is under /tmp.

# Holds a lock for as long as it lives, which shows from outside any process namespace.
HOLDER = (
    f"{PYTHON} -S -c \"import fcntl, time; f = open('lock', 'w'); "
    "fcntl.flock(f, fcntl.LOCK_EX); print('held', flush=True); time.sleep(300)\""
)


def wait_for_holder_to_end(workspace, flags=0):
    """Left alone, the holder outlasts the test's timeout."""
    with (workspace / "lock").open() as file:
        fcntl.flock(file, fcntl.LOCK_EX | flags)


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "people" / "me" / "home"
    (home / "workspace").mkdir(parents=True)
    (home / ".env").write_text("TOKEN=s3cret")
    return home


@pytest.fixture
def workspace(home):
    return home / "workspace"


@pytest.fixture(
    params=[pytest.param(True, marks=needs_bwrap, id="confined"), pytest.param(False, id="bare")]
)
def shell(request, home, monkeypatch):
    with monkeypatch.context() as patch:
        if not request.param:
            patch.setenv("PATH", str(home))
        shell = Shell(home, lambda: {"GH_TOKEN": "passed"})
        assert Sandbox(home).works == request.param
    return shell


@pytest.fixture(params=[asyncio.run, uvloop.run], ids=["asyncio", "uvloop"])
def run(request):
    return request.param


def test_a_command_gives_its_exit_code_and_merged_output(shell, workspace, run):
    lines = []
    command = "cat; echo err >/dev/stderr; pwd; printf end; exit 3"
    result = run(shell.run(command, workspace, stdin="in\n", on_line=lines.append))
    assert result == CommandResult(3, f"in\nerr\n{workspace}\nend")
    assert lines == ["in", "err", str(workspace), "end"]


async def test_a_signal_reads_as_a_shell_reports_it(shell, workspace):
    assert (await shell.run("kill -9 $$", workspace)).exit_code == 137


async def test_input_that_is_never_read_blocks_nothing(shell, workspace):
    assert await shell.run("true", workspace, stdin="x" * 1_000_000) == CommandResult(0, "")


async def test_only_the_passed_variables_are_seen(shell, workspace, monkeypatch):
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", "s3cret")
    output = (await shell.run("env", workspace)).output
    assert "GH_TOKEN=passed" in output
    assert "s3cret" not in output


async def test_one_huge_binary_line_is_bounded(shell, workspace):
    lines = []
    command = "printf start; head -c 30000000 /dev/zero; printf '\\377end'"
    tracemalloc.start()
    output = (await shell.run(command, workspace, on_line=lines.append)).output
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (output[:5], output[-3:]) == ("start", "end")
    assert f"{30_000_009 - HEAD_BYTES - TAIL_BYTES:,} bytes cut" in output
    assert "\0" not in output
    assert [len(line) < MAX_LINE_BYTES + 20 for line in lines] == [True]
    assert peak < 5_000_000


async def test_no_line_is_lost_when_the_output_is_cut(shell, workspace):
    lines = []
    await shell.run("seq 50000", workspace, on_line=lines.append)
    assert lines == [str(number) for number in range(1, 50_001)]


@pytest.mark.parametrize("wrapper", ["", "set -m;"], ids=["same group", "own group"])
def test_cancelling_kills_the_whole_tree(shell, workspace, run, wrapper):
    async def start_and_cancel():
        held = asyncio.Event()
        command = f"trap '' TERM; {wrapper} {HOLDER} & wait"
        task = asyncio.create_task(shell.run(command, workspace, on_line=lambda _: held.set()))
        await held.wait()
        with pytest.raises(BlockingIOError):
            wait_for_holder_to_end(workspace, fcntl.LOCK_NB)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task

    run(start_and_cancel())
    wait_for_holder_to_end(workspace)


def test_a_child_that_holds_the_pipe_is_ended_with_the_command(shell, workspace, run):
    command = f"mkfifo ready; {HOLDER} 3>&1 >ready & head -1 ready"
    assert run(asyncio.wait_for(shell.run(command, workspace), 5)) == CommandResult(0, "held\n")
    wait_for_holder_to_end(workspace)


async def test_what_cannot_start_says_why(shell, workspace):
    with pytest.raises(PermanentError, match="not a folder"):
        await shell.run("true", workspace / "gone")
    with pytest.raises(UserError, match="at most"):
        await shell.run("x" * 200_000, workspace)


async def test_a_broken_bubblewrap_runs_nothing(home, workspace, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.defpath}")
    shell = Shell(home, dict)
    with pytest.raises(PermanentError, match="No permissions"):
        await shell.run("touch ran", workspace)
    assert not Sandbox(home).works
    assert not (workspace / "ran").exists()


@needs_bwrap
class TestSandbox:
    @pytest.mark.parametrize("place", ["people/me/home/workspace", "people/me", ".", "project"])
    async def test_the_workspace_is_writable_and_the_home_hidden(self, home, tmp_path, place):
        workspace = tmp_path / place
        workspace.mkdir(exist_ok=True)
        command = f"touch made; ln -s {home}/.env link; cat link {home}/.env; touch {home}/BOOT.md"
        result = await Shell(home, dict).run(command, workspace)
        assert "s3cret" not in result.output
        assert (workspace / "made").exists()
        assert not (home / "BOOT.md").exists()

    async def test_the_home_cannot_be_moved_or_uncovered(self, home, tmp_path):
        command = f"umount -l {home}; cat {home}/.env; mv people/me people/you; mv people others"
        assert "s3cret" not in (await Shell(home, dict).run(command, tmp_path)).output
        assert (home / ".env").exists()

    async def test_the_home_itself_is_no_workspace(self, home):
        with pytest.raises(PermanentError, match="another folder"):
            await Shell(home, dict).run("true", home)

    async def test_the_system_is_read_only_and_tmp_private(self, home, workspace, tmp_path):
        (tmp_path / "outside").touch()
        command = f"[ -r /bin/sh -a ! -w /usr -a ! -e {tmp_path}/outside ] && mktemp"
        result = await Shell(home, dict).run(command, workspace)
        assert result.exit_code == 0
        assert not os.path.lexists(result.output.strip())

    async def test_the_network_is_usable(self, home, workspace):
        def greet(reader, writer):
            writer.write(b"hello")
            writer.close()

        async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
            port = server.sockets[0].getsockname()[1]
            result = await Shell(home, dict).run(f"cat </dev/tcp/127.0.0.1/{port}", workspace)
        assert result.output == "hello"

    def test_a_command_neither_sees_nor_outlives_its_killed_parent(self, home, workspace):
        script = (
            "import asyncio, pathlib, sys; from wakeful.agent.shell.shell import Shell; "
            "home = pathlib.Path(sys.argv[1]); asyncio.run(Shell(home, dict)"
            ".run(sys.argv[2], home / 'workspace', on_line=print))"
        )
        command = f"cat /proc/[0-9]*/environ >seen 2>&1; setsid {HOLDER} & wait"
        argv = [sys.executable, "-uc", script, home, command]
        env = {**os.environ, "TOKEN": "s3cret"}
        with subprocess.Popen(argv, env=env, stdout=subprocess.PIPE) as parent:
            assert parent.stdout.readline() == b"held\n"
            parent.kill()
        wait_for_holder_to_end(workspace)
        seen = (workspace / "seen").read_bytes()
        assert b"PATH=" in seen
        assert b"s3cret" not in seen
