import re
import sqlite3
import sys
from contextlib import closing
from datetime import timedelta

import landlockpy
import pytest

from tests.support import mcp_tools_server
from tests.support.automation import save
from tests.support.clock import ManualClock
from tests.support.homes import write_home
from tests.support.models import fail
from tests.support.ollama import FakeOllama
from tests.support.postgres import free_port
from tests.support.telegram import FakeTelegram
from wakeful.core.clock import Clock
from wakeful.core.home import Home
from wakeful.gateway.ops import doctor
from wakeful.gateway.ops.doctor import examine
from wakeful.gateway.store import open_store


@pytest.fixture
def examined(home):
    async def examined(**settings):
        write_home(home, **settings)
        home.chmod(0o700)
        (home / ".env").chmod(0o600)
        return await examine(Home(home))

    return examined


def failures(findings):
    failed = [one for one in findings if not one.ok and one.name != "zone data"]
    assert all(one.fix for one in failed)
    return {one.name: f"{one.detail} {one.fix}" for one in failed}


def contents(folder):
    """Reading a SQLite file leaves two empty working files beside it."""
    kept = (path for path in folder.rglob("*") if not path.name.endswith(("-wal", "-shm")))
    return {path: path.is_file() and path.read_bytes() for path in kept}


@pytest.mark.both_databases
async def test_a_sound_home_passes_and_is_left_as_it_is(
    examined, home, database_url, model, telegram
):
    await examined(database={"url": database_url})
    write_home(home, model=model, telegram=telegram, database={"url": database_url})
    before = contents(home)

    findings = await examine(Home(home))

    assert failures(findings) == {}
    details = {one.name: one.detail for one in findings}
    assert telegram.username in details["token"]
    assert details["model"] == "fake/model called a tool and took its result."
    assert contents(home) == before


async def test_a_missing_home_or_database_is_not_created(examined, home):
    assert "wakeful init" in failures(await examine(Home(home / "none")))["home"]
    assert failures(await examined()) == {}
    assert {path.name for path in home.iterdir()} == {"agent.toml", ".env", "BOOTSTRAP.md"}


async def test_broken_settings_leave_the_other_checks_that_can_be_made(home):
    write_home(home, timezone="Europe/Roma").chmod(0o755)

    failed = failures(await examine(Home(home)))

    assert "Europe/Rome" in failed["settings"]
    assert f"chmod go-rwx {home}" in failed["file modes"]


@pytest.mark.sqlite_only
async def test_a_damaged_or_newer_or_absent_database_is_named(examined, home, database_url):
    with closing(sqlite3.connect(home / "wakeful.db")) as file, file:
        file.execute("UPDATE tortoise_migrations SET name = '0099_later' WHERE id = 1")
    assert "newer Wakeful" in failures(await examined())["database"]

    (home / "wakeful.db").write_bytes(b"rubbish" * 1000)
    assert "wakeful restore" in failures(await examined())["database"]

    away = f"postgres://me:long-password@127.0.0.1:{free_port()}/wakeful"
    assert "Check that it runs" in failures(await examined(database={"url": away}))["database"]
    nowhere = "sqlite://no/such/folder.db"
    assert "cannot be opened" in failures(await examined(database={"url": nowhere}))["database"]


async def test_a_wrong_token_and_a_wrong_key_are_both_found(examined, model, telegram):
    token = "123456:wrong-token-wrong-token-wrong-token"
    model.script(fail(401))

    failed = failures(
        await examined(model=model, telegram=telegram, env={"TELEGRAM_BOT_TOKEN": token})
    )

    assert failed.keys() == {"token", "model"}
    assert "TELEGRAM_BOT_TOKEN" in failed["token"]
    assert token not in failed["token"]


