import asyncio
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from wakeful.core.db.query import Query
from wakeful.scheduler.tables import Event, Status

pytestmark = pytest.mark.both_databases

NOON = datetime(2027, 3, 1, 12, tzinfo=UTC)
NOON_IN_TOKYO = NOON.astimezone(ZoneInfo("Asia/Tokyo"))


@pytest.fixture
async def db(app):
    fields = {"source": "", "payload_json": "{}", "timestamp": NOON, "received_at": NOON}
    events = [
        Event(event_id=name, event_type="queued", **fields) for name in ("a", "b'é", "c\ufffd")
    ]
    async with app.db.transaction():
        await app.db.insert(events)
    return app.db


async def test_the_text_of_a_statement_is_left_alone(db):
    query = Query("SELECT 'costs $5 or ?1, FOR UPDATE {{}}' AS said FROM events WHERE id = {id}")

    assert await db.query(query, id=1) == [{"said": "costs $5 or ?1, FOR UPDATE {}"}]


@pytest.mark.parametrize(
    ("condition", "value", "found"),
    [
        ("id {value:in}", {1, 3}, [1, 3]),
        ("id {value:in}", [], []),
        ("id {value:in}", range(2, 100_000), [2, 3]),
        ("id {value:not in}", (1, 3), [2]),
        ("id {value:not in}", [], [1, 2, 3]),
        ("event_id {value:in}", ["b'é", "c\0", "\ud800"], [2, 3]),
        ("event_id = {value}", "c\0", [3]),
        ("event_type = {value}", Status.QUEUED, [1, 2, 3]),
        ("received_at = {value}", NOON_IN_TOKYO, [1, 2, 3]),
        ("received_at {value:in}", [NOON_IN_TOKYO], [1, 2, 3]),
        ("id = {value} OR id - 1 = {value}", 1, [1, 2]),
    ],
)
async def test_values_are_compared_as_they_are_stored(db, condition, value, found):
    query = Query(f"SELECT * FROM events WHERE {condition} ORDER BY id")

    assert [event.id for event in await db.rows(Event, query, value=value)] == found


async def test_a_list_is_looked_up_in_the_index(db):
    if db.backend.name == "sqlite":
        query = Query("EXPLAIN QUERY PLAN SELECT * FROM runs WHERE lane {lanes:in}")
    else:
        query = Query("EXPLAIN SELECT * FROM runs WHERE lane {lanes:in}")

    assert "idx_runs_lane" in str(await db.query(query, lanes=["a", "b"]))


async def test_transactions_that_skip_locked_rows_take_one_each(db):
    first = Query("SELECT id FROM events WHERE source = '' ORDER BY id LIMIT 1 {skip_locked}")
    take = Query("UPDATE events SET source = 'taken' WHERE id = {id}")

    async def take_one():
        async with db.transaction():
            rows = await db.query(first)
            await db.for_each(take, rows)
        return rows[0]["id"]

    assert sorted(await asyncio.gather(take_one(), take_one(), take_one())) == [1, 2, 3]


@pytest.mark.parametrize("values", [{}, {"ids": [1], "other": 2}, {"ids": "12"}, {"ids": 1}])
async def test_values_that_do_not_fit_the_placeholders_are_refused(db, values):
    with pytest.raises(TypeError):
        await db.query(Query("SELECT * FROM events WHERE id {ids:in}"), **values)


@pytest.mark.parametrize("template", ["SELECT '{}'", "SELECT {id:d}", "SELECT {job.id}"])
def test_an_unknown_placeholder_is_refused_when_the_query_is_defined(template):
    with pytest.raises(ValueError, match="no placeholder"):
        Query(template)
