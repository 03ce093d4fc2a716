import fcntl
import os
import shutil
import subprocess
import sys

import landlockpy
import pytest

from wakeful.agent.settings import AgentToolSettings
from wakeful.agent.shell.sandbox import Confinement, Sandbox
from wakeful.agent.shell.shell import Shell

CONFINED = [Confinement.BUBBLEWRAP, Confinement.LANDLOCK]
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
def confine(tmp_path_factory, monkeypatch):
    """Leaves the machine this confinement as its best, by a bubblewrap that cannot start."""

    def confine(confinement):
        if confinement == Confinement.BUBBLEWRAP:
            if not shutil.which("bwrap"):
                pytest.skip("bubblewrap is not installed")
            return None
        if confinement == Confinement.NONE:
            monkeypatch.setattr(landlockpy, "supported", lambda: False)
        elif not landlockpy.supported():
            pytest.skip("this kernel has no Landlock")
        broken = tmp_path_factory.mktemp("bin") / "bwrap"
        broken.write_text("#!/bin/sh\necho 'bwrap: No permissions' >&2; exit 1")
        broken.chmod(0o755)
        monkeypatch.setenv("PATH", f"{broken.parent}:{os.environ['PATH']}")
        return broken

    return confine


def furnish(home):
    """Give the workspace of a home that holds a secret."""
    (home / "workspace").mkdir(parents=True)
    (home / ".env").write_text("TOKEN=s3cret")
    return home / "workspace"


def shell_for(home, database=None, **settings):
    tools = AgentToolSettings(**settings)
    return Shell(Sandbox(home, database), lambda: {"GH_TOKEN": "passed"}, lambda: tools)


def run_from_another_process(home, command):
    """That process has a secret in its environment, and prints the command's lines."""
    script = (
        "import asyncio, pathlib, sys; from tests.agent.shell.conftest import shell_for; "
        "home = pathlib.Path(sys.argv[1]); "
        "asyncio.run(shell_for(home).run(sys.argv[2], home / 'workspace', on_line=print))"
    )
    return subprocess.Popen(
        [sys.executable, "-uc", script, home, command],
        env={**os.environ, "TOKEN": "s3cret"},
        stdout=subprocess.PIPE,
    )