async def test_a_bad_job_file_is_named(examined, home):
    (home / "cron").mkdir()
    (home / "cron/good.md").write_text("---\nschedule: 0 9 * * *\n---\nSay hello.")
    (home / "cron/bad.md").write_text("---\nschedule: 0 25 * * *\n---\nSay hello.")

    (failure,) = [one for one in await examined() if one.name == "job files"]

    assert not failure.ok
    assert "line 2" in failure.detail
    assert "bad.md" in failure.fix


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("model: nosuch/x", "Unknown provider"),
        ("tools: [read_files]", "Did you mean 'Read'"),
        ("name: a", "a.md also defines"),
    ],
)
async def test_a_job_file_that_the_server_would_refuse_fails(examined, home, line, cause):
    save(home / "cron/a.md", "every: 1h", body="Go.")
    save(home / "cron/b.md", "every: 1h", line, body="Go.")

    (failure,) = [one for one in await examined() if one.name == "job files"]

    assert cause in failure.detail
    assert "b.md" in failure.fix


async def test_old_zone_data_is_reported(examined, tmp_path, monkeypatch):
    (tmp_path / "tzdata.zi").write_text("# version 2019c\n")
    monkeypatch.setattr(doctor.zoneinfo, "TZPATH", (str(tmp_path),))

    (finding,) = [one for one in await examined() if one.name == "zone data"]

    assert not finding.ok
    assert "2019c" in finding.detail


async def test_a_bubblewrap_that_fails_is_reported(examined, tmp_path, monkeypatch):
    (tmp_path / "bwrap").write_text("#!/bin/sh\necho 'no namespaces here' >&2; exit 1")
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))

    (finding,) = [one for one in await examined() if one.name == "sandbox"]
    assert "no namespaces here" in finding.detail
    assert ("confined by Landlock" in finding.detail) == landlockpy.supported()


async def test_only_the_mcp_server_that_fails_is_reported(examined):
    servers = {
        "good": {"command": sys.executable, "args": [mcp_tools_server.__file__]},
        "absent": {"command": "/no/such/program"},
    }

    findings = await examined(mcp={"servers": servers})

    (failure,) = [one for one in findings if one.name == "MCP servers"]
    assert not failure.ok
    assert "absent" in failure.detail


async def test_each_model_that_cannot_use_tools_is_named_with_its_own_fix(examined, model):
    refusal = fail(400, "registry.ollama.ai/library/old:latest does not support tools")
    obliging = model.respond
    model.respond = lambda request: {
        "chatty": "Hello!",
        "old": refusal,
        "forgetful": fail(400) if request.after_tool else obliging,
    }.get(request.model, obliging)
    names = ["fake/chatty", "fake/old", "fake/forgetful"]

    findings = await examined(model=model, model_={"fallbacks": names})

    sound, *failed = [one for one in findings if one.name == "model"]
    assert (sound.ok, sound.detail) == (True, "fake/model called a tool and took its result.")
    assert [(one.ok, re.match(r"[\w/]+", one.detail)[0]) for one in failed] == [
        (False, name) for name in names
    ]
    assert [one.fix.split()[0] for one in failed] == ["Choose", "Choose", "Check"]


@pytest.mark.parametrize(("context", "ok"), [(1024, False), (2048, True), (32768, True)])
async def test_a_local_models_context_is_shown(examined, context, ok):
    async with FakeOllama("model:latest", context=context) as ollama:
        (finding,) = [one for one in await examined(model=ollama) if one.name == "model"]

    assert finding.ok == ok
    assert f"{context:,} tokens" in finding.detail
    assert ok or "OLLAMA_CONTEXT_LENGTH" in finding.fix


async def test_a_clock_that_differs_from_telegram_s_fails(examined):
    ahead = ManualClock((Clock().now() + timedelta(hours=3)).isoformat())
    async with FakeTelegram(clock=ahead) as telegram:
        failed = failures(await examined(telegram=telegram))
    assert "3 hours behind Telegram's" in failed["clock"]


@pytest.mark.both_databases
async def test_a_clock_that_is_before_the_last_shutdown_fails(examined, home, database_url):
    ahead = ManualClock((Clock().now() + timedelta(days=9)).isoformat())
    async with open_store(Home(write_home(home, database={"url": database_url})), ahead) as store:
        await store.scheduler.timekeeper.step()
    failed = failures(await examined(database={"url": database_url}))
    assert "9 days behind the time that Wakeful has counted" in failed["clock"]
