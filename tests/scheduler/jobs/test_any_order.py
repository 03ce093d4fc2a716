"""Whatever is done to a job, in any order, it comes when it says, and never twice for one time."""

import random
from contextlib import suppress
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from wakeful.core.errors import UserError
from wakeful.scheduler.jobs.transfer import export_jobs, import_jobs
from wakeful.scheduler.views.text import next_times

ZONES = ("Europe/Rome", "America/New_York", "America/Los_Angeles", "Asia/Kolkata")
DAYS = ("today", "tomorrow", "monday", "thursday")
JOBS = {
    "cron": {"cron": "0 9,20 * * *", "say": "pills"},
    "rule": {"rule": "FREQ=DAILY;INTERVAL=2;BYHOUR=9", "say": "pills", "holidays": "before"},
    "early": {"cron": "0 9 * * *", "prompt": "briefing", "ready_by": True},
    "after_done": {"after_done": "1d", "say": "water"},
}


async def import_again(rig):
    exported = await export_jobs()
    await rig.jobs.remove("job", rig.owner)
    await import_jobs(rig.scheduler, exported)


async def do_something(rig, chance):
    slots, jobs, owner, day = rig.scheduler.slots, rig.jobs, rig.owner, chance.choice(DAYS)
    deeds = {
        "skip": lambda: slots.skip("job", owner, chance.choice([None, day])),
        "move": lambda: slots.move("job", owner, f"{day} {chance.randrange(10, 24)}:17"),
        "pause": lambda: jobs.pause("job", owner, day),
        "resume": lambda: jobs.resume("job", owner),
        "undo": lambda: jobs.undo_last("job", owner),
        "edit": lambda: jobs.update("job", {"max_retries": chance.randrange(50)}, owner),
        "trip": lambda: rig.scheduler.bulk.set_zone(owner.person, ZoneInfo(chance.choice(ZONES))),
        "import": lambda: import_again(rig),
    }
    with suppress(UserError):
        await deeds[chance.choice([*deeds, "trip"])]()
    await rig.settle()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("fields", JOBS.values(), ids=JOBS)
async def test_it_comes_when_it_says_and_once(rig, fields, seed):
    chance, came = random.Random(seed), []
    await rig.add(**fields)
    for _ in range(40):
        await do_something(rig, chance)
        job, end = await rig.job(), rig.clock.now() + timedelta(hours=chance.choice([0, 1, 5, 14]))
        for slot in next_times(job, 100, end):
            sent = len(rig.texts())
            await rig.advance(to=slot.isoformat())
            assert len(rig.texts()) == sent + 1
            came.append(f"{slot.astimezone(job.tz):%F %R}")
        sent = len(rig.texts())
        await rig.advance(to=end.isoformat())
        assert len(rig.texts()) == sent
    own_times = [time for time in came if not time.endswith(":17")]
    assert own_times == sorted(set(own_times))
