"""Wakeful inside the test's own loop, on a manual clock.

Its duties take a step only when the test says so, unless the test calls `serve`.
"""

import asyncio
import contextvars
from contextlib import AsyncExitStack
from datetime import timedelta

from tests.support.clock import ManualClock, at
from tests.support.homes import MEMBER, OWNER, write_home
from tests.support.waiting import until
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.gateway.runtime import open_runtime
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.tables import Delivery, Run


class App:
    """Without a `telegram` fake, what is addressed to chats is gathered in `sent`."""

    def __init__(self, home, database_url, clock=None, **settings):
        self.home = home
        self.clock = clock or ManualClock()
        self.sent: list[Delivery] = []
        self._settings = {"database": {"url": database_url}} | settings
        self._stack = AsyncExitStack()
        write_home(home, **self._settings)

    async def open(self):
        # A task of its own keeps it open, since a fixture and its test differ in context.
        opened = asyncio.get_running_loop().create_future()
        keeper = asyncio.create_task(self._keep_open(opened))
        self._stack.push_async_callback(stop, keeper)
        await asyncio.wait([opened, keeper], return_when=asyncio.FIRST_COMPLETED)
        self.runtime, context = (keeper if keeper.done() else opened).result()
        for variable, value in context.items():
            variable.set(value)
        self.scheduler, self.agent = self.runtime.store.scheduler, self.runtime.agent
        self.engine, self.jobs = self.runtime.engine, self.scheduler.jobs
        self.db, self.people = self.scheduler.context.db, self.scheduler.context.people
        self._stack.push_async_callback(self.engine.runner.interrupt)
        if not self._settings.get("telegram"):
            self.runtime.senders["chat"] = self._gather
        return self

    async def close(self):
        await self._stack.aclose()

    async def restart(self):
        """As after a crash: attempts under way are cut off, and nothing is tidied."""
        await self.close()
        await self.open()

    async def serve(self):
        """Start every duty, as the real process does."""
        ready = asyncio.Event()
        serving = asyncio.create_task(self.runtime.serve(ready.set))
        self._stack.push_async_callback(stop, serving)
        await until(lambda: ready.is_set() or (serving.done() and serving.result()))

    async def configure(self, **settings):
        """Save agent.toml with these changes, and apply it."""
        self._settings |= settings
        write_home(self.home, **self._settings)
        await self.runtime.reloader.apply()
        await self.scheduler.authors.step()

    def actor(self, user=OWNER, *, origin=None):
        """The CLI's way of acting or, with an origin, a chat's."""
        return Actor(
            self.people.find(user), origin and SessionId(origin), from_chat=origin is not None
        )

    @property
    def owner(self):
        return self.actor(OWNER)

    @property
    def member(self):
        return self.actor(MEMBER, origin=f"chat:{MEMBER}")

    async def add(self, name="job", actor=None, **fields):
        """`cron=`, `rule=`, `every=` (seconds), `at=`, `in_=` and so on stand for a schedule."""
        shorthands = {
            "cron": lambda expr: {"kind": "cron", "expr": expr},
            "rule": lambda rule: {"kind": "rrule", "rule": rule},
            "after_done": lambda every: {"kind": "after_done", "every": every},
            "every": lambda seconds: {"kind": "interval", "every_ms": seconds * 1000},
            "at": lambda moment: {"kind": "one_shot", "at": moment},
            "in_": lambda delay: {"kind": "one_shot", "in": delay},
            "on": lambda event_type: {"kind": "event", "event_type": event_type},
        }
        for key in shorthands.keys() & fields.keys():
            fields["schedule"] = shorthands[key](fields.pop(key))
        return (
            await self.jobs.add(JobSpec.parse({"name": name, **fields}), actor or self.owner)
        ).job

    async def step(self):
        """Take each duty's step once, and leave running what is slow."""
        engine = self.engine
        await engine.recorder.step()
        await engine.runner.reconcile()
        await engine.timer.step()
        await engine.runner.step()
        await engine.dispatcher.step()
        while await engine.dispatcher.drain():
            await engine.dispatcher.step()

    async def settle(self):
        """Do everything that is due, to its end."""
        while True:
            await self.step()
            if not (await self.engine.runner.drain() or self.engine.recorder.waiting):
                return

    async def advance(self, seconds=0, *, to=None, **more):
        """Let time pass in one stride, as if Wakeful had been down, and settle."""
        stride = at(to) - self.clock.now() if to else timedelta(seconds=seconds, **more)
        self.clock.advance(stride.total_seconds())
        await self.settle()

    async def say(self, text, user=OWNER, session=None, **more):
        """Queue a chat turn without waiting for it."""
        return await self.runtime.chat.turns.say(
            self.people.find(user), SessionId(session or f"chat:{user}"), text, **more
        )

    async def chat(self, text, user=OWNER, session=None, **more):
        run = await self.say(text, user, session, **more)
        await self.settle()
        return await Run.get(id=run.id)

    async def press(self, label, user=OWNER):
        """Press the newest button with this label in the user's chat."""
        place = f"chat:{user}"
        buttons = [one for sent in self.sent if sent.destination == place for one in sent.buttons]
        data = [one.data for one in buttons if one.label == label][-1]
        return (await self.runtime.chat.buttons.press(data, self.actor(user, origin=place))).line

    async def runs(self, name=None):
        """The oldest first."""
        return await (Run.filter(job_name=name) if name else Run.all()).order_by("id")

    def texts(self, user=OWNER):
        return [sent.text for sent in self.sent if sent.destination == f"chat:{user}"]

    async def _keep_open(self, opened):
        async with open_runtime(Home(self.home), self.clock) as runtime:
            opened.set_result((runtime, contextvars.copy_context()))
            await asyncio.Event().wait()

    async def _gather(self, delivery, _progress):
        self.sent.append(delivery)
