"""Counts what model calls cost, and stops unattended ones at the day's limits."""

from collections.abc import Callable
from datetime import date, datetime, time, timedelta

from wakeful.agent.settings import BudgetSettings
from wakeful.agent.tables import Spend
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.db.query import Query
from wakeful.core.time.zones import instant_of
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.outcome import PostponedError, SkippedError
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.runs.usage import Usage

HEARTBEAT = "__heartbeat__"

_ADD_SPEND = Query("""
    INSERT INTO spend (day, person_id, purpose, tokens, cost_usd)
    VALUES ({day}, {person_id}, {purpose}, {tokens}, {cost_usd})
    ON CONFLICT (day, person_id, purpose)
    DO UPDATE SET tokens = spend.tokens + {tokens}, cost_usd = spend.cost_usd + {cost_usd}""")
_UNATTENDED_SPEND = Query("""
    SELECT purpose, sum(tokens) AS tokens, sum(cost_usd) AS cost FROM spend
    WHERE day = {day} AND purpose <> 'chat' GROUP BY purpose""")


class Budget:
    """A day is the owner's. Spend is kept by purpose: chat, jobs or heartbeat."""

    def __init__(
        self, context: Context, settings: Callable[[], BudgetSettings], outbox: Outbox
    ) -> None:
        self._context = context
        self.settings = settings
        self._outbox = outbox

    @property
    def today(self) -> date:
        return self._context.clock.now().astimezone(self._context.people.owner.zone).date()

    async def spent(self, days: int = 1, person_id: int | None = None) -> list[Spend]:
        """The rows of the last days, today's included."""
        rows = Spend.filter(day__gt=str(self.today - timedelta(days=days))).order_by("day")
        return await (rows if person_id is None else rows.filter(person_id=person_id))

    async def charge(self, turn: Turn, usage: Usage) -> None:
        async with self._context.db.transaction():
            await self._context.db.query(
                _ADD_SPEND,
                day=str(self.today),
                person_id=turn.person.id,
                purpose=_purpose(turn),
                tokens=usage.tokens,
                cost_usd=usage.cost_usd,
            )

    async def require_room(self, turn: Turn) -> None:
        """Past a limit, a run that will come again is skipped, and any other waits for tomorrow."""
        if turn.attended or not (who := await self._stopped(turn)):
            return
        reason = f"The daily budget for {who} is used up."
        await self._outbox.tell_owner(
            f"{reason} Chat and plain reminders go on; the rest resumes tomorrow. "
            "To raise it, edit [budget] in agent.toml.",
            key=f"budget:{self.today}:{who}",
        )
        if turn.run.cause in (Cause.SLOT, Cause.MANUAL, Cause.LIFECYCLE):
            raise SkippedError(reason)
        midnight = datetime.combine(self.today + timedelta(days=1), time())
        raise PostponedError(reason, instant_of(midnight, self._context.people.owner.zone))

    async def _stopped(self, turn: Turn) -> str | None:
        rows = await self._context.db.query(_UNATTENDED_SPEND, day=str(self.today))
        limits = self.settings()

        def reaches(share: float, *purposes: str) -> bool:
            counted = [row for row in rows if row["purpose"] in purposes]
            tokens, cost = (float(sum(row[key] for row in counted)) for key in ("tokens", "cost"))
            return tokens >= limits.daily_tokens * share or 0 < cost >= limits.daily_usd * share

        if reaches(1, "jobs", "heartbeat"):
            return "unattended model calls"
        return (
            "the heartbeat" if _purpose(turn) == "heartbeat" and reaches(0.5, "heartbeat") else None
        )


def _purpose(turn: Turn) -> str:
    return "chat" if turn.attended else "heartbeat" if turn.run.job_name == HEARTBEAT else "jobs"
