"""Catches a model that says it will come back later and has scheduled nothing.

It knows English wordings only.
"""

import re

from wakeful.agent.reminders.read_request import subject_of
from wakeful.agent.turn import Turn
from wakeful.scheduler.jobs.service import Jobs
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.runs.service import Runs
from wakeful.scheduler.tables import Job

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
    r"\?[^\w?]*$|(?<!know )\b(?:if|once|as soon as) you\b|\b(?:earlier|yesterday)\b", re.IGNORECASE
)
_TIME = re.compile(
    r"\b(\d\d?)(?:[:.](\d\d)|(?= ?[ap]\.?m\b))|\bat (\d\d?)\b(?![:.]\d)", re.IGNORECASE
)
_JOBS_COMPARED = 500


def promises_in(answer: str) -> list[str]:
    """The sentences that promise, and do not merely offer, quote or explain."""
    return [
        sentence
        for sentence in re.split(r"(?<=[.!?])\s+|\n", without_quotes(answer))
        if (found := _PROMISE.search(sentence))
        and not _DEPENDS_ON_AN_ANSWER.search(sentence, 0, found.start())
        and not _IS_NO_PLAN.search(sentence, found.end())
    ]


def without_quotes(answer: str) -> str:
    return _QUOTED.sub(" ", answer)


class Promises:
    def __init__(self, jobs: Jobs, runs: Runs) -> None:
        self._jobs = jobs
        self._runs = runs

    async def is_empty(self, answer: str, turn: Turn) -> bool:
        """The answer promises something, and no job or background task backs it."""
        promise = " ".join(promises_in(answer))
        if not promise or turn.run.checkpoint.jobs_saved:
            return False
        tasks = [] if _TIME.search(promise) else await self._runs.active(Cause.TASK)
        if any(task.author == turn.person.id for task in tasks):
            return False
        coming = self._jobs.by_author(turn.person.id).firing().without_reserved()
        nearest = await coming.soonest(_JOBS_COMPARED)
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
    subject = subject_of(promise) or subject_of(turn.request.action.body[:500])
    return bool(subject & subject_of(f"{job.name} {spec.body[:200]}"))
