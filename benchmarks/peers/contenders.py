"""Each assistant behind one interface: set up a home, start, stop, and look at the process."""

import asyncio
import json
import os
import time
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import psutil

from tests.support.homes import write_home
from tests.support.process import WAKEFUL, Wakeful
from tests.support.telegram import FakeTelegram

USERS = range(1001, 2001)
IDLE_CRON = "0 9 1 7 *"


@dataclass(frozen=True)
class Due:
    """A prompt job that fires once."""

    name: str
    at: float
    chat: int = USERS[0]


class LenientTelegram(FakeTelegram):
    """It also takes the HTML and the reactions that nanobot sends."""

    def __init__(self):
        super().__init__(users=USERS)
        self._methods["setMessageReaction"] = lambda call: True

    async def _answer(self, request, call):
        call.params.pop("parse_mode", None)
        return await super()._answer(request, call)


class Contender:
    def __init__(self, folder, peers, telegram, model):
        self.folder, self.peers, self.telegram, self.model = folder, peers, telegram, model
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "TZ": "UTC"}
        self.process = None

    async def start(self):
        """Returns the seconds from launch to the first poll."""
        polls, launched = len(self.telegram.calls_to("getUpdates")), time.time()
        with (self.folder / "log").open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.command,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=self.env,
            )
        new = await self.telegram.wait_for(
            lambda: self.telegram.calls_to("getUpdates")[polls:], 120
        )
        return new[0].time - launched

    async def kill(self):
        if self.process and self.process.returncode is None:
            self.process.kill()
            await self.process.wait()

    @property
    def cpu_secs(self):
        process_clock = (~self.process.pid << 3) | 2  # What clock_getcpuclockid gives on Linux.
        return time.clock_gettime(process_clock)

    @property
    def memory_mib(self):
        return psutil.Process(self.process.pid).memory_info().rss / 2**20


def _idle_rule(number):
    """One of 40,320 different ones."""
    day = f"BYMONTH=7;BYMONTHDAY={number // 1440 % 28 + 1}"
    time_of_day = f"BYHOUR={number // 60 % 24};BYMINUTE={number % 60}"
    return {"kind": "rrule", "rule": f"FREQ=YEARLY;INTERVAL=2;{day};{time_of_day}"}


class WakefulContender(Contender):
    name = "Wakeful"

    async def set_up(self, *, idle_jobs=0, heartbeat=None, rules=False):
        home = write_home(
            self.folder / "home",
            model=self.model,
            telegram=self.telegram,
            telegram_={"allowed_user_ids": list(USERS), "messages_per_second": 100_000},
            web={"enabled": True, "port": 0},
            budget={"daily_tokens": 10**10},  # The default would stop the longer scenarios.
            heartbeat={"every": "3s" if heartbeat else "30m"},
        )
        if heartbeat:
            (home / "HEARTBEAT.md").write_text(heartbeat)
        self.cli = Wakeful(home)
        self.env, self.program = self.cli.env, [WAKEFUL]
        self.command = [*self.program, "serve"]
        idle = _idle_rule if rules else lambda _: {"kind": "cron", "expr": IDLE_CRON}
        await self.import_jobs(
            [{"name": f"idle{n}", "schedule": idle(n), "prompt": "idle"} for n in range(idle_jobs)]
        )

    async def add(self, jobs):
        await self.import_jobs(
            [
                {
                    "name": job.name,
                    "schedule": {
                        "kind": "one_shot",
                        "at": datetime.fromtimestamp(job.at, UTC).isoformat(),
                    },
                    "prompt": job.name,
                    "deliver": [job.chat],
                    "delete_after_run": True,
                }
                for job in jobs
            ]
        )

    async def import_jobs(self, jobs):
        (self.folder / "jobs.json").write_text(json.dumps(jobs))
        outcome = await self.cli.cli("cron", "import", self.folder / "jobs.json")
        assert outcome.code == 0, outcome.err


class NanobotContender(Contender):
    name = "nanobot"

    async def set_up(self, *, idle_jobs=0, heartbeat=None):
        workspace = self.folder / ".nanobot/workspace"
        (workspace / "cron").mkdir(parents=True)
        config = {
            "agents": {"defaults": {"model": "fake", "provider": "custom"}},
            "providers": {"custom": {"apiKey": "x", "apiBase": self.model.base_url("openai")}},
            "channels": {
                "telegram": {"enabled": True, "token": self.telegram.token, "allowFrom": ["*"]}
            },
            "gateway": {"heartbeat": {"intervalS": 3 if heartbeat else 1800}},
        }
        (workspace.parent / "config.json").write_text(json.dumps(config))
        if heartbeat:
            (workspace / "HEARTBEAT.md").write_text(heartbeat)
        tables = self.peers / "tables/litellm/litellm_core_utils/tokenizers"
        self.env |= {"TELEGRAM_URL": self.telegram.url, "TIKTOKEN_CACHE_DIR": str(tables)}
        self.program = [self.peers / "bin/nanobot"]
        self.command = [
            self.peers / "bin/python",
            "-P",
            Path(__file__).with_name("nanobot_launcher.py"),
        ]
        self._store = workspace / "cron/jobs.json"
        schedule = {"kind": "cron", "expr": IDLE_CRON, "tz": "UTC"}
        self._jobs = [self._job(f"idle{n}", schedule, USERS[0]) for n in range(idle_jobs)]
        await self.add([])

    async def add(self, jobs):
        for job in jobs:
            self._jobs.append(
                self._job(job.name, {"kind": "at", "atMs": int(job.at * 1000)}, job.chat)
            )
        self._store.write_text(json.dumps({"version": 1, "jobs": self._jobs}))

    def _job(self, name, schedule, chat):
        payload = {
            "kind": "agent_turn",
            "message": name,
            "sessionKey": f"telegram:{chat}",
            "originChannel": "telegram",
            "originChatId": str(chat),
        }
        job = {"id": name, "name": name, "enabled": True, "schedule": schedule, "payload": payload}
        return job | {"deleteAfterRun": schedule["kind"] == "at"}
