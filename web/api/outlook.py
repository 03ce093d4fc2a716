"""The installation at a glance: its state, the week ahead, and what it has spent."""

from datetime import date, datetime, timedelta
from typing import Annotated

from fastapi import Query
from pydantic import BaseModel, Field

from wakeful.core.time.places import find_zone
from wakeful.scheduler.views.agenda import AgendaView, agenda_view, read_agenda
from wakeful.web.api.health import Health, read_health
from wakeful.web.api.paging import PRINTABLE
from wakeful.web.api.sessions import MOST_UNREAD_COUNTED, count_unread
from wakeful.web.routing import Web, json_router

router = json_router("outlook")


class State(Health):
    now: datetime
    zone: str = Field(description="The owner's.")
    zone_is_known: bool
    model: str | None
    unread: int = Field(description=f"Sessions, counted up to {MOST_UNREAD_COUNTED}.")


class Place(BaseModel, extra="forbid"):
    zone: str = Field(max_length=100, pattern=PRINTABLE, description="An IANA name or a city.")
    until: str | None = Field(
        None, max_length=200, pattern=PRINTABLE, description="The last day of a trip."
    )


class Day(BaseModel):
    day: date
    tokens: dict[str, int] = Field({}, description="The owner's chat, jobs, heartbeat; members.")
    cost_usd: dict[str, float] = {}


class Spending(BaseModel):
    days: list[Day]
    daily_tokens: int
    daily_usd: float


class ZoneReply(BaseModel):
    text: str
    undo_id: int | None = Field(description="For /api/bulk. A first zone has none.")


@router.get("/status")
async def get_status(web: Web) -> State:
    return State(
        **dict(await read_health(web)),
        now=web.context.clock.now(),
        zone=web.owner.person.zone.key,
        zone_is_known=web.owner.person.zone_is_known,
        model=web.agent.models.default_name,
        unread=await count_unread(),
    )


@router.put("/timezone")
async def set_timezone(place: Place, web: Web) -> ZoneReply:
    """Sets the owner's zone. Their own repeating jobs move with it."""
    zone = await find_zone(place.zone)
    moved = await web.scheduler.bulk.travel(web.owner.person, zone, place.until)
    return ZoneReply(text=web.scheduler.receipts.for_zone(moved).text, undo_id=moved.undo_id)


@router.get("/agenda")
async def get_agenda(web: Web, days: Annotated[int, Query(ge=1, le=31)] = 7) -> AgendaView:
    return agenda_view(await read_agenda(web.scheduler, web.owner, days))


@router.get("/spend")
async def get_spend(web: Web, days: Annotated[int, Query(ge=1, le=366)] = 30) -> Spending:
    """The owner's last days, the oldest first. The limits apply to neither chat nor members."""
    budget = web.agent.budget
    dates = (budget.today - timedelta(days=ago) for ago in reversed(range(days)))
    by_date = {day: Day(day=day) for day in dates}
    for row in await budget.spent(days):
        if day := by_date.get(row.day):
            person = web.context.people.find(row.person_id)
            part = row.purpose if person and person.is_owner else "members"
            day.tokens[part] = day.tokens.get(part, 0) + row.tokens
            day.cost_usd[part] = day.cost_usd.get(part, 0) + row.cost_usd
    limits = budget.settings()
    return Spending(
        days=list(by_date.values()), daily_tokens=limits.daily_tokens, daily_usd=limits.daily_usd
    )
