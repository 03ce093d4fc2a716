"""Tells the owner that the database cannot be written, which the outbox then cannot do."""

from contextlib import suppress

from wakeful.bot.outbound.sender import Sender
from wakeful.core.context import Context
from wakeful.core.errors import PermanentError
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.scheduler.addresses import Chat

STEADY_SECS = 5
_REST_SECS = 300  # A disk that is nearly full fails and recovers over and over.


class StorageAlarm:
    def __init__(self, context: Context, sender: Sender) -> None:
        self._context = context
        self._sender = sender
        self._raised = False

    async def step(self) -> None:
        db, clock = self._context.db, self._context.clock
        if db.trouble and not self._raised:
            if db.backend.name != "sqlite":
                await clock.sleep(STEADY_SECS)  # A server that restarts is back by then.
            if db.trouble:
                fix = db.backend.remedy
                await self._tell(f"{db.trouble} {fix} Messages and jobs wait until it is mended.")
                self._raised = True
        elif self._raised and not db.trouble:
            await clock.sleep(STEADY_SECS)
            if not db.trouble:
                await self._tell("The database works again. I am catching up on what waited.")
                self._raised = False
                await clock.sleep(_REST_SECS)

    async def _tell(self, text: str) -> None:
        if (owner_id := self._context.people.owner.id) != UNPAIRED_OWNER:
            with suppress(PermanentError):
                await self._sender.send_now(Chat(owner_id), text)
