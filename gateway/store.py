"""Opens a home's settings, database and scheduler: all that a short command needs."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass

from wakeful.agent.budget import convert_daily_spend
from wakeful.core.clock import Clock
from wakeful.core.context import Context
from wakeful.core.db.opening import Schema, open_database
from wakeful.core.db.signals import Signals
from wakeful.core.home import Home
from wakeful.core.users import People, Person
from wakeful.gateway.config.config import Config
from wakeful.gateway.config.first_start import open_home
from wakeful.gateway.inspector import JobInspector
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.timekeeping.timeline import follow_server

SCHEMA = Schema(
    tables=[f"wakeful.{part}.tables" for part in ("core", "scheduler", "agent", "bot")],
    migrations="wakeful.gateway.migrations",
)


@dataclass(frozen=True)
class Store:
    config: Config
    context: Context
    scheduler: Scheduler

    @property
    def owner(self) -> Actor:
        return Actor(self.context.people.owner)


@asynccontextmanager
async def open_store(home: Home, clock: Clock | None = None) -> AsyncIterator[Store]:
    """Tables can be used by the task that opens this, and by the tasks that it starts."""
    config, signals = open_home(home), Signals()

    async def back_up() -> None:
        from wakeful.gateway.ops.backup import back_up_before_migration

        await back_up_before_migration(config)

    def vet(spec: JobSpec, author: Person) -> None:
        if spec.model or spec.tools or isinstance(spec.deliver, tuple):
            from wakeful.gateway.vetting import vet

            vet(spec, author, home, config.settings)

    backend = config.settings.database.backend(home.path, signals)
    async with open_database(backend, SCHEMA, signals, back_up) as db:
        people = People(db, config.people)
        await people.refresh()
        context = Context(home, clock or Clock(), db, people, config.secrets)
        await follow_server(context)
        await convert_daily_spend(context)
        scheduler = Scheduler(context, lambda: config.settings.scheduler, vet, JobInspector(config))
        yield Store(config, context, scheduler)
