"""Points in time and daily stretches of it, from words and into words."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated, Self, overload
from zoneinfo import ZoneInfo

from pydantic import AfterValidator

from wakeful.core.errors import UserError
from wakeful.core.time.zones import instant_of, readings, wall_time, zone_label

MAX_MOMENT_LENGTH = 80
YEARS = range(1970, 2200)
PAST_TOLERANCE = timedelta(minutes=1)

WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)

# 29 February can be eight years away.
_DAYS_SEARCHED = 8 * 366
_EXAMPLE = "Write it like 2027-03-14 15:00."
_OFFSET = re.compile(r"(?:\dz|\b(?:z|utc|gmt)|[:t]\d[\d:.]*(?: ?[ap]m)? ?[+-]\d[\d:]*)(?!\w)", re.I)
_DAY_WORD = re.compile(
    rf"\b(today|tomorrow|{'|'.join(f'{day}|{day[:3]}' for day in WEEKDAYS)})\b,?", re.I
)
_DOTTED_TIME = re.compile(r"(?<![\d.])(\d\d?)\.(\d\d)(?= ?[ap]\.?m|$)", re.I)
_DAYS_AHEAD = re.compile(r"in (\d{1,5}) days? (.+)", re.I)
_NUMERIC_DATE = re.compile(r"(?<![\d:/.-])(\d\d?)([/.-])(\d\d?)(?:\2(\d+))?(?![\d:])")


def parse_moment(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    """The UTC instant of a time that is written out. What it leaves out is the next to come.

    What people type goes through the scheduler's `read_moment`, which also reads everyday words.
    """
    text = " ".join(text.split())
    if len(text) > MAX_MOMENT_LENGTH:
        raise UserError(f"That is too long for a time. {_EXAMPLE}")
    try:
        written = datetime.fromisoformat(text.upper())
    except ValueError:
        written = _read_words(text, zone, now)
    if written.year not in YEARS:
        raise UserError(f"The year in {text!r} must be from {YEARS[0]} to {YEARS[-1]}.")
    return _in_utc(written, zone)


def has_offset(text: str) -> bool:
    """Whether a written time is the same instant in every zone."""
    return _OFFSET.search(text) is not None


@overload
def iso(moment: datetime) -> str: ...
@overload
def iso(moment: datetime | None) -> str | None: ...
def iso(moment: datetime | None) -> str | None:
    return moment.isoformat().replace("+00:00", "Z") if moment else None


def describe_moment(moment: datetime, zone: ZoneInfo, now: datetime, *, exact: bool = False) -> str:
    """Such as "Mon 11 Jan 09:00", with the year and the seconds only where they tell something."""
    local = moment.astimezone(zone)
    if not exact and abs(moment - now) > timedelta(minutes=2):
        local = local.replace(second=0)
    year = "" if local.year == now.astimezone(zone).year else f" {local.year}"
    return f"{local:%a} {local.day} {local:%b}{year} {describe_time(local.time())}"


def describe_time(clock: time) -> str:
    return clock.isoformat("seconds" if clock.second else "minutes")


def require_future(moment: datetime, zone: ZoneInfo, now: datetime) -> None:
    if now.astimezone(UTC) - moment > PAST_TOLERANCE:
        raise UserError(
            f"{describe_moment(moment, zone, now)} is in the past. "
            f"It is now {now.astimezone(zone):%a %Y-%m-%d %H:%M} in {zone_label(zone.key)}."
        )


def _in_utc(written: datetime, zone: ZoneInfo) -> datetime:
    return written.astimezone(UTC) if written.tzinfo else instant_of(written, zone)


def _read_words(text: str, zone: ZoneInfo, now: datetime) -> datetime:
    if ahead := _DAYS_AHEAD.fullmatch(text):
        return _read_words(f"today {ahead[2]}", zone, now) + timedelta(days=int(ahead[1]))
    # dateutil would drop the minutes of "7.30pm".
    text = _DOTTED_TIME.sub(r"\1:\2", text) if ":" not in text else text
    _refuse_ambiguous_date(text)
    day_words = {word.lower() for word in _DAY_WORD.findall(text)}
    written, given = _read_fields(text)
    today = now.astimezone(written.tzinfo or zone).date()

    def fits(day: date) -> bool:
        names = {WEEKDAYS[day.weekday()].lower(), WEEKDAYS[day.weekday()][:3].lower()}
        names.add({0: "today", 1: "tomorrow"}.get((day - today).days, ""))
        return day_words <= names

    if "year" in given:
        days = [written.date()]
    else:
        coming = (today + timedelta(days=later) for later in range(_DAYS_SEARCHED))
        days = [day for day in coming if all(getattr(day, f) == getattr(written, f) for f in given)]
    # A full date, or today's, is not moved on: the caller says that it is past.
    may_be_past = "month" in given or "today" in day_words
    for day in days:
        candidate = datetime.combine(day, written.timetz())
        if given and not fits(day):
            raise UserError(f"The day and the date in {text!r} disagree: it is {day:%A %Y-%m-%d}.")
        if fits(day) and (may_be_past or _in_utc(candidate, zone) > now):
            return candidate
    raise UserError(f"{text!r} names no coming day. {_EXAMPLE}")


def _read_fields(text: str) -> tuple[datetime, set[str]]:
    """The time as written, and which of its year, month and day the text gives."""
    from dateutil import parser

    def offset(name: str | None, seconds: int | None) -> int | None:
        if name and seconds is None:
            raise UserError(
                f"{name} can mean several zones. Leave it out, or write it like +01:00."
            )
        return seconds

    rest = re.sub(r"(?i)\bnoon\b", "12:00", _DAY_WORD.sub("", text))
    # dateutil reads "UTC+2" as POSIX does, two hours behind.
    rest = re.sub(r"(?i)\b(?:utc|gmt) ?(?=[+-])", "", rest)
    rest = re.sub(r"(?i)\b(?:utc|gmt)\b", "+00:00", rest)
    # A field that the text gives is the same whichever default fills the others.
    defaults = (datetime(2000, 1, 1, 0), datetime(2004, 3, 3, 1))  # noqa: DTZ001
    try:
        one, other = (parser.parse(rest, default=default, tzinfos=offset) for default in defaults)
        one.utcoffset()
    except UserError:
        raise
    except (ValueError, ArithmeticError):
        raise UserError(f"{text!r} is not a date and time. {_EXAMPLE}") from None
    given = {f for f in ("year", "month", "day") if getattr(one, f) == getattr(other, f)}
    if one.hour != other.hour:
        raise UserError(f"{text!r} gives no time of day. {_EXAMPLE}")
    if given not in (set(), {"month", "day"}, {"year", "month", "day"}):
        raise UserError(f"{text!r} gives only part of a date. {_EXAMPLE}")
    return one, given


def _refuse_ambiguous_date(text: str) -> None:
    for match in _NUMERIC_DATE.finditer(text):
        first, second, year = int(match[1]), int(match[3]), match[4]
        if first != second and 1 <= first <= 12 and 1 <= second <= 12:
            raise UserError(
                f"{match[0]} can be {first} {MONTHS[second - 1]} or {second} {MONTHS[first - 1]}. "
                "Name the month, or write the year first, like 2027-03-14."
            )
        if year and len(year) != 4:
            raise UserError(f"The year in {match[0]} is unclear. {_EXAMPLE}")


def _on_24_hours(hour: str, minute: str | None, half: str | None) -> list[int]:
    hours = int(hour) % 12 + 12 * (half == "pm") if half and int(hour) <= 12 else int(hour)
    return [hours, int(minute or 0)]


@dataclass(frozen=True)
class DailyWindow:
    """The same stretch of every day, from its start up to its end. It may span midnight."""

    start: time
    end: time

    @classmethod
    def parse(cls, text: str) -> Self:
        clock = r"(\d\d?)(?:[:.](\d\d))? ?([ap]m)?"
        shown = text.strip()[:MAX_MOMENT_LENGTH]
        if match := re.fullmatch(rf"{clock} *(?:-|–|to) *{clock}", shown.lower()):
            if bool(match[3]) != bool(match[6]):
                raise UserError(f"{shown!r} needs am or pm on both times, like 10pm-7am.")
            start, end = _on_24_hours(*match.groups()[:3]), _on_24_hours(*match.groups()[3:])
            if start == end:
                raise UserError(f"{shown!r} starts when it ends. For all day, write 00:00-24:00.")
            with suppress(ValueError):
                return cls(
                    time(start[0], start[1]), time() if end == [24, 0] else time(end[0], end[1])
                )
        raise UserError(f"{shown!r} is not a range of hours. Write it like 22:00-07:00.")

    def contains(self, moment: datetime, zone: ZoneInfo) -> bool:
        clock = moment.astimezone(zone).time()
        if self.start < self.end:
            return self.start <= clock < self.end
        return clock >= self.start or clock < self.end

    def next_end(self, moment: datetime, zone: ZoneInfo) -> datetime:
        """The first end after the moment, in UTC."""
        today = datetime.combine(wall_time(moment, zone), self.end)
        ends = (instant_of(today, zone), readings(today, zone)[1])
        tomorrow = instant_of(today + timedelta(days=1), zone)
        return next((end for end in ends if end > moment), tomorrow)

    def __str__(self) -> str:
        end = "24:00" if self.end == time() else describe_time(self.end)
        return f"{describe_time(self.start)}-{end}"


WindowText = Annotated[str, AfterValidator(lambda text: str(DailyWindow.parse(text)))]
