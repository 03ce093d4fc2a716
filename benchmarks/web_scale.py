"""How long each call of the web page takes with 10,000 jobs and 1,000,000 runs stored.

Each run has a session and an entry, every other one an event, and every tenth a delivery.
A tenth of them belong to one job, and half of the sessions are unread.
"""

import asyncio
import sqlite3
import tempfile
import time
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path
from statistics import median

from benchmarks.web_client import SETTINGS, served
from tests.support.homes import write_home
from wakeful.core.home import Home
from wakeful.gateway.store import open_store
from wakeful.scheduler.jobs.spec import JobSpec

JOBS, RUNS = 10_000, 1_000_000
REPEATS = 7
TARGET_MS = 100
ANSWER = "**Good morning.** Rain until noon.\n\n- 10:00 Dentist\n- 15:30 Call with the landlord"

CALLS = [
    *("/", "/healthz", "/metrics", "/api/status", "/api/agenda", "/api/spend"),
    *("/api/jobs", "/api/jobs?cursor=100", "/api/jobs?limit=200", "/api/jobs/job 5000"),
    *("/api/cards?state=current", "/api/cards?state=paused", "/api/cards?state=failing"),
    *("/api/cards?state=ended", "/api/cards?search=nothing", "/api/cards?cursor=51"),
    *("/api/cards/1", "/api/cards/5000", "/api/files/heartbeat"),
    *("/api/runs", "/api/runs?cursor=1000", "/api/runs?limit=200", "/api/runs?status=failed"),
    *("/api/runs?status=cancelled", "/api/runs?job_id=1", "/api/runs?job=job 5000"),
    *("/api/runs?job_id=1&status=failed", "/api/runs?job_id=1&status=cancelled"),
    *("/api/runs?job=job 5000&status=succeeded", "/api/runs?job=removed"),
    *("/api/runs?job=removed&status=succeeded", "/api/runs/500000/transcript"),
    *("/api/sessions", "/api/sessions?only=web", "/api/sessions?only=run"),
    *("/api/sessions?only=unread", "/api/sessions?cursor={middle}"),
    *("/api/sessions/web:main?limit=40", "/api/sessions/run:500000"),
    *("/api/events", "/api/events?cursor=1000", "/api/events?event_type=deploy.done"),
]


def spec_of(number, hour):
    """None of them fires within the next hours."""
    minute, hour = number % 60, (hour + 3 + number % 18) % 24
    schedules = [
        {"kind": "cron", "expr": f"{minute} {hour} * * *"},
        {"kind": "cron", "expr": f"{minute} {hour} * * MON-FRI"},
        {"kind": "interval", "every_ms": (3 + number % 24) * 3_600_000},
        {"kind": "one_shot", "in": f"{3 + number % 500}h"},
    ]
    body = {"prompt" if number % 3 else "say": "Look at the calendar and tell me what is on."}
    return JobSpec.parse(
        {"name": f"job {number}", "schedule": schedules[number % 4], "timezone": "UTC", **body}
        | {"enabled": number % 50 != 7}
    )


async def add_jobs(home):
    """And one real run, whose order the others copy."""
    async with open_store(Home(home)) as store:
        now, scheduler = store.context.clock.now(), store.scheduler
        specs = (spec_of(number, now.hour) for number in range(1, JOBS + 1))
        jobs = [scheduler.editor.new(spec, store.owner, now) for spec in specs]
        async with store.context.db.transaction():
            await store.context.db.insert(jobs)
        await scheduler.runs.start(await scheduler.jobs.find(1, store.owner))


