"""Asks the person in a chat to allow a tool call. The question survives a restart."""

import re
from collections.abc import Collection
from datetime import timedelta
from hashlib import sha256

from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Approval
from wakeful.agent.trust.allowances import allow
from wakeful.agent.turn import Turn
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError
from wakeful.core.time.durations import describe_duration
from wakeful.core.users import Person
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.views.text import Notice

PATIENCE = timedelta(minutes=10)
ANSWERS = {
    Verb.ALLOW: "Allow",
    Verb.DENY: "Deny",
    Verb.ALLOW_TURN: "Allow for this turn",
    Verb.ALLOW_ALWAYS: "Always allow",
}
_OUTCOMES = {
    Verb.ALLOW: "Allowed.",
    Verb.DENY: "Denied.",
    Verb.ALLOW_TURN: "Allowed, as are the further commands of this turn.",
    Verb.ALLOW_ALWAYS: "Allowed, also from now on.",
}
MOST_OFFERS_A_RUN = 3
_ANY_COMMAND = "*"
"""The `call` of the approval that "Allow for this turn" adds to its run."""
_EXPIRED = f"No answer came in {describe_duration(PATIENCE)}, so I did not do what I asked about."
_SAFETY_CHECK_SECS = 5
# Characters that could make a command look like another.
_MISLEADING = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\u202a-\u202e\u2066-\u2069]")


