"""Estimates how many tokens a text takes, and cuts one to a number of them.

Some servers cut a long prompt without a word, so the estimate errs on the high side. A digit or a
sign is often a token of its own: a table of figures takes three times as many as prose of its size.
"""

import json
from collections.abc import Iterable, Sequence
from string import ascii_lowercase

from wakeful.agent.llm.messages import Message, ToolSpec
from wakeful.core.text import cut_middle

LEAST_CUT_TOKENS = 50
"""A text that is cut keeps about this many, the note on the cut included."""

_PROSE = f"{ascii_lowercase} ".encode()
_NOT_ASCII = bytes(range(128, 256))
_TOKENS_A_PROSE_BYTE = 0.3
_TOKENS_A_NON_ASCII_BYTE = 0.6
_BYTES_A_SCHEMA_TOKEN = 3
_BYTES_A_THINKING_TOKEN = 4
_FRAME_TOKENS = 8
"""What a model's template puts around each message and each call."""


def tokens_of(text: str) -> int:
    content = text.encode(errors="replace")
    not_prose = content.translate(None, _PROSE)
    signs = len(not_prose.translate(None, _NOT_ASCII))
    prose, non_ascii = len(content) - len(not_prose), len(not_prose) - signs
    return signs + round(prose * _TOKENS_A_PROSE_BYTE + non_ascii * _TOKENS_A_NON_ASCII_BYTE)


def tokens_in(messages: Iterable[Message]) -> int:
    tokens = 0
    for message in messages:
        tokens += _FRAME_TOKENS + tokens_of(message.text)
        for call in message.tool_calls:
            tokens += 2 * _FRAME_TOKENS + tokens_of(call.arguments)
        if message.provider_data:
            tokens += len(json.dumps(message.provider_data)) // _BYTES_A_THINKING_TOKEN
    return tokens


def tokens_for(tools: Iterable[ToolSpec]) -> int:
    return sum(_FRAME_TOKENS + tool.size // _BYTES_A_SCHEMA_TOKEN for tool in tools)


def cut_to(text: str, tokens: int) -> str:
    """Keep the start and the end, with a note between them on how much is missing."""
    tokens = max(tokens, LEAST_CUT_TOKENS)
    cut, kept = text, len(text)
    while (size := tokens_of(cut)) > tokens and kept > 8:
        kept = max(kept * tokens // size * 19 // 20, 8)
        cut = cut_middle(text, kept)
    return cut


def cut_evenly(texts: Sequence[str], tokens: int) -> list[str]:
    """Fit them all in together. Short ones stay whole, and the long ones share what is left."""
    fitted, sizes = list(texts), [tokens_of(text) for text in texts]
    shortest_first = sorted(range(len(texts)), key=sizes.__getitem__)
    for done, index in enumerate(shortest_first):
        share = tokens // (len(texts) - done)
        if sizes[index] > share:
            fitted[index] = cut_to(texts[index], share)
        tokens -= min(sizes[index], share)
    return fitted
