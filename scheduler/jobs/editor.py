"""Applies a spec to a job's row under the rules, or takes that back. It stores nothing."""

import os
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.db.fields import UNREADABLE
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.permissions import SHELL, permits
from wakeful.core.time.moments import require_future
from wakeful.core.users import People, Person
from wakeful.core.validation import StrictModel
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import MAX_DESTINATION_BYTES, Chat
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.spec import JobSpec, is_reserved, read_stored
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.tables import Job, PauseKind

JOBS_A_PERSON = 500
SHORTEST_MODEL_GAP = timedelta(minutes=1)

Vet = Callable[[JobSpec, Person], None]
"""Refuses what the scheduler cannot judge, such as an unknown model or tool."""


def check_name(name: str) -> None:
    if is_reserved(name):
        raise UserError(f"Names like {name} are reserved. Choose another.", field="name")


def paced(spec: JobSpec, actor: Actor) -> JobSpec:
    """Events come at any rate, so a cooldown keeps a chat's job to the limit on model calls."""
    schedule, least = spec.schedule, SHORTEST_MODEL_GAP // timedelta(milliseconds=1)
    if not (actor.from_chat and spec.prompt and isinstance(schedule, EventSchedule)):
        return spec
    slower = schedule.model_copy(update={"cooldown_ms": max(schedule.cooldown_ms, least)})
    return spec.model_copy(update={"schedule": slower})


def check_schedule(spec: JobSpec, actor: Actor) -> None:
    gap = spec.schedule.shortest_gap() if actor.from_chat and spec.prompt else None
    if gap and gap < SHORTEST_MODEL_GAP:
        raise UserError("A job that calls the model may fire at most once a minute.")
    if not isinstance(spec.schedule, EventSchedule):
        return
    event_type = spec.schedule.event_type.lower()
    if "*" in f".{event_type}".removesuffix(".*"):
        raise UserError("event_type: `*` can only be its last part, as in github.pull_request.*")
    if not (event_type.startswith("job.") or actor.person.is_owner):
        raise NotAllowedError("Outside events reach only the owner's jobs.")


def check_destinations(spec: JobSpec, context: Context) -> None:
    for item in spec.deliver if isinstance(spec.deliver, tuple) else ():
        if isinstance(item, int) and item not in context.people.allowed_ids:
            raise UserError(f"deliver: user {item} is not allowed to use this bot.")
    for place in spec.files_and_webhooks:
        if not place.fits:
            raise UserError(
                f"deliver: {place[:30]}… is too long. A destination takes at most "
                f"{MAX_DESTINATION_BYTES:,} bytes of UTF-8."
            )


def check_action(spec: JobSpec, author: Person, context: Context) -> None:
    if spec.commands and not permits(author.tools, SHELL):
        raise NotAllowedError(
            'Commands are switched off by [tools] shell = "off".'
            if author.is_owner
            else "Only the owner may schedule commands.",
            field="command" if spec.command else "check",
        )
    for tool in spec.tools or ():
        if not permits(author.tools, tool):
            raise NotAllowedError(f"tools: you may not use {tool}.")
    if spec.session_id and not author.is_owner and spec.session_id != Chat(author.id).session:
        raise NotAllowedError("session_id: you may name only your own chat.")
    if spec.workspace and not author.is_owner:
        raise NotAllowedError("Only the owner may give a job a workspace.")
    if spec.workspace and not os.path.isdir(folder := context.home.locate(spec.workspace)):  # noqa: PTH112
        raise UserError(f"workspace: there is no folder {folder}.")


