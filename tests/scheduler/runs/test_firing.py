"""When stored jobs fire, and what is recorded of each slot."""

import pytest

from tests.support.clock import at
from tests.support.waiting import until
from wakeful.core.errors import UserError
from wakeful.scheduler.runs.outcome import Result, SkippedError
from wakeful.scheduler.views.text import describe_state

pytestmark = pytest.mark.both_databases


async def slots(rig, name="job"):
    return [(f"{run.slot:%d %H:%M}", run.slots, run.status) for run in await rig.runs(name)]


async def test_a_job_fires_and_is_shown_in_its_own_zone(rig):
    job = await rig.add(cron="15 8 * * *", timezone="Asia/Kolkata", say="hi")
    assert describe_state(job, rig.clock.now()) == "next Sat 9 Jan 08:15"
    await rig.advance(to="2027-01-09T02:44:59Z")
    assert rig.texts() == []
    await rig.advance(1)
    assert (rig.texts(), rig.titles()) == (["hi"], [None])
    with pytest.raises(UserError, match="Europe/Rome"):
        await rig.add("other", cron="15 8 * * *", timezone="Europe/Roma", say="hi")


async def test_a_repeated_hour_fires_once_even_with_a_restart_in_it(rig):
    rig.clock.advance_to("2027-11-07T05:00Z")
    await rig.add(cron="15 1 * * *", timezone="America/Chicago", say="hi")
    await rig.advance(to="2027-11-07T06:15Z")
    rig.clock.advance_to("2027-11-07T07:05Z")
    await rig.restart()
    await rig.advance(to="2027-11-07T07:15Z")
    assert await slots(rig) == [("07 06:15", 1, "succeeded")]


async def test_a_delay_is_real_time_across_a_clock_change(rig):
    rig.clock.advance_to("2027-03-28T01:00+01:00")
    job = await rig.add(in_="2h", say="hi")
    assert describe_state(job, rig.clock.now()) == "next Sun 28 Mar 04:00"


async def test_a_past_time_is_refused_with_the_current_one(rig):
    with pytest.raises(UserError, match="It is now Fri 2027-01-08 11:00 in Europe/Rome"):
        await rig.add(at="2026-01-09T09:00", say="hi")
    assert await rig.jobs.listing(rig.owner).count() == 0


async def test_nothing_shifts_an_interval(rig):
    rig.clock.advance_to("2027-01-09T06:00Z")
    job = await rig.add(every=6 * 3600, prompt="work")
    rig.clock.advance_to("2027-01-09T11:50Z")
    await rig.restart()
    gate = rig.work.hold("job")
    await rig.start(minutes=10)
    gate.set()
    await rig.advance(minutes=4)
    rig.clock.advance_to("2027-01-09T14:00Z")
    await rig.scheduler.runs.start(job)
    await rig.settle()
    await rig.advance(to="2027-01-09T18:00Z")
    assert [run.slot and run.slot.hour for run in await rig.runs()] == [12, None, 18]


async def test_the_running_timer_notices_a_suspend_and_fires_once_when_the_clock_steps_back(rig):
    await rig.add(cron="0 8 * * *", say="pills")
    await rig.serve()
    await rig.add("first", in_="1s", say="awake")
    await rig.tick_until(rig.texts)
    rig.clock.suspend(at("2027-01-09T07:59:55+01:00") - rig.clock.now())
    await rig.tick_until(lambda: "pills" in rig.texts())
    assert rig.titles() == [None, None], "it was not late"

    rig.clock.step_to("2027-01-09T07:55+01:00")
    await rig.tick_until(lambda: rig.clock.now() == rig.clock.wall())
    await rig.jobs.pause("job", rig.owner)
    await rig.jobs.resume("job", rig.owner)
    await rig.add("last", at="2027-01-09T08:00:02", say="after")
    rig.clock.advance_to("2027-01-09T08:00+01:00")
    await rig.tick_until(lambda: "after" in rig.texts())
    assert [text for text in rig.texts() if "clock" not in text] == ["awake", "pills", "after"]


async def test_a_new_job_wakes_the_running_timer(rig):
    await rig.serve()
    await rig.add(at="2027-01-08T10:00Z", say="now")
    await until(rig.texts)


@pytest.mark.parametrize(
    "changes", [{"name": "new"}, {"schedule": {"kind": "cron", "expr": "0 9 * * *"}}]
)
async def test_an_edit_just_after_a_slot_does_not_lose_it(rig, changes):
    await rig.add(cron="0 12 * * *", say="hi")
    rig.clock.advance(3600.5)
    await rig.jobs.update("job", changes, rig.owner)
    await rig.advance(60)
    assert rig.texts() == ["hi"]


