"""How the services that speak chat completions differ: what each demands, and what it sends.

The streams follow recorded traffic, and the refusals are worded as each service words them.
"""

from itertools import pairwise

from tests.support.model_apis.neutral import RejectedError, fragments, require, sign, unmarked


class Plain:
    fields = frozenset()
    """Those of a request that OpenAI does not know."""
    counts_unasked = False

    def check(self, seen):
        pass

    def thinking(self, seen, text):
        """The deltas that carry it."""
        return []

    def call_deltas(self, seen, calls):
        for index, call in enumerate(calls):
            yield {"tool_calls": [{"index": index} | tool_call(call, "")]}
            for piece in fragments(call.json):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def error_body(self, body):
        return body


class OnlyResponses(Plain):
    """OpenAI, for its newest models."""

    def check(self, seen):
        require(
            not seen.tools or seen.body.get("reasoning_effort") == "none",
            f"Function tools with reasoning_effort are not supported for {seen.model} in "
            "/v1/chat/completions. To use function tools, use /v1/responses or set "
            "reasoning_effort to 'none'.",
        )


class Ollama(Plain):
    def check(self, seen):
        require(not _has_part(seen, "file"), "invalid message format")
        seen.thinking += [m["reasoning"] for m in seen.body["messages"] if "reasoning" in m]

    def thinking(self, seen, text):
        return [{"content": "", "reasoning": piece} for piece in fragments(text)]


class DeepSeek(Plain):
    missing = "The `reasoning_content` in the thinking mode must be passed back to the API."

    def check(self, seen):
        require(not _has_part(seen, "file"), "unknown variant `file`, expected `text`")
        for message in _calling(seen.body["messages"]):
            require(self.is_enough(message.get("reasoning_content")), self.missing)
            seen.thinking.append(message["reasoning_content"])

    def is_enough(self, reasoning):
        return reasoning is not None

    def thinking(self, seen, text):
        return [{"content": None, "reasoning_content": piece} for piece in fragments(text)]


class Moonshot(DeepSeek):
    missing = "thinking is enabled but reasoning_content is missing in assistant tool call message"

    def is_enough(self, reasoning):
        return bool(reasoning)


class Gemini(Plain):
    def check(self, seen):
        require(not _has_part(seen, "file"), "Invalid content part type: file")
        messages = seen.body["messages"]
        turn_start = max(place for place, m in enumerate(messages) if m["role"] == "user")
        for message in _calling(messages[turn_start:]):
            extra = message["tool_calls"][0].get("extra_content")
            require(extra, "Function call is missing a thought_signature in functionCall parts.")
            signature = extra["google"]["thought_signature"]
            if signature != "skip_thought_signature_validator":
                require(signature == sign(seen.model), "Corrupted thought signature.")
                seen.thinking.append(signature)

    def call_deltas(self, seen, calls):
        """Each call comes whole and with no index, and only the first is signed."""
        signed = {"extra_content": {"google": {"thought_signature": sign(seen.model)}}}
        for place, call in enumerate(calls):
            yield {"tool_calls": [tool_call(call, call.json) | (signed if place == 0 else {})]}

    def error_body(self, body):
        return [body]


class Mistral(Plain):
    counts_unasked = True

    def check(self, seen):
        if "stream_options" in seen.body:
            raise RejectedError("stream_options: Extra inputs are not permitted", 422)
        roles = [message["role"] for message in seen.body["messages"]]
        require(
            ("tool", "user") not in pairwise(roles),
            "Unexpected role 'user' after role 'tool'",
        )
        for call in (call for message in seen.messages for call in message.tool_calls):
            require(
                len(call.id) == 9 and call.id.isalnum(),
                f"Tool call id was {call.id} but must be a-z, A-Z, 0-9, with a length of 9.",
            )

    def thinking(self, seen, text):
        blocks = ([{"type": "text", "text": piece}] for piece in fragments(text))
        return [{"content": [{"type": "thinking", "thinking": block}]} for block in blocks]

    def error_body(self, body):
        return {"object": "error"} | body["error"]


class OpenRouter(Plain):
    """In front of Claude, whose signature it passes on."""

    fields = frozenset({"reasoning", "provider", "usage"})

    def check(self, seen):
        for place, message in enumerate(seen.body["messages"]):
            for detail in message.get("reasoning_details", ()):
                require(
                    detail["signature"] == self._signature(seen, place, detail["text"]),
                    "Invalid `signature` in `thinking` block.",
                )
                seen.thinking.append(detail["text"])

    def thinking(self, seen, text):
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        for piece in fragments(text):
            yield {"reasoning": piece, "reasoning_details": [detail | {"text": piece}]}
        signature = self._signature(seen, len(seen.body["messages"]), text)
        yield {"reasoning": None, "reasoning_details": [detail | {"signature": signature}]}

    def _signature(self, seen, place, text):
        before = [_as_blocks(message) for message in seen.body["messages"][:place]]
        return sign(seen.model, unmarked([seen.body.get("tools"), before]), text)


DIALECTS = {
    "plain": Plain(),
    "only responses": OnlyResponses(),
    "ollama": Ollama(),
    "deepseek": DeepSeek(),
    "moonshot": Moonshot(),
    "gemini": Gemini(),
    "mistral": Mistral(),
    "openrouter": OpenRouter(),
}


def tool_call(call, arguments):
    function = {"name": call.name, "arguments": arguments}
    return {"id": call.id, "type": "function", "function": function}


def _calling(messages):
    return [message for message in messages if message.get("tool_calls")]


def _as_blocks(message):
    if isinstance(message.get("content"), str):
        return message | {"content": [{"type": "text", "text": message["content"]}]}
    return message


def _has_part(seen, kind):
    contents = (_as_blocks(message).get("content") or () for message in seen.body["messages"])
    return any(part["type"] == kind for content in contents for part in content)
