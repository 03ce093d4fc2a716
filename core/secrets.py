"""Keeps configured secrets out of whatever is logged, stored, sent or shown to a model."""

import re
from collections.abc import Iterable
from urllib.parse import quote

MASK = "[secret]"
# Masking a placeholder key such as "x" would ruin ordinary text.
_SHORTEST_SECRET = 8
_SHORTEST_PART = 4
_CUT = re.compile(r"(\n\[(?:…|\.{3}) [\d,]+ \w+ cut (?:…|\.{3})\]\n| \[\.{3} line cut\]|…)")
"""The notes that stand where Wakeful has shortened a text."""


class Secrets:
    def __init__(self) -> None:
        self._values: list[str] = []

    def add(self, values: Iterable[str]) -> None:
        """A secret that was replaced stays masked, since it may still be valid."""
        spellings = {
            spelling
            for value in values
            if len(value) >= _SHORTEST_SECRET
            for spelling in (value, quote(value, safe=""))
        }
        self._values = sorted({*self._values, *spellings}, key=len, reverse=True)

    def mask(self, text: str) -> str:
        for value in self._values:
            text = text.replace(value, MASK)
        if self._values and ("…" in text or "[... " in text):
            return self._mask_beside_cuts(text)
        return text

    def mask_unfinished(self, text: str) -> str:
        """For text that is still being written: an end that could become a secret is left off."""
        text = self.mask(text)
        starts = (n for one in self._values for n in range(1, len(one)) if text.endswith(one[:n]))
        return text[: len(text) - max(starts, default=0)]

    def _mask_beside_cuts(self, text: str) -> str:
        """Text may have been shortened before it was masked, in the middle of a secret."""
        parts = _CUT.split(text)
        for cut in range(1, len(parts), 2):
            before, after = parts[cut - 1], parts[cut + 1]
            if size := max(_start_at_end(value, before) for value in self._values):
                parts[cut - 1] = before[:-size] + MASK
            if size := max(_end_at_start(value, after) for value in self._values):
                parts[cut + 1] = MASK + after[size:]
        return "".join(parts)


def _start_at_end(secret: str, text: str) -> int:
    """How much of the secret's start the text ends in."""
    start = text.find(secret[:_SHORTEST_PART], max(len(text) - len(secret), 0))
    while start >= 0 and not secret.startswith(text[start:]):
        start = text.find(secret[:_SHORTEST_PART], start + 1)
    return len(text) - start if start >= 0 else 0


def _end_at_start(secret: str, text: str) -> int:
    return _start_at_end(secret[::-1], text[: len(secret)][::-1])
