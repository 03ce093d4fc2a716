"""Turns a text into the terms that it is indexed by, and a question into those to look for.

Neither database's own tokenizer reads every script, so both index these terms as they are. Stored
entries keep theirs: a change to `index_terms` needs a migration that makes them anew.
"""

import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from itertools import islice

LONGEST_INDEXED = 100_000
_MOST_INDEXED_TERMS = 20_000  # With the next, within the megabyte that PostgreSQL takes.
_LONGEST_TERM = 12
_FOLDED_AT_ONCE = 256
_MOST_SOUGHT_TERMS = 48

# These scripts put no spaces between words, or join other words to their front. So each two or
# three letters in a row are a term.
_HAN = "\u3400-\u9fff\U00020000-\U000323af"
_IN_PAIRS = f"{_HAN}\u3005\u3041-\u30fa\u30fc\uac00-\ud7a3"  # With Kana and Hangul.
_IN_THREES = (
    "\u05d0-\u05ea\u0620-\u064a\u0671-\u06d3"  # Hebrew and Arabic
    "\u0e01-\u0fff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Tibetan, Burmese and Khmer
)
_INDIC = "\u0900-\u0963\u0966-\u0dff"  # `\w` leaves out their vowel signs.
_ACCENTS = "[\u0300-\u036f\u0591-\u05bd\u05bf-\u05c7\u0640\u064b-\u065f\u0670]"


def fold(text: str) -> str:
    """The same whatever its letter case, its accents and the width of its letters."""
    if text.isascii():
        return text.lower()
    # Normalizing a long row of combining marks takes quadratic time.
    starts = range(0, len(text), _FOLDED_AT_ONCE)
    return "".join(_fold_piece(text[start : start + _FOLDED_AT_ONCE]) for start in starts)


def _fold_piece(text: str) -> str:
    plain = re.sub(_ACCENTS, "", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain.replace("\N{LATIN SMALL LETTER DOTLESS I}", "i"))


def index_terms(text: str) -> str:
    """Each once, with spaces between them."""
    terms: dict[str, None] = {}
    for word, size in _words(text[:LONGEST_INDEXED]):
        terms.update(dict.fromkeys(_pieces(word, size) if size else [word[:_LONGEST_TERM]]))
    return " ".join(islice(terms, _MOST_INDEXED_TERMS))


def sought_terms(question: str) -> list[str]:
    """Each stands for every indexed term that begins with it."""
    terms: list[str] = []
    for word, size in _words(question):
        if size:
            terms += _pieces(word, size)[: max(len(word) - size + 1, 1)]
            terms += re.findall(f"[{_HAN}]", word)  # One of these can be a word.
        else:
            terms += [word[:_LONGEST_TERM], _stem(word)[:_LONGEST_TERM]]
    return sorted(dict.fromkeys(terms), key=len, reverse=True)[:_MOST_SOUGHT_TERMS]


def _stem(word: str) -> str:
    """Without what may be its ending, in any language."""
    if len(word) <= 3 or not word.isalpha():
        return word
    return word[:-1] if len(word) <= 5 else word[:-2]


def _pieces(word: str, size: int) -> list[str]:
    return [word[start : start + size] for start in range(len(word))]


def _words(text: str) -> Iterator[tuple[str, int]]:
    """Each with the size of its pieces, or 0 if it stays whole."""
    for pairs, threes, whole in dict.fromkeys(
        _word_pattern().findall(fold(text), 0, LONGEST_INDEXED)
    ):
        yield (pairs, 2) if pairs else (threes, 3) if threes else (whole, 0)


@cache
def _word_pattern() -> re.Pattern[str]:
    letter = rf"[^\W_{_IN_PAIRS}{_IN_THREES}]"
    return re.compile(rf"([{_IN_PAIRS}]+)|([{_IN_THREES}]+)|((?:{letter}+|[{_INDIC}]+)++)")