async def test_a_missed_reminder_comes_once_with_its_due_time(rig):
    await rig.add(at="2027-01-08T16:00", say="pills")
    await rig.advance(to="2027-01-08T16:40+01:00")
    assert (rig.texts(), rig.titles()) == (["pills"], ["Late: due at 16:00"])


async def test_an_outage_gives_each_job_one_run(rig):
    for number in range(12):
        await rig.add(f"job{number}", cron="*/10 * * * *", prompt="look")
    await rig.advance(hours=9)
    assert [(run.slots, run.status) for run in await rig.runs()] == [(54, "succeeded")] * 12


async def test_a_long_outage_is_counted_exactly(rig):
    await rig.add(cron="* * * * *", say="hi")
    await rig.advance(days=100)
    assert [run.slots for run in await rig.runs()] == [100 * 24 * 60]


async def test_a_job_that_skips_what_is_missed_runs_only_a_fresh_slot(rig):
    await rig.add(every=3600, missed="skip", say="hi")
    await rig.advance(hours=3, minutes=6)
    await rig.advance(hours=2, minutes=58)
    assert await slots(rig) == [
        ("08 13:00", 3, "skipped"),
        ("08 15:00", 2, "skipped"),
        ("08 16:00", 1, "succeeded"),
    ]
    assert rig.texts() == ["hi"]


@pytest.mark.parametrize(
    ("changes", "next_run_at"),
    [
        ({"schedule": {"kind": "one_shot", "at": "2027-01-08T17:00"}}, at("2027-01-08T16:00Z")),
        ({"enabled": False}, None),
    ],
)
async def test_an_edit_made_while_a_one_shot_runs_stands(rig, changes, next_run_at):
    await rig.add(in_="1m", prompt="work", delete_after_run=True)
    gate = rig.work.hold("job")
    await rig.start(60)
    await rig.jobs.update("job", changes, rig.owner)
    gate.set()
    await rig.settle()
    job = await rig.job()
    assert (job.next_run_at, job.has_ended, rig.texts()) == (next_run_at, False, ["work"])


async def test_delete_after_run_keeps_the_history(rig):
    await rig.add(in_="1m", say="hi", delete_after_run=True)
    await rig.advance(60)
    assert await rig.jobs.listing(rig.owner).count() == 0
    assert [run.summary for run in await rig.scheduler.runs.history(rig.owner, "job")] == ["hi"]


@pytest.mark.parametrize(
    ("mode", "second"), [("exclusive", "skipped"), ("concurrent", "succeeded")]
)
async def test_a_slot_that_finds_the_last_run_active(rig, mode, second):
    await rig.add(every=60, prompt="work", mode=mode)
    rig.work.hold("job")
    await rig.start(60)
    await rig.start(60)
    assert await rig.statuses() == ["running", second]


@pytest.mark.parametrize("limit", [{"max_runs": 3}, {"until": "2027-01-08T14:00"}])
async def test_a_limit_ends_a_job(rig, limit):
    await rig.add(every=3600, say="hi", **limit)
    for _ in range(5):
        await rig.advance(hours=1)
    assert len(rig.texts()) == 3
    assert (await rig.job()).has_ended


async def test_an_outage_counts_no_slot_after_until(rig):
    await rig.add(cron="0 9 * * *", until="2027-01-10", say="hi")
    await rig.advance(days=9)
    assert await slots(rig) == [("10 08:00", 2, "succeeded")]


async def test_a_check_that_finds_nothing_does_not_use_up_max_runs(rig):
    await rig.add(every=60, say="changed", check={"url": "https://example.com"}, max_runs=1)
    rig.work.plan("job", Result(seen="first look"), SkippedError("No change."))
    for _ in range(5):
        await rig.advance(60)
    assert await rig.statuses() == ["succeeded", "skipped", "succeeded"]
    assert rig.texts() == ["changed"]


async def test_a_paused_job_has_no_slots(rig):
    await rig.add(every=3600, say="hi")
    await rig.jobs.pause("job", rig.owner)
    await rig.advance(hours=5, minutes=30)
    await rig.jobs.resume("job", rig.owner)
    await rig.advance(minutes=30)
    assert await slots(rig) == [("08 16:00", 1, "succeeded")]


async def test_a_one_shot_that_passed_while_paused_asks_for_a_new_time(rig):
    await rig.add(at="2027-01-08T12:00", say="hi")
    await rig.jobs.pause("job", rig.owner)
    await rig.advance(hours=2)
    with pytest.raises(UserError, match="was due Fri 8 Jan 12:00, while it was paused"):
        await rig.jobs.resume("job", rig.owner)
    assert not (await rig.job()).enabled
    later = {"schedule": {"kind": "one_shot", "in": "1m"}, "enabled": True}
    await rig.jobs.update("job", later, rig.owner)
    await rig.advance(60)
    assert rig.texts() == ["hi"]
