"""Loads a model's libraries beside the event loop, without holding it up."""

import asyncio
import gc
import sys
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")

_MANY_MODULES = 50


async def load_in_thread(load: Callable[[], T]) -> T:
    return await asyncio.to_thread(_without_collections, load)


def _without_collections(load: Callable[[], T]) -> T:
    """A thread is not enough: a full collection of what an import makes stops all for 0.1 s."""
    was_enabled, modules = gc.isenabled(), len(sys.modules)
    gc.disable()
    try:
        return load()
    finally:
        if len(sys.modules) > modules + _MANY_MODULES:
            gc.freeze()
        if was_enabled:
            gc.enable()
