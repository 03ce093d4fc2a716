"""Works out the timing of a reminder that repeats: its schedule, its start and its end."""

from dataclasses import replace
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from wakeful.core.errors import UserError
from wakeful.core.time.durations import describe_duration, in_ms
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.schedules.after_done import AfterDoneSchedule
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.holidays import calendar_of, default_region
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.kinds import Schedule
from wakeful.scheduler.schedules.words.hours import (
    is_after_midnight,
    times_between,
    times_of_day,
    unclear_night,
)
from wakeful.scheduler.schedules.words.once import coming_time, first_day, last_day, moved
from wakeful.scheduler.schedules.words.patterns import pattern_of
from wakeful.scheduler.schedules.words.timing import Timing
from wakeful.scheduler.schedules.words.when import (
    MIN_INTERVAL,
    TIME_OF_DAY,
    ClockTime,
    IncompleteError,
    Shift,
    Step,
    When,
    too_often,
)

# A longer one ends at a time, since its runs would take too long to count.
_LONGEST_COUNTED = timedelta(days=366)
_SHORTEST_MONTH = 28
_SECOND, _MINUTE, _HOUR = timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1)
_DAY, _WEEK = timedelta(days=1), timedelta(weeks=1)
_NAMES_DAYS = {"weekdays", "day", "month_days", "nth", "places", "month", "months"}


def repeat_timing(
    when: When, text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool
) -> Timing:
    if len(when.given & {"ends", "lasts", "max_runs"}) > 1:
        raise UserError("I see more than one end there. Give one, like: for 7 days")
    when = _with_working_days(_with_period(_with_own_time(when)), zone)
    repeat = replace(when, starts=None, ends=None, lasts=None, max_runs=None, holidays=None)
    start = _start(when.starts, text, zone, now) if when.starts else None
    if start and start < now - _DAY and (when.lasts or when.max_runs):
        raise UserError("That has begun already. Give its last day, like: until 3 March")
    if repeat.after_done:
        timing = _after_done(repeat, repeat.after_done, start, text, zone, now)
    elif repeat.interval and not repeat.hours_between:
        timing = _interval(repeat, when.starts, start, zone, now)
    elif start is None and repeat.step and _counts_from_now(repeat):
        timing = _from_now(repeat, repeat.step, text, zone, now, zone_is_known=zone_is_known)
    else:
        if start and when.starts and not when.starts.names_no_day:
            repeat = _with_days_of(repeat, wall_time(start, zone).date())
        timing = _starting(_by_the_clock(repeat, text), start, zone, now)
    return _with_end(replace(timing, holidays=when.holidays), when, text, zone, now)


def _with_own_time(when: When) -> When:
    """In "every day starting monday at 9", the hour is that of every day."""
    if when.is_elapsed_time or when.clocks or when.day_part:
        return when
    for name, bound in (("starts", when.starts), ("ends", when.ends)):
        if bound and (bound.clocks or bound.day_part):
            day = replace(bound, clocks=None, day_part=None)
            timed = replace(when, clocks=bound.clocks, day_part=bound.day_part)
            if name == "starts":
                return replace(timed, starts=day if day.given else None)
            return replace(timed, ends=day)
    return when


def _with_period(when: When) -> When:
    if when.step is None:
        return when
    stepped = replace(when, period=when.period or when.step.period)
    if stepped.period != when.step.period:
        raise UserError("I see two repeats there. Give one, like: every 2 weeks on friday")
    return stepped if when.step.size > 1 else replace(stepped, step=None)


def _with_working_days(when: When, zone: ZoneInfo) -> When:
    """They are the country's weekdays, without its public holidays."""
    if not (when.working_days or when.holidays):
        return when
    try:
        weekend = calendar_of(default_region(None, zone)).weekend
    except UserError:
        raise IncompleteError(
            "Whose public holidays? Set your city with /timezone, then ask again. "
            "For Monday to Friday, say: weekday"
        ) from None
    if not when.working_days:
        return when
    if when.places not in (None, (1,), (LAST,)):
        raise UserError("I can find the first or the last working day. For another, say: weekday")
    days = When(
        weekdays=tuple(day for day in range(7) if day not in weekend),
        holidays="skip" if not when.places else "before" if when.places == (LAST,) else "after",
    )
    return replace(when, working_days=None).joined(days)


