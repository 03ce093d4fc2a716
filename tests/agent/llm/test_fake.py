"""The fake refuses what the real services refuse; the other tests rely on that."""

import aiohttp
import pytest

from tests.support.model_apis.neutral import sign

HI = {"role": "user", "content": "Hi"}
EITHER = {"type": "object", "oneOf": []}
MARKED = {"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "A", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "x"}]}
THOUGHT = {"type": "thinking", "thinking": "Hm", "signature": sign("any", [], "Hm")}
MOVED = USE | {"content": [THOUGHT, *USE["content"]]}
CALL = {"id": "a", "type": "function", "function": {"name": "A", "arguments": "{}"}}


async def post(fake, api, changes):
    path = {"anthropic": "/v1/messages", "openai": "/v1/chat/completions"}[api]
    headers = {"Authorization": f"Bearer {fake.key}", "anthropic-version": "2023-06-01"}
    body = {"model": "any", "max_tokens": 9, "messages": [HI]} | changes
    async with aiohttp.request("POST", fake.url + path, json=body, headers=headers) as response:
        return response.status, await response.text()


@pytest.mark.parametrize(
    ("api", "changes", "words"),
    [
        ("anthropic", {"messages": [HI, USE, HI]}, "without `tool_result`"),
        ("anthropic", {"messages": [RESULT]}, "unexpected `tool_use_id`"),
        ("anthropic", {"messages": [HI, USE, RESULT, USE, RESULT]}, "unique"),
        ("anthropic", {"messages": [HI | {"content": " "}]}, "non-whitespace"),
        ("anthropic", {"messages": [HI, MOVED, RESULT]}, "different conversation"),
        ("anthropic", {"system": [MARKED] * 5}, "maximum of 4"),
        ("anthropic", {"tools": [{"name": "A", "input_schema": EITHER}]}, "top level"),
        ("openai", {"messages": [HI, {"role": "assistant", "tool_calls": [CALL]}]}, "followed by"),
        ("openai", {"messages": [{"role": "tool", "tool_call_id": "a"}]}, "preceding"),
        ("openai", {"tools": []}, "1 to 128"),
        ("openai", {"tools": [{"type": "function", "function": {"name": "a.b"}}]}, "pattern"),
    ],
)
async def test_a_malformed_request_is_refused(fake, api, changes, words):
    status, text = await post(fake, api, changes)
    assert (status, fake.requests) == (400, [])
    assert words in text
    assert words in fake.rejections[0]


@pytest.mark.parametrize("api", ["openai", "anthropic"])
async def test_it_also_answers_without_streaming(fake, api):
    async def shout(request):
        return request.last_user_text.upper()

    fake.respond = shout
    status, text = await post(fake, api, {})
    assert status == 200
    assert '"HI"' in text
