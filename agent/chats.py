"""Where a face hands over what a person said. The answer comes back through the outbox."""

from collections.abc import Sequence
from datetime import datetime

from wakeful.agent.approvals import Approvals
from wakeful.core.errors import UserError
from wakeful.core.users import Person
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.jobs.spec import MAX_TEXT_LENGTH, Action
from wakeful.scheduler.runs.request import Attachment, Cause, RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run

CHAT = "__chat__"


class Chats:
    """Each method joins the caller's transaction, if there is one."""

    def __init__(self, scheduler: Scheduler, approvals: Approvals) -> None:
        self._scheduler = scheduler
        self._approvals = approvals

    async def say(
        self,
        person: Person,
        session: SessionId,
        text: str,
        *,
        said_at: datetime | None = None,
        attachments: Sequence[Attachment] = (),
        untrusted: bool = False,
    ) -> Run:
        """Queue a turn. `untrusted` marks a message that carries someone else's words."""
        if not text.strip() or len(text) > MAX_TEXT_LENGTH:
            raise UserError(f"A message holds from 1 to {MAX_TEXT_LENGTH:,} characters.")
        prompt = text.replace("\0", " ").encode(errors="replace").decode()
        request = RunRequest(
            action=Action.parse(
                {"prompt": prompt, "deliver": "origin" if session.chat else "none"}
            ),
            tools=person.tools,
            origin=session,
            session=session,
            untrusted=untrusted,
            attachments=tuple(attachments),
        )
        async with self._scheduler.context.db.transaction():
            await self._approvals.withdraw(session, person)
            return await self._scheduler.runs.submit(CHAT, Cause.CHAT, request, person.id, said_at)

    async def stop(self, person: Person, session: SessionId) -> int:
        """Cancel the turn under way and those that wait. A member stops only their own."""
        turns = Run.filter(lane=session)
        turns = turns if person.is_owner else turns.filter(author=person.id)
        return await self._scheduler.runs.cancel(turns, "It was stopped.")