class JobEditor:
    def __init__(self, context: Context, vet: Vet) -> None:
        self._context = context
        self._vet = vet

    def new(self, spec: JobSpec, actor: Actor, now: datetime) -> Job:
        job = Job(
            author=actor.person.id,
            name=spec.name,
            definition="",
            origin=actor.origin,
            created_at=now,
            anchor=now,
            enabled=spec.enabled,
            pause_kind=None if spec.enabled else PauseKind.MANUAL.value,
        )
        self.apply(job, spec, actor, now)
        return job

    def apply(self, job: Job, spec: JobSpec, actor: Actor, now: datetime) -> None:
        """Only what changes is checked and planned anew, so a rename cannot disturb a slot."""
        old = job.readable_spec if job.definition else None
        if old is None or spec.executes != old.executes:
            self._take_over(job, spec, actor)
        author = self._context.people.find(job.author) or actor.person
        if old is None or (spec.executes, spec.deliver) != (old.executes, old.deliver):
            check_destinations(spec, self._context)
            self._vet(spec, author)
        if old is None or spec.schedule != old.schedule or (spec.prompt and not old.prompt):
            check_schedule(spec, actor)
            spec = paced(spec, actor)
        rescheduled = old is None or spec.schedule != old.schedule or job.anchor == UNREADABLE
        zone = ZoneInfo(spec.timezone) if spec.timezone else author.zone
        planning.define(job, planning.pin_times(spec, zone, now, old))
        job.follows_author = spec.timezone is None
        was_invalid, job.invalid = job.invalid, None
        if rescheduled:
            job.zone, job.anchor = zone.key, now
            job.at_clock_time = spec.is_one_shot and spec.schedule.uses_clock_time
            is_guess = job.at_clock_time and job.follows_author and not author.zone_is_known
            job.said_as = spec.schedule.model_dump()["at"] if is_guess else None
            if planning.is_used_up(job):
                job.runs_made = 0
            planning.plan_afresh(job, now)
            if job.has_ended:
                raise UserError(
                    "It would never fire: `until` is before its first time.", field="until"
                )
        elif zone.key != job.zone:
            planning.move_to_zone(job, zone, now)
        elif was_invalid or (old and _limits(spec) != _limits(old)):
            planning.plan_again(job, now)

    def _take_over(self, job: Job, spec: JobSpec, actor: Actor) -> None:
        check_action(spec, actor.person, self._context)
        job.author, job.grant = actor.person.id, " ".join(actor.person.tools)
        job.approved = actor.trusted
        job.last_seen, job.permanent_failures = None, 0


def _limits(spec: JobSpec) -> tuple[object, ...]:
    return spec.until, spec.max_runs, spec.ready_by


class Snapshot(StrictModel):
    """It holds the author and their rights too, so that Undo never lends a job those of another."""

    definition: str
    author: int
    grant: str
    approved: bool
    enabled: bool
    invalid: str | None
    zone: str
    follows_author: bool
    at_clock_time: bool
    anchor: datetime
    fired_at: datetime | None
    said_as: str | None = None
    runs_made: int = 0

    @classmethod
    def of(cls, job: Job) -> Self:
        return cls(**{name: getattr(job, name) for name in cls.model_fields})

    def differs_from(self, job: Job) -> bool:
        telling = ("author", "definition", "invalid", "enabled")
        return any(getattr(self, name) != getattr(job, name) for name in telling)

    def restore(self, job: Job, people: People, now: datetime) -> None:
        """Everything but whether it is paused. This changes the row in memory only."""
        if self.invalid:
            raise UserError("It was invalid before.")
        if (author := people.find(self.author)) is None:
            raise UserError("Its earlier author is no longer allowed.")
        spec, fired_at = read_stored(self.definition), job.fired_at
        moves_back = spec.is_one_shot and spec.schedule != job.spec.schedule
        if spec.executes != job.spec.executes:
            job.last_seen = None
        for name, value in self:
            if name not in ("enabled", "runs_made"):
                setattr(job, name, value)
        job.runs_made = max(job.runs_made, self.runs_made)  # A new schedule may have reset it.
        job.name, job.fired_at = spec.name, self.fired_at if moves_back else fired_at
        planning.plan_again(job, now)
        if job.follows_author and job.zone != author.zone.key:
            planning.move_to_zone(job, author.zone, now)
        if moves_back and job.next_run_at:
            require_future(job.next_run_at, job.tz, now)
