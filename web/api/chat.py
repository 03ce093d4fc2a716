"""Chat: say something, stop a turn, press a button."""

from contextlib import suppress
from typing import Annotated

from fastapi import Response
from pydantic import AfterValidator, BaseModel, Field

from wakeful.agent.tables import Entry, Role
from wakeful.chat.incoming import Incoming
from wakeful.core.db.signals import Topic
from wakeful.core.errors import ConflictError, NotFoundError
from wakeful.scheduler.addresses import SessionId
from wakeful.scheduler.jobs.spec import MAX_TEXT_LENGTH
from wakeful.scheduler.tables import Run
from wakeful.scheduler.views.json import RunView
from wakeful.web.api.entries import ButtonView, EntryView, is_private, page_of_entries, view_buttons
from wakeful.web.api.paging import MAX_PAGE, PRINTABLE
from wakeful.web.api.runs import view_run
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("chat")

MAX_WAIT_SECS = 3600
_SAFETY_CHECK_SECS = 5

WebSession = Annotated[
    str,
    Field(pattern=r"^(web:)?[A-Za-z0-9_-]{1,64}$", description="`web:NAME`, or the name alone."),
    AfterValidator(lambda name: f"web:{name.removeprefix('web:')}"),
]


class InSession(BaseModel, extra="forbid"):
    session_id: WebSession = "web:main"


class ChatMessage(InSession):
    text: str = Field(min_length=1, max_length=MAX_TEXT_LENGTH)
    wait_secs: float = Field(300, ge=0, le=MAX_WAIT_SECS, description="0 answers at once.")


class ChatReply(BaseModel):
    session_id: str
    answer: str = Field(description="Its notices and then the model's answer, as one text.")
    notices: list[EntryView] = Field(description="Receipts and questions, with their buttons.")
    run: RunView


class Press(BaseModel, extra="forbid"):
    data: str = Field(max_length=64, pattern=PRINTABLE)
    entry_id: int | None = Field(
        None, gt=0, lt=2**63, description="The notice that holds the button, to have it rewritten."
    )


class Screen(BaseModel):
    text: str
    buttons: list[ButtonView]


class PressReply(BaseModel):
    text: str = Field(description="What happened. Empty if the button only leads to a screen.")
    screen: Screen | None = Field(description="What takes the notice's place, such as a job.")


@router.post("/chat", responses={202: {"model": ChatReply}})
async def chat(message: ChatMessage, web: Web, response: Response) -> ChatReply:
    """Waits for the answer. A command such as `/jobs` has it at once.

    202 means that the turn goes on: `wait_secs` has passed, or it waits for Allow or Deny.
    """
    incoming = Incoming(
        web.owner.person, SessionId(message.session_id), message.text, web.context.clock.now()
    )
    run = await web.chat.receive_in_transcript(incoming)
    if run.is_active and message.wait_secs:
        await _wait_for_end_or_question(web, run, message.wait_secs)
        run = await web.scheduler.runs.load(run.id)
    told = Entry.filter(run_id=run.id, role=Role.NOTICE.value)
    notices = (await page_of_entries(web, told, None, MAX_PAGE)).items[::-1]
    response.status_code = 202 if run.is_active else 200
    return ChatReply(
        session_id=message.session_id,
        answer="\n\n".join(filter(None, [*(notice.text for notice in notices), run.summary])),
        notices=notices,
        run=await view_run(web, run),
    )


@router.post("/chat/stop", status_code=204)
async def stop_chat(where: InSession, web: Web) -> None:
    """Cancels the turn under way, those that wait, and the session's background tasks."""
    await web.chat.turns.stop(web.owner.person, SessionId(where.session_id))


@router.post("/presses")
async def press_button(press: Press, web: Web) -> PressReply:
    """Does what a button under a notice does, and says what happened."""
    if press.entry_id is None:
        result = await web.chat.buttons.press(press.data, web.owner)
    else:
        notice = await _notice_with(web, press.entry_id, press.data)
        result = await web.chat.transcripts.press(notice, press.data, web.owner.person)
    shown = result.question or result.screen
    screen = Screen(text=shown.text, buttons=view_buttons(shown.buttons)) if shown else None
    return PressReply(text=result.line, screen=screen)


async def _notice_with(web: Services, entry_id: int, data: str) -> Entry:
    entry = await Entry.get_or_none(id=entry_id)
    if entry is None or is_private(web, entry.session):
        raise NotFoundError(f"Not found: there is no notice {entry_id}.")
    if all(button.data != data for button in entry.details.buttons):
        raise ConflictError("That button is no longer there.")
    return entry


async def _wait_for_end_or_question(web: Services, run: Run, seconds: float) -> None:
    clock, approvals = web.context.clock, web.agent.approvals
    changed = web.context.db.signals.listen(Topic.FINISHED, Topic.SESSIONS)
    with suppress(TimeoutError):
        async with clock.timeout(seconds):
            while (await web.scheduler.runs.load(run.id)).is_active:
                if await approvals.waiting_for([run.id]):
                    return
                await clock.wait(changed, _SAFETY_CHECK_SECS)
                changed.clear()
