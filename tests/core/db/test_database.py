"""Transactions: shared commits, cancellation, other processes, damage and a full disk."""

import asyncio
import sqlite3
import sys
from contextlib import closing, suppress
from unittest.mock import patch

import pytest

from tests.support.faults import sql
from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import loop_turns, until
from wakeful.core.db.backend import StorageError
from wakeful.core.db.home_lock import HomeLock
from wakeful.core.db.signals import Signals, Topic
from wakeful.core.errors import UserError
from wakeful.core.loops import stop
from wakeful.core.tables import Marker

OTHER_WRITER = """
import sqlite3, sys
file = sqlite3.connect(sys.argv[1], timeout=30)
for number in range(100):
    with file:
        file.execute("INSERT INTO markers VALUES (?, '')", [f"other {number}"])
    if number == 0:
        print(flush=True)
"""


async def mark(db, *names, then=None):
    async with db.transaction(Topic.JOBS):
        for name in names:
            await Marker.create(name=name)
        if then:
            raise then


async def marks():
    return set(await Marker.all().values_list("name", flat=True))


@pytest.mark.both_databases
async def test_a_failure_undoes_only_its_own_writes(rig):
    failing = {0, 3, 4, 9}
    writes = (mark(rig.db, str(n), then=KeyError() if n in failing else None) for n in range(10))
    outcomes = await asyncio.gather(*writes, return_exceptions=True)
    assert {n for n, outcome in enumerate(outcomes) if outcome} == failing
    assert await marks() == {str(n) for n in range(10) if n not in failing}


@pytest.mark.sqlite_only
async def test_writers_that_wait_share_a_commit(rig):
    statements = []
    await rig.db._client._connection.set_trace_callback(statements.append)
    await asyncio.gather(*(mark(rig.db, str(n)) for n in range(50)))
    assert statements.count("COMMIT") == 1


@pytest.mark.both_databases
async def test_a_nested_block_and_its_signal_stand_or_fall_with_the_outer(rig):
    woken = rig.db.signals.listen(Topic.JOBS)
    with suppress(KeyError):
        async with rig.db.transaction():
            await mark(rig.db, "lost")
            raise KeyError
    async with rig.db.transaction():
        await mark(rig.db, "kept")
        assert not woken.is_set()
    assert (await marks(), woken.is_set()) == ({"kept"}, True)


@pytest.mark.both_databases
async def test_a_writer_cancelled_at_any_point_leaves_all_or_nothing(rig):
    async def write(name, step):
        for part in "abc":
            await Marker.create(name=f"{name} {part}")
            step.set()
            await loop_turns()  # On SQLite, a statement gives no chance to cancel.

    async def doomed(name, step):
        async with rig.db.transaction():
            await write(name, step)

    for number in range(200):
        step = asyncio.Event()
        task = rig.db.spawn(doomed(number, step))
        neighbour = rig.db.spawn(mark(rig.db, f"neighbour{number}"))
        for _ in range(number % 4):
            await step.wait()
            step.clear()
            if task.done() or number % 8 < 2:
                break
        await loop_turns(number // 4 % 7)
        await stop(task)
        await neighbour
    stored = await marks()
    parts = {sum(f"{number} {part}" in stored for part in "abc") for number in range(200)}
    assert parts == {0, 3}
    assert sum(name.startswith("neighbour") for name in stored) == 200


@pytest.mark.sqlite_only
async def test_another_process_can_write_meanwhile(rig):
    other = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", OTHER_WRITER, rig.home / "wakeful.db"), stdout=-1
    )
    await other.stdout.readline()
    for number in range(100):
        async with rig.db.transaction():
            await Marker.all().count()  # Reading first is what makes a deferred BEGIN fail.
            await Marker.create(name=f"ours {number}")
    assert await other.wait() == 0
    assert len(await marks()) == 200


@pytest.mark.both_databases
async def test_a_change_to_a_person_is_seen_at_once_and_taken_back_with_its_transaction(rig):
    with suppress(KeyError):
        async with rig.db.transaction():
            await rig.people.update(7, invited=True)
            await rig.people.update(OWNER, name="Ada")
            assert rig.people.allowed_ids == [OWNER, MEMBER, 7]
            raise KeyError
    await mark(rig.db, "later")
    assert (rig.people.find(7), rig.people.owner.name) == (None, None)


