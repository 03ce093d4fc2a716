"""Rules, checked against dateutil's own walk from the start."""

import random
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

import pytest
from dateutil.rrule import rrulestr

from tests.support.clock import at
from wakeful.core.errors import UserError
from wakeful.core.time.zones import instant_of
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.cron import CronTrigger
from wakeful.scheduler.schedules.rules.recurrence import Recurrence
from wakeful.scheduler.schedules.rules.schedule import RuleSchedule

ROME = ZoneInfo("Europe/Rome")
ZONES = ("Europe/Rome", "America/Havana", "Australia/Lord_Howe", "America/Nuuk", "Asia/Kathmandu")
NOW = at("2027-01-08T10:20:30Z")  # A Friday, 11:20 in Rome.
DAYS = ("MO", "TU", "WE", "TH", "FR", "SA", "SU")


def slots(rule, number=3, starts=None, now=NOW):
    schedule = RuleSchedule.parse({"rule": rule})
    anchor = schedule.counts_from(ROME, now, starts and at(starts).replace(tzinfo=ROME), None)
    times = upcoming(schedule.trigger(ROME, anchor), now, number)
    return [f"{time.astimezone(ROME):%Y-%m-%d %H:%M}" for time in times]


def any_rule(dice):
    """One that keeps firing, since dateutil searches without end for one that does not."""

    def some(values, most=3):
        return ",".join(map(str, dice.sample(list(values), dice.randint(1, most))))

    frequency = dice.choice(["MINUTELY", "HOURLY", "DAILY", "WEEKLY", "MONTHLY", "YEARLY"])
    interval = dice.choice([7, 13, 97] if frequency in ("MINUTELY", "HOURLY") else [1, 2, 3, 5])
    parts = {"FREQ": frequency, "INTERVAL": interval, "WKST": dice.choice(DAYS)}
    days = [{}, {"BYDAY": some(DAYS, 5)}]
    if frequency != "WEEKLY":
        days.append({"BYMONTHDAY": some([*range(-5, 0), *range(1, 29)])})
    if frequency in ("MONTHLY", "YEARLY"):
        days.append({"BYDAY": some(f"{n}{day}" for n in (-2, -1, 1, 2, 4) for day in DAYS)})
        days.append({"BYDAY": some(DAYS, 5), "BYSETPOS": some([-3, -1, 1, 2])})
    if frequency == "YEARLY":
        days.append({"BYWEEKNO": some([-1, 1, 9, 52]), "BYDAY": some(DAYS)})
        days.append({"BYYEARDAY": some([-1, 1, 60, 365])})
        days.append({"BYMONTH": some(range(1, 13)), "BYDAY": some(DAYS)})
    parts |= dice.choice(days)
    if frequency == "MINUTELY" and len(parts) > 3:
        parts["INTERVAL"] = 997  # Or dateutil would take seconds to get to a matching day.
    optional = {
        "BYHOUR": some([0, 1, 2, 3, 9, 23]),
        "BYMINUTE": some([0, 15, 30, 45]) if frequency != "MINUTELY" else None,
        "COUNT": dice.randint(1, 40),
    }
    parts |= {name: value for name, value in optional.items() if value and dice.random() < 0.5}
    return ";".join(f"{name}={value}" for name, value in parts.items())


@pytest.mark.parametrize("zone", [*map(ZoneInfo, ZONES)], ids=ZONES)
def test_no_slot_is_lost_or_given_twice_from_wherever_it_is_asked(zone):
    dice = random.Random(zone.key)
    for _ in range(60):
        rule = any_rule(dice)
        start = at("2027-03-05T12:00") + timedelta(
            days=dice.randint(0, 300), minutes=dice.randint(0, 600)
        )
        walls = list(islice(rrulestr(rule, dtstart=start), 15))
        expected = sorted({instant_of(wall, zone) for wall in walls})
        trigger = RuleSchedule(rule=rule).trigger(zone, instant_of(start, zone))
        assert upcoming(trigger, NOW, len(expected) or 1) == expected, (rule, start)
        if not expected:
            continue
        assert count_slots(trigger, expected[0], expected[-1]) == (len(expected), expected[-1]), (
            rule
        )
        for earlier, later in pairwise(expected):
            assert trigger.next_after(earlier + (later - earlier) * dice.random()) == later
        if len(walls) < 15:
            assert trigger.next_after(expected[-1]) is None


