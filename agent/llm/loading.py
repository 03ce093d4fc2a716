"""Loads a model's libraries beside the event loop, without holding it up."""

import asyncio
import gc
import ssl
import sys
from collections.abc import Callable
from functools import cache
from typing import TypeVar

T = TypeVar("T")

_MANY_MODULES = 50

_manages_collector = False


def manage_collector() -> None:
    """Let loading pause and freeze the garbage collector. Only our own process does this."""
    global _manages_collector
    _manages_collector = True


async def load_in_thread(load: Callable[[], T]) -> T:
    if _manages_collector:
        return await asyncio.to_thread(_without_collections, load)
    return await asyncio.to_thread(load)


@cache
def tls_context() -> ssl.SSLContext:
    """Reading the system's certificates is slow, so it is done once. Call it in a thread."""
    import httpx2

    return httpx2.create_ssl_context()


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
