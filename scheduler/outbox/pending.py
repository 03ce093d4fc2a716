"""What runs have yet to bring, with or without their job: snoozes, nags and held results."""

from dataclasses import dataclass, field
from datetime import UTC, datetime

from wakeful.core.context import Context
from wakeful.scheduler import queries
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.tables import Delivery, Run

MOST_PENDING = 200
_LONG_AGO = datetime.fromtimestamp(0, UTC)
_CANCELLED = "It was cancelled before it was due."


@dataclass(frozen=True)
class PendingResult:
    run: Run
    at: datetime
    deliveries: list[Delivery] = field(default_factory=list)
    """None yet, while a `ready_by` run is at work."""

    @property
    def name(self) -> str:
        return self.run.job_name

    @property
    def author(self) -> int:
        return int(self.run.author)

    @property
    def state(self) -> str:
        """The words that go before its time."""
        return "comes again" if any(one.is_repeat for one in self.deliveries) else "arrives"


async def pending_results(
    context: Context, actor: Actor, *, also_due: bool = False
) -> list[PendingResult]:
    """What is held for this chat and, outside a group, what their own jobs hold. Soonest first.

    `also_due` adds what should have gone out by now, and waits for an outage to end.
    """
    db, now = context.db, context.clock.now()
    held = await db.rows(
        Delivery,
        queries.HELD_DELIVERIES,
        now=_LONG_AGO if also_due else now,
        lane=actor.chat.destination.lane,
        author=None if actor.group else actor.person.id,
        most=MOST_PENDING,
    )
    early = await db.rows(Run, queries.ACTIVE_EARLY_RUNS, now=now)
    found = {
        run.id: PendingResult(run, run.slot) for run in early if run.slot and _is_theirs(run, actor)
    }
    runs = {run.id: run for run in await Run.filter(id__in={one.run_id for one in held})}
    for one in held:
        if run := runs.get(one.run_id or 0):
            found.setdefault(run.id, PendingResult(run, one.release_at)).deliveries.append(one)
    return sorted(found.values(), key=lambda one: one.at)


async def cancel_pending(context: Context, outbox: Outbox, pending: PendingResult) -> None:
    """Call it in a transaction. Its job, if there is one, goes on."""
    run = Run.filter(id=pending.run.id)
    await run_states.cancel(context.db, run, _CANCELLED, context.clock.now())
    for lane in {one.lane for one in pending.deliveries}:
        await outbox.withdraw_from(pending.run.id, lane)


def _is_theirs(run: Run, actor: Actor) -> bool:
    if actor.group is None:
        return bool(run.author == actor.person.id)
    asked_in = run.request.origin and run.request.origin.group
    return bool(asked_in and asked_in.id == actor.group.id)
