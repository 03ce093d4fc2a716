"""Holds a model's job to what the person asked for, where the reader is sure of their message."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import pairwise
from typing import Any

from wakeful.agent.reminders.saving import timing_of
from wakeful.agent.turn import Turn
from wakeful.core.errors import UserError
from wakeful.scheduler.schedules.base import upcoming
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.words.reader import (
    Reminder,
    SaidSchedule,
    is_reminder_request,
    read_reminder,
    read_schedule,
)
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import next_times

_SLOTS_COMPARED = 12
_ROUNDING = timedelta(minutes=1)
_WORK = re.compile(r"\b(me|us)\b|\w\.[a-z]{2}", re.IGNORECASE)  # Also a file's name, or a site's.
_POINTS_BACK = re.compile(r"\b(it|that|this|them|those|same|again|too)\b", re.IGNORECASE)
_PAUSE = re.compile(r"\b(paus|disabl|inactive|on hold|switched off|turned off)", re.IGNORECASE)
_COMMON_WORDS = {"the", "and", "you", "your", "for", "about", "will", "every", "that", "with"}
_COMMON_WORDS |= {"remind", "reminder", "user", "please"}


def subject_of(text: str) -> set[str]:
    """The words that tell what a text is about."""
    return set(re.findall(r"[^\W\d_]{3,}", text[:2000].lower())) - _COMMON_WORDS


def _numbers(text: str) -> set[str]:
    return set(re.findall(r"[1-9]\d*", text))


def may_be_invented(job_text: str, turn: Turn | None) -> bool:
    """A small model may answer "hi" with a job that nobody spoke of."""
    if turn is None or not turn.has_small_context:
        return False
    request = turn.request.action.body
    return job_text not in request and not subject_of(job_text) & subject_of(request)


def without_unasked_pause(fields: dict[str, Any], turn: Turn) -> dict[str, Any]:
    """A model that fills in every field writes `enabled: false`, and the job would never come."""
    if _PAUSE.search(turn.request.action.body):
        return fields
    return {name: value for name, value in fields.items() if name != "enabled"}


def require_change_was_asked(turn: Turn | None) -> None:
    """Beside the job that it was asked for, a small model may change or delete one at random."""
    request = ReadRequest.of(turn) if turn and turn.has_small_context else None
    if not (request and request.what):
        return
    if request.is_served or is_reminder_request(request.turn.request.action.body):
        raise UserError("Not done: the user asked only for a new job.")


@dataclass(frozen=True)
class ReadRequest:
    """A person's message that names one sure schedule."""

    turn: Turn
    said: SaidSchedule
    timing: dict[str, Any]
    """The fields of a job that fires as was said."""
    what: str | None
    """The message without its time. None for a reminder that also asks for something else."""

    @classmethod
    def of(cls, turn: Turn | None) -> "ReadRequest | None":
        if turn is None or not turn.talks:
            return None
        text, zone, said_at = turn.request.action.body, turn.person.zone, turn.run.scheduled_for
        known = turn.person.zone_is_known
        if (said := read_schedule(text, zone, said_at, zone_is_known=known)) is None:
            return None
        whole = read_reminder(text, zone, said_at, zone_is_known=known)
        if isinstance(whole, Reminder):
            return cls(turn, said, timing_of(whole), said.text)
        return cls(turn, said, timing_of(said), None if is_reminder_request(text) else said.text)

    def overrules(self, when: object) -> bool:
        """Whether its time is used whatever the call says, since a small model mends no refusal.

        Such a model copies a part of the time: "9am" from "each day at 9". An hour of its own
        may be a choice, such as an hour before an appointment.
        """
        request = self.turn.request.action.body
        leaves_no_choice = is_reminder_request(request) and not self.said.hour_is_assumed
        is_copied = _numbers(str(when)) <= _numbers(request)
        return self.turn.has_small_context and (leaves_no_choice or is_copied)

    def with_own_words(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """CronAdd's arguments, with the person's own text where the model's cannot stand."""
        say, prompt = (str(arguments.get(body, "")) for body in ("say", "prompt"))
        if self.what is None or "command" in arguments or not self._replaces(say, prompt):
            return arguments
        is_fixed_text = is_reminder_request(self.turn.request.action.body) or (
            say and not prompt and not _WORK.search(self.what)
        )
        others = {name: arguments[name] for name in arguments.keys() - {"say", "prompt"}}
        return others | {"say" if is_fixed_text else "prompt": self.what}

    def _replaces(self, say: str, prompt: str) -> bool:
        """A small model drops words or invents them. Any model may make a task of a reminder."""
        request = self.turn.request.action.body
        is_echo = subject_of(f"{say} {prompt}") <= subject_of(request)
        if _POINTS_BACK.search(self.what or "") and not is_echo:
            return False  # The model has filled in what "it" is.
        if self.turn.has_small_context or not (say or prompt):
            return True
        is_plain_reminder = is_reminder_request(request) and f"to {self.what}" in request
        return is_plain_reminder and is_echo and bool(prompt)

    @property
    def is_served(self) -> bool:
        """Its job is saved. A small model would go on to save it again, or to do its task now."""
        return self.what is not None and self.turn.run.checkpoint.jobs_saved

    def concerns(self, job_text: str) -> bool:
        """False for a job that an earlier message described, since that may have named its day."""
        request = self.turn.request.action.body
        return is_reminder_request(request) or bool(subject_of(request) & subject_of(job_text))

    def require_kept(self, job: Job, now: datetime) -> None:
        if job.next_run_at and self.concerns(job.spec.body) and not self.is_kept_by(job, now):
            raise UserError(
                "Not saved: that is not the time that the user named. "
                f"Call CronAdd with {self._as_arguments()}, or ask them."
            )

    def is_kept_by(self, job: Job, now: datetime) -> bool:
        """A delay may count from the message or from now."""
        slots, said_at = next_times(job, _SLOTS_COMPARED), self.turn.run.scheduled_for
        if job.spec.holidays and not self.said.holidays:
            # They only take from, or shift, the times that were named.
            plain = job.spec.model_copy(update={"holidays": None})
            slots = upcoming(plain.trigger(job.tz, job.counts_from), now, len(slots))
        earliest, latest = self._slots(said_at), self._slots(now)
        if not slots or not earliest:
            return False
        if job.spec.schedule.waits_for_done != self.said.schedule.waits_for_done:
            return False
        if self.said.holidays not in (None, job.spec.holidays):
            return False
        if not self.said.schedule.shortest_gap():
            first, last = earliest[0], (latest or earliest)[0]
            on_time = first - _ROUNDING <= slots[0] <= last + _ROUNDING
            return len(slots) == 1 and (on_time or self._on_the_same_days(slots, earliest))
        if self.said.until or self.said.max_runs:
            # People differ on whether "until Friday" takes in Friday.
            if not (job.spec.until or job.spec.max_runs) or abs(len(slots) - len(latest)) > 1:
                return False
        elif len(slots) < len(latest):
            return False
        if isinstance(self.said.schedule, IntervalSchedule):
            return self._has_its_pace(slots, self.said.schedule.shortest_gap())
        return slots[: len(latest)] == latest[: len(slots)] or self._on_the_same_days(slots, latest)

    def _slots(self, start: datetime) -> list[datetime]:
        said = self.said
        trigger = said.trigger(self.turn.person.zone, start, self.turn.person.region)
        slots = upcoming(trigger, start, min(said.max_runs or _SLOTS_COMPARED, _SLOTS_COMPARED))
        return [slot for slot in slots if said.until is None or slot <= said.until]

    def _on_the_same_days(self, slots: list[datetime], wanted: list[datetime]) -> bool:
        """For "tomorrow" or "every evening" the model may choose the hour, and so the first day."""
        if not self.said.hour_is_assumed:
            return False
        zone = self.turn.person.zone
        days, wanted_days = (
            [one.astimezone(zone).date() for one in all_] for all_ in (slots, wanted)
        )
        if len(wanted_days) > 1:
            today = self.turn.run.scheduled_for.astimezone(zone).date()
            days = [day for day in days if day != today]
            wanted_days = [day for day in wanted_days if day != today]
        return days[: len(wanted_days)] == wanted_days[: len(days)]

    def _has_its_pace(self, slots: list[datetime], every: timedelta) -> bool:
        """Cron may stand for an interval, though a clock change stretches one of its gaps."""
        gaps = [later - earlier for earlier, later in pairwise(slots)]
        return gaps.count(every) >= len(gaps) / 2

    def _as_arguments(self) -> str:
        said, zone, said_at = self.said, self.turn.person.zone, self.turn.run.scheduled_for
        if said.starts or said.holidays or said.schedule.kind in ("rrule", "after_done"):
            return f'when="{said.time_words}"'
        if isinstance(said.schedule, CronSchedule):
            when = said.schedule.expr
        elif said.schedule.shortest_gap():
            when = said.schedule.describe(zone, said_at)
        else:
            slot = said.schedule.trigger(zone, said_at).next_after(said_at) or said_at
            when = f"{slot.astimezone(zone):%Y-%m-%d %H:%M:%S}".removesuffix(":00")
        arguments = f'when="{when}"'
        if said.until:
            arguments += f', until="{said.until.astimezone(zone):%Y-%m-%d %H:%M}"'
        return f"{arguments}, max_runs={said.max_runs}" if said.max_runs else arguments
