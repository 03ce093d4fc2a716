import asyncio
import json

import pytest

from tests.support.app import App
from tests.support.faults import sql
from tests.support.process import Wakeful
from tests.support.waiting import pace, until
from wakeful.core.clock import Clock
from wakeful.scheduler.tables import Delivery, Job, Run

JOBS = 20


@pytest.mark.both_databases
async def test_a_backup_taken_under_load_restores_into_a_home_whose_jobs_fire(
    request, home, database_url, tmp_path
):
    archive, new_home = tmp_path / "backup.tar.gz", tmp_path / "new"
    busy = await App(home, database_url, Clock()).open()
    try:
        for number in range(JOBS):
            await busy.add(f"job {number}", every=1, say=f"tick {number}")
        await busy.serve()
        await until(lambda: busy.sent)
        writes = 0

        async def keep_writing():
            nonlocal writes
            while True:
                await busy.scheduler.runs.start(await Job.get(name=f"job {writes % JOBS}"))
                writes += 1
                await pace(0.01)

        load = asyncio.create_task(keep_writing())
        backed_up = await Wakeful(home).cli("backup", archive)
        assert load.cancel(), "the load failed"
    finally:
        await busy.close()
    assert backed_up.code == 0, backed_up.err
    assert writes > 5

    if database_url.startswith("postgres"):
        database_url = await request.getfixturevalue("postgres").new_database()
    restored = await Wakeful(new_home).cli("restore", archive, "--database-url", database_url)
    assert restored.code == 0, restored.err

    app = await App(new_home, database_url, Clock()).open()
    try:
        # A result and its message are written together, so a torn copy would show here.
        finished = await Run.filter(status="succeeded").values_list("id", flat=True)
        assert finished
        assert set(finished) == set(await Delivery.all().values_list("run_id", flat=True))
        last = await Run.all().order_by("-id").first()
        await app.serve()
        await until(
            lambda: len({one.text for one in app.sent if one.run_id > last.id}) == JOBS, timeout=20
        )
    finally:
        await app.close()


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_jobs_move_from_sqlite_to_postgres(app, tmp_path):
    old = await App(tmp_path / "old", "sqlite://wakeful.db").open()
    await old.add("pills", old.member, cron="0 9 * * *", say="Take them.")
    await old.add("paused", every=3600, prompt="Look around.", enabled=False)
    await old.close()

    exported = (await Wakeful(old.home).cli("cron", "export")).json
    imported = await Wakeful(app.home).cli("cron", "import", "-", stdin=json.dumps(exported))

    assert imported.code == 0, imported.err
    moved = await app.db.spawn(sql(app.db, "SELECT name, author, origin, enabled FROM jobs"))
    assert {tuple(job.values()) for job in moved} == {
        ("pills", 1002, "chat:1002", True),
        ("paused", 1001, None, False),
    }
