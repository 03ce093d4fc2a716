import asyncio
import importlib
import inspect
import multiprocessing
import shutil
import signal
import sqlite3
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from hashlib import sha256
from pathlib import Path
from secrets import token_hex

import pytest
from tortoise.context import TortoiseContext

from tests.support.faults import sql
from tests.support.homes import write_home
from tests.support.postgres import query
from tests.support.write_migration import next_migration, write_migration
from wakeful.agent.tables import Spend
from wakeful.core.db.fields import layout_of
from wakeful.core.db.opening import DatabaseSettings, Schema, open_database
from wakeful.core.db.signals import Signals
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.tables import Marker, Profile
from wakeful.gateway import store
from wakeful.gateway.ops.backup import restore
from wakeful.gateway.store import SCHEMA

both_kinds = pytest.mark.parametrize("url", ["sqlite", "postgres"], indirect=True)

MIGRATION = """
from tortoise import fields, migrations
from tortoise.migrations import operations as ops

class Migration(migrations.Migration):
    dependencies = {after}
    operations = [{operations}]
"""
TABLES = """
    ops.CreateModel("Parent", [("id", fields.IntField(primary_key=True)),
                               ("name", fields.CharField(max_length=10))], {"table": "parents"}),
    ops.RunSQL("CREATE TABLE children (parent INT REFERENCES parents (id) ON DELETE CASCADE)"),
    ops.RunSQL("INSERT INTO parents (id, name) VALUES (1, 'kept')"),
    ops.RunSQL("INSERT INTO children VALUES (1)"),
"""
RELEASED = {"0001_initial": "c046311943a04266"}
ADDED_TABLE = """
from tortoise import Model, fields

class Note(Model):
    id = fields.BigIntField(primary_key=True, generated=False)
"""
NEW_TABLE = 'ops.RunSQL("CREATE TABLE extra (id INT)"),'


@dataclass
class Release:
    """A package of migrations that a test adds to."""

    folder: Path
    home: Path
    url: str
    backups: int = 0

    @property
    def schema(self):
        return replace(SCHEMA, migrations=self.folder.name)

    @property
    def backend(self):
        return DatabaseSettings(url=self.url).backend(self.home, Signals())

    def add(self, operations):
        names = sorted(self.schema.migration_names())
        after = [("wakeful", name) for name in names[-1:]]
        path = self.folder / f"{len(names) + 1:04}_step.py"
        path.write_text(MIGRATION.format(after=after, operations=operations))
        importlib.invalidate_caches()
        return path

    def opened(self):
        async def back_up():
            self.backups += 1

        return open_database(self.backend, self.schema, Signals(), back_up)

    async def open(self):
        async with self.opened():
            pass

    async def read(self, sql):
        return await self.backend.peek(sql)


@pytest.fixture
def postgres_if_needed(request):
    is_needed = request.node.callspec.params["url"] == "postgres"
    return request.getfixturevalue("postgres") if is_needed else None


@pytest.fixture
async def url(postgres_if_needed):
    """Of a database with no tables."""
    return await postgres_if_needed.new_database() if postgres_if_needed else "sqlite://wakeful.db"


