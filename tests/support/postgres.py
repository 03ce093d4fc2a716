"""A PostgreSQL server of the tests' own, in a temporary folder and on loopback."""

import asyncio
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import asyncpg

GUARDED_USER = "guarded"
"""The one role, if a test creates it, that has to give its password."""
_QUICK = "-c fsync=off -c full_page_writes=off -c wal_level=minimal -c max_wal_senders=0"


def find_programs():
    """The folder that holds initdb and pg_ctl, if PostgreSQL is installed."""
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return Path(found[-1]).parent if found[-1] else None


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def _memory():
    """Each test copies a database, which is much quicker off the disk."""
    roomy = Path("/dev/shm").is_dir() and shutil.disk_usage("/dev/shm").free > 2**31
    return "/dev/shm" if roomy else None


async def query(url, sql, *values):
    connection = await asyncpg.connect(url)
    try:
        return await connection.fetch(sql, *values)
    finally:
        await connection.close()


class PostgresServer:
    def __init__(self, *, durable=False):
        self.folder = Path(
            tempfile.mkdtemp(prefix="wakeful-postgres-", dir=None if durable else _memory())
        )
        self.port = free_port()
        self._options = f"-p {self.port} -k {self.folder} -h 127.0.0.1 {'' if durable else _QUICK}"
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        self._names = (f"test_{number}" for number in itertools.count())

    def __enter__(self):
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "-U", "wakeful", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        rules = self.folder / "data/pg_hba.conf"
        rules.write_text(f"host all {GUARDED_USER} all scram-sha-256\n{rules.read_text()}")
        self.control("start")
        return self

    def __exit__(self, *_):
        self.control("stop", "-m", "immediate")
        shutil.rmtree(self.folder)

    def control(self, *command):
        self._run("pg_ctl", "-w", "-l", self.folder / "log", "-o", self._options, *command)

    def url(self, name):
        return f"postgres://wakeful@127.0.0.1:{self.port}/{name}"

    async def new_database(self, like="template0"):
        name = next(self._names)
        # Since version 15 a copy goes through the log unless told otherwise, at twice the cost.
        version = int((self.folder / "data/PG_VERSION").read_text())
        strategy = "STRATEGY FILE_COPY" if version >= 15 else ""
        await query(self.url("postgres"), f"CREATE DATABASE {name} TEMPLATE {like} {strategy}")
        return self.url(name)

    async def drop_database(self, url):
        await query(self.url("postgres"), f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    async def restart(self):
        await asyncio.to_thread(self.control, "restart", "-m", "fast")

    def _run(self, program, *arguments):
        subprocess.run(
            [find_programs() / program, "-D", self.folder / "data", *arguments],
            user=self._user,
            cwd=self.folder,
            check=True,
            stdout=subprocess.DEVNULL,
        )
