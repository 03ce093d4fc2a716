"""What a message says about time, before it is weighed against the calendar."""

from dataclasses import dataclass, fields, replace
from datetime import timedelta
from itertools import pairwise
from typing import Literal, NamedTuple

from wakeful.core.errors import UserError

Period = Literal["day", "week", "month", "year"]

MIN_INTERVAL = timedelta(minutes=1)
MON_TO_FRI = (0, 1, 2, 3, 4)

# The fields of a `When`, by what they tell.
TIME_OF_DAY = {"clocks", "day_part"}
DATE = {"day", "month", "year", "may_swap", "which_month", "which_year", "nth"}
DAY = DATE | {"days_ahead", "weeks_ahead", "weekdays", "says_next"}
_MOMENT = DAY | TIME_OF_DAY | {"shift", "delay"}


@dataclass(frozen=True)
class ClockTime:
    hour: int
    minute: int
    is_certain: bool  # False when it may be twelve hours later
    has_am_pm: bool = False
    has_minutes: bool = False
    minutes_before: int = 0  # "quarter to 1" is settled as 1 o'clock, then moved
    second: int = 0


@dataclass(frozen=True)
class Shift:
    """How far from the named day, as in "3 days before 10 March". Earlier is negative."""

    days: int = 0
    months: int = 0


class Step(NamedTuple):
    """How many periods lie between one time and the next, as in "every 3 days"."""

    size: int
    period: Period

    @property
    def shift(self) -> Shift:
        days, months = {"day": (1, 0), "week": (7, 0), "month": (0, 1), "year": (0, 12)}[
            self.period
        ]
        return Shift(self.size * days, self.size * months)


@dataclass(frozen=True)
class When:
    delay: timedelta | None = None
    days_ahead: int | None = None
    weeks_ahead: int | None = None
    weekdays: tuple[int, ...] | None = None  # Monday is 0
    says_next: bool | None = None
    day: int | None = None  # of the month; may be LAST
    month: int | None = None
    year: int | None = None
    may_swap: bool | None = None  # 01/02 does not say which is the day and which the month
    which_month: int | None = None  # 0 is "this month", 1 is "next month"
    which_year: int | None = None
    shift: Shift | None = None
    clocks: tuple[ClockTime, ...] | None = None
    day_part: str | None = None  # such as "evening" or "late evening"
    nth: int | None = None  # of the weekday in its month; may be LAST
    period: Period | None = None
    step: Step | None = None
    interval: timedelta | None = None
    after_done: timedelta | None = None
    # A repeat's `day`, `nth` and `month`. Negative ones count from the end of the month.
    month_days: tuple[int, ...] | None = None
    places: tuple[int, ...] | None = None
    months: tuple[int, ...] | None = None
    working_days: bool | None = None
    holidays: Literal["skip", "before", "after"] | None = None
    times_a_day: int | None = None
    hours_between: tuple[ClockTime, ClockTime] | None = None
    skipped_weekdays: tuple[int, ...] | None = None
    starts: "When | None" = None
    ends: "When | None" = None
    lasts: timedelta | Shift | None = None
    max_runs: int | None = None
    nag: timedelta | None = None

    @property
    def repeats(self) -> bool:
        return bool(self.period or self.step or self.interval or self.after_done)

    @property
    def is_elapsed_time(self) -> bool:
        """Whether it repeats after some hours or minutes, and so has no time of day."""
        return bool(self.interval or (self.after_done and self.after_done % timedelta(days=1)))

    @property
    def has_hour(self) -> bool:
        """Whether it says at what time of day it repeats or happens, or needs none."""
        return bool(self.clocks or self.is_elapsed_time or (self.starts and self.starts.clocks))

    @property
    def names_no_day(self) -> bool:
        """As "next week" and "in March" do not."""
        return self.given <= {"weeks_ahead", "which_month", "month", "year"}

    @property
    def given(self) -> set[str]:
        return {field.name for field in fields(self) if getattr(self, field.name) is not None}

    def joined(self, other: "When") -> "When":
        parts = {name: getattr(self, name) for name in self.given}
        if {self.period, other.period} == {"day", "week"}:
            # "Every morning on weekdays".
            return replace(self, period="week").joined(replace(other, period="week"))
        for name in other.given:
            if parts.setdefault(name, getattr(other, name)) != getattr(other, name):
                raise UserError(
                    "I see more than one time there. Give one, and put the rest in quotes, like: "
                    'tomorrow at 9 "book a table for friday at 8pm"'
                )
        return When(**parts)

    def followed_by(self, others: "list[When]") -> "When":
        """Joins adjacent phrases. "Starting" and "until" take the day and time after them."""
        whole, last = When(), self
        for before, other in pairwise([self, *others, When()]):
            if before.shift and not (before.given | other.given) & DAY:
                raise UserError("Before or after which day? Say it like: 3 days before 10 March")
        for other in others:
            if other.given <= _MOMENT and last.starts:
                last = When(starts=last.starts.joined(other))
            elif other.given <= _MOMENT and last.ends:
                last = When(ends=last.ends.joined(other))
            else:
                whole, last = whole.joined(last), other
        return whole.joined(last)

    def require_only(self, *names: str) -> None:
        """Nothing that was said may go unused."""
        if self.given - set(names):
            raise UserError(
                "I can't fit those times together. Try one like: in 2 hours, friday at 18:30, "
                "or every monday at 9am"
            )


class IncompleteError(UserError):
    """All was read, but a part is missing or cannot be. Only the person can supply it."""


class EitherError(UserError):
    """The words have two readings: two days, or two times of day. The earlier comes first."""

    def __init__(self, earlier: str, later: str) -> None:
        super().__init__(f"Do you mean {earlier} or {later}?")
        self.choices = (earlier, later)


def too_often() -> UserError:
    return IncompleteError("A reminder repeats at most once a minute. Say it like: every 5 minutes")


def unsure_about(words: str) -> UserError:
    return UserError(
        f"I'm not sure how to read {words.strip(' |,')[:60]!r}. Put the time first and your text "
        'in quotes, like: friday at 18:30 "call Sam"'
    )
