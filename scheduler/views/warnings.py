"""Why a job that has been saved may never do what it is meant to.

None of this refuses a job: its model, its site or the job that it follows may come later.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Protocol

from wakeful.core.text import joined, shorten
from wakeful.scheduler.events.chains import FAILED, PAYLOAD_KEYS, SUCCEEDED
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec, is_reserved, read_stored
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.tables import Job


class Inspector(Protocol):
    """Judges what the scheduler cannot see."""

    def look(self, spec: JobSpec) -> list[str]:
        """What the settings alone tell."""

    async def try_out(self, spec: JobSpec) -> list[str]:
        """What only the network can tell. It takes some seconds at most."""


class Warnings:
    def __init__(self, inspector: Inspector) -> None:
        self._inspector = inspector

    def of(self, job: Job) -> list[str]:
        """Those that hold for as long as their cause does, and so show wherever the job does."""
        spec = job.readable_spec
        if spec is None or is_reserved(job.name):
            return []
        return [*(_about_events(spec.events) if spec.events else ()), *self._inspector.look(spec)]

    def needs_trying(self, change: Change) -> bool:
        """For a job that was added or edited."""
        spec, before = change.job.readable_spec, change.before
        if spec is None or not (spec.watches_page or spec.files_and_webhooks or spec.events):
            return False
        return (
            not before
            or bool(before.invalid)
            or _reach(read_stored(before.definition)) != _reach(spec)
        )

    async def try_out(self, job: Job) -> list[str]:
        """Call it outside any transaction."""
        return [*await _about_followed_job(job), *await self._inspector.try_out(job.spec)]

    async def added_to(self, change: Change) -> Change:
        """The change with what a trial of its job has found. Call it outside any transaction."""
        if not self.needs_trying(change):
            return change
        return replace(change, warnings=await self.try_out(change.job))


def _reach(spec: JobSpec) -> tuple[object, ...]:
    return spec.check, spec.deliver, spec.events


def _follows_jobs(events: EventSchedule) -> bool:
    return events.event_type.lower() in (SUCCEEDED, FAILED, "job.*")


def _about_events(events: EventSchedule) -> Iterator[str]:
    event_type = events.event_type.lower()
    if not all(part.strip() for part in event_type.split(".")):
        yield f"The event type “{events.event_type}” has an empty part."
    elif _follows_jobs(events):
        for path in events.filters.keys() - set(PAYLOAD_KEYS):
            yield f"A job's event has no “{shorten(path, 60)}”, only {joined(PAYLOAD_KEYS)}."
    elif event_type.partition(".")[0] in ("job", "jobs"):
        yield f"Jobs never send {events.event_type}, only {SUCCEEDED} and {FAILED}."


async def _about_followed_job(job: Job) -> list[str]:
    events = job.spec.events
    name = events.filters.get("job") if events and _follows_jobs(events) else None
    if not isinstance(name, str) or not name.isprintable():
        return []
    names = await Job.filter(author=job.author).values_list("name")
    if any(name.casefold() == one.casefold() for (one,) in names):
        return []
    return [f"There is no job “{shorten(name, 100)}” for it to follow yet."]