@pytest.mark.parametrize("zone", [*map(ZoneInfo, ZONES)], ids=ZONES)
def test_clock_changes_are_as_for_a_fixed_time_of_cron(zone):
    rule = RuleSchedule(rule="FREQ=DAILY;BYHOUR=0,1,2,23;BYMINUTE=15,45;BYSECOND=0")
    ours, crons = rule.trigger(zone, NOW), CronTrigger("15,45 0,1,2,23 * * *", zone)
    expected = upcoming(crons, NOW, 2900)
    assert upcoming(ours, NOW, 2900) == expected
    assert count_slots(ours, expected[0], expected[-1]) == (2900, expected[-1])


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19", ["2027-01-08 19:00", "2027-01-22 19:00"]),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=9", ["2027-01-15 09:00", "2027-01-29 09:00"]),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO;BYHOUR=9", ["2027-01-11 09:00", "2027-01-25 09:00"]),
        ("FREQ=DAILY;INTERVAL=3;BYHOUR=9", ["2027-01-09 09:00", "2027-01-12 09:00"]),
        ("FREQ=MONTHLY;INTERVAL=3;BYMONTHDAY=1", ["2027-02-01 11:00", "2027-05-01 11:00"]),
        ("FREQ=HOURLY;INTERVAL=5", ["2027-01-08 12:00", "2027-01-08 17:00"]),
        ("FREQ=MONTHLY;BYDAY=SU,1MO;BYHOUR=8;COUNT=1", ["2027-01-10 08:00"]),
        (" rrule:freq=daily; byhour=9; until=20270109;", ["2027-01-09 09:00"]),
        ("FREQ=DAILY;BYHOUR=9;UNTIL=20270110T075959Z", ["2027-01-09 09:00"]),
    ],
)
def test_a_rule_with_no_start_begins_at_its_next_match(rule, expected):
    assert slots(rule, 2) == expected


def test_a_position_in_a_week_counts_the_whole_week_also_over_new_year():
    rule = "FREQ=WEEKLY;BYDAY=MO,TH,FR,SA;BYSETPOS=3;BYHOUR=9"
    assert slots(rule, 2, "2027-12-21T00:00") == ["2027-12-24 09:00", "2027-12-31 09:00"]
    assert slots(rule.replace("=3", "=-1"), 1, "2027-12-28T00:00") == ["2028-01-01 09:00"]


@pytest.fixture
def days_looked_at(monkeypatch):
    days, seconds_on = [], Recurrence.seconds_on
    monkeypatch.setattr(Recurrence, "seconds_on", lambda *a: days.append(a[1]) or seconds_on(*a))
    return days


