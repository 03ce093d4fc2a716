"""The commands that make, show and change jobs."""

import re
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from functools import partial

from wakeful.agent.reminders.saving import is_understood, save_reminder
from wakeful.chat import summaries
from wakeful.chat.invocation import Invocation, Outcome
from wakeful.chat.job_pages import needs_confirming
from wakeful.core.errors import NotFoundError
from wakeful.core.text import shorten
from wakeful.scheduler.jobs.spec import MAX_NAME_LENGTH, is_reserved
from wakeful.scheduler.outbox.buttons import Verb
from wakeful.scheduler.outbox.pending import pending_results
from wakeful.scheduler.views.text import Notice
from wakeful.scheduler.views.why import explain

_MOST_CHOICES = 8
_RUNS_SEARCHED = 200
_QUOTES = "\"'“”‘’«»"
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


async def pause(call: Invocation) -> Notice:
    return await _on_named_job(call, "pause", partial(_change, call, Verb.PAUSE))


async def resume(call: Invocation) -> Notice:
    return await _on_named_job(call, "resume", partial(_change, call, Verb.RESUME))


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
    known = await call.scheduler.jobs.listing(call.actor).names()
    if former_names:
        known += await former_names(call)
    names = _fitting(call.words, known)
    if not names:
        missing = f"Not found: there is no job “{shorten(call.words, MAX_NAME_LENGTH)}”."
        raise NotFoundError(missing, fix="/jobs lists yours.")
    if len(names) > 1:
        choices = [f"/{command} {name}" for name in names[:_MOST_CHOICES]]
        return Notice("\n".join(["Several jobs fit. Send one of these:", *choices]))
    return await act(names[0])


async def _names_of_past_runs(call: Invocation) -> list[str]:
    past = await call.scheduler.runs.history(call.actor, limit=_RUNS_SEARCHED, idle_beats=False)
    return [one.job_name for one in past]


async def _names_of_pending_results(call: Invocation) -> list[str]:
    return [one.name for one in await pending_results(call.context, call.actor)]


def _fitting(words: str, names: Iterable[str]) -> list[str]:
    """The names that are these words in any case, or else have a word that starts with them."""
    typed = " ".join(words.strip(_QUOTES).casefold().split())
    if not typed or typed.isdigit():  # A number is an id.
        return []
    folded = {name: name.casefold().strip("_") for name in names}
    part = re.compile(rf"(?<![^\W_]){re.escape(typed)}")
    whole = [name for name, text in folded.items() if text == typed]
    return whole or [name for name in folded if part.search(folded[name]) and not is_reserved(name)]
