"""Finds what a model told the person beside its tool calls, and leaves out its narration.

A model takes all that it writes as said, so it may give the answer beside a call and end with
"Noted." Narration is known by its wording in the common languages, and in others by its place:
beside a call that looks something up, and with no fact in it.
"""

import re
from collections.abc import Sequence

from wakeful.agent.conversation import silence
from wakeful.agent.reminders.promises import promises_in
from wakeful.agent.tables import Entry, Role

_RECORDING_TOOLS = frozenset(
    ("Remember", "Write", "Edit", "SendFile", "CronAdd", "CronUpdate", "ScheduleWakeup")
)
"""A model that calls only these has found out what it needed."""
_ASSENT = (
    r"ok(?:ay)?|sure|alright|all right|right|good|great|perfect|got it|of course|certainly|noted"
    r"|done|all done|saved|on it|will do|understood|no problem|hmm+|thanks"
)
_WORK = (
    r"check|look|search|fetch|read|get|grab|pull|find|run|try|start|begin|use|call|open|see"
    r"|take(?=\ (?:a\ (?:\w+\ )?look|care|a\ note))"
    r"|sav(?:e|(?=ing))|not(?:e|(?=ing))|writ(?:e|(?=ing))|updat(?:e|(?=ing))|creat(?:e|(?=ing))"
    r"|schedul(?:e|(?=ing))|remember|record|store|add|set|send|list|verify|review|gather|make|do"
)
_ONLY_ASSENT = re.compile(rf"(?:\W*(?:{_ASSENT})\b)*\W*", re.IGNORECASE)
_NARRATION = re.compile(
    rf"""\W*(?:(?:{_ASSENT}|now|first|next|then|so|and)\b\W*){{0,4}}(?:
        let(?:\ me(?!\ know)|['’]s\ (?:{_WORK}))\b
      | I(?:['’]ll|\ will|['’]m\ going\ to|\ am\ going\ to|\ need\ to|\ should|['’]m|\ am)
        \ (?:(?:now|also|first|just|quickly|go|go\ ahead\ and)\ )*(?:{_WORK})(?:\w?ing)?\b
      | (?!starting\ (?:to(?:day|morrow|night)|next|this|on|from|in|at|\w+day)\b)
        (?:{_WORK})\w?ing\b(?=.*(?:…|\.\.|:)$|\D*$)
        (?![^,]*,\ \w)(?!.*\b(?:is|are|was|will|would|costs?|takes|saves|shows|means|helps)\b)
      | (?:one|just\ a|give\ me\ a)\ (?:moment|sec|second|minute)\b | (?:hold|hang)\ on\b
      | (?:einen\ )?moment\b | lass\ mich\b | ich\ (?:schaue|sehe|prüfe|suche|notiere|merke)\b
      | un\ (?:momento?|instant|attimo)\b | déjame\b | voy\ a\b | je\ (?:vais|vérifie|regarde)\b
      | fammi\b | controllo\b | vou\b | deixa\ eu\b | сейчас\ (?:я\ )?(?:провер|посмотр|запиш)
      | 让我 | 我来
    )(?!.*:\ +\S)""",
    re.IGNORECASE | re.VERBOSE,
)
_SENTENCE = re.compile(r"[^\n]+?(?:(?<=[.!?…])(?=\s)|(?<=[。！？])|$)\s*|\s+", re.MULTILINE)
_FACT = re.compile(r"\d|https?://")
_LONGEST_NARRATION = 200
_REPEATED_SHARE = 0.8


def said_beside_calls(entries: Sequence[Entry], answer: str, *, attended: bool) -> list[str]:
    """What these entries say to the person that the answer does not repeat, in order."""
    asides: list[str] = []
    said_later = set(_words(answer))
    says_nothing = silence.is_silent(answer) or _ONLY_ASSENT.fullmatch(answer) is not None
    for entry in reversed(entries):
        calls = entry.details.tool_calls
        if entry.role != Role.ASSISTANT or not calls or silence.is_silent(entry.text):
            continue
        text = _without_narration(silence.without_markers(entry.text))
        is_at_work = any(call.name not in _RECORDING_TOOLS for call in calls)
        if is_at_work and not (attended or says_nothing or _outweighs(text, answer)):
            continue
        if _adds_to(said_later, text):
            asides.insert(0, text)
            said_later.update(_words(text))
    return asides


def _without_narration(text: str) -> str:
    return "".join(one for one in _SENTENCE.findall(text) if not _is_narration(one.strip())).strip()


def _is_narration(sentence: str) -> bool:
    """A promise counts too: if the call beside it succeeds, its receipt speaks for it."""
    if len(sentence) > _LONGEST_NARRATION or not _words(sentence):
        return False
    is_about_work = _ONLY_ASSENT.fullmatch(sentence) or _NARRATION.match(sentence)
    return bool(is_about_work or promises_in(sentence))


def _outweighs(text: str, answer: str) -> bool:
    """Whether it is the result, and not a note on the way to the result in the answer."""
    if _FACT.search(text) and not _FACT.search(answer):
        return len(text) > len(answer) // 2
    return len(text) > max(2 * len(answer), _LONGEST_NARRATION // 4)


def _adds_to(said: set[str], text: str) -> bool:
    words = _words(text)
    new = [word for word in words if word not in said]
    return any(map(_FACT.search, new)) or len(new) > len(words) * (1 - _REPEATED_SHARE)


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
