import asyncio
import logging
import signal
import socket
from datetime import UTC, date, datetime
from uuid import uuid4

import pytest
import structlog
from tortoise import Model, fields, timezone
from tortoise.context import TortoiseContext, get_current_context
from tortoise.transactions import in_transaction

from tests.support.automation import save
from tests.support.homes import OWNER, write_home
from tests.support.waiting import until
from wakeful.core.errors import UserError
from wakeful.gateway import Gateway


class Note(Model):
    text = fields.TextField()


@pytest.fixture
def gateway(home, database_url):
    return Gateway(write_home(home, database={"url": database_url}))


@pytest.mark.both_databases
async def test_it_runs_jobs_stops_whole_and_starts_again(gateway, tmp_path):
    save(tmp_path / "specs/bell.md", "on: door.rang", "say: Ding", "deliver: none")
    automation, before = gateway.automation, asyncio.all_tasks()
    event = {"eventId": "one", "eventType": "door.rang", "payload": {"door": "front"}}
    async with gateway:
        assert [job["name"] for job in await automation.reconcile(tmp_path / "specs")] == ["bell"]
        assert await automation.ingest_event(event)
        (run,) = await until(lambda: automation.list_runs("bell", status="succeeded"))
        await until((gateway.home / f"reports/{run['id']}.md").exists)
    assert asyncio.all_tasks() == before
    with pytest.raises(UserError, match="not running"):
        await automation.list_specs()

    async with gateway:
        assert not await automation.ingest_event(event)
        assert [job["name"] for job in await automation.reconcile()] == ["bell"]
        assert {job["name"] for job in await automation.list_specs()} == {"bell", "__heartbeat__"}
        (stored,) = await automation.list_events("door.rang")
        assert stored["payload"] == {"door": "front"}
        with pytest.raises(UserError, match="eventType"):
            await automation.ingest_event(payload={})
    await gateway.stop()


async def test_bad_arguments_are_refused_in_words(gateway, home):
    automation = gateway.automation
    async with gateway:
        for cause, asked in {
            "limit: .* 1": automation.list_events(limit=-1),
            "limit: .* integer": automation.list_runs(limit=None),
            "before": automation.list_runs(before="abc"),
            "succeeded": automation.list_runs(status="success"),
            "as a dict": automation.ingest_event("door.rang"),
            "is the home": automation.reconcile(home),
        }.items():
            with pytest.raises(UserError, match=cause):
                await asked
        assert await automation.ingest_event(event_id=uuid4(), event_type="door.rang")


@pytest.mark.sqlite_only
async def test_what_prevents_a_start_is_raised_and_leaves_nothing_open(gateway, home):
    (home / "agent.toml").write_text('timezone = "Europe/Roma"')
    with pytest.raises(UserError, match="Europe/Rome"):
        await gateway.start()
    with socket.create_server(("127.0.0.1", 0)) as taken:
        write_home(home, web={"enabled": True, "port": taken.getsockname()[1]})
        with pytest.raises(UserError, match=str(taken.getsockname()[1])):
            await gateway.start()
    write_home(home)
    async with gateway:
        with pytest.raises(UserError, match="Another Wakeful"):
            await Gateway(home).start()
        with pytest.raises(UserError, match="already"):
            await gateway.start()


async def test_the_callers_signals_logging_and_orm_are_left_alone(gateway, home, monkeypatch):
    def callers_own():
        handlers = [signal.getsignal(one) for one in (signal.SIGINT, signal.SIGTERM)]
        logs = (logging.root.handlers[:], logging.root.level, structlog.get_config())
        return handlers, logs, get_current_context(), timezone.get_timezone()

    for name in ("USE_TZ", "TIMEZONE"):
        monkeypatch.setenv(name, "")
    write_home(home, web={"enabled": True, "port": 0})
    async with TortoiseContext() as orm:
        await orm.init(db_url="sqlite://:memory:", modules={"m": [__name__]}, timezone="Asia/Tokyo")
        await orm.generate_schemas()
        before = callers_own()
        async with in_transaction(), gateway:
            await Note.create(text="mine")
            await gateway.automation.ingest_event(event_type="tick")
            assert callers_own() == before
        assert await Note.all().count() == 1


async def test_the_bots_token_stays_out_of_the_callers_log(gateway, home, telegram, caplog):
    caplog.set_level(logging.INFO)
    write_home(home, telegram=telegram)
    async with gateway:
        telegram.say(OWNER, "/help")
        await telegram.next_message(OWNER)
    assert "sendMessage" in caplog.text or "getMe" in caplog.text
    assert telegram.token not in caplog.text


async def test_a_job_is_added_and_its_times_are_changed(gateway):
    jobs = gateway.automation
    rule = {"kind": "rrule", "rule": "FREQ=DAILY;INTERVAL=3;BYHOUR=9"}

    def coming(job):
        return job["next_run_at"].removeprefix("2060-01-").removesuffix(":00Z")

    async with gateway:
        added = await jobs.add_job(name="pills", say="Now", schedule=rule, starts="5 Jan 2060")
        assert coming(added) == "05T08:00"
        assert coming(await jobs.skip("pills", date(2060, 1, 5))) == "08T08:00"
        assert (
            coming(await jobs.move("pills", to=datetime(2060, 1, 7, 6, tzinfo=UTC))) == "07T06:00"
        )
        assert coming(await jobs.undo("pills")) == "08T08:00"
        assert coming(await jobs.pause("pills", until="10 Jan 2060")) == "11T08:00"
        assert coming(await jobs.resume("pills")) == "08T08:00"
        paused = await jobs.pause_all()
        assert (await jobs.undo_all(paused["undo_id"]))["jobs"][0]["enabled"]
        assert not (await jobs.resume_all())["jobs"]
        await jobs.update_job("pills", schedule={"kind": "after_done", "every": "3d"}, starts=None)
        assert (await jobs.done("pills"))["next_run_at"] < "2060"
        with pytest.raises(UserError, match="holidays"):
            await jobs.update_job("pills", holidays="often")
        await jobs.remove_job("pills")
        assert "pills" not in [job["name"] for job in await jobs.list_specs()]
