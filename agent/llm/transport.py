"""HTTP to one provider: its proxy and headers, and limits on the stream that it answers with.

The library reads a stream with no limits, spends about 80 µs on each event, and trusts a server's
numbering of tool calls. So the events pass through `_Events` on their way to it.
"""

import json
from codecs import BOM_UTF8
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import httpx2

from wakeful.agent.llm.errors import EndlessAnswerError
from wakeful.agent.llm.loading import tls_context
from wakeful.agent.llm.settings import Endpoint
from wakeful.core.clock import Clock

KEEP_ALIVE_SECS = 300
"""A model that hides its thinking sends only keep-alives for a few minutes."""
# Each is beyond any model's output limit. A local model that loops has no limit of its own.
MAX_EVENTS = 300_000
MAX_JOINED_EVENTS = 20_000
MAX_CHARS = 2_000_000

# A pool looks at all its connections whenever a call starts or ends, which is quadratic in a
# burst. Several small pools keep it linear.
_CALLS_PER_POOL = 16
_POOL_LIMITS = httpx2.Limits(max_connections=None, max_keepalive_connections=4, keepalive_expiry=30)
_HELD_SHARE = 50
"""Up to one fragment in this many is held back, to be joined with the next."""
_DONE = b"[DONE]"
_TEXT_KEYS = {
    *("content", "text", "refusal", "delta", "arguments", "partial_json"),
    *("thinking", "reasoning", "reasoning_content", "summary"),
}

Json = dict[str, Any]


class ProviderTransport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self._endpoint = endpoint
        self._clock = clock
        self._tls = tls_context()
        self._pools: list[httpx2.AsyncHTTPTransport] = []
        self._free: list[httpx2.AsyncHTTPTransport] = []
        self._add_pool()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        request.headers.update(dict(self._endpoint.headers))
        if not self._free:
            self._add_pool()
        pool = self._free.pop()
        release = partial(self._free.append, pool)
        try:
            response = await pool.handle_async_request(request)
        except BaseException:
            release()
            raise
        is_stream = response.is_success and "/audio/" not in request.url.path
        body = _Body(response, _Events() if is_stream else None, self._clock, release)
        headers = response.headers.copy()
        headers.pop("content-encoding", None)
        return httpx2.Response(response.status_code, headers=headers, stream=body)

    async def aclose(self) -> None:
        for pool in self._pools:
            await pool.aclose()

    def _add_pool(self) -> None:
        proxy = self._endpoint.proxy
        pool = httpx2.AsyncHTTPTransport(verify=self._tls, limits=_POOL_LIMITS, proxy=proxy)
        self._pools.append(pool)
        self._free += [pool] * _CALLS_PER_POOL


@dataclass
class _Body(httpx2.AsyncByteStream):
    response: httpx2.Response
    events: "_Events | None"
    clock: Clock
    release: Callable[[], None]

    async def __aiter__(self) -> AsyncIterator[bytes]:
        deadline = self.clock.elapsed() + KEEP_ALIVE_SECS
        progress = 0
        async for data in self.response.aiter_bytes():
            passed = self.events.feed(data) if self.events else data
            if self.events and self.events.count > progress:
                progress = self.events.count
                deadline = self.clock.elapsed() + KEEP_ALIVE_SECS
            elif self.clock.elapsed() > deadline:
                raise httpx2.ReadTimeout("Nothing but keep-alives.")
            if passed:
                yield passed
        if self.events:
            yield self.events.finish()

    async def aclose(self) -> None:
        self.release()
        await self.response.aclose()


@dataclass
class _Fragment:
    """An event whose texts are taken out, so that what is left can be compared with the next."""

    event: Json
    shape: object
    texts: list[tuple[Json, str, list[str]]] = field(default_factory=list)
    joined: int = 1

    def take_texts(self, node: object) -> None:
        if isinstance(node, list):
            for item in node:
                self.take_texts(item)
        elif isinstance(node, dict):
            for key, value in node.items():
                if not isinstance(value, str):
                    self.take_texts(value)
                elif value and key in _TEXT_KEYS:
                    self.texts.append((node, key, [value]))
                    node[key] = ...

    def join(self, later: "_Fragment") -> None:
        for (_, _, pieces), (_, _, more) in zip(self.texts, later.texts, strict=True):
            pieces += more
        if later.event.get("usage"):
            self.event["usage"] = later.event["usage"]
        self.joined += 1

    def whole(self) -> Json:
        for node, key, pieces in self.texts:
            node[key] = "".join(pieces)
        return self.event


