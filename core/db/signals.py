"""Wake-ups between duties. A signal carries no data: whoever wakes reads the database."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable
from enum import StrEnum
from weakref import WeakSet


class Topic(StrEnum):
    JOBS = "jobs"
    QUEUED = "queued"
    CANCELLED = "cancelled"
    FINISHED = "finished"
    OUTBOX = "outbox"
    INBOX = "inbox"
    PEOPLE = "people"
    SETTINGS = "settings"
    SESSIONS = "sessions"
    APPROVALS = "approvals"
    STORAGE = "storage"
    CLOCK = "clock"


class Signals:
    def __init__(self) -> None:
        self._listeners: defaultdict[str, WeakSet[asyncio.Event]] = defaultdict(WeakSet)

    def listen(self, *topics: Topic) -> asyncio.Event:
        """An event that each of these topics sets, for as long as the caller holds on to it."""
        event = asyncio.Event()
        for topic in topics:
            self._listeners[topic].add(event)
        return event

    def emit(self, topics: Iterable[str]) -> None:
        for topic in topics:
            for event in self._listeners.get(topic, ()):
                event.set()
