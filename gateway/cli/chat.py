"""`wakeful chat`: a face like the others, with the terminal for its chat."""

import asyncio
import re
from contextlib import suppress
from importlib import import_module
from typing import Annotated, NamedTuple

from typer import Argument

from wakeful.agent.tables import Entry
from wakeful.chat.incoming import Incoming
from wakeful.chat.transcripts import is_answer
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.core.users import Person
from wakeful.gateway.cli.following import LOOK_EVERY_SECS, Follower, require_success
from wakeful.gateway.cli.output import say, warn
from wakeful.gateway.cli.reading import ask, is_interactive, text_from
from wakeful.gateway.cli.stores import warn_unless_running
from wakeful.gateway.store import Store, open_store
from wakeful.scheduler.addresses import SessionId, SessionKind
from wakeful.scheduler.outbox.buttons import Button, Verb
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import Run, Status

SESSION = SessionId.of(SessionKind.CLI)
# With a slash, since a bare number may be the answer to a question.
_CHOICE = re.compile(r"\s*/([0-9]{1,4})\s*")
_TYPED_ANSWERS = {"y": Verb.ALLOW, "yes": Verb.ALLOW, "t": Verb.ALLOW_TURN, "a": Verb.ALLOW_ALWAYS}


async def chat(
    text: Annotated[
        list[str] | None,
        Argument(metavar="[TEXT|@FILE|-]", help="Without it, a conversation until Ctrl-D."),
    ] = None,
) -> None:
    """It remembers earlier messages until you send /new. /help lists the commands."""
    converses = not text and is_interactive()
    message = None if converses else text_from(" ".join(text or ["-"]))
    async with open_store(Home.find()) as store, Follower(store) as follower:
        terminal = _Terminal(store, follower)
        await (terminal.converse() if message is None else terminal.send(message))


class _Choice(NamedTuple):
    notice: Entry
    button: Button


class _Terminal:
    def __init__(self, store: Store, follower: Follower) -> None:
        self._store = store
        self._context = store.context
        self._runs = store.scheduler.runs
        self._follower = follower
        self._chat = follower.runtime.chat
        self._transcripts = self._chat.transcripts
        self._last_shown = 0

    async def converse(self) -> None:
        with suppress(ImportError):  # Where there is one, it gives `input` editing and history.
            import_module("readline")
        say("/help lists the commands. Ctrl-D leaves.")
        while (message := ask("> ")) is not None:
            try:
                if message:
                    await self._read_changes()
                    await self.send(message)
            except UserError as error:
                warn(f"Error: {error}")

    async def send(self, text: str) -> None:
        if choice := _CHOICE.fullmatch(text):
            await self._choose(int(choice[1]))
            return
        message = Incoming(self._owner, SESSION, text, self._context.clock.now())
        run = await self._chat.receive_in_transcript(message)
        if run.status == Status.FAILED:
            raise UserError(run.reason or "")
        run = await self._follow(run)
        if run.summary:
            say(run.summary)
        if await self._transcripts.notices_of(run.id):
            await self._offer_choices()
        require_success(run)

    @property
    def _owner(self) -> Person:
        return self._context.people.owner

    async def _read_changes(self) -> None:
        """A server may have changed the zone or the model since the last message."""
        self._store.config.reload()
        await self._context.people.refresh()

    async def _follow(self, run: Run) -> Run:
        following = asyncio.create_task(self._follower.to_the_end(run))
        try:
            while not following.done():
                await asyncio.wait([following], timeout=LOOK_EVERY_SECS)
                await self._show_notices(run)
            run = following.result()
        finally:
            await stop(following)
        await self._show_notices(run)
        return run

    async def _show_notices(self, run: Run) -> None:
        notices = await self._transcripts.notices_of(run.id)
        unseen = [notice for notice in notices if notice.id > self._last_shown]
        if not unseen:
            return
        buttons = await self._transcripts.live_buttons(unseen)
        failure = (await self._runs.load(run.id)).reason
        for notice in unseen:
            self._last_shown = notice.id
            if notice.text != failure:  # That one goes to stderr.
                say(notice.text)
            if answers := [button for button in buttons[notice.id] if is_answer(button)]:
                await self._ask_for_approval(notice, answers)

    async def _ask_for_approval(self, notice: Entry, answers: list[Button]) -> None:
        offered = {button.verb: button for button in answers}
        if not is_interactive():
            warn("Denied, since only a person at a terminal can allow it.")
            await self._transcripts.press(notice, offered[Verb.DENY].data, self._owner)
            return
        more = "(t allows every command of this turn) " if Verb.ALLOW_TURN in offered else ""
        more += "(a allows it always) " if Verb.ALLOW_ALWAYS in offered else ""
        typed = (ask(f"Allow? [y/N] {more}") or "").lower()
        button = offered.get(_TYPED_ANSWERS.get(typed, Verb.DENY), offered[Verb.DENY])
        say((await self._transcripts.press(notice, button.data, self._owner)).line)

    async def _choices(self) -> list[_Choice]:
        return [
            _Choice(notice, button)
            for notice in await self._transcripts.latest_notices(SESSION)
            for button in notice.details.buttons
            if not is_answer(button)
        ]

    async def _offer_choices(self) -> None:
        """End a reply with its buttons. A script gets them on stderr, apart from the answer."""
        choices = await self._choices()
        are_mixed = len({choice.notice.id for choice in choices}) > 1
        for number, (notice, button) in enumerate(choices, start=1):
            whose = f" ({notice.text.splitlines()[0]})" if are_mixed else ""
            (say if is_interactive() else warn)(f"  /{number} {button.label}{whose}")
        has_receipt = any(choice.button.verb == Verb.UNDO for choice in choices)
        if has_receipt or await self._runs.active(Cause.MANUAL):
            await warn_unless_running(self._store)

    async def _choose(self, number: int) -> None:
        choices = await self._choices()
        if not 0 < number <= len(choices):
            offer = f"Send one from /1 to /{len(choices)}." if choices else "/help lists commands."
            raise UserError(f"There is no choice {number} just now.", fix=offer)
        notice, button = choices[number - 1]
        result = await self._transcripts.press(notice, button.data, self._owner)
        if result.line:
            say(result.line)
        if screen := result.question or result.screen:
            say(screen.text)
        await self._offer_choices()
