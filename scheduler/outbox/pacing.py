"""Keeps one person's jobs from flooding another's chat, however many jobs there are."""

from collections import defaultdict
from datetime import datetime, timedelta

from wakeful.core.db.database import Database
from wakeful.core.users import People
from wakeful.scheduler import queries
from wakeful.scheduler.tables import Delivery, Run

MOST_IN_WINDOW = 10
WINDOW = timedelta(minutes=10)
STILL_WAITING = (
    f"Others get at most {MOST_IN_WINDOW} messages from one person's jobs in 10 minutes, "
    "and this job's last one is still waiting."
)


class Pacer:
    """Lives for one transaction, whose deliveries are not stored yet."""

    def __init__(self, db: Database, people: People, now: datetime) -> None:
        self._db = db
        self._people = people
        self._now = now
        self._releases: dict[tuple[int, str], list[datetime]] = {}
        self._waiting_jobs: dict[tuple[int, str], set[int | None]] = defaultdict(set)

    async def admit(self, run: Run, delivery: Delivery) -> bool:
        """Hold the delivery until there is room. False if one of its job's is held already."""
        if not self._applies(run, delivery):
            return True
        key = run.author, delivery.lane
        if key not in self._releases:
            await self._load(*key)
        release_at = _first_room(self._releases[key], delivery.release_at)
        if release_at > delivery.release_at:
            if run.job_id in self._waiting_jobs[key]:
                return False
            self._waiting_jobs[key].add(run.job_id)
        delivery.release_at = release_at
        self._releases[key].append(release_at)
        return True

    def _applies(self, run: Run, delivery: Delivery) -> bool:
        """The owner's jobs are paced only if made in a chat, and not in groups."""
        chat = delivery.destination.chat
        if run.job_id is None or chat is None or chat.id == run.author:
            return False
        is_member = run.author != self._people.owner.id
        return is_member or (run.request.origin is not None and not chat.is_group)

    async def _load(self, author: int, lane: str) -> None:
        recent = await self._db.rows(
            Delivery,
            queries.DELIVERIES_OF_AUTHOR,
            author=author,
            lane=lane,
            since=self._now - WINDOW,
        )
        self._releases[author, lane] = [one.release_at for one in recent]
        self._waiting_jobs[author, lane] = {
            one.job_id for one in recent if one.release_at > self._now and not one.is_repeat
        }


def _first_room(releases: list[datetime], earliest: datetime) -> datetime:
    moment = earliest
    while True:
        window = sorted(one for one in releases if moment - WINDOW < one <= moment)
        if len(window) < MOST_IN_WINDOW:
            return moment
        moment = window[-MOST_IN_WINDOW] + WINDOW
