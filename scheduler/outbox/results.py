"""Addresses a run's result: one delivery for each destination, held for as long as it should be."""

from datetime import datetime, timedelta

from wakeful.core.text import cut_middle
from wakeful.core.time.durations import parse_duration
from wakeful.core.time.moments import describe_moment, describe_time
from wakeful.core.time.zones import zone_label
from wakeful.core.users import People
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs.spec import is_reserved
from wakeful.scheduler.outbox.backlog import PATIENCE
from wakeful.scheduler.outbox.buttons import Button, Verb, button, reminder_buttons
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.outcome import Result
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import Delivery, Job, Run

MOST_NAGS = 10
COMMAND_CHARS_IN_CHAT = 16_000
_ON_TIME = timedelta(minutes=1)


def address(
    run: Run, job: Job | None, result: Result, outbox: Outbox, people: People, now: datetime
) -> list[Delivery]:
    action = run.request.action
    speaks_for_itself = action.say or run.request.session or is_reserved(run.job_name)
    deliveries = []
    for destination in result.destinations:
        if destination in result.captioned and not action.nag:  # A nag needs its Done button.
            continue
        chat = destination.chat
        may_manage = not chat or chat.is_group or chat.id in (run.author, people.owner.id)
        delivery = outbox.draft(
            destination,
            result.text,
            markdown=result.markdown,
            buttons=_buttons(run, job if may_manage else None),
            run_id=run.id,
            job_id=run.reports_for,
        )
        delivery.title = None if speaks_for_itself else run.job_name
        delivery.release_at = _release_time(run, job, now)
        if chat:
            _fit_to_chat(delivery, run, job, chat, people, now)
        deliveries.append(delivery)
    return deliveries


def _release_time(run: Run, job: Job | None, now: datetime) -> datetime:
    """A `ready_by` run that is early waits for its slot. For any other, the clock went back."""
    if run.slot and run.slot > now and job and (spec := job.readable_spec) and spec.ready_by:
        return run.slot
    return now


def _buttons(run: Run, job: Job | None) -> list[Button]:
    action = run.request.action
    if run.request.session or is_reserved(run.job_name):
        return []
    spec = job and job.readable_spec
    if action.say or action.nag or (spec and spec.schedule.waits_for_done):
        return reminder_buttons(run.id)
    if job is None or job.has_ended:
        return []
    return [button("Run again", Verb.RUN, job.id), button("Pause", Verb.PAUSE, job.id)]


def _fit_to_chat(
    delivery: Delivery, run: Run, job: Job | None, chat: Chat, people: People, now: datetime
) -> None:
    action = run.request.action
    if action.command:
        delivery.text = cut_middle(delivery.text, COMMAND_CHARS_IN_CHAT)
    if action.nag and job and job.enabled:
        delivery.nag_secs = parse_duration(action.nag).total_seconds()
        delivery.nags_left = MOST_NAGS
        delivery.follows_job = job.id
    if action.notifies == "if_news" and run.cause != Cause.MANUAL:
        reader = None if chat.is_group else people.find(chat.id)
        if (
            reader
            and (quiet := reader.quiet_hours)
            and quiet.contains(delivery.release_at, reader.zone)
        ):
            delivery.release_at = quiet.next_end(delivery.release_at, reader.zone)
    elif run.slot:
        # The time that one attempt takes is not lateness.
        began = max(run.started_at, run.slot) if run.attempts == 1 and run.started_at else now
        delivery.due_at = run.slot
        delivery.late_after = run.slot + max(now - began, timedelta()) + _ON_TIME


def title_now(delivery: Delivery, people: People, now: datetime) -> str | None:
    """Its title, with its time if it is going out late, and with how many it stands for."""
    chat = delivery.destination.chat
    if chat is None:
        return delivery.title
    zone = (people.find(chat.id) or people.owner).zone
    label = f" {zone_label(zone.key)}" if chat.is_group else ""

    def when(moment: datetime, before_a_time: str = "") -> str:
        local = moment.replace(second=0, microsecond=0).astimezone(zone)
        if local.date() == now.astimezone(zone).date():
            return before_a_time + describe_time(local.time()) + label
        return describe_moment(local, zone, now) + label

    notes = []
    if delivery.due_at and delivery.late_after and now > delivery.late_after:
        notes.append(f"due {when(delivery.due_at, 'at ')}")
    elif delivery.job_id and now - delivery.release_at > PATIENCE:
        notes.append(f"from {when(delivery.release_at)}")
    is_late = bool(notes)
    if delivery.missed:
        notes.append(f"{delivery.missed:,} more missed since {when(delivery.waits_since)}")
    if not notes:
        return delivery.title
    note = "; ".join(notes)
    if delivery.title:
        return f"{delivery.title} ({note})"
    return f"Late: {note}" if is_late else note
