"""Turns saved entries into the messages of a request, and measures them."""

import json
from collections.abc import Iterable, Sequence

from wakeful.agent.details import Details
from wakeful.agent.llm.messages import Message, ToolCall
from wakeful.agent.tables import Entry, Role
from wakeful.core.text import cut_middle

# Fewer than most text takes, so that the estimate errs on the safe side.
BYTES_A_TOKEN = 3
_OVERHEAD_BYTES = 40
_SHORTEST_CUT = 200
_NOTE_CHARS = 60


def to_message(role: str, text: str, details: Details) -> Message:
    if role == Role.ASSISTANT:
        return Message(
            role="assistant",
            text=text,
            tool_calls=details.tool_calls,
            provider_data=details.provider_data,
        )
    if role == Role.TOOL:
        return Message(
            role="tool",
            text=text,
            tool_call_id=details.tool_call_id,
            is_error=details.is_error,
        )
    preamble = details.preamble
    return Message(role="user", text=f"[{preamble}]\n{text}" if preamble else text)


def messages_of(entries: Iterable[Entry]) -> list[Message]:
    return [to_message(entry.role, entry.text, entry.details) for entry in entries]


def tokens_in(messages: Iterable[Message]) -> int:
    size = 0
    for message in messages:
        size += _bytes_in(message.text)
        for call in message.tool_calls:
            size += _bytes_in(call.arguments)
    return size // BYTES_A_TOKEN


def _bytes_in(text: str) -> int:
    return _OVERHEAD_BYTES + len(text if text.isascii() else text.encode(errors="replace"))


def squeeze(messages: Sequence[Message], tokens: int) -> list[Message]:
    """Fit one turn into the limit. Its tool calls and results are cut first, the oldest first."""
    fitted = list(messages)
    excess = tokens_in(fitted) - tokens
    for index in sorted(range(len(fitted)), key=lambda index: fitted[index].role == "user"):
        if excess <= 0:
            break
        before = tokens_in([fitted[index]])
        fitted[index] = _shrunk(fitted[index], 1 - excess / before)
        excess -= before - tokens_in([fitted[index]])
    return fitted


def _shrunk(message: Message, share: float) -> Message:
    def cut(text: str) -> str:
        return cut_middle(text, max(int(len(text) * share) - _NOTE_CHARS, _SHORTEST_CUT))

    calls = tuple(
        call
        if len(call.arguments) <= 2 * _SHORTEST_CUT
        else call.model_copy(
            update={"arguments": json.dumps({"cut": call.arguments[:_SHORTEST_CUT]})}
        )
        for call in message.tool_calls
    )
    return message.model_copy(update={"text": cut(message.text), "tool_calls": calls})


def unanswered_calls(entries: Sequence[Entry]) -> list[ToolCall]:
    """The calls of the last model answer that have no result yet. Results come in their order."""
    for answered, entry in enumerate(reversed(entries)):
        if entry.role != Role.TOOL:
            return list(entry.details.tool_calls[answered:])
    return []
