"""OpenAI's chat completions, with the extra demands of common compatible servers."""

import json

from tests.support.model_apis.dialects import tool_call
from tests.support.model_apis.neutral import (
    IMAGE_TYPES,
    Call,
    RejectedError,
    SeenMessage,
    fragments,
    is_name,
    require,
)

NAME = "openai"
WRONG_KEY = "Incorrect API key provided."
DONE = "[DONE]"
_FIELDS = {
    *("model", "messages", "tools", "tool_choice", "parallel_tool_calls", "stream", "user"),
    *("stream_options", "max_tokens", "max_completion_tokens", "temperature", "top_p", "stop"),
    *("reasoning_effort", "prompt_cache_key", "response_format", "seed", "store", "n"),
}
_CODES = {401: "invalid_api_key", 404: "model_not_found", 429: "rate_limit_exceeded"}
_FINISH_REASONS = {"cut_short": "length", "refused": "content_filter"}
_UNANSWERED = (
    "An assistant message with 'tool_calls' must be followed by tool messages "
    "responding to each 'tool_call_id'."
)


def error_body(status, message, code=None):
    kind = "server_error" if status >= 500 else "invalid_request_error"
    if status == 429:
        kind = code or "requests"
    code = code or _CODES.get(status)
    return {"error": {"message": message, "type": kind, "param": None, "code": code}}


def too_long(tokens, limit):
    message = f"This model's maximum context length is {limit} tokens. You sent {tokens} tokens."
    return RejectedError(message, code="context_length_exceeded")


def no_credit():
    message = "You exceeded your current quota, please check your plan and billing details."
    return RejectedError(message, 429, "insufficient_quota")


def read(seen, headers):
    """Check the request and fill in its neutral view."""
    body = seen.body
    for name in ("model", "messages"):
        require(body.get(name), f"Missing required parameter: '{name}'.")
    for name in body:
        require(
            name in _FIELDS | seen.dialect.fields, f"Unrecognized request argument supplied: {name}"
        )
    require(
        body.get("stream") or "stream_options" not in body,
        "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
    )
    if "tools" in body:
        require(1 <= len(body["tools"]) <= 128, "Invalid 'tools': expected 1 to 128 of them.")
        seen.tools = [check_tool(tool) for tool in body["tools"]]
    pending = set()
    for place, given in enumerate(body["messages"]):
        message = _message(given, f"messages[{place}]")
        if message.role == "tool":
            require(
                message.tool_call_id in pending,
                "Messages with role 'tool' must be a response to a preceding 'tool_calls'.",
            )
            pending.remove(message.tool_call_id)
        else:
            require(not pending, _UNANSWERED)
            pending = {call.id for call in message.tool_calls}
            require(len(pending) == len(message.tool_calls), "Duplicate value for 'tool_call_id'.")
        if message.role in ("system", "developer"):
            seen.system += message.text
        else:
            seen.messages.append(message)
    require(not pending, _UNANSWERED)
    seen.dialect.check(seen)


def cache_parts(body):
    yield body.get("tools"), True
    for message in body["messages"]:
        yield message, True


def check_tool(tool):
    require(tool["type"] == "function", "Invalid 'tools': type must be 'function'.")
    name, schema = tool["function"]["name"], tool["function"].get("parameters", {"type": "object"})
    require(is_name(name, 64), f"Invalid function name {name!r}: does not match pattern.")
    require(
        schema.get("type") == "object" and not schema.keys() & {"oneOf", "anyOf", "allOf", "not"},
        f"Invalid schema for function '{name}': schema must have type 'object' and not have "
        "'oneOf'/'anyOf'/'allOf'/'not' at the top level.",
    )
    return name


def _message(given, where):
    role, content = given["role"], given.get("content")
    require(role in ("system", "developer", "user", "assistant", "tool"), f"{where}: invalid role")
    message = SeenMessage(role, tool_call_id=given["tool_call_id"] if role == "tool" else None)
    if "tool_calls" in given:
        require(given["tool_calls"], f"Invalid '{where}.tool_calls': empty array.")
        message.tool_calls = [_call(call, where) for call in given["tool_calls"]]
    require(content or message.tool_calls or role == "tool", f"Invalid '{where}.content': empty.")
    if isinstance(content, str):
        message.text = content
        return message
    for part in content or ():
        if part["type"] == "text":
            message.text += part["text"]
            continue
        require(role == "user", f"Invalid '{where}': media are only allowed with role 'user'.")
        if part["type"] == "file":
            require(part["file"]["filename"], f"Missing '{where}.file.filename'.")
            url, allowed = part["file"]["file_data"], ("application/pdf",)
        else:
            url, allowed = part["image_url"]["url"], IMAGE_TYPES
        message.media.append(url.partition(";base64,")[0].removeprefix("data:"))
        require(message.media[-1] in allowed, f"Invalid '{where}': unsupported MIME type.")
    return message


def _call(given, where):
    call = Call(given["function"]["name"], given["function"]["arguments"], given["id"])
    require(given["type"] == "function", f"Invalid '{where}.tool_calls': type must be 'function'.")
    require(1 <= len(call.id) <= 40, f"Invalid '{where}.tool_calls': id must be 1 to 40 long.")
    require(is_name(call.name, 64), f"Invalid '{where}.tool_calls': name does not match pattern.")
    # Ollama and llama.cpp parse the arguments of earlier calls.
    require(isinstance(call.arguments, dict), f"{where}: invalid tool call arguments")
    return call


def encode(event):
    return f"data: {event if event == DONE else json.dumps(event, ensure_ascii=False)}\n\n"


def error_event():
    return error_body(500, "The server had an error while processing your request.")


def whole(seen, answer, tokens):
    message = {"role": "assistant", "content": answer.text or None}
    if answer.calls:
        message["tool_calls"] = [tool_call(call, call.json) for call in answer.calls]
    choice = {"index": 0, "message": message, "finish_reason": _finish_reason(answer)}
    return _envelope(seen, "chat.completion") | {"choices": [choice], "usage": _usage(tokens)}


def events(seen, answer, tokens):
    """The events up to the end of the content, and those that close the answer."""
    envelope = _envelope(seen, "chat.completion.chunk")

    def chunk(delta, reason=None):
        return envelope | {"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}

    deltas = [{"role": "assistant", "content": "", "refusal": None}]
    deltas += seen.dialect.thinking(seen, answer.thinking) if answer.thinking else ()
    deltas += [{"content": piece} for piece in fragments(answer.text)]
    deltas += seen.dialect.call_deltas(seen, answer.calls)
    closing = [chunk({}, _finish_reason(answer))]
    if seen.dialect.counts_unasked or seen.body.get("stream_options", {}).get("include_usage"):
        closing.append(envelope | {"choices": [], "usage": _usage(tokens)})
    return [chunk(delta) for delta in deltas], [*closing, DONE]


def _finish_reason(answer):
    return _FINISH_REASONS.get(answer.ending, "tool_calls" if answer.calls else "stop")


def _envelope(seen, kind):
    return {
        "id": "chatcmpl-fake",
        "object": kind,
        "created": int(seen.arrived),
        "model": seen.model,
    }


def _usage(tokens):
    return {
        "prompt_tokens": tokens.input,
        "completion_tokens": tokens.output,
        "total_tokens": tokens.input + tokens.output,
        "prompt_tokens_details": {"cached_tokens": tokens.cache_read},
    }
