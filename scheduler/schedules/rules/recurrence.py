"""The wall-clock times of a rule, at a cost that does not grow with its age.

dateutil walks from the start on every call, and searches without end for a rule that never
fires. So it is asked only which days of one year match. Intervals and times are arithmetic.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import cached_property, lru_cache
from itertools import pairwise, product

from wakeful.scheduler.schedules.rules.parts import DayParts, Frequency, Rule
from wakeful.scheduler.schedules.wall_clock import DAY_SECS, SECOND, second_of_day

YEARS_SEARCHED = 100
_LAST_YEAR = 2999
_BEYOND_THE_LAST_YEAR = 10_000


class Recurrence:
    """Its times are naive. UNTIL is left to the caller, since it may be an instant."""

    def __init__(self, rule: Rule, start: datetime) -> None:
        self.rule = rule = rule.completed_from(start)
        self._start = start
        self._days = rule.days
        self._last_picks: dict[int, dict[date, list[int]]] = {}
        if rule.frequency == Frequency.MONTHLY:  # So that "the first Friday" is that of a month.
            self._days = rule.days._replace(months=rule.days.months or tuple(range(1, 13)))

    def next_after(self, wall: datetime) -> datetime | None:
        wall = max(wall, self._start - SECOND)
        for day, seconds in self._days_from(wall.date()):
            index = bisect_right(seconds, second_of_day(wall)) if day == wall.date() else 0
            if index < len(seconds):
                return _at(day, seconds[index])
        return None

    @cached_property
    def last(self) -> datetime | None:
        """Where COUNT ends it, if that is within the years searched."""
        if (left := self.rule.count) is None:
            return None
        for day, seconds in self._days_from(self._start.date()):
            is_first = day == self._start.date()
            passed = bisect_left(seconds, second_of_day(self._start)) if is_first else 0
            if passed + left <= len(seconds):
                return _at(day, seconds[passed + left - 1])
            left -= len(seconds) - passed
        return _at(date(min(self._start.year + YEARS_SEARCHED, _LAST_YEAR), 1, 1), 0)

    def seconds_on(self, day: date) -> Sequence[int]:
        """The seconds of a matching day at which it fires, in order."""
        rule = self.rule
        if rule.frequency < Frequency.DAILY:
            periods_a_day = DAY_SECS // rule.frequency
            first = second_of_day(self._start) // rule.frequency
            phase = (first - (day - self._start.date()).days * periods_a_day) % rule.interval
            return _seconds_in_phase(rule, phase) if phase < periods_a_day else ()
        if (self._period(day) - self._period(self._start.date())) % rule.interval:
            return ()
        if rule.positions and rule.frequency > Frequency.DAILY:
            return self._at_positions(day)
        return self._offsets

    def shortest_gap(self) -> timedelta:
        """A lower bound, which is exact unless days or hours are left out."""
        rule, offsets = self.rule, self._offsets or (0,)
        step = DAY_SECS if rule.frequency > Frequency.DAILY else rule.frequency * rule.interval
        between = (later - earlier for earlier, later in pairwise((*offsets, offsets[0] + step)))
        return timedelta(seconds=min(between))

    @cached_property
    def _offsets(self) -> Sequence[int]:
        return _offsets(self.rule)

    @cached_property
    def _positions(self) -> list[int]:
        most = len(self._offsets) * self.rule.frequency // DAY_SECS
        return [position for position in self.rule.positions if abs(position) <= most]

    def _days_from(self, first: date) -> Iterator[tuple[date, Sequence[int]]]:
        for year in range(first.year, min(first.year + YEARS_SEARCHED, _LAST_YEAR)):
            days = _days_of_year(self._days, year)
            for day in days[bisect_left(days, first) :]:
                if seconds := self.seconds_on(day):
                    yield day, seconds

    def _period(self, day: date) -> int:
        """Periods that follow one another have numbers that do."""
        match self.rule.frequency:
            case Frequency.YEARLY:
                return day.year
            case Frequency.MONTHLY:
                return day.year * 12 + day.month
            case Frequency.WEEKLY:
                return (day.toordinal() - 1 - self._days.week_start) // 7
        return day.toordinal()

    def _at_positions(self, day: date) -> Sequence[int]:
        """BYSETPOS counts through all the times of the day's week, month or year."""
        period = self._period(day)
        if period not in self._last_picks:
            self._last_picks = {period: self._picks(period, day)}
        return self._last_picks[period].get(day, ())

    def _picks(self, period: int, within: date) -> dict[date, list[int]]:
        days: list[date] = []
        for year in sorted({(within + timedelta(days=reach)).year for reach in (-6, 6)}):
            of_year = _days_of_year(self._days, year)
            first = bisect_left(of_year, period, key=self._period)
            days += of_year[first : bisect_right(of_year, period, first, key=self._period)]
        picks: dict[date, list[int]] = {}
        for index in _indexes(self._positions, len(days) * len(self._offsets)):
            day, time_of_day = divmod(index, len(self._offsets))
            picks.setdefault(days[day], []).append(self._offsets[time_of_day])
        return picks


