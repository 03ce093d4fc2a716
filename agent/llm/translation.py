"""Turns our messages into pydantic-ai's and back. Ours are the record; the library's last a call.

A model wants the thinking behind its tool calls to be sent back, so that is kept with the answer,
as `provider_data`. It goes back only to the same model, and only while it is still valid.
"""

from base64 import b64decode
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from hashlib import sha256
from itertools import groupby
from typing import Any

import genai_prices
from pydantic import BaseModel, ValidationError
from pydantic_ai.messages import (
    BinaryContent,
    InstructionPart,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserPromptPart,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from wakeful.agent.llm.messages import Message, Request, ToolCall
from wakeful.agent.llm.settings import Endpoint
from wakeful.core.text import whole_characters
from wakeful.scheduler.runs.usage import Usage

REFUSAL = "The model declined to answer this."

_REASONING_FIELD = "reasoning_content"
_ACKNOWLEDGED = Message(role="assistant", text="OK")
# Gemini refuses a call without its signature, and documents this one for calls made elsewhere.
_UNSIGNED = {"extra_content": {"google": {"thought_signature": "skip_thought_signature_validator"}}}
# OpenRouter states the cost in each answer, and a server of one's own is free.
_PRICED_AS = {"gemini": "google", "xai": "x-ai", "moonshot": "moonshotai"} | {
    name: name for name in ("anthropic", "openai", "deepseek", "mistral", "groq")
}


class _Thinking(BaseModel):
    """The field names are stored."""

    model: str
    prefix: str
    """A digest of all that was sent before it. Claude's signature holds for nothing else."""
    parts: list[ThinkingPart]
    # The Responses API ties thinking to the items that follow it.
    text_id: str | None = None
    text_details: dict[str, Any] | None = None
    call_ids: list[str | None] = []


@dataclass
class Translation:
    """One request to one model, and its answer."""

    endpoint: Endpoint
    model: Model
    request: Request
    without_thinking: bool = False
    fills_reasoning: bool = False
    """The server refuses a tool call that comes with no reasoning, even one made elsewhere."""

    def __post_init__(self) -> None:
        self.sends_thinking = False
        self._provider = self.endpoint.provider
        self._name = f"{self._provider}/{self.model.model_name}"
        self._is_claude = self.model.system == "anthropic" or "claude" in self._name
        self._prefix = sha256()
        self.parameters = self._parameters()
        self.messages = self._messages()

    def answer(self, response: ModelResponse) -> Message:
        text = _text_of(response)
        if response.finish_reason == "content_filter":
            return Message(role="assistant", text=text or _refusal(response) or REFUSAL)
        calls = [part for part in response.parts if isinstance(part, ToolCallPart)]
        return Message(
            role="assistant",
            text=text,
            tool_calls=tuple(map(self._our_call, calls)),
            provider_data=self._thinking_to_keep(response, calls),
        )

    def _parameters(self) -> ModelRequestParameters:
        system = whole_characters(self.request.system)
        tools = [
            ToolDefinition(
                name=tool.name,
                description=tool.description,
                parameters_json_schema=tool.parameters,
                strict=False,
            )
            for tool in self.request.tools
        ]
        self._add_to_prefix(system, self.request.tools)
        instructions = [InstructionPart(content=system)] if system else []
        return ModelRequestParameters(function_tools=tools, instruction_parts=instructions)

    def _messages(self) -> list[ModelMessage]:
        history = self.request.messages
        if self.endpoint.service == "mistral":
            history = _with_results_answered(history)
        turn_start = max(place for place, message in enumerate(history) if message.role == "user")
        names = {call.id: call.name for message in history for call in message.tool_calls}
        messages: list[ModelMessage] = []
        for place, message in enumerate(history):
            thinking = None
            if message.role == "assistant":
                thinking = self._thinking_to_send(message, in_this_turn=place > turn_start)
                messages.append(self._response(message, thinking))
            elif message.role == "user":
                messages.append(ModelRequest([UserPromptPart(_content(message))]))
            else:
                result = self._result(message, names[message.tool_call_id or ""])
                earlier = messages.pop().parts if history[place - 1].role == "tool" else ()
                messages.append(ModelRequest([*earlier, result]))
            calls = [(call.id, call.name, call.arguments) for call in message.tool_calls]
            files = [len(media.base64) for media in message.media]
            self._add_to_prefix(message.role, message.text, calls, files, thinking)
        if self.model.profile.get("tool_call_id_length"):
            return self.model.prepare_messages(messages, self.parameters)
        return messages

    def _add_to_prefix(self, *sent: object) -> None:
        if self._is_claude:
            self._prefix.update(repr(sent).encode())

    def _thinking_to_send(self, message: Message, *, in_this_turn: bool) -> _Thinking | None:
        if self.without_thinking or not message.provider_data:
            return None
        try:
            thinking = _Thinking.model_validate(message.provider_data)
        except ValidationError:
            return None
        is_owed = in_this_turn or any(part.id == _REASONING_FIELD for part in thinking.parts)
        if is_owed and (thinking.model, thinking.prefix) == (self._name, self._prefix.hexdigest()):
            self.sends_thinking = True
            return thinking
        return None

    def _thinking_to_keep(
        self, response: ModelResponse, calls: list[ToolCallPart]
    ) -> dict[str, Any] | None:
        parts = [part for part in response.parts if isinstance(part, ThinkingPart)]
        if not (parts and calls):
            return None
        for part in parts:
            part.content = whole_characters(part.content)
        text = next((part for part in response.parts if isinstance(part, TextPart)), TextPart(""))
        thinking = _Thinking(
            model=self._name,
            prefix=self._prefix.hexdigest(),
            parts=parts,
            text_id=text.id,
            text_details=text.provider_details,
            call_ids=[call.id for call in calls],
        )
        return thinking.model_dump(mode="json", exclude_defaults=True)

    def _response(self, message: Message, thinking: _Thinking | None) -> ModelResponse:
        system = self.model.system
        parts: list[ModelResponsePart] = list(thinking.parts) if thinking else []
        if self.fills_reasoning and message.tool_calls and not parts:
            parts.append(ThinkingPart(" ", id=_REASONING_FIELD, provider_name=system))
        if message.text.strip():
            text = TextPart(whole_characters(message.text), provider_name=system)
            if thinking:
                text.id, text.provider_details = thinking.text_id, thinking.text_details
            parts.append(text)
        item_ids = iter(thinking.call_ids if thinking else ())
        for place, call in enumerate(message.tool_calls):
            details = None if self.without_thinking else call.provider_data
            unsigned = _UNSIGNED if self.endpoint.service == "gemini" and place == 0 else None
            parts.append(
                ToolCallPart(
                    call.name,
                    whole_characters(call.arguments),
                    call.id,
                    id=next(item_ids, None),
                    provider_name=system,
                    provider_details=(details or {}).get(self._provider) or unsigned,
                )
            )
            self.sends_thinking |= self._provider in (details or {})
        return ModelResponse(parts, provider_name=system, model_name=self.model.model_name)

    def _result(self, message: Message, tool: str) -> ToolReturnPart:
        # Only Anthropic has a flag for an error. For the rest, the library would wrap it in JSON.
        is_flagged = message.is_error and self.model.system == "anthropic"
        return ToolReturnPart(
            tool,
            _content(message),
            message.tool_call_id or "",
            outcome="failed" if is_flagged else "success",
        )

    def _our_call(self, call: ToolCallPart) -> ToolCall:
        return ToolCall(
            id=call.tool_call_id,
            name=whole_characters(call.tool_name),
            arguments=call.args_as_json_str() if isinstance(call.args, dict) else call.args or "",
            provider_data={self._provider: call.provider_details}
            if call.provider_details
            else None,
        )


def priced(service: str | None, model: str, tokens: RequestUsage, at: datetime) -> Usage:
    """The price list ships inside genai-prices, and is never downloaded."""
    cost = tokens.cost
    if cost is None and service in _PRICED_AS:
        counts = genai_prices.Usage(
            input_tokens=tokens.input_tokens,
            output_tokens=tokens.output_tokens,
            cache_read_tokens=tokens.cache_read_tokens,
            cache_write_tokens=tokens.cache_write_tokens,
        )
        # A model newer than the list, or counts that do not add up.
        with suppress(LookupError, ValueError):
            cost = genai_prices.calc_price(
                counts, model, provider_id=_PRICED_AS[service], genai_request_timestamp=at
            ).total_price
    return Usage(
        input_tokens=tokens.input_tokens,
        output_tokens=tokens.output_tokens,
        cached_tokens=tokens.cache_read_tokens,
        cost_usd=float(cost or 0),
    )


def written_length(response: ModelResponse) -> int:
    length = len(_refusal(response))
    for part in response.parts:
        if isinstance(part, ToolCallPart):
            length += len(str(part.args or ""))
        elif isinstance(part, TextPart | ThinkingPart):
            length += len(part.content)
    return length


def _refusal(response: ModelResponse) -> str:
    return str((response.provider_details or {}).get("refusal", ""))


def _text_of(response: ModelResponse) -> str:
    """Text that a tool call interrupts goes on in a new paragraph."""
    pieces = []
    for part in response.parts:
        if isinstance(part, TextPart):
            pieces.append(part.content)
        elif isinstance(part, ToolCallPart):
            pieces.append("\0")
    return "\n\n".join(filter(None, "".join(pieces).split("\0")))


def _with_results_answered(history: Sequence[Message]) -> list[Message]:
    """Mistral refuses a user's message after a tool's result, and only a user can show an image."""
    messages: list[Message] = []
    for role, group in groupby(history, key=lambda message: message.role):
        run = list(group)
        if role == "user" and messages and messages[-1].role == "tool":
            messages.append(_ACKNOWLEDGED)
        if role == "tool" and (media := tuple(one for result in run for one in result.media)):
            run = [result.model_copy(update={"media": ()}) for result in run]
            run += [_ACKNOWLEDGED, Message(role="user", media=media)]
        messages += run
    return messages


def _content(message: Message) -> str | list[str | BinaryContent]:
    text = whole_characters(message.text)
    if not message.media:
        return text
    files = [
        BinaryContent(b64decode(media.base64), media_type=media.media_type)
        for media in message.media
    ]
    return [*files, text] if text.strip() else [*files]
