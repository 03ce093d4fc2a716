"""What a press of a button does, on any face. A second press does no harm."""

import re
from datetime import timedelta

from wakeful.agent.approvals import Approvals
from wakeful.core.errors import NotFoundError
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.outbox.buttons import Verb
from wakeful.scheduler.outbox.pending import cancel_pending, pending_results
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.text import describe_state

_DOUBLE_PRESS = timedelta(seconds=10)
_LONGEST_SNOOZE_MINUTES = 7 * 24 * 60


class Presses:
    def __init__(self, scheduler: Scheduler, approvals: Approvals) -> None:
        self._scheduler = scheduler
        self._jobs = scheduler.jobs
        self._clock = scheduler.context.clock
        self._approvals = approvals

    async def press(self, data: str, actor: Actor) -> str:
        """One line on what happened. Raises `UserError` if nothing could."""
        verb, *rest = data.split(":")
        numbers = [int(part) for part in rest if re.fullmatch(r"[0-9]{1,18}", part)]
        async with self._scheduler.context.db.transaction():
            if verb == Verb.CANCEL:
                return await self._cancel(numbers, actor)
            if verb in (Verb.DONE, Verb.SNOOZE, Verb.ALLOW, Verb.DENY):
                return await self._on_message(verb, numbers, actor)
            try:
                return await self._on_job(verb, numbers, actor)
            except NotFoundError:
                raise NotFoundError("Not found: that job is gone. /jobs lists yours.") from None

    async def _on_message(self, verb: str, numbers: list[int], actor: Actor) -> str:
        outbox, here = self._scheduler.outbox, actor.reply_to
        match verb, numbers:
            case Verb.DONE, [run_id]:
                await outbox.mark_done(run_id, here)
                return "Done."
            case Verb.SNOOZE, [run_id, minutes] if minutes <= _LONGEST_SNOOZE_MINUTES:
                now, delay = self._clock.now(), timedelta(minutes=minutes)
                if not await outbox.snooze(run_id, here, delay):
                    return "That one is done already."
                return f"Snoozed until {(now + delay).astimezone(actor.person.zone):%H:%M}."
            case Verb.ALLOW | Verb.DENY, [approval_id]:
                allowed = verb == Verb.ALLOW
                if not await self._approvals.answer(approval_id, actor.person, allowed=allowed):
                    return "That question is closed."
                return "Allowed." if allowed else "Denied."
        raise NotFoundError("That button no longer works.")

    async def _on_job(self, verb: str, numbers: list[int], actor: Actor) -> str:
        match verb, numbers:
            case Verb.UNDO, [job_id, revision]:
                job = await self._jobs.undo(job_id, revision, actor)
                return (
                    f"Undone: {job.name} is as it was." if job else "Undone: it is not scheduled."
                )
            case Verb.APPROVE, [job_id, revision]:
                return (
                    f"{(await self._jobs.approve(job_id, revision, actor)).name} may run commands."
                )
            case Verb.RUN, [job_id]:
                return await self._run(job_id, actor)
            case Verb.PAUSE, [job_id]:
                return f"Paused: {(await self._jobs.pause(job_id, actor)).job.name}"
            case Verb.RESUME, [job_id]:
                job = (await self._jobs.resume(job_id, actor)).job
                return f"Resumed: {job.name}, {describe_state(job, self._clock.now())}"
            case Verb.DELETE, [job_id]:
                return f"Deleted: {(await self._jobs.remove(job_id, actor)).name}"
        raise NotFoundError

    async def _cancel(self, run_ids: list[int], actor: Actor) -> str:
        context = self._scheduler.context
        for one in await pending_results(context, actor):
            if one.run.id in run_ids:
                await cancel_pending(context, self._scheduler.outbox, one)
                return f"Cancelled: {one.name}"
        raise NotFoundError("That has been sent or cancelled already.")

    async def _run(self, job_id: int, actor: Actor) -> str:
        job = await self._jobs.find(job_id, actor)
        last = await Run.filter(job_id=job.id).order_by("-id").first()
        recent = last and (last.is_active or self._clock.now() - last.scheduled_for < _DOUBLE_PRESS)
        if last and recent and last.cause == Cause.MANUAL:
            return f"{job.name} has just been started."
        await self._scheduler.runs.start(job)
        return f"Running {job.name}."
