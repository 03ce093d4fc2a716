import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from wakeful.core.errors import UserError
from wakeful.core.validation import StrictModel
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.one_shot import OneShotSchedule

at = datetime.fromisoformat
ROME = ZoneInfo("Europe/Rome")
NOW = at("2027-01-08T06:00Z")
HOUR_MS = 3_600_000


class Job(StrictModel):
    schedule: Schedule


def cron(expr):
    return CronSchedule(expr=expr)


@pytest.mark.parametrize(
    "written",
    [
        '{"kind":"cron","expr":"0 0 9 * * MON-FRI"}',
        '{"kind":"interval","every_ms":1000}',
        '{"kind":"one_shot","in":"30m"}',
        '{"kind":"one_shot","at":"2027-03-14T15:00:00Z"}',
        '{"kind":"event","event_type":"x","filters":{"a":[1]},"debounce_ms":5,"cooldown_ms":0}',
    ],
)
def test_a_schedule_reads_back_as_it_was_written(written):
    job = Job.parse({"schedule": written})
    assert job.schedule.model_dump_json() == written
    assert Job.parse(job.model_dump()) == job == Job(schedule=job.schedule)


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("0 9 * * *", "write an object such as"),
        ({"expr": "0 9 * * *"}, "'kind' is missing"),
        ({"kind": "oneshot"}, "Did you mean 'one_shot'"),
        ({"kind": "cron", "exp": "@daily"}, "Did you mean 'expr'"),
        ({"kind": "cron", "expr": "0 9 30 2 *"}, "expr: .* never fires"),
        ({"kind": "interval", "every_ms": 999}, "every_ms: .* 1000"),
        ({"kind": "interval", "every_ms": 10**30}, "every_ms: .* less than"),
        ({"kind": "one_shot"}, "exactly one"),
        ({"kind": "one_shot", "at": "9:00", "in": "1h"}, "exactly one"),
        ({"kind": "one_shot", "in": "soon"}, "in: 'soon' is not a duration"),
    ],
)
def test_a_bad_schedule_is_refused_with_the_cause(written, cause):
    with pytest.raises(UserError, match=cause):
        Job.parse({"schedule": written})


@pytest.mark.parametrize(
    ("schedule", "words"),
    [
        (cron("0 9 * * 1-5"), "every weekday at 09:00"),
        (cron("0 8,20 * * *"), "every day at 08:00 and 20:00"),
        (cron("30 19 * * 0,1,4"), "every Monday, Thursday and Sunday at 19:30"),
        (cron("0 9 2,L * *"), "on the 2nd and last day of every month at 09:00"),
        (cron("0 9 3 3 *"), "on the 3rd of March at 09:00"),
        (cron("0 9 * * 1#1,5L"), "on the first Monday and last Friday of every month at 09:00"),
        (cron("0 9 1-7 * 1"), "on the 1st to 7th of every month and also every Monday at 09:00"),
        (cron("20 * * * *"), "every hour at :20"),
        (cron("*/10 9-17 * * 1-5"), "every 10 minutes, between 09:00 and 17:59, every weekday"),
        (IntervalSchedule(every_ms=HOUR_MS), "every hour"),
        (IntervalSchedule(every_ms=2 * HOUR_MS), "every 2 hours"),
        (IntervalSchedule(every_ms=90_000), "every 1 minute 30 seconds"),
        (OneShotSchedule(at="2027-01-11T08:00Z"), "once, Mon 11 Jan 09:00"),
        (EventSchedule(event_type="deploy.done"), "on event deploy.done"),
    ],
)
def test_a_schedule_is_said_in_words(schedule, words):
    assert schedule.describe(ROME, NOW) == words


@pytest.mark.parametrize(
    ("expr", "advice"),
    [
        ("0 9 1-7 * MON", "either .* MON#1"),
        ("0 9 8-14 * FRI", "second Friday .* FRI#2"),
        ("*/45 * * * *", "starts again each hour"),
        ("0 9 31 * *", "without a 31st are skipped"),
    ],
)
def test_a_surprising_expression_comes_with_a_caution(expr, advice):
    assert re.search(advice, cron(expr).caution())


