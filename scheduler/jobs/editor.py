"""Applies a spec to a job's row under the rules, or takes that back. It stores nothing."""

from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.db.fields import UNREADABLE
from wakeful.core.errors import UserError
from wakeful.core.text import count
from wakeful.core.time.moments import describe_moment, require_future
from wakeful.core.users import People, Person
from wakeful.core.validation import StrictModel
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.rules import (
    Vet,
    check_action,
    check_destinations,
    check_nag,
    check_schedule,
    check_session,
    paced,
    with_region,
)
from wakeful.scheduler.jobs.spec import JobSpec, read_stored
from wakeful.scheduler.schedules.overrides import read_overrides
from wakeful.scheduler.tables import Job, PauseKind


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
        )
        self.apply(job, spec, actor, now)
        if spec.paused_until:
            self.pause_only_until(job, spec.paused_until, now)
        elif not spec.enabled:
            planning.set_pause(job, planning.Pause(PauseKind.MANUAL))
            planning.plan_again(job, now)
        return job

    def pause_only_until(self, job: Job, words: str | None, now: datetime) -> None:
        """With no words, it is not paused at all."""
        until = planning.end_of_pause(words, job.tz, now) if words else None
        planning.set_pause(job, planning.Pause(PauseKind.MANUAL, until=until) if until else None)
        planning.plan_again(job, now)

    def apply(self, job: Job, spec: JobSpec, actor: Actor, now: datetime) -> None:
        """Only what changes is checked and planned anew, so a rename cannot disturb a slot."""
        old = job.readable_spec if job.definition else None
        if old is None or spec.executes != old.executes:
            self._take_over(job, spec, actor)
        author = self._context.people.find(job.author) or actor.person
        if old is None or (spec.executes, spec.deliver) != (old.executes, old.deliver):
            check_destinations(spec, self._context)
            self._vet(spec, author)
        if old and spec.names_all and not old.names_all:
            job.addressed_at = now
        if old is None or _pace(spec) != _pace(old):
            check_schedule(spec, actor)
            check_nag(spec, actor)
            spec = paced(spec, actor)
        if old is None or _session(spec) != _session(old):
            check_session(spec)
        zone = _zone_for(job, spec, author)
        pinned = with_region(planning.pin_times(spec, zone, now, old), zone, author)
        bounds = _bounds_in(zone, job, pinned, old)
        if old is None or job.anchor == UNREADABLE or _series(spec, pinned) != _series(old, old):
            _reschedule(job, pinned.model_copy(update=bounds), old, zone, now)
            job.at_clock_time = spec.is_one_shot and spec.schedule.uses_clock_time
            job.is_countdown = spec.schedule.is_countdown
            is_guess = job.at_clock_time and job.follows_author and not author.zone_is_known
            job.said_as = spec.schedule.model_dump()["at"] if is_guess else None
            return
        was_invalid, job.invalid, was_firing = job.invalid, None, job.next_run_at or job.event_type
        changes_zone = zone.key != job.zone
        if changes_zone:
            planning.move_to_zone(job, zone, now)
            bounds["schedule"] = job.spec.schedule  # That of a one-shot may have moved.
        planning.define(job, pinned.model_copy(update=bounds))
        if changes_zone or was_invalid or _limits(pinned) != _limits(old):
            planning.plan_again(job, now)
        if was_firing and job.has_ended:
            raise _never_fires(job, now)

    def _take_over(self, job: Job, spec: JobSpec, actor: Actor) -> None:
        check_action(spec, actor.person, self._context)
        job.author, job.grant = actor.person.id, " ".join(actor.person.tools)
        job.approved = actor.trusted
        job.last_seen, job.permanent_failures = None, 0


def _zone_for(job: Job, spec: JobSpec, author: Person) -> ZoneInfo:
    """Also notes whether the job follows its author from now on."""
    if spec.timezone is None and job.definition and job.is_held_in_zone:
        return job.tz
    job.follows_author = spec.timezone is None
    return ZoneInfo(spec.timezone) if spec.timezone else author.zone


def _bounds_in(zone: ZoneInfo, job: Job, spec: JobSpec, old: JobSpec | None) -> dict[str, object]:
    """A `starts` or `until` that an edit of the zone leaves alone keeps its time of day."""
    if old is None or job.invalid or zone.key == job.zone or not spec.follows_clock:
        return {}
    shifted = planning.shifted_bounds(old, job.tz, zone)
    return {name: at for name, at in shifted.items() if getattr(spec, name) == getattr(old, name)}


