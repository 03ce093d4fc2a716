"""What the press of a button does, on any face. A second press does no harm."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from wakeful.agent.agent import Agent
from wakeful.agent.approvals import ANSWERS
from wakeful.agent.questions import write_receipt
from wakeful.agent.trust.allowances import forget, list_allowances
from wakeful.chat.job_pages import JobPages, needs_confirming
from wakeful.chat.members import Members, set_region
from wakeful.core.errors import ConflictError, NotAllowedError, NotFoundError
from wakeful.core.time.moments import iso
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.outbox.buttons import Button, Verb, button
from wakeful.scheduler.outbox.pending import cancel_pending, pending_results
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.schedules.holidays import find_region
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import Notice, describe_state

_DOUBLE_PRESS = timedelta(seconds=10)
_LONGEST_SNOOZE_MINUTES = 7 * 24 * 60
_LAST_TIMESTAMP = 2**35
_OPPOSITES: dict[str, Verb] = {Verb.PAUSE: Verb.RESUME, Verb.RESUME: Verb.PAUSE}
_UNKNOWN = "That button no longer works."

_Parts = list[int | str]


class PressResult(NamedTuple):
    line: str = ""
    """What happened. It is shown under the message."""
    screen: Notice | None = None
    """What replaces the message, such as the next page of a list."""
    question: Notice | None = None
    """Nothing has happened yet. This asks first, and the message stays as it is."""


def buttons_after(pressed: str, buttons: Sequence[Button]) -> list[Button]:
    """Those of a message's buttons that still make sense after this press."""
    verb, _, numbers = pressed.partition(":")
    if opposite := _OPPOSITES.get(verb):
        switch = Button(opposite.title(), f"{opposite}:{numbers}")
        return [switch if button.data == pressed else button for button in buttons]
    if verb == Verb.SNOOZE:
        return [button for button in buttons if button.verb == Verb.DONE]
    return list(buttons) if verb == Verb.RUN else []


