"""Each error of a driver comes out as one of three, and the same one on both databases."""

import inspect
import re
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from tortoise import fields

import wakeful
from tests.support.faults import refuse, sql, unlike_text, unwritable
from tests.support.models import call
from wakeful.agent.tables import Spend
from wakeful.core.db.backend import QueryError, RefusedError, StorageError
from wakeful.core.db.fields import CharField, IntField, Table
from wakeful.core.errors import UserError
from wakeful.core.tables import Marker, Profile
from wakeful.scheduler.tables import Delivery, Job

on_both = pytest.mark.both_databases
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def delivery(**changes):
    usual = {"destination": "web", "lane": "web", "text": "hi", "release_at": NOW}
    return Delivery(**usual | changes)


@on_both
@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"key": "k" * 301}, "key is longer than 300 characters"),
        ({"lane": unlike_text(990)}, "lane is longer than 2,600 bytes"),
        ({"key": "a\0b"}, "key holds a NUL character"),
        ({"key": "a\ud800"}, "key is not valid UTF-8"),
        ({"attempts": 2**31}, "attempts is out of range"),
        ({"run_id": -(2**63) - 1}, "out of range"),
        ({"due_at": datetime(1, 1, 1, tzinfo=ZoneInfo("Asia/Tokyo"))}, "year 1 is out of range"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_cannot_be_stored_is_refused_on_every_path(rig, changes, cause):
    db, stored = rig.db, delivery()
    async with db.transaction():
        await db.insert_new(stored)
    for write in (
        lambda: delivery(**changes).save(),
        lambda: Delivery.all().update(**changes),
        lambda: db.insert([delivery(), delivery(**changes)]),
        lambda: db.insert_new(delivery(**changes)),
        lambda: db.save([delivery(id=stored.id, **changes)], *changes),
    ):
        with pytest.raises(RefusedError, match=cause):
            async with db.transaction():
                await write()
    assert (await Delivery.all().count(), db.trouble) == (1, None)


@on_both
async def test_the_largest_values_are_stored_and_free_text_is_never_refused(rig):
    largest = {"lane": unlike_text(866), "attempts": 2**31 - 1, "run_id": 2**63 - 1}
    async with rig.db.transaction():
        await rig.db.insert([delivery(text="a\0b\ud800", **largest)])
    assert (await Delivery.get(**largest)).text == "a\ufffdb?"


@on_both
async def test_reads_are_translated_too(rig):
    for impossible in ({"id": 2**63}, {"id__in": [2**63]}, {"name": "a\0"}, {"name": "a" * 201}):
        with pytest.raises(RefusedError):
            await Job.filter(**impossible)
    with pytest.raises(RefusedError, match="a number is out of range"):
        await sql(rig.db, "SELECT * FROM jobs WHERE id = {id}", id=2**63)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_a_value_too_large_for_an_index_is_a_refusal_also_past_the_checks(rig):
    await rig.outbox.tell_owner("hi")
    with pytest.raises(RefusedError, match="index row size"):
        await rig.write(f"UPDATE deliveries SET lane = '{unlike_text(990)}'")


@on_both
async def test_a_constraint_or_an_endless_number_is_a_refusal(rig):
    spend = Spend(day="", person_id=1, purpose="", tokens=0, cost_usd=float("nan"))
    for write in (
        lambda: sql(rig.db, "INSERT INTO markers VALUES ('a', ''), ('a', '')"),
        lambda: sql(rig.db, "INSERT INTO markers VALUES ('a', NULL)"),
        lambda: rig.db.insert([spend]),
    ):
        with pytest.raises(RefusedError):
            async with rig.db.transaction():
                await write()


@on_both
@pytest.mark.parametrize("mistake", ["SELEC 1", "SELECT nothing FROM jobs", "DELETE FROM nowhere"])
async def test_a_mistake_in_our_sql_is_a_bug_and_no_outage(rig, mistake):
    with pytest.raises(QueryError):
        await sql(rig.db, mistake)
    with pytest.raises(QueryError):
        await rig.write(mistake)
    assert rig.db.trouble is None


@on_both
async def test_a_database_that_takes_no_writes_is_unavailable(rig):
    async with unwritable(rig.db):
        with pytest.raises(StorageError, match=r"cannot be written: .*readonly"):
            await rig.people.update(7, invited=True)
    assert "readonly" in rig.db.trouble
    assert not await Profile.exists(id=7)


@on_both
async def test_an_error_that_is_not_the_drivers_passes_through_a_transaction(rig):
    with pytest.raises(ConnectionResetError):
        async with rig.db.transaction():
            raise ConnectionResetError
    assert rig.db.trouble is None


@on_both
async def test_a_failed_statement_that_is_caught_still_fails_its_transaction(rig):
    await refuse(rig.db, "INSERT ON markers", "NEW.name = 'bad'")

    async def write():
        async with rig.db.transaction():
            await Marker.create(name="good")
            with suppress(RefusedError):
                await Marker.create(name="bad")

    with pytest.raises(RefusedError, match="not this row"):
        await write()
    assert not await Marker.exists(name="good")


@on_both
async def test_a_tools_own_error_or_a_refused_value_is_the_models_to_deal_with(app, model):
    await refuse(app.db, "INSERT ON jobs", "NEW.name = 'bad'")
    hourly = {"kind": "interval", "every_ms": 3_600_000}
    add = call("CronAdd", name="bad", say="hi", schedule=hourly)
    model.script([call("Read", path="n" * 300), add], "Neither worked.")

    run = await app.chat("go")

    too_long, refused = model.requests[-1].tool_results
    assert "too long" in too_long
    assert "not this row" in refused
    assert (run.status, run.attempts, app.db.trouble) == ("succeeded", 1, None)


async def test_every_table_has_the_columns_that_check(rig):
    tables = [table for table in Table.__subclasses__() if table.__module__.startswith("wakeful.")]
    kinds = {
        column["field_type"]
        for table in tables
        for column in table.describe(serializable=False)["data_fields"]
    }
    assert {CharField, IntField} <= kinds
    assert not kinds & {fields.CharField, fields.IntField, fields.TextField, fields.DatetimeField}


def test_tortoise_does_not_read_the_source_of_a_table(monkeypatch):
    """If this fails, Tortoise has renamed the private switch that `Table` sets."""
    read = []
    monkeypatch.setattr(inspect, "getsource", lambda table: read.append(table) or "")

    class Note(Table):
        id = fields.BigIntField(primary_key=True)

    assert read == []


def test_nothing_goes_past_the_boundary_or_into_tortoises_private_parts():
    """`get_or_create` and its like begin a transaction of their own. Use `Database.put`."""
    past = r"_or_create\(|tortoise\.(exceptions|transactions|backends)"
    private = r"\._(meta|connection|init_from_db|saved_in_db)\b"
    files = [file for root in wakeful.__path__ for file in Path(root).glob("*/**/*.py")]
    assert len(files) > 100
    for file in files:
        banned = private if file.parent.name == "db" else f"{past}|{private}"
        assert not re.search(banned, file.read_text()), file


@on_both
async def test_a_row_is_put_in_place_of_the_one_with_its_key(rig):
    for value in ("first", "second"):
        async with rig.db.transaction():
            await rig.db.put(Marker(name="one", value=value))
    assert (await Marker.get(name="one")).value == "second"


@pytest.mark.parametrize("name", ["n" * 256, "é" * 128, f"new/{'😀' * 64}/report.md"], ids=len)
async def test_a_result_file_that_no_disk_could_name_is_refused_when_saved(app, name):
    with pytest.raises(UserError, match="at most 255 bytes") as refusal:
        await app.add(in_="1m", say="hi", deliver=[f"file:{name}"])
    assert refusal.value.field == "deliver"
