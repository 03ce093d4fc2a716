"""The request and the stream of OpenAI's chat completions, as compatible servers vary them."""

import json

from wakeful.agent.llm.exchange import Exchange, Json, PartialCall, Tokens
from wakeful.agent.llm.messages import Media, Message, Request
from wakeful.agent.llm.tidy import PDF

# Gemini refuses a call without its signature, and documents this one for calls made elsewhere.
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}


class OpenAIExchange(Exchange):
    path = "/chat/completions"

    def __init__(self, provider: str, model: str, request: Request) -> None:
        super().__init__(provider, model, request)
        self._calls_by_index: dict[int | None, PartialCall] = {}
        self._signed_reasoning: list[Json] = []

    def body(self) -> Json:
        body: Json = {
            "model": self.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            "messages": self._messages(),
        }
        if self.request.tools:
            body["tools"] = [
                {
                    "type": "function",
                    "function": {
                        "name": tool.name,
                        "description": tool.description,
                        "parameters": tool.parameters,
                    },
                }
                for tool in self.request.tools
            ]
        return body

    def _messages(self) -> list[Json]:
        system = self.request.system
        messages: list[Json] = [{"role": "system", "content": system}] if system else []
        # A tool's result can only be text, so its media follow the last result.
        held: tuple[Media, ...] = ()
        for message in self.request.messages:
            if message.role == "tool":
                held += message.media
                messages.append(
                    {"role": "tool", "tool_call_id": message.tool_call_id, "content": message.text}
                )
                continue
            if message.role == "user":
                messages.append(_user(message.text, held + message.media))
            else:
                messages += [_user("", held)] if held else []
                messages.append(self._assistant(message))
            held = ()
        return [*messages, _user("", held)] if held else messages

    def _assistant(self, message: Message) -> Json:
        if not message.tool_calls:
            return {"role": "assistant", "content": message.text}
        calls: list[Json] = []
        for call in message.tool_calls:
            function = {"name": call.name, "arguments": call.arguments}
            calls.append({"id": call.id, "type": "function", "function": function})
            if signature := self.echo_of(call).get("extra_content"):
                calls[-1]["extra_content"] = signature
        if self.provider == "gemini":
            calls[0].setdefault("extra_content", _UNSIGNED)
        written = {"role": "assistant", "content": message.text or None, "tool_calls": calls}
        reasoning = self.echo_of(message.tool_calls[0]).get("reasoning_details")
        return written | {"reasoning_details": reasoning} if reasoning else written

    def read(self, event: Json) -> None:
        if usage := event.get("usage"):
            self._count(usage)
        for choice in event.get("choices") or ():
            self._extend(choice.get("delta") or {})
            if reason := choice.get("finish_reason"):
                self.finished = reason != "error"
                self.cut_short = reason == "length"
                self.refused |= reason == "content_filter"
        if self.calls and self._signed_reasoning:
            self.calls[0].echo["reasoning_details"] = self._signed_reasoning

    def _extend(self, delta: Json) -> None:
        self.text += delta.get("content") or delta.get("refusal") or ""
        for fragment in delta.get("tool_calls") or ():
            self._extend_call(fragment)
        # OpenRouter passes Gemini's signatures on in this form.
        for detail in delta.get("reasoning_details") or ():
            if detail.get("type") == "reasoning.encrypted":
                self._signed_reasoning.append(detail)

    def _extend_call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call_id, name = fragment.get("id") or "", function.get("name") or ""
        call = self._calls_by_index.get(fragment.get("index"))
        if call is None or _starts_another(call, call_id, name, function.get("arguments")):
            call = self._calls_by_index[fragment.get("index")] = PartialCall()
            self.calls.append(call)
        call.id = call.id or str(call_id)
        call.name = call.name or str(name)
        arguments = function.get("arguments")
        call.arguments += json.dumps(arguments) if isinstance(arguments, dict) else arguments or ""
        if signature := fragment.get("extra_content"):
            call.echo["extra_content"] = signature

    def _count(self, usage: Json) -> None:
        details = usage.get("prompt_tokens_details") or {}
        prompt = int(usage.get("prompt_tokens") or 0)
        # Gemini bills its thinking, and counts it in the total alone.
        beyond_prompt = int(usage.get("total_tokens") or 0) - prompt
        cost = usage.get("cost")
        self.tokens = Tokens(
            input=prompt,
            output=max(int(usage.get("completion_tokens") or 0), beyond_prompt),
            cache_read=int(details.get("cached_tokens") or 0),
            cache_write=int(details.get("cache_write_tokens") or 0),
            billed_usd=cost if isinstance(cost, int | float) else None,
        )


def _starts_another(call: PartialCall, call_id: str, name: str, arguments: object) -> bool:
    """Some servers give all calls one index or none, and some repeat the name in each fragment."""
    if not name or not call.name:
        return False
    if name != call.name or (call_id and call_id != call.id):
        return True
    try:
        json.loads(call.arguments)
    except ValueError:
        return False
    return bool(arguments) or not call_id


def _user(text: str, media: tuple[Media, ...]) -> Json:
    if not media:
        return {"role": "user", "content": text}
    words = [{"type": "text", "text": text}] if text.strip() else []
    return {"role": "user", "content": [*map(_media, media), *words]}


def _media(media: Media) -> Json:
    url = f"data:{media.media_type};base64,{media.base64}"
    if media.media_type == PDF:
        return {"type": "file", "file": {"filename": media.name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}
