"""The rules that settle the time of day when a message leaves it open."""

import re
from datetime import time, timedelta

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.words.grammar.vocabulary import USUAL_HOURS
from wakeful.scheduler.schedules.words.when import ClockTime, EitherError, IncompleteError, When

DAY_STARTS = time(7)
_MOST_TIMES_A_DAY = 49

_POSSIBLE_HOURS = {
    "morning": range(12),
    "afternoon": range(12, 19),
    "evening": range(16, 24),
    "night": (*range(17, 24), *range(5)),
}
_EARLY_WORDS = re.compile(r"(?i)\b(?:wake|get up|alarm|breakfast|morning|flight|airport|sunrise)\b")
_LATE_WORDS = re.compile(
    r"(?i)\b(?:dinner|supper|bed|bedtime|sleep|evening|night|party|drinks|pub|movie|concert)\b"
)


def times_of_day(when: When, text: str, *, after: time | None = None) -> list[time]:
    """The times that are meant. With `after`, a bare hour is the next that the clock shows."""
    if when.clocks is None:
        return [_usual_time(when.day_part or "morning")]
    bare = [clock for clock in when.clocks if not clock.is_certain]
    if bare and any(clock.has_am_pm for clock in when.clocks):
        raise _morning_or_evening(bare[0])
    is_24_hour = any(clock.hour > 12 for clock in when.clocks)
    times = []
    for clock in when.clocks:
        hours = [clock.hour] if clock.is_certain or is_24_hour else _both_readings(clock)
        if when.day_part:
            hours = [hour for hour in hours if hour in _POSSIBLE_HOURS[_broadly(when.day_part)]]
        if not hours:
            raise _morning_or_evening(clock)
        hour = hours[0] if len(hours) == 1 else _bare_hour(clock, text, after)
        times.append(_time(hour, clock))
    if bare and times != sorted(set(times)):
        raise _morning_or_evening(bare[-1])
    return times


def times_at_any_hour(when: When, text: str) -> list[time]:
    """For someone whose clock is unknown, so that "at 9" may be the morning or the evening."""
    times = times_of_day(when, text)
    if when.clocks and times != times_of_day(when, text, after=time(11, 59)):
        raise _morning_or_evening(when.clocks[0])
    return times


def times_between(ends: tuple[ClockTime, ClockTime], interval: timedelta, text: str) -> list[time]:
    """Those of "every 2 hours from 9 to 5"."""
    first, last = (each.hour * 60 + each.minute for each in times_of_day(When(clocks=ends), text))
    step, seconds = divmod(interval, timedelta(minutes=1))
    if seconds or not 0 < step <= last - first < step * _MOST_TIMES_A_DAY:
        raise UserError(
            f"Keep within one day and to {_MOST_TIMES_A_DAY} times, "
            "like: every 2 hours from 9am to 5pm"
        )
    return [time(*divmod(minute, 60)) for minute in range(first, last + 1, step)]


def nearest_time(when: When, usual: time) -> time:
    """For a change to a usual time, so that "10" is the morning for something at 09:00."""
    match when.clocks:
        case [clock] if not (clock.is_certain or when.day_part):
            early, late = sorted(_time(hour, clock) for hour in _both_readings(clock))
            halfway = early.replace(hour=early.hour + 6)
            if usual == halfway:
                raise _morning_or_evening(clock)
            return early if usual < halfway else late
    only, *others = times_of_day(when, "")
    if others:
        raise UserError("That is more than one time. Give one, like: 10:30")
    return only


def _usual_time(day_part: str) -> time:
    if day_part not in USUAL_HOURS:
        raise UserError(f"What time is {day_part}? Add one, like: at 7:30")
    return time(USUAL_HOURS[day_part])


def _broadly(day_part: str) -> str:
    """Without "early" or "late"."""
    return day_part.split()[-1]


def _bare_hour(clock: ClockTime, text: str, after: time | None) -> int:
    early, late = _both_readings(clock)
    if after is None:
        hour = early if early >= DAY_STARTS.hour else late
        is_unclear = early == 6
    else:
        hour = late if _time(early, clock) <= after < _time(late, clock) else early
        # People who use the 24-hour clock write 9:15 for tomorrow morning.
        may_be_24_hour = clock.has_minutes and hour == late and early >= DAY_STARTS.hour
        is_unclear = hour < DAY_STARTS.hour or may_be_24_hour
    if is_unclear or (_LATE_WORDS if hour < 12 else _EARLY_WORDS).search(text):
        raise _morning_or_evening(clock)
    return hour


def _both_readings(clock: ClockTime) -> list[int]:
    return [clock.hour % 12, clock.hour % 12 + 12]


def _time(hour: int, clock: ClockTime) -> time:
    minutes = (hour * 60 + clock.minute - clock.minutes_before) % (24 * 60)
    return time(minutes // 60, minutes % 60, clock.second)


def _morning_or_evening(clock: ClockTime) -> UserError:
    early, late = sorted(_time(hour, clock) for hour in _both_readings(clock))
    return EitherError(f"{early:%H:%M}", f"{late:%H:%M}")


def is_after_midnight(when: When, clock: time) -> bool:
    """Whether the time belongs to the named day's night, and so to the next date."""
    is_midnight = clock == time() and not any(each.has_minutes for each in when.clocks or ())
    is_night = when.day_part is not None and _broadly(when.day_part) == "night"
    return is_midnight or (is_night and clock < DAY_STARTS)


def unclear_night(clock: time) -> UserError:
    return IncompleteError(
        "Is that the night before or the night after? Name the day on which the clock shows it, "
        f"like: saturday at {clock:%H:%M}"
    )
