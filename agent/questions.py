"""The questions that the code has asked a person, and that their next message may answer.

A person has at most one on each subject, and it is open only where it was asked.
"""

import json
from datetime import datetime, timedelta
from enum import StrEnum
from typing import NamedTuple

from wakeful.agent.tables import Entry, Role
from wakeful.core.context import Context
from wakeful.core.tables import Marker
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.views.text import Notice

_REMINDER_OPEN_FOR = timedelta(minutes=10)


class Subject(StrEnum):
    REMINDER = "reminder"
    """What was unclear in a request for one."""
    CITY = "city"
    """Where they are, for their time zone."""


class OpenQuestion(NamedTuple):
    """It is stored as a JSON list, in this order."""

    request: str
    """The person's words that raised it."""
    session: str | None
    asked_at: datetime


async def open_question(
    context: Context, subject: Subject, actor: Actor, asked_at: datetime, request: str = ""
) -> None:
    value = json.dumps([context.secrets.mask(request), actor.origin, asked_at.isoformat()])
    async with context.db.transaction():
        await close_question(context, subject, actor)
        await context.db.insert([Marker(name=_marker(subject, actor), value=value)])


async def write_receipt(
    scheduler: Scheduler, change: Change, actor: Actor, said_at: datetime
) -> Notice:
    """If it asks for their city, their next message may answer."""
    if scheduler.receipts.asks_for_zone(change.job):
        await open_question(scheduler.context, Subject.CITY, actor, said_at)
    return scheduler.receipts.write(change, actor)


async def find_question(subject: Subject, actor: Actor, said_at: datetime) -> OpenQuestion | None:
    """The question that a message said here and then could answer."""
    marker = await Marker.get_or_none(name=_marker(subject, actor))
    if marker is None:
        return None
    request, session, asked_at = json.loads(marker.value)
    question = OpenQuestion(request, session, datetime.fromisoformat(asked_at))
    if question.session != actor.origin or await _has_lapsed(subject, question, said_at):
        return None
    return question


async def close_question(context: Context, subject: Subject, actor: Actor) -> None:
    async with context.db.transaction():
        await Marker.filter(name=_marker(subject, actor)).delete()


async def _has_lapsed(subject: Subject, question: OpenQuestion, now: datetime) -> bool:
    if subject == Subject.REMINDER:
        return abs(now - question.asked_at) > _REMINDER_OPEN_FOR
    # A job has spoken in that chat since, and may have asked something else: "Sofia" is a name too.
    return await Entry.exists(
        session=question.session, role=Role.NOTE.value, created_at__gte=question.asked_at
    )


def _marker(subject: Subject, actor: Actor) -> str:
    return f"open-{subject}:{actor.person.id}"
