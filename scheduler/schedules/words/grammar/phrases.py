"""Finds the time phrases in a message."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from itertools import islice

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.grammar.moment_phrases import MOMENTS, Meaning
from wakeful.scheduler.schedules.words.grammar.repeat_phrases import REPEATS, WITH_A_REPEAT
from wakeful.scheduler.schedules.words.when import When

MAX_PHRASES = 24


@dataclass(frozen=True)
class Phrase:
    match: re.Match[str]
    meaning: Meaning

    def read(self) -> When:
        return self.meaning(self.match)

    @property
    def repeats(self) -> bool:
        with suppress(UserError):  # It is raised again if the phrase is used.
            return self.read().repeats
        return False


def find_phrases(words: str) -> list[Phrase]:
    """The time phrases of a lower-case message, in order and without overlap."""
    phrases = list(islice(_scan(words, with_a_repeat=False), MAX_PHRASES + 1))
    if any(phrase.repeats for phrase in phrases):
        phrases = list(islice(_scan(words, with_a_repeat=True), MAX_PHRASES + 1))
    if len(phrases) > MAX_PHRASES:
        raise UserError("That names too many times. Give one, and put your text in quotes.")
    return phrases


def is_only_time(text: str) -> bool:
    """Whether nothing but time phrases is there."""
    rest = text.lower()
    with suppress(UserError):
        for phrase in find_phrases(rest):
            rest = rest.replace(phrase.match[0], "", 1)
    return not rest.strip(" ,:-")


def _scan(words: str, *, with_a_repeat: bool) -> Iterator[Phrase]:
    """At each word the longest match wins, and of equally long ones the last in the tables."""
    position = 0
    for word in re.finditer(r"(?<![^\s(,;])(?<!\d,)[\w@]", words):
        if word.start() < position:
            continue
        found = [
            Phrase(match, meaning)
            for pattern, meaning in _compiled(with_a_repeat)
            if (match := pattern.match(words, word.start()))
        ]
        if found:
            phrase = max(reversed(found), key=lambda phrase: phrase.match.end())
            position = phrase.match.end()
            yield phrase


@cache
def _compiled(with_a_repeat: bool) -> list[tuple[re.Pattern[str], Meaning]]:
    word_end = r"(?![\w%@€$]|['’/-]\w|[:.,]\d)"
    table = MOMENTS | REPEATS | (WITH_A_REPEAT if with_a_repeat else {})
    return [(re.compile(f"(?:{form}){word_end}"), meaning) for form, meaning in table.items()]
