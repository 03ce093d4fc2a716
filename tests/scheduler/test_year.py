"""A year of outages, edits and failures, checked against cronsim and plain arithmetic."""

import random
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import count, cycle, takewhile
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim
from dateutil.rrule import rrulestr

from tests.scheduler.schedules.test_exceptions import landing
from tests.support.clock import at
from tests.support.faults import sql
from wakeful.core.errors import TransientError
from wakeful.core.time.zones import instant_of
from wakeful.scheduler import queries
from wakeful.scheduler.schedules.base import count_slots
from wakeful.scheduler.schedules.cron import CronTrigger
from wakeful.scheduler.schedules.holidays import calendar_of
from wakeful.scheduler.tables import Delivery, Run

ZONES = ("Europe/Rome", "America/Chicago", "Australia/Sydney", "Asia/Kolkata", "America/Havana")
EXPRESSIONS = ("30 2 * * *", "15 0,1 * * *", "0 */5 * * *", "0 9 * * MON-FRI", "0 8 L * *")


def cron_slots(expr, zone, after, end):
    # cronsim may answer with a past time from inside a repeated hour, so it starts well before.
    times = CronSim(expr, (after - timedelta(days=1)).astimezone(ZoneInfo(zone)))
    slots = takewhile(lambda slot: slot <= end, (time.astimezone(UTC) for time in times))
    return [slot for slot in slots if slot > after]


@dataclass
class Oracle:
    """The slots that one job should have had, worked out at each edit for the time before it."""

    schedule: dict
    timezone: str
    anchor: datetime
    known_until: datetime
    enabled: bool = True
    slots: list = field(default_factory=list)

    def catch_up(self, now):
        since, self.known_until = self.known_until, now
        if self.enabled and "expr" in self.schedule:
            self.slots += cron_slots(self.schedule["expr"], self.timezone, since, now)
        elif self.enabled:
            step = timedelta(milliseconds=self.schedule["every_ms"])
            slots = takewhile(lambda slot: slot <= now, (self.anchor + step * n for n in count(1)))
            self.slots += [slot for slot in slots if slot > since]

    def edit(self, changes, now):
        self.catch_up(now)
        if changes.get("schedule", self.schedule) != self.schedule:
            self.anchor = now
        vars(self).update(changes)


def any_schedule(dice):
    if dice.random() < 0.3:
        return {"kind": "interval", "every_ms": dice.randint(7, 50) * 3_600_000}
    return {"kind": "cron", "expr": dice.choice(EXPRESSIONS)}


def any_edit(dice):
    return dice.choice(
        [
            {"schedule": any_schedule(dice)},
            {"timezone": dice.choice(ZONES)},
            {"enabled": dice.random() < 0.7},
        ]
    )


@pytest.mark.parametrize("settings", [{"scheduler": {"keep_runs_days": 30}}])
@pytest.mark.sqlite_only
async def test_every_slot_of_a_year_is_accounted_for_and_the_file_stops_growing(rig):
    dice, start, oracles, records, pages = random.Random(2027), rig.clock.now(), {}, {}, []
    await sql(rig.db, "PRAGMA synchronous = OFF")
    for number, zone in enumerate(ZONES * 2):
        name, schedule = f"job{number}", any_schedule(dice)
        body = {"say" if number % 2 else "prompt": "text " * 100}
        missed = "skip" if number % 3 == 0 else "once"
        await rig.add(name, schedule=schedule, timezone=zone, missed=missed, **body)
        oracles[name] = Oracle(schedule, zone, start, start)

    for month in range(1, 13):
        while rig.clock.now() < start + timedelta(days=30.5 * month):
            name, luck = dice.choice(list(oracles)), dice.random()
            if luck < 0.3:  # On time for the next slot.
                due = await rig.db.instant(queries.NEXT_DUE, given_up=[])
                rig.clock.advance((due - rig.clock.now()).total_seconds())
            else:
                rig.clock.advance(minutes=dice.randint(1, 20_000 if luck > 0.95 else 3000))
            if dice.random() < 0.2:
                changes = any_edit(dice)
                await rig.jobs.update(name, changes, rig.owner)
                oracles[name].edit(changes, rig.clock.now())
            if dice.random() < 0.1:
                rig.work.plan(name, TransientError("503."))
                rig.sends.plan("chat:1001", TransientError("502."))
            await rig.add(f"reminder {rig.clock.now()}", in_="1h", say="remember " * 50)
            await rig.settle()
        records |= {run.id: run for run in await Run.all()}
        await rig.engine.retention.step()
        pages.append((await sql(rig.db, "PRAGMA page_count"))[0]["page_count"])

    for name, oracle in oracles.items():
        oracle.catch_up(rig.clock.now())
        covered = 0
        for run in (run for _, run in sorted(records.items()) if run.job_name == name):
            covered += run.slots
            assert run.slot == oracle.slots[covered - 1]
            assert run.status == "succeeded" or run.reason
        assert covered == len(oracle.slots) > 50
    results = [sent.run_id for sent in rig.sent if sent.run_id]
    assert len(results) == len(set(results))
    unsent = {run.id for run in records.values() if run.status == "succeeded"} - set(results)
    assert len(unsent) == await Delivery.filter(status="pending").count()
    assert pages[-1] < pages[5] * 1.2


