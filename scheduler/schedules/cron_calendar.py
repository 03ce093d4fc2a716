"""Finds the wall-clock times that a cron expression matches. It knows nothing of zones."""

from copy import copy
from datetime import datetime, time, timedelta
from functools import lru_cache
from itertools import pairwise, product
from typing import TYPE_CHECKING

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.cron_fields import LAST, CronFields, read_fields

if TYPE_CHECKING:
    from croniter import croniter

_REFERENCE = datetime(2000, 1, 1)  # noqa: DTZ001
_DAYS_SAMPLED = 64


def check_expression(expr: str) -> None:
    """Refuse an expression that cannot be read, misleads or never fires."""
    fields = read_fields(expr)
    if fields.weekdays and any(1 <= day <= 28 for day in fields.days):
        return  # Every month has such a day, and it falls on each weekday in some year.
    if not _searches(expr):
        raise UserError(f"{expr!r} never fires: none of its months has such a day.")


def next_match(expr: str, wall: datetime) -> datetime | None:
    """The first matching naive time after this one."""
    return min(filter(None, (_search(each, wall) for each in _searches(expr))), default=None)


@lru_cache(maxsize=8)
def seconds_of_day(expr: str) -> list[int]:
    """The times that match on a matching day, in order."""
    fields = read_fields(expr)
    clocks = product(fields.hours, fields.minutes, fields.seconds)
    return [hour * 3600 + minute * 60 + second for hour, minute, second in clocks]


@lru_cache(maxsize=1024)
def shortest_gap(expr: str) -> timedelta:
    """The least wall-clock time between two matches."""
    seconds = seconds_of_day(expr)
    gaps = [min((b - a for a, b in pairwise(seconds)), default=float("inf"))]
    first_of_day = next_match(expr, _REFERENCE - timedelta(seconds=1))
    for _ in range(_DAYS_SAMPLED):
        if first_of_day is None:
            break
        last_of_day = datetime.combine(first_of_day, time()) + timedelta(seconds=seconds[-1])
        if first_of_day := next_match(expr, last_of_day):
            gaps.append((first_of_day - last_of_day).total_seconds())
    return timedelta(seconds=min(gaps))


@lru_cache(maxsize=1024)
def _searches(expr: str) -> tuple["croniter", ...]:
    """One search for each way in which a day can match, without those that never do."""
    from croniter import croniter

    fields = read_fields(expr)
    clock = " ".join(map(_listed, (fields.seconds, fields.minutes, fields.hours)))
    searches = (
        croniter(
            f"{clock} {days} {_listed(fields.months)} {weekdays}",
            _REFERENCE,
            day_or=False,
            second_at_beginning=True,
        )
        for days, weekdays in _day_rules(fields)
    )
    return tuple(search for search in searches if _search(search, _REFERENCE))


def _day_rules(fields: CronFields) -> list[tuple[str, str]]:
    # croniter cannot mix MON#1 with plain weekdays, nor take it as an alternative to a date.
    weekdays = [f"L{day}" if n == LAST else f"{day}#{n}" for day, n in set(fields.nth_weekdays)]
    if fields.weekdays:
        weekdays.append("*" if fields.any_weekday else _listed(fields.weekdays))
    days = "*" if fields.any_day else _listed(fields.days)
    if fields.either_day:
        return [(days, "*"), *(("*", weekday) for weekday in weekdays)]
    return [(days, weekday) for weekday in weekdays]


def _listed(values: tuple[int, ...]) -> str:
    return ",".join("L" if value == LAST else str(value) for value in values)


def _search(search: "croniter", wall: datetime) -> datetime | None:
    from croniter import CroniterBadDateError

    try:
        # A croniter moves as it searches, and the cached one is shared.
        return copy(search).get_next(datetime, start_time=wall.replace(microsecond=0))
    except CroniterBadDateError:
        return None
