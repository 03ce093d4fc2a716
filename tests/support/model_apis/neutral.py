"""Requests and answers in a form that is no API's own, and the parts that the APIs share."""

import json
import re
import time
from dataclasses import dataclass, field
from hashlib import sha256

BYTES_PER_TOKEN = 4
MIN_CACHED_TOKENS = 1024
LONGEST_FRAGMENT = 200
IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")


class RejectedError(Exception):
    """The real service would refuse this request."""

    def __init__(self, message, status=400, code=None):
        super().__init__(message)
        self.status = status
        self.code = code


def require(condition, message):
    if not condition:
        raise RejectedError(message)


def is_name(text, longest):
    return isinstance(text, str) and re.fullmatch(rf"[a-zA-Z0-9_-]{{1,{longest}}}", text)


@dataclass
class Call:
    name: str
    json: str
    id: str | None = None

    @property
    def arguments(self):
        return json.loads(self.json)


@dataclass
class Answer:
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    ending: str = "complete"
    """Or "cut_short", or "refused"."""
    thinking: str = ""


@dataclass
class Tokens:
    input: int
    output: int
    cache_read: int
    cache_write: int


@dataclass
class SeenMessage:
    role: str
    """One of "user", "assistant" and "tool"."""
    text: str = ""
    media: list[str] = field(default_factory=list)
    """Their media types."""
    tool_calls: list[Call] = field(default_factory=list)
    tool_call_id: str | None = None


@dataclass
class SeenRequest:
    api: str
    body: dict = field(repr=False)
    size: int
    key: str | None = field(repr=False)
    headers: dict = field(repr=False)
    dialect: object = field(repr=False)
    system: str = field(default="", repr=False)
    messages: list[SeenMessage] = field(default_factory=list)
    tools: list[str] = field(default_factory=list, repr=False)
    thinking: list[str] = field(default_factory=list, repr=False)
    """What was sent back of the model's earlier thinking, and passed its check."""
    arrived: float = field(default_factory=time.time)
    cancelled: bool = False
    """The client hung up before the answer."""

    @property
    def model(self):
        return self.body["model"]

    @property
    def last_user_text(self):
        return next((m.text for m in reversed(self.messages) if m.role == "user"), "")

    @property
    def tool_results(self):
        """The text of every tool result, oldest first."""
        return [message.text for message in self.messages if message.role == "tool"]

    @property
    def after_tool(self):
        """Whether the model is to go on from a tool's result, and not from a person's words."""
        return self.messages[-1].role == "tool"

    @property
    def text(self):
        """The system prompt, the messages and the tool calls, as one string."""
        parts = [self.system]
        for message in self.messages:
            parts += [message.text, *(f"{call.name}({call.json})" for call in message.tool_calls)]
        return "\n".join(parts)


def sign(*parts):
    return sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def unmarked(value):
    """A part of a request without its cache marks, which may move from one request to the next."""
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items() if key != "cache_control"}
    return [unmarked(item) for item in value] if isinstance(value, list) else value


def fragments(text):
    """Pieces that end inside words, keys and escapes: a few short ones, then longer ones."""
    start, length = 0, 3
    while start < len(text):
        yield text[start : start + length]
        start += length
        length = min(length * 2 + 1, LONGEST_FRAGMENT)


class PromptCache:
    """Remembers prefixes of requests. Only one that comes again byte for byte is a hit."""

    def __init__(self):
        self._prefixes = set()

    def use(self, model, parts):
        """`parts` are (JSON, whether a prefix ends here). Returns tokens read and written."""
        digest, size, read, stored = hash(model), 0, 0, 0
        for part, ends_prefix in parts:
            text = json.dumps(part, ensure_ascii=False, separators=(",", ":"))
            digest, size = hash((digest, text)), size + len(text)
            tokens = size // BYTES_PER_TOKEN
            if digest in self._prefixes:
                read = tokens
            if ends_prefix and tokens >= MIN_CACHED_TOKENS:
                self._prefixes.add(digest)
                stored = tokens
        return min(read, stored), max(stored - read, 0)
