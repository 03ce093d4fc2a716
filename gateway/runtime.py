"""The one place where the parts are wired together."""

from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager

from wakeful.agent.agent import Agent
from wakeful.bot.bot import TelegramBot
from wakeful.bot.corrections import correct_times as correct_bot_times
from wakeful.chat.commands import usages
from wakeful.chat.invocation import Installation
from wakeful.chat.service import ChatService
from wakeful.core.clock import Clock
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.loops import stop, together
from wakeful.gateway.config.first_start import ensure_web_token
from wakeful.gateway.config.reloading import Reloader
from wakeful.gateway.ops.monitoring import Monitoring
from wakeful.gateway.plugins import Plugins
from wakeful.gateway.store import Store, open_store
from wakeful.lifecycle.job_files.sync import JobFileSync
from wakeful.lifecycle.lifecycle import Lifecycle
from wakeful.lifecycle.reports import Reports
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.runs.outcome import Result
from wakeful.scheduler.tables import Run
from wakeful.scheduler.workers.dispatcher import Send
from wakeful.scheduler.workers.engine import Engine
from wakeful.web.server import WebServer
from wakeful.web.services import Operations


class Runtime:
    def __init__(self, store: Store) -> None:
        config, scheduler = store.config, store.scheduler
        self.store = store
        self._db = store.context.db
        self.reloader = Reloader(config, scheduler.context, scheduler.outbox)
        self.agent = agent = Agent(
            scheduler, lambda: config.settings, lambda: config.env, chat_commands=usages
        )
        self.lifecycle = Lifecycle(scheduler, agent, lambda: config.settings.heartbeat)
        self.job_files = JobFileSync(scheduler)
        self.reports = Reports(store.context, scheduler.runs)
        self.plugins = Plugins(scheduler, agent.toolbox)
        self.monitoring = Monitoring(store, agent.budget, lambda: self.bot.problem)
        installation = Installation(
            describe_status=self.monitoring.describe_status,
            save_model=self._save_model,
            has_bot=lambda: bool(self.bot.account().token),
            listed_ids=lambda: config.settings.telegram.allowed_user_ids,
        )
        self.chat = ChatService(scheduler, agent, installation)
        self.bot: TelegramBot = TelegramBot(
            scheduler,
            agent,
            self.chat,
            lambda: config.settings.telegram,
            lambda: config.env,
            make_owner=self._make_owner,
        )
        self.web = WebServer(
            scheduler,
            agent,
            self.chat,
            self.lifecycle,
            config.settings.web,
            lambda: config.env,
            Operations(self.monitoring.problems, self.monitoring.metrics, self.bot.receive_webhook),
        )
        self.senders: dict[DestinationKind, Send] = {
            DestinationKind.CHAT: self.bot.send,
            DestinationKind.FILE: agent.senders.to_file,
            DestinationKind.WEBHOOK: agent.senders.to_webhook,
            DestinationKind.WEB: agent.sessions.post_notice,
        }
        scheduler.timekeeper.others = [
            agent.budget.correct_times,
            agent.sessions.correct_times,
            correct_bot_times,
        ]
        self.engine = Engine(
            scheduler,
            self._execute,
            self.senders,
            listeners=[
                agent.sessions.note_results,
                agent.tasks.wake_parents,
                self.lifecycle.note_bootstrap,
                self.monitoring.count_runs,
            ],
            pruners=[
                agent.sessions.prune,
                agent.senders.prune_sent_files,
                agent.received.prune,
                self.reports.prune,
            ],
        )

    async def serve(self, on_ready: Callable[[], object] = lambda: None) -> None:
        """Run until cancelled. What can stop a start raises `UserError` before `on_ready`."""
        if not await self._db.cluster.join():
            raise UserError(
                f"Another Wakeful is using {self.store.config.home.path}. "
                "Stop it, or give this one its own --home."
            )
        ensure_web_token(self.store.config)
        with self.web.listening():
            await self.bot.check_token()  # Its answer also tells the time.
            await self.engine.timekeeper.start()
            await self.job_files.reconcile()  # Before any event arrives or any job fires.
            await self.plugins.load()
            await self.lifecycle.start()
            on_ready()
            await together(
                self._db.cluster.watch(),
                self._db.cluster.lead(self._lead),
                self.engine.work(),
                self.bot.work(),
                self.web.run(),
                self.reloader.run(),
                self.monitoring.run(),
                self.agent.mcp.run(),
                self._warm_up(),
            )

    async def carry_out(self, run: Run) -> bool:
        """Make one attempt at a run here, unless there is a server to do it."""
        cluster = self._db.cluster
        if await cluster.has_server() or not await cluster.join():
            return False
        duties = [self._db.spawn(cluster.watch()), self._db.spawn(self.agent.mcp.run())]
        try:
            await self.plugins.load()
            await self.engine.carry_out(run)
            await self.reports.step()
        finally:
            await stop(*duties)
            await cluster.leave()
        return True

    async def aclose(self) -> None:
        await self.bot.close()
        await self.agent.close()

    async def _execute(self, run: Run) -> Result:
        executor = self.lifecycle if self.lifecycle.owns(run) else self.agent.executor
        return await executor.execute(run)

    async def _lead(self) -> None:
        await together(
            self.bot.lead(),
            self.engine.lead(),
            self.lifecycle.run(),
            self.job_files.run(),
            self.reports.run(),
            self.plugins.run(),
        )

    async def _warm_up(self) -> None:
        """Loading a model's SDK takes a second, which the first poll should not wait for."""
        await self.bot.wait_until_receiving()
        await self.agent.models.warm_up()

    def _save_model(self, name: str) -> None:
        self.store.config.set_value("model.name", name)
        self._db.signals.emit([Topic.SETTINGS])

    async def _make_owner(self, person_id: int) -> None:
        self.store.config.set_value("telegram.allowed_user_ids", [person_id])
        self._db.signals.emit([Topic.SETTINGS])


@asynccontextmanager
async def open_runtime(home: Home, clock: Clock | None = None) -> AsyncIterator[Runtime]:
    async with open_store(home, clock) as store, aclosing(Runtime(store)) as runtime:
        yield runtime