class Approvals:
    def __init__(self, scheduler: Scheduler, sessions: Sessions) -> None:
        self._context = scheduler.context
        self._db = scheduler.context.db
        self._runs = scheduler.runs
        self._outbox = scheduler.outbox
        self._sessions = sessions

    async def ask(
        self,
        turn: Turn,
        call: str,
        question: str,
        command: str | None = None,
        subject: str | None = None,
    ) -> None:
        """`command` is given for one that ends with the turn, as "Allow for this turn" requires.

        That leave is neither offered nor honoured once the turn has read outside text, which
        could have dictated the command.
        """
        for_turn = command is not None and not turn.untrusted
        is_offered = {Verb.ALLOW_TURN: for_turn, Verb.ALLOW_ALWAYS: subject is not None}
        verbs = [verb for verb in ANSWERS if is_offered.get(verb, True)]
        async with self._db.transaction():
            has_leave = for_turn and await Approval.exists(run_id=turn.run.id, call=_ANY_COMMAND)
            text = _visible(f"Running, as you allowed:\n{command}" if has_leave else question)
            approval = Approval(
                run_id=turn.run.id,
                call=call,
                person_id=turn.person.id,
                question=self._context.secrets.mask(text),
                subject=subject,
                allowed=True if has_leave else None,
                asked_at=self._context.clock.now(),
            )
            if await self._db.insert_new(approval):
                buttons = [button(ANSWERS[verb], verb, approval.id) for verb in verbs]
                await self._sessions.show(turn, Notice(text, [] if has_leave else buttons))

    async def offer(self, turn: Turn, subject: str) -> None:
        """Tell a run's author, once a day, what it was refused, with a button that allows it."""
        run, now = turn.run, self._context.clock.now()
        text = _visible(
            f"“{run.job_name}” had read outside text and then wanted to use {subject}, which "
            "you had not named. I refused, since that text may have asked for it."
        )
        digest = sha256(
            f"{run.author} {run.job_name} {subject}".encode(errors="replace")
        ).hexdigest()
        refusal = Approval(
            run_id=run.id,
            call=digest,
            person_id=turn.person.id,
            question=self._context.secrets.mask(text),
            subject=subject,
            allowed=False,
            asked_at=now,
        )
        async with self._db.transaction():
            has_room = await Approval.filter(run_id=run.id).count() < MOST_OFFERS_A_RUN
            if has_room and await self._db.insert_new(refusal):
                buttons = [button("Allow it from now on", Verb.ALLOW_NEXT_TIME, refusal.id)]
                await self._outbox.tell(
                    turn.person.id, text, buttons, key=f"unnamed:{digest}:{now:%F}"
                )

    async def allow_next_time(self, approval_id: int, person: Person) -> str:
        approval = await Approval.get_or_none(id=approval_id)
        if not (approval and approval.subject and person.has_id(approval.person_id)):
            raise NotFoundError("Not found: that question is gone, or not yours to answer.")
        await allow(self._db, person, approval.subject)
        return f"{approval.subject} is allowed from now on. /allowed takes that back."

    async def outcome(self, turn: Turn, call: str) -> bool:
        """Wait for the answer. None in time counts as no."""
        answered, clock = self._db.signals.listen(Topic.APPROVALS), self._context.clock
        while True:
            approval = await Approval.get(run_id=turn.run.id, call=call)
            if approval.allowed is not None:
                return approval.allowed
            if self._is_in_time(approval):
                await clock.wait(answered, _SAFETY_CHECK_SECS)
                answered.clear()
                continue
            async with self._db.transaction():
                if await self._settle(approval, allowed=False):
                    await self._sessions.show(turn, Notice(_EXPIRED))

    async def was_asked(self, turn: Turn, call: str) -> bool:
        return await Approval.exists(run_id=turn.run.id, call=call)

    async def waiting_for(self, run_ids: Collection[int]) -> list[Approval]:
        """The questions of these runs that can still be answered."""
        unanswered = await Approval.filter(run_id__in=run_ids, allowed__isnull=True)
        if not unanswered:
            return []
        runs = await self._runs.load_many([approval.run_id for approval in unanswered])
        active = {run.id for run in runs if run.is_active}
        return [one for one in unanswered if one.run_id in active and self._is_in_time(one)]

    async def waiting_in(self, session: str, person: Person) -> Approval | None:
        run_id = await self._turn_under_way(session, person)
        return await self._waiting_of(run_id) if run_id else None

    async def answer(self, approval_id: int, person: Person, verb: Verb) -> str:
        """Say what happened."""
        approval = await Approval.get_or_none(id=approval_id, person_id=person.id)
        if approval is None:
            raise NotFoundError("Not found: that question is not yours to answer.")
        async with self._db.transaction():
            is_open = approval in await self.waiting_for([approval.run_id])
            if not (is_open and await self._settle(approval, allowed=verb != Verb.DENY)):
                return "That question is closed."
            if verb == Verb.ALLOW_TURN:
                await self._allow_any_command(approval)
            elif verb == Verb.ALLOW_ALWAYS:
                await self.allow_next_time(approval_id, person)
        return _OUTCOMES[verb]

    async def withdraw(self, session: str, person: Person) -> bool:
        """Someone who writes again has moved on. Returns whether that denied a question.

        It also ends their leave for the turn, so "no, wait" holds the next command back.
        """
        run_id = await self._turn_under_way(session, person)
        if run_id is None:
            return False
        async with self._db.transaction():
            await Approval.filter(run_id=run_id, call=_ANY_COMMAND).delete()
            approval = await self._waiting_of(run_id)
            return approval is not None and await self._settle(approval, allowed=False)

    async def _turn_under_way(self, session: str, person: Person) -> int | None:
        """A session's turns go one by one, so only the first can be asking."""
        first = await self._runs.in_lane(session, limit=1)
        return first[0].id if first and first[0].author == person.id else None

    async def _waiting_of(self, run_id: int) -> Approval | None:
        return next(iter(await self.waiting_for([run_id])), None)

    async def _allow_any_command(self, pressed: Approval) -> None:
        leave = Approval(
            run_id=pressed.run_id,
            call=_ANY_COMMAND,
            person_id=pressed.person_id,
            question=pressed.question,
            allowed=True,
            asked_at=pressed.asked_at,
        )
        await self._db.insert([leave])

    def _is_in_time(self, approval: Approval) -> bool:
        return self._context.clock.now() - approval.asked_at < PATIENCE

    async def _settle(self, approval: Approval, *, allowed: bool) -> bool:
        """False if it has been answered meanwhile."""
        async with self._db.transaction(Topic.APPROVALS):
            unanswered = Approval.filter(id=approval.id, allowed__isnull=True)
            return bool(await unanswered.update(allowed=allowed))


def _visible(text: str) -> str:
    return _MISLEADING.sub(lambda found: ascii(found[0]).strip("'"), text)
