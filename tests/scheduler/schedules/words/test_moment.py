from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from wakeful.core.errors import UserError
from wakeful.scheduler.jobs.planning import pin_times
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.moment import read_end, read_moment, read_moved, read_start

ROME = ZoneInfo("Europe/Rome")
NOW = datetime.fromisoformat("2027-01-08T11:00+01:00")  # a Friday


def local(text):
    return datetime.fromisoformat(text).replace(tzinfo=ROME)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("next tuesday 18:00", "2027-01-12T18:00"),
        ("Next  Tuesday at 6pm.", "2027-01-12T18:00"),
        ("14 Mar 2028", "2028-03-14T09:00"),
        ("14.03.2028", "2028-03-14T09:00"),
        ("tomorrow at 9", "2027-01-09T09:00"),
        ("tonight", "2027-01-08T20:00"),
        ("in 2 hours", "2027-01-08T13:00"),
        ("3 days before 10 March at noon", "2027-03-07T12:00"),
        # Written out, these are taken as they stand.
        ("2027-07-01", "2027-07-01T00:00"),
        ("tomorrow 5:30", "2027-01-09T05:30"),
        ("today 8:00", "2027-01-08T08:00"),
        ("2h", "2027-01-09T02:00"),
    ],
)
def test_a_field_reads_the_words_of_a_reminder(text, expected):
    moment = read_moment(text, ROME, NOW)
    assert (moment, moment.tzinfo) == (local(expected), UTC)


@pytest.mark.parametrize(
    ("text", "day"),
    [
        *((text, "2028-03-14") for text in ("2028-03-14", "14 Mar 2028", "14.03.2028")),
        *(("today", "2027-01-08"), ("8 January", "2027-01-08"), ("friday", "2027-01-15")),
        *(("the 20th", "2027-01-20"), ("end of march", "2027-03-31")),
        ("in 2 months", "2027-03-08"),
    ],
)
def test_a_day_alone_is_the_whole_day(text, day):
    assert read_start(text, ROME, NOW) == local(day)
    assert read_end(text, ROME, NOW) == local(f"{day}T23:59:59")


def test_an_end_with_an_hour_is_that_hour():
    assert read_end("next tuesday 18:00", ROME, NOW) == local("2027-01-12T18:00")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("03.04.2028", "4 March 2028 or 3 April 2028"),
        ("01/02/2028 9:00", "2 January 2028 or 1 February 2028"),
        ("next sunday 18:00", "Sun 10 Jan or Sun 17 Jan"),
        ("tomorrow at 6", "06:00 or 18:00"),
        ("next tuesday 5:30", "05:30 or 17:30"),
        ("Tue 11 Jan 9:00", "Monday"),
        ("next tuesday 18:00 or so", "not a date"),
        ("next tuesday 18:00 EST", "not a date"),
        ("every friday", "repeats"),
        ("30m", "no time of day"),
        ("31 Feb 2028", "no such date"),
        ("in 999 years", "year must be"),
        ("tomorrow " * 50, "too long"),
    ],
)
@pytest.mark.parametrize("read", [read_moment, read_end])
def test_an_unclear_time_is_refused_with_its_readings_or_the_cause(read, text, cause):
    with pytest.raises(UserError, match=cause):
        read(text, ROME, NOW)


@pytest.mark.parametrize(
    ("slot", "text", "expected"),
    [
        ("01-11T09:00", "10", "01-11T10:00"),
        ("01-11T19:00", "10", "01-11T22:00"),
        ("01-11T19:00", "8:30", "01-11T20:30"),
        ("01-11T19:00", "08:30", "01-11T08:30"),
        ("01-11T09:00", "12", "01-11T12:00"),
        ("01-11T09:00", "7pm", "01-11T19:00"),
        ("01-11T09:00", "evening", "01-11T18:00"),
        ("01-11T07:15", "wednesday", "01-13T07:15"),
        ("01-11T00:00", "2027-01-20", "01-20T00:00"),
        ("01-11T07:15", "tuesday at 4pm", "01-12T16:00"),
    ],
)
def test_a_moved_slot_keeps_what_is_not_said(slot, text, expected):
    assert read_moved(text, ROME, NOW, local(f"2027-{slot}")) == local(f"2027-{expected}")


def test_a_move_that_is_as_far_either_way_names_both():
    with pytest.raises(UserError, match="03:00 or 15:00"):
        read_moved("3", ROME, NOW, local("2027-01-11T09:00"))


@pytest.mark.parametrize(("text", "depends"), [("in 2 hours", False), ("next tuesday", True)])
def test_a_delay_does_not_depend_on_the_zone(text, depends):
    assert OneShotSchedule(at=text).uses_clock_time is depends


@pytest.mark.parametrize(
    ("at", "until", "field"), [("soon", "friday", "schedule"), ("tonight", "1 Jan 2020", "until")]
)
def test_a_refused_time_names_its_field(at, until, field):
    schedule = {"kind": "one_shot", "at": at}
    spec = JobSpec.parse({"name": "a", "say": "a", "schedule": schedule, "until": until})
    with pytest.raises(UserError) as refusal:
        pin_times(spec, ROME, NOW)
    assert refusal.value.field == field
