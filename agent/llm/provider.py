"""One attempt at one provider's model, and what that provider has told us about the next.

Importing this loads pydantic-ai, which takes a second; do it in a thread.
"""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from enum import Flag, auto
from functools import partial
from math import ceil
from typing import cast

import httpx2
import structlog
from pydantic_ai import exceptions as library
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    ModelResponse,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from pydantic_ai.models import Model, StreamedResponse
from pydantic_ai.settings import ModelSettings
from pydantic_ai.usage import RequestUsage

from wakeful.agent.llm import errors
from wakeful.agent.llm.answers import clean_reply, preview
from wakeful.agent.llm.clients import (
    build_model,
    local_timeout,
    openai_client,
    without_stream_options,
)
from wakeful.agent.llm.loading import load_in_thread
from wakeful.agent.llm.messages import CallOptions, Message, OnText, Reply, Request
from wakeful.agent.llm.settings import Api, Endpoint
from wakeful.agent.llm.tidy import has_pdfs, pdfs_as_text
from wakeful.agent.llm.translation import Translation, priced, written_length
from wakeful.agent.llm.transport import ProviderTransport
from wakeful.core.clock import Clock
from wakeful.core.errors import PermanentError, TransientError, WorkError
from wakeful.core.http.responses import retry_after
from wakeful.scheduler.runs.usage import Usage

_BYTES_PER_TOKEN = 4
_MAY_READ_PDFS = ("anthropic", "openai", "openrouter", None)
_BROKEN_ENDINGS = ("error", "failed", "insufficient_system_resource")

log = structlog.get_logger()


class _Change(Flag):
    """A way to ask again that a refusal calls for."""

    NONE = 0
    RESPONSES_API = auto()
    REASONING_OFF = auto()
    FILL_REASONING = auto()
    NO_THINKING = auto()
    PDF_AS_TEXT = auto()
    NO_STREAM_OPTIONS = auto()


# These may be due to one conversation or file, so they are not applied to the next.
_FOR_ONE_CALL = _Change.NO_THINKING | _Change.PDF_AS_TEXT


