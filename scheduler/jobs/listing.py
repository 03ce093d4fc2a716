"""Read-only lists of jobs, for every face. A list is narrowed first, and then read in an order."""

import re
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Self

from tortoise.expressions import Case, Q, When
from tortoise.queryset import QuerySet

from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.tables import Job, PauseKind, Status

FIRING = Q(next_run_at__isnull=False) | Q(event_type__isnull=False)
COMING = FIRING | Q(paused_until__isnull=False)
LIVE = FIRING | Q(enabled=False)
_INVALID = Q(invalid__isnull=False)
_LETTERS_WITH_MORE_FORMS = ("σςΣ", "iıIİ", "ßẞ")


class JobState(StrEnum):
    CURRENT = "current"
    """It has not ended."""
    PAUSED = "paused"
    FAILING = "failing"
    ENDED = "ended"


_STATES = {
    JobState.CURRENT: LIVE | _INVALID,
    JobState.PAUSED: Q(enabled=False),
    JobState.FAILING: Q(last_status=Status.FAILED.value) | _INVALID,
    JobState.ENDED: ~(LIVE | _INVALID),
}


def _in_any_case(letter: str) -> str:
    """A pattern that Python and PostgreSQL read alike."""
    forms = {letter, letter.lower()[0], letter.upper(), letter.upper().lower(), letter.casefold()}
    forms.update(*(family for family in _LETTERS_WITH_MORE_FORMS if letter in family))
    return f"(?:{'|'.join(map(re.escape, sorted(forms)))})"


def visible_jobs(actor: Actor) -> QuerySet[Job]:
    """Members see their own. A group sees only those that were made in it."""
    # `all()` would bind the connection now, and a transaction that began later would wait for it.
    jobs = Job.filter() if actor.person.is_owner else Job.filter(author=actor.person.id)
    if actor.group is None:
        return jobs
    here = Chat(actor.group.id).session
    return jobs.filter(Q(origin=here) | Q(origin__startswith=f"{here}:"))


@dataclass(frozen=True)
class JobListing:
    _jobs: QuerySet[Job]

    def in_state(self, state: JobState) -> Self:
        return self._where(_STATES[state])

    def firing(self) -> Self:
        """Those with a next time, or that wait for an event."""
        return self._where(FIRING)

    def coming(self) -> Self:
        """Those that will fire again if nobody steps in."""
        return self._where(COMING)

    def paused_by_hand(self) -> Self:
        return self._where(Q(enabled=False, pause_kind=PauseKind.MANUAL.value))

    def made_by(self, author_id: int) -> Self:
        return self._where(Q(author=author_id))

    def stopped(self) -> Self:
        """Those that will not fire until someone resumes or mends them."""
        return self._where(Q(enabled=False) | _INVALID)

    def matching(self, words: str) -> Self:
        """Those whose name holds these words, in any letter case."""
        if words.isascii():  # That is as far as a database's own, quicker folding surely goes.
            return self._where(Q(name__icontains=words))
        return self._where(Q(name__posix_regex="".join(map(_in_any_case, words))))

    def starting_with(self, stem: str) -> Self:
        return self._where(Q(name__startswith=stem))

    def without_reserved(self) -> Self:
        """Without Wakeful's own, such as the heartbeat."""
        return self._where(~Q(name__startswith="__", name__endswith="__"))

    async def count(self) -> int:
        return await self._jobs.count()

    async def names(self) -> list[str]:
        return [row["name"] for row in await self._jobs.values("name")]

    async def spelling_of(self, name: str) -> str:
        """The name as a job has it, if it differs only in letter case."""
        alike = [one for one in await self.matching(name).names() if len(one) == len(name)]
        return name if name in alike or not alike else alike[0]

    async def newest(self, limit: int, *, before: int | None = None) -> list[Job]:
        jobs = self._jobs if before is None else self._jobs.filter(id__lt=before)
        return await jobs.order_by("-id").limit(limit)

    async def oldest(self, limit: int | None = None, *, after: int = 0) -> list[Job]:
        jobs = self._jobs.filter(id__gt=after).order_by("id")
        return await (jobs if limit is None else jobs.limit(limit))

    async def soonest(self, limit: int, *, offset: int = 0) -> list[Job]:
        """By their next time. Those that have none come last."""
        is_idle = Case(When(next_run_at__isnull=True, then="yes"), default="no")
        jobs = self._jobs.annotate(is_idle=is_idle).order_by("is_idle", "next_run_at", "id")
        return await jobs.offset(offset).limit(limit)

    def due_by(self, end: datetime) -> Self:
        return self._where(Q(due_at__lte=end, next_run_at__lte=end))

    async def next_due(self, limit: int) -> list[Job]:
        """Like `soonest` without the idle ones, at a cost that does not grow with their number."""
        # `due_at` has the index. It differs from `next_run_at` only for jobs that start early.
        timed = self._jobs.filter(due_at__isnull=False, next_run_at__isnull=False)
        jobs = await timed.order_by("due_at").limit(limit)
        return sorted(jobs, key=lambda job: job.next_run_at or job.created_at)

    def _where(self, condition: Q) -> Self:
        return type(self)(self._jobs.filter(condition))
