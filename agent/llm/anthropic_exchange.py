"""The request and the stream of Anthropic's Messages API."""

import json

from wakeful.agent.llm.exchange import Exchange, Json, PartialCall, Tokens
from wakeful.agent.llm.messages import Media, Message, Request
from wakeful.agent.llm.tidy import PDF

MAX_OUTPUT_TOKENS = 16_000
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}


class AnthropicExchange(Exchange):
    path = "/v1/messages"

    def __init__(self, provider: str, model: str, request: Request) -> None:
        super().__init__(provider, model, request)
        self._calls_by_index: dict[int, PartialCall] = {}
        self._thinking_by_index: dict[int, Json] = {}
        self._usage: dict[str, int] = {}

    def body(self) -> Json:
        system = _text(self.request.system)
        tools: list[Json] = [
            {"name": tool.name, "description": tool.description, "input_schema": tool.parameters}
            for tool in self.request.tools
        ]
        messages = self._messages()
        # The cache holds tools, system and messages in that order. The first mark serves every
        # session, and the second moves along with this one.
        for blocks in (system or tools, messages[-1]["content"]):
            if blocks:
                blocks[-1] |= _CACHE_MARK
        parts = {"system": system, "tools": tools, "messages": messages}
        body = {"model": self.model, "max_tokens": MAX_OUTPUT_TOKENS, "stream": True}
        return body | {name: part for name, part in parts.items() if part}

    def _messages(self) -> list[Json]:
        history = self.request.messages
        turn_start = max(place for place, message in enumerate(history) if message.role == "user")
        messages: list[Json] = []
        for place, message in enumerate(history):
            blocks = _blocks(message)
            # Thinking is owed back only within the turn that it belongs to.
            if place > turn_start and message.tool_calls:
                blocks = [*self.echo_of(message.tool_calls[0]).get("thinking", ()), *blocks]
            role = "assistant" if message.role == "assistant" else "user"
            if messages and messages[-1]["role"] == role:
                messages[-1]["content"] += blocks
            else:
                messages.append({"role": role, "content": blocks})
        return messages

    def read(self, event: Json) -> None:
        match event["type"]:
            case "message_start":
                self._count(event["message"].get("usage"))
            case "content_block_start":
                self._start_block(event["index"], event["content_block"])
            case "content_block_delta":
                self._extend_block(event["index"], event["delta"])
            case "message_delta":
                self._count(event.get("usage"))
                reason = event["delta"].get("stop_reason")
                self.cut_short = reason in ("max_tokens", "model_context_window_exceeded")
                self.refused = reason == "refusal"
            case "message_stop":
                self.finished = True
                if self.calls and self._thinking_by_index:
                    self.calls[0].echo["thinking"] = list(self._thinking_by_index.values())

    def _start_block(self, index: int, block: Json) -> None:
        match block["type"]:
            case "text":
                self.text += ("\n\n" if self.text and self.calls else "") + block.get("text", "")
            case "tool_use":
                self.calls.append(PartialCall(block.get("id") or "", block["name"]))
                self._calls_by_index[index] = self.calls[-1]
            case "thinking" | "redacted_thinking":
                self._thinking_by_index[index] = block

    def _extend_block(self, index: int, delta: Json) -> None:
        match delta["type"]:
            case "text_delta":
                self.text += delta["text"]
            case "input_json_delta":
                self._calls_by_index[index].arguments += delta["partial_json"]
            case "thinking_delta" | "signature_delta":
                block, part = self._thinking_by_index[index], delta["type"].removesuffix("_delta")
                block[part] = block.get(part, "") + delta[part]

    def _count(self, usage: Json | None) -> None:
        """Counts are running totals, and an event may leave some out."""
        self._usage |= {name: n for name, n in (usage or {}).items() if isinstance(n, int)}
        read = self._usage.get("cache_read_input_tokens", 0)
        written = self._usage.get("cache_creation_input_tokens", 0)
        self.tokens = Tokens(
            input=self._usage.get("input_tokens", 0) + read + written,
            output=self._usage.get("output_tokens", 0),
            cache_read=read,
            cache_write=written,
        )


def _blocks(message: Message) -> list[Json]:
    content = [*map(_media, message.media), *_text(message.text)]
    if message.role == "tool":
        result = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": content}
        return [result | {"is_error": True} if message.is_error else result]
    return content + [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": json.loads(call.arguments)}
        for call in message.tool_calls
    ]


def _text(text: str) -> list[Json]:
    return [{"type": "text", "text": text}] if text.strip() else []


def _media(media: Media) -> Json:
    source = {"type": "base64", "media_type": media.media_type, "data": media.base64}
    return {"type": "document" if media.media_type == PDF else "image", "source": source}
