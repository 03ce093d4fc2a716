"""The installed `wakeful` command as a real process."""

import asyncio
import json
import os
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

from tests.support.waiting import until

WAKEFUL = Path(sys.executable).with_name("wakeful")
READY = "Wakeful is running"


@dataclass
class Outcome:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


class Wakeful:
    def __init__(self, home, env=None, name="server"):
        self.home = home
        self.process = None
        self._log = home.parent / f"{home.name}-{name}.log"
        # Nothing of the developer's own keys or zone reaches it.
        base = {"PATH": os.environ["PATH"], "HOME": str(home.parent), "TZ": "UTC", "COLUMNS": "200"}
        self.env = base | {"WAKEFUL_HOME": str(home)} | (env or {})

    @property
    def output(self):
        """All that its servers have printed."""
        return self._log.read_text() if self._log.exists() else ""

    async def start(self, *, wait=True):
        starts = self.output.count(READY)
        with self._log.open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                WAKEFUL,
                "serve",
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.env,
            )
        if wait:
            await until(lambda: self.output.count(READY) > starts or not self.running, timeout=60)
            assert self.running, self.output
        return self

    @property
    def running(self):
        return self.process is not None and self.process.returncode is None

    async def stop(self, how=signal.SIGTERM):
        if self.running:
            self.process.send_signal(how)
        return await asyncio.wait_for(self.process.wait(), 30) if self.process else None

    async def kill(self):
        await self.stop(signal.SIGKILL)

    async def cli(self, *arguments, stdin=""):
        pipe = asyncio.subprocess.PIPE
        process = await asyncio.create_subprocess_exec(
            WAKEFUL, *map(str, arguments), stdin=pipe, stdout=pipe, stderr=pipe, env=self.env
        )
        try:
            out, err = await process.communicate(stdin.encode())
        finally:
            if process.returncode is None:
                process.kill()
        return Outcome(process.returncode, out.decode(), err.decode())
