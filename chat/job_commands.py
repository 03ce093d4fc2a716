"""The commands that make, show and change jobs."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

from wakeful.agent.questions import write_receipt
from wakeful.agent.reminders.saving import is_understood, save_reminder
from wakeful.chat import summaries
from wakeful.chat.invocation import Invocation, Outcome
from wakeful.chat.job_pages import needs_confirming
from wakeful.core.errors import NotFoundError, UserError
from wakeful.core.text import shorten
from wakeful.scheduler.jobs.names import UNTIL, Reading, choose, cuts_at, with_days
from wakeful.scheduler.jobs.planning import end_of_pause
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import MAX_NAME_LENGTH
from wakeful.scheduler.outbox.buttons import Verb
from wakeful.scheduler.outbox.pending import pending_results
from wakeful.scheduler.schedules.words.moment import read_moved, read_start
from wakeful.scheduler.views.text import Notice
from wakeful.scheduler.views.why import explain

_MOST_CHOICES = 8
_RUNS_SEARCHED = 200
_ALL = ("all", "everything", "*")
_MOVE_HELP = "Say which job and where to, like: /move gym to 19:00, or /move gym friday to saturday"
_REMIND_HELP = """\
Tell me when and what, for example:
/remind in 20 min call Sam
/remind tomorrow at 9 pay the rent
/remind every weekday at 8 take the pills"""


async def remind(call: Invocation) -> Outcome:
    if not call.words:
        return Notice(_REMIND_HELP)
    message = call.message
    if call.agent.models.default_name and not is_understood(
        call.words, call.actor, message.said_at
    ):
        return await call.turns.say(
            message.person, message.session, message.text, said_at=message.said_at
        )
    return await save_reminder(call.scheduler, call.words, call.actor, message.said_at)


async def jobs(call: Invocation) -> Notice:
    return await call.pages.page(call.actor)


async def agenda(call: Invocation) -> Notice:
    return Notice(await summaries.week(call.scheduler, call.actor))


async def runs(call: Invocation) -> Notice:
    async def of_job(name: str | None) -> Notice:
        now = call.context.clock.now()
        return Notice(await summaries.runs(call.scheduler, call.actor, name, now))

    if not call.words:
        return await of_job(None)
    return await _on_named_job(call, "runs", of_job, _names_of_past_runs)


async def why(call: Invocation) -> Notice:
    async def of_job(name: str) -> Notice:
        return Notice(await explain(call.scheduler, name, call.actor))

    return await _on_named_job(call, "why", of_job, _names_of_past_runs)


async def run(call: Invocation) -> Notice:
    return await _on_named_job(call, "run", partial(_change, call, Verb.RUN))


async def skip(call: Invocation) -> Notice:
    async def of_job(job: Reading) -> Notice:
        return await _receipt(call, await call.scheduler.slots.skip(job.name, call.actor, job.day))

    return await _on_reading(call, "skip", [*with_days(Reading(call.words))], of_job)


async def move(call: Invocation) -> Notice:
    async def of_job(job: Reading) -> Notice:
        change = await call.scheduler.slots.move(job.name, call.actor, job.end or "", job.day)
        return await _receipt(call, change)

    readings = [one for cut in cuts_at(call.words, "to") if cut.name for one in with_days(cut)]
    if not readings:
        raise UserError(_MOVE_HELP)
    readings.sort(key=lambda one: -len(one.name))
    return await _on_reading(call, "move", readings, of_job)


async def done(call: Invocation) -> Notice:
    async def of_job(name: str) -> Notice:
        change = await call.scheduler.slots.done_now(name, call.actor)
        return call.scheduler.receipts.brief("Done", change)

    return await _on_named_job(call, "done", of_job)


async def pause(call: Invocation) -> Notice:
    scheduler, actor = call.scheduler, call.actor

    async def of_job(asked: Reading) -> Notice:
        job = await scheduler.jobs.find(asked.name, actor)
        if needs_confirming(job, Verb.PAUSE, actor):
            now = call.context.clock.now()
            until = end_of_pause(asked.end, job.tz, now) if asked.end else None
            return call.pages.confirmation(job, Verb.PAUSE, actor, until=until)
        change = await scheduler.jobs.pause(job.id, actor, asked.end)
        return scheduler.receipts.brief("Paused", change)

    lengths = (cut._replace(end=f"in {cut.end}") for cut in cuts_at(call.words, "for"))
    readings = [Reading(call.words), *cuts_at(call.words, UNTIL), *lengths]
    readings.sort(key=lambda one: -len(one.name))
    if (shortest := readings[-1]).name.casefold() in _ALL:
        return scheduler.receipts.for_bulk(await scheduler.bulk.pause(actor, shortest.end))
    return await _on_reading(call, "pause", readings, of_job)


async def resume(call: Invocation) -> Notice:
    scheduler, actor = call.scheduler, call.actor

    async def of_job(name: str) -> Notice:
        return scheduler.receipts.brief("Resumed", await scheduler.jobs.resume(name, actor))

    if call.words.casefold() in _ALL:
        return scheduler.receipts.for_bulk(await scheduler.bulk.resume(actor))
    return await _on_named_job(call, "resume", of_job)


async def delete(call: Invocation) -> Notice:
    async def of_job(name: str) -> Notice:
        try:
            # Part of a name is a guess, and a deletion cannot be undone.
            return await _change(call, Verb.DELETE, name, ask_first=name != call.words)
        except NotFoundError:
            offer = await call.pages.offer_to_cancel(call.actor, name)
            if offer is None:
                raise
            return offer

    return await _on_named_job(call, "delete", of_job, _names_of_pending_results)


async def _change(call: Invocation, verb: Verb, name: str, *, ask_first: bool = False) -> Notice:
    job = await call.scheduler.jobs.find(name, call.actor)
    if ask_first or needs_confirming(job, verb, call.actor):
        return call.pages.confirmation(job, verb, call.actor)
    return Notice(await call.buttons.change_job(job, verb, call.actor))


async def _on_named_job(
    call: Invocation,
    command: str,
    act: Callable[[str], Awaitable[Notice]],
    former_names: Callable[[Invocation], Awaitable[list[str]]] | None = None,
) -> Notice:
    """Act on the job that the words name, exactly or in part. With no words, list the jobs.

    `former_names` gives the jobs that are gone, where the command has a use for them.
    """
    if not call.words:
        return await jobs(call)
    with suppress(NotFoundError):
        return await act(call.words)
    former = await former_names(call) if former_names else []
    return await _on_reading(
        call, command, [Reading(call.words)], lambda job: act(job.name), former
    )


async def _on_reading(
    call: Invocation,
    command: str,
    readings: Sequence[Reading],
    act: Callable[[Reading], Awaitable[Notice]],
    former_names: Sequence[str] = (),
) -> Notice:
    if not call.words:
        return await jobs(call)
    known = [*await call.scheduler.jobs.listing(call.actor).names(), *former_names]
    chosen = choose(readings, known, partial(_has_clear_times, call))
    if not chosen:
        missing = f"Not found: there is no job “{shorten(readings[0].name, MAX_NAME_LENGTH)}”."
        raise NotFoundError(missing, fix="/jobs lists yours.")
    if len(chosen) > 1:
        choices = [_as_typed(command, one) for one in chosen[:_MOST_CHOICES]]
        return Notice("\n".join(["Several jobs fit. Send one of these:", *choices]))
    return await act(chosen[0])


def _has_clear_times(call: Invocation, reading: Reading) -> bool:
    zone, now = call.actor.person.zone, call.context.clock.now()
    try:
        if reading.day:
            read_start(reading.day, zone, now)
        if reading.end:
            read_moved(reading.end, zone, now, slot=now)
    except UserError:
        return False
    return True


def _as_typed(command: str, reading: Reading) -> str:
    end = reading.end and f"{'to' if command == 'move' else 'until'} {reading.end}"
    return " ".join(filter(None, (f"/{command}", reading.name, reading.day, end)))


async def _receipt(call: Invocation, change: Change) -> Notice:
    return await write_receipt(call.scheduler, change, call.actor, call.message.said_at)


async def _names_of_past_runs(call: Invocation) -> list[str]:
    past = await call.scheduler.runs.history(call.actor, limit=_RUNS_SEARCHED, idle_beats=False)
    return [one.job_name for one in past]


async def _names_of_pending_results(call: Invocation) -> list[str]:
    return [one.name for one in await pending_results(call.context, call.actor)]
