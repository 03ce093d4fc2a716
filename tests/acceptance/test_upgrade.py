"""What the first release stored opens whole. That release is taken from git's history."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from tests.support.app import App
from tests.support.automation import backdate
from tests.support.clock import ManualClock
from tests.support.homes import MEMBER
from wakeful.core.db.opening import DatabaseSettings
from wakeful.core.db.signals import Signals
from wakeful.core.home import Home
from wakeful.gateway.ops.backup import restore
from wakeful.gateway.store import open_store
from wakeful.lifecycle.job_files.sync import JobFileSync
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs.transfer import export_jobs, import_jobs
from wakeful.scheduler.tables import Job, Run

pytestmark = pytest.mark.both_databases

FIRST_RELEASE = "5050cea671d39360158145f448dc75c1e591b9dd"
HERE = Path(__file__).parent
WHEN_IT_STOPPED = "2027-01-08T10:11:00Z"
PAUSE_KINDS = (
    "manual",
    "failing",
    "author_removed",
    "out_of_reach",
    "file_disabled",
    "awaits_approval",
)
INDEXES = {
    "sqlite": "SELECT name FROM sqlite_master WHERE type = 'index'",
    "postgres": "SELECT indexdef FROM pg_indexes WHERE schemaname = 'public'",
}


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    archive = shutil.which("git") and subprocess.run(
        ["git", "archive", FIRST_RELEASE], cwd=HERE.parents[1], capture_output=True
    )
    if not archive or archive.returncode:
        pytest.skip(f"needs git's history: git fetch origin {FIRST_RELEASE}")
    checkout = tmp_path_factory.mktemp("first-release")
    subprocess.run(["tar", "-x", "-C", checkout], input=archive.stdout, check=True)
    return checkout


@pytest.fixture
def empty_database(request, database_url):
    """Gives the URL of a further database of this test's kind, with no tables."""
    server = database_url.startswith("postgres") and request.getfixturevalue("postgres")

    async def empty_database():
        return await server.new_database() if server else "sqlite://wakeful.db"

    return empty_database


async def use_first_release(checkout, folder, url):
    folder.mkdir()
    paths = os.pathsep.join(map(str, (checkout / ".dev", checkout)))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, HERE / "first_release.py", folder, url),
        env={"PATH": os.environ["PATH"], "PYTHONPATH": paths},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0, output.decode()


@asynccontextmanager
async def opened(home, url, **settings):
    app = await App(home, url, ManualClock(WHEN_IT_STOPPED), **settings).open()
    try:
        yield app
    finally:
        await app.close()


async def contents(home, url):
    """The indexes, and the number of rows of each table."""
    backend = DatabaseSettings(url=url).backend(home, Signals())
    tables = set(await backend.table_names()) - {"tortoise_migrations", "sqlite_sequence"}
    rows = {(name, *await backend.peek(f"SELECT count(*) FROM {name}")) for name in tables}
    return rows | set(await backend.peek(INDEXES[backend.name]))


async def test_a_home_its_backup_and_its_export_go_on_where_they_stopped(
    first_release, empty_database, tmp_path, model
):
    folder, url = tmp_path / "old", await empty_database()
    await use_first_release(first_release, folder, url)
    settings = {"model": model, "scheduler": {"workspaces": [str(folder / "project")]}}

    restored, restored_url = tmp_path / "restored", await empty_database()
    await restore(folder / "backup.tar.gz", Home(restored), restored_url)
    for home, home_url in ((folder / "home", url), (restored, restored_url)):
        before = await contents(home, home_url) ^ {("spend", 2), ("charges", 2)}
        async with open_store(Home(home), ManualClock(WHEN_IT_STOPPED)):
            assert await contents(home, home_url) >= before
        assert len(list((home / "backups").iterdir())) == 1
        async with opened(home, home_url, **settings) as app:
            await check_pauses(app)
            await check_that_work_goes_on(app, model)
            await check_job_files(app)
            await check_that_jobs_fire(app, model)

    # An import needs each job's author and workspace.
    (folder / "gone").mkdir()
    settings["telegram_"] = {"allowed_user_ids": [1001, 1002, 1003]}
    exported = json.loads((folder / "export.json").read_text())
    async with opened(tmp_path / "imported", await empty_database(), **settings) as app:
        assert await import_jobs(app.scheduler, exported) == len(exported) == 11
        for old, new in zip(exported, await export_jobs(), strict=True):
            assert {key: new[key] for key in old} == old


async def check_pauses(app):
    paused = {job.name: job.pause_kind for job in await Job.filter(enabled=False)}
    assert paused == {kind: kind for kind in PAUSE_KINDS}
    assert [job.name for job in await Job.all() if job.problem] == []
    for run in await Run.all():
        assert run.request.action.body
        assert run.checkpoint is not None


async def check_that_work_goes_on(app, model):
    model.script("Mark left.")
    await app.settle()
    assert app.texts() == ["Mark left."]
    assert len(model.requests[-1].tool_results) == 1
    assert (app.home / "workspace/marks").read_text() == "x\n"

    await app.advance(600)
    await app.scheduler.outbox.send_again(Chat(MEMBER).destination)
    await app.settle()
    assert app.texts(MEMBER) == ["Waits to be sent", "Waits for /start"]

    model.script("You are Ada.")
    await app.chat("Who am I?")
    assert app.texts()[-1] == "You are Ada."
    assert all(said in str(model.requests[-1]) for said in ("My name is Ada.", "Hello, Ada."))
    assert model.rejections == []


async def check_job_files(app):
    """A one-shot that has fired stays done, even when its file is saved again."""
    app.sent.clear()
    for _ in range(2):
        await JobFileSync(app.scheduler).reconcile()
        await app.advance(5)
        for file in (app.home / "cron/once.md", app.home / "cron/timed.md"):
            file.write_text(file.read_text().replace("---", "---\n# Saved again.", 1))
            backdate(file)
    assert app.texts() == []

    disabled = app.home / "cron/file_disabled.md"
    disabled.write_text(disabled.read_text().replace("enabled: false", "enabled: true"))
    backdate(disabled)
    await JobFileSync(app.scheduler).reconcile()


async def check_that_jobs_fire(app, model):
    app.sent.clear()
    model.script("From the model")
    await app.advance(to="2027-01-09T00:00:00Z")
    assert sorted(app.texts()) == ["Cron", "Event", "From the model", "Interval", "Switched on"]
    assert app.texts(MEMBER) == ["Member"]
    assert "File" in (app.home / "workspace/out.txt").read_text()
