"""Globs and regular expressions that a model wrote, which must not be able to hang the process."""

import math
import re
import time
from collections.abc import Callable

from wakeful.core.errors import UserError

_LONGEST_PATTERN = 500
_LONGEST_LINE = 10_000
_MOST_REPEATS = 10_000
_MOST_GLOBS = 100
_SECONDS_A_LINE = 0.2
SEARCH_SECS = 30
_TOO_LARGE = "The pattern is too large. Use a simpler one."


def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """For relative paths. `*` stays within a folder and takes hidden files too."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException  # It has no public name.

    if len(pattern) > _LONGEST_PATTERN:
        raise UserError(_TOO_LARGE)
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
    try:
        choices, _ = glob.translate(pattern.removeprefix("./"), flags=flags, limit=_MOST_GLOBS)
    except PatternLimitException:
        raise UserError(f"The braces make over {_MOST_GLOBS} patterns. Use fewer.") from None
    return _matcher("|".join(choices) or "(?!)", ignore_case=False)


def line_matcher(pattern: str) -> Callable[[str], bool]:
    # In verbose mode, spaces and comments may stand within a count.
    counts = re.findall(r"\{(\d+)", re.sub(r"#.*\n|\s", "", pattern[:_LONGEST_PATTERN]))
    written = re.findall(r"\{(\d+)", pattern[:_LONGEST_PATTERN])
    repeats = max(math.prod(max(int(n), 1) for n in found) for found in (counts, written))
    if len(pattern) > _LONGEST_PATTERN or repeats > _MOST_REPEATS:
        raise UserError(_TOO_LARGE)
    return _matcher(pattern, ignore_case=True)


def _matcher(pattern: str, *, ignore_case: bool) -> Callable[[str], bool]:
    """For one search, in a thread. A thread cannot be cancelled, so the search ends by itself.

    Unlike `re`, `regex` takes a timeout, and lets the event loop run meanwhile.
    """
    import regex

    try:
        compiled = regex.compile(pattern, regex.IGNORECASE if ignore_case else 0)
    except (regex.error, RecursionError, ValueError, OverflowError) as error:
        raise UserError(f"The pattern is not a regular expression: {error}.") from None
    deadline = time.monotonic() + SEARCH_SECS

    def matches(line: str) -> bool:
        if time.monotonic() > deadline:
            raise UserError(f"The search took over {SEARCH_SECS} s. Narrow it.")
        try:
            return bool(
                compiled.search(line[:_LONGEST_LINE], timeout=_SECONDS_A_LINE, concurrent=True)
            )
        except (TimeoutError, MemoryError):
            raise UserError("The pattern takes too long. Use a simpler one.") from None

    return matches
