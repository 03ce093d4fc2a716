"""One bad row never stops the rest. Only SQLite lets a timestamp be damaged."""

import pytest

from tests.support.waiting import until
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.views.why import explain


@pytest.mark.parametrize(
    "damage",
    [
        "definition = '['",
        "definition = replace(definition, 'interval', 'lunar')",
        "zone = 'Mars/Olympus'",
        pytest.param("next_run_at = 'soon'", marks=pytest.mark.sqlite_only),
        "next_run_at = NULL",
        pytest.param("anchor = 7", marks=pytest.mark.sqlite_only),
        pytest.param("due_at = ''", marks=pytest.mark.sqlite_only),
        pytest.param("due_at = 'soon'", marks=pytest.mark.sqlite_only),
    ],
)
async def test_a_damaged_job_is_flagged_and_can_be_mended(rig, damage):
    await rig.add("bad", every=60, say="bad")
    await rig.add("good", every=60, say="good")
    await rig.write(f"UPDATE jobs SET {damage} WHERE name = 'bad'")
    await rig.engine.timer.flag_damaged()
    await rig.advance(60)
    await rig.advance(60)
    assert rig.texts().count("good") == 2
    assert sum("“bad” is stopped" in text for text in rig.texts()) == 1
    assert await rig.statuses("bad") == ["skipped"]
    assert "cannot be read" in await explain(rig.scheduler, "bad", rig.owner)

    mended = {"say": "mended", "schedule": {"kind": "interval", "every_ms": 60_000}}
    await rig.jobs.update("bad", mended, rig.owner)
    await rig.advance(60)
    assert "mended" in rig.texts()


@pytest.mark.both_databases
async def test_an_edit_that_comes_upon_a_damaged_job_tells_the_owner_too(rig):
    await rig.add(every=60, say="hi")
    await rig.write("UPDATE jobs SET definition = '['")
    assert rig.scheduler.view_job(await rig.job())["last_error"]
    rig.clock.advance(60)
    await rig.jobs.pause("job", rig.owner)
    await rig.jobs.remove("job", rig.owner)
    await rig.settle()
    assert ["is stopped" in text for text in rig.texts()] == [True]


@pytest.mark.both_databases
async def test_a_result_survives_damage_to_its_job(rig):
    await rig.add(in_="1m", prompt="work", delete_after_run=True)
    gate = rig.work.hold("job")
    await rig.start(60)
    await rig.write("UPDATE jobs SET definition = '['")
    gate.set()
    await rig.settle()
    assert rig.texts() == ["work"]


@pytest.mark.both_databases
async def test_a_run_with_a_damaged_order_fails_alone_and_is_announced(rig):
    for name in ("bad", "good"):
        await rig.scheduler.runs.start(await rig.add(name, every=60, say=name))
    await rig.write("UPDATE runs SET order_json = '[' WHERE job_name = 'bad'")
    await rig.settle()
    views = await rig.scheduler.view_runs(await rig.runs())
    assert [view["status"] for view in views] == ["failed", "succeeded"]
    assert sorted(text[:13] for text in rig.texts()) == ["good", "“bad” failed."]


@pytest.mark.sqlite_only
async def test_damaged_times_of_runs_and_deliveries_stop_neither_runner_nor_courier(rig):
    for name in ("first", "second", "third"):
        await rig.scheduler.runs.start(await rig.add(name, every=60, say=name))
    await rig.outbox.post(Destination("chat:1002"), "stuck")
    await rig.outbox.post(Destination("chat:1002"), "odd")
    await rig.write("UPDATE runs SET ready_at = 'x' WHERE job_name = 'first'")
    await rig.write("UPDATE runs SET scheduled_for = 'x' WHERE job_name = 'second'")
    await rig.write("UPDATE deliveries SET release_at = 'x' WHERE text = 'stuck'")
    await rig.write("UPDATE deliveries SET late_after = 'x' WHERE text = 'odd'")
    await rig.serve()
    await until(lambda: {"second", "third", "odd"} <= {sent.text for sent in rig.sent})
