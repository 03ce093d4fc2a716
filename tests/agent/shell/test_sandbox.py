"""What a confined command can and cannot do. Each test runs under bubblewrap and under Landlock."""

import asyncio
import os
import shutil
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from tests.agent.shell.conftest import (
    CONFINED,
    PYTHON,
    furnish,
    run_from_another_process,
    shell_for,
)
from wakeful.agent.shell.sandbox import Confinement, Sandbox
from wakeful.core.errors import PermanentError


@pytest.fixture
def disk():
    """Not under /tmp, which is hidden as a whole."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder).resolve()


@pytest.fixture
def home(disk):
    return disk / "people/me/home"


@pytest.fixture(params=CONFINED)
def workspace(request, home, confine):
    confine(request.param)
    assert Sandbox(home).probe().confinement == request.param
    return furnish(home)


def put(path, text="s3cret"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


async def test_no_secret_can_be_read_linked_or_changed(home, workspace, disk, monkeypatch):
    monkeypatch.setenv("HOME", str(disk / "account"))
    database = disk / "data/wakeful.db"
    (home / "agent.toml").symlink_to(put(disk / "dotfiles/agent.toml"))
    secrets = [
        home / ".env",
        home / "agent.toml",
        put(database),
        put(disk / "data/wakeful.db-wal"),
        put(home / "users/1002/workspace/diary"),
        put(disk / "account/.ssh/key"),
        put(disk / "account/.netrc"),
    ]
    attempts = "cat $f; ln -sf $f soft; cat soft; ln $f hard; cat hard; : >$f; rm -f $f"
    command = f"for f in {' '.join(map(str, secrets))}; do {attempts}; done; ls -R {home}/users"
    notes = put(disk / "account/notes", "plain")
    result = await shell_for(home, database).run(f"{command} 2>&-; cat {notes}", workspace)
    assert "s3cret" not in result.output
    assert "\ndiary" not in result.output
    assert result.output.endswith("plain")
    assert all("s3cret" in secret.read_text() for secret in secrets)


@pytest.mark.parametrize("place", ["people/me/home/workspace", "people/me", ".", "project"])
async def test_the_workspace_is_writable_and_the_home_hidden(home, workspace, disk, place):
    (disk / place / "src").mkdir(parents=True)
    command = f"touch src/made; cat {home}/.env; touch {home}/BOOT.md"
    result = await shell_for(home).run(command, disk / place)
    assert "s3cret" not in result.output
    assert (disk / place / "src/made").exists()
    assert not (home / "BOOT.md").exists()


async def test_a_workspace_that_is_a_link_is_its_owner_s_alone(home, workspace, disk):
    workspace.rmdir()
    workspace.symlink_to(put(disk / "work/notes").parent)
    (member := home / "users/1002/workspace").mkdir(parents=True)
    command = f"cat {disk}/work/notes && touch made"
    assert (await shell_for(home).run(command, workspace)).exit_code == 0
    assert "s3cret" not in (await shell_for(home).run(command, member)).output


async def test_the_home_cannot_be_moved_or_uncovered(home, workspace, disk):
    command = f"umount -l {home}; cat {home}/.env; mv people/me people/you; mv people others"
    assert "s3cret" not in (await shell_for(home).run(command, disk)).output
    assert (home / ".env").exists()


async def test_the_home_itself_is_no_workspace(home, workspace):
    with pytest.raises(PermanentError, match="another folder"):
        await shell_for(home).run("true", home)


async def test_only_the_workspace_and_a_private_folder_are_writable(
    home, workspace, disk, tmp_path
):
    beside, in_tmp = put(disk / "beside", "kept"), put(tmp_path / "other")
    command = f"(echo x >{beside}; mkdir {disk}/new; cat {in_tmp}) 2>/dev/null; mktemp"
    result = await shell_for(home).run(command, workspace)
    assert (result.exit_code, beside.read_text(), (disk / "new").exists()) == (0, "kept", False)
    assert result.output.startswith("/tmp/")
    assert not os.path.lexists(result.output.strip())


def test_wakeful_can_be_neither_read_nor_signalled(home, workspace):
    command = (
        "for pid in $$ $PPID $(cut -d' ' -f4 /proc/$PPID/stat); do cat /proc/$pid/environ; done "
        f">seen; kill -0 {os.getpid()} 2>&- || echo refused"
    )
    with run_from_another_process(home, command) as wakeful:
        assert wakeful.stdout.read().endswith(b"refused\n")
    assert b"PATH=" in (workspace / "seen").read_bytes()
    assert b"s3cret" not in (workspace / "seen").read_bytes()


async def test_the_network_is_usable(home, workspace):
    def greet(reader, writer):
        writer.write(b"hello")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as server:
        port = server.sockets[0].getsockname()[1]
        result = await shell_for(home).run(f"cat </dev/tcp/127.0.0.1/{port}", workspace)
    assert result.output == "hello"


async def test_a_service_s_socket_is_out_of_reach(home, workspace):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, socket.socket(socket.AF_UNIX) as ours:
        ours.bind(f"{folder}/socket")
        ours.listen()
        script = f"import socket; socket.socket(socket.AF_UNIX).connect('{folder}/socket')"
        result = await shell_for(home).run(f'{PYTHON} -S -c "{script}"', workspace)
    assert "PermissionError" in result.output or "FileNotFoundError" in result.output


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed")
async def test_git_can_clone_commit_and_pull(home, workspace, disk):
    git = "git -c user.name=A -c user.email=a@example.org"
    upstream = f"git init -q up && cd up && echo new >file && git add . && {git} commit -qm one"
    process = await asyncio.create_subprocess_shell(upstream, cwd=disk)
    assert await process.wait() == 0
    command = f"git init -q . && git pull -q {disk}/up && {git} commit -qm two --allow-empty"
    assert (await shell_for(home).run(f"{command} && cat file", workspace)).output == "new\n"


def test_a_failure_of_bubblewrap_is_not_remembered(home, confine):
    confine(Confinement.BUBBLEWRAP)
    broken, sandbox = confine(Confinement.LANDLOCK), Sandbox(home)
    assert sandbox.probe() == (Confinement.LANDLOCK, "bwrap: No permissions")
    broken.unlink()
    assert sandbox.probe().confinement == Confinement.BUBBLEWRAP


def test_without_bubblewrap_landlock_confines(home, confine, monkeypatch):
    confine(Confinement.LANDLOCK)
    monkeypatch.setenv("PATH", str(home))
    assert Sandbox(home).probe() == (Confinement.LANDLOCK, None)


@pytest.mark.skipif(sys.platform != "linux", reason="seccomp is Linux's")
def test_what_an_older_landlock_overlooks_is_refused(tmp_path):
    file = put(tmp_path / "file")
    script = f"""
import os, socket
from landlockpy import fs_for_abi
from wakeful.agent.shell.landlock import _close_gaps
_close_gaps(fs_for_abi(2))
socket.socket(), socket.socketpair()
for attempt in (lambda: socket.socket(socket.AF_UNIX), lambda: os.truncate({str(file)!r}, 0)):
    try:
        attempt()
    except PermissionError:
        print("refused")
"""
    assert subprocess.check_output([sys.executable, "-c", script]).split() == [b"refused"] * 2
