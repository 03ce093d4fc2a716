"""Reads a cron expression into the values of its fields, and refuses one that misleads.

croniter searches the calendar, but its own reading is too lenient: it takes `*/90` as hourly,
`1-1` as every day and `R` as random. So it is only ever given plain lists.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

from wakeful.core.errors import UserError
from wakeful.core.time.moments import MONTHS, WEEKDAYS

MAX_EXPRESSION_LENGTH = 600
LAST = -1
CRON_WEEKDAYS = (WEEKDAYS[-1], *WEEKDAYS[:-1])

_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_TERM = re.compile(r"(?:\*|(?P<first>\w+)(?:-(?P<last>\w+))?)(?:/(?P<step>\d+))?", re.ASCII)
_NTH_WEEKDAY = re.compile(r"(\w+)#([1-5])|(\d|[a-z]{3})#?l|l(\d)")


@dataclass(frozen=True)
class _Field:
    name: str
    low: int
    high: int
    names: tuple[str, ...] = ()
    wraps_to_low: bool = False

    def values(self, terms: list[str]) -> tuple[int, ...]:
        return tuple(sorted({value for term in terms for value in self._expand(term)}))

    def number(self, word: str) -> int:
        for number, name in enumerate(self.names, self.low):
            if word in (name.lower(), name[:3].lower()):
                return number
        highest = self.high + self.wraps_to_low
        if word.isdecimal() and self.low <= int(word) <= highest:
            return int(word)
        if word in ("r", "h"):
            raise UserError(
                f"Random fields ({word.upper()}) are not supported. Pick a {self.name}."
            )
        names = f", or a name such as {self.names[1][:3].upper()}" if self.names else ""
        raise UserError(
            f"The {self.name} {word.upper()} is out of range. Use {self.low} to {highest}{names}."
        )

    def _expand(self, term: str) -> list[int]:
        match = _TERM.fullmatch(term)
        if match is None:
            raise UserError(f"{term!r} is not a {self.name}. Use forms like 5, 1-5, 1,3 or */2.")
        size = self.high - self.low + 1
        step = int(match["step"] or 1)
        if step == 0:
            raise UserError(f"The step in {term!r} must be at least 1.")
        if step > size:
            raise UserError(
                f"{term!r} does not repeat every {step}: a step cannot exceed its field, and the "
                f"{self.name} starts again after {size}. Use an interval instead."
            )
        first = self.number(match["first"]) if match["first"] else self.low
        if match["last"]:
            last = self.number(match["last"])
        else:
            last = first if match["first"] and not match["step"] else max(first, self.high)
        if last < first:
            last += size
        return [(value - self.low) % size + self.low for value in range(first, last + 1, step)]


_SECOND = _Field("second", 0, 59)
_MINUTE = _Field("minute", 0, 59)
_HOUR = _Field("hour", 0, 23)
_DAY = _Field("day of the month", 1, 31)
_MONTH = _Field("month", 1, 12, MONTHS)
_WEEKDAY = _Field("weekday", 0, 6, CRON_WEEKDAYS, wraps_to_low=True)


@dataclass(frozen=True)
class CronFields:
    texts: tuple[str, ...]  # always six, seconds first
    seconds: tuple[int, ...]
    minutes: tuple[int, ...]
    hours: tuple[int, ...]
    days: tuple[int, ...]  # may end with LAST
    months: tuple[int, ...]
    weekdays: tuple[int, ...]  # Sunday is 0
    nth_weekdays: tuple[tuple[int, int], ...]  # (weekday, 1 to 5 or LAST)

    @property
    def follows_real_time(self) -> bool:
        """Debian's test for a job that ignores clock changes."""
        return self.texts[1].startswith("*") or self.texts[2].startswith("*")

    @property
    def either_day(self) -> bool:
        """Debian's test for a job that needs only one of its two day fields to match."""
        return not (self.texts[3].startswith("*") or self.texts[5].startswith("*"))

    @property
    def any_day(self) -> bool:
        return len(set(self.days) - {LAST}) == 31

    @property
    def any_weekday(self) -> bool:
        return len(self.weekdays) == 7


@lru_cache(maxsize=1024)
def read_fields(expr: str) -> CronFields:
    texts = _split(expr)
    seconds, minutes, hours, days, months, weekdays = (text.split(",") for text in texts)
    nth = {term: match for term in weekdays if (match := _NTH_WEEKDAY.fullmatch(term))}
    last_day = (LAST,) if "l" in days else ()
    return CronFields(
        texts=texts,
        seconds=_SECOND.values(seconds),
        minutes=_MINUTE.values(minutes),
        hours=_HOUR.values(hours),
        days=_DAY.values([term for term in days if term != "l"]) + last_day,
        months=_MONTH.values(months),
        weekdays=_WEEKDAY.values([term for term in weekdays if term not in nth]),
        nth_weekdays=tuple(
            (_WEEKDAY.number(match[1] or match[3] or match[4]) % 7, int(match[2] or LAST))
            for match in nth.values()
        ),
    )


def _split(expr: str) -> tuple[str, ...]:
    if len(expr) > MAX_EXPRESSION_LENGTH:
        raise UserError(f"A cron expression has at most {MAX_EXPRESSION_LENGTH} characters.")
    expr = expr.strip().lower()
    if expr == "@reboot":
        raise UserError("@reboot is not a time. Put what should run at every start in BOOT.md.")
    if expr.startswith("@") and expr not in _NICKNAMES:
        raise UserError(f"Unknown cron nickname {expr!r}. Use one of: {', '.join(_NICKNAMES)}.")
    texts = ["*" if text == "?" else text for text in _NICKNAMES.get(expr, expr).split()]
    if len(texts) not in (5, 6):
        raise UserError(
            "A cron expression has five fields (minute hour day month weekday), or six with "
            f"seconds first, but {expr!r} has {len(texts)}."
        )
    return tuple(texts if len(texts) == 6 else ["0", *texts])
