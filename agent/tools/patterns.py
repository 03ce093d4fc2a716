"""Globs and regular expressions that a model wrote, which must not be able to hang the process."""

import math
import re
from collections.abc import Callable

from wakeful.core.errors import UserError

_LONGEST_PATTERN = 500
_LONGEST_LINE = 10_000
_MOST_REPEATS = 10_000
_MOST_GLOBS = 100
_SECONDS_A_LINE = 0.2


def glob_matcher(pattern: str) -> Callable[[str], bool]:
    """For relative paths. `*` stays within a folder and takes hidden files too."""
    from wcmatch import glob
    from wcmatch._wcparse import PatternLimitException  # It has no public name.

    if len(pattern) > _LONGEST_PATTERN:
        raise UserError("The pattern is too large. Use a simpler one.")
    flags = glob.GLOBSTAR | glob.BRACE | glob.DOTGLOB
    try:
        return glob.compile(pattern.removeprefix("./"), flags=flags, limit=_MOST_GLOBS).match
    except PatternLimitException:
        raise UserError(f"The braces make over {_MOST_GLOBS} patterns. Use fewer.") from None


def line_matcher(pattern: str) -> Callable[[str], bool]:
    import regex

    repeats = math.prod(max(int(n), 1) for n in re.findall(r"\{(\d+)", pattern[:_LONGEST_PATTERN]))
    if len(pattern) > _LONGEST_PATTERN or repeats > _MOST_REPEATS:
        raise UserError("The pattern is too large. Use a simpler one.")
    try:
        compiled = regex.compile(pattern, regex.IGNORECASE)
    except (regex.error, RecursionError) as error:
        raise UserError(f"The pattern is not a regular expression: {error}.") from None

    def matches(line: str) -> bool:
        try:
            return bool(
                compiled.search(line[:_LONGEST_LINE], timeout=_SECONDS_A_LINE, concurrent=True)
            )
        except TimeoutError:
            raise UserError("The pattern takes too long. Use a simpler one.") from None

    return matches
