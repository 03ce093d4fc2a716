"""What is costly to parse or to search is refused, or is worked on away from the event loop."""

import json
import threading
import unicodedata
from contextlib import suppress

import pytest

from wakeful.agent.recall.terms import index_terms
from wakeful.agent.tools import patterns
from wakeful.agent.tools.arguments import MOST_VALUES, read_arguments
from wakeful.bot.outbound.markdown import MAX_SOURCE_CHARS
from wakeful.bot.outbound.split import render
from wakeful.core.errors import UserError
from wakeful.lifecycle.front_matter import MAX_VALUES, read_document
from wakeful.scheduler.events import service as events


def test_a_glob_on_which_re_would_backtrack_for_years_comes_to_an_end():
    matches = patterns.glob_matcher("*[ab]" * 30 + "[cd]")
    assert matches("a" * 200 + "c")
    with suppress(UserError):
        assert not matches("a" * 200)


@pytest.mark.parametrize("pattern", ["(a{9999}){9999}", "(?x)(a{ 9999}){9 9#\n99}"])
def test_a_pattern_that_would_be_vast_is_refused(pattern):
    with pytest.raises(UserError, match="too large"):
        patterns.line_matcher(pattern)


def test_a_search_of_many_lines_ends_at_its_deadline(monkeypatch):
    monkeypatch.setattr(patterns, "SEARCH_SECS", -1)
    with pytest.raises(UserError, match="took over"):
        patterns.line_matcher("a")("a")


def test_arguments_with_too_many_values_are_refused():
    schema = {"properties": {"list": {"type": "array", "items": {"type": "integer"}}}}
    assert read_arguments(json.dumps({"list": [1] * (MOST_VALUES - 1)}), schema)
    with pytest.raises(UserError, match="over 10,000 values"):
        read_arguments(json.dumps({"list": [1] * MOST_VALUES}), schema)


def test_front_matter_is_limited_by_its_values_and_not_by_the_commas_of_a_text():
    assert read_document(f"---\nsay: {'a, ' * MAX_VALUES}\n---\n").fields
    with pytest.raises(UserError, match="more than 5,000 values"):
        read_document(f"---\ndeliver: [{'1, ' * MAX_VALUES}]\n---\n")


def test_a_long_row_of_combining_marks_is_never_normalized_whole(monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata,
        "normalize",
        lambda form, text: lengths.append(len(text)) or normalize(form, text),
    )
    assert "word" in index_terms("a" + "\u0301\u0316" * 5000 + " word").split()
    assert max(lengths) < 1000


def test_markdown_past_the_limit_is_sent_whole_as_it_is():
    text = "**a** " * (MAX_SOURCE_CHARS // 6 + 1)
    assert "".join(chunk.text for chunk in render(text, markdown=True)) == text


async def test_a_large_payload_is_filtered_in_a_thread_and_a_vast_one_is_refused(app, monkeypatch):
    threads, passes = set(), events.passes

    def watched(*arguments):
        threads.add(threading.current_thread())
        return passes(*arguments)

    monkeypatch.setattr(events, "passes", watched)
    for name in ("7", "none"):
        schedule = {"kind": "event", "event_type": "push", "filters": {"ids": name}}
        await app.add(name, schedule=schedule, say=name)

    async def ingest(values):
        fields = {"event_id": str(values), "event_type": "push", "source": "test"}
        event = events.NewEvent.parse(fields | {"payload": {"ids": list(range(values))}})
        await app.scheduler.events.ingest(event)

    await ingest(1000)
    assert threading.current_thread() not in threads
    await app.settle()
    assert app.texts() == ["7"]
    with pytest.raises(UserError, match="more than 100,000 values"):
        await ingest(events.MAX_PAYLOAD_VALUES)
