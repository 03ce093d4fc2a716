"""Confines the calling process with Landlock, which needs no privilege and works in containers.

Landlock can only allow. So a folder that holds something hidden is allowed entry by entry, and
cannot itself be listed or added to.
"""

import ctypes
import errno
import os
import socket
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from landlockpy import AccessFS, AccessNet, Ruleset, Scope

from wakeful.agent.shell.bubblewrap import needed_from_run

_READ = AccessFS.READ_FILE | AccessFS.READ_DIR | AccessFS.EXECUTE
_WRITE = ~(AccessFS.MAKE_CHAR | AccessFS.MAKE_BLOCK | AccessFS.IOCTL_DEV)
_FOR_FILES = AccessFS.READ_FILE | AccessFS.WRITE_FILE | AccessFS.EXECUTE | AccessFS.TRUNCATE
_SHARED_FOLDERS = (Path("/tmp"), Path("/run"), Path("/dev"))
_DEVICES = ("null", "zero", "full", "random", "urandom", "tty")
_CAPABILITY_VERSION_3 = 0x20080522
_X32_SYSCALL_BIT = 0x40000000


def confine(workspace: Path, temporary: Path, hidden: Collection[Path]) -> None:
    """From here on, this process and its children stay within these bounds."""
    scopes = Scope.SIGNAL | Scope.ABSTRACT_UNIX_SOCKET
    with Ruleset(handled_net=AccessNet.NONE, scoped=scopes) as rules:
        _allow(rules, Path("/"), _READ, {*hidden, *_SHARED_FOLDERS})
        _allow(rules, workspace, _WRITE, set(hidden) - {workspace})
        for path in needed_from_run():
            _allow(rules, path.resolve(), _READ)
        for path in (temporary, *(Path("/dev", name) for name in _DEVICES)):
            _allow(rules, path, _WRITE)
        rules.restrict()
        _close_gaps(rules.handled_fs)
    _drop_capabilities()


def _allow(rules: Ruleset, path: Path, access: AccessFS, hidden: Collection[Path] = ()) -> None:
    """A link needs no rule: what it leads to is judged."""
    if path in hidden:
        return
    with suppress(FileNotFoundError, PermissionError):
        if path.is_symlink():
            return
        if within := [one for one in hidden if path in one.parents]:
            for entry in path.iterdir():
                _allow(rules, entry, access, within)
        else:
            rules.allow_path(path, access if path.is_dir() else access & _FOR_FILES)


def _close_gaps(handled: AccessFS) -> None:
    """Refuse, by seccomp, the calls that an older kernel's Landlock does not look at."""
    if AccessFS.RESOLVE_UNIX in handled or os.uname().machine not in ("x86_64", "aarch64"):
        return
    from seccompy import ArgCmp, CmpOp, Filter, arch, syscall_nr

    calls = Filter()

    def refuse(name: str, *conditions: ArgCmp) -> None:
        calls.errno(name, errno.EACCES, args=conditions or None)
        if arch() == "x86_64":
            calls.errno(syscall_nr(name) | _X32_SYSCALL_BIT, errno.EACCES)

    # The sockets of systemd and Docker start processes outside the sandbox.
    refuse("socket", ArgCmp(0, CmpOp.MASKED_EQ, socket.AF_UNIX, mask=0xFFFFFFFF))
    refuse("io_uring_setup")
    if AccessFS.TRUNCATE not in handled:
        refuse("truncate")
    calls.load()


def _drop_capabilities() -> None:
    """With root's, a command could read Wakeful's environment in /proc."""
    header, none = (ctypes.c_uint32 * 2)(_CAPABILITY_VERSION_3, 0), (ctypes.c_uint32 * 6)()
    if ctypes.CDLL(None, use_errno=True).capset(header, none):
        raise OSError(ctypes.get_errno(), "Capabilities cannot be dropped")
