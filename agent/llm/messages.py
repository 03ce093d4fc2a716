"""What passes between the agent and a model, in a form that is no provider's own."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from wakeful.core.validation import StrictModel
from wakeful.scheduler.runs.usage import Usage

PDF = "application/pdf"


class ToolCall(StrictModel):
    id: str
    name: str
    arguments: str
    """JSON text as the model wrote it, so possibly broken."""
    provider_data: dict[str, Any] | None = None
    """What a provider wants to see again with this call, such as Gemini's thought signature."""


class Media(StrictModel):
    """An image or a PDF for the model to look at."""

    name: str
    media_type: str
    base64: str


class Message(StrictModel):
    role: Literal["user", "assistant", "tool"]
    text: str = ""
    media: tuple[Media, ...] = ()
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str | None = None
    is_error: bool = False
    provider_data: dict[str, Any] | None = None
    """What the model wants to see again with its answer, such as signed thinking. Opaque JSON."""


@dataclass(frozen=True)
class ToolSpec:
    name: str
    description: str
    parameters: dict[str, Any]

    @cached_property
    def size(self) -> int:
        """About how many bytes it adds to a request."""
        return len(self.name) + len(self.description) + len(json.dumps(self.parameters))


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()

    @property
    def size(self) -> int:
        """About how many bytes its texts and tools take."""
        texts = [self.system, *(message.text for message in self.messages)]
        texts += [call.arguments for message in self.messages for call in message.tool_calls]
        size = sum(len(text.encode(errors="replace")) for text in texts)
        return size + sum(tool.size for tool in self.tools)


@dataclass(frozen=True)
class Reply:
    message: Message
    usage: Usage
    cut_short: bool = False
    """The model ran into its output limit."""


OnText = Callable[[str], None]
"""Gets the whole text so far, as it grows."""
OnUsage = Callable[[Usage], None]
"""Gets what an attempt consumed that gave no reply. It is called during cancellation too."""


@dataclass(frozen=True)
class CallOptions:
    context_tokens: int
    is_local: bool
    on_text: OnText | None = None
    on_usage: OnUsage | None = None
