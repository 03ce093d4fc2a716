"""Sessions: list them, read one, and mark them as read."""

import re
from datetime import UTC, datetime, timedelta
from typing import Annotated, Literal

from fastapi import Path, Query
from pydantic import BaseModel, Field
from tortoise.expressions import Q, Subquery
from tortoise.queryset import QuerySet

from wakeful.agent.tables import Entry, Role, Session
from wakeful.core.db.signals import Topic
from wakeful.core.errors import NotFoundError
from wakeful.scheduler.addresses import SessionId, SessionKind
from wakeful.scheduler.runs.request import Cause
from wakeful.web.api.entries import EntryView, is_private, page_of_entries
from wakeful.web.api.paging import PRINTABLE, Cursor, Limit, Page, cursor_after
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("sessions")

MOST_UNREAD_COUNTED = 100
_MARKED_AT_ONCE = 2000
_EPOCH, _TICK = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)
_KEY = r"^([0-9]{1,17})\.([^\x00-\x1f]{1,200})$"

SessionInPath = Annotated[str, Path(max_length=200, pattern=PRINTABLE)]


class SessionView(BaseModel, from_attributes=True):
    id: str
    kind: str
    title: str
    updated_at: datetime
    unread: bool


class SessionPage(Page[EntryView]):
    session: SessionView | None = Field(description="Null for a web chat that has not begun.")
    working: bool = Field(description="Whether a turn is under way or waits.")
    waiting: list[str] = Field(description="Messages whose turn has not begun.")


@router.get("/sessions")
async def list_sessions(
    web: Web,
    only: Literal["unread", "web", "chat", "cli", "job", "run"] | None = None,
    cursor: Annotated[str | None, Query(pattern=_KEY)] = None,
    limit: Limit = 50,
) -> Page[SessionView]:
    """The last one written to comes first. `only` keeps the unread ones, or one kind."""
    query = Session.all()
    if only:
        query = query.filter(unread=True) if only == "unread" else query.filter(kind=only)
    if key := re.match(_KEY, cursor or ""):
        at = _EPOCH + int(key[1]) * _TICK
        query = query.filter(Q(updated_at__lt=at) | Q(id__lt=key[2]), updated_at__lte=at)
    sessions = await query.order_by("-updated_at", "-id").limit(limit + 1)
    shown = (session for session in sessions[:limit] if not is_private(web, session.id))
    keys = [f"{(session.updated_at - _EPOCH) // _TICK}.{session.id}" for session in sessions]
    return Page(
        items=[SessionView.model_validate(session) for session in shown],
        next=cursor_after(keys, limit),
    )


@router.get("/sessions/{session_id}")
async def get_session(
    session_id: SessionInPath, web: Web, cursor: Cursor = None, limit: Limit = 50
) -> SessionPage:
    """The newest entries first."""
    session = await Session.get_or_none(id=session_id)
    if is_private(web, session_id) or not (
        session or SessionId(session_id).kind == SessionKind.WEB
    ):
        raise NotFoundError(f"Not found: there is no session “{session_id}”.")
    # The turns first: one that begins between the two reads then shows in its entries.
    turns = await web.scheduler.runs.in_lane(session_id)
    page = await page_of_entries(web, Entry.filter(session=session_id), cursor, limit)
    begun = {entry.run_id for entry in page.items if entry.role != Role.NOTICE}
    waiting = (run for run in turns if run.cause == Cause.CHAT and run.id not in begun)
    return SessionPage(
        **dict(page),
        session=SessionView.model_validate(session) if session else None,
        working=bool(turns),
        waiting=[run.request.action.body for run in waiting if cursor is None],
    )


@router.post("/sessions/{session_id}/read", status_code=204)
async def mark_read(session_id: SessionInPath, web: Web) -> None:
    await _mark(web, Session.filter(id=session_id, unread=True))


@router.post("/sessions/read-all", status_code=204)
async def mark_all_read(web: Web) -> None:
    """In batches, so that no reminder waits behind one long write."""
    batch = Subquery(Session.filter(unread=True).limit(_MARKED_AT_ONCE).values("id"))
    while await _mark(web, Session.filter(id__in=batch)) == _MARKED_AT_ONCE:
        pass


async def count_unread() -> int:
    return len(await Session.filter(unread=True).limit(MOST_UNREAD_COUNTED).values_list("id"))


async def _mark(web: Services, sessions: QuerySet[Session]) -> int:
    async with web.context.db.transaction():
        if marked := await sessions.update(unread=False):
            web.context.db.signal(Topic.SESSIONS)
    return marked
