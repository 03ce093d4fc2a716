from contextlib import AsyncExitStack

import pytest

from tests.chat.faces import TelegramFace, TerminalFace, WebFace
from tests.gateway.cli.conftest import _logging_put_back, cli  # noqa: F401
from tests.support.app import App
from tests.support.clock import ManualClock
from tests.support.homes import write_home
from tests.support.telegram import FakeTelegram
from tests.web.conftest import BEARER, SETTINGS, client_for


@pytest.fixture(params=["telegram", "web", "terminal"])
async def face(request, home, database_url, model, settings, cli):  # noqa: F811
    settings = {"model": model} | settings
    if request.param == "terminal":
        write_home(home, **settings)
        yield TerminalFace(cli)
        return
    async with AsyncExitStack() as stack:
        clock = ManualClock()
        if request.param == "telegram":
            telegram = await stack.enter_async_context(FakeTelegram(clock=clock))
            settings |= {"telegram": telegram}
        else:
            settings |= SETTINGS
        app = await App(home, database_url, clock, **settings).open()
        stack.push_async_callback(app.close)
        await app.serve()
        if request.param == "telegram":
            yield TelegramFace(app, telegram)
        else:
            yield WebFace(await stack.enter_async_context(client_for(app.runtime.web.url, BEARER)))
