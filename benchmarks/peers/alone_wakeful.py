"""Wakeful's scheduler with no-op jobs. It prints each job's lateness in seconds, as JSON.

Jobs that are due together count as done only once the last one's result is on disk.
"""

import asyncio
import json
import logging
import sys
import time
from datetime import UTC, datetime
from pathlib import Path

import structlog
import uvloop

from tests.support.homes import write_home
from wakeful.core.db.signals import Topic
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.gateway.store import open_store
from wakeful.scheduler.jobs.transfer import import_jobs
from wakeful.scheduler.runs.outcome import Result
from wakeful.scheduler.tables import Run
from wakeful.scheduler.workers.engine import Engine

lateness = []


async def note(run):
    lateness.append(time.time() - run.scheduled_for.timestamp())
    return Result()


def job(name, **schedule):
    return {"name": name, "schedule": schedule, "say": "nothing", "deliver": "none"}


async def main(folder, idle, count, spacing):
    async with open_store(Home(write_home(Path(folder)))) as store:
        await import_jobs(
            store.scheduler, [job(f"idle{n}", kind="cron", expr="0 9 1 7 *") for n in range(idle)]
        )
        first = time.time() + 3
        times = (datetime.fromtimestamp(first + n * spacing, UTC).isoformat() for n in range(count))
        await import_jobs(
            store.scheduler, [job(f"due{n}", kind="one_shot", at=at) for n, at in enumerate(times)]
        )
        finished = store.context.db.signals.listen(Topic.FINISHED)
        engine = asyncio.create_task(Engine(store.scheduler, note, {}).work())
        while len(lateness) < count or await Run.filter(status="succeeded").count() < count:
            await finished.wait()
            finished.clear()
        print(json.dumps(lateness if spacing else [time.time() - first]))
        await stop(engine)


structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.WARNING))
uvloop.run(main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), float(sys.argv[4])))
