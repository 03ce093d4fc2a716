"""Catches a model that says it will come back later and has scheduled nothing.

It knows English wordings only.
"""

import re

from tortoise.expressions import Q

from wakeful.agent.budget import HEARTBEAT
from wakeful.agent.turn import Turn
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import ACTIVE, Job, Run

CORRECTION = (
    "You said that something is scheduled, but no job was saved, so nothing will happen. "
    "Call CronAdd now, or say plainly that it is not scheduled."
)
NOT_SCHEDULED = "Nothing was scheduled. To be sure of a reminder, use /remind."

_PROMISE = re.compile(
    r"\bI(?:['’]ll| will) (?:be sure to |make sure to )?"
    r"(?:(?:remind|ping|nudge|notify|alert|wake) you\b(?! that|[,:])|send you a reminder)"
    r"|\bI(?:['’]ve| have)? (?:set(?: up)?|scheduled|created|added) (?:\w+ ){0,3}"
    r"(?:reminder|alarm)s?\b(?! (?:template|section|list|note|class|function|script))"
    r"|(?:^\W*|\b(?:your|the) |[,:] )reminder (?:is |has been )?(?:set|scheduled|created)\b",
    re.IGNORECASE,
)
_QUOTED = re.compile(r"```.*?(?:```|\Z)|`[^`\n]*`|[\"“][^\"“”\n]*[\"”]|^>[^\n]*", re.S | re.M)
_DEPENDS_ON_AN_ANSWER = re.compile(
    r"\b(?:if|once|when|after|whether|until|tell me|give me|let me know|say|not)\b", re.IGNORECASE
)
_IS_NO_PLAN = re.compile(
    r"\?\W*$|(?<!know )\b(?:if|once|as soon as) you\b|\b(?:earlier|yesterday)\b", re.IGNORECASE
)
_TIME = re.compile(
    r"\b(\d\d?)(?:[:.](\d\d)|(?= ?[ap]\.?m\b))|\bat (\d\d?)\b(?![:.]\d)", re.IGNORECASE
)
_JOBS_COMPARED = 500


def promises_in(answer: str) -> list[str]:
    """The sentences that promise, and do not merely offer, quote or explain."""
    return [
        sentence
        for sentence in re.split(r"(?<=[.!?])\s+|\n", _QUOTED.sub(" ", answer))
        if (found := _PROMISE.search(sentence))
        and not _DEPENDS_ON_AN_ANSWER.search(sentence, 0, found.start())
        and not _IS_NO_PLAN.search(sentence, found.end())
    ]


async def is_empty_promise(answer: str, turn: Turn) -> bool:
    promise = " ".join(promises_in(answer))
    if not promise or turn.run.checkpoint.jobs_saved:
        return False
    tasks = Run.filter(status__in=[status.value for status in ACTIVE], cause=Cause.TASK.value)
    if not _TIME.search(promise) and await tasks.filter(author=turn.person.id).exists():
        return False
    coming = Q(next_run_at__isnull=False) | Q(event_type__isnull=False)
    jobs = Job.filter(coming, author=turn.person.id).exclude(name=HEARTBEAT)
    nearest = await jobs.order_by("next_run_at").limit(_JOBS_COMPARED)
    return not any(_is_about(promise, job, turn) for job in nearest)


def _is_about(promise: str, job: Job, turn: Turn) -> bool:
    times = {
        (int(hour or bare) % 12, int(minute or 0)) for hour, minute, bare in _TIME.findall(promise)
    }
    due = job.next_run_at and job.next_run_at.astimezone(turn.person.zone)
    if due and (due.hour % 12, due.minute) in times:
        return True
    spec = job.readable_spec
    if spec is None or (times and spec.is_one_shot):
        return False
    subject = _words(promise) or _words(turn.request.action.body[:500])
    return bool(subject & _words(f"{job.name} {spec.body[:200]}"))


def _words(text: str) -> set[str]:
    common = {"remind", "reminder", "about", "your", "will", "every", "that", "with"}
    return set(re.findall(r"[^\W\d_]{4,}", text.lower())) - common
