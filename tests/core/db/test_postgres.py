"""What is particular to PostgreSQL: its URLs, and the group of processes that share it."""

import asyncio
from contextlib import AsyncExitStack
from functools import partial
from unittest.mock import patch
from urllib.parse import quote

import pytest

from tests.support.app import App
from tests.support.homes import MEMBER, OWNER, write_home
from tests.support.postgres import GUARDED_USER, free_port, query
from tests.support.waiting import loop_turns, pace, stall, until
from wakeful.core.clock import Clock
from wakeful.core.db import advisory_locks
from wakeful.core.db import postgres as backend
from wakeful.core.db.advisory_locks import AdvisoryLocks
from wakeful.core.db.backend import StorageError
from wakeful.core.db.opening import DatabaseSettings
from wakeful.core.db.signals import Signals, Topic
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.gateway.ops.backup import back_up
from wakeful.gateway.store import open_store
from wakeful.scheduler.tables import Job, Run

on_postgres = pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
PASSWORD = "p@ss/w:rd #1%?+é"


@pytest.fixture(autouse=True)
def _quick_beats(monkeypatch):
    monkeypatch.setattr(advisory_locks, "BEAT_SECS", 0.05)
    monkeypatch.setattr(advisory_locks, "SETTLE_SECS", 0.5)


class Member:
    """One process's part in the group."""

    def __init__(self, url):
        self.signals = Signals()
        self.group = AdvisoryLocks(url, self.signals)
        self.leads, self.terms = False, 0

    async def __aenter__(self):
        await self.group.join()
        duties = (self.group.watch(), self.group.lead(self._lead))
        self._tasks = [asyncio.create_task(duty) for duty in duties]
        return self

    async def __aexit__(self, *_):
        await stop(*self._tasks)
        await self.group.leave()

    async def _lead(self):
        self.leads, self.terms = True, self.terms + 1
        try:
            await asyncio.Event().wait()
        finally:
            self.leads = False


async def end_sessions(url):
    """What a restart of the server does to its clients."""
    await query(
        url,
        """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE datname = current_database() AND application_name = 'wakeful'""",
    )


@on_postgres
@pytest.mark.parametrize(
    "written",
    [
        "postgresql://{user}:{password}@127.0.0.1:{port}/{name}?sslmode=prefer",
        "postgres://127.0.0.1:{port}/{name}?user={user}&password={password}&sslmode=disable",
        "postgresql:///{name}?host={folder}&port={port}&user=wakeful",
        "postgresql://wakeful@{quoted_folder}:{port}/{name}",
    ],
)
async def test_a_url_works_as_people_write_it(postgres, database_url, home, written):
    if not await query(database_url, "SELECT 1 FROM pg_roles WHERE rolname = $1", GUARDED_USER):
        await query(database_url, f"CREATE USER {GUARDED_USER} SUPERUSER PASSWORD '{PASSWORD}'")
    url = written.format(
        user=GUARDED_USER,
        password=quote(PASSWORD, safe=""),
        port=postgres.port,
        name=database_url.rpartition("/")[2],
        folder=postgres.folder,
        quoted_folder=quote(str(postgres.folder), safe=""),
    )

    async with open_store(Home(write_home(home, database={"url": url}))) as store:
        assert await Job.all().count() == 0
        assert await store.context.db.cluster.join()
        await back_up(store.config, home.parent / "backup.tar.gz")


@pytest.mark.parametrize("password", ["hun@ter2", "hun/ter2", "hun#ter2", "hun?ter2", "hun%ter2"])
def test_a_password_that_needs_encoding_is_refused_and_not_shown(password):
    with pytest.raises(UserError, match="%40") as refusal:
        DatabaseSettings.parse({"url": f"postgres://me:{password}@127.0.0.1/wakeful"})
    assert "hun" not in str(refusal.value)
    assert "ter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("ending", "words"),
    [
        ("wakeful@127.0.0.1:{port}/missing", "does not exist. Create it"),
        ("guarded:wrong@127.0.0.1:{port}/postgres", "Check the user and the password"),
        ("wakeful@127.0.0.1:{port}/postgres?sslmode=require", "rejected SSL"),
        ("wakeful@127.0.0.1:{port}/postgres?pool_size=5", "pool_size.*Take that option out"),
        ("wakeful@127.0.0.1:{unused}/postgres", "Check that it runs"),
    ],
)
async def test_a_server_that_cannot_be_used_is_explained(postgres, home, ending, words):
    url = "postgres://" + ending.format(port=postgres.port, unused=free_port())
    with pytest.raises(UserError, match=words):
        await DatabaseSettings(url=url).backend(home, Signals()).verify()


