"""Lets a face show a chat turn while it is under way. Nothing here is stored."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from wakeful.scheduler.tables import Run

Watcher = Callable[[Run, str | None], None]
"""Gets "" when work starts, then the answer so far, then None. It must return at once."""


class Live:
    def __init__(self) -> None:
        self._watchers: list[Watcher] = []

    @contextmanager
    def watching(self, watcher: Watcher) -> Iterator[None]:
        self._watchers.append(watcher)
        try:
            yield
        finally:
            self._watchers.remove(watcher)

    def show(self, run: Run, text: str | None) -> None:
        for watcher in self._watchers:
            watcher(run, text)
