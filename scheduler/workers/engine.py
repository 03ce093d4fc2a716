"""The scheduler's background duties.

timer -> runner -> (execute) -> recorder -> dispatcher -> (send)
"""

import asyncio
from collections.abc import Mapping, Sequence
from contextlib import suppress

from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.loops import repeat, together
from wakeful.core.tables import Marker
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.runs.outcome import Execute, Listener
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run
from wakeful.scheduler.workers.dispatcher import GRACE_SECS, Dispatcher, Send
from wakeful.scheduler.workers.recorder import Recorder
from wakeful.scheduler.workers.retention import Prune, Retention
from wakeful.scheduler.workers.runner import Runner
from wakeful.scheduler.workers.timer import Timer

_HOUR = 3600
_PROBE_SECS = 10
_PROBE_BYTES = 64_000


class Engine:
    def __init__(
        self,
        scheduler: Scheduler,
        execute: Execute,
        senders: Mapping[DestinationKind, Send],
        listeners: Sequence[Listener] = (),
        pruners: Sequence[Prune] = (),
    ) -> None:
        context, settings, outbox = scheduler.context, scheduler.settings, scheduler.outbox
        self._context = context
        self._authors = scheduler.authors
        self.timekeeper = scheduler.timekeeper
        self.timer = Timer(context, outbox)
        self.recorder = Recorder(context, settings, outbox, scheduler.events, listeners)
        self.runner = Runner(context, settings, execute, self.recorder, outbox)
        self.dispatcher = Dispatcher(context, outbox, senders)
        self.retention = Retention(context, settings, pruners)

    async def work(self) -> None:
        """The duties of every process."""
        await self.timekeeper.start()
        people = self._context.db.signals.listen(Topic.PEOPLE, Topic.SETTINGS)
        try:
            await together(
                repeat(self._authors.step, self._context.clock, people, _HOUR),
                repeat(self._probe_storage, self._context.clock, asyncio.Event(), _PROBE_SECS),
                repeat(self.timer.load_holidays, self._context.clock, asyncio.Event(), _HOUR),
                self.timekeeper.work(),
                self.timer.run(),
                self.runner.run(),
                self.recorder.run(),
            )
        finally:
            with suppress(StorageError):
                await self.recorder.step()
            await self.dispatcher.drain(GRACE_SECS)
            await self.dispatcher.close()

    async def lead(self) -> None:
        """The duties of the one leading process."""
        await self.timekeeper.start()
        await together(
            self.timekeeper.lead(),
            self.dispatcher.run(),
            repeat(self.timer.flag_damaged, self._context.clock, asyncio.Event(), _HOUR),
            repeat(self.retention.step, self._context.clock, asyncio.Event(), _HOUR),
        )

    async def carry_out(self, run: Run) -> None:
        """Make one attempt at this run and at sending its result, and touch nothing else."""
        await self.runner.reconcile()
        await self.runner.step(only=run.id)
        try:
            await self.runner.drain()
        finally:
            await self.runner.interrupt()
        await self.recorder.step()
        await self.dispatcher.step(run.id)
        while await self.dispatcher.drain():
            await self.dispatcher.step(run.id)

    async def _probe_storage(self) -> None:
        """Only a write shows that a full disk has room again, and an idle process makes none."""
        db = self._context.db
        await db.check()
        if db.trouble:
            async with db.transaction(Topic.STORAGE):
                await db.insert([Marker(name="probe", value=" " * _PROBE_BYTES)])
                await Marker.filter(name="probe").delete()
