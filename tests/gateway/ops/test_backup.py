import io
import os
import shutil
import tarfile

import pytest

from tests.support.app import App
from tests.support.homes import write_home
from tests.support.postgres import query
from wakeful.core.db.copies import split_password
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.gateway.config.config import Config
from wakeful.gateway.ops import archives
from wakeful.gateway.ops.backup import back_up, restore
from wakeful.gateway.store import open_store

on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)


@pytest.fixture
def config(home, database_url):
    return Config(Home(write_home(home, database={"url": database_url}, env={"A_KEY": "secret"})))


@pytest.fixture
def target(tmp_path):
    (tmp_path / "safe").mkdir()
    return tmp_path / "safe" / "backup.tar.gz"


@pytest.fixture
def new(tmp_path):
    return Home(tmp_path / "new home")


def names_in(archive):
    with tarfile.open(archive) as file:
        return set(file.getnames())


@pytest.mark.sqlite_only
async def test_files_come_back_as_they_were(config, home, target, new, tmp_path):
    (home / "workspace/empty").mkdir(parents=True)
    (home / "workspace/tool é.sh").write_text("#!/bin/sh")
    (home / "workspace/tool é.sh").chmod(0o755)
    (home / "workspace/python").symlink_to("/usr/bin/python3")
    os.mkfifo(home / "workspace/pipe")
    (tmp_path / "dotfile").write_text("Be brief.")
    (home / "SOUL.md").symlink_to(tmp_path / "dotfile")
    (home / ".env").chmod(0o600)

    await back_up(config, target)
    (tmp_path / "dotfile").unlink()
    await restore(target, new)

    assert new.soul.read_text() == "Be brief."
    assert new.env_file.read_text() == "A_KEY=secret\n"
    assert os.access(new.workspace / "tool é.sh", os.X_OK)
    assert str((new.workspace / "python").readlink()) == "/usr/bin/python3"
    assert (new.workspace / "empty").is_dir()
    for private in (target, new.path, new.env_file, new.path / "wakeful.db"):
        assert private.stat().st_mode & 0o077 == 0
    assert not list(new.path.glob(".wakeful-*"))


async def test_a_backup_in_the_home_holds_no_other_backup(config, home):
    await back_up(config, home / "monday.tar.gz")
    await back_up(config, home / "tuesday.tar.gz")
    await back_up(config, home / "tuesday.tar.gz")

    assert names_in(home / "tuesday.tar.gz") == names_in(home / "monday.tar.gz")


@pytest.mark.sqlite_only
async def test_a_backup_replaces_nothing_but_a_backup(config, home):
    for name in ("agent.toml", "wakeful.db", "."):
        with pytest.raises(UserError, match="is not a backup"):
            await back_up(config, home / name)


async def test_a_backup_that_fails_leaves_the_last_one(config, target, monkeypatch):
    await back_up(config, target)
    last = target.read_bytes()

    def fill_the_disk(_descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(archives.os, "fsync", fill_the_disk)
    with pytest.raises(UserError, match="No backup was made: No space left"):
        await back_up(config, target)

    assert list(target.parent.iterdir()) == [target]
    assert target.read_bytes() == last


@pytest.mark.sqlite_only
async def test_a_damaged_database_is_not_backed_up(config, home, target):
    with (home / "wakeful.db").open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 8192)

    with pytest.raises(UserError, match=r"wakeful\.db"):
        await back_up(config, target)
    assert not target.exists()


async def test_a_home_is_never_overwritten(config, home, target):
    await back_up(config, target)
    (home / "MEMORY.md").write_text("newer")

    with pytest.raises(UserError, match="not empty"):
        await restore(target, config.home)
    assert (home / "MEMORY.md").read_text() == "newer"


@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data[: len(data) // 2],
        lambda data: data[:-8] + bytes(8),
        lambda _: b"not an archive",
        lambda _: b"",
    ],
)
async def test_a_spoilt_archive_restores_nothing(config, target, new, spoil):
    await back_up(config, target)
    target.write_bytes(spoil(target.read_bytes()))

    with pytest.raises(UserError, match="is damaged, or is not a backup"):
        await restore(target, new)
    assert not new.path.exists()


@pytest.mark.parametrize(
    "members",
    [
        [("home/../../../outside/file", tarfile.REGTYPE)],
        [("{outside}/file", tarfile.REGTYPE)],
        [("home/a/link", tarfile.SYMTYPE), ("home/a/link/file", tarfile.REGTYPE)],
        [("home/a/link", tarfile.SYMTYPE), ("home/a/link/file", tarfile.SYMTYPE)],
        [("home/agent.toml", tarfile.SYMTYPE)],
        [("home/a/link", tarfile.LNKTYPE)],
    ],
)
async def test_an_archive_cannot_write_outside_the_home(target, new, tmp_path, members):
    (outside := tmp_path / "outside").mkdir()
    with tarfile.open(target, "w:gz") as archive:
        for name, kind in [("wakeful-backup", tarfile.REGTYPE), *members]:
            member = tarfile.TarInfo(name.format(outside=outside))
            member.type, member.linkname = kind, str(outside)
            member.size = 2 if member.isfile() else 0
            archive.addfile(member, io.BytesIO(b"1\n"))

    with pytest.raises(UserError, match=r"which no backup does|File exists"):
        await restore(target, new)

    assert list(outside.iterdir()) == []
    assert not new.path.exists()


@pytest.mark.sqlite_only
async def test_a_database_outside_the_home_is_restored_only_to_a_free_place(
    home, database_url, target, new, tmp_path
):
    outside = shutil.move(home / "wakeful.db", tmp_path / "outside.db")
    app = await App(home, f"sqlite://{outside}").open()
    await app.add("pills", cron="0 9 * * *", say="Take them.")
    await back_up(app.runtime.store.config, target)
    await app.close()

    with pytest.raises(UserError, match=r"outside\.db already"):
        await restore(target, new)
    await restore(target, new, "sqlite://wakeful.db")

    async with open_store(new) as store:
        assert await store.scheduler.jobs.find("pills", store.owner)


@on_postgres
async def test_postgres_is_restored_only_into_an_empty_database(config, postgres, target, new):
    await back_up(config, target)

    with pytest.raises(UserError, match="not empty"):
        await restore(target, new)
    with pytest.raises(UserError, match="cron export"):
        await restore(target, new, "sqlite://wakeful.db")
    await restore(target, new, empty := await postgres.new_database())

    assert Config(new).settings.database.url == empty
    assert await query(empty, "SELECT * FROM tortoise_migrations")


@on_postgres
async def test_the_password_stays_off_the_command_line(config, target, tmp_path, monkeypatch):
    (spy := tmp_path / "pg_dump").write_text('#!/bin/sh\necho "$* with $PGPASSWORD" >&2; exit 1')
    spy.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    config.set_value("database.url", config.settings.database.url.replace("@", ":hunter%402@"))

    with pytest.raises(UserError, match=r"pg_dump failed.*//wakeful@.* with hunter@2") as failure:
        await back_up(config, target)
    assert str(failure.value).count("hunter") == 1


def test_a_password_among_the_options_is_found_too():
    assert split_password("postgres:///db?host=/run/pg&password=a%26b&user=me") == (
        "postgresql:///db?host=/run/pg&user=me",
        "a&b",
    )
