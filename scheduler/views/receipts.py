"""Receipts. The code writes them from what was stored, so each says what will really happen."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

from wakeful.core.context import Context
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import describe_zone, zone_label
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.bulk import BulkResult
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec, read_stored
from wakeful.scheduler.jobs.zones import ZoneChange
from wakeful.scheduler.outbox import destinations
from wakeful.scheduler.outbox.buttons import Button, Verb, button
from wakeful.scheduler.schedules.overrides import Move, Skip, read_overrides
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import Notice, describe_schedule, describe_state, next_times
from wakeful.scheduler.views.warnings import Warnings

_HEADINGS = {"created": "Scheduled", "updated": "Updated", "unchanged": "Already set"}
_BULK_HEADINGS = {
    "paused": ("Paused {}.", "You have no job to pause."),
    "resumed": ("Resumed {}.", "You have no paused job to resume."),
    "moved": ("Moved {}.", "Nothing was moved."),
    "undone": ("Undone for {}.", "Undone."),
}
_MOST_LISTED = 20


class Receipts:
    def __init__(
        self, context: Context, settings: Callable[[], SchedulerSettings], warnings: Warnings
    ) -> None:
        self._warnings = warnings
        self._context = context
        self._settings = settings

    def write(self, change: Change, actor: Actor) -> Notice:
        job, now = change.job, self._context.clock.now()
        heading = _HEADINGS[change.kind]
        if change.override:
            heading = "Skipped" if isinstance(change.override, Skip) else "Moved"
            heading += f" {_describe_override(change.override, job, now)}"
        lines = [f"{heading}: {job.name}", *self.details(job, actor), *_losses(change, now)]
        lines += _warned(change.warnings)
        if change.took_over:
            lines.append("You are now its author: it runs with your rights.")
        if self.asks_for_zone(job):
            lines.append(_ask_for_zone(actor))
        return Notice("\n".join(lines), _undo(change))

    def brief(self, heading: str, change: Change) -> Notice:
        """One line, for a change that leaves the job's definition as it is."""
        state = describe_state(change.job, self._context.clock.now())
        parts = (f"{heading}: {change.job.name}", state.removeprefix(heading.lower()).lstrip(": "))
        return Notice(", ".join(filter(None, parts)), _undo(change))

    def asks_for_zone(self, job: Job) -> bool:
        """Its times are in UTC only because its author's zone is unknown."""
        spec, author = job.readable_spec, self._context.people.find(job.author)
        by_the_clock = job.at_clock_time or (spec and spec.schedule.uses_clock_time)
        return bool(by_the_clock and job.follows_author and author and not author.zone_is_known)

    def for_bulk(self, result: BulkResult) -> Notice:
        now = self._context.clock.now()
        some, none = _BULK_HEADINGS[result.kind]
        lines = [some.format(count(len(result.jobs), "job")) if result.jobs else none]
        lines += _listed(result.jobs, now)
        if result.refusals:
            lines += ["Left as they are:", *_bulleted(result.refusals)]
        if result.zone_change:
            lines += self._zone_lines(result.zone_change)
        return Notice("\n".join(lines), _undo_all(result.undo_id))

    def for_zone(self, change: ZoneChange) -> Notice:
        now, lines = self._context.clock.now(), self._zone_lines(change)
        buttons = _undo_all(change.undo_id)
        if change.one_shots and change.undo_id:
            lines.append("These come once, and keep their moment:")
            buttons.append(button("Move these too", Verb.MOVE_ONE_SHOTS, change.undo_id))
        lines += _listed(change.one_shots, now)
        if change.stayed:
            lines.append("These reach other people, and stay in their zone:")
            lines += _bulleted([f"{job.name} ({zone_label(job.zone)})" for job in change.stayed])
        return Notice("\n".join(lines), buttons)

    def details(self, job: Job, actor: Actor) -> list[str]:
        now, spec = self._context.clock.now(), job.readable_spec
        if spec is None:
            return [f"State: {describe_state(job, now)}"]
        lines = [*_timing(job, now), *_work(job), *_sending(spec)]
        lines.append(f"To: {self.destination(job, actor)}")
        if spec.prompt and spec.session_mode == "main" and not self._may_read_chat(job, actor):
            lines.append("It will not see the chat, since its result goes beyond it.")
        caution = spec.schedule.caution()
        return [*lines, *([caution] if caution else []), *_warned(self._warnings.of(job))]

    def destination(self, job: Job, actor: Actor) -> str:
        people = self._context.people
        deliver = job.spec.deliver or self._settings().default_deliver
        author, chosen_at = people.find(job.author) or actor.person, job.audience_chosen_at
        reaches_all = people.everyone(chosen_at, author) == people.allowed_ids
        if deliver == "all" and people.allowed_ids and reaches_all:
            return "everyone"
        places = [
            "this chat"
            if place.chat and place == actor.reply_to
            else destinations.describe_destination(place, people, actor.person)
            for place in destinations.resolve(deliver, job.origin, author, people, chosen_at)
        ]
        return ", ".join(places) or ("nobody" if deliver == "none" else "the web page")

    def _may_read_chat(self, job: Job, actor: Actor) -> bool:
        people, spec = self._context.people, job.spec
        author = people.find(job.author) or actor.person
        deliver = spec.deliver or self._settings().default_deliver
        places = destinations.resolve(deliver, job.origin, author, people, job.audience_chosen_at)
        return destinations.stays_within(spec.session_id or job.origin, author, places)

    def _zone_lines(self, change: ZoneChange) -> list[str]:
        now = self._context.clock.now().astimezone(change.zone)
        moved = f" {count(change.moved, 'job')} moved with it." if change.moved else ""
        lines = [
            f"Your time zone is {describe_zone(change.zone)}, where it is {now:%H:%M} now.{moved}"
        ]
        if change.until and change.home:
            end = describe_moment(change.until, change.zone, now)
            lines.append(f"After {end} it is {zone_label(change.home.key)} again.")
        return lines


