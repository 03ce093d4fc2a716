"""The front door: settings, logging, the command line, and the wiring of the parts."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from wakeful.gateway.embed import Gateway

__all__ = ["Gateway"]


def __getattr__(name: str) -> object:
    """`Gateway` loads every part, which a short command must not pay for."""
    if name != "Gateway":
        raise AttributeError(name)
    from wakeful.gateway.embed import Gateway

    return Gateway
