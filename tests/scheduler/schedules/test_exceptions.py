"""Holidays, skips and moves, checked against doing each to a plain list of slots."""

import random
from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import holidays
import pytest

from tests.support.clock import at
from wakeful.core.errors import UserError
from wakeful.core.time.zones import instant_of
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.holidays import default_region, find_region
from wakeful.scheduler.schedules.overrides import Move, OverriddenTrigger, Overrides, Skip

PLACES = {
    "DE-BY": "Europe/Berlin",
    "US": "America/Chicago",
    "IL": "Asia/Jerusalem",
    "CN": "Asia/Shanghai",
    "AU-NSW": "Australia/Lord_Howe",
    "CU": "America/Havana",
    "EG": "Africa/Cairo",
}
SCHEDULES = (
    {"kind": "cron", "expr": "30 0,2,9 * * *"},
    {"kind": "cron", "expr": "0 9 1,25 * *"},
    {"kind": "rrule", "rule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO,FR;BYHOUR=19"},
    {"kind": "rrule", "rule": "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=1,-1;BYHOUR=8"},
    {"kind": "interval", "every_ms": 31 * 3_600_000},
)
SET_AT, START, END = at("2026-11-01T00:00Z"), at("2026-12-10T00:00Z"), at("2028-01-20T00:00Z")


def trigger_of(zone, **fields):
    spec = JobSpec.parse({"name": "job", "say": "hi", **fields})
    return spec.trigger(zone, spec.anchor(zone, SET_AT))


def listed(trigger, after, end):
    slots = []
    while (after := trigger.next_after(after)) and after <= end:
        slots.append(after)
    return slots


def landing(slot, how, calendar, zone):
    wall = slot.astimezone(zone)
    day = wall.date()
    if day not in calendar:
        return slot
    if how == "skip":
        return None
    while day in calendar or not calendar.is_working_day(day):
        day += timedelta(days=1 if how == "after" else -1)
    return instant_of(datetime.combine(day, wall.time().replace(fold=0)), zone)


def assert_gives(trigger, expected, dice):
    assert listed(trigger, START, END) == expected
    assert count_slots(trigger, expected[0], END) == (len(expected), expected[-1])
    for earlier, later in dice.sample(list(pairwise(expected)), 10):
        assert trigger.next_after(earlier + (later - earlier) * dice.random()) == later


@pytest.mark.parametrize("how", ["skip", "before", "after"])
@pytest.mark.parametrize("region", PLACES)
def test_holidays_skips_and_moves_give_each_slot_once(region, how):
    dice, zone = random.Random(region + how), ZoneInfo(PLACES[region])
    country, _, part = region.partition("-")
    calendar = holidays.country_holidays(country, subdiv=part or None)
    for schedule in dice.sample(SCHEDULES, 2):
        plain = listed(trigger_of(zone, schedule=schedule), SET_AT, END + timedelta(days=30))
        landed = {landing(slot, how, calendar, zone) for slot in plain} - {None}
        expected = sorted(slot for slot in landed if START < slot <= END)
        trigger = trigger_of(zone, schedule=schedule, holidays=how, region=region)
        assert_gives(trigger, expected, dice)

        chosen = dice.sample(expected[2:-4], 6)
        skips = [
            Skip(first=slot, last=slot + timedelta(hours=dice.choice([0, 12])))
            for slot in chosen[:3]
        ]
        moves = [
            Move(slot=slot, to=slot + timedelta(minutes=dice.randint(-3000, 3000) * 2 + 1))
            for slot in chosen[3:]
        ]
        moves = [move for move in moves if move.to > START]
        kept = {slot for slot in expected if not any(s.first <= slot <= s.last for s in skips)}
        expected = sorted(kept - {move.slot for move in moves} | {move.to for move in moves})
        overrides = Overrides(skips=tuple(skips), moves=tuple(moves))
        assert_gives(OverriddenTrigger(trigger, overrides), expected, dice)


def test_the_last_working_day_passes_over_a_holiday_and_its_weekend():
    rule = {"kind": "rrule", "rule": "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9"}
    trigger = trigger_of(ZoneInfo("UTC"), schedule=rule, holidays="before", region="US")
    # Monday 31 May is Memorial Day.
    assert upcoming(trigger, at("2027-05-01T00:00Z"), 2) == [
        at("2027-05-28T09:00Z"),
        at("2027-06-30T09:00Z"),
    ]


@pytest.mark.parametrize(
    ("text", "region"),
    [
        ("de-by", "DE-BY"),
        (" DE_BY ", "DE-BY"),
        ("Germany-Bayern", "DE-BY"),
        ("ita", "IT"),
        ("UK", "GB"),
        ("United States", "US"),
    ],
)
def test_a_region_is_read_as_people_write_it(text, region):
    assert find_region(text) == region


@pytest.mark.parametrize(
    ("text", "cause"), [("XX", "no holidays are known"), ("DE-XX", "DE-BY"), ("", "DE-BY")]
)
def test_an_unknown_region_is_refused(text, cause):
    with pytest.raises(UserError, match=cause):
        find_region(text)


def test_the_default_region_is_the_person_s_or_the_zone_s():
    zones = ("Europe/Rome", "Europe/Amsterdam", "Asia/Calcutta", "US/Eastern")
    assert [default_region(None, ZoneInfo(zone)) for zone in zones] == ["IT", "NL", "IN", "US"]
    assert default_region("DE-BY", ZoneInfo("Europe/Rome")) == "DE-BY"
    with pytest.raises(UserError, match="UTC is in no one country"):
        default_region(None, ZoneInfo("UTC"))