def _start(bound: When, text: str, zone: ZoneInfo, now: datetime) -> datetime:
    _require_day_or_clock(bound)
    if bound.delay and bound.delay % _DAY:
        bound.require_only("delay")
        return now + bound.delay
    if bound.clocks:
        return instant_of(coming_time(bound, text, zone, now), zone)
    return instant_of(datetime.combine(first_day(bound, wall_time(now, zone)), time.min), zone)


def _require_day_or_clock(bound: When) -> None:
    if not bound.given or (bound.day_part and not bound.clocks):
        raise UserError("From or until when? Say it like: every day at 8 until 3 March")


def _after_done(
    repeat: When, every: timedelta, start: datetime | None, text: str, zone: ZoneInfo, now: datetime
) -> Timing:
    if every < MIN_INTERVAL:
        raise too_often()
    schedule = AfterDoneSchedule(every=describe_duration(every))
    repeat.require_only("after_done", *(TIME_OF_DAY if schedule.uses_clock_time else ()))
    if schedule.uses_clock_time and (start or repeat.given & TIME_OF_DAY):
        clock, *others = times_of_day(repeat, text)
        if others:
            raise UserError("Give one time of day, like: 3 days after I last did it, at 9")
        day = wall_time(start, zone) if start else wall_time(now, zone) + every
        start = instant_of(datetime.combine(day, clock), zone)
    return Timing(schedule=schedule, starts=start)


def _interval(
    repeat: When, bound: When | None, start: datetime | None, zone: ZoneInfo, now: datetime
) -> Timing:
    every = repeat.interval or timedelta()
    if every < MIN_INTERVAL:
        raise too_often()
    if repeat.given != {"interval"}:
        raise UserError(
            "An interval counts from now, so it can't have a day or a time as well. Say it like: "
            "every 8 hours starting at 2pm, or every 2 hours from 9 to 5 on weekdays"
        )
    schedule = IntervalSchedule(every_ms=in_ms(every))
    if not (start and bound) or start <= now:
        return Timing(schedule=schedule)
    if not bound.clocks and not (bound.delay and bound.delay % _DAY):
        raise UserError("From what time? Say it like: every 2 hours starting tomorrow at 8am")
    if not bound.clocks or every % _HOUR or _DAY % every:
        return Timing(schedule=schedule, starts=start)
    first, hours = wall_time(start, zone), every // _HOUR
    times = [time(hour, first.minute) for hour in range(first.hour % hours, 24, hours)]
    return _starting(pattern_of(When(period="day"), times), start, zone, now)


def _counts_from_now(repeat: When) -> bool:
    """It does if it names no day. But "every 3 days at 9" starts at the next 09:00."""
    rest = repeat.given - {"period", "step"}
    return not rest or (rest <= TIME_OF_DAY and repeat.period != "day")


def _from_now(
    repeat: When, step: Step, text: str, zone: ZoneInfo, now: datetime, *, zone_is_known: bool
) -> Timing:
    """The first time is one step away, as "in 3 days" or "in 3 months" would be."""
    wall = wall_time(now, zone)
    if step.shift.days and not repeat.given & TIME_OF_DAY:
        if not zone_is_known:  # Nor is the time of day, then.
            return _interval(When(interval=step.shift.days * _DAY), None, None, zone, now)
        repeat = replace(
            repeat, clocks=(ClockTime(wall.hour, wall.minute, True, has_minutes=True),)
        )
    schedule = _by_the_clock(_with_days_of(repeat, wall.date()), text)
    start = instant_of(datetime.combine(moved(wall.date(), step.shift), time.min), zone)
    return _starting(schedule, start, zone, now)


def _with_days_of(repeat: When, first: date) -> When:
    """A repeat that names no day takes that of its first time, if each month has it."""
    if repeat.given & _NAMES_DAYS or repeat.period in ("day", None):
        return repeat
    if repeat.period == "week":
        return replace(repeat, weekdays=(first.weekday(),))
    if repeat.period == "year":
        return replace(repeat, day=first.day, month=first.month)
    return replace(repeat, day=first.day) if first.day <= _SHORTEST_MONTH else repeat