def _reschedule(
    job: Job, spec: JobSpec, old: JobSpec | None, zone: ZoneInfo, now: datetime
) -> None:
    anchor = None
    if old and not job.invalid and job.anchor != UNREADABLE:
        slot = old.schedule.trigger(job.tz, job.counts_from).next_after(now)
        anchor = spec.schedule.carried_over(old.schedule, zone, job.anchor, slot)
    planning.define(job, spec)
    job.invalid = job.overrides_json = job.passed_until = None
    job.zone, job.anchor, job.done_at = zone.key, anchor or now, job.done_at if anchor else None
    if planning.is_used_up(job):
        job.runs_made = 0
    planning.plan_afresh(job, now)
    if job.has_ended:
        raise _never_fires(job, now)


def _never_fires(job: Job, now: datetime) -> UserError:
    spec = job.spec
    if planning.is_used_up(job):
        field, cause = "max_runs", f"it has had its {count(job.runs_made, 'run')}"
    elif slot := job.trigger.next_after(now):
        field, cause = (
            "until",
            f"`until` is before its next time, {describe_moment(slot, job.tz, now)}",
        )
    elif spec.schedule.trigger(job.tz, job.counts_from).next_after(now) is None:
        field, cause = "schedule", "no time from now on matches its schedule"
    elif spec.holidays:
        field, cause = "holidays", f"all of its times are on public holidays in {spec.region}"
    else:
        field, cause = "starts", "`starts` is after its last time"
    return UserError(f"It would never fire: {cause}.", field=field)


def _series(given: JobSpec, pinned: JobSpec) -> tuple[object, ...]:
    return given.schedule, pinned.starts


def _pace(spec: JobSpec) -> tuple[object, ...]:
    """How often it does what, and to whom."""
    return spec.schedule, spec.nag, spec.deliver, bool(spec.prompt)


def _session(spec: JobSpec) -> tuple[object, ...]:
    return spec.session_id, spec.session_mode


def _limits(spec: JobSpec) -> tuple[object, ...]:
    return spec.until, spec.max_runs, spec.ready_by, spec.holidays, spec.region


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
    is_countdown: bool | None = None
    said_as: str | None = None
    runs_made: int = 0
    paused_until: datetime | None = None
    done_at: datetime | None = None
    overrides_json: str | None = None
    marked_done_at: datetime | None = None
    """The change that followed was this Done. Undo takes back no other."""

    @classmethod
    def of(cls, job: Job) -> Self:
        columns = cls.model_fields.keys() - {"marked_done_at"}
        return cls(**{name: getattr(job, name) for name in columns})

    def needs_restoring(self, job: Job) -> bool:
        """False if no more than its pause has changed."""
        is_same = (self.definition, self.overrides_json) == (job.definition, job.overrides_json)
        return not is_same or self.marked_done_at is not None

    def differs_from(self, job: Job) -> bool:
        telling = ("author", "definition", "invalid", "enabled", "paused_until", "overrides_json")
        return any(getattr(self, name) != getattr(job, name) for name in telling)

    def restore(self, job: Job, people: People, now: datetime) -> None:
        """Everything but whether it is paused. This changes the row in memory only."""
        author = self._author_if_restorable(people)
        if job.zone != self.zone:  # So that what is kept of it fits what is restored.
            planning.shift_times(job, job.tz, ZoneInfo(self.zone), now)
        spec, fired_at = read_stored(self.definition), job.fired_at
        moves_back = spec.is_one_shot and spec.schedule != job.spec.schedule
        if spec.executes != job.spec.executes:
            job.last_seen = None
        is_same_job = self.definition == job.definition
        if is_same_job and job.overrides.has_begun_beyond(read_overrides(self.overrides_json), now):
            raise UserError("That time has passed.")
        stays_held = job.is_held_in_zone and not spec.timezone
        done_at = None if job.done_at == self.marked_done_at else job.done_at
        for name, value in self:
            if name not in ("enabled", "paused_until", "runs_made", "marked_done_at"):
                setattr(job, name, value)
        job.follows_author &= not stays_held
        if done_at and done_at != self.done_at:  # A later Done stands, with all that it did.
            job.done_at, job.overrides_json = done_at, None
        job.runs_made = max(job.runs_made, self.runs_made)  # A new schedule may have reset it.
        job.name, job.fired_at = spec.name, self.fired_at if moves_back else fired_at
        planning.plan_again(job, now)
        if job.follows_author and spec.is_one_shot and not job.said_as:
            job.zone = author.zone.key
        elif job.follows_author and job.zone != author.zone.key:
            planning.move_to_zone(job, author.zone, now)
        if moves_back and job.next_run_at:
            require_future(job.next_run_at, job.tz, now)

    def _author_if_restorable(self, people: People) -> Person:
        if self.invalid:
            raise UserError("It was invalid before.")
        if (author := people.find(self.author)) is None:
            raise UserError("Its earlier author is no longer allowed.")
        return author
