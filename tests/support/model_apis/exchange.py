"""The ways of answering one HTTP request, well or badly."""

import asyncio
from dataclasses import dataclass, replace
from secrets import token_hex

from aiohttp import web

from tests.support.model_apis import openai_api
from tests.support.model_apis.neutral import (
    BYTES_PER_TOKEN,
    Answer,
    PromptCache,
    SeenRequest,
    Tokens,
)
from tests.support.waiting import loop_turns


@dataclass
class Exchange:
    api: object
    http: web.Request
    cache: PromptCache
    dialect: object
    seen: SeenRequest | None = None
    over: bool = False

    async def answer(self, answer):
        calls = [replace(c, id=c.id or f"call_{token_hex(8)}") for c in answer.calls]
        answer = replace(answer, calls=calls)
        tokens = self._count(answer)
        if not self.seen.body.get("stream"):
            return web.json_response(self.api.whole(self.seen, answer, tokens))
        content, closing = self.api.events(self.seen, answer, tokens)
        return await self.stream(content + closing)

    async def stream(self, events):
        response = await self._begin(events)
        self.over = True
        await response.write_eof()
        return response

    async def cut(self, text, how):
        answer = Answer(text)
        content, _ = self.api.events(self.seen, answer, self._count(answer))
        if how in ("end", "error"):
            return await self.stream(content + [self.api.error_event()] * (how == "error"))
        await self._begin(content)
        if how == "stall":
            await asyncio.Event().wait()
        return await self.drop()

    async def repeat(self, line, before_each):
        response = await self._begin([])
        while True:
            before_each()
            await response.write(line.encode())
            await loop_turns()

    async def drop(self):
        self.over = True
        self.http.transport.close()
        return web.Response()

    async def error(self, error, headers=None):
        body = self.api.error_body(error.status, str(error), error.code)
        if self.api is openai_api:
            body = self.dialect.error_body(body)
        return web.json_response(body, status=error.status, headers=headers)

    async def plain(self, text, status, content_type):
        return web.Response(text=text, status=status, content_type=content_type)

    async def _begin(self, events):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream; charset=utf-8"})
        await response.prepare(self.http)
        data = "".join(map(self.api.encode, events)).encode(errors="backslashreplace")
        # The two writes part in the middle of a line, and perhaps of a character.
        await response.write(data[: len(data) // 2])
        await response.write(data[len(data) // 2 :])
        return response

    def _count(self, answer):
        written = len(answer.text) + sum(len(call.json) for call in answer.calls)
        cached = self.cache.use(self.seen.model, self.api.cache_parts(self.seen.body))
        return Tokens(self.seen.size // BYTES_PER_TOKEN, written // BYTES_PER_TOKEN + 1, *cached)
