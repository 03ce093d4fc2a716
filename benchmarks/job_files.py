"""How long job files take to load and to apply, and what watching them costs while idle.

python -m benchmarks.job_files [COUNT ...]
"""

import asyncio
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from tests.support.automation import save
from tests.support.homes import write_home
from tests.support.process import Wakeful
from tests.support.waiting import until
from wakeful.core.home import Home
from wakeful.gateway.store import open_store
from wakeful.lifecycle.job_files.sync import JobFileSync

EDITS = 5
IDLE_SECS = 5


def write_job(home, number, task="Summarise the news.", age=10):
    schedule = f'schedule: "{number % 60} {number // 60 % 24} * * MON-FRI"'
    save(home / f"cron/job-{number}.md", schedule, "timezone: Europe/Rome", body=task, age=age)


async def reconcile(home):
    """Seconds of wall time and of CPU, with nothing remembered from an earlier look."""
    async with open_store(Home(home)) as store:
        began, cpu = time.perf_counter(), time.process_time()
        await JobFileSync(store.scheduler).reconcile()
        return f"{time.perf_counter() - began:.2f} s ({time.process_time() - cpu:.2f} s of CPU)"


def stored(home, sql, *values):
    with closing(sqlite3.connect(home / "wakeful.db")) as database:
        return database.execute(sql, values).fetchone()[0]


async def edit(home, number):
    began = time.perf_counter()
    write_job(home, number, "Edited.", age=0)
    sql = "SELECT definition FROM jobs WHERE name = ?"
    await until(lambda: "Edited." in stored(home, sql, f"job-{number}"))
    return time.perf_counter() - began


def cpu_secs(pid):
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


async def measure(home, files):
    for number in range(files):
        write_job(home, number)
    print(f"{files:,} files")
    print(f"  first reconcile: {await reconcile(home)}")
    assert stored(home, "SELECT count(*) FROM jobs WHERE next_run_at IS NOT NULL") == files
    print(f"  with nothing changed: {await reconcile(home)}")
    wakeful = await Wakeful(home).start()
    try:
        waits = []
        for number in range(min(EDITS, files)):
            await asyncio.sleep(1)
            waits.append(await edit(home, number))
        if waits:
            print(f"  one edit: median {statistics.median(waits):.2f} s, most {max(waits):.2f} s")
        await asyncio.sleep(2)
        before = cpu_secs(wakeful.process.pid)
        await asyncio.sleep(IDLE_SECS)
        print(f"  idle: {(cpu_secs(wakeful.process.pid) - before) / IDLE_SECS:.1%} of a core")
    finally:
        await wakeful.stop()


async def main():
    for files in [int(count) for count in sys.argv[1:]] or [0, 1000, 10_000]:
        with tempfile.TemporaryDirectory() as folder:
            await measure(write_home(Path(folder).resolve() / "home"), files)


if __name__ == "__main__":
    asyncio.run(main())