class _Events:
    """Drops keep-alives, numbers tool calls, joins the fragments of a long answer, and ends it."""

    def __init__(self) -> None:
        self.count = 0
        """Of events that were more than keep-alives."""
        self._line = bytearray()
        self._data = bytearray()
        self._calls = _CallNumbers()
        self._held: _Fragment | None = None
        self._ready: list[bytes] = []
        self._chars = 0
        self._passed_on = 0
        self._last_textless: object = None

    def feed(self, data: bytes) -> bytes:
        *ends, rest = data.split(b"\n")
        for end in ends:
            line = (self._line + end).removesuffix(b"\r").removeprefix(BOM_UTF8)
            self._line.clear()
            if line.startswith(b"data:"):
                self._data += line[5:] + b" "
            elif not line and self._data.strip():
                self._read(bytes(self._data).strip())
                self._data.clear()
        self._line += rest
        longest = max(self._chars, len(self._line), len(self._data))
        if longest > MAX_CHARS or self.count > MAX_EVENTS or self._passed_on > MAX_JOINED_EVENTS:
            raise EndlessAnswerError
        ready, self._ready = self._ready, []
        return b"".join(ready)

    def finish(self) -> bytes:
        last = self.feed(b"\n\n")
        self._release()
        return last + b"".join(self._ready)

    def _read(self, data: bytes) -> None:
        if data == _DONE:  # A server may keep the connection open after it.
            self._release()
            self._ready.append(b"data: %s\n\n" % _DONE)
            return
        event = json.loads(data.decode())
        kind = event.get("type") or ""
        event.pop("sequence_number", None)
        event.pop("obfuscation", None)
        _pass_on_cost(event)
        for choice in event.get("choices") or ():
            for call in (choice.get("delta") or {}).get("tool_calls") or ():
                self._calls.number(call)
        fragment = _Fragment(event, _shape(event, kind))
        fragment.take_texts(fragment.shape)
        if not fragment.texts:
            if _is_empty(event) or event == self._last_textless:
                return
            self._last_textless = event
        self.count += 1
        self._chars += sum(len(pieces[0]) for _, _, pieces in fragment.texts)
        if self._held and fragment.texts and fragment.shape == self._held.shape:
            self._held.join(fragment)
        else:
            self._release()
            self._held = fragment
        if not fragment.texts or self._held.joined * _HELD_SHARE >= self.count:
            self._release()

    def _release(self) -> None:
        if self._held:
            event = self._held.whole()
            name = f"event: {event['type']}\n" if "type" in event else ""
            self._ready.append(f"{name}data: {json.dumps(event)}\n\n".encode())
            self._passed_on += 1
            self._held = None


def _pass_on_cost(event: Json) -> None:
    """Many gateways state `usage.cost`. The library looks for it only under its own one's name."""
    usage = event.get("usage")
    if isinstance(usage, dict) and "cost" in usage:
        usage.setdefault("logfire_ai_gateway", {"cost": usage["cost"]})


def _shape(event: Json, kind: str) -> object:
    """The part of an event that must be the same, but for its texts, for two to be joined."""
    if kind.endswith("delta") and not event.get("usage"):
        return event
    return None if event.get("error") else event.get("choices")


def _is_empty(event: Json) -> bool:
    """Of an event with no text: whether it says nothing else either."""
    match event:
        case {"type": "ping" | "keepalive"} | {"delta": {"text": ""} | {"thinking": ""}}:
            return True
    if event.get("type") or event.get("usage") or event.get("error"):
        return False
    return not any(
        choice.get("finish_reason")
        or any(value for key, value in (choice.get("delta") or {}).items() if key != "role")
        for choice in event.get("choices") or ()
    )


@dataclass
class _Call:
    number: int
    id: str = ""
    name: str = ""
    arguments: list[str] = field(default_factory=list)

    def is_followed_by(self, call_id: str, name: str, arguments: str) -> bool:
        if not name or not self.name:
            return False
        if name != self.name or (call_id and call_id != self.id):
            return True
        is_whole = False
        if self.arguments and self.arguments[-1].endswith("}") and arguments[:1] in "{":
            with suppress(ValueError):
                json.loads("".join(self.arguments))
                is_whole = True
        return is_whole and bool(arguments or not call_id)


class _CallNumbers:
    """Some servers give all calls one index or none, and some repeat the name in each fragment."""

    def __init__(self) -> None:
        self._by_index: dict[int | None, _Call] = {}
        self._count = 0

    def number(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call_id, name = str(fragment.get("id") or ""), function.get("name") or ""
        arguments = function.get("arguments") or ""
        if not isinstance(arguments, str):
            arguments = json.dumps(arguments)
        call = self._by_index.get(fragment.get("index"))
        if call is None or call.is_followed_by(call_id, name, arguments):
            call = self._by_index[fragment.get("index")] = _Call(self._count)
            self._count += 1
        fragment["index"] = call.number
        fragment["id"] = None if call.id else call_id or None
        fragment["function"] = {"name": None if call.name else name or None, "arguments": arguments}
        call.id, call.name = call.id or call_id, call.name or name
        if arguments.strip():
            call.arguments.append(arguments.rstrip())