@on_postgres
async def test_one_process_leads_and_another_follows_it(database_url):
    async with AsyncExitStack() as stack:
        async with Member(database_url) as first:
            await until(lambda: first.leads)
            second = await stack.enter_async_context(Member(database_url))
            with patch.object(second.group, "_beat", wraps=second.group._beat) as beats:
                await until(lambda: beats.call_count >= 3)  # Each asks for the lead.
            assert not second.leads
        await until(lambda: second.leads)


@on_postgres
async def test_a_duty_that_an_outage_breaks_is_taken_up_again(database_url):
    class Unlucky(Member):
        async def _lead(self):
            if not self.terms:
                self.terms += 1
                raise ExceptionGroup("duties", [StorageError("The database is away.")])
            await super()._lead()

    async with Unlucky(database_url) as leader:
        await until(lambda: leader.leads)
        assert leader.terms == 2


@on_postgres
@pytest.mark.parametrize("wait", [partial(pace, 0.01), partial(loop_turns, 2)])
async def test_a_stalled_leader_stops_its_sends_before_they_go_on(database_url, monkeypatch, wait):
    """The second send is ready to run when the stall ends, and so is ahead of every timer."""
    monkeypatch.setattr(advisory_locks, "LEASE_SECS", 0.5)
    sent = []

    async def send():
        await wait()
        sent.append("too late")

    async with Member(database_url) as leader:
        await until(lambda: leader.leads)
        sending = asyncio.create_task(leader.group.fenced(send()))
        await loop_turns(2)
        stall(0.6)
        await asyncio.wait([sending])

        assert sent == []
        await until(lambda: not leader.leads)


@on_postgres
async def test_after_an_outage_the_others_get_time_to_return(app, database_url):
    gone = 12345
    async with Member(database_url) as one, Member(database_url) as other:
        workers = [other.group.worker, gone]
        assert await one.group.departed(workers) == {gone}
        await until(lambda: one.leads)
        woken = one.signals.listen(Topic.QUEUED)

        await end_sessions(database_url)
        await woken.wait()

        assert not one.leads
        assert await one.group.departed(workers) == set()
        assert await until(lambda: one.group.departed(workers)) == {gone}
        await until(lambda: one.leads or other.leads)


@on_postgres
async def test_a_session_frozen_in_mid_statement_loses_its_locks(app, database_url, monkeypatch):
    await app.add(every=60, say="hi")
    frozen = await backend.connect(database_url, must_keep_talking=True)
    await frozen.execute("BEGIN; SELECT * FROM jobs FOR UPDATE")
    await frozen.prepare("SELECT 1")  # The server now waits for the rest, and counts as active.
    monkeypatch.setattr(backend, "SILENCE_SECS", 1)
    unlocked = "SELECT 1 FROM jobs FOR UPDATE SKIP LOCKED"
    assert not await query(database_url, unlocked)

    async with Member(database_url):
        await until(frozen.is_closed, timeout=5)
    await until(lambda: query(database_url, unlocked))


@on_postgres
async def test_people_and_settings_follow_across_processes(database_url, home):
    async def serve(opened):
        app = await App(home, database_url, Clock()).open()
        try:
            await app.serve()
            opened.set_result(app)
            await asyncio.Event().wait()
        finally:
            await app.close()

    other = await App(home, database_url, Clock()).open()
    serving = asyncio.create_task(serve(opened := asyncio.Future()))
    server = await opened
    try:
        await other.db.spawn(other.people.update(777, invited=True))
        await until(lambda: server.people.find(777))
        other.runtime.store.config.set_value("telegram.allowed_user_ids", [OWNER])
        await until(lambda: server.people.find(MEMBER) is None)
    finally:
        await stop(serving)
        await other.close()


@on_postgres
async def test_a_command_carries_out_a_run_only_where_no_server_would(app, database_url):
    job = await app.add(every=3600, say="hello")
    async with Member(database_url) as server:
        await until(lambda: server.leads)
        run = await app.scheduler.runs.start(job)
        assert not await app.runtime.carry_out(run)

    await until(lambda: app.runtime.carry_out(run))

    assert (await Run.get(id=run.id)).status == "succeeded"
    assert app.texts() == ["hello"]
