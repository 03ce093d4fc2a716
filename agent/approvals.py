"""Asks the person in a chat to allow one tool call. The question survives a restart."""

import re
from datetime import timedelta

from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Approval
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError
from wakeful.core.users import Person
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.text import Notice

PATIENCE = timedelta(minutes=10)
_SAFETY_CHECK_SECS = 5
# Characters that could make a command look like another.
_MISLEADING = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


class Approvals:
    def __init__(self, context: Context, sessions: Sessions) -> None:
        self._context = context
        self._db = context.db
        self._sessions = sessions

    async def ask(self, turn: Turn, call: str, question: str) -> None:
        question = _MISLEADING.sub(lambda found: ascii(found[0]).strip("'"), question)
        approval = Approval(
            run_id=turn.run.id,
            call=call,
            person_id=turn.person.id,
            question=self._context.secrets.mask(question),
            asked_at=self._context.clock.now(),
        )
        async with self._db.transaction():
            if await self._db.insert_new(approval):
                buttons = [
                    button(verb.title(), verb, approval.id) for verb in (Verb.ALLOW, Verb.DENY)
                ]
                await self._sessions.show(turn, Notice(question, buttons))

    async def outcome(self, turn: Turn, call: str) -> bool:
        """Wait for the answer. None in time counts as no."""
        answered, clock = self._db.signals.listen(Topic.APPROVALS), self._context.clock
        while (approval := await Approval.get(run_id=turn.run.id, call=call)).allowed is None:
            if clock.now() - approval.asked_at >= PATIENCE:
                await self._settle(False, id=approval.id)
            else:
                await clock.wait(answered, _SAFETY_CHECK_SECS)
                answered.clear()
        return approval.allowed

    async def was_asked(self, turn: Turn, call: str) -> bool:
        return await Approval.exists(run_id=turn.run.id, call=call)

    async def open_questions(self, run_id: int) -> list[Approval]:
        return await Approval.filter(run_id=run_id, allowed__isnull=True)

    async def answer(self, approval_id: int, person: Person, *, allowed: bool) -> bool:
        """False if it is answered already, too late, or its turn is over."""
        approval = await Approval.get_or_none(id=approval_id, person_id=person.id)
        if approval is None:
            raise NotFoundError("Not found: that question is not yours to answer.")
        in_time = self._context.clock.now() - approval.asked_at < PATIENCE
        is_active = await Run.exists(id=approval.run_id, finished_at=None)
        return in_time and is_active and await self._settle(allowed, id=approval_id)

    async def withdraw(self, session: str, person: Person) -> None:
        """Someone who writes again instead of answering has moved on."""
        rows = await self._db.query(
            """SELECT approvals.id FROM runs JOIN approvals ON approvals.run_id = runs.id
               WHERE lane = $1 AND person_id = $2 AND allowed IS NULL""",
            *(session, person.id),
        )
        if rows:
            await self._settle(False, id__in=[row["id"] for row in rows])

    async def _settle(self, allowed: bool, **which: object) -> bool:
        async with self._db.transaction(Topic.APPROVALS):
            return bool(
                await Approval.filter(allowed__isnull=True, **which).update(allowed=allowed)
            )
