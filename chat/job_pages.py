"""/jobs: pages of a person's jobs, and a card with the actions for each."""

import math
from dataclasses import dataclass
from datetime import datetime

from wakeful.core.context import Context
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import zone_label
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import Jobs
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.outbox.pending import PendingResult, pending_results
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.receipts import Receipts
from wakeful.scheduler.views.text import Notice, describe_state

JOBS_A_PAGE = 8


def needs_confirming(job: Job, verb: str, actor: Actor) -> bool:
    """It would stop a job that someone else relies on."""
    return verb in (Verb.PAUSE, Verb.DELETE) and job.author != actor.person.id


@dataclass(frozen=True)
class JobPages:
    context: Context
    jobs: Jobs
    receipts: Receipts

    async def page(self, actor: Actor, number: int = 0) -> Notice:
        """The soonest first. Reserved jobs are not the person's to manage."""
        visible = self.jobs.listing(actor).without_reserved()
        pending = await pending_results(self.context, actor)
        coming = self._still_to_come(pending, actor) if pending else None
        if not (total := await visible.count()):
            return coming or Notice("No jobs yet. Try: /remind in 20 min call Sam")
        pages = math.ceil(total / JOBS_A_PAGE)
        number = min(number, pages - 1)
        jobs = await visible.soonest(JOBS_A_PAGE, offset=number * JOBS_A_PAGE)
        where = f", page {number + 1} of {pages}" if pages > 1 else ""
        lines = [f"{count(total, 'job')}{where}. Choose one to change it."]
        lines += [self._line(job, actor) for job in jobs]
        buttons = [button(shorten(job.name, 32), Verb.OPEN_JOB, job.id, number) for job in jobs]
        if coming and not number:
            lines += ["", coming.text]
            buttons += coming.buttons
        if number:
            buttons.append(button("Previous", Verb.LIST_JOBS, number - 1))
        if number + 1 < pages:
            buttons.append(button("Next", Verb.LIST_JOBS, number + 1))
        return Notice("\n".join(lines), buttons)

    def card(self, job: Job, actor: Actor, page: int) -> Notice:
        switch = Verb.PAUSE if job.enabled else Verb.RESUME
        step = Verb.ASK_FIRST if needs_confirming(job, switch, actor) else Verb.ON_CARD
        buttons = [
            button("Run now", Verb.ON_CARD, job.id, page, Verb.RUN),
            button(switch.title(), step, job.id, page, switch),
        ]
        if job.next_run_at and not job.spec.is_one_shot:
            buttons.append(button("Skip next", Verb.SKIP, job.id, job.revision))
        buttons.append(button("Delete", Verb.ASK_FIRST, job.id, page, Verb.DELETE))
        lines = [job.name, *self.receipts.details(job, actor)]
        return Notice("\n".join(lines), [*buttons, button("Back", Verb.LIST_JOBS, page)])

    def confirmation(
        self, job: Job, verb: Verb, actor: Actor, page: int = 0, until: datetime | None = None
    ) -> Notice:
        """The question before a job is deleted or paused."""
        question = f"{verb.title()} “{job.name}”"
        end = [round(until.timestamp())] if until else []
        if until:
            question += f" until {describe_moment(until, job.tz, self.context.clock.now())}"
        buttons = [
            button(f"Yes, {verb}", Verb.ON_CARD, job.id, page, verb, *end),
            button("Keep it", Verb.ON_CARD, job.id, page, Verb.SHOW),
        ]
        words = [f"{question}?"]
        if job.author != actor.person.id:
            told = ", who will be told" if self.context.people.find(job.author) else ""
            words.append(f"It is by {self._author(job)}{told}.")
        if verb == Verb.DELETE:
            words.append("This cannot be undone.")
        return Notice(" ".join(words), buttons)

    async def offer_to_cancel(self, actor: Actor, name: str) -> Notice | None:
        """For a job that is gone, and has still something to send."""
        pending = [one for one in await pending_results(self.context, actor) if one.name == name]
        return self._still_to_come(pending, actor) if pending else None

    def _still_to_come(self, pending: list[PendingResult], actor: Actor) -> Notice:
        now, listed = self.context.clock.now(), pending[:JOBS_A_PAGE]
        lines = [
            f"• {one.name}: {one.state} {describe_moment(one.at, actor.person.zone, now)}"
            for one in listed
        ]
        if more := len(pending) - len(listed):
            lines.append(f"and {more} more, in /agenda")
        buttons = [
            button(f"Cancel {shorten(one.name, 25)}", Verb.CANCEL, one.run.id) for one in listed
        ]
        return Notice("\n".join(["Still to come:", *lines]), buttons)

    def _author(self, job: Job) -> str:
        author = self.context.people.find(job.author)
        return (author and author.name) or f"user {job.author}"

    def _line(self, job: Job, actor: Actor) -> str:
        line = f"• {job.name}: {shorten(describe_state(job, self.context.clock.now()), 120)}"
        if job.next_run_at and job.zone != actor.person.zone.key:
            line += f" ({zone_label(job.zone)})"
        if job.author != actor.person.id:
            line += f", by {self._author(job)}"
        return line
