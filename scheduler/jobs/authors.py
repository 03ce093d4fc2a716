"""Keeps jobs in step with their authors: their zones, and whether they are still allowed."""

from datetime import datetime

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.text import count
from wakeful.core.users import UNPAIRED_OWNER, Person, Whereabouts
from wakeful.scheduler import queries
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.listing import COMING
from wakeful.scheduler.jobs.zones import Zones
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.firing import fire
from wakeful.scheduler.tables import Delivery, Job, PauseKind


class Authors:
    def __init__(self, context: Context, outbox: Outbox, zones: Zones) -> None:
        self._context = context
        self._db = context.db
        self._people = context.people
        self._outbox = outbox
        self._zones = zones

    async def welcome_back(self, person: Person) -> None:
        """The jobs that were paused when they were removed are theirs to resume."""
        stopped = Job.filter(author=person.id, pause_kind=PauseKind.AUTHOR_REMOVED.value)
        async with self._db.transaction(Topic.JOBS):
            number = await stopped.update(pause_kind=PauseKind.MANUAL.value, paused_reason=None)
            if number:
                paused = f"While you were away I paused {count(number, 'job')} of yours."
                await self._outbox.tell(person.id, f"{paused} To resume, see /jobs.")

    async def follow_chat(self, old: Chat, new: Chat) -> None:
        """Keep a chat's jobs, buttons and files when its id changes, as to a supergroup's."""
        async with self._db.transaction():
            await Job.filter(origin=old.session).update(origin=new.session)
            moved = Delivery.filter(lane=old.destination.lane)
            await moved.update(lane=new.destination.lane, destination=new.destination)
        before, after = map(self._context.home.folder_of_group, (old.id, new.id))
        if before.exists() and not after.exists():
            before.rename(after)

    async def step(self) -> datetime | None:
        async with self._db.transaction():
            await self._people.refresh()
            owner = self._people.owner
            if owner.id != UNPAIRED_OWNER:
                await self._hand_to(owner)
            for author_id in await self._db.walk(queries.NEXT_AUTHOR, after=-1):
                if author := self._people.find(author_id):
                    await self._zones.move_all(author_id, author.zone)
                else:
                    await self._pause_jobs(author_id)
            await self._outbox.withdraw_from_removed_people()
            return await self._zones.end_trips()

    async def _hand_to(self, owner: Person) -> None:
        """The owner gets the jobs from before there was one, those of files, and a trip."""
        trip = self._people.whereabouts(UNPAIRED_OWNER)
        if trip.away_until:
            await self._people.update(owner.id, **dict(trip))
            await self._people.update(
                UNPAIRED_OWNER, **dict(Whereabouts(timezone=trip.home_timezone))
            )
        await self._db.query(queries.GIVE_JOBS_TO_OWNER, author=UNPAIRED_OWNER, owner=owner.id)
        await self._db.query(queries.GIVE_FILE_JOBS_TO_OWNER, owner=owner.id)

    async def _pause_jobs(self, author_id: int) -> None:
        now = self._context.clock.now()
        why = planning.Pause(PauseKind.AUTHOR_REMOVED, author_removed(author_id))
        jobs = await Job.filter(COMING, author=author_id).select_for_update()
        await fire(self._db, self._outbox, jobs, now)
        for job in jobs:
            await planning.pause(self._db, self._outbox, job, why, now)
        if jobs:
            await self._outbox.tell_owner(
                f"I paused {count(len(jobs), 'job')} of user {author_id}, who is no longer allowed."
            )


def author_removed(author_id: int) -> str:
    return f"Its author, user {author_id}, is no longer allowed."
