"""The entries of a transcript, as people see them."""

import asyncio
from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from tortoise.queryset import QuerySet

from wakeful.agent.tables import Entry, Role
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.outbox.buttons import Button
from wakeful.web.api.paging import Page, cursor_after
from wakeful.web.markdown import render
from wakeful.web.services import Services


class ButtonView(BaseModel):
    label: str
    data: str = Field(description="Send it to /api/presses.")


class ToolCallView(BaseModel):
    id: str
    name: str
    arguments: str


class EntryView(BaseModel):
    id: int
    run_id: int | None
    role: Role
    text: str
    html: str | None = Field(description="A model's Markdown, without raw HTML or images.")
    created_at: datetime
    buttons: list[ButtonView]
    outcome: str | None = Field(None, description="What the last press of a button did.")
    tool_calls: list[ToolCallView] = []
    tool_call_id: str | None = None
    tool: str | None = None
    is_error: bool = False


def is_private(web: Services, session_id: str) -> bool:
    """The owner sees everyone's jobs and results, but not their own chats with the bot."""
    chat = SessionId(session_id).chat
    return bool(chat and not chat.is_group and chat.id != web.owner.person.id)


async def page_of_entries(
    web: Services, query: QuerySet[Entry], cursor: int | None, limit: int, *, markdown: bool = True
) -> Page[EntryView]:
    query = query.exclude(role=Role.CORRECTION.value)
    query = query if cursor is None else query.filter(id__lt=cursor)
    entries = await query.order_by("-id").limit(limit + 1)
    buttons = await web.chat.transcripts.live_buttons(entries)
    views = (_view(entry, buttons[entry.id], markdown) for entry in entries[:limit])
    return Page(
        items=await asyncio.to_thread(lambda: list(views)),
        next=cursor_after([entry.id for entry in entries], limit),
    )


def view_buttons(buttons: Sequence[Button]) -> list[ButtonView]:
    return [ButtonView(label=button.label, data=button.data) for button in buttons]


def _view(entry: Entry, buttons: Sequence[Button], markdown: bool) -> EntryView:
    details = entry.details
    is_markdown = markdown and entry.role in (Role.ASSISTANT, Role.NOTE)
    return EntryView(
        id=entry.id,
        run_id=entry.run_id,
        role=Role(entry.role),
        text=entry.text,
        html=render(entry.text) if is_markdown else None,
        created_at=entry.created_at,
        buttons=view_buttons(buttons),
        outcome=details.outcome,
        tool_calls=[
            ToolCallView(id=call.id, name=call.name, arguments=call.arguments)
            for call in details.tool_calls
        ],
        tool_call_id=details.tool_call_id,
        tool=details.tool,
        is_error=details.is_error,
    )
