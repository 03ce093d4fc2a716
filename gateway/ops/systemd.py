"""The systemd unit that runs this installation."""

import os
import pwd
import shutil
import sys
import sysconfig
from pathlib import Path

from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.http.proxies import proxy_variables

# It adds no sandboxing of systemd's, most of which would stop bubblewrap from confining commands.
_UNIT = """\
# Save as /etc/systemd/system/wakeful.service, then: sudo systemctl enable --now wakeful
[Unit]
Description=Wakeful
Wants=network-online.target
After=network-online.target time-sync.target postgresql.service
StartLimitIntervalSec=0

[Service]
Type=exec
User={user}
Environment={search_path}
{proxies}ExecStart={command} --home {home} serve
Restart=always
RestartSec=5
KillMode=mixed
TimeoutStopSec=30

[Install]
WantedBy=multi-user.target
"""


def systemd_unit(home: Home) -> str:
    return _UNIT.format(
        user=_account(home),
        search_path=_quoted(f"PATH={os.environ.get('PATH') or os.defpath}"),
        proxies="".join(_proxy_line(*pair) for pair in proxy_variables(os.environ).items()),
        # The colon keeps systemd from reading a `$` in a path as a variable.
        command=_quoted(f":{_command()}"),
        home=_quoted(str(home.path)),
    )


def _proxy_line(name: str, value: str) -> str:
    """Everyone on the machine can read a unit, so a login never goes into it."""
    if "@" in value:
        return f"# {name} holds a login, so it is left out. Put it in the home's .env.\n"
    return f"Environment={_quoted(f'{name}={value}')}\n"


def _account(home: Home) -> str:
    """The home's owner, so that `sudo wakeful service` does not give a unit that runs as root."""
    uid = home.path.stat().st_uid if home.path.exists() else os.getuid()
    try:
        return pwd.getpwuid(uid).pw_name
    except KeyError:
        return str(uid)


def _command() -> Path:
    found = shutil.which("wakeful", path=sysconfig.get_path("scripts")) or shutil.which(sys.argv[0])
    if found is None:
        raise UserError("The `wakeful` command was not found. Install Wakeful with pip or uv.")
    return Path(found).absolute()


def _quoted(word: str) -> str:
    escapes = {"\\": "\\\\", '"': '\\"', "%": "%%", "\n": "\\n", "\r": "\\r"}
    return f'"{word.translate(str.maketrans(escapes))}"'
