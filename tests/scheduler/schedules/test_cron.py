from datetime import UTC, datetime, timedelta
from itertools import pairwise
from random import Random
from zoneinfo import ZoneInfo

import pytest
from cronsim import CronSim

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.base import upcoming
from wakeful.scheduler.schedules.cron import CronTrigger

at = datetime.fromisoformat
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.mark.parametrize(
    ("expr", "slots"),
    [
        ("45 6 * * mon-fri", "06-04 06:45, 06-07 06:45"),
        ("10 45 6 ? * TUE", "06-08 06:45:10, 06-15 06:45:10"),
        ("*/15 * * * * *", "06-03 12:00:15, 06-03 12:00:30"),
        ("5/25 */8 * * *", "06-03 16:05, 06-03 16:30, 06-03 16:55, 06-04 00:05"),
        ("0 7 * * 0", "06-06 07:00, 06-13 07:00"),
        ("0 7 * * 7", "06-06 07:00, 06-13 07:00"),
        ("0 7 * * SAT-SUN", "06-05 07:00, 06-06 07:00, 06-12 07:00"),
        ("0 7 * * 3-3", "06-09 07:00, 06-16 07:00"),
        ("0 23-1 * * *", "06-03 23:00, 06-04 00:00, 06-04 01:00, 06-04 23:00"),
        ("@monthly", "07-01 00:00, 08-01 00:00"),
        ("0 7 15,L jun,SEP *", "06-15 07:00, 06-30 07:00, 09-15 07:00"),
        ("0 7 * * WED#2", "06-09 07:00, 07-14 07:00"),
        ("0 7 * * 2L", "06-29 07:00, 07-27 07:00"),
        ("0 7 * * WED#2,FRI", "06-04 07:00, 06-09 07:00, 06-11 07:00, 06-18 07:00"),
        ("0 7 10 * SAT", "06-05 07:00, 06-10 07:00, 06-12 07:00"),
        ("0 7 10 * WED#2", "06-09 07:00, 06-10 07:00, 07-10 07:00"),
        ("0 7 31 6 SAT", "06-05 07:00, 06-12 07:00"),
        ("0 7 */2 * SAT", "06-05 07:00, 06-19 07:00, 07-03 07:00"),
    ],
)
def test_each_form_fires_when_it_says(expr, slots):
    expected = [at(f"2027-{slot}").replace(tzinfo=BERLIN) for slot in slots.split(", ")]
    found = upcoming(CronTrigger(expr, BERLIN), at("2027-06-03T12:00+02:00"), len(expected))
    assert found == expected
    assert {slot.tzinfo for slot in found} == {UTC}


@pytest.mark.parametrize(
    ("expr", "zone", "after", "slots"),
    [
        ("15 8 * * *", "Asia/Kolkata", "05-01T00:00", "05-01T02:45"),
        # A fixed time that is skipped fires once, at the end of the gap.
        ("10,40 2 * * *", "America/Chicago", "03-14T06:00", "03-14T08:00 03-15T07:10"),
        ("0 2,3 * * *", "America/Chicago", "03-14T06:00", "03-14T08:00 03-15T07:00"),
        ("30 0 * * *", "America/Havana", "03-13T12:00", "03-14T05:00 03-15T04:30"),
        # A fixed time that repeats fires at the first, also when asked from in between.
        ("15 1 * * *", "America/Chicago", "11-07T05:00", "11-07T06:15 11-08T07:15"),
        ("0 15 1 * * *", "America/Chicago", "11-07T05:00", "11-07T06:15 11-08T07:15"),
        ("15 1 * * *", "America/Chicago", "11-07T07:05", "11-08T07:15"),
        # A star in the minute or the hour follows real time.
        ("20 * * * *", "America/Chicago", "11-07T06:00", "11-07T06:20 11-07T07:20 11-07T08:20"),
        ("*/40 1 * * *", "America/Chicago", "11-07T06:30", "11-07T06:40 11-07T07:00 11-07T07:40"),
        ("*/30 2 * * *", "America/Chicago", "03-14T06:00", "03-15T07:00"),
    ],
)
def test_clock_changes_follow_debian_cron(expr, zone, after, slots):
    expected = [at(f"2027-{slot}Z") for slot in slots.split()]
    trigger = CronTrigger(expr, ZoneInfo(zone))
    assert upcoming(trigger, at(f"2027-{after}Z"), len(expected)) == expected


def test_a_leap_day_waits_for_a_leap_year():
    slot = CronTrigger("0 7 29 FEB *", BERLIN).next_after(at("2096-03-01T00:00Z"))
    assert slot == at("2104-02-29T06:00Z")


def test_a_fraction_of_a_second_does_not_skip_or_repeat_a_slot():
    trigger = CronTrigger("* * * * * *", BERLIN)
    assert trigger.next_after(at("2027-06-03T12:00:00.999999Z")) == at("2027-06-03T12:00:01Z")


