"""Events a second that POST /api/events stores durably, from concurrent senders.

After each round the server is killed, and every event that was acknowledged is looked for.
"""

import asyncio
import itertools
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import quantiles

import psutil

from benchmarks.web_client import SETTINGS, served
from tests.support.homes import write_home

SECONDS = 5
SENDERS = (1, 8, 32)
PAYLOAD = {"repository": {"full_name": "acme/shop"}, "body": "A line of a description. " * 40}
# Every event is held against this job's filter, and none passes it.
LISTENER = {
    "name": "listener",
    "say": "An event",
    "schedule": {"kind": "event", "event_type": "bench.*", "filters": {"repository": "acme/other"}},
}


def cpu_seconds(server):
    times = psutil.Process(server.process.pid).cpu_times()
    return times.user + times.system


async def measure(home, senders):
    numbers, waits = itertools.count(), {}

    async def send(client, end):
        while (start := time.perf_counter()) < end:
            event = {
                "event_id": f"e{next(numbers)}",
                "event_type": "bench.sent",
                "payload": PAYLOAD,
            }
            async with client.post("/api/events", json=event) as answer:
                assert answer.status == 202, await answer.text()
                await answer.read()
            waits[event["event_id"]] = time.perf_counter() - start

    async with served(home) as (server, client):
        (await client.post("/api/jobs", json=LISTENER, raise_for_status=True)).release()
        began, cpu = time.perf_counter(), cpu_seconds(server)
        await asyncio.gather(*(send(client, began + SECONDS) for _ in range(senders)))
        rate = len(waits) / (time.perf_counter() - began)
        cpu_ms = (cpu_seconds(server) - cpu) * 1000 / len(waits)
    with closing(sqlite3.connect(home / "wakeful.db")) as db:
        lost = waits.keys() - {
            event_id for (event_id,) in db.execute("SELECT event_id FROM events")
        }
    cuts = quantiles(waits.values(), n=100)
    print(
        f"{senders:>3} senders: {rate:6.0f} events/s, median {cuts[49] * 1000:.1f} ms, "
        f"p99 {cuts[98] * 1000:.1f} ms, {cpu_ms:.2f} ms of CPU each; "
        f"{len(lost)} of {len(waits):,} lost after kill -9"
    )


async def main():
    with tempfile.TemporaryDirectory() as folder:
        for senders in SENDERS:
            await measure(write_home(Path(folder, f"home-{senders}"), **SETTINGS), senders)


if __name__ == "__main__":
    asyncio.run(main())