def _warned(warnings: Sequence[str]) -> list[str]:
    return [f"Warning: {warning}" for warning in warnings]


def _timing(job: Job, now: datetime) -> Iterator[str]:
    spec = job.spec
    yield f"When: {describe_schedule(job, now)} ({zone_label(job.zone)})"
    if not (job.next_run_at and job.enabled):
        yield f"State: {describe_state(job, now)}"
    if job.next_run_at and not spec.is_one_shot:
        gap = spec.schedule.shortest_gap() or timedelta()
        exact = spec.schedule.names_seconds or bool(gap % timedelta(minutes=1))
        times = (describe_moment(slot, job.tz, now, exact=exact) for slot in next_times(job, 3))
        yield f"Next: {', '.join(times)}"
    coming = job.overrides.since(now)
    moves = [move for move in coming.moves if not move.skipped]
    for label, overrides in (("Skipped", coming.skips), ("Moved", moves)):
        if overrides:
            listed = "; ".join(_describe_override(one, job, now) for one in overrides)
            yield f"{label}: {shorten(listed, 300)}"


def _work(job: Job) -> Iterator[str]:
    spec = job.spec
    if spec.body != job.name and not job.source:
        verb = "Says" if spec.say else "Runs" if spec.command else "Does"
        yield f"{verb}: {shorten(spec.body, 200)}"
    if spec.events and spec.events.filters:
        tests = (f"{path} is {wanted}" for path, wanted in spec.events.filters.items())
        yield f"Only where: {shorten(', '.join(tests), 200)}"
    if spec.check and spec.check.url:
        part = f"{shorten(spec.check.selector, 100)} on " if spec.check.selector else ""
        yield f"Only if: {part}{shorten(spec.check.url, 200)} has changed"
    elif spec.check and spec.check.command:
        yield f"Only if: {shorten(spec.check.command, 200)} succeeds"
    if spec.prompt and spec.tools is not None:
        yield f"Tools: {shorten(', '.join(spec.tools), 200) or 'none'}"
    if spec.prompt and spec.model:
        yield f"Model: {shorten(spec.model, 200)}"
    if spec.workspace:
        yield f"Works in: {shorten(spec.workspace, 200)}"
    if spec.prompt and spec.session_mode == "persistent":
        yield "Remembers its earlier runs."


def _sending(spec: JobSpec) -> Iterator[str]:
    if spec.notifies == "on_failure":
        yield "Sends nothing unless it fails."
    elif spec.notifies == "if_news" and (spec.prompt or not spec.check):
        yield "Sends only when it has news, and not during quiet hours."
    if spec.nag and spec.notifies != "on_failure":
        yield f"Repeats every {spec.nag} until you press Done."
    if spec.missed == "skip":
        yield "A time that is missed is not made up."


def _losses(change: Change, now: datetime) -> Iterator[str]:
    """What an edit took away that its author may not have meant it to."""
    job, before = change.job, change.before
    if before is None or before.invalid or before.definition == job.definition:
        return
    old = read_stored(before.definition)
    if job.spec.is_one_shot and not old.is_one_shot:
        words = old.schedule.describe(job.tz, now, old.anchor(job.tz, before.anchor))
        yield f"It no longer repeats ({words}). To change just one time, undo this and move it."
    elif read_overrides(before.overrides_json).since(now) and not job.overrides_json:
        yield "Its skips and moves went with its old schedule."


def _describe_override(override: Skip | Move, job: Job, now: datetime) -> str:
    def when(moment: datetime) -> str:
        return describe_moment(moment, job.tz, now)

    if isinstance(override, Move):
        return f"{when(override.slot)} to {when(override.to)}"
    if override.slots == 1:
        return when(override.first)
    return f"{count(override.slots, 'time')}, {when(override.first)} to {when(override.last)}"


def _listed(jobs: Sequence[Job], now: datetime) -> list[str]:
    lines = [f"{job.name}: {describe_state(job, now)}" for job in jobs[:_MOST_LISTED]]
    return _bulleted(lines, total=len(jobs))


def _bulleted(lines: Sequence[str], total: int | None = None) -> list[str]:
    more = (total or len(lines)) - _MOST_LISTED
    return [f"• {line}" for line in lines[:_MOST_LISTED]] + (
        [f"and {more:,} more"] if more > 0 else []
    )


def _undo(change: Change) -> list[Button]:
    undo = button("Undo", Verb.UNDO, change.job.id, change.job.revision)
    return [] if change.kind == "unchanged" else [undo]


def _undo_all(change_id: int | None) -> list[Button]:
    return [button("Undo", Verb.UNDO_ALL, change_id)] if change_id else []


def _ask_for_zone(actor: Actor) -> str:
    in_chat = "Tell me your city (or send /timezone Rome)"
    how = in_chat if actor.from_chat else "Set `timezone` in agent.toml"
    return f"I don't know your time zone, so this is in UTC. {how}, and it will move with you."