class Buttons:
    def __init__(
        self, scheduler: Scheduler, agent: Agent, pages: JobPages, members: Members
    ) -> None:
        self._scheduler = scheduler
        self._context = scheduler.context
        self._jobs = scheduler.jobs
        self._runs = scheduler.runs
        self._slots = scheduler.slots
        self._bulk = scheduler.bulk
        self._receipts = scheduler.receipts
        self._outbox = scheduler.outbox
        self._approvals = agent.approvals
        self._sessions = agent.sessions
        self._pages = pages
        self._members = members

    async def press(self, data: str, actor: Actor) -> PressResult:
        """Joins the caller's transaction. Raises `UserError` if nothing could happen."""
        parts = [int(one) if re.fullmatch(r"[0-9]{1,18}", one) else one for one in data.split(":")]
        async with self._context.db.transaction():
            for handle in (
                self._on_message,
                self._on_receipt,
                self._on_job,
                self._on_rights,
                self._on_list,
            ):
                if result := await handle(parts, actor):
                    return result
        raise NotFoundError(_UNKNOWN)

    async def change_job(self, job: Job, verb: str, actor: Actor) -> str:
        """Run, pause, resume or delete it with no further question, and say what happened."""
        match verb:
            case Verb.RUN:
                return await self._run(job)
            case Verb.PAUSE:
                return self._receipts.brief("Paused", await self._jobs.pause(job.id, actor)).text
            case Verb.RESUME:
                return self._receipts.brief("Resumed", await self._jobs.resume(job.id, actor)).text
            case Verb.DELETE:
                await self._jobs.remove(job.id, actor)
                return f"Deleted: {job.name}"
        raise NotFoundError(_UNKNOWN)

    async def _on_message(self, parts: _Parts, actor: Actor) -> PressResult | None:
        """The buttons under a reminder, and those under a question of the agent's."""
        match parts:
            case [Verb.DONE, int(run_id)]:
                job = await self._slots.mark_done(run_id, actor.reply_to)
                state = describe_state(job, self._context.clock.now()) if job else None
                return PressResult(f"Done; {state}." if state else "Done.")
            case [Verb.SNOOZE, int(run_id), int(minutes)] if minutes <= _LONGEST_SNOOZE_MINUTES:
                return PressResult(await self._snooze(run_id, timedelta(minutes=minutes), actor))
            case [str(verb), int(approval_id)] if verb in ANSWERS:
                line = await self._approvals.answer(approval_id, actor.person, Verb(verb))
                return PressResult(line)
        return None

    async def _on_receipt(self, parts: _Parts, actor: Actor) -> PressResult | None:
        match parts:
            case [Verb.UNDO, int(job_id), int(revision)]:
                job = await self._job(job_id, actor)
                kept = await self._jobs.undo(job_id, revision, actor)
                # A job's name is outside text to all but its author.
                is_own = job.author == actor.person.id and not actor.group
                name = f"“{job.name}”" if is_own else f"with id {job.id}"
                state = "is as it was before" if kept else "does not exist"
                await self._note_undo(actor, f"The job {name} {state}.")
                state = f"{kept.name} is as it was" if kept else "it is not scheduled"
                return PressResult(f"Undone: {state}.")
            case [Verb.UNDO_ALL, int(change_id)]:
                undone = await self._bulk.undo(change_id, actor)
                await self._note_undo(actor, "Their jobs and zone are as they were before it.")
                return PressResult("Undone.", self._receipts.for_bulk(undone))
            case [Verb.MOVE_ONE_SHOTS, int(change_id)]:
                moved = self._receipts.for_bulk(await self._bulk.move_one_shots(change_id, actor))
                undo_trip = button("Undo the time zone too", Verb.UNDO_ALL, change_id)
                return PressResult(screen=Notice(moved.text, [*moved.buttons, undo_trip]))
            case [Verb.REGION, int(person_id), str(code)]:
                if not actor.person.has_id(person_id):  # In a group, anyone can press it.
                    raise NotAllowedError("That was someone else's region.")
                line = await set_region(
                    self._context, actor.person, find_region(code) if code else None
                )
                await self._note_undo(actor, "What it reported is taken back.")
                return PressResult(f"Undone. {line}")
        return None

    async def _on_job(self, parts: _Parts, actor: Actor) -> PressResult | None:
        """The buttons under a job's page, result or failure."""
        match parts:
            case [Verb.SKIP, int(job_id), int(revision)]:
                return PressResult(screen=await self._skip_next(job_id, revision, actor))
            case [Verb.ON_CARD, int(job_id), int(), Verb.PAUSE, int(until)] if (
                until < _LAST_TIMESTAMP
            ):
                end = iso(datetime.fromtimestamp(until, UTC))
                change = await self._jobs.pause((await self._job(job_id, actor)).id, actor, end)
                return PressResult(screen=self._receipts.brief("Paused", change))
            case [Verb.APPROVE, int(job_id), int(revision)]:
                job = await self._job(job_id, actor)
                await self._jobs.approve(job_id, revision, actor)
                return PressResult(f"{job.name} may run commands.")
            case [Verb.RUN | Verb.PAUSE | Verb.RESUME | Verb.DELETE as verb, int(job_id)]:
                job = await self._job(job_id, actor)
                if needs_confirming(job, verb, actor):
                    question = self._pages.confirmation(job, Verb(verb), actor)
                    return PressResult("It is not your job, so please confirm.", question=question)
                return PressResult(await self.change_job(job, verb, actor))
        return None

    async def _on_rights(self, parts: _Parts, actor: Actor) -> PressResult | None:
        """The buttons that decide what a run may reach, and who gets what is shared."""
        person, members = actor.person, self._members
        match parts:
            case [Verb.ALLOW_NEXT_TIME, int(approval_id)]:
                return PressResult(await self._approvals.allow_next_time(approval_id, person))
            case [Verb.FORGET, int(allowance_id)] if not actor.group:
                await forget(self._context.db, person, allowance_id)
                return PressResult("Forgotten.", await list_allowances(person))
            case [Verb.SHARE_WITH_INVITED, int(number), int(yes)]:
                return PressResult(
                    await members.share_with_invited(number, person, is_shared=bool(yes))
                )
            case [Verb.SHARE, int(person_id), int(yes)] if not actor.group:
                line = await members.share(person_id, person, is_shared=bool(yes))
                return PressResult(line, members.listing())
        return None

    async def _on_list(self, parts: _Parts, actor: Actor) -> PressResult | None:
        """The buttons of /jobs and /users, each of which leads to another screen."""
        pages = self._pages
        match parts:
            case [Verb.LIST_JOBS, int(page)]:
                return PressResult(screen=await pages.page(actor, page))
            case [Verb.OPEN_JOB, int(job_id), int(page)] | [
                Verb.ON_CARD,
                int(job_id),
                int(page),
                Verb.SHOW,
            ]:
                return PressResult(screen=pages.card(await self._job(job_id, actor), actor, page))
            case [Verb.ON_CARD, int(job_id), int(page), str(verb)]:
                line = await self.change_job(await self._job(job_id, actor), verb, actor)
                if verb == Verb.DELETE:
                    return PressResult(line, await pages.page(actor, page))
                return PressResult(line, pages.card(await self._job(job_id, actor), actor, page))
            case [Verb.ASK_FIRST, int(job_id), int(page), Verb.PAUSE | Verb.DELETE as verb]:
                job = await self._job(job_id, actor)
                return PressResult(screen=pages.confirmation(job, Verb(verb), actor, page))
            case [Verb.CANCEL, int(run_id)]:
                return PressResult(await self._cancel(run_id, actor), await pages.page(actor))
            case [Verb.REMOVE_PERSON, int(person_id)] if not actor.group:
                line = await self._members.remove(person_id, actor.person)
                return PressResult(line, self._members.listing())
        return None

    async def _note_undo(self, actor: Actor, outcome: str) -> None:
        if actor.origin:
            told = f"The user pressed Undo, so a receipt above no longer holds. {outcome}"
            await self._sessions.tell_model(actor.origin, told)

    async def _job(self, job_id: int, actor: Actor) -> Job:
        try:
            return await self._jobs.find(job_id, actor)
        except NotFoundError:
            raise NotFoundError("Not found: that job is gone. /jobs lists yours.") from None

    async def _skip_next(self, job_id: int, revision: int, actor: Actor) -> Notice:
        """A skip makes a new revision, so a double press skips once."""
        job, now = await self._jobs.lock(await self._job(job_id, actor))
        if job.revision != revision:
            raise ConflictError(f"“{job.name}” has changed since then: {describe_state(job, now)}.")
        return await write_receipt(
            self._scheduler, await self._slots.skip(job.id, actor), actor, now
        )

    async def _run(self, job: Job) -> str:
        for last in await self._runs.latest(job):
            is_recent = abs(self._context.clock.now() - last.scheduled_for) < _DOUBLE_PRESS
            if last.cause == Cause.MANUAL and (last.is_active or is_recent):
                return f"{job.name} has just been started."
        await self._runs.start(job)
        return f"Running {job.name}."

    async def _snooze(self, run_id: int, delay: timedelta, actor: Actor) -> str:
        until = self._context.clock.now() + delay
        if not await self._outbox.snooze(run_id, actor.reply_to, delay):
            return "That one is done already."
        return f"Snoozed until {until.astimezone(actor.person.zone):%H:%M}."

    async def _cancel(self, run_id: int, actor: Actor) -> str:
        for one in await pending_results(self._context, actor):
            if one.run.id == run_id:
                await cancel_pending(self._context, self._outbox, one)
                return f"Cancelled: {one.name}"
        raise NotFoundError("That has been sent or cancelled already.")
