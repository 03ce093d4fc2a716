"""A scripted language model behind strict copies of Anthropic's and OpenAI's APIs.

    async with FakeModel() as model:
        model.script(fail(503), ["Looking", call("CronList")], "You have no jobs.")

Each request takes one step from the script: a text, a `call`, a list of those, one of the faults
below, or a function of the request that returns a step. With the script empty, `respond` is asked.
"""

import asyncio
import inspect
import json
from collections import deque
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPStatus
from pathlib import PurePath

from aiohttp import web

from tests.support.model_apis import anthropic_api, openai_api, responses_api
from tests.support.model_apis.dialects import DIALECTS
from tests.support.model_apis.exchange import Exchange
from tests.support.model_apis.neutral import (
    BYTES_PER_TOKEN,
    Answer,
    Call,
    PromptCache,
    RejectedError,
    SeenRequest,
)
from tests.support.server import LoopbackServer

KEY_VARIABLE = "FAKE_API_KEY"
_AUDIO_SUFFIXES = (".flac", ".mp3", ".mp4", ".mpeg", ".mpga", ".m4a", ".ogg", ".wav", ".webm")


def call(tool, raw_json=None, /, **arguments):
    """A tool call. `call("Read", '{"pa')` sends that text in place of well-formed arguments."""
    return Call(tool, json.dumps(arguments, ensure_ascii=False) if raw_json is None else raw_json)


def cut_short(*parts):
    """An answer that ran into the output limit."""
    return replace(_answer(parts), ending="cut_short")


def refuse():
    return Answer(ending="refused")


def fail(status, message=None, *, retry_after=None):
    """An HTTP error in the API's own format."""
    message = message or ("Overloaded" if status == 529 else HTTPStatus(status).phrase)
    headers = {} if retry_after is None else {"Retry-After": str(retry_after)}
    return _Fault(lambda exchange: exchange.error(RejectedError(message, status), headers))


def no_credit():
    return _Fault(lambda exchange: exchange.error(exchange.api.no_credit()))


def hang():
    """No answer until `.release(step)` is called on the result, if ever."""
    return _Hang()


def drop():
    """Close the connection without a word."""
    return _Fault(lambda exchange: exchange.drop())


def cut_stream(text="Half an ans", *, how="drop"):
    """Stream the text and then "drop" the connection, "end" early, "stall" or send an "error"."""
    return _Fault(lambda exchange: exchange.cut(text, how))


def keep_alive(line, before_each):
    """Send this line for ever, and call `before_each` every time."""
    return _Fault(lambda exchange: exchange.repeat(line, before_each))


def garbage(text="<html>Sign in to this network</html>", *, status=200, content_type="text/html"):
    """What something other than the API would answer."""
    return _Fault(lambda exchange: exchange.plain(text, status, content_type))


def raw_events(*events):
    """Stream exactly these events, for what only some servers send."""
    return _Fault(lambda exchange: exchange.stream(events))


@dataclass
class _Fault:
    act: object


@dataclass
class _Hang:
    _released: asyncio.Event = field(default_factory=asyncio.Event)
    _step: object = None

    def release(self, step="ok"):
        self._step = step
        self._released.set()

    async def __call__(self, request):
        await self._released.wait()
        return self._step


@dataclass
class Transcription:
    model: str
    filename: str
    audio: bytes


