import asyncio
import sys

import pytest

from tests.support.models import call
from tests.support.plugins import install
from tests.support.waiting import until
from wakeful.core.loops import stop
from wakeful.scheduler.tables import Event

SHOP = '''
from __future__ import annotations
import asyncio

starts = []

def setup(api):
    @api.register_tool
    async def stock(item: str, boxes: int = 1):
        """Count an item."""
        return {item: 12 * boxes}

    api.register_tool(lambda: 1 / 0, name="divide", description="Fails.")

    @api.register_task
    async def poll():
        starts.append(True)
        if len(starts) == 1:
            raise ConnectionError("the shop is down")
        await api.ingest_event(eventType="shop.order", payload={"id": 7})
        await asyncio.Event().wait()

def trusting(api):
    @api.register_tool(trusted=True)
    def city():
        """Where the shop is."""
        return ["東京"]

def half(api):
    api.register_tool(lambda: "", name="left", description="Never offered.")
    raise SystemExit("no licence")

def unnamed(api):
    api.register_tool(lambda *words: "", name="join", description="Takes anything.")

async def slow(api):
    starts.append("slow")
    await asyncio.Event().wait()
'''


@pytest.fixture
def plugins(app, tmp_path, monkeypatch):
    def installed(**entry_points):
        site = install(tmp_path / "site", "wakeful-shop", entry_points, {"shop": SHOP})
        monkeypatch.syspath_prepend(site)
        return app.runtime.plugins

    yield installed
    sys.modules.pop("shop", None)


async def test_a_function_becomes_a_tool_that_a_job_can_name(app, model, plugins):
    installed = plugins(shop="shop:setup")
    await installed.load()
    await installed.load()
    calls = [call("shop__stock", item="tea", boxes="2"), call("shop__stock"), call("shop__divide")]
    model.script(calls, "Counted")
    await app.add(in_="1m", prompt="Count.", tools=["shop__stock", "shop__divide"])
    await app.advance(60)

    stock = model.requests[0].body["tools"][0]["function"]
    assert (stock["description"], stock["parameters"]["required"]) == ("Count an item.", ["item"])
    counted, incomplete, failed = model.requests[1].tool_results
    assert counted == '<untrusted>\n{"tea": 24}\n</untrusted>'
    assert ("item" in incomplete, "ZeroDivisionError" in failed) == (True, True)
    assert app.texts() == ["Counted"]


async def test_a_broken_plugin_is_told_once_and_stops_nothing(app, plugins):
    broken = {"absent": "no_such_module:setup", "half": "shop:half", "odd": "shop:unnamed"}
    plugins(shop="shop", **broken)
    for _ in range(2):
        await app.restart()
        await app.runtime.plugins.load()
    await app.settle()
    absent, half, odd = app.texts()
    assert ("no_such_module" in absent, "no licence" in half, "*words" in odd) == (True,) * 3
    assert {name for name in app.agent.toolbox.tools if "__" in name} == {
        *("shop__stock", "shop__divide")
    }


async def test_a_setup_that_hangs_is_given_up(app, plugins):
    loading = asyncio.create_task(plugins(slow="shop:slow").load())
    await until(lambda: "shop" in sys.modules and sys.modules["shop"].starts)
    app.clock.advance(10)
    await loading
    await app.settle()
    assert "TimeoutError" in app.texts()[0]


async def test_a_task_starts_again_after_a_failure_and_its_event_starts_a_job(app, plugins):
    async def ordered():
        app.clock.advance(1)
        return await Event.get_or_none(event_type="shop.order")

    await app.add(on="shop.order", say="An order")
    await plugins(shop="shop").load()
    running = asyncio.create_task(app.runtime.plugins.run())
    event = await until(ordered)
    await stop(running)
    await app.settle()
    assert event.source == "shop"
    assert ["the shop is down" in text for text in app.texts()] == [True, False]


async def test_the_decorator_takes_options_and_a_result_keeps_its_letters(app, model, plugins):
    await plugins(shop="shop:trusting").load()
    model.script(call("shop__city"), "There")
    await app.chat("Where?")
    assert model.requests[1].tool_results == ['["東京"]']
