"""Queues and stops the turns of a conversation. A turn is a run, and answers by itself."""

from collections.abc import Sequence
from datetime import datetime

from wakeful.agent.agent import Agent
from wakeful.chat.incoming import Incoming
from wakeful.core.errors import UserError
from wakeful.core.users import Person
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.jobs.spec import MAX_TEXT_LENGTH, Action
from wakeful.scheduler.runs.lineage import Stopped
from wakeful.scheduler.runs.request import Attachment, Cause, RunRequest
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.text import Notice

CHAT = "__chat__"
_MOVED_ON = "You wrote something else, so I took that as Deny, and did not do what I asked about."


def check_length(text: str) -> None:
    if not text.strip() or len(text) > MAX_TEXT_LENGTH:
        raise UserError(f"A message holds from 1 to {MAX_TEXT_LENGTH:,} characters.")


class Turns:
    """Each method joins the caller's transaction, if there is one."""

    def __init__(self, scheduler: Scheduler, agent: Agent) -> None:
        self._context = scheduler.context
        self._runs = scheduler.runs
        self._lineage = scheduler.lineage
        self._agent = agent

    async def say(
        self,
        person: Person,
        session: SessionId,
        text: str,
        *,
        said_at: datetime | None = None,
        attachments: Sequence[Attachment] = (),
        untrusted: bool = False,
        name: str = CHAT,
    ) -> Run:
        """Queue a turn. `untrusted` marks a message that carries someone else's words."""
        check_length(text)
        request = _request(person, session, text).model_copy(
            update={"untrusted": untrusted, "attachments": tuple(attachments)}
        )
        async with self._context.db.transaction():
            was_asking = await self._agent.approvals.withdraw(session, person)
            run = await self._runs.submit(name, Cause.CHAT, request, person.id, said_at)
            if was_asking:
                await self._agent.sessions.tell(run, Notice(_MOVED_ON))
        return run

    async def record(
        self, message: Incoming, reply: Notice | None, *, refused: bool = False
    ) -> Run:
        """Keep a message that needed no turn, with its reply, where the model sees neither."""
        request = _request(message.person, message.session, message.text)
        async with self._context.db.transaction():
            run = await self._runs.record(
                CHAT, request, message.person.id, failure=reply.text if reply and refused else None
            )
            await self._agent.sessions.add_command(run)
            if reply:
                await self._agent.sessions.tell(run, reply)
        return run

    async def stop(self, person: Person, session: SessionId) -> Stopped:
        """Cancel the turn under way, those that wait, their wake-ups, and the session's tasks.

        A member stops only their own.
        """
        async with self._context.db.transaction():
            active = await self._runs.in_lane(session) + await self._agent.tasks.of_session(session)
            theirs = [run.id for run in active if person.is_owner or run.author == person.id]
            return await self._lineage.stop(theirs)


def _request(person: Person, session: SessionId, text: str) -> RunRequest:
    prompt = text.replace("\0", " ").encode(errors="replace").decode()
    return RunRequest(
        action=Action.parse({"prompt": prompt, "deliver": "origin" if session.chat else "none"}),
        tools=person.tools,
        origin=session,
        session=session,
    )
