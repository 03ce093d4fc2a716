"""Counts what model calls cost, and stops them at the day's limits."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta

from wakeful.agent.conversation.tokens import tokens_of
from wakeful.agent.settings import BudgetSettings
from wakeful.agent.tables import Charge, Spend
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.db.query import Query
from wakeful.core.errors import PermanentError
from wakeful.core.time.zones import instant_of
from wakeful.core.users import UNPAIRED_OWNER, Person
from wakeful.scheduler.jobs.spec import HEARTBEATS
from wakeful.scheduler.outbox.service import Outbox
from wakeful.scheduler.runs.outcome import PostponedError, SkippedError
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.runs.usage import Usage
from wakeful.scheduler.timekeeping.correction import Correction

_AUDIO_BYTES_A_TOKEN = 400  # Speech at 32 kbit/s, and ten tokens a second.

_ADD_CHARGE = Query("""
    INSERT INTO charges (at, person_id, purpose, tokens, cost_usd)
    VALUES ({at}, {person_id}, {purpose}, {tokens}, {cost_usd})
    ON CONFLICT (at, person_id, purpose)
    DO UPDATE SET tokens = charges.tokens + {tokens}, cost_usd = charges.cost_usd + {cost_usd}""")
_TAKE_DAILY_SPEND = Query("DELETE FROM spend RETURNING day, person_id, purpose, tokens, cost_usd")


@dataclass
class Spent:
    """One person's model calls for one purpose, on one of the owner's days."""

    day: date
    person_id: int
    purpose: str
    tokens: int = 0
    cost_usd: float = 0.0


class Budget:
    """A day is the owner's. Spend is kept by purpose: chat, jobs or heartbeat.

    The owner's limits cover only their unattended calls. A member's limit covers all of theirs.
    """

    def __init__(
        self, context: Context, settings: Callable[[], BudgetSettings], outbox: Outbox
    ) -> None:
        self._context = context
        self.settings = settings
        self._outbox = outbox

    @property
    def today(self) -> date:
        return self._context.clock.now().astimezone(self._context.people.owner.zone).date()

    async def spent(self, days: int = 1, person_id: int | None = None) -> list[Spent]:
        """The last days, today included, the oldest first."""
        first, end = self._midnight(in_days=1 - days), self._midnight(in_days=1)
        charges = Charge.filter(at__gte=first, at__lt=end).order_by("at")
        if person_id is not None:
            charges = charges.filter(person_id=person_id)
        zone = self._context.people.owner.zone
        totals: dict[tuple[date, int, str], Spent] = {}
        for charge in await charges:
            key = charge.at.astimezone(zone).date(), charge.person_id, charge.purpose
            total = totals.setdefault(key, Spent(*key))
            total.tokens += charge.tokens
            total.cost_usd += charge.cost_usd
        return list(totals.values())

    async def charge(self, turn: Turn, usage: Usage) -> None:
        await self._add(turn.person, _purpose(turn), usage.tokens, usage.cost_usd)

    async def charge_transcription(self, person: Person, audio: bytes, text: str) -> None:
        """An estimate, since few servers give a count."""
        await self._add(person, "chat", len(audio) // _AUDIO_BYTES_A_TOKEN + tokens_of(text), 0.0)

    async def correct_times(self, correction: Correction) -> None:
        if (misdated := correction.misdated(Charge, "at")) is None:
            return
        charges = await misdated.values("at", "person_id", "purpose", "tokens", "cost_usd")
        await misdated.delete()
        moved = (row | {"at": _quarter_of(row["at"] + correction.by)} for row in charges)
        await self._context.db.for_each(_ADD_CHARGE, moved)

    async def require_room(self, turn: Turn) -> None:
        """Past a limit, a run that will come again is skipped, and any other waits for tomorrow."""
        if turn.attended:
            await self.require_room_to_chat(turn.person)
            return
        if turn.person.is_owner:
            reason = await self._why_owner_stops(turn)
        elif reason := await self._why_member_stops(turn.person):
            notice = f"{reason} Plain reminders go on; your other jobs resume tomorrow."
            await self._outbox.tell(
                turn.person.id, notice, key=f"budget:{self.today}:jobs:{turn.person.id}"
            )
        if reason is None:
            return
        if turn.run.cause in (Cause.SLOT, Cause.MANUAL, Cause.LIFECYCLE):
            raise SkippedError(reason)
        raise PostponedError(reason, self._midnight(in_days=1))

    async def require_room_to_chat(self, person: Person) -> None:
        if not person.is_owner and (reason := await self._why_member_stops(person)):
            raise PermanentError(f"{reason} It starts afresh tomorrow, and /remind still works.")

    async def _add(self, person: Person, purpose: str, tokens: int, cost_usd: float) -> None:
        async with self._context.db.transaction():
            await self._context.db.query(
                _ADD_CHARGE,
                at=_quarter_of(self._context.clock.now()),
                person_id=person.id,
                purpose=purpose,
                tokens=tokens,
                cost_usd=cost_usd,
            )

    async def _why_member_stops(self, member: Person) -> str | None:
        """Why the member's calls have to stop, if they do. The owner hears of it once a day."""
        most = self.settings().member_daily_tokens
        if sum(row.tokens for row in await self.spent(person_id=member.id)) < most:
            return None
        await self._outbox.tell_owner(
            f"{member.name or f'User {member.id}'} has used up the daily budget of {most:,} "
            "tokens. To raise it, edit [budget] member_daily_tokens in agent.toml.",
            key=f"budget:{self.today}:{member.id}",
        )
        return f"Your daily budget of {most:,} tokens is used up."

    async def _why_owner_stops(self, turn: Turn) -> str | None:
        if not (who := await self._stopped(turn)):
            return None
        reason = f"The daily budget for {who} is used up."
        await self._outbox.tell_owner(
            f"{reason} Chat and plain reminders go on; the rest resumes tomorrow. "
            "To raise it, edit [budget] in agent.toml.",
            key=f"budget:{self.today}:{who}",
        )
        return reason

    def _midnight(self, *, in_days: int) -> datetime:
        midnight = datetime.combine(self.today + timedelta(days=in_days), time())
        return instant_of(midnight, self._context.people.owner.zone)

    async def _stopped(self, turn: Turn) -> str | None:
        owners = (turn.person.id, UNPAIRED_OWNER)
        rows = [row for row in await self.spent() if row.person_id in owners]
        limits = self.settings()

        def reaches(share: float, *purposes: str) -> bool:
            counted = [row for row in rows if row.purpose in purposes]
            tokens, cost = sum(row.tokens for row in counted), sum(row.cost_usd for row in counted)
            return tokens >= limits.daily_tokens * share or 0 < cost >= limits.daily_usd * share

        if reaches(1, "jobs", "heartbeat"):
            return "unattended model calls"
        return (
            "the heartbeat" if _purpose(turn) == "heartbeat" and reaches(0.5, "heartbeat") else None
        )


async def convert_daily_spend(context: Context) -> None:
    """Give an instant to what was kept by day: that day's noon, or now on this morning."""
    if not await Spend.exists():
        return
    now, zone = context.clock.now(), context.people.owner.zone
    async with context.db.transaction():
        for row in await context.db.query(_TAKE_DAILY_SPEND):
            amounts = dict(row)
            noon = datetime.combine(date.fromisoformat(amounts.pop("day")), time(12), zone)
            at = min(noon, now) if noon.date() == now.astimezone(zone).date() else noon
            await context.db.query(_ADD_CHARGE, at=_quarter_of(at), **amounts)


def _quarter_of(moment: datetime) -> datetime:
    return moment.replace(minute=moment.minute // 15 * 15, second=0, microsecond=0)


def _purpose(turn: Turn) -> str:
    return "chat" if turn.attended else "heartbeat" if turn.run.job_name in HEARTBEATS else "jobs"
