"""What an entry of a transcript holds beside its text."""

import json
from typing import Any

from pydantic import BaseModel, ConfigDict

from wakeful.agent.llm.messages import ToolCall
from wakeful.scheduler.outbox.buttons import Button


class ShownFile(BaseModel, frozen=True, defer_build=True):
    """An image or a PDF that a tool showed to the model. Its content stays on disk."""

    path: str
    media_type: str
    sha256: str
    """Of what the tool was allowed to read. Anything else at that path is not shown."""


class Details(BaseModel):
    """The field names are stored, in `entries.details_json`."""

    model_config = ConfigDict(frozen=True, defer_build=True)

    untrusted: bool = False
    """Its run wrote it after reading outside text."""
    author: int | None = None
    """Whose run wrote it. Version 0.1 did not record that."""
    is_echo: bool = False
    """It is no model's answer, but may hold what a model wrote: a wake-up's prompt, a receipt."""

    # Of a user's message or a note.
    preamble: str | None = None
    """What the system tells the model about it, such as the time."""

    # Of a model's answer.
    tool_calls: tuple[ToolCall, ...] = ()
    cut_short: bool = False
    provider_data: dict[str, Any] | None = None
    """What the model wants to see again, such as signed thinking. People never see it."""

    # Of a tool's result.
    tool_call_id: str | None = None
    tool: str | None = None
    is_error: bool = False
    shown: ShownFile | None = None
    page: str | None = None
    """The address that it was fetched from."""

    # Of a notice.
    buttons: tuple[Button, ...] = ()
    outcome: str | None = None
    """What the last press of one of them did."""

    @classmethod
    def from_json(cls, text: str) -> "Details":
        # Unlike pydantic's own parser, `json` takes the half of an emoji that a model may write.
        return cls.model_validate(json.loads(text))

    def to_json(self) -> str:
        stored = self.model_dump(exclude_defaults=True)
        if self.tool_call_id is not None:
            stored["is_error"] = self.is_error
        return json.dumps(stored)

    def without_provider_data(self) -> "Details":
        calls = tuple(call.model_copy(update={"provider_data": None}) for call in self.tool_calls)
        return self.model_copy(update={"provider_data": None, "tool_calls": calls})


NO_DETAILS = Details.model_construct()
