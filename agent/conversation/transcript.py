"""Turns saved entries into the messages of a request, and shortens a turn's tool calls to fit."""

import json
from collections import Counter
from collections.abc import Iterable, Sequence

from wakeful.agent.conversation.tokens import (
    LEAST_CUT_TOKENS,
    cut_evenly,
    cut_to,
    tokens_in,
    tokens_of,
)
from wakeful.agent.details import Details
from wakeful.agent.llm.messages import Message, ToolCall
from wakeful.agent.tables import Entry, Role
from wakeful.core.text import shorten

_ABRIDGED_TOKENS = 2 * LEAST_CUT_TOKENS
NOTE_TOKENS = 100
"""The most that the note takes which stands in for calls that were left out."""

_Step = list[Message]
"""A model's answer and the results of its calls, which no request may part."""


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


def unanswered_calls(entries: Sequence[Entry]) -> list[ToolCall]:
    """The calls of the last model answer that have no result yet. Results come in their order."""
    for answered, entry in enumerate(reversed(entries)):
        if entry.role != Role.TOOL:
            return list(entry.details.tool_calls[answered:])
    return []


def with_text(message: Message, text: str) -> Message:
    return message if text == message.text else message.model_copy(update={"text": text})


def squeeze(messages: Sequence[Message], tokens: int) -> list[Message]:
    """Fit what followed a turn's question into the limit, with a note for whatever is missing.

    Earlier steps are abridged and then left out, the oldest first. The latest, which the model has
    yet to read, keeps at least half of the room.
    """
    if tokens_in(messages) <= tokens:
        return list(messages)
    *earlier, latest = _steps(messages)
    tokens -= NOTE_TOKENS
    room = tokens - min(tokens_in(latest), max(tokens // 2, tokens - _least_tokens(earlier)))
    excess = sum(map(tokens_in, earlier)) - room
    for index, step in enumerate(earlier):
        if excess > 0:
            earlier[index] = abridged(step)
            excess -= tokens_in(step) - tokens_in(earlier[index])
    left_out: list[Message] = []
    while earlier and excess > 0:
        excess -= tokens_in(earlier[0])
        left_out += earlier.pop(0)
    kept = [message for step in earlier for message in step]
    latest = _cut_step(latest, tokens - tokens_in(kept))
    if tokens_in(kept + latest) > tokens:
        left_out, kept, latest = list(messages), [], []
    note = [Message(role="user", text=_calls_left_out(left_out))] if left_out else []
    return note + kept + latest


def abridged(messages: Iterable[Message]) -> list[Message]:
    """With only the start and the end of long results and arguments."""
    return [
        with_text(message, cut_to(message.text, _ABRIDGED_TOKENS))
        if message.role == "tool"
        else _with_short_calls(message)
        for message in messages
    ]


def in_words(messages: Sequence[Message]) -> list[Message]:
    """What was said, with a note in place of the calls. Any provider takes this form."""
    said = [
        Message(role=message.role, text=message.text)
        for message in messages
        if message.role != "tool" and message.text
    ]
    if any(message.tool_calls for message in messages):
        said.insert(1, Message(role="user", text=_calls_left_out(messages)))
    return said


def _steps(messages: Iterable[Message]) -> list[_Step]:
    steps: list[_Step] = []
    for message in messages:
        if message.role == "assistant" or not steps:
            steps.append([])
        steps[-1].append(message)
    return steps


def _least_tokens(steps: Iterable[_Step]) -> int:
    return sum(tokens_in(abridged(step)) for step in steps)


def _cut_step(step: _Step, tokens: int) -> _Step:
    if tokens_in(step) <= tokens:
        return step
    step = [_with_short_calls(message) for message in step]
    frames = tokens_in(with_text(message, "") for message in step)
    texts = cut_evenly([message.text for message in step], tokens - frames)
    return [with_text(message, text) for message, text in zip(step, texts, strict=True)]


def _with_short_calls(message: Message) -> Message:
    calls = tuple(map(_short_call, message.tool_calls))
    if calls == message.tool_calls:
        return message
    return message.model_copy(update={"tool_calls": calls})


def _short_call(call: ToolCall) -> ToolCall:
    if tokens_of(call.arguments) <= 2 * _ABRIDGED_TOKENS:
        return call
    arguments = json.dumps({"cut": cut_to(call.arguments, _ABRIDGED_TOKENS)}, ensure_ascii=False)
    return call.model_copy(update={"arguments": arguments})


def _calls_left_out(messages: Iterable[Message]) -> str:
    made = Counter(call.name for message in messages for call in message.tool_calls)
    names = shorten(", ".join(f"{times} of {name}" for name, times in made.most_common()), 60)
    calls = f" You made these tool calls in them: {names}." if made else ""
    return f"[Some steps and their results are left out here to save room.{calls}]"
