"""Recognises an answer that means "send nothing", and takes the marker out of any other."""

import json
import re

# "No reply." and "Silent." may be news, so those words count only in capitals or in brackets.
_MARKER = (
    r"(?:(?i:HEARTBEAT(?:\\?_|-)?OK|NO\\?_REPLY)|HEARTBEAT OK|NO[ -]?REPLY|SILENT"
    r"|(?<=[\[<(])(?i:silent|silence|no[ -]?reply)(?= ?/?[\]>)]))"
)
_FRILL = r"(?:[\W_]|</?[a-z]{1,6}>){0,40}"
_WHOLE = re.compile(rf"(?:```[a-z]+\n)?{_FRILL}(?:(?:{_MARKER}|(?i:heartbeat ok)){_FRILL})+")
_DRESSED = rf"[*_`~\"'“(\[<]{{0,6}}{_MARKER}(?: ?/>)?[*_`~\"'”)\]>]{{0,6}}"
_REPEATED = rf"(?>{_DRESSED})(?> ?{_DRESSED}){{1,9}}"
_OWN_LINE = re.compile(rf"(```.*?(?:```|\Z))|^[ \t]*{_DRESSED}[.!]?[ \t]*(?:\n+|\Z)", re.M | re.S)
_OPENS = re.compile(rf"{_DRESSED}(?: ?(?:[.,!:—–]|- )\s*| (?=\()|(?<=\]) (?=[A-Z]))")
_AFTER_A_SENTENCE = r"(?:(?<=[.!?…。！？)\u2600-\U0001faff]) *| ?[—–] ?| - )"
_CLOSES = re.compile(rf"(?:{_AFTER_A_SENTENCE}{_DRESSED}|\s*{_REPEATED})[.!]?\Z")
_AS_A_VALUE = re.compile(rf":\s*{_DRESSED}[.!]?\Z")
_FENCED = re.compile(r"```[a-z]*+(.*)```", re.S)
_EXPLANATIONS = ("reason", "reasoning", "explanation", "why", "thought")
_EDGE = 150
_LONGEST_SILENCE = 1000

CHOOSE = (
    "Your answer mixes a silence word with other text. If there is nothing to tell, answer only "
    "NO_REPLY. Otherwise give the message alone."
)
UNSENT = (
    "What you wrote beside your tool calls has not been sent. If there is nothing to tell, answer "
    "only NO_REPLY. Otherwise give the whole message now."
)
EMPTY = "Your answer was empty. Give the message now."


def is_silent(answer: str) -> bool:
    text = answer.strip()
    if len(text) > _LONGEST_SILENCE:
        return False
    return not text or _WHOLE.fullmatch(text) is not None or _is_silent_json(text)


def is_unclear(answer: str) -> bool:
    """A marker stands beside other text, as a line or a sentence of its own."""
    text = answer.strip()
    is_mixed = without_markers(text) != text or _AS_A_VALUE.search(text[-_EDGE:]) is not None
    return is_mixed and not is_silent(text)


def without_markers(answer: str) -> str:
    """The message alone. A marker inside a sentence or in code is only mentioned, and stays."""
    text = _OWN_LINE.sub(lambda found: found[1] or "", answer).strip()
    while opening := _OPENS.match(text[:_EDGE]):
        text = text[opening.end() :]
    while closing := _CLOSES.search(text, max(len(text) - _EDGE, 0)):
        text = text[: closing.start()]
    return answer if text == answer.strip() else text


def may_be_meant(marker: str, question: str) -> bool:
    """Whether a marker may be the very answer: the person named it, or it is an everyday word."""
    word = marker.strip(" \n.!*`\"'").casefold()
    return word == "silent" or (bool(word) and word in question.casefold())


def _is_silent_json(text: str) -> bool:
    """Such as {"action": "NO_REPLY"}, with at most a reason beside it."""
    fenced = _FENCED.fullmatch(text)
    try:
        fields = json.loads(fenced[1] if fenced else text)
    except (ValueError, RecursionError):
        return False
    if not isinstance(fields, dict):
        return False
    said = [
        name if value is True else str(value)
        for name, value in fields.items()
        if value and name.lower() not in _EXPLANATIONS
    ]
    return bool(said) and all(_WHOLE.fullmatch(f"[{one}]") for one in said)