def test_an_expression_that_only_matches_the_skipped_hour_has_no_slot():
    assert CronTrigger("* 2 * 3 0L", BERLIN).next_after(at("2027-01-01T00:00Z")) is None


@pytest.mark.parametrize(
    ("expr", "cause"),
    [
        ("0 7 31 JUN,NOV *", "never fires"),
        ("0 7 30-31 2 *", "never fires"),
        ("*/75 * * * *", "Use an interval"),
        ("0 */36 * * *", "Use an interval"),
        ("*/0 * * * *", "at least 1"),
        ("0 24 * * *", "hour 24 is out of range"),
        ("0 7 0 * *", "day of the month 0 is out of range"),
        ("0 7 * * MONDY", "a name such as MON"),
        ("0 7 * * 1#6", "not a weekday"),
        ("1,,2 * * * *", "not a minute"),
        ("7 * * *", "has 4"),
        ("0 0 7 * * * 2027", "has 7"),
        ("0 R * * *", "Random"),
        ("@reboot", "BOOT.md"),
        ("@often", "@hourly"),
        ("1," * 1000, "at most"),
    ],
)
def test_what_never_fires_or_misleads_is_refused_with_the_cause(expr, cause):
    with pytest.raises(UserError, match=cause):
        CronTrigger(expr, BERLIN)


CHANGING_ZONES = [
    *("Australia/Lord_Howe", "America/Santiago", "America/Havana", "Europe/Rome", "Europe/Dublin"),
    *("America/New_York", "America/St_Johns", "America/Nuuk", "Africa/Cairo", "Asia/Beirut"),
    *("Pacific/Chatham", "Antarctica/Troll", "Atlantic/Azores", "Australia/Adelaide"),
]
MINUTES = ["0", "30", "45", "15,50", "0-59/20", "*/15", "*/30"]
HOURS = ["*", "*/2", "0", "1", "2", "3", "23", "0-3", "1,2", "2,23"]
DAYS = ["* * *", "* * *", "* * *", "* * 0", "* * 5-6", "*/2 * *", "1-7 * 0", "*/2 * 0,6"]


def hours_of_clock_changes(zone):
    hours = (at("2027-01-01T00:00Z") + timedelta(hours=n) for n in range(365 * 24))
    offsets = ((hour, hour.astimezone(zone).utcoffset()) for hour in hours)
    return [hour for (_, before), (hour, after) in pairwise(offsets) if before != after]


def cronsim_slots(expr, zone, after, count):
    # cronsim answers with a past time when asked from inside a repeated hour, so start earlier.
    slots = []
    for local in CronSim(expr, (after - timedelta(hours=4)).astimezone(zone)):
        slot = local.astimezone(UTC)
        if slot > after and slot not in slots:
            slots.append(slot)
        if len(slots) == count:
            break
    return slots


def minutes_that_match(expr, zone, after, until):
    """Real time by its definition, over cronsim's reading of the fields.

    cronsim's own search goes astray where the change is at midnight or not on the hour.
    """
    sim = CronSim(expr, after)
    minutes = range(1, (until - after) // timedelta(minutes=1) + 1)
    clocks = ((after.replace(second=0) + timedelta(minutes=n)).astimezone(zone) for n in minutes)
    return [
        clock.astimezone(UTC)
        for clock in clocks
        if clock.minute in sim.minutes and clock.hour in sim.hours and sim.match_day(clock.date())
    ]


@pytest.mark.parametrize("name", CHANGING_ZONES)
def test_slots_around_clock_changes_agree_with_cronsim(name):
    zone, random = ZoneInfo(name), Random(name)
    changes = hours_of_clock_changes(zone)
    for _ in range(100):
        minute, hour, days = (random.choice(field) for field in (MINUTES, HOURS, DAYS))
        expr = f"{minute} {hour} {days}"
        after = random.choice(changes) + timedelta(seconds=random.randint(-4 * 3600, 2 * 3600))
        slots = upcoming(CronTrigger(expr, zone), after, 6)
        if "*" in minute + hour:
            until = after + timedelta(hours=6)
            expected = minutes_that_match(expr, zone, after, until)[:6]
            assert [slot for slot in slots if slot <= until] == expected, (expr, after)
        else:
            assert slots == cronsim_slots(expr, zone, after, 6), (expr, after)


def test_rare_days_agree_with_cronsim():
    random = Random(1)
    days = ["*", "L", "1,L", "29", "31", "*/10", "10-20/5", "1-31"]
    months = ["*", "1-3", "*/5", "FEB,DEC"]
    weekdays = ["*", "7", "0-6", "*/3", "1#1", "5#5", "0L", "1#2,5L", "2,4#3"]
    for _ in range(300):
        expr = "0 12 " + " ".join(random.choice(field) for field in (days, months, weekdays))
        after = at("2027-01-01T00:00Z") + timedelta(hours=random.randrange(20_000))
        slots = upcoming(CronTrigger(expr, BERLIN), after, 3)
        assert slots == cronsim_slots(expr, BERLIN, after, 3), (expr, after)