RULES = (
    "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR;BYHOUR=19",
    "FREQ=DAILY;INTERVAL=3;BYHOUR=2;BYMINUTE=30",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1,2,-1;BYHOUR=0",
    "FREQ=DAILY;BYHOUR=9,21",
    "FREQ=WEEKLY;BYDAY=MO,TH;BYHOUR=8",
)
REGIONS = ("IT", "US-IL", "AU-NSW", "IN", "CU")


async def test_a_year_of_rules_holidays_skips_moves_and_pauses_has_each_slot_once(rig):
    dice, start, coming = random.Random(5545), rig.clock.now(), {}
    end, slots = start + timedelta(days=365), rig.scheduler.slots
    for rule, zone, region, how in zip(RULES, ZONES, REGIONS, cycle(["before", "after", "skip"])):
        fields = {"timezone": zone, "holidays": how, "region": region, "starts": "2027-01-11"}
        await rig.add(rule, rule=rule, say="text", **fields)
        walls = rrulestr(rule, dtstart=at("2027-01-11")).between(at("2027-01-01"), at("2028-06-01"))
        plain = (instant_of(wall, ZoneInfo(zone)) for wall in walls)
        landed = {landing(slot, how, calendar_of(region), ZoneInfo(zone)) for slot in plain}
        coming[rule] = sorted(landed - {None})
    await rig.add("plants", after_done="100h", say="text")
    coming["plants"] = [start + timedelta(hours=100 * n) for n in range(1, 100)]
    skipped = dict.fromkeys(coming, 0)

    while (now := rig.clock.now()) < end:
        name, luck = dice.choice(RULES), dice.random()
        ahead = [slot for slot in coming[name] if slot > now]
        slot, is_paused = dice.choice(ahead[:4]), not (await rig.job(name)).enabled
        if luck < 0.15:
            coming[name].remove(slot)
            skipped[name] += 1
            await slots.skip(name, rig.owner, slot.isoformat())
        elif luck < 0.3 and not is_paused:
            to = now + timedelta(minutes=dice.randint(1, 9000), seconds=dice.randint(1, 59))
            coming[name] = sorted({*coming[name], to} - {slot})
            await slots.move(name, rig.owner, to.isoformat(), slot.isoformat())
        elif luck < 0.35 and not is_paused:
            until = now + timedelta(hours=dice.randint(1, 300))
            coming[name] = [one for one in coming[name] if not now < one < until]
            await rig.jobs.pause(name, rig.owner, until.isoformat())
        elif luck < 0.45:
            past = [one for one in coming["plants"] if one <= now]
            coming["plants"] = past + [now + timedelta(hours=100 * n) for n in range(1, 100)]
            await slots.done_now("plants", rig.owner)
        await rig.advance(minutes=dice.randint(1, 20_000 if dice.random() > 0.97 else 2500))

    for name, expected in coming.items():
        runs = await rig.runs(name)
        fired, covered = [run for run in runs if run.slot], 0
        for run in fired:
            covered += run.slots
            assert (run.slot, run.status) == (expected[covered - 1], "succeeded"), name
        assert covered == sum(slot <= rig.clock.now() for slot in expected) > 10
        assert len(runs) - len(fired) == skipped[name]


@pytest.mark.parametrize("zone", [*ZONES, "America/Nuuk"])
@pytest.mark.parametrize("expr", [*EXPRESSIONS, "*/20 0-3 * * *", "0,30 2,3,23 * * 6,0"])
def test_an_outage_over_clock_changes_is_counted_as_cronsim_would(expr, zone):
    end = at("2027-11-20T01:10Z")
    slots = cron_slots(expr, zone, at("2027-03-10T00:00Z"), end)
    assert count_slots(CronTrigger(expr, ZoneInfo(zone)), slots[0], end) == (len(slots), slots[-1])
