"""The phrases that name a repeat, its start and its end: how each is written, and what it says."""

import re
from dataclasses import replace
from datetime import timedelta

from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.cron_fields import LAST
from wakeful.scheduler.schedules.words.grammar.moment_phrases import (
    BEFORE_A_MOMENT,
    DAYS,
    ON_THE,
    Meaning,
    span_of,
)
from wakeful.scheduler.schedules.words.grammar.vocabulary import (
    AND,
    CLOCK,
    COUNT,
    COUNTED,
    DAY_PART,
    DURATION,
    FULL_WEEKDAY,
    MONTH,
    NUMBER_WORD,
    ORDINAL,
    SMALL,
    THROUGH,
    USUAL_HOURS,
    WEEKDAY,
    clocks_in,
    duration_of,
    month_number,
    number,
    weekdays_in,
)
from wakeful.scheduler.schedules.words.when import (
    MIN_INTERVAL,
    MON_TO_FRI,
    ClockTime,
    IncompleteError,
    Step,
    When,
    too_often,
)

USUAL_NAG = timedelta(minutes=10)

_WEEKEND = (5, 6)
_QUARTER_STARTS, _QUARTER_ENDS = (1, 4, 7, 10), (3, 6, 9, 12)
_STEPS = {
    "day": Step(1, "day"),
    "week": Step(1, "week"),
    "fortnight": Step(2, "week"),
    "month": Step(1, "month"),
    "quarter": Step(3, "month"),
    "year": Step(1, "year"),
}
_EVERY = "(?:on )?(?:every|each)"
_MANY = rf"(?:[1-9]\d{{0,2}}|{NUMBER_WORD})"
_OTHER = "(?:(?:on )?(?:every|each) (?:other|alternate)|(?:on )?alternat(?:e|ing))"
_MONTHLY = "(?:every|each|the) month"
_WORKING_DAY = "(?:work(?:ing)? ?day|business day)"
_KIND_OF_DAY = rf"(?:{WEEKDAY}|week ?day|{_WORKING_DAY}|day)"
_FROM_THE_END = r"(?:(?:second|2nd|third|3rd|next)[ -](?:to[ -])?last|penultimate|last|final)"
_PLACE = rf"(?:{_FROM_THE_END}|{ORDINAL})"
_PLACES = rf"{_PLACE}(?:{AND}(?:the )?{_PLACE}){{0,9}}"
_SEVERAL_PLACES = rf"{_PLACE}(?:{AND}(?:the )?{_PLACE}){{1,9}}"
_MONTHS = rf"{MONTH}(?:{AND}{MONTH}\b){{0,11}}"
# Before a noun, as in "weekly report", such a word is part of the text.
_NO_NOUN = r"(?= (?:on|at|to|from|starting|beginning|until|for)\b|,|\W*$)"
_NAG = r"(?:and )?(?:nag|keep nagging|keep reminding) me"
_UNTIL = "(?:until|untill|till?)"
_PRESS_DONE = r"(?:press|tap|hit|click|mark)(?:p?ed)?(?: it)?(?: as)? done"
_PRESSED_DONE = rf"{_UNTIL} i {_PRESS_DONE}"
_WAS_DONE = (
    rf"(?:i (?:last )?{_PRESS_DONE}|i(?:['’]ve| have)? last (?:did|done|took|taken|[a-z]+ed) "
    r"(?:it|them|so|this|one)|i (?:did|took) (?:it|them) last|"
    r"(?:the )?last time(?: i did it|(?= to |,| at |\W*$))|"
    r"it(?: is| was|['’]s) last done|(?:the )?last completion|done)"
)
_EXCEPT = r"(?:except(?: for)?|excluding|but not|not|apart from|skip(?:ping)?) (?:on |at )?"
_HOLIDAYS = "(?:public |bank |federal |national )?holidays"
_A_HOLIDAY = r"(?:it|that)(?:['’]?s| is| falls on) a (?:public |bank )?holiday"

BARE_COUNT = rf"{_MANY} times"


def _places_in(words: str) -> tuple[int, ...]:
    """Of "1st and second to last". Those from the end are negative."""
    return tuple(dict.fromkeys(map(_place, re.findall(rf"\b{_PLACE}\b", words))))


def _place(words: str) -> int:
    if not re.fullmatch(_FROM_THE_END, words):
        return number(words)
    if words in ("last", "final"):
        return LAST
    return -3 if words.startswith(("third", "3rd")) else -2


