"""Tells a job's name from the times that are typed after it.

A name has spaces, and may itself hold "to", "until" or a day. So the words are cut in every way
that they can be, and the names that exist decide between those readings.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wakeful.scheduler.jobs.spec import MAX_NAME_LENGTH, is_reserved

UNTIL = "until|till|til"
_QUOTES = "\"'“”‘’«»"
_LONGEST_COMMAND = 4 * MAX_NAME_LENGTH


class Reading(NamedTuple):
    name: str
    day: str | None = None
    end: str | None = None
    """What follows "to" or "until"."""


def cuts_at(text: str, word: str) -> Iterator[Reading]:
    """At each place where the word stands, the last first. `word` is a regular expression."""
    text = " ".join(text.split())
    if len(text) <= _LONGEST_COMMAND:
        for found in reversed(list(re.finditer(rf"(?i)(?:^| )(?:{word})(?= )", text))):
            yield Reading(text[: found.start()], end=text[found.end() + 1 :])


def with_days(reading: Reading) -> Iterator[Reading]:
    """The reading itself, and each in which the last words of its name are a day instead."""
    yield reading
    words = reading.name.split() if len(reading.name) <= _LONGEST_COMMAND else []
    for cut in range(len(words) - 1, 0, -1):
        day = re.sub(r"(?i)^(?:from|for) ", "", " ".join(words[cut:]))
        yield reading._replace(name=" ".join(words[:cut]), day=day)


def choose(
    readings: Sequence[Reading], names: Sequence[str], is_clear: Callable[[Reading], bool]
) -> list[Reading]:
    """The reading that is meant, with its job's name in full; several if as many jobs fit.

    `readings` have the longest name first, and one `is_clear` if its times can be read. Of whole
    names the longest wins. Of parts the shortest does, so "yoga monday" is a day of the job
    "yoga on monday and thursday".
    """
    found = [(one, fit) for one in readings if (fit := _fitting(one.name, names)).names]
    found = [(one, fit) for one, fit in found if is_clear(one)] or found
    whole = [(one, fit) for one, fit in found if fit.is_whole]
    single = [(one, fit) for one, fit in reversed(found) if len(fit.names) == 1]
    for reading, fit in whole or single or found:
        return [reading._replace(name=name) for name in fit.names]
    return []


class _Fit(NamedTuple):
    names: list[str]
    is_whole: bool


def _fitting(words: str, names: Iterable[str]) -> _Fit:
    """The names that are these words in any case, or else have a word that starts with them."""
    words = " ".join(words.split())
    typed = words.strip(_QUOTES).strip().casefold()
    if typed.isdigit():  # A number is an id.
        return _Fit([typed], is_whole=True)
    folded = {name: name.casefold().strip("_") for name in names} if typed else {}
    if words in folded:
        return _Fit([words], is_whole=True)
    if whole := [name for name, text in folded.items() if text == typed]:
        return _Fit(whole, is_whole=True)
    part = re.compile(rf"(?<![^\W_]){re.escape(typed)}")
    partly = [name for name, text in folded.items() if part.search(text) and not is_reserved(name)]
    return _Fit(partly, is_whole=False)
