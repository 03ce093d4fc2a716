"""Makes a job of a reminder in plain words, with no model."""

from datetime import datetime
from typing import Any

from wakeful.agent.questions import (
    Subject,
    close_question,
    find_question,
    open_question,
    write_receipt,
)
from wakeful.core.text import shorten
from wakeful.core.time.durations import describe_duration
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import is_same
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.words.reader import (
    MAX_REMINDER_LENGTH,
    Doubt,
    Question,
    Reminder,
    read_reminder,
)
from wakeful.scheduler.schedules.words.timing import Timing
from wakeful.scheduler.views.text import Notice

_NAME_LENGTH = 40


async def save_reminder(scheduler: Scheduler, text: str, actor: Actor, said_at: datetime) -> Notice:
    """The receipt, or a question. A message that waited counts from when it was said."""
    reminder = _read(text, actor, said_at)
    if isinstance(reminder, Question):
        if len(text) <= MAX_REMINDER_LENGTH:
            await open_question(scheduler.context, Subject.REMINDER, actor, said_at, text)
        return Notice(reminder.text)
    fields = timing_of(reminder) | {
        "say": reminder.text,
        "delete_after_run": isinstance(reminder.schedule, OneShotSchedule),
    }
    spec = await named_after_its_text(scheduler, fields, actor, said_at)
    change = await scheduler.jobs.add(spec, actor, said_at)
    return await write_receipt(scheduler, change, actor, said_at)


def is_understood(text: str, actor: Actor, said_at: datetime) -> bool:
    """False if a model may make more of it than the reader does."""
    read = _read(text, actor, said_at)
    return isinstance(read, Reminder) or read.doubt is not Doubt.NOT_UNDERSTOOD


def timing_of(read: Timing) -> dict[str, Any]:
    """The job's fields that say when it fires."""
    fields = {
        "schedule": read.schedule.model_dump(),
        "starts": read.starts and read.starts.isoformat(),
        "holidays": read.holidays,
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
    """Call it in a transaction. None unless the text answers the question just before it."""
    question = await find_question(Subject.REMINDER, actor, said_at)
    if question is None:
        return None
    await close_question(scheduler.context, Subject.REMINDER, actor)
    from wakeful.scheduler.schedules.words.follow_up import complete

    whole = complete(question.request, text, lambda words: _read(words, actor, said_at))
    return await save_reminder(scheduler, whole, actor, said_at) if whole else None


def _read(text: str, actor: Actor, said_at: datetime) -> Reminder | Question:
    person = actor.person
    return read_reminder(text, person.zone, said_at, zone_is_known=person.zone_is_known)