def _days_of_month(match: re.Match[str]) -> When:
    """Without "every", one day of "the month" is a date."""
    days = _places_in(match[1] or "last")
    if len(days) == 1 and not re.search(_EVERY, match[0]):
        return When(day=days[0]) if days[0] >= LAST else When(month_days=days, period="month")
    return When(month_days=days, period="month")


def _places_in_month(match: re.Match[str]) -> When:
    """Such as "the first and third monday" or "the last working day"."""
    places, kind = _places_in(match[1]), match[2]
    if kind == "day":
        return When(month_days=places)
    if re.fullmatch(_WORKING_DAY, kind):
        return When(places=places, working_days=True)
    return When(places=places, weekdays=weekdays_in(kind) or MON_TO_FRI)


def _monthly_places(match: re.Match[str]) -> When:
    return replace(_places_in_month(match), period="month")


def _yearly_places(match: re.Match[str]) -> When:
    return replace(_places_in_month(match), period="year", months=_months_in(match[3]))


def _quarterly_place(match: re.Match[str]) -> When:
    """The quarters are the calendar's."""
    months = _QUARTER_ENDS if match[1] == "last" else _QUARTER_STARTS
    return replace(_places_in_month(match), period="year", months=months)


def _yearly_days(match: re.Match[str]) -> When:
    return When(period="year", month_days=_places_in(match[1]), months=_months_in(match[2]))


def _months_in(words: str) -> tuple[int, ...]:
    return tuple(sorted({month_number(name) for name in re.findall(rf"\b{MONTH}\b", words)}))


def _every_so_many(match: re.Match[str]) -> When:
    count, period = _STEPS[{"wk": "week", "w": "week", "d": "day"}.get(match[2], match[2])]
    count *= number(match[1] or "other")
    if count == 0:
        raise too_often()
    return When(step=Step(count, period))


def _every_other_week(match: re.Match[str]) -> When:
    if "every" in match[1]:  # "every other monday and every friday"
        raise UserError("I see two repeats there. Send one reminder for each.")
    return When(step=Step(2, "week"), weekdays=weekdays_in(match[1]))


def _two_day_parts(match: re.Match[str]) -> When:
    clocks = (ClockTime(USUAL_HOURS[part], 0, is_certain=True) for part in match.groups())
    return When(period="day", clocks=tuple(clocks))


def _hours_between(match: re.Match[str]) -> When:
    return When(hours_between=(clocks_in(match[1])[0], clocks_in(match[2])[0]))


def _nag(match: re.Match[str]) -> When:
    nag = duration_of(match[1]) if match[1] else USUAL_NAG
    if nag < MIN_INTERVAL:
        raise too_often()
    return When(nag=nag)


def _after_done(match: re.Match[str]) -> When:
    return When(after_done=duration_of(match[1]))


def _refuse_months_after_done(match: re.Match[str]) -> When:
    raise IncompleteError("Count that in days or weeks, like: 30 days after I last did it")


def _left_out(match: re.Match[str]) -> When:
    days = (*weekdays_in(match[1]), *(_WEEKEND if "weekend" in match[1] else ()))
    return When(skipped_weekdays=days or None, holidays="skip" if "holiday" in match[1] else None)


def _refuse_weeks_or_month(match: re.Match[str]) -> When:
    raise UserError(
        f"That has two meanings. Say 'every {number(match[1])} weeks on {match[2]}', "
        f"or 'the {match[1]} {match[2]} of every month'."
    )


_LEFT_OUT = rf"(?:(?:the )?weekends?|{_HOLIDAYS}|{WEEKDAY}s?(?:{THROUGH}{WEEKDAY})?)\b"