@pytest.fixture
def release(tmp_path, home, url, monkeypatch):
    folder = tmp_path / f"migrations_{token_hex(4)}"
    folder.mkdir()
    (folder / "__init__.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    release = Release(folder, home, url)
    release.add(TABLES)
    return release


@both_kinds
async def test_processes_that_start_together_migrate_once(release):
    await asyncio.gather(*(release.open() for _ in range(3)))
    release.add(NEW_TABLE)
    await asyncio.gather(*(release.open() for _ in range(3)))

    assert await release.read("SELECT count(*) FROM tortoise_migrations") == [2]
    assert release.backups == 1


@both_kinds
async def test_altering_a_table_keeps_the_rows_that_refer_to_it(release):
    await release.open()
    release.add('ops.AlterField("Parent", "name", fields.CharField(max_length=99, null=True))')

    async with release.opened() as db:
        assert len(await sql(db, "SELECT * FROM children")) == 1
        async with db.transaction():
            await sql(db, "DELETE FROM parents")
        assert await sql(db, "SELECT * FROM children") == []


def open_and_die_before_the_record(release):
    from tortoise.migrations.recorder import MigrationRecorder

    MigrationRecorder.record_applied = lambda *_: signal.raise_signal(signal.SIGKILL)
    asyncio.run(release.open())


@both_kinds
async def test_a_kill_between_a_migration_and_its_record_leaves_a_database_that_opens(release):
    await release.open()
    release.add(NEW_TABLE)
    process = multiprocessing.get_context("spawn").Process(
        target=open_and_die_before_the_record, args=(release,)
    )
    process.start()
    await asyncio.to_thread(process.join)
    assert process.exitcode == -signal.SIGKILL

    await release.open()

    assert await release.read("SELECT count(*) FROM extra") == [0]
    assert await release.read("SELECT name FROM parents") == ["kept"]


@both_kinds
async def test_a_failing_migration_takes_back_the_whole_upgrade(release):
    await release.open()
    release.add("""ops.RunSQL("UPDATE parents SET name = 'changed'")""")
    release.add('ops.RunSQL("DELETE FROM nowhere")')

    with pytest.raises(UserError, match="as they were"):
        await release.open()

    assert await release.read("SELECT name FROM parents") == ["kept"]
    assert await release.read("SELECT count(*) FROM tortoise_migrations") == [1]


@both_kinds
async def test_the_database_of_a_newer_release_is_refused_untouched(release, home):
    newest = release.add(NEW_TABLE)
    await release.open()
    newest.unlink()
    importlib.invalidate_caches()
    before = [path.read_bytes() for path in home.glob("*.db")]

    with pytest.raises(UserError, match=r"newer Wakeful.*0002_step"):
        await release.open()

    assert [path.read_bytes() for path in home.glob("*.db")] == before
    assert await release.read("SELECT count(*) FROM tortoise_migrations") == [2]
    assert release.backups == 0


@both_kinds
async def test_tables_are_not_changed_under_a_running_server(release):
    async with release.opened() as db:
        leading = asyncio.Event()

        async def lead():
            leading.set()
            await asyncio.Event().wait()

        await db.cluster.join()
        async with asyncio.TaskGroup() as tasks:
            duties = [
                tasks.create_task(db.cluster.watch()),
                tasks.create_task(db.cluster.lead(lead)),
            ]
            await leading.wait()
            release.add(NEW_TABLE)
            with pytest.raises(UserError, match="Stop that one first"):
                await release.open()
            for duty in duties:
                duty.cancel()


@pytest.mark.parametrize("url", ["sqlite"], indirect=True)
async def test_an_upgrade_is_preceded_by_a_backup_that_restores(release, home, monkeypatch):
    monkeypatch.setattr(store, "SCHEMA", release.schema)
    for layout in map(layout_of, (Profile, Marker, Spend)):  # What opening a store reads.
        columns = ", ".join(layout.given_columns)
        release.add(f'ops.RunSQL("CREATE TABLE {layout.table} ({columns})")')
    async with store.open_store(Home(write_home(home))):
        assert not (home / "backups").exists()
    release.add("""ops.RunSQL("UPDATE parents SET name = 'changed'")""")

    (home / "backups").write_text("in the way")
    with pytest.raises(UserError, match="not upgraded"):
        await store.open_store(Home(home)).__aenter__()
    (home / "backups").unlink()
    async with store.open_store(Home(home)):
        assert await release.read("SELECT name FROM parents") == ["changed"]

    (archive,) = (home / "backups").iterdir()
    await restore(archive, Home(home.parent / "restored"))
    earlier = replace(release, home=home.parent / "restored")
    assert await earlier.read("SELECT name FROM parents") == ["kept"]


@pytest.mark.both_databases
async def test_the_migrations_give_the_schema_of_the_models(request, database_url, home):
    """On SQLite, `AlterField` rebuilds a table and loses its indexes: this would show it."""
    is_sqlite = database_url.startswith("sqlite")
    fresh = "sqlite://fresh.db" if is_sqlite else None
    fresh = fresh or await request.getfixturevalue("postgres").new_database()
    async with TortoiseContext() as orm:
        await orm.init(SCHEMA.orm_settings(DatabaseSettings(url=fresh).backend(home, Signals())))
        await orm.generate_schemas()

    if is_sqlite:
        migrated, wanted = sqlite_schema(home / "wakeful.db"), sqlite_schema(home / "fresh.db")
    else:
        migrated, wanted = await postgres_schema(database_url), await postgres_schema(fresh)

    assert migrated == wanted
    assert any(fact[:2] == ("runs", "index") and "job_id, slot" in fact[-1] for fact in migrated)


async def test_the_migrations_have_every_change_to_the_tables():
    """If this fails after a change to a tables.py, run `make migration NAME=what_changed`."""
    assert await next_migration("unwritten") is None


@pytest.mark.parametrize(("name", "digest"), RELEASED.items())
def test_a_released_migration_never_changes(name, digest):
    """People's databases have it already. Undo the edit, and run `make migration`."""
    module = importlib.import_module(f"{SCHEMA.migrations}.{name}")
    operations = inspect.getsource(module.Migration)

    assert sha256("".join(operations.split()).encode()).hexdigest()[:16] == digest


async def test_a_new_migration_follows_the_last_and_holds_only_what_changed(tmp_path, monkeypatch):
    folder = tmp_path / f"migrations_{token_hex(4)}"
    shutil.copytree(importlib.import_module(SCHEMA.migrations).__path__[0], folder)
    (tmp_path / "added_tables.py").write_text(ADDED_TABLE)
    monkeypatch.syspath_prepend(tmp_path)
    schema = Schema([*SCHEMA.tables, "added_tables"], folder.name)
    before = {path: path.read_bytes() for path in folder.glob("*.py")}

    added = await write_migration("add_notes", schema)

    assert added.name == f"{len(SCHEMA.migration_names()) + 1:04}_add_notes.py"
    assert max(SCHEMA.migration_names()) in added.read_text()
    assert added.read_text().count(" ops.") == 1
    assert {path: path.read_bytes() for path in before} == before
    importlib.invalidate_caches()
    assert await write_migration("again", schema) is None


def sqlite_schema(path):
    with closing(sqlite3.connect(path)) as file:
        facts = file.execute(
            """SELECT t.name, 'column', c.name, c.type, c."notnull", c.dflt_value, c.pk
               FROM sqlite_master AS t, pragma_table_info(t.name) AS c WHERE t.type = 'table'"""
        ).fetchall()
        facts += file.execute(
            """SELECT t.name, 'index', i."unique", i.partial,
                      (SELECT group_concat(name, ', ') FROM pragma_index_info(i.name))
               FROM sqlite_master AS t, pragma_index_list(t.name) AS i WHERE t.type = 'table'"""
        ).fetchall()
        facts += file.execute(
            """SELECT t.name, 'key', k."from", k."table", k."to", k.on_delete
               FROM sqlite_master AS t, pragma_foreign_key_list(t.name) AS k"""
        ).fetchall()
    return _comparable(facts)


async def postgres_schema(url):
    facts = await query(
        url,
        """SELECT table_name, 'column', concat_ws(' ', column_name, data_type,
                  character_maximum_length, is_nullable, column_default)
           FROM information_schema.columns WHERE table_schema = 'public'
           UNION ALL SELECT tablename, 'index', replace(indexdef, quote_ident(indexname), '')
           FROM pg_indexes WHERE schemaname = 'public'
           UNION ALL SELECT conrelid::regclass::text, 'key', pg_get_constraintdef(oid)
           FROM pg_constraint WHERE contype = 'f'""",
    )
    return _comparable(facts)


def _comparable(facts):
    """Without the ledger and the full-text index, which no model describes."""
    others = ("tortoise_migrations", "entry_index")
    ours = (
        fact for fact in facts if not (fact[0].startswith(others) or "tsvector" in str(fact[-1]))
    )
    return sorted(map(tuple, ours), key=repr)
