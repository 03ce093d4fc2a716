"""Makes a job of a reminder in plain words, with no model."""

import json
from datetime import datetime, timedelta
from typing import Any

from wakeful.core.tables import Marker
from wakeful.core.text import shorten
from wakeful.core.time.durations import describe_duration
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import is_same
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.reader import (
    MAX_REMINDER_LENGTH,
    Question,
    Reminder,
    SaidSchedule,
    read_reminder,
)
from wakeful.scheduler.views.text import Notice

_NAME_LENGTH = 40
_ANSWERED_WITHIN = timedelta(minutes=10)


async def save_reminder(scheduler: Scheduler, text: str, actor: Actor, said_at: datetime) -> Notice:
    """The receipt, or a question. A message that waited counts from when it was said."""
    reminder = _read(text, actor, said_at)
    if isinstance(reminder, Question):
        if len(text) <= MAX_REMINDER_LENGTH:
            await _keep_open(scheduler, text, actor, said_at)
        return Notice(reminder.text)
    fields = timing_of(reminder) | {
        "say": reminder.text,
        "delete_after_run": isinstance(reminder.schedule, OneShotSchedule),
    }
    spec = await named_after_its_text(scheduler, fields, actor, said_at)
    return scheduler.receipts.write(await scheduler.jobs.add(spec, actor, said_at), actor)


def timing_of(read: Reminder | SaidSchedule) -> dict[str, Any]:
    """The job's fields that say when it fires."""
    fields = {
        "schedule": read.schedule.model_dump(),
        "until": read.until and read.until.isoformat(),
        "max_runs": read.max_runs,
        "nag": isinstance(read, Reminder) and read.nag and describe_duration(read.nag),
    }
    return {name: value for name, value in fields.items() if value}


async def named_after_its_text(
    scheduler: Scheduler, fields: dict[str, Any], actor: Actor, said_at: datetime
) -> JobSpec:
    """The name is numbered if another job has it. The same job again keeps it, and is not added."""
    spec = JobSpec.parse(fields | {"name": "reminder"})
    stem = shorten(spec.body.replace("_", " "), _NAME_LENGTH) or spec.name
    namesakes = await scheduler.jobs.by_author(actor.person.id).starting_with(stem).oldest()
    taken = {job.name: job for job in namesakes}
    spec, number = spec.model_copy(update={"name": stem}), 1
    while (twin := taken.get(spec.name)) and not is_same(
        twin, scheduler.editor.new(spec, actor, said_at)
    ):
        number += 1
        spec = spec.model_copy(update={"name": f"{stem} {number}"})
    return spec


async def finish_reminder(
    scheduler: Scheduler, text: str, actor: Actor, said_at: datetime
) -> Notice | None:
    """Call it in a transaction. None unless the text answers a question that was just asked."""
    if (request := await close_question(scheduler, actor, said_at)) is None:
        return None
    from wakeful.scheduler.schedules.words.follow_up import complete

    whole = complete(request, text, lambda words: _read(words, actor, said_at))
    return await save_reminder(scheduler, whole, actor, said_at) if whole else None


async def _keep_open(scheduler: Scheduler, text: str, actor: Actor, said_at: datetime) -> None:
    context = scheduler.context
    value = json.dumps([context.secrets.mask(text), actor.origin, said_at.isoformat()])
    async with context.db.transaction():
        await Marker.filter(name=_marker(actor)).delete()
        await context.db.insert([Marker(name=_marker(actor), value=value)])


async def close_question(scheduler: Scheduler, actor: Actor, now: datetime) -> str | None:
    """The request that was asked about, if any. Only a person's next message can answer."""
    sql = "DELETE FROM markers WHERE name = $1 RETURNING value"
    for row in await scheduler.context.db.query(sql, _marker(actor)):
        text, origin, asked_at = json.loads(row["value"])
        if origin == actor.origin and now - datetime.fromisoformat(asked_at) <= _ANSWERED_WITHIN:
            return str(text)
    return None


def _read(text: str, actor: Actor, said_at: datetime) -> Reminder | Question:
    person = actor.person
    return read_reminder(text, person.zone, said_at, zone_is_known=person.zone_is_known)


def _marker(actor: Actor) -> str:
    return f"open-reminder:{actor.person.id}"