async def test_one_process_holds_the_home_and_others_nudge_it(tmp_path):
    signals = Signals()
    server, command = HomeLock(tmp_path / "lock", signals), HomeLock(tmp_path / "lock", Signals())
    assert not await command.has_server()
    assert await server.join()
    assert await server.has_server()
    assert await command.has_server()
    assert not await command.join()

    woken, watching = signals.listen(Topic.JOBS), asyncio.create_task(server.watch())
    await loop_turns()
    await command.tell([Topic.JOBS])
    await until(woken.is_set)
    await stop(watching)
    await server.leave()
    assert await command.join()
    await command.leave()


@pytest.mark.parametrize("offset", [0, 4096, 12_288])
@pytest.mark.sqlite_only
async def test_a_damaged_file_stops_the_start_and_is_left_untouched(rig, offset):
    await rig.close()
    path = rig.home / "wakeful.db"
    with path.open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 4096)
    damaged = path.read_bytes()
    with pytest.raises(UserError, match=r"is damaged .* and was left untouched"):
        await rig.open()
    assert path.read_bytes() == damaged


@pytest.mark.sqlite_only
class TestFullDisk:
    async def fill(self, rig):
        """Let the file grow no further, and make room in it for no large row."""
        await sql(rig.db, "PRAGMA max_page_count = 1")

    async def free(self, rig):
        await sql(rig.db, "PRAGMA max_page_count = 1000000")

    async def test_only_what_was_stored_is_acknowledged(self, rig):
        async def write(name, size):
            async with rig.db.transaction(Topic.JOBS):
                await sql(
                    rig.db,
                    "INSERT INTO markers VALUES ({name}, {value})",
                    name=name,
                    value="x" * size,
                )
            return name

        await self.fill(rig)
        writes = (write(str(n), 500_000 if n % 3 == 1 else 1) for n in range(9))
        outcomes = await asyncio.gather(*writes, return_exceptions=True)
        refusals = [one for one in outcomes if isinstance(one, StorageError)]
        assert len(refusals) >= 3
        assert all("disk is full" in str(refusal) for refusal in refusals)
        with closing(sqlite3.connect(rig.home / "wakeful.db")) as file:
            stored = {name for (name,) in file.execute("SELECT name FROM markers")}
        assert stored == set(outcomes) - set(refusals)

    async def test_a_result_waits_for_room_and_is_run_and_sent_once(self, rig):
        await rig.add(in_="1s", prompt="work")
        gate = rig.work.hold("job", "x" * 500_000)
        await rig.serve()
        await rig.tick_until(lambda: rig.executed)
        await self.fill(rig)
        gate.set()
        await rig.tick_until(lambda: "disk is full" in (rig.db.trouble or ""))
        await self.free(rig)
        await rig.tick_until(lambda: rig.sent and not rig.db.trouble)
        assert (len(rig.executed), len(rig.tried)) == (1, 1)

    async def test_an_accepted_send_is_not_repeated_while_it_cannot_be_recorded(self, rig):
        async def refuse_writes(_delivery, _progress):
            await sql(rig.db, "PRAGMA query_only = ON")

        rig.sends.plan(f"chat:{OWNER}", refuse_writes)
        for text in ("one", "two"):
            await rig.outbox.tell_owner(text)
        await rig.serve()
        await rig.tick_until(lambda: rig.db.trouble)
        with patch.object(rig.db, "transaction", wraps=rig.db.transaction) as writes:
            await rig.tick_until(lambda: writes.call_count >= 20, stride=20)
        await sql(rig.db, "PRAGMA query_only = OFF")
        await rig.tick_until(lambda: "two" in rig.texts())
        assert rig.tried == ["one", "two"]

    async def test_an_idle_process_notices_that_there_is_room_again(self, rig):
        await rig.serve()
        await self.fill(rig)
        with pytest.raises(StorageError):
            await rig.add(every=3600, say="x" * 200_000)
        await self.free(rig)
        await rig.tick_until(lambda: not rig.db.trouble)
