"""Puts a request into the form that the strictest provider demands.

A transcript may come from another provider, start with a job's message, or have lost its beginning
to compaction. A provider that refused it would refuse every later turn of that session too.
"""

import re
from base64 import b64decode
from collections.abc import Iterable
from dataclasses import replace

from pydantic_core import from_json, to_json

from wakeful.agent.llm.messages import PDF, Media, Message, Request, ToolCall
from wakeful.agent.sources.pdf import read_pdf
from wakeful.core.errors import UserError

_VISIBLE_TYPES = {"image/jpeg", "image/png", "image/gif", "image/webp", PDF}
_NOT_IN_NAMES = re.compile(r"[^a-zA-Z0-9_-]")
_MAX_ID_CHARS = 40
_MAX_NAME_CHARS = 64
_BYTES_PER_TOKEN = 3
_LEAST_PDF_BYTES = 1000


def tidy(request: Request) -> Request:
    messages = _alternate(_pair_results(request.messages))
    return Request(request.system.strip(), messages, request.tools)


def has_pdfs(request: Request) -> bool:
    return bool(_count_pdfs(request))


async def pdfs_as_text(request: Request, context_tokens: int) -> Request:
    """For a model that reads no files. The PDFs share what is left of the context."""
    if not has_pdfs(request):
        return request
    room = context_tokens * _BYTES_PER_TOKEN * 3 // 4 - request.size
    most_bytes = max(room // _count_pdfs(request), _LEAST_PDF_BYTES)
    messages = []
    for message in request.messages:
        pdfs = [media for media in message.media if media.media_type == PDF]
        texts = [_cut(await text_of_pdf(pdf), most_bytes) for pdf in pdfs]
        others = tuple(media for media in message.media if media.media_type != PDF)
        # The person's words come last, since a server that cuts a prompt keeps its end.
        text = "\n\n".join([*texts, message.text])
        messages.append(message.model_copy(update={"text": text, "media": others}))
    return replace(request, messages=messages)


async def text_of_pdf(pdf: Media) -> str:
    """Its text under its name, or why there is none."""
    try:
        text = await read_pdf(b64decode(pdf.base64))
    except UserError as error:
        text = str(error)
    text = text or "It has no text, only pictures, which you cannot see."
    return f"[The text of {pdf.name}]\n{text}"


def _count_pdfs(request: Request) -> int:
    return sum(media.media_type == PDF for message in request.messages for media in message.media)


def _cut(text: str, most_bytes: int) -> str:
    encoded = text.encode(errors="replace")
    if len(encoded) <= most_bytes:
        return text
    start = encoded[:most_bytes].decode(errors="ignore")
    return f"{start}\n[The rest does not fit, and is left out.]"


def _pair_results(messages: Iterable[Message]) -> list[Message]:
    """Follow each call with exactly one result, and drop results whose call is gone."""
    paired: list[Message] = []
    awaited: dict[str | None, list[int]] = {}
    used_ids: set[str] = set()
    for message in messages:
        if message.role == "tool":
            if places := awaited.get(message.tool_call_id):
                place = places.pop(0)
                result = {
                    "tool_call_id": paired[place].tool_call_id,
                    "text": message.text if message.text.strip() else "(no output)",
                }
                paired[place] = message.model_copy(update=result)
        elif message.tool_calls:
            calls = tuple(_acceptable(call, used_ids) for call in message.tool_calls)
            paired.append(message.model_copy(update={"tool_calls": calls}))
            awaited = {}
            for original, call in zip(message.tool_calls, calls, strict=True):
                awaited.setdefault(original.id, []).append(len(paired))
                paired.append(
                    Message(
                        role="tool", text="Outcome unknown.", tool_call_id=call.id, is_error=True
                    )
                )
        else:
            paired.append(message)
    return paired


def _acceptable(call: ToolCall, used_ids: set[str]) -> ToolCall:
    call_id = _NOT_IN_NAMES.sub("_", call.id)[:_MAX_ID_CHARS]
    number = len(used_ids)
    while not call_id or call_id in used_ids:
        call_id = f"call_{number}"
        number += 1
    used_ids.add(call_id)
    name = _NOT_IN_NAMES.sub("_", call.name)[:_MAX_NAME_CHARS] or "unnamed"
    arguments = _json_object(call.arguments)
    return call.model_copy(update={"id": call_id, "name": name, "arguments": arguments})


def _json_object(arguments: str) -> str:
    try:
        if isinstance(from_json(arguments, allow_inf_nan=False), dict):
            return arguments
    except ValueError:
        pass
    return to_json({"invalid_arguments": arguments}).decode()


def _alternate(messages: Iterable[Message]) -> list[Message]:
    """Let the user speak first and last, and nobody twice in a row or without content."""
    spoken: list[Message] = []
    for message in map(_name_unreadable_media, messages):
        if not (message.text.strip() or message.media or message.tool_calls):
            continue
        if spoken and spoken[-1].role == message.role != "tool":
            earlier = spoken.pop()
            text = f"{earlier.text}\n\n{message.text}".strip()
            message = message.model_copy(
                update={"text": text, "media": earlier.media + message.media}
            )
        elif spoken and (spoken[-1].role, message.role) == ("tool", "user"):
            spoken.append(Message(role="assistant", text="(No answer was given.)"))
        spoken.append(message)
    if not spoken or spoken[0].role != "user":
        spoken.insert(0, Message(role="user", text="(The conversation begins.)"))
    if spoken[-1].role == "assistant":
        spoken.append(Message(role="user", text="(Go on.)"))
    return spoken


def _name_unreadable_media(message: Message) -> Message:
    if not message.media:
        return message
    text, visible = message.text, []
    for media in message.media:
        if message.role != "assistant" and media.media_type in _VISIBLE_TYPES and media.base64:
            visible.append(media)
        else:
            text += f"\n[Attached, but not shown: {media.name} ({media.media_type})]"
    return message.model_copy(update={"text": text.strip(), "media": tuple(visible)})
