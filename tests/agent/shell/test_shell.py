import asyncio
import fcntl
import tracemalloc

import pytest
import uvloop

from tests.agent.shell.conftest import (
    CONFINED,
    HOLDER,
    PYTHON,
    furnish,
    run_from_another_process,
    shell_for,
    wait_for_holder_to_end,
)
from wakeful.agent.shell.output import HEAD_BYTES, MAX_LINE_BYTES, TAIL_BYTES
from wakeful.agent.shell.sandbox import Confinement
from wakeful.agent.shell.shell import CommandResult
from wakeful.core.errors import PermanentError, UserError


@pytest.fixture
def workspace(home):
    return furnish(home)


@pytest.fixture(params=[*CONFINED, Confinement.NONE])
def shell(request, home, workspace, confine):
    confine(request.param)
    return shell_for(home, unconfined=True)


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


async def test_too_much_memory_in_all_its_processes_stops_a_command(shell, home, workspace):
    hog = f"{PYTHON} -S -c \"import signal; held = b'x' * 30_000_000; signal.pause()\""
    result = await shell_for(home, unconfined=True, max_memory_mb=64).run(
        f"{hog} & {hog} & {hog} & wait", workspace
    )
    assert result.exit_code == 137
    assert "over 64 MB of memory ([tools] max_memory_mb)" in result.output


async def test_too_many_processes_stop_a_command_also_detached_ones(shell, home, workspace):
    command = "for n in $(seq 12); do (setsid sleep 100 &); done; sleep 100"
    result = await shell_for(home, unconfined=True, max_processes=10).run(command, workspace)
    assert result.exit_code == 137
    assert "over 10 processes ([tools] max_processes)" in result.output


async def test_a_file_ends_at_the_size_that_is_given(shell, workspace):
    result = await shell.run("head -c 9000 /dev/zero >big", workspace, max_file_bytes=4096)
    assert result.exit_code
    assert (workspace / "big").stat().st_size == 4096


async def test_a_command_gives_way_to_wakeful_for_cpu_and_memory(shell, workspace):
    result = await shell.run("nice; cat /proc/self/oom_score_adj", workspace)
    assert result.output.split() == ["19", "1000"]


def test_a_command_does_not_outlive_a_killed_wakeful(shell, home, workspace):
    with run_from_another_process(home, f"setsid {HOLDER} & wait") as wakeful:
        assert wakeful.stdout.readline() == b"held\n"
        wakeful.kill()
    wait_for_holder_to_end(workspace)