class Provider:
    def __init__(self, endpoint: Endpoint, clock: Clock) -> None:
        self._endpoint = endpoint
        self._name = endpoint.provider
        self._clock = clock
        self._transport = ProviderTransport(endpoint, clock)
        self._models: dict[tuple[str, Api], Model] = {}
        self._building = asyncio.Lock()
        # By model, because that is how providers limit: a fallback may be another of theirs.
        self._not_before: dict[str, float] = {}
        self._changes: dict[str, _Change] = defaultdict(self._known_changes)

    async def load(self, name: str, api: Api | None = None) -> Model:
        key = (name, api or self._endpoint.api)
        if key not in self._models:
            async with self._building:
                if key not in self._models:
                    self._models[key] = await load_in_thread(
                        partial(build_model, self._endpoint, key[1], name, self._transport)
                    )
        return self._models[key]

    async def complete(self, name: str, request: Request, options: CallOptions) -> Reply:
        """A refused request costs nothing, so it is sent again if there is a form left to try."""
        self._refuse_if_early(name)
        changes = self._changes[name]
        while True:
            if _Change.PDF_AS_TEXT in changes:
                request = await pdfs_as_text(request, options.context_tokens)
            translation = await self._translate(name, request, changes)
            try:
                reply = await self._ask(translation, changes, options)
            except TransientError as error:
                if error.retry_after:
                    self._not_before[name] = self._clock.elapsed() + error.retry_after
                raise
            except PermanentError as error:
                change = self._change_for(error, translation, changes)
                if not change:
                    raise
                log.info("asking the model again", model=name, change=change.name, error=str(error))
                changes |= change
            else:
                self._changes[name] |= changes & ~_FOR_ONE_CALL
                return reply

    async def transcribe(self, name: str, audio: bytes, filename: str) -> str:
        # Telegram calls its voice notes .oga, and some servers know that format only as .ogg.
        if filename.endswith(".oga"):
            filename = filename.removesuffix(".oga") + ".ogg"
        api = await load_in_thread(
            lambda: openai_client(self._endpoint, self._transport).audio.transcriptions
        )
        from openai import APIConnectionError, APIStatusError

        with self._our_errors():
            try:
                return (await api.create(model=name, file=(filename, audio))).text.strip()
            except APIStatusError as error:
                raise library.ModelHTTPError(
                    error.status_code, name, error.body, headers=dict(error.response.headers)
                ) from None
            except APIConnectionError as error:
                raise library.ModelConnectionError(name, error.message) from None

    async def close(self) -> None:
        await self._transport.aclose()

    def _known_changes(self) -> _Change:
        changes = _Change.NONE
        if self._endpoint.api == "openai" and self._endpoint.service in ("deepseek", "moonshot"):
            changes |= _Change.FILL_REASONING
        if self._endpoint.service == "mistral":  # It counts tokens unasked.
            changes |= _Change.NO_STREAM_OPTIONS
        if self._endpoint.service not in _MAY_READ_PDFS:
            changes |= _Change.PDF_AS_TEXT
        return changes

    def _change_for(self, error: PermanentError, sent: Translation, tried: _Change) -> _Change:
        is_missing = isinstance(error, errors.ModelNotFoundError)
        is_refusal = isinstance(error, errors.RequestRefusedError)
        is_too_long = isinstance(error, errors.ContextTooLongError)
        called_for = {
            _Change.RESPONSES_API: isinstance(error, errors.WrongApiError),
            # A gateway that lacks that API. OpenAI's hint offers this as the other way.
            _Change.REASONING_OFF: is_missing and _Change.RESPONSES_API in tried,
            _Change.FILL_REASONING: isinstance(error, errors.ReasoningMissingError),
            _Change.NO_STREAM_OPTIONS: isinstance(error, errors.StreamOptionsRefusedError),
            _Change.PDF_AS_TEXT: (is_refusal or is_too_long) and has_pdfs(sent.request),
            _Change.NO_THINKING: is_refusal and sent.sends_thinking,
        }
        untried = (change for change, due in called_for.items() if due and change not in tried)
        return next(untried, _Change.NONE)

    def _refuse_if_early(self, name: str) -> None:
        wait = self._not_before.get(name, 0) - self._clock.elapsed()
        if wait > 0:
            raise TransientError(f"{self._name} asked for a pause; {ceil(wait)} s are left.", wait)

    async def _translate(self, name: str, request: Request, changes: _Change) -> Translation:
        moved = _Change.RESPONSES_API in changes and _Change.REASONING_OFF not in changes
        return Translation(
            self._endpoint,
            await self.load(name, "openai-responses" if moved else None),
            request,
            without_thinking=_Change.NO_THINKING in changes,
            fills_reasoning=_Change.FILL_REASONING in changes,
        )

    async def _ask(self, sent: Translation, changes: _Change, options: CallOptions) -> Reply:
        settings: dict[str, object] = {"timeout": local_timeout()} if options.is_local else {}
        if _Change.REASONING_OFF in changes:
            settings["openai_reasoning_effort"] = "none"
        if _Change.NO_STREAM_OPTIONS in changes and self._endpoint.api == "openai":
            settings["extra_body"] = without_stream_options()
        stream = None
        try:
            with self._our_errors():
                async with model_request_stream(
                    sent.model,
                    sent.messages,
                    model_settings=cast(ModelSettings, settings),
                    model_request_parameters=sent.parameters,
                    instrument=False,
                ) as stream:
                    await _read(stream, options.on_text)
                response = stream.get()
                self._require_whole(response, sent.model)
                message = sent.answer(response)
        except errors.CallRefusedError as error:
            response = stream.get() if stream else ModelResponse([])
            message = Message(role="assistant", text=error.written)
        except BaseException as error:
            has_worked = stream or isinstance(error, errors.SilenceError | asyncio.CancelledError)
            if options.on_usage and has_worked:
                options.on_usage(self._usage(sent, stream.get() if stream else ModelResponse([])))
            raise
        reply = Reply(message, self._usage(sent, response), response.finish_reason == "length")
        reply = await asyncio.to_thread(clean_reply, reply, sent.request, is_local=options.is_local)
        if options.on_text and reply.message.text:
            options.on_text(reply.message.text)
        return reply

    def _require_whole(self, response: ModelResponse, model: Model) -> None:
        ending = (response.provider_details or {}).get("finish_reason")
        is_checked = model.profile.get("openai_chat_streaming_requires_finish_reason")
        if ending in _BROKEN_ENDINGS or not (is_checked or ending or response.finish_reason):
            raise errors.unreadable(self._endpoint)

    def _usage(self, sent: Translation, response: ModelResponse) -> Usage:
        """The budget needs a figure even if the server does not count, or did not get to it."""
        tokens = response.usage
        if not tokens.input_tokens:
            tokens = RequestUsage(input_tokens=sent.request.size // _BYTES_PER_TOKEN)
        if not tokens.output_tokens or response.finish_reason is None:
            written = written_length(response)
            tokens.output_tokens = max(tokens.output_tokens, ceil(written / _BYTES_PER_TOKEN))
        return priced(self._endpoint.service, sent.model.model_name, tokens, self._clock.now())

    @contextmanager
    def _our_errors(self) -> Iterator[None]:
        """The library's errors are not chained to ours, since they may repeat a key."""
        try:
            yield
        except WorkError:
            raise
        except library.ModelAPIError as error:
            raise self._translate_error(error) from None
        except library.UserError as error:
            raise errors.Failure(400, {"message": str(error)}).to_error(self._endpoint) from None
        except (httpx2.RequestError, OSError):
            raise errors.unreachable(self._endpoint) from None
        except Exception as error:  # noqa: BLE001 - The SDKs use what a server sends unchecked.
            log.info("unreadable answer", provider=self._name, error=type(error).__name__)
            raise errors.unreadable(self._endpoint) from None

    def _translate_error(self, error: library.ModelAPIError) -> WorkError:
        if isinstance(error, library.ModelTimeoutError) and not error.body:
            return errors.silent(self._endpoint)
        if isinstance(error, library.ModelConnectionError) and not error.body:
            is_cut = error.phase == "read"
            return (errors.unreadable if is_cut else errors.unreachable)(self._endpoint)
        status, wait = None, None
        if isinstance(error, library.ModelHTTPError):
            status = error.status_code
            wait = retry_after((error.headers or {}).get("retry-after", ""), self._clock.now())
        elif httpx2.codes.is_redirect(getattr(error.__cause__, "status_code", 0)):
            return errors.moved(self._endpoint)
        elif not error.in_stream:
            return errors.unreadable(self._endpoint)
        failure = errors.Failure(
            status,
            error.body or {"message": error.message} if error.in_stream else error.body,
            wait,
            is_out_of_credit=isinstance(error, library.ModelQuotaExceededError),
            is_too_long=isinstance(error, library.ModelContextWindowExceededError),
        )
        return failure.to_error(self._endpoint)


async def _read(stream: StreamedResponse, on_text: OnText | None) -> None:
    text, shown = "", 0
    async for event in stream:
        match event:
            case PartStartEvent(part=TextPart(content=more)):
                text += more
            case PartDeltaEvent(delta=TextPartDelta(content_delta=more)):
                text += more
        # A preview reads the whole text, so that of a long one is made less often.
        if on_text and len(text) > shown * 1.02:
            shown = len(text)
            if visible := preview(text):
                on_text(visible)
