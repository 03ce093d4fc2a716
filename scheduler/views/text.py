"""Jobs in words. A receipt is written by the code, so it says what was really stored."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import NamedTuple
from zoneinfo import ZoneInfo

from wakeful.core.context import Context
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import describe_zone, zone_label
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.authors import Moves
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.outbox import destinations
from wakeful.scheduler.outbox.buttons import Button, Verb, button
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Job

_HEADINGS = {"created": "Scheduled", "updated": "Updated", "unchanged": "Already set"}
_MOST_MOVES_LISTED = 20


class Notice(NamedTuple):
    """Plain text that the code wrote, and its buttons."""

    text: str
    buttons: list[Button] = []


def next_times(job: Job, most: int, end: datetime | None = None) -> list[datetime]:
    if (spec := job.readable_spec) is None:
        return []
    most = min(most, spec.max_runs - job.runs_made) if spec.max_runs else most
    end = min(filter(None, (end, spec.ends_at)), default=None)
    slots: list[datetime] = []
    slot, trigger = job.next_run_at, job.trigger
    while slot and len(slots) < most and slot <= (end or slot):
        slots.append(slot)
        slot = trigger.next_after(slot)
    return slots


def describe_schedule(job: Job, now: datetime) -> str:
    if (spec := job.readable_spec) is None:
        return "unreadable"
    words = spec.schedule.describe(job.tz, now)
    if spec.ends_at:
        words += f", until {describe_moment(spec.ends_at, job.tz, now)}"
    return f"{words}, {count(spec.max_runs, 'time')} in all" if spec.max_runs else words


def describe_state(job: Job, now: datetime) -> str:
    """Its next time, or why it has none."""
    if job.problem:
        return f"invalid: {job.problem}"
    if not job.enabled:
        return f"paused: {job.paused_reason}" if job.paused_reason else "paused"
    if job.next_run_at:
        return f"next {describe_moment(job.next_run_at, job.tz, now)}"
    return "waiting for an event" if job.event_type else "ended"


class Receipts:
    def __init__(self, context: Context, settings: Callable[[], SchedulerSettings]) -> None:
        self._context = context
        self._settings = settings

    def write(self, change: Change, actor: Actor) -> Notice:
        job = change.job
        lines = [f"{_HEADINGS[change.kind]}: {job.name}", *self.details(job, actor)]
        if change.took_over:
            lines.append("You are now its author: it runs with your rights.")
        if self.asks_for_zone(job):
            lines.append(_ask_for_zone(actor))
        undo = (
            [] if change.kind == "unchanged" else [button("Undo", Verb.UNDO, job.id, job.revision)]
        )
        return Notice("\n".join(lines), undo)

    def asks_for_zone(self, job: Job) -> bool:
        """Its times are in UTC only because its author's zone is unknown."""
        spec, author = job.readable_spec, self._context.people.find(job.author)
        by_the_clock = job.at_clock_time or (spec and spec.schedule.uses_clock_time)
        return bool(by_the_clock and job.follows_author and author and not author.zone_is_known)

    def for_zone(self, zone: ZoneInfo, moves: Moves) -> Notice:
        now = self._context.clock.now().astimezone(zone)
        moved = f" {count(moves.moved, 'job')} moved with it." if moves.moved else ""
        lines = [f"Your time zone is {describe_zone(zone)}, where it is {now:%H:%M} now.{moved}"]
        listed = moves.one_shots[:_MOST_MOVES_LISTED]
        lines += [f"• {job.name}: {describe_state(job, now)}" for job in listed]
        if more := len(moves.one_shots) - len(listed):
            lines.append(f"and {more:,} more")
        return Notice("\n".join(lines))

    def details(self, job: Job, actor: Actor) -> list[str]:
        now, spec = self._context.clock.now(), job.readable_spec
        if spec is None:
            return [f"State: {describe_state(job, now)}"]
        lines = [f"When: {describe_schedule(job, now)} ({zone_label(job.zone)})"]
        if not job.next_run_at:
            lines.append(f"State: {describe_state(job, now)}")
        elif not spec.is_one_shot:
            gap = spec.schedule.shortest_gap()
            exact = spec.schedule.kind == "cron" or bool(gap and gap % timedelta(minutes=1))
            times = (describe_moment(slot, job.tz, now, exact=exact) for slot in next_times(job, 3))
            lines.append(f"Next: {', '.join(times)}")
        if spec.body != job.name and not job.source:
            verb = "Says" if spec.say else "Runs" if spec.command else "Does"
            lines.append(f"{verb}: {shorten(spec.body, 200)}")
        if spec.check:
            sign = (
                f"{spec.check.url} has changed"
                if spec.check.url
                else f"{spec.check.command} succeeds"
            )
            lines.append(f"Only if: {shorten(sign, 200)}")
        if spec.notifies == "on_failure":
            lines.append("Sends nothing unless it fails.")
        elif spec.nag:
            lines.append(f"Repeats every {spec.nag} until you press Done.")
        lines.append(f"To: {self.destination(job, actor)}")
        if spec.prompt and spec.session_mode == "main" and not self._may_read_chat(job, actor):
            lines.append("It will not see the chat, since its result goes beyond it.")
        return [*lines, caution] if (caution := spec.schedule.caution()) else lines

    def destination(self, job: Job, actor: Actor) -> str:
        people = self._context.people
        deliver = job.spec.deliver or self._settings().default_deliver
        if deliver == "all" and people.allowed_ids:
            return "everyone"
        author = people.find(job.author) or actor.person
        places = [
            "this chat"
            if place.chat and place == actor.reply_to
            else destinations.describe_destination(place, people, actor.person)
            for place in destinations.resolve(deliver, job.origin, author, people)
        ]
        return ", ".join(places) or ("nobody" if deliver == "none" else "the web page")

    def _may_read_chat(self, job: Job, actor: Actor) -> bool:
        people, spec = self._context.people, job.spec
        author = people.find(job.author) or actor.person
        deliver = spec.deliver or self._settings().default_deliver
        places = destinations.resolve(deliver, job.origin, author, people)
        return destinations.stays_within(spec.session_id or job.origin, author, places)


def _ask_for_zone(actor: Actor) -> str:
    in_chat = "Tell me your city (or send /timezone Rome)"
    how = in_chat if actor.from_chat else "Set `timezone` in agent.toml"
    return f"I don't know your time zone, so this is in UTC. {how}, and it will move with you."
