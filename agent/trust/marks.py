"""Marks outside text for the model, takes it out again, and notices where it is repeated."""

import re

_OUTSIDE = re.compile(r"<untrusted>\n.*?(?:\n</untrusted>|\Z)", re.DOTALL)
NOT_SHOWN = "[Outside text, not shown again. Fetch or Recall it if needed.]"
_PHRASE_WORDS = 6


def untrusted(text: str, author: str | None = None) -> str:
    """The text cannot close the mark itself. Its author chose their name, so that is inside."""
    if author:
        text = f"From {author}:\n{text}"
    return f"<untrusted>\n{re.sub(r'(?i)<(?= *+/? *+untrusted)', '‹', text)}\n</untrusted>"


def without_outside_text(text: str) -> str:
    return _OUTSIDE.sub(NOT_SHOWN, text) if "<untrusted>" in text else text


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", text.casefold())


def repeats(text: str, source: str) -> bool:
    """Whether the two have a phrase in common."""
    return bool(source) and not _phrases(text).isdisjoint(_phrases(source))


def is_taken_from(text: str, source: str, *, rather_than: str) -> bool:
    """Whether most of its words are in the source, and not in the other text."""
    words = set(words_of(text))
    taken = words.intersection(words_of(source)).difference(words_of(rather_than))
    return len(taken) * 2 > len(words)


def _phrases(text: str) -> set[tuple[str, ...]]:
    words = words_of(text)
    return set(zip(*(words[start:] for start in range(_PHRASE_WORDS)), strict=False))