@pytest.mark.parametrize("expr", ["0 9 * * MON#1", "*/15 */6 * * *", "0 9 1 * ?"])
def test_a_plain_expression_has_no_caution(expr):
    assert cron(expr).caution() is None


@pytest.mark.parametrize(
    ("schedule", "gap", "uses_clock_time"),
    [
        (cron("0,50 * * * * *"), timedelta(seconds=10), False),
        (cron("0,30 0 9 1 1 *"), timedelta(seconds=30), True),
        (cron("0 1,23 * * *"), timedelta(hours=2), True),
        (cron("0 9 * * 1,4"), timedelta(days=3), True),
        (IntervalSchedule(every_ms=HOUR_MS), timedelta(hours=1), False),
        (OneShotSchedule(at="2027-03-14T15:00"), None, True),
        (OneShotSchedule(at=at("2027-03-14T15:00Z")), None, False),
        (OneShotSchedule(in_="1h"), None, False),
        (EventSchedule(event_type="x"), None, False),
    ],
)
def test_a_schedule_knows_its_pace_and_whether_the_zone_matters(schedule, gap, uses_clock_time):
    assert (schedule.shortest_gap(), schedule.uses_clock_time) == (gap, uses_clock_time)


def test_a_delay_is_real_time_across_a_clock_change():
    said = at("2027-03-28T01:00").replace(tzinfo=ROME)
    resolved = OneShotSchedule(in_="2 hours").resolved(ROME, said)
    assert resolved.at == "2027-03-28T02:00:00Z"
    assert resolved.describe(ROME, said) == "once, Sun 28 Mar 04:00"


def test_last_years_date_is_refused_with_todays():
    with pytest.raises(UserError, match="now Fri 2027-01-08 07:00"):
        OneShotSchedule(at="2026-01-09T09:00").resolved(ROME, NOW)


def test_a_one_shot_has_one_slot_and_an_event_none():
    once = OneShotSchedule(at="2027-01-09T09:00").trigger(ROME, NOW)
    assert upcoming(once, NOW, 3) == [at("2027-01-09T08:00Z")]
    assert upcoming(EventSchedule(event_type="x").trigger(ROME, NOW), NOW, 3) == []


@pytest.mark.parametrize(
    ("asked", "slot"),
    [("01:00", "12:00"), ("06:00", "12:00"), ("11:50", "12:00"), ("12:00", "18:00")],
)
def test_an_interval_keeps_to_its_anchor_whenever_it_is_asked(asked, slot):
    trigger = IntervalSchedule(every_ms=6 * HOUR_MS).trigger(ROME, NOW)
    assert trigger.next_after(at(f"2027-01-08T{asked}Z")) == at(f"2027-01-08T{slot}Z")


@pytest.mark.parametrize(
    ("schedule", "until", "count", "last"),
    [
        (IntervalSchedule(every_ms=1000), "2028-01-08T06:00:00.5", 31_536_001, "2028-01-08T06:00"),
        (cron("0 7 * * *"), "2027-01-08T06:00", 1, "2027-01-08T06:00"),
        (cron("0 7 * * *"), "2027-01-11T06:00", 4, "2027-01-11T06:00"),
        (cron("* * * * * *"), "2028-01-08T06:00:07.5", 31_536_008, "2028-01-08T06:00:07"),
        (cron("* * 7 * * 5"), "2028-01-12T00:00", 53 * 3600, "2028-01-07T06:59:59"),
        (OneShotSchedule(at="2027-01-08T06:00Z"), "2028-01-01T00:00", 1, "2027-01-08T06:00"),
    ],
)
def test_the_slots_of_an_outage_are_counted_and_the_last_is_exact(schedule, until, count, last):
    trigger = schedule.trigger(ROME, NOW - timedelta(seconds=1))
    assert count_slots(trigger, NOW, at(f"{until}Z")) == (count, at(f"{last}Z"))
