"""Buttons in the web chat and the terminal, where a message is an entry of a transcript."""

from collections.abc import Sequence

from wakeful.agent.agent import Agent
from wakeful.agent.approvals import ANSWERS
from wakeful.agent.tables import Entry, Role
from wakeful.chat.buttons import Buttons, PressResult, buttons_after
from wakeful.core.db.database import Database
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.outbox.buttons import Button, button
from wakeful.scheduler.views.text import Notice


class Transcripts:
    def __init__(self, db: Database, agent: Agent, buttons: Buttons) -> None:
        self._db = db
        self._sessions = agent.sessions
        self._approvals = agent.approvals
        self._buttons = buttons

    async def notices_of(self, run_id: int) -> list[Entry]:
        return await Entry.filter(run_id=run_id, role=Role.NOTICE.value).order_by("id")

    async def latest_notices(self, session: str) -> list[Entry]:
        """Those of the last message that got any."""
        last = await Entry.filter(session=session, role=Role.NOTICE.value).order_by("-id").first()
        return await self.notices_of(last.run_id) if last and last.run_id else []

    async def live_buttons(self, entries: Sequence[Entry]) -> dict[int, list[Button]]:
        """Each entry's buttons, by its id, without those of a question that is closed."""
        asking = {one.run_id for one in entries if one.run_id and one.details.buttons}
        open_answers = {
            button("", verb, approval.id).data
            for approval in await self._approvals.waiting_for(asking)
            for verb in ANSWERS
        }
        return {
            entry.id: [
                one
                for one in entry.details.buttons
                if one.data in open_answers or not is_answer(one)
            ]
            for entry in entries
        }

    async def press(self, entry: Entry, data: str, person: Person) -> PressResult:
        """Press a button, and rewrite its notice as Telegram's message would be.

        The person acts in the notice's session, whose model has to hear of an Undo.
        """
        actor = Actor(person, SessionId(entry.session), from_chat=True)
        async with self._db.transaction():
            result = await self._buttons.press(data, actor)
            kept = Notice(entry.text, buttons_after(data, entry.details.buttons))
            shown = result.question or result.screen or kept
            await self._sessions.rewrite_notice(entry, shown, outcome=result.line or None)
        return result


def is_answer(one: Button) -> bool:
    """Whether it answers a request for approval."""
    return one.verb in ANSWERS
