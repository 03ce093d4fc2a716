from datetime import timedelta

import pytest

from wakeful.core.errors import UserError
from wakeful.core.time.durations import describe_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "seconds", "words"),
    [
        ("90s", 90, "1 minute 30 seconds"),
        ("1h30m", 5400, "1 hour 30 minutes"),
        ("2d", 172_800, "2 days"),
        ("20 min", 1200, "20 minutes"),
        ("2 Hours and 5 mins", 7500, "2 hours 5 minutes"),
        ("1.5h", 5400, "1 hour 30 minutes"),
        ("1w", 604_800, "7 days"),
        ("1500ms", 1.5, "1.5 seconds"),
    ],
)
def test_a_duration_is_read_and_said_in_words_that_read_back(text, seconds, words):
    assert parse_duration(text) == parse_duration(words) == timedelta(seconds=seconds)
    assert describe_duration(timedelta(seconds=seconds)) == words


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        *((text, "not a duration") for text in ("", "30", "-5m", "1h30", "2 months", "1,5h")),
        ("1m" * 10_000, "not a duration"),
        ("0s", "more than zero"),
        ("99999999999999999999d", "too long"),
    ],
)
def test_a_bad_duration_is_refused_with_the_cause(text, cause):
    with pytest.raises(UserError, match=cause):
        parse_duration(text)
