"""Changes to single slots of a job, which leave its schedule as it is."""

import re
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.text import joined
from wakeful.core.time.moments import WEEKDAYS, describe_moment, require_future
from wakeful.core.time.zones import instant_of, wall_time
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.jobs import planning
from wakeful.scheduler.jobs.editor import Snapshot
from wakeful.scheduler.jobs.service import Change, Jobs, Ref
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.schedules.base import count_slots, upcoming
from wakeful.scheduler.schedules.overrides import Move, Overrides, Skip
from wakeful.scheduler.schedules.words.moment import (
    names_only_a_weekday,
    read_end,
    read_moved,
    read_start,
)
from wakeful.scheduler.schedules.words.when import EitherError
from wakeful.scheduler.tables import Job, Run

MOST_OVERRIDES = 400
# A clock that is set back must not bring a skipped slot to life.
_KEPT_AFTERWARDS = timedelta(days=2)
_REST_OF_A_MINUTE = timedelta(minutes=1) - timedelta.resolution
_TIMES_NAMED = 4


class _Span(NamedTuple):
    """Slots that follow one another."""

    first: datetime
    last: datetime
    slots: int


class Slots:
    """Each method joins the caller's transaction, if there is one.

    `day` is words for a day or for the time of one slot. Without it, the next slot is meant.
    """

    def __init__(self, context: Context, jobs: Jobs, outbox: Outbox) -> None:
        self._context = context
        self._db = context.db
        self._jobs = jobs
        self._outbox = outbox

    async def skip(self, ref: Ref, actor: Actor, day: str | None = None) -> Change:
        async with self._db.transaction(Topic.JOBS):
            job, now = await self._lock(ref, actor)
            if job.spec.is_one_shot:
                raise UserError(f"“{job.name}” comes only once. Move it or delete it instead.")
            span = _find(job, day, now)
            moves = tuple(
                move.model_copy(update={"skipped": True})
                if span.first <= move.to <= span.last
                else move
                for move in job.overrides.moves
            )
            skip = Skip(**span._asdict())
            await self._save(
                job, Overrides(skips=(*job.overrides.skips, skip), moves=moves), actor, now
            )
        return Change(job, "updated", override=skip)

    async def move(self, ref: Ref, actor: Actor, to: str, day: str | None = None) -> Change:
        """A time alone in `to` is on the slot's day, and a day alone keeps its time."""
        async with self._db.transaction(Topic.JOBS):
            job, now = await self._lock(ref, actor)
            slot = _only_slot(job, _find(job, day, now), now)
            new_time = read_moved(to, job.tz, now, slot)
            if day and names_only_a_weekday(to):
                _refuse_two_weeks(job, slot, new_time, now)
            _check_new_time(job, new_time, now)
            if job.spec.is_one_shot:
                schedule = {"kind": "one_shot", "at": wall_time(new_time, job.tz).isoformat()}
                return await self._jobs.update(job.id, {"schedule": schedule}, actor)
            moves = job.overrides.moves
            earlier = next((one for one in moves if one.to == slot and not one.skipped), None)
            move = Move(slot=earlier.slot if earlier else slot, to=new_time)
            others = tuple(one for one in moves if one is not earlier)
            moves = others if move.slot == move.to else (*others, move)
            await self._save(job, Overrides(skips=job.overrides.skips, moves=moves), actor, now)
        return Change(job, "updated", override=Move(slot=slot, to=new_time))

    async def mark_done(self, run_id: int, destination: Destination) -> Job | None:
        """Done was pressed there. Returns the job if its next slot counts from this."""
        async with self._db.transaction():
            run = await Run.get_or_none(id=run_id)
            job = await self._jobs.of_run(run) if run and not run.done_at else None
            if job and (spec := job.readable_spec) and spec.schedule.waits_for_done:
                job, now = await self._jobs.lock(job)
                had_overrides = bool(job.overrides_json)
                await self._count_from(job, now)
                await self._jobs.save(job, had_overrides=had_overrides)
            else:
                job = None
            await self._outbox.mark_done(run_id, destination)
        return job

    async def done_now(self, ref: Ref, actor: Actor) -> Change:
        """It was done without a press. One that counts from that may be done before it is due."""
        async with self._db.transaction():
            job, now = await self._jobs.lock(await self._jobs.find(ref, actor))
            was_open = await self._close_last_reminder(job, now)
            if job.problem or not job.spec.schedule.waits_for_done:
                if not was_open:
                    raise UserError(
                        f"“{job.name}” has no reminder open, and does not count from when it is "
                        "done. To leave out its next time, skip it."
                    )
                return Change(job, "unchanged")
            before = Snapshot.of(job).model_copy(update={"marked_done_at": now})
            await self._count_from(job, now)
            await self._jobs.save_revision(job, before, actor)
        return Change(job, "updated")

    async def _close_last_reminder(self, job: Job, now: datetime) -> bool:
        await self._outbox.stop_following(job.id)
        sent = Run.filter(job_id=job.id, has_news=True, scheduled_for__lte=now)
        last = await sent.order_by("-id").first()
        return bool(last and await Run.filter(id=last.id, done_at=None).update(done_at=now))

    async def _count_from(self, job: Job, now: datetime) -> None:
        await planning.withdraw_early_run(self._db, self._outbox, job, planning.CHANGED, now)
        job.done_at, job.overrides_json = now, None
        planning.plan_again(job, now)

    async def _lock(self, ref: Ref, actor: Actor) -> tuple[Job, datetime]:
        job, now = await self._jobs.lock(await self._jobs.find(ref, actor))
        if job.problem:
            raise UserError(f"“{job.name}” cannot run. {job.problem}")
        if job.spec.events:
            raise UserError(f"“{job.name}” waits for events, so it has no times. Pause it instead.")
        await planning.withdraw_early_run(self._db, self._outbox, job, planning.CHANGED, now)
        if job.next_run_at is None:
            raise UserError(f"“{job.name}” {'has ended' if job.enabled else 'is paused'}.")
        return job, now

    async def _save(self, job: Job, overrides: Overrides, actor: Actor, now: datetime) -> None:
        overrides = overrides.since(now - _KEPT_AFTERWARDS)
        if len(overrides) > MOST_OVERRIDES:
            raise UserError(
                f"A job has at most {MOST_OVERRIDES} skips and moves. Pause it instead."
            )
        before = Snapshot.of(job)
        job.overrides_json = overrides.as_json()
        planning.plan_again(job, now)
        await self._jobs.save_revision(job, before, actor)


