"""The entries of a transcript, as people see them."""

from collections.abc import Sequence
from datetime import datetime

from pydantic import BaseModel, Field
from tortoise.expressions import Subquery
from tortoise.queryset import QuerySet

from wakeful.agent.tables import Approval, Entry, Role
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.outbox.buttons import Verb, button
from wakeful.scheduler.tables import ACTIVE, Run
from wakeful.web.api.paging import Page, cursor_after
from wakeful.web.markdown import render
from wakeful.web.services import Services

_ANSWERS = (Verb.ALLOW, Verb.DENY)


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
    tool_calls: list[ToolCallView] = []
    tool_call_id: str | None = None
    tool: str | None = None
    is_error: bool = False


def is_private(web: Services, session_id: str) -> bool:
    """The owner sees everyone's jobs and results, but not their own chats with the bot."""
    chat = SessionId(session_id).chat
    return bool(chat and not chat.is_group and chat.id != web.owner.person.id)


async def page_of_entries(
    query: QuerySet[Entry], cursor: int | None, limit: int, *, markdown: bool = True
) -> Page[EntryView]:
    query = query.exclude(role=Role.CORRECTION.value)
    query = query if cursor is None else query.filter(id__lt=cursor)
    entries = await query.order_by("-id").limit(limit + 1)
    open_answers = await _open_answers(entries)
    return Page(
        items=[_view(entry, open_answers, markdown) for entry in entries[:limit]],
        next=cursor_after([entry.id for entry in entries], limit),
    )


async def _open_answers(entries: Sequence[Entry]) -> set[str]:
    """The data of those Allow and Deny buttons whose question still waits."""
    if not (asked := {one.run_id for one in entries if one.role == Role.NOTICE and one.run_id}):
        return set()
    active = Subquery(Run.filter(id__in=asked, status__in=ACTIVE).values("id"))
    questions = await Approval.filter(run_id__in=active, allowed__isnull=True)
    return {button("", verb, question.id).data for question in questions for verb in _ANSWERS}


def _view(entry: Entry, open_answers: set[str], markdown: bool) -> EntryView:
    details = entry.details
    buttons = [
        ButtonView(label=label, data=data)
        for label, data in details.buttons
        if data in open_answers or data.partition(":")[0] not in _ANSWERS
    ]
    is_markdown = markdown and entry.role in (Role.ASSISTANT, Role.NOTE)
    return EntryView(
        id=entry.id,
        run_id=entry.run_id,
        role=Role(entry.role),
        text=entry.text,
        html=render(entry.text) if is_markdown else None,
        created_at=entry.created_at,
        buttons=buttons,
        tool_calls=[
            ToolCallView(id=call.id, name=call.name, arguments=call.arguments)
            for call in details.tool_calls
        ],
        tool_call_id=details.tool_call_id,
        tool=details.tool,
        is_error=details.is_error,
    )
