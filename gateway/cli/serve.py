"""`wakeful serve` and `wakeful mcp`, which run until they are told to stop."""

import asyncio
from contextlib import suppress
from importlib.util import find_spec

from wakeful.agent.llm.loading import manage_collector
from wakeful.bot.settings import TOKEN_VARIABLE
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.gateway.cli.init import offer_once
from wakeful.gateway.cli.interrupts import end_at_once
from wakeful.gateway.cli.output import say
from wakeful.gateway.cli.reading import is_interactive
from wakeful.gateway.config.first_start import open_home
from wakeful.gateway.logs import configure_logging
from wakeful.gateway.runtime import Runtime, open_runtime
from wakeful.gateway.store import open_store


async def serve() -> None:
    manage_collector()
    home = Home.find()
    with suppress(asyncio.CancelledError):
        _print(f"Home: {home.path}")
        config = open_home(home)
        configure_logging(config, "info")
        if is_interactive():
            await offer_once(config)
        async with open_runtime(home) as runtime:
            configure_logging(runtime.store.config, "info")
            ready = asyncio.Event()

            def on_ready() -> None:
                _print("\n".join(_summary(runtime)))
                ready.set()

            pairing = asyncio.create_task(_offer_pairing(runtime, ready))
            try:
                await runtime.serve(on_ready)
            finally:
                await stop(pairing)


def _summary(runtime: Runtime) -> list[str]:
    owner, model = runtime.store.owner.person, runtime.agent.models.default_name
    allowed = runtime.store.context.people.allowed_ids
    if TOKEN_VARIABLE not in runtime.store.config.env:
        telegram = "no bot token; `wakeful init` takes one"
    else:
        telegram = f"owner {owner.id}, {len(allowed)} allowed" if allowed else "no owner yet"
    zone = owner.zone.key if owner.zone_is_known else "not set, so UTC; `wakeful init` asks for it"
    return [
        f"Telegram: {telegram}",
        f"Model: {model or 'none, but reminders work without one; `wakeful init` takes a key'}",
        f"Time zone: {zone}",
        f"Web: {runtime.web.sign_in_link() or 'off'}",
        "Wakeful is running. Ctrl-C stops it.",
    ]


async def _offer_pairing(runtime: Runtime, ready: asyncio.Event) -> None:
    await ready.wait()
    if link := await runtime.bot.owner_link():
        _print(f"Open this link to become the bot's owner. It works once: {link}")


def _print(text: str) -> None:
    with suppress(OSError):  # Reminders go out even if the log's disk is full.
        say(text)


async def mcp() -> None:
    """Jobs fire only while `wakeful serve` runs."""
    if find_spec("mcp") is None:
        raise UserError("This needs Wakeful's `mcp` extra installed.")
    from wakeful.gateway.mcp_server import serve_over_stdio

    async with open_store(Home.find()) as store:
        configure_logging(store.config)
        end_at_once()  # The SDK reads standard input in a thread.
        await serve_over_stdio(store)