def _find(job: Job, day: str | None, now: datetime) -> _Span:
    """The slots that the words name, of those still to come."""
    coming = job.next_run_at
    assert coming
    if day is None:
        return _Span(coming, coming, 1)
    day = re.sub(r"(?i)['’]s$", "", day.strip())  # "Tomorrow's".
    if _is_next_slots_weekday(day, coming, job.tz, now):
        day = "today"
    start, end = read_start(day, job.tz, now), read_end(day, job.tz, now)
    is_whole_day = start != end
    if not is_whole_day and not start.second:
        end += _REST_OF_A_MINUTE
    first = coming if start <= coming else job.trigger.next_after(start - timedelta.resolution)
    end = min(end, job.spec.ends_at or end)
    if first and first <= end and _is_within_max_runs(job, first):
        slots, last = count_slots(job.trigger, first, end)
        return _Span(first, last, slots)
    local = start.astimezone(job.tz)
    when = f"{local:%a} {local.day} {local:%b}" + ("" if is_whole_day else f" {local:%H:%M}")
    raise UserError(
        f"“{job.name}” has no time to come on {when}. "
        f"Its next is {describe_moment(coming, job.tz, now)}."
    )


def _is_next_slots_weekday(day: str, slot: datetime, zone: ZoneInfo, now: datetime) -> bool:
    """Said on a Friday, "friday" is today while today's slot is still to come."""
    today = now.astimezone(zone).date()
    name = WEEKDAYS[today.weekday()].lower()
    return day.lower() in (name, name[:3]) and slot.astimezone(zone).date() == today


def _is_within_max_runs(job: Job, slot: datetime) -> bool:
    if not (job.spec.max_runs and job.next_run_at):
        return True
    until_then, _ = count_slots(job.trigger, job.next_run_at, slot)
    return bool(job.runs_made + until_then <= job.spec.max_runs)


def _only_slot(job: Job, span: _Span, now: datetime) -> datetime:
    if span.slots == 1:
        return span.first
    slots = upcoming(job.trigger, span.first - timedelta.resolution, min(span.slots, _TIMES_NAMED))
    times = [describe_moment(slot, job.tz, now) for slot in slots]
    listed = joined([*times, "more"] if span.slots > len(times) else times)
    raise UserError(f"“{job.name}” comes at {listed}. Say which, with its time.")


def _refuse_two_weeks(job: Job, slot: datetime, coming: datetime, now: datetime) -> None:
    """In "19 February to saturday", the Saturday next to that day is as likely as the coming."""
    wall = wall_time(coming, job.tz)
    weeks = round((wall_time(slot, job.tz).date() - wall.date()).days / 7)
    if weeks > 0:
        nearest = instant_of(wall + timedelta(weeks=weeks), job.tz)
        raise EitherError(*(describe_moment(one, job.tz, now) for one in (coming, nearest)))


def _check_new_time(job: Job, time: datetime, now: datetime) -> None:
    when = describe_moment(time, job.tz, now)
    if time <= now:
        require_future(time, job.tz, now)
        raise UserError(f"{when} has just passed. Run the job now instead.")
    if job.trigger.next_after(time - timedelta.resolution) == time:
        raise UserError(f"“{job.name}” comes at {when} already.")
    if job.spec.ends_at and time > job.spec.ends_at:
        raise UserError(f"“{job.name}” ends before {when}.")
    if job.paused_until and time < job.paused_until:
        raise UserError(f"“{job.name}” is still paused at {when}.")
