import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from wakeful.core.home import Home
from wakeful.gateway.ops import systemd


def test_the_unit_starts_this_installation_on_this_home(home):
    unit = systemd.systemd_unit(Home(home))

    command = Path(sys.executable).with_name("wakeful")
    assert f'ExecStart=":{command}" --home "{home}" serve' in unit.splitlines()
    assert f"User={home.owner()}" in unit.splitlines()


def test_the_unit_carries_a_proxy_but_never_its_login(home, monkeypatch):
    monkeypatch.setenv("https_proxy", "http://proxy.test:3128")
    monkeypatch.setenv("all_proxy", "socks5://me:hunter2@proxy.test")
    unit = systemd.systemd_unit(Home(home))

    assert 'Environment="HTTPS_PROXY=http://proxy.test:3128"' in unit.splitlines()
    assert "# ALL_PROXY holds a login" in unit
    assert "hunter2" not in unit


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
def test_systemd_reads_awkward_paths_as_they_are_meant(tmp_path, monkeypatch):
    command = tmp_path / "my tools 100%h" / "wakeful"
    command.parent.mkdir()
    command.symlink_to(shutil.which("true"))
    monkeypatch.setattr(systemd.sysconfig, "get_path", lambda _: str(command.parent))
    home = Home(tmp_path / 'a "home" %n $HOME')
    (unit := tmp_path / "wakeful.service").write_text(systemd.systemd_unit(home))

    def verify(**env):
        argv = [shutil.which("systemd-analyze"), "verify", "--man=no", unit]
        return subprocess.run(argv, capture_output=True, text=True, env=env)

    verdict = verify()
    assert verdict.returncode == 0
    assert "wakeful" not in verdict.stderr
    # At this level it prints the command as it has understood it.
    assert rf'{tmp_path}/a \"home\" %n \$HOME" serve' in verify(SYSTEMD_LOG_LEVEL="debug").stdout
