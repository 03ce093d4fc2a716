"""Reads the answer to a question about a reminder, such as "18:00" after "06:00 or 18:00?"."""

import re
from collections.abc import Callable

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.grammar.phrases import find_phrases, is_only_time
from wakeful.scheduler.schedules.words.reader import Question, Reminder
from wakeful.scheduler.schedules.words.requests import without_request
from wakeful.scheduler.schedules.words.when import DAY

_DECLINES = re.compile(r"(?i)(?:no|nothing|never ?mind|cancel|forget it|ok|okay|thanks)\W*$|.*\?$")
_FILLERS = re.compile(
    r"(?i)^(?:(?:yes|yeah|no|ok|okay|oh|oops|sorry|actually|please|i meant?|make it)\b[ ,.!]*){1,4}"
)
_PICKS = {"first": 0, "earlier": 0, "former": 0, "second": 1, "later": 1, "latter": 1}
_PICKS_A_TIME = {"am": 0, "morning": 0, "pm": 1, "afternoon": 1, "evening": 1}
_LONGEST_TIME = 80


def complete(
    asked_about: str, answer: str, read: Callable[[str], Reminder | Question]
) -> str | None:
    """The whole request, or None if this may be no answer. It may still be unclear."""
    if _DECLINES.match(answer):
        return None
    request, bare = without_request(asked_about), without_request(answer).rstrip(".!")
    asked = read(request)
    choices = asked.choices if isinstance(asked, Question) else ()
    if when := _as_time(_FILLERS.sub("", bare), choices):
        both = f"{request} {when}"
        adds_to_it = not choices and isinstance(read(both), Reminder)
        return both if adds_to_it else f"{_without_overlap(request, when)} {when}"
    if isinstance(whole := read(answer), Reminder):
        is_retyped = _words(whole.text) <= _words(request) or _words(request) <= _words(answer)
        return answer if is_retyped else None
    is_the_text = _is_only_time(request) and not _opens_with_a_time(bare)
    return f"{request} {bare}" if is_the_text else None


def _as_time(answer: str, choices: tuple[str, ...]) -> str | None:
    """The answer as a time phrase, if that is all that it is."""
    word = re.sub(r"^(?:in )?the | one$", "", answer.lower())
    picks = _PICKS | (_PICKS_A_TIME if choices and ":" in choices[0] else {})
    if choices and word in picks:
        return choices[picks[word]]
    if re.fullmatch(r"\d\d?", answer):
        return f"at {answer}"
    return answer if _is_only_time(answer) else None


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w+", text.casefold()))


def _opens_with_a_time(text: str) -> bool:
    words = text.split()
    return any(_is_only_time(" ".join(words[:count])) for count in (2, 3))


def _is_only_time(text: str) -> bool:
    return len(text) <= _LONGEST_TIME and is_only_time(text)


def _without_overlap(request: str, answer: str) -> str:
    """The request without those time phrases that the answer gives anew."""
    try:
        given = {name for phrase in find_phrases(answer.lower()) for name in phrase.read().given}
        if given & DAY:
            given |= {*DAY, "shift", "delay"}
        for phrase in find_phrases(request.lower()):
            if phrase.read().given & given:
                exact = rf"(?i)(?<!\w){re.escape(phrase.match[0])}(?!\w)"
                request = re.sub(exact, "", request, count=1)
    except UserError:
        pass  # The reader raises it again, as its next question.
    return request
