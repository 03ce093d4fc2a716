"""What is read from the records: receipts, why, the agenda, exports; and how long they are kept."""

import json

import pytest

from tests.support.homes import OWNER
from wakeful.core.errors import PermanentError, TransientError, UserError
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.transfer import export_jobs, import_jobs
from wakeful.scheduler.tables import Delivery, Job, Run
from wakeful.scheduler.views.agenda import read_agenda
from wakeful.scheduler.views.why import explain

pytestmark = pytest.mark.both_databases
HERE = Destination(f"chat:{OWNER}")


async def test_a_receipt_says_what_was_stored_and_warns_of_either_day(rig):
    actor = rig.actor(origin=HERE)
    job = await rig.add(actor=actor, cron="0 9 1-7 * MON", prompt="plan the month")
    text, buttons = rig.scheduler.receipts.write(Change(job, "created"), actor)
    assert "(Europe/Rome)\nNext: Mon 11 Jan 09:00, Mon 18 Jan 09:00, Mon 25 Jan 09:00\n" in text
    assert "To: this chat" in text
    assert "MON#1" in text
    assert [button.label for button in buttons] == ["Undo"]


async def test_why_follows_a_run_from_retry_to_delivery(rig):
    async def why():
        return await explain(rig.scheduler, "job", rig.owner)

    await rig.add(cron="0 12 * * *", prompt="work")
    assert "It has had no run since it was made" in await why()
    assert "Wakeful is not running" in await why()
    rig.work.plan("job", TransientError("503."))
    rig.sends.plan(HERE, TransientError("502."))
    await rig.advance(hours=1)
    assert "queued. 503. Next try Fri 8 Jan 12:00:30." in await why()
    await rig.advance(30)
    assert "Not yet delivered to you. 502. Next try Fri 8 Jan 12:00:31." in await why()
    await rig.advance(days=3)
    await rig.jobs.remove("job", rig.owner)
    for words in ("it has been removed", "This covers 3 slots", "Delivered to you", "2 attempts"):
        assert words in await why()


async def test_the_agenda_lists_the_week_sums_up_what_is_frequent_and_gives_the_cost(rig):
    await rig.add("daily", cron="0 9 * * *", prompt="work")
    await rig.add("often", cron="* 9-16 * * MON-FRI", say="hi")
    await rig.add("twice", cron="0 8 * * *", say="hi", max_runs=2)
    await rig.add("paused", every=60, say="hi", enabled=False)
    await rig.scheduler.runs.start(await rig.job("daily"))
    await rig.settle()
    await rig.write("UPDATE runs SET cost_usd = 0.5")
    week = await read_agenda(rig.scheduler, rig.owner)
    counts = {one.job.name: one.count for one in week.prospects}
    assert counts == {"daily": 7, "often": 5 * 8 * 60, "twice": 2}
    assert [job.name for _, job in week.timeline()][:5] == [*["twice", "daily"] * 2, "daily"]
    assert week.cost_usd == 3.5
    assert (await read_agenda(rig.scheduler, rig.member)).prospects == []


async def test_exported_jobs_go_on_as_they_were(rig):
    await rig.add("interval", rig.member, every=2400, say="hi", max_runs=5)
    await rig.add("last slot", cron="30 12 * * *", until="2027-01-08", prompt="work")
    await rig.add("overdue", at="2027-01-08T12:30", say="hi")
    await rig.add("paused", every=2500, say="hi", until="2027-01-08T12:00", enabled=False)
    await rig.add("paused once", at="2027-01-08T11:30", say="hi", enabled=False)
    await rig.add("event", rig.actor(origin=HERE), on="deploy", command="ls")
    await rig.advance(hours=1)
    exported = json.loads(json.dumps(await export_jobs()))
    assert await import_jobs(rig.scheduler, exported) == 0
    await rig.write("DELETE FROM jobs")
    rig.clock.advance(hours=2)
    assert await import_jobs(rig.scheduler, exported) == 6
    assert await export_jobs() == exported
    await rig.settle()
    assert [(run.job_name, run.slots) for run in await rig.runs()][1:] == [
        *(("interval", 3), ("last slot", 1), ("overdue", 1))
    ]


async def test_a_listing_can_be_imported(rig):
    await rig.add(every=2400, say="hi")
    rig.clock.advance(100)
    listed = rig.scheduler.view_job(await rig.job())
    await rig.jobs.remove("job", rig.owner)
    await import_jobs(rig.scheduler, [listed])
    assert rig.scheduler.view_job(await rig.job()) | {"id": listed["id"]} == listed


async def test_an_import_is_all_or_nothing(rig):
    await rig.add("taken", every=60, say="hi")
    good = {"name": "good", "schedule": {"kind": "cron", "expr": "0 9 * * *"}, "say": "hi"}
    for bad, words in [
        (good | {"name": "bad", "promt": "x"}, "Job 2 .*Did you mean 'prompt'"),
        (good | {"name": "bad", "author": 6666}, "not allowed here"),
        (good | {"name": "bad", "anchor": "0001-01-01T00:00Z"}, "anchor"),
        (good | {"name": "taken"}, "a different job “taken”"),
        (good, "same name"),
        (7, "not a JSON object"),
    ]:
        with pytest.raises(UserError, match=words):
            await import_jobs(rig.scheduler, [good, bad])
    assert await Job.all().count() == 1


async def test_retention_keeps_what_is_undelivered_failed_or_still_to_come(rig):
    await rig.add("old", in_="1s", say="old")
    await rig.add("failed", in_="1s", prompt="work")
    await rig.add("waiting", rig.member, cron="1 0 11 8 1 *", say="waiting")
    rig.work.plan("failed", PermanentError("401."))
    rig.sends.plan("chat:1002", TransientError("502."))
    await rig.advance(1)
    for days, runs in ((89, 3), (2, 1)):
        rig.clock.advance(days=days)
        await rig.engine.retention.step()
        assert await Run.all().count() == runs
    assert [delivery.text for delivery in await Delivery.all()] == ["waiting"]
    assert sorted(job.name for job in await Job.all()) == ["failed", "waiting"]
