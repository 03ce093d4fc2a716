"""Tells what follows the person's own message from what outside text may have asked for.

A change needs no press if the code can read it out of that message, since a steered model then has
nothing left to choose. In doubt, and in words that are not read here, the person is asked.
"""

import re
from datetime import datetime

from wakeful.agent.tables import Entry, Role
from wakeful.agent.trust.addresses import addresses_in
from wakeful.agent.trust.marks import is_taken_from, repeats, without_outside_text, words_of
from wakeful.agent.turn import Turn, is_untrusted
from wakeful.core.errors import UserError
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec, read_stored
from wakeful.scheduler.outbox.buttons import Verb
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.overrides import Move, Skip
from wakeful.scheduler.schedules.words.moment import read_moved, read_start
from wakeful.scheduler.tables import Job

_LONGEST_MESSAGE = 300
_ORDER = re.compile(
    r"(?:(?:please|ok|okay|no|actually|thanks|(?:can|could|would) you)\W+)*"
    r"(?P<verb>move|change|shift|push|postpone|reschedule|skip|pause|resume) (?P<job>.+?)"
    r"(?: (?:to|until|till) (?P<time>.+?))?(?:,? (?:please|instead))?[.!?]*",
    re.IGNORECASE,
)
_ANY_JOB = frozenset(("it", "that", "this", "the", "my", "next", "one", "reminder", "job"))
_THIRD_PERSON = frozenset(
    words_of("the user's a an they their them he his him she her is are has have does and to of")
)
"""What a model adds as it turns "I like tea" into a fact."""


def may_be_second_hand(text: str, turn: Turn) -> bool:
    """Whether it draws on the outside text in the turn's history."""
    heard, said = turn.second_hand, turn.request.action.body
    is_repeated = repeats(text, heard) and text.casefold() not in said.casefold()
    return is_repeated or is_taken_from(text, heard, rather_than=said)


def adds_address(text: str, turn: Turn) -> bool:
    """A later turn could fetch it as one that it had read."""
    return not addresses_in(text) <= addresses_in(turn.request.action.body)


def is_own_reminder(change: Change, turn: Turn) -> bool:
    """Outside text in the history need not hold up a new, plain reminder for this chat."""
    if change.kind != "created" or is_untrusted(turn.run):
        return False
    spec = change.job.spec
    if not spec.is_instant or spec.deliver not in (None, "origin") or spec.session_id:
        return False
    texts = (spec.name, spec.body)
    return not any(may_be_second_hand(text, turn) or adds_address(text, turn) for text in texts)


def message_stating(fact: str, turn: Turn) -> str | None:
    """The person's message, if the fact holds nothing else. It is kept in place of the fact."""
    message = _message(turn)
    words = set(words_of(fact)) - _THIRD_PERSON - set(words_of(turn.person.name or ""))
    is_stated = words and set(map(_stem, words)) <= set(map(_stem, words_of(message)))
    return message if is_stated else None


async def was_ordered(change: Change, slot: datetime | None, turn: Turn) -> bool:
    """Whether they said to move, skip, pause or resume this job of theirs, and just that was done.

    `slot` was its next time before the change.
    """
    job, order = change.job, _ORDER.fullmatch(_message(turn))
    if not (order and job.readable_spec and turn.person.has_id(job.author)):
        return False
    if turn.run.checkpoint.jobs_saved:  # One order is one change.
        return False
    try:
        is_done = _is_done(order["verb"].lower(), order["time"], change, slot, turn)
    except UserError:
        return False
    return is_done and await _is_meant(order["job"], job, turn)


def _message(turn: Turn) -> str:
    """Without what it replies to. Empty if nobody is there, or if it is long."""
    text = without_outside_text(turn.request.action.body).rpartition("\n\n")[2]
    is_own = turn.talks and len(text) <= _LONGEST_MESSAGE and text in turn.request.action.body
    return " ".join(text.split()) if is_own else ""


def _stem(word: str) -> str:
    return word.removesuffix("s").removesuffix("e")


def _is_done(
    verb: str, time: str | None, change: Change, slot: datetime | None, turn: Turn
) -> bool:
    job, override, said_at = change.job, change.override, turn.run.scheduled_for
    if verb in ("pause", "resume"):
        end = read_start(time, job.tz, said_at) if time else None
        is_switched = (job.enabled, job.paused_until) == (verb == "resume", end)
        return is_switched and _spec_before(change) == job.spec
    if verb == "skip":
        return not time and isinstance(override, Skip) and override.first == override.last == slot
    if not (time and slot):
        return False
    wanted = read_moved(time, job.tz, said_at, slot)
    return override == Move(slot=slot, to=wanted) or _is_rescheduled(change, slot, wanted)


def _spec_before(change: Change) -> JobSpec | None:
    before = change.before
    return read_stored(before.definition) if before and not before.invalid else None


def _is_rescheduled(change: Change, slot: datetime, wanted: datetime) -> bool:
    """A one-shot to that instant, or a job that keeps its days to that time of day."""
    job, old = change.job, _spec_before(change)
    if not (old and job.enabled and job.next_run_at):
        return False
    was, now = old.schedule, job.spec.schedule
    if old.model_copy(update={"schedule": now}) != job.spec:
        return False
    if not (isinstance(was, CronSchedule) and isinstance(now, CronSchedule)):
        return old.is_one_shot and job.spec.is_one_shot and job.next_run_at == wanted
    local, first = wanted.astimezone(job.tz), slot.astimezone(job.tz)
    expected = [str(local.minute), str(local.hour), *was.expr.split()[2:]]
    is_once_a_day = was.expr.split()[:2] == [str(first.minute), str(first.hour)]
    return is_once_a_day and local.date() == first.date() and now.expr.split() == expected


async def _is_meant(words: str, job: Job, turn: Turn) -> bool:
    """Without a name, they mean the job of the last receipt or result in this chat."""
    if named := set(map(_stem, set(words_of(words)) - _ANY_JOB)):
        return named <= set(map(_stem, words_of(f"{job.name} {job.spec.body}")))
    shown = Entry.filter(session=turn.session, role__in=(Role.NOTE.value, Role.NOTICE.value))
    if (last := await shown.order_by("-id").first()) is None:
        return False
    undo = f"{Verb.UNDO}:{job.id}:"
    if any(button.data.startswith(undo) for button in last.details.buttons):
        return True
    return last.details.author == job.author and f"“{job.name}”," in (last.details.preamble or "")