REPEATS: dict[str, Meaning] = {
    # Days
    rf"{_EVERY}(?: single)? ?day|daily": lambda m: When(period="day"),
    rf"{_EVERY} ?({DAY_PART})": lambda m: When(period="day", day_part=m[1]),
    rf"{_EVERY} ({DAY_PART}){AND}(?:every )?({DAY_PART})": _two_day_parts,
    r"nightly": lambda m: When(period="day", day_part="night"),
    rf"(once|twice|\d(?= times|x)|(?:{SMALL})(?= times))(?: times|x)? (?:(?:a|per) day|daily)": (
        lambda m: When(period="day", times_a_day=number(m[1]))
    ),
    # Weeks
    rf"{_EVERY} week ?day|(?:on )?week ?days|(?:every )?m-f": (
        lambda m: When(period="week", weekdays=MON_TO_FRI)
    ),
    rf"{_EVERY} {_WORKING_DAY}|(?:on )?{_WORKING_DAY}s": (
        lambda m: When(period="week", working_days=True)
    ),
    r"(?:every )?m/?w/?f": lambda m: When(period="week", weekdays=(0, 2, 4)),
    rf"{_EVERY} weekend|(?:on |at )?(?:the )?weekends": (
        lambda m: When(period="week", weekdays=_WEEKEND)
    ),
    rf"(?:{_EVERY} |(?:on |from )?(?={FULL_WEEKDAY}s|{WEEKDAY}{THROUGH}{WEEKDAY}\b))({DAYS})": (
        lambda m: When(period="week", weekdays=weekdays_in(m[1]))
    ),
    rf"(?:{_EVERY}|once a) week|weekly{_NO_NOUN}": lambda m: When(period="week"),
    # Months
    rf"(?:{_EVERY}|once a) month|monthly{_NO_NOUN}": lambda m: When(period="month"),
    rf"{_EVERY} ((?=\d){_PLACES}){_NO_NOUN}": _days_of_month,
    rf"{ON_THE}({_SEVERAL_PLACES})(?: day)?(?! {COUNTED}\b)": (
        lambda m: When(month_days=_places_in(m[1]))
    ),
    rf"{ON_THE}(?=.{{1,12}}last|pen)({_PLACE}) ({_KIND_OF_DAY})": _places_in_month,
    r"on the last day": lambda m: When(month_days=(LAST,)),
    rf"on the ({_PLACES}) ((?!day){_KIND_OF_DAY})s?(?! (?:of|in)\b)": _places_in_month,
    rf"{_EVERY} ({ORDINAL}) ({WEEKDAY})": _refuse_weeks_or_month,
    rf"{_EVERY} (first|1st|{_FROM_THE_END}|{_SEVERAL_PLACES}) ({_KIND_OF_DAY})": _monthly_places,
    rf"(?:{_EVERY} |{ON_THE})({_PLACES}) ({_KIND_OF_DAY})s? (?:(?:of|in) )?{_MONTHLY}": (
        _monthly_places
    ),
    rf"(?:{_EVERY} |{ON_THE})({_PLACES})(?: day)? (?:of )?{_MONTHLY}": _days_of_month,
    rf"(?:{_EVERY} |at the |{ON_THE})()end of {_MONTHLY}": _days_of_month,
    r"at the (?:start|beginning) of (?:every|each) month": lambda m: When(period="month", day=1),
    rf"{ON_THE}({_PLACES})(?: day)? of(?= every (?:other|{_MANY}|{ORDINAL}) months?)": (
        lambda m: When(month_days=_places_in(m[1]))
    ),
    rf"{ON_THE}({_PLACES}) ({_KIND_OF_DAY}) of(?= every (?:other|{_MANY}|{ORDINAL}) months?)": (
        _places_in_month
    ),
    # Years
    rf"(?:{_EVERY}|once a) year|annually|yearly{_NO_NOUN}": lambda m: When(period="year"),
    rf"{_EVERY}(?= (?:\d\d?|{ORDINAL}) (?:of )?{MONTH}\b| {MONTH} \d)": (
        lambda m: When(period="year")
    ),
    rf"{_EVERY} ({_PLACES}) ({_KIND_OF_DAY}) (?:of|in) ({_MONTHS})": _yearly_places,
    rf"{ON_THE}({_PLACES}) ({_KIND_OF_DAY}) (?:of|in) every ({_MONTHS})": _yearly_places,
    rf"{ON_THE}({_PLACES}) of every ({_MONTHS})": _yearly_days,
    rf"{ON_THE}(first|1st|last) ({_KIND_OF_DAY}) of (?:every|each) quarter": _quarterly_place,
    r"(?:at the )?end of (?:every|each) quarter": (
        lambda m: When(period="year", day=LAST, months=_QUARTER_ENDS)
    ),
    # Steps
    rf"(?:once )?{_EVERY} ({DURATION})": lambda m: When(interval=duration_of(m[1])),
    rf"{_EVERY} (?:other|second|2nd) (hour|minute)": (
        lambda m: When(interval=duration_of(f"2 {m[1]}"))
    ),
    rf"{_EVERY} (hour|minute)|hourly|once (?:an|per|every) hour": (
        lambda m: When(interval=duration_of(f"1 {m[1] or 'h'}"))
    ),
    rf"(?:once )?(?:{_EVERY} (?!first|1st)({_MANY}|{ORDINAL}) ?|{_OTHER} )"
    r"(day|d|week|wk|w|month|year)s?": _every_so_many,
    rf"(?:{_EVERY}|once a) (fortnight|quarter(?! (?:of|hour|past|to \d)))": (
        lambda m: When(step=_STEPS[m[1]])
    ),
    r"(fortnight|quarter)ly": lambda m: When(step=_STEPS[m[1]]),
    rf"bi-?weekly(?= on {WEEKDAY}s?\b(?!{AND}{WEEKDAY}))": lambda m: When(step=Step(2, "week")),
    rf"twice a year|semi-?annually|every half year|half-yearly{_NO_NOUN}": (
        lambda m: When(step=Step(6, "month"))
    ),
    rf"{_OTHER} ({DAYS})": _every_other_week,
    rf"{_OTHER} weekends?": lambda m: When(step=Step(2, "week"), weekdays=_WEEKEND),
    rf"{_OTHER} ({DAY_PART})s?": lambda m: When(step=Step(2, "day"), day_part=m[1]),
    rf"(?:from|between) ({CLOCK})(?:{THROUGH}| and | until | till )({CLOCK})": _hours_between,
    rf"{_EVERY} (?!{COUNT} ?[dw])({DURATION}) for ({DURATION})": (
        lambda m: When(interval=duration_of(m[1]), lasts=duration_of(m[2]))
    ),
    # Done
    rf"(?:every )?({DURATION}),? (?:after|from|since) (?:when )?{_WAS_DONE}": _after_done,
    rf"every ({DURATION}),? (?:after|from) (?:completion|(?:the |my )?last (?:dose|one))": (
        _after_done
    ),
    rf"every! ?({DURATION})": _after_done,
    rf"(?:every )?(?:{_MANY}|a) (?:month|year)s? after {_WAS_DONE}": _refuse_months_after_done,
    rf"{_NAG}(?: every ({DURATION}))?(?: {_PRESSED_DONE}| {_UNTIL} done)?": _nag,
    rf"(?:and )?(?:repeat |then )?(?:every ({DURATION}) )?{_PRESSED_DONE}": _nag,
}
# Without a repeat these are text, as in "book the hotel for 3 days".
WITH_A_REPEAT: dict[str, Meaning] = {
    r"(?:(?:starting|beginning|starts|commencing)(?: from| with)?|from|as of)"
    rf"(?:{BEFORE_A_MOMENT}|(?= next (?:week|month)\b| in (?:{MONTH}|{DURATION})))": (
        lambda m: When(starts=When())
    ),
    rf"(?:(?:starting|beginning)(?: from| in)?|from) ({MONTH})(?: ([2]\d{{3}}))?"
    rf"(?![.,]? ?(?:the |\d|{ORDINAL}|{NUMBER_WORD}))": (
        lambda m: When(starts=When(month=month_number(m[1]), year=int(m[2]) if m[2] else None))
    ),
    r"(?:starting(?: from)?|from) now(?: on)?": lambda m: When(),
    rf"(?:{_UNTIL}|through|thru|up to|ending|ends|to(?= (?:the )?(?:\d\w* (?:of )?)?{MONTH}))"
    rf"{BEFORE_A_MOMENT}": lambda m: When(ends=When()),
    rf"for (?:the next )?((?:{COUNT} ?(?:day|week|wk)s?)|a fortnight)": (
        lambda m: When(lasts=duration_of(m[1]))
    ),
    rf"for (?:the next )?((?:{_MANY}|a) (?:month|year)s?)": lambda m: When(lasts=span_of(m[1])),
    rf"for the next (?:({DURATION})|(hour|week))": (
        lambda m: When(lasts=duration_of(m[1] or f"1 {m[2]}"))
    ),
    rf"(?:for|(?:stop|end|ending) after) ({_MANY}) (?:doses|times|occurrences)|"
    rf"({_MANY}) (?:times(?: (?:in )?(?:all|total))?|doses (?:in )?(?:all|total))": (
        lambda m: When(max_runs=number(m[1] or m[2]))
    ),
    rf"{_EXCEPT}({_LEFT_OUT}(?:(?:{AND}| or | )(?:on )?{_LEFT_OUT}){{0,7}})(?! {DAY_PART})": (
        _left_out
    ),
    rf"unless {_A_HOLIDAY}": lambda m: When(holidays="skip"),
    rf"or the (?:(previous|next) {_WORKING_DAY}|{_WORKING_DAY} (before|after)) if {_A_HOLIDAY}": (
        lambda m: When(holidays="before" if m[1] == "previous" or m[2] == "before" else "after")
    ),
}
