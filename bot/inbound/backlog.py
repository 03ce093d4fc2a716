"""Works off the messages that could not be handled on arrival, in order within each chat.

They wait for a download, for the rest of a paste or an album, or behind one that does.
"""

import asyncio
import json
from functools import partial
from typing import Any

from telegram import Message

from wakeful.bot.api import BotApi
from wakeful.bot.inbound import messages
from wakeful.bot.inbound.arrivals import close_waiting, explain_failure, once
from wakeful.bot.inbound.dialogue import Dialogue
from wakeful.bot.inbound.downloads import Downloads
from wakeful.bot.tables import Arrival
from wakeful.core.context import Context
from wakeful.core.db.query import Query
from wakeful.core.db.signals import Topic
from wakeful.core.loops import repeat, stop
from wakeful.core.secrets import Secrets
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.outbox.service import Outbox

GATHER_SECS = 1.0
_MOST_PARTS = 40
_WORDS = ("text", "caption")
_WAITING_SESSIONS = Query("SELECT DISTINCT waits_in FROM inbox WHERE waits_in > ''")


class Backlog:
    def __init__(
        self,
        context: Context,
        outbox: Outbox,
        client: BotApi,
        downloads: Downloads,
        dialogue: Dialogue,
    ) -> None:
        self._db = context.db
        self._clock = context.clock
        self._outbox = outbox
        self._client = client
        self._downloads = downloads
        self._dialogue = dialogue
        self._workers: dict[str, asyncio.Task[None]] = {}
        self._wake = self._db.signals.listen(Topic.INBOX)

    async def run(self) -> None:
        try:
            await repeat(self.step, self._clock, self._wake)
        finally:
            await stop(*self._workers.values())

    async def step(self) -> None:
        for row in await self._db.query(_WAITING_SESSIONS):
            session = row["waits_in"]
            if session not in self._workers:
                self._workers[session] = worker = self._db.spawn(self._work(session))
                worker.add_done_callback(partial(self._ended, session))

    def _ended(self, session: str, _worker: asyncio.Task[None]) -> None:
        del self._workers[session]
        self._wake.set()

    async def _work(self, session: str) -> None:
        try:
            arrivals = await self._gather(session)
            if arrivals:
                await self._handle(session, arrivals, await self._client.username())
        except Exception as error:  # noqa: BLE001 (it is still stored, and is tried again)
            explain_failure(error)
            await self._clock.sleep(GATHER_SECS)

    async def _handle(self, session: str, arrivals: list[Arrival], username: str) -> None:
        parts = [stored_message(arrival) for arrival in arrivals]
        claim = partial(close_waiting, id__in=[arrival.id for arrival in arrivals])
        refuse = partial(self._outbox.post, Destination(session))
        try:
            fetched = await self._downloads.fetch(parts)
            act = partial(self._dialogue.answer, parts, username, fetched)
        except Exception as error:  # noqa: BLE001 (one bad file must not stop its chat)
            act = partial(refuse, explain_failure(error))
        await once(self._db, claim, act, refuse)

    async def _gather(self, session: str) -> list[Arrival]:
        """The oldest message with its other parts, once no more of them are coming."""
        arrived = self._db.signals.listen(Topic.INBOX)
        known, last_news = 0, self._clock.elapsed()
        while True:
            arrived.clear()
            arrivals, is_open = await _oldest(session)
            if len(arrivals) > known:
                known, last_news = len(arrivals), self._clock.elapsed()
            silence = self._clock.elapsed() - last_news
            if not is_open or silence >= GATHER_SECS:
                return arrivals
            await self._clock.wait(arrived, GATHER_SECS - silence)


def to_stored(message: Message, secrets: Secrets) -> str:
    """Its JSON, with secrets masked in its words and in those that it quotes."""

    def masked(fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {key: secrets.mask(fields[key]) for key in _WORDS if key in fields}

    return json.dumps(json.loads(message.to_json(), object_hook=masked))


def stored_message(arrival: Arrival) -> Message:
    return Message.de_json(json.loads(arrival.body or ""))


async def _oldest(session: str) -> tuple[list[Arrival], bool]:
    """The first waiting message's parts, and whether a further one may yet arrive."""
    waiting = await Arrival.filter(waits_in=session).order_by("id").limit(_MOST_PARTS)
    last = None
    for index, message in enumerate(map(stored_message, waiting)):
        if last and not messages.continues(last, message):
            return waiting[:index], False
        last = message
    return waiting, last is not None and messages.may_continue(last)
