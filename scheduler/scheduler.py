"""The scheduler's services, which work in any process. `Engine` has its background duties."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from wakeful.core.context import Context
from wakeful.core.errors import UserError
from wakeful.core.time.places import find_zone
from wakeful.core.users import Person
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.events.service import Events
from wakeful.scheduler.jobs.authors import Authors
from wakeful.scheduler.jobs.bulk import Bulk
from wakeful.scheduler.jobs.editor import JobEditor
from wakeful.scheduler.jobs.from_files import JobsFromFiles
from wakeful.scheduler.jobs.rules import Vet
from wakeful.scheduler.jobs.service import Change, Jobs
from wakeful.scheduler.jobs.slots import Slots
from wakeful.scheduler.jobs.zones import Zones
from wakeful.scheduler.outbox import destinations
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.lineage import Lineage
from wakeful.scheduler.runs.request import RunRequest
from wakeful.scheduler.runs.service import Runs
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Job, Run
from wakeful.scheduler.views.json import JobView, RunView, job_view, run_view
from wakeful.scheduler.views.receipts import Receipts
from wakeful.scheduler.views.text import Notice
from wakeful.scheduler.views.warnings import Inspector, Warnings

if TYPE_CHECKING:
    from wakeful.scheduler.timekeeping.timekeeper import Timekeeper


class Scheduler:
    def __init__(
        self,
        context: Context,
        settings: Callable[[], SchedulerSettings],
        vet: Vet,
        inspector: Inspector,
    ) -> None:
        self.context = context
        self.settings = settings
        self.editor = JobEditor(context, vet)
        self.outbox = Outbox(context)
        self.jobs = Jobs(context, self.editor, self.outbox)
        self.jobs_from_files = JobsFromFiles(context, self.jobs, self.editor, self.outbox)
        self.runs = Runs(context, self.jobs)
        self.lineage = Lineage(context, self.outbox)
        self.events = Events(context, self.outbox)
        self.slots = Slots(context, self.jobs, self.outbox)
        zones = Zones(context, settings, self.outbox)
        self.bulk = Bulk(context, self.jobs, zones)
        self.authors = Authors(context, self.outbox, zones)
        self.warnings = Warnings(inspector)
        self.receipts = Receipts(context, settings, self.warnings)

    @cached_property
    def timekeeper(self) -> "Timekeeper":
        """Only a server keeps time, so a short command does not load it."""
        from wakeful.scheduler.timekeeping.timekeeper import Timekeeper

        return Timekeeper(self.context, self.outbox)

    def destinations(self, request: RunRequest, author: Person) -> list[Destination]:
        deliver = request.action.deliver or self.settings().default_deliver
        return destinations.resolve(
            deliver, request.origin, author, self.context.people, request.addressed_at
        )

    async def move_to(self, person: Person, place: str) -> Notice:
        """Set a person's zone from what they typed in a chat."""
        try:
            zone = await find_zone(place)
        except UserError as error:
            raise UserError(f"{error} Send /timezone and the name.") from None
        return self.receipts.for_zone(await self.bulk.set_zone(person, zone))

    def view_job(self, job: Job, found: Sequence[str] = ()) -> JobView:
        return job_view(job, self.settings(), [*self.warnings.of(job), *found])

    async def view_saved(self, change: Change) -> JobView:
        """A job that was just added or edited, once it is tried. Not for use in a transaction."""
        return self.view_job(change.job, (await self.warnings.added_to(change)).warnings)

    async def view_runs(self, runs: Sequence[Run]) -> list[RunView]:
        deliveries = defaultdict(list)
        for delivery in await self.outbox.of_runs([run.id for run in runs]):
            deliveries[delivery.run_id].append(delivery)
        return [run_view(run, deliveries[run.id]) for run in runs]
