"""What a job may be, for whoever saves it. Each check raises a `UserError` with the cause."""

import os
from collections.abc import Callable
from datetime import timedelta
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.errors import NotAllowedError, UserError
from wakeful.core.permissions import SHELL, permits
from wakeful.core.time.durations import in_ms, parse_duration
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.addresses import MAX_DESTINATION_BYTES, Chat
from wakeful.scheduler.jobs.spec import JobSpec, is_reserved
from wakeful.scheduler.schedules.holidays import check_holidays, default_region, find_region

JOBS_A_PERSON = 500
SHORTEST_CHAT_GAP = timedelta(minutes=1)
SHORTEST_NAG_OF_OTHERS = timedelta(minutes=5)

Vet = Callable[[JobSpec, Person], None]
"""Refuses what the scheduler cannot judge, such as an unknown model or tool."""


def check_name(name: str) -> None:
    if is_reserved(name):
        raise UserError(f"Names like {name} are reserved. Choose another.", field="name")


def paced(spec: JobSpec, actor: Actor) -> JobSpec:
    """Events come at any rate, so a cooldown keeps a chat's job to once a minute."""
    schedule, least = spec.events, in_ms(SHORTEST_CHAT_GAP)
    if not (actor.from_chat and schedule):
        return spec
    slower = schedule.model_copy(update={"cooldown_ms": max(schedule.cooldown_ms, least)})
    return spec.model_copy(update={"schedule": slower})


def check_schedule(spec: JobSpec, actor: Actor) -> None:
    gap = spec.schedule.shortest_gap() if actor.from_chat else None
    if gap and gap < SHORTEST_CHAT_GAP:
        raise UserError("A job that is made in a chat may fire at most once a minute.")
    if spec.events is None:
        return
    event_type = spec.events.event_type.lower()
    if "*" in f".{event_type}".removesuffix(".*"):
        raise UserError("event_type: `*` can only be its last part, as in github.pull_request.*")
    if not (event_type.startswith("job.") or actor.person.is_owner):
        raise NotAllowedError("Outside events reach only the owner's jobs.")


def check_nag(spec: JobSpec, actor: Actor) -> None:
    if not (actor.from_chat and spec.nag):
        return
    gap = parse_duration(spec.nag)
    if gap < SHORTEST_CHAT_GAP:
        raise UserError("A job that is made in a chat may nag at most once a minute.", field="nag")
    listed = spec.deliver if isinstance(spec.deliver, tuple) else (spec.deliver,)
    to_others = any(one == "all" or isinstance(one, int) for one in set(listed) - {actor.person.id})
    if (to_others or actor.group) and gap < SHORTEST_NAG_OF_OTHERS:
        raise UserError("A job may nag other people at most once in 5 minutes.", field="nag")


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


def check_session(spec: JobSpec) -> None:
    if spec.session_id and spec.session_mode != "main":
        raise UserError(
            f"session_id: a job that is {spec.session_mode} reads no other session. "
            "Leave out the session, or make session_mode main."
        )


def with_region(spec: JobSpec, zone: ZoneInfo, author: Person) -> JobSpec:
    """The region is fixed when the job is saved, so that no trip changes its holidays."""
    region = spec.region and find_region(spec.region)
    if spec.holidays:
        check_holidays(spec.holidays, spec.schedule.shortest_gap())
        region = region or default_region(
            author.region, zone if spec.timezone else author.home_zone
        )
    return spec.model_copy(update={"region": region})
