"""The scheduler alone, with a script in place of the agent and another in place of Telegram."""

import asyncio
import contextvars
from collections import defaultdict, deque

from tests.support.app import App
from tests.support.faults import sql
from tests.support.homes import OWNER, write_home
from tests.support.waiting import loop_turns, until
from wakeful.core.home import Home
from wakeful.core.loops import stop, together
from wakeful.gateway.store import open_store
from wakeful.scheduler.runs.outcome import Result
from wakeful.scheduler.tables import Job
from wakeful.scheduler.workers.engine import Engine


class Script:
    """Steps by name. Each is an error to raise, an event to wait for, a function or a value."""

    def __init__(self):
        self._steps = defaultdict(deque)
        self.cancelled = []

    def plan(self, name, *steps):
        self._steps[name].extend(steps)

    def hold(self, name, *then):
        """The next call waits until the returned event is set, and then takes these steps."""
        gate = asyncio.Event()
        self.plan(name, gate, *then)
        return gate

    async def play(self, name, *arguments):
        step = self._steps[name].popleft() if self._steps[name] else None
        if isinstance(step, asyncio.Event):
            try:
                await step.wait()
            except asyncio.CancelledError:
                self.cancelled.append(name)
                raise
            return await self.play(name, *arguments)
        if isinstance(step, Exception):
            raise step
        return await step(*arguments) if callable(step) else step


class Rig(App):
    """Unscripted, a run answers with its own prompt or text, and a send is accepted."""

    def __init__(self, *arguments, **settings):
        super().__init__(*arguments, **settings)
        self.work, self.sends = Script(), Script()
        self.executed, self.tried = [], []

    async def open(self):
        opened = asyncio.get_running_loop().create_future()
        keeper = asyncio.create_task(self._keep_open(opened))
        self._stack.push_async_callback(stop, keeper)
        await asyncio.wait([opened, keeper], return_when=asyncio.FIRST_COMPLETED)
        self.store, context = (keeper if keeper.done() else opened).result()
        for variable, value in context.items():
            variable.set(value)
        self.scheduler, self.jobs = self.store.scheduler, self.store.scheduler.jobs
        self.db, self.people = self.store.context.db, self.store.context.people
        self.outbox = self.scheduler.outbox
        senders = dict.fromkeys(("chat", "file", "webhook", "web"), self._send)
        self.engine = Engine(self.scheduler, self._execute, senders)
        self._stack.push_async_callback(self.engine.runner.interrupt)
        return self

    async def serve(self):
        assert await self.db.cluster.join()
        duties = together(self.db.cluster.watch(), self.engine.work(), self.engine.lead())
        self._stack.push_async_callback(stop, self.db.spawn(duties))

    async def configure(self, **settings):
        self._settings |= settings
        write_home(self.home, **self._settings)
        await self.restart()
        await self.scheduler.authors.step()

    async def start(self, seconds=0, **more):
        """Let time pass, and begin what is due without waiting for it to end."""
        self.clock.advance(seconds, **more)
        for _ in range(2):
            await self.step()
            await loop_turns()

    async def tick_until(self, condition, stride=1):
        """For running duties: move the clock in strides until the condition holds."""
        await until(lambda: condition() or self.clock.advance(stride), every=0.02)

    async def job(self, name="job"):
        return await Job.get(name=name)

    async def statuses(self, name="job"):
        return [run.status for run in await self.runs(name)]

    async def write(self, statement):
        async with self.db.transaction():
            await sql(self.db, statement)

    def titles(self, user=OWNER):
        return [sent.title for sent in self.sent if sent.destination == f"chat:{user}"]

    async def _keep_open(self, opened):
        async with open_store(Home(self.home), self.clock) as store:
            opened.set_result((store, contextvars.copy_context()))
            await asyncio.Event().wait()

    async def _execute(self, run):
        self.executed.append(run.job_name)
        answer = await self.work.play(run.job_name, run)
        if isinstance(answer, Result):
            return answer
        author = self.people.find(run.author)
        text = run.request.action.body if answer is None else answer
        return Result(text, self.scheduler.destinations(run.request, author))

    async def _send(self, delivery, progress):
        self.tried.append(delivery.text)
        await self.sends.play(delivery.destination, delivery, progress)
        self.sent.append(delivery)
