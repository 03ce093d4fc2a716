"""One request and its streamed answer: what the two APIs have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, ClassVar

from wakeful.agent.llm.messages import Message, Request, ToolCall

Json = dict[str, Any]

REFUSAL = "The model declined to answer this."


@dataclass
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: str = ""
    echo: Json = field(default_factory=dict)
    """What the provider wants to see again with this call."""


@dataclass
class Tokens:
    input: int = 0
    """All of them, those read from the cache and written to it included."""
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    billed_usd: float | None = None
    """Set when the provider states the cost itself."""


class Exchange(ABC):
    """A subclass writes the request `body`, and `read` fills in the answer event by event."""

    path: ClassVar[str]

    def __init__(self, provider: str, model: str, request: Request) -> None:
        self.provider = provider
        self.model = model
        self.request = request
        self.text = ""
        self.calls: list[PartialCall] = []
        self.tokens = Tokens()
        self.finished = False
        self.cut_short = False
        self.refused = False

    @abstractmethod
    def body(self) -> Json: ...

    @abstractmethod
    def read(self, event: Json) -> None: ...

    def echo_of(self, call: ToolCall) -> Json:
        """What this provider attached to an earlier call. Another one's data would be refused."""
        echo: Json = (call.provider_data or {}).get(self.provider, {})
        return echo

    def message(self) -> Message:
        if self.refused:
            return Message(role="assistant", text=_whole_characters(self.text) or REFUSAL)
        used_ids = {call.id for message in self.request.messages for call in message.tool_calls}
        calls = []
        for call in self.calls:
            # Some compatible servers send no id, or the same one every time.
            call_id = call.id if call.id and call.id not in used_ids else f"call_{token_hex(12)}"
            used_ids.add(call_id)
            # No arguments mean `{}`, unless the output limit is why there are none.
            arguments = call.arguments or ("" if self.cut_short else "{}")
            calls.append(
                ToolCall(
                    id=call_id,
                    name=call.name,
                    arguments=_whole_characters(arguments),
                    provider_data={self.provider: call.echo} if call.echo else None,
                )
            )
        return Message(role="assistant", text=_whole_characters(self.text), tool_calls=tuple(calls))


def _whole_characters(text: str) -> str:
    """Join the halves of an emoji that came in two fragments: a half cannot be stored."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