@pytest.mark.parametrize(
    "rule", ["FREQ=SECONDLY;INTERVAL=7", "FREQ=DAILY;INTERVAL=3", "FREQ=MONTHLY"]
)
def test_a_slot_is_no_more_work_after_ten_years(rule, days_looked_at):
    trigger = RuleSchedule(rule=rule).trigger(ROME, NOW)
    assert trigger.next_after(NOW + timedelta(days=3653))
    assert len(days_looked_at) <= 4


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=SECONDLY;BYSETPOS=2",
        "FREQ=SECONDLY;INTERVAL=2;BYSECOND=1",
        "FREQ=HOURLY;INTERVAL=24;BYHOUR=3",
        "FREQ=DAILY;INTERVAL=7;BYDAY=MO",
        "FREQ=WEEKLY;BYDAY=MO,TU;BYSETPOS=3",
    ],
)
def test_the_search_ends_for_a_rule_that_never_fires(rule, days_looked_at):
    assert slots(rule, starts="2027-01-08T12:00") == []
    assert len(days_looked_at) <= 100 * 366


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("", "FREQ is missing"),
        ("0 9 * * *", "NAME=VALUE"),
        ("FREQ=FORTNIGHTLY", "FREQ=FORTNIGHTLY is unknown"),
        ("FREQ=DAILY;BYHOURS=9", "Did you mean 'BYHOUR'"),
        ("FREQ=DAILY;BYHOUR=24", "BYHOUR takes 0 to 23"),
        ("FREQ=DAILY;BYHOUR=9;BYHOUR=10", "twice"),
        ("FREQ=DAILY;INTERVAL=0", "INTERVAL takes 1 to"),
        ("FREQ=DAILY;COUNT=10001", "COUNT takes 1 to 10,000"),
        ("FREQ=DAILY;COUNT=2;UNTIL=20280101", "not both"),
        ("FREQ=DAILY;UNTIL=20281301", "UNTIL is written like"),
        ("FREQ=MONTHLY;BYMONTHDAY=0", "from the end"),
        ("FREQ=MONTHLY;BYDAY=6FR", "five"),
        ("FREQ=WEEKLY;BYDAY=FRI", "no weekday"),
        ("FREQ=WEEKLY;BYDAY=2FR", "INTERVAL=2;BYDAY=FR"),
        ("FREQ=WEEKLY;BYMONTHDAY=1", "MONTHLY"),
        ("FREQ=MONTHLY;BYWEEKNO=1", "YEARLY"),
        ("DTSTART:20270101T090000\nRRULE:FREQ=DAILY", "`starts`"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(rule, cause):
    with pytest.raises(UserError, match=cause):
        RuleSchedule.parse({"rule": rule})


@pytest.mark.parametrize(
    ("rule", "words"),
    [
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19", "every other Friday at 19:00"),
        ("FREQ=WEEKLY;INTERVAL=8;BYHOUR=9", "every 8 weeks on Friday at 09:00"),
        ("FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=8,20", "every weekday at 08:00 and 20:00"),
        ("FREQ=DAILY;INTERVAL=3;BYHOUR=9;COUNT=5", "every 3 days at 09:00, 5 times in all"),
        (
            "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=17",
            "on the last weekday of every month at 17:00",
        ),
        ("FREQ=MONTHLY;BYDAY=2TU;BYHOUR=9", "on the second Tuesday of every month at 09:00"),
        (
            "FREQ=MONTHLY;BYMONTHDAY=1,-1;BYHOUR=9",
            "on the 1st and last day of every month at 09:00",
        ),
        (
            "FREQ=YEARLY;BYMONTH=3;BYMONTHDAY=14;BYHOUR=9",
            "every year on the 14th of March at 09:00",
        ),
        ("FREQ=MINUTELY;INTERVAL=20;BYHOUR=9,10", "every 20 minutes, from 09:00 to 10:59"),
    ],
)
def test_a_rule_is_said_in_words(rule, words):
    assert RuleSchedule(rule=rule).describe(ROME, NOW) == words


def test_any_rule_has_words_and_no_two_slots_are_closer_than_it_says():
    dice = random.Random(5545)
    for _ in range(200):
        schedule = RuleSchedule(rule=any_rule(dice))
        times = upcoming(schedule.trigger(ZoneInfo("UTC"), NOW), NOW, 8)
        gaps = [later - earlier for earlier, later in pairwise(times)]
        assert schedule.shortest_gap() <= min(gaps, default=timedelta.max), schedule.rule
        assert "every" in schedule.describe(ROME, datetime(2027, 1, 1, tzinfo=UTC))
