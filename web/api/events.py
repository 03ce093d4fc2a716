"""Events: send one, list them, read one."""

from fastapi import Response
from pydantic import BaseModel, ConfigDict, Field

from wakeful.scheduler.events.service import NewEvent
from wakeful.scheduler.views.json import EventView, event_view
from wakeful.web.api.paging import Cursor, Filter, Limit, Page, RowId, cursor_after
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("events")


class SentEvent(NewEvent):
    """Keys may also be written in snake_case."""

    model_config = ConfigDict(defer_build=False)


class Receipt(BaseModel):
    event_id: str
    duplicate: bool = Field(description="This id was seen before, so the event was ignored.")


async def store(web: Services, event: NewEvent) -> Receipt:
    return Receipt(event_id=event.event_id, duplicate=not await web.scheduler.events.ingest(event))


@router.post("/events", status_code=202, responses={200: {"model": Receipt}})
async def send_event(event: SentEvent, web: Web, response: Response) -> Receipt:
    """Answers 202 once the event is on disk, or 200 for an id that was seen before."""
    receipt = await store(web, event)
    response.status_code = 200 if receipt.duplicate else 202
    return receipt


@router.get("/events")
async def list_events(
    web: Web, event_type: Filter = None, cursor: Cursor = None, limit: Limit = 50
) -> Page[EventView]:
    """The newest first."""
    events = await web.scheduler.events.page(event_type=event_type, before=cursor, limit=limit + 1)
    return Page(
        items=[event_view(event) for event in events[:limit]],
        next=cursor_after([event.id for event in events], limit),
    )


@router.get("/events/{row_id}")
async def get_event(row_id: RowId, web: Web) -> EventView:
    return event_view(await web.scheduler.events.get(row_id))
