"""Real processes on one PostgreSQL, and what they go through: a kill, a freeze and a restart."""

import asyncio
import json
import math
import re
import signal
import time
from collections import Counter
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from tests.support.homes import OWNER, write_home
from tests.support.models import FakeModel
from tests.support.postgres import query
from tests.support.process import READY, Wakeful
from tests.support.telegram import FakeTelegram
from tests.support.waiting import pace, until

TAKEOVER_LIMIT_SECS = 15
_PATIENCE_SECS = 100
_JOBS_A_CHAT = 6  # Telegram takes about one message a second for each chat.
_FAULTS = 3


@dataclass
class Report:
    slots: int
    runs: int = 0
    slots_with_one_run: int = 0
    resumed: int = 0
    results: int = 0
    duplicates: int = 0
    most_duplicates_in_a_chat: int = 0
    duplicates_from_the_thaw: int = 0
    bootstraps: int = 0
    survivors: int = 0
    takeover_secs: dict[str, float] = field(default_factory=dict)

    def violations(self):
        promises = {
            "every slot has one run": self.runs == self.slots_with_one_run == self.slots,
            "every result arrives": self.results == self.slots,
            "runs that were cut short resume": self.resumed > 0,
            # A send whose answer a fault took away is repeated, and a chat has one at a time.
            "a fault repeats at most one message a chat": self.most_duplicates_in_a_chat <= _FAULTS,
            # The freeze can fall within the one step that is writing a message to its socket.
            "a thaw repeats at most one message in all": self.duplicates_from_the_thaw <= 1,
            "BOOTSTRAP runs once": self.bootstraps == 1,
            "only the killed process ends": self.survivors == 2,
            "a kill is taken over in time": self.takeover_secs["kill"] <= TAKEOVER_LIMIT_SECS,
        }
        return [promise for promise, kept in promises.items() if not kept]


class Cluster:
    """The model answers only so many requests as are allowed, so that each fault meets work."""

    def __init__(self, home, url, model, telegram, model_secs):
        self.home, self.url, self.telegram = home, url, telegram
        self.processes = []
        self._model_secs = model_secs
        self.asked, self._allowed = 0, 0
        self._more_allowed = asyncio.Condition()
        model.respond = self._answer

    async def add_jobs(self, count, chats=()):
        jobs = [
            {
                "name": f"job-{number}",
                "schedule": {"kind": "one_shot", "in": "1s"},
                "prompt": f"Report on task-{number}.",
                "deliver": [chats[number % len(chats)]] if chats else "none",
            }
            for number in range(count)
        ]
        (file := self.home.parent / "jobs.json").write_text(json.dumps(jobs))
        imported = await Wakeful(self.home).cli("cron", "import", file)
        assert imported.code == 0, imported.err

    async def start(self, count):
        new = [Wakeful(self.home, name=f"server-{number}") for number in range(count)]
        self.processes += new
        await asyncio.gather(*(process.start() for process in new))

    async def allow(self, requests):
        async with self._more_allowed:
            self._allowed = requests
            self._more_allowed.notify_all()

    async def count(self, rows, *values):
        return (await query(self.url, f"SELECT count(*) FROM {rows}", *values))[0][0]

    async def wait_for(self, condition):
        await until(condition, _PATIENCE_SECS, every=0.2)

    async def wait_until_none(self, rows, *values):
        async def is_none():
            return not await self.count(rows, *values)

        await self.wait_for(is_none)

    async def leader(self):
        """The leading process and its worker number, which it logs when it takes the lead."""
        rows = await query(
            self.url,
            """SELECT worker.objid FROM pg_locks AS lead JOIN pg_locks AS worker USING (pid)
               WHERE lead.locktype = 'advisory' AND lead.objid = 2 AND worker.classid > lead.classid
                 AND pid IN (SELECT pid FROM pg_stat_activity WHERE datname = current_database())
            """,
        )
        ((worker,),) = rows
        return next(one for one in self.processes if str(worker) in one.output), worker

    async def until_telegram_is_answered(self):
        seen = len(self.telegram.texts(OWNER))
        self.telegram.say(OWNER, "/status")
        await self.telegram.wait_for(
            lambda: any(READY in text for text in self.telegram.texts(OWNER)[seen:]), _PATIENCE_SECS
        )

    async def strike_leader(self, how, then_allow):
        """Signal it in mid-work, and time until its runs and its Telegram duties are taken over."""
        process, worker = await self.leader()
        its_runs = "runs WHERE status = 'running' AND worker = $1"
        await self.wait_for(lambda: self.count(its_runs, worker))
        await self.resume_work(then_allow)
        process.process.send_signal(how)
        struck = time.monotonic()
        await self.until_telegram_is_answered()
        await self.wait_until_none(its_runs, worker)
        return process, time.monotonic() - struck

    async def resume_work(self, requests):
        """Return when all that was allowed is answered, and results are on their way again."""

        async def is_held():
            return self.asked > self._allowed

        await self.wait_for(is_held)
        sent = len(self.telegram.calls_to("sendMessage"))
        await self.allow(requests)
        await self.telegram.wait_for(
            lambda: len(self.telegram.calls_to("sendMessage")) > sent, _PATIENCE_SECS
        )

    def arrivals(self):
        """How often each result arrived, by chat and number."""
        return Counter(
            (chat, number)
            for chat in self.telegram.chats
            for text in self.telegram.texts(chat)
            for number in re.findall(r"result-(\d+)", text)
        )

    async def _answer(self, request):
        if not (task := re.search(r"task-(\d+)", request.text)):
            return "Hello."
        self.asked = place = self.asked + 1
        async with self._more_allowed:
            await self._more_allowed.wait_for(lambda: place <= self._allowed)
        await pace(self._model_secs)
        return f"result-{task[1]}"