class FakeModel(LoopbackServer):
    """It refuses any key but `key`, and requests over `context_limit` tokens, if these are set.

    Its chat completions are those of the service that `dialect` names.
    """

    def __init__(self, *, key=None, context_limit=None, dialect="plain"):
        super().__init__()
        self.key = key
        self.context_limit = context_limit
        self.dialect = dialect
        self.thinking = ""
        """What the model thinks before each answer."""
        self.respond = _obliging
        self.requests = []
        """Those that passed the checks, each a `SeenRequest`."""
        self.rejections = []
        """Why each of the others was refused."""
        self.heard = "Hello from a voice note"
        """What every recording is transcribed as."""
        self.transcriptions = []
        self._script = deque()
        self._cache = PromptCache()

    def script(self, *steps):
        self._script.extend(steps)

    def base_url(self, api):
        return self.url if api == "anthropic" else f"{self.url}/v1"

    def settings_toml(self, api="openai", **model_settings):
        """The [model] and [providers.fake] tables. With a key, `env` has to be set as well."""
        lines = [f"{name} = {json.dumps(value)}" for name, value in model_settings.items()]
        lines = ["[model]", *(() if "name" in model_settings else ['name = "fake/model"']), *lines]
        lines += ["", "[providers.fake]", f'api = "{api}"', f'base_url = "{self.base_url(api)}"']
        lines += [f'api_key_env = "{KEY_VARIABLE}"'] if self.key else []
        return "\n".join(lines) + "\n"

    @property
    def env(self):
        return {KEY_VARIABLE: self.key} if self.key else {}

    async def wait_for_requests(self, count=1, timeout=10):
        """Wait until there are this many, and return the last of that many."""
        await self.wait_for(lambda: len(self.requests) >= count, timeout)
        return self.requests[count - 1]

    def describe(self):
        latest = [request.messages[-1:] for request in self.requests[-3:]]
        return f"{len(self.requests)} requests, ending {latest}; rejected: {self.rejections}"

    def routes(self, app):
        app.router.add_post("/v1/messages", partial(self._complete, anthropic_api))
        app.router.add_post("/v1/chat/completions", partial(self._complete, openai_api))
        app.router.add_post("/v1/responses", partial(self._complete, responses_api))
        app.router.add_post("/v1/audio/transcriptions", self._transcribe)

    async def _complete(self, api, http):
        exchange = Exchange(api, http, self._cache, DIALECTS[self.dialect])
        try:
            seen = exchange.seen = self._admit(api, http, await http.read())
        except RejectedError as error:
            return await self._reject(exchange, error)
        self.requests.append(seen)
        step = self._script.popleft() if self._script else self.respond
        self.notify()
        try:
            while callable(step):
                step = step(seen)
                step = await step if inspect.isawaitable(step) else step
            if isinstance(step, _Fault):
                return await step.act(exchange)
            return await exchange.answer(replace(_answer(step), thinking=self.thinking))
        except (asyncio.CancelledError, ConnectionError):
            seen.cancelled = not exchange.over
            self.notify()
            raise

    def _admit(self, api, http, content):
        key = self._check_key(api, http)
        if http.content_type != "application/json":
            raise RejectedError("The request's Content-Type must be application/json.")
        try:
            seen = SeenRequest(
                api.NAME,
                json.loads(content),
                len(content),
                key,
                http.headers,
                DIALECTS[self.dialect],
            )
            api.read(seen, http.headers)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise RejectedError(f"The request body is malformed: {error!r}") from None
        if self.context_limit and seen.size // BYTES_PER_TOKEN > self.context_limit:
            raise api.too_long(seen.size // BYTES_PER_TOKEN, self.context_limit)
        return seen

    def _check_key(self, api, http):
        key = http.headers.get("Authorization", "").removeprefix("Bearer ") or None
        if api is anthropic_api:
            key = http.headers.get("X-Api-Key", key)
        if self.key and key != self.key:
            raise RejectedError(api.WRONG_KEY, 401)
        return key

    async def _reject(self, exchange, error):
        self.rejections.append(str(error))
        self.notify()
        return await exchange.error(error)

    async def _transcribe(self, http):
        form = await http.post()
        try:
            self._check_key(openai_api, http)
            if "model" not in form or not isinstance(form.get("file"), web.FileField):
                raise RejectedError("You must provide a model parameter and a file.")
            if PurePath(form["file"].filename).suffix not in _AUDIO_SUFFIXES:
                raise RejectedError(f"Invalid file format. Supported formats: {_AUDIO_SUFFIXES}")
        except RejectedError as error:
            return await self._reject(
                Exchange(openai_api, http, self._cache, DIALECTS["plain"]), error
            )
        upload = form["file"]
        self.transcriptions.append(
            Transcription(form["model"], upload.filename, upload.file.read())
        )
        self.notify()
        return web.json_response({"text": self.heard})


def _obliging(request):
    """Passes the check of `doctor` and `init`, and says "ok" to all else."""
    if request.tools == ["get_weather"] and not request.after_tool:
        return call("get_weather", city="Paris")
    return "ok"


def _answer(step):
    if isinstance(step, Answer):
        return step
    parts = step if isinstance(step, list | tuple) else [step]
    text = "".join(part for part in parts if not isinstance(part, Call))
    return Answer(text, [part for part in parts if isinstance(part, Call)])
