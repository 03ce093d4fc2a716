"""OpenAI's Responses API, as its SDK's types and recorded streams show it."""

from secrets import token_hex

from openai.types.responses.response_create_params import ResponseCreateParamsStreaming

from tests.support.model_apis import anthropic_api, openai_api
from tests.support.model_apis.neutral import (
    IMAGE_TYPES,
    Call,
    SeenMessage,
    fragments,
    is_name,
    require,
    sign,
)

NAME = "openai-responses"
WRONG_KEY = openai_api.WRONG_KEY
error_body, too_long, no_credit = openai_api.error_body, openai_api.too_long, openai_api.no_credit
encode = anthropic_api.encode
_INCOMPLETE = {"cut_short": "max_output_tokens", "refused": "content_filter"}


def read(seen, headers):
    """Check the request and fill in its neutral view."""
    body = seen.body
    for name in body:
        require(name in ResponseCreateParamsStreaming.__annotations__, f"Unknown parameter: {name}")
    seen.system = body.get("instructions") or ""
    seen.tools = [_tool(tool) for tool in body.get("tools", ())]
    pending = set()
    for item, following in zip(body["input"], [*body["input"][1:], {}], strict=True):
        match item.get("type", "message"):
            case "reasoning":
                _check_reasoning(seen, item, following)
            case "function_call":
                require(is_name(item["name"], 64), "Invalid 'input.name': does not match pattern.")
                require(1 <= len(item["call_id"]) <= 64, "Invalid 'input.call_id': wrong length.")
                if not seen.messages or seen.messages[-1].role != "assistant":
                    seen.messages.append(SeenMessage("assistant"))
                call = Call(item["name"], item["arguments"], item["call_id"])
                seen.messages[-1].tool_calls.append(call)
                pending.add(call.id)
            case "function_call_output":
                require(item["call_id"] in pending, "No tool call found for function call output.")
                pending.remove(item["call_id"])
                seen.messages.append(_message("tool", item["output"]))
                seen.messages[-1].tool_call_id = item["call_id"]
            case "message" if item["role"] in ("system", "developer"):
                seen.system += _message("system", item["content"]).text
            case kind:
                require(kind == "message", f"Invalid value: '{kind}'.")
                seen.messages.append(_message(item["role"], item["content"]))
    require(not pending, "No tool output found for function call.")


def _tool(tool):
    require(tool.get("strict") is False, "In strict mode, 'required' must list every property.")
    return openai_api.check_tool({"type": tool["type"], "function": tool})


def _check_reasoning(seen, item, following):
    require(
        item.get("encrypted_content") or seen.body.get("store") is not False,
        "Item not found. Items are not persisted when `store` is set to false.",
    )
    require(
        item.get("encrypted_content") in (None, sign(seen.model, item["id"])),
        f"The encrypted content for item {item['id']} could not be verified.",
    )
    require(
        following.get("id"),
        "Item of type 'reasoning' was provided without its required following item.",
    )
    seen.thinking.append("".join(part["text"] for part in item["summary"]))


def _message(role, content):
    if isinstance(content, str):
        return SeenMessage(role, content)
    message = SeenMessage(role)
    for part in content:
        if part["type"] == ("output_text" if role == "assistant" else "input_text"):
            message.text += part["text"]
            continue
        is_file = part["type"] == "input_file"
        url = part["file_data"] if is_file else part["image_url"]
        message.media.append(url.partition(";base64,")[0].removeprefix("data:"))
        allowed = ("application/pdf",) if is_file else IMAGE_TYPES
        require(message.media[-1] in allowed, "Invalid 'input.content': unsupported MIME type.")
    return message


def cache_parts(body):
    yield (body.get("tools"), body.get("instructions")), True
    for item in body["input"]:
        yield item, True


def error_event():
    return {"type": "error", "code": "server_error", "message": "An error occurred.", "param": None}


def whole(seen, answer, tokens):
    reason = _INCOMPLETE.get(answer.ending)
    usage = {
        "input_tokens": tokens.input,
        "input_tokens_details": {"cached_tokens": tokens.cache_read},
        "output_tokens": tokens.output,
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": tokens.input + tokens.output,
    }
    return _envelope(seen) | {
        "status": "incomplete" if reason else "completed",
        "incomplete_details": {"reason": reason} if reason else None,
        "output": list(_items(seen, answer)),
        "usage": usage,
    }


def events(seen, answer, tokens):
    """The events up to the end of the content, and those that close the answer."""
    response = whole(seen, answer, tokens)
    content = [{"type": "response.created", "response": _envelope(seen)}]
    for index, item in enumerate(response["output"]):
        content += [event | {"output_index": index} for event in _item_events(item)]
    closing = [{"type": f"response.{response['status']}", "response": response}]
    for number, event in enumerate(content + closing):
        event["sequence_number"] = number
    return content, closing


def _items(seen, answer):
    if answer.thinking:
        item_id = f"rs_{token_hex(8)}"
        summary = [{"type": "summary_text", "text": answer.thinking}]
        item = {"type": "reasoning", "id": item_id, "summary": summary}
        if "reasoning.encrypted_content" in seen.body.get("include", ()):
            item["encrypted_content"] = sign(seen.model, item_id)
        yield item
    if answer.text:
        content = [{"type": "output_text", "text": answer.text, "annotations": []}]
        item = {"type": "message", "id": f"msg_{token_hex(8)}", "role": "assistant"}
        yield item | {"status": "completed", "content": content}
    for call in answer.calls:
        item = {"type": "function_call", "id": f"fc_{token_hex(8)}", "status": "completed"}
        yield item | {"call_id": call.id, "name": call.name, "arguments": call.json}


def _item_events(item):
    match item:
        case {"summary": [{"text": text}]}:
            kind, empty, where = "reasoning_summary_text", {"summary": []}, {"summary_index": 0}
        case {"content": [{"text": text}]}:
            kind, empty, where = "output_text", {"content": []}, {"content_index": 0}
        case {"arguments": text}:
            kind, empty, where = "function_call_arguments", {"arguments": ""}, {}
    yield {"type": "response.output_item.added", "item": item | empty}
    for piece in fragments(text):
        delta = {"item_id": item["id"], "delta": piece, "obfuscation": token_hex(4)}
        yield {"type": f"response.{kind}.delta"} | where | delta
    yield {"type": "response.output_item.done", "item": item}


def _envelope(seen):
    head = {"id": "resp_fake", "object": "response", "created_at": int(seen.arrived)}
    return head | {"model": seen.model, "status": "in_progress", "output": [], "usage": None}