def add_history(path):
    """In SQL, with the indexes built afterwards, because the services would take an hour."""
    at = f"datetime('now', ((n - {RUNS} - 100) * 5) || ' seconds') || '+00:00'"
    job = f"iif(n % 10 = 0, 1, 1 + n % {JOBS})"
    gone = f"n % 500 = 3 AND n < {RUNS // 2}"  # A job that was removed a while ago.
    with closing(sqlite3.connect(path)) as db, db:
        db.executescript(
            "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-400000"
        )
        request, author = db.execute("SELECT order_json, author FROM runs").fetchone()
        db.execute("DELETE FROM runs")
        indexes = db.execute("SELECT name, sql FROM sqlite_master WHERE type='index' AND sql > ''")
        indexes = indexes.fetchall()
        for name, _ in indexes:
            db.execute(f'DROP INDEX "{name}"')

        def insert(table, rows, **values):
            for _, name, kind, required, default, is_key in db.execute(
                f"PRAGMA table_info({table})"
            ):
                if required and default is None and not is_key:
                    values.setdefault(name, "''" if "TEXT" in kind or "CHAR" in kind else "0")
            db.execute(
                f"""WITH RECURSIVE numbers(n) AS
                        (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < {rows})
                    INSERT INTO {table} ({", ".join(f'"{name}"' for name in values)})
                    SELECT {", ".join(map(str, values.values()))} FROM numbers""",
                {"order": request, "answer": ANSWER},
            )

        insert(
            *("runs", RUNS),
            id="n",
            job_id=f"iif({gone}, {JOBS * 2}, {job})",
            job_name=f"iif({gone}, 'removed', 'job ' || {job})",
            author=author,
            cause="'slot'",
            order_json=":order",
            status="iif(n % 997 = 0, 'failed', 'succeeded')",
            summary=":answer",
            progress_json="'{}'",
            has_news=1,
            **dict.fromkeys(("scheduled_for", "slot", "started_at", "finished_at"), at),
        )
        is_chat = "n % 1000 = 1"
        insert(
            *("sessions", RUNS),
            id="iif(n = 1, 'web:main', 'run:' || n)",
            kind="iif(n = 1, 'web', 'run')",
            title=f"'job ' || {job}",
            updated_at=at,
            unread=f"n > {RUNS // 2}",
        )
        insert(
            *("entries", RUNS),
            session=f"iif({is_chat}, 'web:main', 'run:' || n)",
            run_id="n",
            role="'assistant'",
            text=":answer",
            details_json="'{}'",
            created_at=at,
        )
        insert(
            *("events", RUNS // 2),
            event_id="'e' || n",
            event_type="iif(n % 5000 = 0, 'deploy.done', 'job.succeeded')",
            source="'wakeful'",
            payload_json="json_object('output', :answer)",
            timestamp=at,
            received_at=at,
        )
        insert(
            *("deliveries", RUNS // 10),
            run_id="n * 10",
            destination=f"'chat:{author}'",
            lane=f"'chat:{author}'",
            text=":answer",
            buttons_json="'[]'",
            status="'sent'",
            release_at=at,
            settled_at=at,
        )
        for _, sql in indexes:
            db.execute(sql)


async def time_call(client, path):
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        async with client.get(path, raise_for_status=True) as answer:
            await answer.read()
        times.append((time.perf_counter() - start) * 1000)
    return times


async def measure(home):
    middle = f"{int(datetime.now(UTC).timestamp() - RUNS * 2.5) * 10**6}.run:0"
    slow = 0
    async with served(home) as (_, client):
        print(f"{'ms: first':>9} {'median':>7} {'most':>7}")
        for path in CALLS:
            times = await time_call(client, path.format(middle=middle))
            slow += median(times) >= TARGET_MS
            print(f"{times[0]:9.1f} {median(times):7.1f} {max(times):7.1f}  {path}")
    print(f"{slow} of {len(CALLS)} calls have a median of {TARGET_MS} ms or more.")


async def fill(home):
    await add_jobs(write_home(home, **SETTINGS))
    add_history(home / "wakeful.db")


async def main():
    with tempfile.TemporaryDirectory() as folder:
        await fill(Path(folder, "home"))
        await measure(Path(folder, "home"))


if __name__ == "__main__":
    asyncio.run(main())