@lru_cache(maxsize=4096)
def recurrence(rule: Rule, start: datetime) -> Recurrence:
    return Recurrence(rule, start)


@lru_cache(maxsize=4096)
def natural_start(rule: Rule, now: datetime) -> datetime:
    """Where a rule with no start of its own begins: its next match, with intervals aside."""
    hour = (now + SECOND).replace(minute=0, second=0, microsecond=0)
    return Recurrence(replace(rule, interval=1), hour).next_after(now) or hour


@lru_cache(maxsize=512)
def _days_of_year(parts: DayParts, year: int) -> list[date]:
    from dateutil import rrule

    # dateutil wants a day to be both one of the plain weekdays and one of the numbered ones.
    plain = [rrule.weekday(one.day) for one in parts.weekdays if not one.nth]
    numbered = [rrule.weekday(one.day, one.nth) for one in parts.weekdays if one.nth]
    days: set[date] = set()
    for weekdays in filter(None, (plain, numbered)) if parts.weekdays else [rrule.weekdays]:
        matches = rrule.rrule(
            rrule.YEARLY,
            dtstart=_at(date(year, 1, 1), 0),
            interval=_BEYOND_THE_LAST_YEAR,
            wkst=parts.week_start,
            bymonth=parts.months or None,
            byweekno=parts.weeks or None,
            byyearday=parts.year_days or None,
            bymonthday=parts.month_days or None,
            byweekday=weekdays,
        )
        days.update(match.date() for match in matches)
    return sorted(days)


@lru_cache(maxsize=64)
def _offsets(rule: Rule) -> Sequence[int]:
    """The seconds into its period, or into a day if that is shorter, at which a rule fires."""
    clocks = product(
        rule.hours if rule.frequency > Frequency.HOURLY else (0,),
        rule.minutes if rule.frequency > Frequency.MINUTELY else (0,),
        rule.seconds if rule.frequency > Frequency.SECONDLY else (0,),
    )
    offsets = [hour * 3600 + minute * 60 + second for hour, minute, second in clocks]
    if rule.positions and rule.frequency <= Frequency.DAILY:
        return [offsets[index] for index in _indexes(rule.positions, len(offsets))]
    return offsets


@lru_cache(maxsize=128)
def _seconds_in_phase(rule: Rule, phase: int) -> list[int]:
    """For a period under a day: the seconds of a day on which the first period is this one."""
    starts: Sequence[int] = range(phase * rule.frequency, DAY_SECS, rule.interval * rule.frequency)
    for unit, allowed in ((3600, rule.hours), (60, rule.minutes), (1, rule.seconds)):
        if allowed and unit >= rule.frequency:
            starts = [start for start in starts if start // unit % 60 in allowed]
    offsets = _offsets(rule)
    return [start + offset for start in starts for offset in offsets]


def _indexes(positions: Sequence[int], size: int) -> list[int]:
    within = (position for position in positions if abs(position) <= size)
    return sorted({position - 1 if position > 0 else size + position for position in within})


def _at(day: date, second: int) -> datetime:
    return datetime.combine(day, time.min) + timedelta(seconds=second)
