"""A short, seeded run of what `python -m benchmarks.fuzz` does at length. It counts work."""

from functools import partial
from random import Random

import pytest

from tests.scheduler.schedules.words.work import work_of
from tests.support.fuzzing import PARSERS

LENGTH = 500
each_parser = pytest.mark.parametrize("parser", PARSERS.values(), ids=list(PARSERS))


@each_parser
def test_no_input_ends_in_a_traceback(parser):
    random = Random(1)
    for text in [*parser.samples, *(parser.mutated(random) for _ in range(300))]:
        parser.attempt(text)


@each_parser
def test_work_grows_no_faster_than_the_input(parser):
    random = Random(1)
    for _ in range(6):
        of_length = parser.stretched(random)
        parser.attempt(of_length(LENGTH))  # It compiles and imports what it needs.
        short, long = (work_of(partial(parser.attempt, of_length(n * LENGTH))) for n in (1, 4))
        assert long < 6 * short + 5000, of_length(20)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("front matter", "---\nsay: \ud800\n---\n"),
        ("rich messages", '{"type": "heading", "size": 999999999999, "text": "a"}'),
        ("rich messages", '{"cells": [[{"text": "a", "colspan": 999999999999}]]}'),
    ],
)
def test_what_the_fuzzer_has_found(name, text):
    PARSERS[name].attempt(text)


@pytest.mark.parametrize(
    ("name", "start", "piece", "end"),
    [
        ("written calls", "[TOOL_CALLS]Read", " ", "!"),
        ("written calls", "```", "a", "!"),
        ("tool arguments", '{"name": "a", "say": "b", "when": "', "\t", 'noon"}'),
        ("answers", "I'll remind you a", "?", "x"),
        ("answers", "a", "````NO_REPLY", " x"),
    ],
)
def test_a_long_row_is_passed_once(name, start, piece, end):
    parser = PARSERS[name]
    parser.attempt(start + piece + end)
    assert work_of(partial(parser.attempt, start + piece * (8000 // len(piece)) + end)) < 50_000
