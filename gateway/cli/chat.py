"""`wakeful chat`: a face like the others, with the terminal for its chat."""

import asyncio
from contextlib import suppress
from importlib import import_module
from typing import Annotated

from typer import Argument

from wakeful.agent.approvals import Approvals
from wakeful.agent.chats import Chats
from wakeful.agent.sessions import Sessions
from wakeful.agent.tables import Entry, Role
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.gateway.cli.following import LOOK_EVERY_SECS, Follower, require_success
from wakeful.gateway.cli.output import say, warn
from wakeful.gateway.cli.reading import ask, is_interactive, text_from
from wakeful.gateway.store import Store, open_store
from wakeful.scheduler.addresses import SessionId, SessionKind
from wakeful.scheduler.tables import Run

SESSION = SessionId.of(SessionKind.CLI)


async def chat(
    text: Annotated[
        list[str] | None,
        Argument(metavar="[TEXT|@FILE|-]", help="Without it, a conversation until Ctrl-D."),
    ] = None,
) -> None:
    """It remembers earlier messages until you send /new."""
    converses = not text and is_interactive()
    message = None if converses else text_from(" ".join(text or ["-"]))
    async with open_store(Home.find()) as store, Follower(store) as follower:
        terminal = _Terminal(store, follower)
        await (terminal.converse() if message is None else terminal.send(message))


class _Terminal:
    def __init__(self, store: Store, follower: Follower) -> None:
        self._store = store
        self._follower = follower
        self._sessions = Sessions(store.context, store.scheduler.outbox)
        self._approvals = Approvals(store.context, self._sessions)
        self._chats = Chats(store.scheduler, self._approvals)
        self._last_shown = 0

    async def converse(self) -> None:
        with suppress(ImportError):  # Where there is one, it gives `input` editing and history.
            import_module("readline")
        say("/new starts afresh. Ctrl-D leaves.")
        while (message := ask("> ")) is not None:
            try:
                if message:
                    await self.send(message)
            except UserError as error:
                warn(f"Error: {error}")

    async def send(self, message: str) -> None:
        if message.strip() == "/new":
            await self._sessions.restart(SESSION)
            say("This is a fresh conversation. Your jobs are as they were.")
            return
        run = await self._chats.say(self._store.owner.person, SESSION, message)
        following = asyncio.create_task(self._follower.to_the_end(run))
        try:
            while not following.done():
                await asyncio.wait([following], timeout=LOOK_EVERY_SECS)
                await self._catch_up(run)
            run = following.result()
        finally:
            await stop(following)
        await self._catch_up(run)
        if run.summary:
            say(run.summary)
        require_success(run)

    async def _catch_up(self, run: Run) -> None:
        """A question is shown as a notice, so the notices are read after the questions."""
        questions = await self._approvals.open_questions(run.id)
        notices = Entry.filter(run_id=run.id, role=Role.NOTICE.value, id__gt=self._last_shown)
        for notice in await notices.order_by("id"):
            self._last_shown = notice.id
            if not await Run.exists(id=run.id, reason=notice.text):  # That one goes to stderr.
                say(notice.text)
        for question in questions:
            await self._approvals.answer(question.id, self._store.owner.person, allowed=_allows())


def _allows() -> bool:
    if not is_interactive():
        warn("Denied, since only a person at a terminal can allow it.")
        return False
    return (ask("Allow? [y/N] ") or "").lower() in ("y", "yes")
