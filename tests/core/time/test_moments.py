from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wakeful.core.errors import UserError
from wakeful.core.time.moments import (
    DailyWindow,
    describe_moment,
    has_offset,
    parse_moment,
    require_future,
)

at = datetime.fromisoformat
ROME = ZoneInfo("Europe/Rome")
NOW = at("2027-01-08T11:00+01:00")  # a Friday


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("2027-07-01T15:00", "2027-07-01T15:00+02:00"),
        ("2027-07-01", "2027-07-01T00:00+02:00"),
        ("2027/03/04 9:00", "2027-03-04T09:00+01:00"),
        ("18:30", "2027-01-08T18:30+01:00"),
        ("18.30", "2027-01-08T18:30+01:00"),
        ("9am", "2027-01-09T09:00+01:00"),
        ("tomorrow at noon", "2027-01-09T12:00+01:00"),
        ("today 8:00", "2027-01-08T08:00+01:00"),
        ("Friday 10:00", "2027-01-15T10:00+01:00"),
        ("March 3rd at 7.30pm", "2027-03-03T19:30+01:00"),
        ("2 Jan 9:00", "2028-01-02T09:00+01:00"),
        ("29 Feb 9:00", "2028-02-29T09:00+01:00"),
        ("25.12.2027 8:00", "2027-12-25T08:00+01:00"),
        ("12/25/2027 8:00", "2027-12-25T08:00+01:00"),
        ("Mon 11 Jan 09:00", "2027-01-11T09:00+01:00"),
        ("2027-03-28 02:30", "2027-03-28T03:00+02:00"),
        ("2027-10-31 02:30", "2027-10-31T02:30+02:00"),
    ],
)
def test_a_time_without_an_offset_is_in_the_zone(text, expected):
    moment = parse_moment(text, ROME, NOW)
    assert (moment, moment.tzinfo) == (at(expected), UTC)
    assert not has_offset(text)


@pytest.mark.parametrize(
    "text",
    [
        "2027-03-14T15:00:00Z",
        "2027-03-14t15:00z",
        "2027-03-14T10:00:00.000-05:00",
        "2027-03-14 17:00 UTC+2",
        "14 March 2027 3pm utc",
        "Sun, 14 Mar 2027 16:00:00 +0100",
    ],
)
def test_an_offset_wins_over_the_zone(text):
    assert parse_moment(text, ROME, NOW) == at("2027-03-14T15:00Z")
    assert has_offset(text)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("01/02/2027 9:00", "1 February or 2 January"),
        ("13/02/27 9:00", "year .* is unclear"),
        ("tomorrow at 9", "no time of day"),
        ("March 2027 9:00", "part of a date"),
        ("Tue 11 Jan 9:00", "it is Monday"),
        ("3pm IST", "several zones"),
        ("2027-02-30T09:00", "not a date"),
        ("soon", "not a date"),
        ("0001-01-01T00:00", "year"),
        ("9" * 1000, "too long"),
    ],
)
def test_an_unclear_time_is_refused_with_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_moment(text, ROME, NOW)


PIECES = "9 30 2027 99999999999 : . / - + T Z pm h march fri today UTC nan 1e9 ٣".split()  # noqa: SIM905


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from([*PIECES, " ", " "]), max_size=8).map("".join))
def test_any_text_gives_a_time_or_a_user_error(text):
    with suppress(UserError):
        assert parse_moment(text, ROME, NOW).tzinfo is UTC


@pytest.mark.parametrize(
    ("moment", "words"),
    [
        ("2027-01-11T08:00Z", "Mon 11 Jan 09:00"),
        ("2027-01-09T08:00:05Z", "Sat 9 Jan 09:00:05"),
        ("2027-12-31T23:30Z", "Sat 1 Jan 2028 00:30"),
    ],
)
def test_a_moment_is_described_in_local_time(moment, words):
    assert describe_moment(at(moment), ROME, NOW, exact=True) == words


def test_over_a_minute_past_is_refused_with_the_local_time():
    require_future(NOW - timedelta(seconds=60), ROME, NOW)
    with pytest.raises(UserError, match="It is now Fri 2027-01-08 11:00 in Europe/Rome"):
        require_future(NOW - timedelta(seconds=61), ROME, NOW)


@pytest.mark.parametrize(
    ("window", "hours"),
    [
        ("22:00-02:00", [0, 1, 22, 23]),
        ("8 - 10.30", [8, 9, 10]),
        ("21:00-24:00", [21, 22, 23]),
        ("00:00-24:00", list(range(24))),
    ],
)
def test_a_window_holds_its_start_but_not_its_end(window, hours):
    parsed = DailyWindow.parse(window)
    day = [at(f"2027-01-08T{hour:02}:00+01:00") for hour in range(24)]
    assert [moment.hour for moment in day if parsed.contains(moment, ROME)] == hours
    assert DailyWindow.parse(str(parsed)) == parsed


@pytest.mark.parametrize(
    ("moment", "end"),
    [
        ("2027-01-08T23:00+01:00", "2027-01-09T02:30+01:00"),
        ("2027-01-09T01:00+01:00", "2027-01-09T02:30+01:00"),
        ("2027-01-09T02:30+01:00", "2027-01-10T02:30+01:00"),
        ("2027-03-28T01:00+01:00", "2027-03-28T03:00+02:00"),
        ("2027-10-31T02:10+01:00", "2027-10-31T02:30+01:00"),
    ],
)
def test_a_window_ends_by_the_local_clock(moment, end):
    assert DailyWindow.parse("22:00-02:30").next_end(at(moment), ROME) == at(end)


@pytest.mark.parametrize("text", ["", "22:00", "25:00-07:00", "8:61-9:00", "08:00-08:00"])
def test_a_bad_window_is_refused_with_an_example(text):
    with pytest.raises(UserError, match=r"(?i)write .*\d\d:00-\d\d:00"):
        DailyWindow.parse(text)


def test_a_window_takes_am_and_pm_on_both_times():
    assert str(DailyWindow.parse("10pm-7am")) == "22:00-07:00"
    assert str(DailyWindow.parse("12:30 AM to 12 PM")) == "00:30-12:00"
    with pytest.raises(UserError, match="both times"):
        DailyWindow.parse("10-7am")
