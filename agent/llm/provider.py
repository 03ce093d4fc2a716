"""One attempt at one provider's model, and what that provider has told us about the next."""

import json
from contextlib import aclosing
from datetime import datetime, timedelta
from math import ceil

from wakeful.agent.llm.answers import clean_reply, preview
from wakeful.agent.llm.anthropic_exchange import AnthropicExchange
from wakeful.agent.llm.exchange import Exchange, Tokens
from wakeful.agent.llm.messages import OnText, OnUsage, Reply, Request
from wakeful.agent.llm.openai_exchange import OpenAIExchange
from wakeful.agent.llm.prices import load_prices, usage_of
from wakeful.agent.llm.settings import ProviderSettings
from wakeful.core.clock import Clock
from wakeful.core.errors import PermanentError, TransientError

MAX_STREAM_EVENTS = 300_000
"""More than any model's output limit. A local model that loops has no limit of its own."""
_BYTES_PER_TOKEN = 4
# OpenAI's newer models take tools through chat completions only when told not to reason.
_ASKS_FOR_NO_REASONING = "reasoning_effort to 'none'"


class Provider:
    """Building one loads its SDK and prices, which takes a second or more; do it in a thread."""

    def __init__(
        self, name: str, settings: ProviderSettings, key: str | None, clock: Clock
    ) -> None:
        from wakeful.agent.llm.connection import Connection

        self._name = name
        self._clock = clock
        self._exchange = AnthropicExchange if settings.api == "anthropic" else OpenAIExchange
        self._connection = Connection(name, settings, key, clock)
        # By model, because that is how providers limit: a fallback may be another of theirs.
        self._not_before: dict[str, datetime] = {}
        self._without_reasoning: set[str] = set()
        load_prices(name)

    async def complete(
        self, model: str, request: Request, on_text: OnText | None, on_usage: OnUsage | None = None
    ) -> Reply:
        self._refuse_if_early(model)
        without_reasoning = model in self._without_reasoning
        try:
            return await self._ask(self._exchange(self._name, model, request), on_text, on_usage)
        except TransientError as error:
            if error.retry_after:
                self._not_before[model] = self._clock.now() + timedelta(seconds=error.retry_after)
            raise
        except PermanentError as error:
            if without_reasoning or _ASKS_FOR_NO_REASONING not in str(error):
                raise
        self._without_reasoning.add(model)
        return await self.complete(model, request, on_text, on_usage)

    async def transcribe(self, model: str, audio: bytes, filename: str) -> str:
        # Telegram calls its voice notes .oga, and some servers know that format only as .ogg.
        if filename.endswith(".oga"):
            filename = filename.removesuffix(".oga") + ".ogg"
        path = "/audio/transcriptions"
        match await self._connection.upload(path, {"model": model}, filename, audio):
            case {"text": str(text)}:
                return text.strip()
        raise self._connection.unreadable()

    async def close(self) -> None:
        await self._connection.close()

    def _refuse_if_early(self, model: str) -> None:
        now = self._clock.now()
        wait = (self._not_before.get(model, now) - now).total_seconds()
        if wait > 0:
            raise TransientError(f"{self._name} asked for a pause; {ceil(wait)} s are left.", wait)

    async def _ask(
        self, exchange: Exchange, on_text: OnText | None, on_usage: OnUsage | None
    ) -> Reply:
        body = exchange.body()
        if exchange.model in self._without_reasoning:
            body["reasoning_effort"] = "none"
        content = json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode(
            errors="replace"
        )
        try:
            await self._read_stream(exchange, content, on_text)
        except BaseException as error:
            began = exchange.text or exchange.calls or exchange.tokens.input
            if on_usage and (began or not isinstance(error, Exception)):
                spent = Tokens(
                    len(content) // _BYTES_PER_TOKEN, len(exchange.text) // _BYTES_PER_TOKEN
                )
                on_usage(usage_of(self._name, exchange.model, spent, self._clock.now()))
            raise
        message = exchange.message()
        tokens = exchange.tokens
        if not tokens.input:  # The server does not count, and the daily budget needs a figure.
            written = len(message.text) + sum(len(call.arguments) for call in message.tool_calls)
            tokens = Tokens(len(content) // _BYTES_PER_TOKEN, ceil(written / _BYTES_PER_TOKEN))
        usage = usage_of(self._name, exchange.model, tokens, self._clock.now())
        reply = clean_reply(Reply(message, usage, exchange.cut_short), exchange.request)
        if on_text and reply.message.text:
            on_text(reply.message.text)
        return reply

    async def _read_stream(
        self, exchange: Exchange, content: bytes, on_text: OnText | None
    ) -> None:
        events_left = MAX_STREAM_EVENTS
        async with aclosing(self._connection.stream(exchange.path, content)) as events:
            async for event in events:
                shown = len(exchange.text)
                try:
                    exchange.read(event)
                except (AttributeError, LookupError, TypeError, ValueError):  # Another API's JSON.
                    raise self._connection.unreadable() from None
                if on_text and len(exchange.text) > shown and (text := preview(exchange.text)):
                    on_text(text)
                events_left -= 1
                if not events_left:
                    raise PermanentError(
                        f"{exchange.model} did not stop writing. Try another model."
                    )
        if not exchange.finished:
            raise self._connection.unreadable()
