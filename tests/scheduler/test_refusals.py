"""What the database refuses fails one run, delivery, event or job, and is not tried for ever."""

import asyncio
from datetime import timedelta

import pytest
from structlog.testing import capture_logs

from tests.support.automation import send
from tests.support.faults import refuse, sql, unlike_text
from wakeful.core.db.backend import RefusedError
from wakeful.core.errors import PermanentError, UserError
from wakeful.scheduler.tables import Delivery, Event

pytestmark = pytest.mark.both_databases

LONG_FILE = f"file:{unlike_text(990)}"


async def add_bad_among_good(rig, **fields):
    for name in ("before", "bad", "after"):
        await rig.add(name, every=60, say=name, **fields)


@pytest.mark.parametrize(
    "place", [LONG_FILE, f"webhook:https://example.org/{'a' * 2100}"], ids=["file", "webhook"]
)
async def test_a_destination_that_is_too_long_is_refused_when_saved(rig, place):
    with pytest.raises(UserError, match="at most 2,100 bytes"):
        await rig.add(every=60, say="hi", deliver=[place])
    await rig.add(every=60, say="hi")
    with pytest.raises(UserError, match="at most 2,100 bytes"):
        await rig.jobs.update("job", {"deliver": [place]}, rig.owner)


async def test_a_long_destination_that_is_stored_already_is_tried_like_any_other(rig):
    await rig.add("old", every=60, say="old", deliver=["file:short"])
    await rig.add("other", every=60, say="other")
    await rig.write(
        f"UPDATE jobs SET definition = replace(definition, 'file:short', '{LONG_FILE}')"
    )
    rig.sends.plan(LONG_FILE, PermanentError("File name too long."))

    await rig.advance(60)

    assert (await Delivery.get(text="old")).error == "File name too long."
    assert "other" in rig.texts()
    assert any(text.startswith("I could not deliver") for text in rig.texts())


@pytest.mark.parametrize(
    ("writes", "condition", "notices"),
    [
        ("INSERT ON deliveries", "NEW.text = 'bad'", 1),
        ("INSERT ON deliveries", "NEW.text LIKE '%bad%'", 0),
        ("INSERT ON events", "NEW.payload_json LIKE '%\"bad\"%'", 2),
        ("UPDATE ON runs", "NEW.summary = 'bad'", 1),
    ],
)
async def test_a_result_that_is_refused_fails_its_run_alone(rig, writes, condition, notices):
    await add_bad_among_good(rig)
    await refuse(rig.db, writes, condition)

    await rig.advance(60)
    await rig.restart()
    await rig.advance(60)

    assert await rig.statuses("bad") == ["failed", "failed"]
    assert "could not be recorded" in (await rig.runs("bad"))[0].reason
    assert [rig.texts().count(name) for name in ("before", "after")] == [2, 2]
    assert sum("not this row" in text for text in rig.texts()) == notices
    assert (rig.executed.count("bad"), rig.db.trouble) == (2, None)


async def test_a_run_whose_end_is_refused_in_any_form_is_not_run_again(rig):
    await add_bad_among_good(rig)
    await refuse(rig.db, "UPDATE ON runs", "NEW.job_name = 'bad' AND NEW.finished_at IS NOT NULL")
    await rig.advance(60)
    await rig.advance(1)
    assert (rig.executed, rig.texts()) == (["before", "bad", "after"], ["before", "after"])


@pytest.mark.parametrize(
    ("table", "condition", "statuses"),
    [
        ("jobs", "NEW.name = 'bad'", []),
        ("runs", "NEW.job_name = 'bad'", ["queued", "queued"]),
        ("runs", "NEW.job_name = 'bad' AND NEW.status = 'running'", ["cancelled", "cancelled"]),
    ],
)
async def test_a_row_that_cannot_be_changed_is_told_and_left(rig, table, condition, statuses):
    await add_bad_among_good(rig)
    await refuse(rig.db, f"UPDATE ON {table}", condition)

    await rig.advance(60)
    await rig.advance(60)

    assert rig.executed == ["before", "after"] * 2
    assert await rig.statuses("bad") == statuses
    assert 1 <= sum("not this row" in text for text in rig.texts()) <= 2
    assert await rig.engine.timer.step() == rig.clock.now() + timedelta(seconds=60)


async def test_after_a_restart_a_run_that_cannot_be_resumed_holds_up_no_other(rig):
    for name in ("bad", "good"):
        await rig.add(name, in_="1m", prompt=name)
        rig.work.hold(name)
    await rig.start(60)
    await refuse(rig.db, "UPDATE ON runs", "NEW.job_name = 'bad'")
    await rig.restart()
    await rig.settle()
    assert [text[:27] for text in rig.texts()] == ["“bad” could not be started.", "good"]


async def test_a_job_whose_run_is_refused_is_stopped_alone_and_can_be_mended(rig):
    await add_bad_among_good(rig)
    await refuse(rig.db, "INSERT ON runs", 'NEW.order_json LIKE \'%"say":"bad"%\'')

    await rig.advance(60)
    await rig.restart()
    await rig.advance(60)

    assert [rig.texts().count(name) for name in ("before", "bad", "after")] == [2, 0, 2]
    (notice,) = (text for text in rig.texts() if "“bad” is stopped" in text)
    assert "not this row" in notice
    await rig.jobs.update("bad", {"say": "mended"}, rig.owner)
    await rig.advance(60)
    assert "mended" in rig.texts()


@pytest.mark.parametrize(
    ("writes", "condition", "status"),
    [
        ("INSERT ON deliveries", "NEW.is_repeat AND NEW.text = 'bad'", "sent"),
        ("UPDATE ON deliveries", "NEW.text = 'bad'", "pending"),
    ],
)
async def test_a_send_whose_record_is_refused_is_not_repeated(rig, writes, condition, status):
    await add_bad_among_good(rig, nag="10m")
    await refuse(rig.db, writes, condition)
    await rig.advance(60)
    await rig.advance(1)
    assert rig.tried == ["before", "bad", "after"]
    assert (await Delivery.get(text="bad")).status == status


async def test_a_failed_send_whose_error_is_refused_still_ends(rig):
    await add_bad_among_good(rig)
    await refuse(rig.db, "UPDATE ON deliveries", "NEW.error = 'Odd.'")
    rig.sends.plan("chat:1001", None, PermanentError("Odd."))
    await rig.advance(60)
    assert (rig.tried, rig.texts()) == (["before", "bad", "after"], ["before", "after"])
    assert (await Delivery.get(text="bad")).status == "failed"


async def test_of_events_that_share_a_commit_only_the_refused_one_is_lost(rig):
    await refuse(rig.db, "INSERT ON events", "NEW.event_type = 'bad'")
    types = ["bad", "a", "bad", "b", "bad"]
    outcomes = await asyncio.gather(*(send(rig, one) for one in types), return_exceptions=True)
    assert [isinstance(one, RefusedError) for one in outcomes] == [one == "bad" for one in types]
    assert sorted(event.event_type for event in await Event.all()) == ["a", "b"]


async def test_a_mistake_in_our_sql_fails_the_run_once_with_a_bug_report(rig):
    await rig.add(in_="1m", prompt="work")
    rig.work.plan("job", lambda _run: sql(rig.db, "SELECT nothing FROM nowhere"))
    with capture_logs() as logged:
        await rig.advance(60)
        await rig.advance(hours=2)
    assert (await rig.statuses(), rig.executed, rig.db.trouble) == (["failed"], ["job"], None)
    assert "Wakeful hit a bug" in rig.texts()[0]
    assert [line["event"] for line in logged if line.get("exc_info")] == ["run crashed"]
