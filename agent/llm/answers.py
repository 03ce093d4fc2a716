"""Makes what a model wrote fit to save and show: no thinking, no markup, and usable calls."""

import re
from dataclasses import replace
from secrets import token_hex

from wakeful.agent.llm.messages import Reply, Request
from wakeful.agent.llm.written_calls import before_any_call, take_written_calls
from wakeful.core.text import whole_characters

MAX_CALLS = 32
"""In one answer. The rest are dropped; a model that still needs them asks again."""

_THINKING_TAGS = r"think|thinking|thought|reasoning"
_THINKING_BEGINS = re.compile(rf"\s*(?:<(?:{_THINKING_TAGS})>|\[THINK\])", re.I)
_THINKING_ENDS = re.compile(rf"(?:</(?:{_THINKING_TAGS})>|\[/THINK\])\s*", re.I)
# Some templates open the block in the prompt, so that only its end is in the answer.
_LONE_END = re.compile(r"(?:^</think>|(?<! )</think>$|</think>\n(?=\s*\S))\s*", re.M)
_LATER_BLOCK = re.compile(r"^<think>(?:(?!<think>).)*?</think>\s*", re.M | re.S)


def clean_reply(reply: Reply, request: Request, *, is_local: bool) -> Reply:
    text = _without_thinking(whole_characters(reply.message.text), finished=not reply.cut_short)
    text, written = take_written_calls(text, request.tools, is_local=is_local)
    used_ids = {call.id for message in request.messages for call in message.tool_calls}
    calls = []
    # Beside real calls, written ones are the same calls over again.
    for call in (reply.message.tool_calls or written)[:MAX_CALLS]:
        # Some compatible servers send no id, or the same one every time.
        call_id = call.id if call.id and call.id not in used_ids else f"call_{token_hex(12)}"
        used_ids.add(call_id)
        # No arguments mean `{}`, unless the output limit is why there are none.
        arguments = whole_characters(call.arguments) or ("" if reply.cut_short else "{}")
        calls.append(call.model_copy(update={"id": call_id, "arguments": arguments}))
    message = reply.message.model_copy(update={"text": text, "tool_calls": tuple(calls)})
    return replace(reply, message=message)


def preview(text: str) -> str:
    """What may be shown of an answer that is still being written."""
    return before_any_call(_without_thinking(whole_characters(text), finished=False)).rstrip()


def _without_thinking(text: str, *, finished: bool) -> str:
    """Drop blocks of thinking. A tag inside a sentence or in code is only mentioned, and stays."""
    position = 0
    while begin := _THINKING_BEGINS.match(text, position):
        if end := _THINKING_ENDS.search(text, begin.end()):
            position = end.end()
        elif finished and text.startswith(" ", begin.end()):
            break  # "<think> is a tag that..."
        else:
            return ""
    text = text[position:]
    lone = _LONE_END.search(text)
    if lone and not re.search("<think>|```", text[: lone.start()]):
        text = text[lone.end() :]
    prose, fence, code = text.partition("```")
    prose = _LATER_BLOCK.sub("", prose)
    if not finished and "\n<think>" in prose:
        return prose.partition("\n<think>")[0]
    return prose + fence + code