@asynccontextmanager
async def open_cluster(folder, url, *, runs_at_once, model_secs, chats=()):
    people = [OWNER, *chats]
    async with FakeModel() as model, FakeTelegram(users=people) as telegram:
        home = write_home(
            folder / "home",
            model=model,
            telegram=telegram,
            telegram_={"allowed_user_ids": people, "messages_per_second": 1000},
            database={"url": url},
            scheduler={"max_concurrent_runs": runs_at_once},
            budget={"daily_tokens": 10**12},
        )
        cluster = Cluster(home, url, model, telegram, model_secs)
        try:
            yield cluster
        finally:
            for process in cluster.processes:
                await process.kill()


async def go_through_faults(folder, server, *, jobs, runs_at_once):
    chats = range(2001, 2001 + jobs // _JOBS_A_CHAT)
    report, url = Report(slots=jobs), await server.new_database()
    async with open_cluster(
        folder, url, runs_at_once=runs_at_once, model_secs=0.1, chats=chats
    ) as cluster:
        (cluster.home / "BOOTSTRAP.md").write_text("---\ndeliver: owner\n---\nGreet the owner.")
        await cluster.add_jobs(jobs, chats)
        await cluster.start(3)
        await cluster.until_telegram_is_answered()

        _, report.takeover_secs["kill"] = await cluster.strike_leader(signal.SIGKILL, jobs // 4)
        frozen, report.takeover_secs["freeze"] = await cluster.strike_leader(
            signal.SIGSTOP, jobs // 2
        )
        await cluster.wait_until_none("deliveries WHERE status = 'pending'")
        before_thaw = cluster.arrivals()
        frozen.process.send_signal(signal.SIGCONT)
        await cluster.wait_for(lambda: "PostgreSQL is back" in frozen.output)
        # Sends that were waiting for their turn at the thaw are ahead of this answer.
        await cluster.until_telegram_is_answered()
        again = cluster.arrivals() - before_thaw
        report.duplicates_from_the_thaw = sum(again[result] for result in before_thaw)

        await cluster.resume_work(math.inf)
        await server.restart()
        restarted = time.monotonic()
        await cluster.until_telegram_is_answered()
        report.takeover_secs["restart"] = time.monotonic() - restarted
        await cluster.wait_until_none("runs WHERE status IN ('queued', 'running')")
        await cluster.wait_until_none("deliveries WHERE status = 'pending'")
        await _count_up(cluster, report)
    return report


async def runs_a_minute(folder, server, *, processes, runs_at_once, seconds):
    """With a model that takes one second, and more due jobs than can be finished."""
    url, done = await server.new_database(), "runs WHERE status = 'succeeded'"
    async with open_cluster(folder, url, runs_at_once=runs_at_once, model_secs=1) as cluster:
        await cluster.add_jobs(processes * runs_at_once * (seconds + 5))
        await cluster.start(processes)

        async def all_are_busy():
            return cluster.asked >= processes * runs_at_once

        await cluster.wait_for(all_are_busy)
        await cluster.allow(math.inf)
        await pace(2)
        before, began = await cluster.count(done), time.monotonic()
        await pace(seconds)
        return (await cluster.count(done) - before) * 60 / (time.monotonic() - began)


async def _count_up(cluster, report):
    of_jobs = "runs WHERE job_name LIKE 'job-%'"
    report.runs = await cluster.count(of_jobs)
    report.slots_with_one_run = await cluster.count(
        f"""(SELECT 1 FROM {of_jobs} GROUP BY job_id
             HAVING count(*) = 1 AND bool_and(status = 'succeeded')) AS slots"""
    )
    report.resumed = await cluster.count(f"{of_jobs} AND attempts > 1")
    report.bootstraps = await cluster.count("runs WHERE job_name = '__bootstrap__'")
    report.survivors = sum(process.running for process in cluster.processes)
    repeats = Counter()
    for (chat, _), times in cluster.arrivals().items():
        repeats[chat] += times - 1
    report.results = len({number for _, number in cluster.arrivals()})
    report.duplicates = repeats.total()
    report.most_duplicates_in_a_chat = max(repeats.values(), default=0)
