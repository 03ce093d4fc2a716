"""Keeps the end of what an MCP server prints, which usually says why it stopped."""

import asyncio
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import FileIO
from typing import TextIO

from wakeful.core.secrets import Secrets

MAX_SHOWN_CHARS = 1_000
_KEPT_BYTES = 64_000
"""Far more than is shown, so that a secret is still whole when it is masked."""
_LARGEST_PIPE_BYTES = 2**20
_COLOURS_AND_CONTROLS = re.compile(r"\x1b\[[\d;]*[A-Za-z]|[\x00-\x08\x0b-\x1f\x7f]")


class StderrTail:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._secrets = Secrets()
        self._secrets.add(secrets)
        self._kept = b""
        self._pipe: FileIO | None = None

    @contextmanager
    def capture(self) -> Iterator[TextIO]:
        """Yield the file that the server writes to. It is read all along, so it never fills."""
        loop = asyncio.get_running_loop()
        reading, writing = os.pipe()
        os.set_blocking(reading, False)
        with FileIO(reading) as self._pipe, os.fdopen(writing, "w") as file:
            loop.add_reader(reading, self._read)
            try:
                yield file
            finally:
                loop.remove_reader(reading)
                self._read()

    def text(self) -> str:
        """Masked, and cut between words: later masking would not know half of a secret."""
        self._read()
        text = self._secrets.mask(self._kept.decode(errors="replace"))
        text = _COLOURS_AND_CONTROLS.sub("", text).strip()
        if len(text) <= MAX_SHOWN_CHARS:
            return text
        return "…" + re.sub(r"^\S+", "", text[-MAX_SHOWN_CHARS:])

    def _read(self) -> None:
        if self._pipe is not None and not self._pipe.closed:
            chunk = self._pipe.read(_LARGEST_PIPE_BYTES) or b""
            self._kept = (self._kept + chunk)[-_KEPT_BYTES:]
