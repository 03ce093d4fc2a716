"""Anthropic's Messages API."""

import json

from tests.support.model_apis.neutral import (
    IMAGE_TYPES,
    Call,
    RejectedError,
    SeenMessage,
    fragments,
    is_name,
    require,
    sign,
    unmarked,
)

NAME = "anthropic"
WRONG_KEY = "invalid x-api-key"
_FIELDS = {
    *("model", "max_tokens", "messages", "system", "tools", "tool_choice", "stream", "thinking"),
    *("metadata", "stop_sequences", "temperature", "cache_control", "output_config"),
}
_ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
    529: "overloaded_error",
}
_STOP_REASONS = {"cut_short": "max_tokens", "refused": "refusal"}


def error_body(status, message, code=None):
    error = {"type": _ERROR_TYPES.get(status, "api_error"), "message": message}
    return {"type": "error", "error": error, "request_id": "req_fake"}


def too_long(tokens, limit):
    return RejectedError(f"prompt is too long: {tokens} tokens > {limit} maximum")


def no_credit():
    return RejectedError("Your credit balance is too low to access the Anthropic API.")


def read(seen, headers):
    """Check the request and fill in its neutral view."""
    body = seen.body
    require("anthropic-version" in headers, "anthropic-version: header is required")
    for name in ("model", "max_tokens", "messages"):
        require(name in body, f"{name}: Field required")
    for name in body:
        require(name in _FIELDS, f"{name}: Extra inputs are not permitted")
    seen.system = "\n".join(_text(block) for block in _blocks(body.get("system") or []))
    seen.tools = [_tool(place, tool) for place, tool in enumerate(body.get("tools", ()))]
    require(len(set(seen.tools)) == len(seen.tools), "tools: Tool names must be unique.")
    _read_messages(seen, body["messages"])
    _check_thinking(seen)
    marks = sum("cache_control" in block for block in _all_blocks(body))
    require(marks <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {marks}.")


def cache_parts(body):
    for block in _all_blocks(body):
        yield unmarked(block), "cache_control" in block


def _check_thinking(seen):
    """A signature holds for the model, the tools, the system prompt and every block before it."""
    blocks = list(_all_blocks(seen.body))
    for place, block in enumerate(blocks):
        if block.get("type") == "thinking":
            require(
                block["signature"] == _signature(seen, blocks[:place], block["thinking"]),
                "Invalid `signature` in `thinking` block. "
                "The block is bound to a different conversation.",
            )
            seen.thinking.append(block["thinking"])


def _signature(seen, before, thinking):
    return sign(seen.model, unmarked(list(before)), thinking)


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content


def _all_blocks(body):
    yield from body.get("tools", ())
    yield from _blocks(body.get("system") or [])
    for message in body["messages"]:
        yield from _blocks(message["content"])


def _text(block):
    require(block["text"].strip(), "text content blocks must contain non-whitespace text")
    return block["text"]


def _tool(place, tool):
    where, schema = f"tools.{place}.custom", tool["input_schema"]
    require(is_name(tool["name"], 128), f"{where}.name: String should match pattern")
    require(schema.get("type") == "object", f"{where}.input_schema.type: Input should be 'object'")
    require(
        not schema.keys() & {"oneOf", "allOf", "anyOf"},
        f"{where}.input_schema: does not support oneOf, allOf, or anyOf at the top level",
    )
    return tool["name"]


def _read_messages(seen, messages):
    require(messages, "messages: at least one message is required")
    require(messages[0]["role"] == "user", 'messages: first message must use the "user" role')
    require(messages[-1]["role"] == "user", "The conversation must end with a user message.")
    pending, ids = set(), []
    for place, message in enumerate(messages):
        where, role = f"messages.{place}", message["role"]
        require(role in ("user", "assistant"), f'{where}: Unexpected role "{role}"')
        require(message["content"], f"{where}: all messages must have non-empty content")
        blocks = list(_blocks(message["content"]))
        while role == "user" and blocks and blocks[0]["type"] == "tool_result":
            result = blocks.pop(0)
            call_id = result["tool_use_id"]
            require(call_id in pending, f"{where}: unexpected `tool_use_id` found: {call_id}")
            require(
                result.get("content") or not result.get("is_error"),
                f"{where}: content cannot be empty if `is_error` is true",
            )
            pending.remove(call_id)
            seen.messages.append(_message("tool", _blocks(result.get("content") or []), where))
            seen.messages[-1].tool_call_id = call_id
        require(
            not pending,
            f"{where}: `tool_use` ids were found without `tool_result` blocks immediately after",
        )
        if blocks:
            seen.messages.append(_message(role, blocks, where))
            pending = {call.id for call in seen.messages[-1].tool_calls}
            ids += [call.id for call in seen.messages[-1].tool_calls]
    require(len(set(ids)) == len(ids), "messages: `tool_use` ids must be unique")


def _message(role, blocks, where):
    message, texts = SeenMessage(role), []
    for block in blocks:
        match block["type"], role:
            case "text", _:
                texts.append(_text(block))
            case (("image" | "document") as kind, "user" | "tool"):
                media_type = block["source"]["media_type"]
                allowed = IMAGE_TYPES if kind == "image" else ("application/pdf",)
                require(media_type in allowed, f"{where}: media_type should be one of {allowed}")
                require(block["source"]["data"], f"{where}: {kind} cannot be empty")
                message.media.append(media_type)
            case "tool_use", "assistant":
                require(is_name(block["id"], 256), f"{where}: tool_use.id should match pattern")
                require(is_name(block["name"], 200), f"{where}: tool_use.name should match pattern")
                require(isinstance(block["input"], dict), f"{where}: input should be a dictionary")
                arguments = json.dumps(block["input"], ensure_ascii=False)
                message.tool_calls.append(Call(block["name"], arguments, block["id"]))
            case "thinking", "assistant":
                require(block is blocks[0], f"{where}: a `thinking` block must come first")
            case kind, _:
                raise RejectedError(f"{where}: unexpected `{kind}` block")
    message.text = "\n".join(texts)
    return message


def encode(event):
    return f"event: {event['type']}\ndata: {json.dumps(event, ensure_ascii=False)}\n\n"


def error_event():
    return error_body(529, "Overloaded")


def whole(seen, answer, tokens):
    content = [{"type": "text", "text": answer.text}] if answer.text else []
    content += [_tool_use(call) | {"input": call.arguments} for call in answer.calls]
    return _envelope(seen, tokens) | {"content": content, "stop_reason": _stop_reason(answer)}


def events(seen, answer, tokens):
    """The events up to the end of the content, and those that close the answer."""
    opening = _envelope(seen, tokens)
    opening["usage"]["output_tokens"] = 1
    content = [{"type": "message_start", "message": opening}, {"type": "ping"}]
    thought = {"type": "thinking", "thinking": "", "signature": ""}
    blocks = [(thought, "thinking_delta", "thinking", answer.thinking)] * bool(answer.thinking)
    blocks += [({"type": "text", "text": ""}, "text_delta", "text", answer.text)] * bool(
        answer.text
    )
    blocks += [(_tool_use(c), "input_json_delta", "partial_json", c.json) for c in answer.calls]
    for index, (block, kind, key, text) in enumerate(blocks):
        content.append({"type": "content_block_start", "index": index, "content_block": block})
        # For a call without arguments, the service sends one empty fragment.
        for piece in [""] if (kind, text) == ("input_json_delta", "{}") else fragments(text):
            delta = {"type": kind, key: piece}
            content.append({"type": "content_block_delta", "index": index, "delta": delta})
        if block is thought:
            signature = _signature(seen, _all_blocks(seen.body), text)
            delta = {"type": "signature_delta", "signature": signature}
            content.append({"type": "content_block_delta", "index": index, "delta": delta})
        content.append({"type": "content_block_stop", "index": index})
    delta = {"stop_reason": _stop_reason(answer), "stop_sequence": None}
    closing = {"type": "message_delta", "delta": delta, "usage": {"output_tokens": tokens.output}}
    return content, [closing, {"type": "message_stop"}]


def _tool_use(call):
    return {"type": "tool_use", "id": call.id, "name": call.name, "input": {}}


def _stop_reason(answer):
    return _STOP_REASONS.get(answer.ending, "tool_use" if answer.calls else "end_turn")


def _envelope(seen, tokens):
    usage = {
        "input_tokens": tokens.input - tokens.cache_read - tokens.cache_write,
        "cache_read_input_tokens": tokens.cache_read,
        "cache_creation_input_tokens": tokens.cache_write,
        "output_tokens": tokens.output,
    }
    head = {"id": "msg_fake", "type": "message", "role": "assistant", "model": seen.model}
    return head | {"content": [], "stop_reason": None, "stop_sequence": None, "usage": usage}