def _by_the_clock(when: When, text: str) -> Schedule:
    if when.skipped_weekdays:
        when = _without_days(when, when.skipped_weekdays)
    if when.interval and when.hours_between:
        times = times_between(when.hours_between, when.interval, text)
        period = when.period or ("week" if when.weekdays else "day")
        days = replace(when, interval=None, hours_between=None, period=period)
    else:
        times = times_of_day(when, text)
        days = replace(when, clocks=None, day_part=None)
    if when.times_a_day not in (None, len(times)):
        raise UserError("At which times? Say it like: every day at 8 and 20")
    days = replace(days, times_a_day=None)
    for clock in times:
        if days != When(period="day") and is_after_midnight(when, clock):
            raise unclear_night(clock)
    return pattern_of(days, times)


def _without_days(when: When, skipped: tuple[int, ...]) -> When:
    kept = tuple(day for day in when.weekdays or range(7) if day not in skipped)
    is_daily = when.period == "day" and not when.step
    is_weekly = when.period == "week" and when.weekdays
    if not kept or not (is_daily or is_weekly or (when.hours_between and not when.step)):
        raise UserError("On which days? Say it like: every day except sunday at 8")
    return replace(when, period="week", weekdays=kept, skipped_weekdays=None)


def _starting(schedule: Schedule, start: datetime | None, zone: ZoneInfo, now: datetime) -> Timing:
    """It starts at its first slot, so that "every other friday from saturday" waits six days."""
    plain = Timing(schedule=schedule)
    if start is None:
        return plain
    [first] = _slots(plain, zone, start - _SECOND, 1)
    adds_nothing = schedule.kind == "cron" and first <= _slots(plain, zone, now, 1)[0]
    return plain if adds_nothing else replace(plain, starts=first)


def _with_end(timing: Timing, when: When, text: str, zone: ZoneInfo, now: datetime) -> Timing:
    first, second = _slots(timing, zone, now, 2)
    if when.max_runs and not (when.step or when.is_elapsed_time or when.given & TIME_OF_DAY):
        raise UserError("So many times in all? Add the hour, like: every day at 8, 10 times")
    if when.lasts:
        return _lasting(timing, when, when.lasts, (first, second), zone, now)
    if when.ends is None:
        return replace(timing, max_runs=when.max_runs)
    _require_day_or_clock(when.ends)
    since = timing.starts if timing.starts and timing.starts > now else now
    if when.ends.clocks:
        is_a_time_alone = when.ends.given <= TIME_OF_DAY
        wall = coming_time(when.ends, text, zone, since if is_a_time_alone else now)
    else:
        day = last_day(when.ends, wall_time(now, zone), wall_time(since, zone).date())
        wall = datetime.combine(day, time(23, 59))
    if (end := instant_of(wall, zone)) < first:
        raise UserError("That ends before its first time. Give a later end, like: for 7 days")
    return replace(timing, until=end)


def _lasting(
    timing: Timing,
    when: When,
    lasts: timedelta | Shift,
    first_two: tuple[datetime, datetime],
    zone: ZoneInfo,
    now: datetime,
) -> Timing:
    """It counts from the first time, so that twice a day for 7 days is 14 times."""
    (first, second), schedule = first_two, timing.schedule
    wall = wall_time(first, zone)
    if isinstance(lasts, Shift):
        end = instant_of(datetime.combine(moved(wall.date(), lasts), wall.time()), zone)
    else:
        end = instant_of(wall + lasts, zone) if schedule.uses_clock_time else first + lasts
    skips_days = when.weekdays or when.skipped_weekdays
    is_part_of_a_week = isinstance(lasts, timedelta) and lasts % _WEEK
    if end <= second or (skips_days and is_part_of_a_week):
        raise UserError(
            "Is that how long to keep reminding you? Give the last day, like: until 3 March. "
            "If it is part of your text, put the text in quotes."
        )
    if schedule.kind == "interval":
        return replace(timing, max_runs=(end - first) // schedule.shortest_gap())
    if timing.holidays or schedule.waits_for_done or end - first > _LONGEST_COUNTED:
        return replace(timing, until=end - _MINUTE)
    runs, _ = count_slots(timing.trigger(zone, now), first, end - timedelta.resolution)
    return replace(timing, max_runs=runs)


def _slots(timing: Timing, zone: ZoneInfo, now: datetime, count: int) -> list[datetime]:
    """The first ones of a job that is saved now."""
    slots = upcoming(timing.trigger(zone, now), now, count)
    if len(slots) < count:
        raise IncompleteError("That never fires. Say it like: every year on 3 March")
    return slots
