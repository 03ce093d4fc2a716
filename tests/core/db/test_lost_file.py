"""The SQLite file goes away under a running Wakeful."""

import shutil
import sqlite3
from contextlib import closing

import pytest
from structlog.testing import capture_logs

from tests.support.homes import OWNER
from tests.support.waiting import until
from wakeful.core.db.backend import StorageError
from wakeful.scheduler.tables import Job

pytestmark = pytest.mark.sqlite_only


async def names():
    return sorted(job.name for job in await Job.all())


def delete(home, pattern):
    for file in home.glob(pattern):
        file.unlink()


@pytest.mark.parametrize("pattern", ["wakeful.db", "wakeful.db*", "wakeful.db-wal", "*.db-shm"])
async def test_after_a_deletion_nothing_is_confirmed_and_nothing_is_lost(app, pattern):
    await app.add("before", in_="1h", say="pills")
    delete(app.home, pattern)
    for _ in range(2):
        with pytest.raises(StorageError, match="was deleted"):
            await app.add("after", in_="1h", say="lost")
    assert "database" in await app.runtime.monitoring.problems()
    await app.restart()
    assert await names() == ["before"]
    assert (app.home / "wakeful.db").stat().st_mode & 0o077 == 0
    await app.advance(hours=1)
    assert app.texts() == ["pills"]


async def test_a_stop_right_after_the_deletion_loses_nothing_either(app):
    await app.add("before", in_="1h", say="pills")
    delete(app.home, "wakeful.db*")
    await app.restart()
    assert await names() == ["before"]


async def test_a_replacement_is_left_as_it_is_and_the_old_data_is_saved_beside_it(app):
    await app.add("old", in_="1h", say="pills")
    app.db.backend.copy_to(backup := app.home / "backup")
    await app.add("new", in_="1h", say="pills")
    backup.replace(app.home / "wakeful.db")
    with pytest.raises(StorageError, match="was replaced"):
        await app.add("after", in_="1h", say="lost")
    (rescued,) = app.home.glob("wakeful-rescued-*.db")
    assert rescued.name in app.db.backend.remedy
    await app.restart()
    assert await names() == ["old"]
    await app.close()
    rescued.replace(app.home / "wakeful.db")
    await app.open()
    assert await names() == ["new", "old"]


async def test_a_smaller_file_that_is_copied_over_it_is_noticed(app):
    (app.home / "small").write_bytes(b"")
    shutil.copy(app.home / "small", app.home / "wakeful.db")
    with pytest.raises(StorageError):
        await app.add("after", in_="1h", say="lost")


async def test_upkeep_by_another_program_is_no_loss(app):
    with closing(sqlite3.connect(app.home / "wakeful.db", isolation_level=None)) as other:
        for statement in (
            "CREATE TABLE ballast AS SELECT zeroblob(500000)",
            "DROP TABLE ballast",
            "VACUUM",
        ):
            other.execute(statement)
            other.execute("PRAGMA wal_checkpoint(TRUNCATE)")
            await app.add(statement[:4], in_="1h", say="hi")
    assert await names() == ["CREA", "DROP", "VACU"]


async def test_an_idle_wakeful_notices_and_tells_the_owner_and_the_log(app, telegram):
    await app.configure(telegram=telegram)
    await app.restart()
    await app.serve()
    await until(lambda: telegram.commands.get(OWNER))
    with capture_logs() as logs:
        delete(app.home, "wakeful.db*")
        await until(lambda: telegram.sent or app.clock.advance(2), every=0.02)
        await until(lambda: "was deleted" in str(logs) or app.clock.advance(2), every=0.02)
    assert "was deleted. I have put it back, whole. Restart Wakeful." in telegram.texts(OWNER)[0]
