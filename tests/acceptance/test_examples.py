"""Everything in examples/ is loaded and run."""

import asyncio
import shutil
import sys
import tomllib
from pathlib import Path

import pytest
from aiohttp import web

from tests.support.automation import backdate, save, send
from tests.support.homes import MEMBER, write_home
from tests.support.models import call
from tests.support.plugins import install
from tests.support.server import LoopbackServer
from tests.support.waiting import until
from wakeful.gateway import Gateway
from wakeful.scheduler.tables import Job

EXAMPLES = Path(__file__).parents[2] / "examples"


class Shop(LoopbackServer):
    price = 49

    def routes(self, app):
        app.router.add_get("/kettle", self._page)

    async def _page(self, _request):
        return web.Response(text=f'<p class="price">{self.price} €</p>', content_type="text/html")


async def use(app, *names, shop_url=""):
    for name in names:
        text = (EXAMPLES / f"cron/{name}.md").read_text()
        (app.home / f"cron/{name}.md").write_text(
            text.replace("https://shop.example.com", shop_url)
        )
        backdate(app.home / f"cron/{name}.md")
    await app.runtime.job_files.reconcile()


async def test_every_job_file_loads_without_a_word(app):
    names = [path.stem for path in (EXAMPLES / "cron").iterdir()]
    await use(app, *names, shop_url="https://shop.example.com")
    await app.settle()
    assert (await Job.filter(invalid=None).count(), app.sent) == (len(names), [])


async def test_the_morning_briefing_is_ready_on_the_minute(app, model):
    (app.home / "workspace/todo.md").write_text("Pay the rent")
    model.script(call("Read", path="todo.md"), lambda request: request.tool_results[0])
    await use(app, "morning-briefing")
    await app.advance(to="2027-01-11T06:29:00Z")
    assert (len(model.requests), app.texts()) == (2, [])
    await app.advance(60)
    assert "Pay the rent" in app.texts()[0]


async def test_the_review_passes_over_drafts(app, model):
    await use(app, "pr-review")
    for draft in (True, False):
        pull = {"repository": {"full_name": "acme/shop"}, "pull_request": {"draft": draft}}
        await send(app, "github.pull_request.opened", pull)
    await app.settle()
    assert ([request.tools for request in model.requests], app.texts()) == ([["WebFetch"]], ["ok"])


async def test_the_price_watch_calls_the_model_only_on_a_change(app, model):
    async with Shop() as shop:
        await app.configure(tools={"allowed_private_hosts": [f"127.0.0.1:{shop.port}"]})
        await use(app, "price-watch", shop_url=shop.url)
        for price in (49, 49, 35):
            shop.price = price
            await app.advance(hours=6)
    (request,) = model.requests
    assert "-49 €\n+35 €" in request.last_user_text


async def test_the_nightly_report_is_written_and_handed_on(app, model):
    model.script("The disk is 95% full.", "Free some space.")
    await use(app, "nightly-report", "after-report")
    await app.advance(to="2027-01-09T01:00:00Z")
    assert "Filesystem" in model.requests[0].last_user_text
    assert (app.home / "workspace/nightly/2027-01-09.md").read_text() == "The disk is 95% full.\n"
    assert "95% full" in model.requests[1].last_user_text
    assert app.texts() == ["Free some space."]


async def test_the_heartbeat_checklist_tells_the_owner_alone(app, model):
    shutil.copy(EXAMPLES / "HEARTBEAT.md", app.home)
    await app.runtime.lifecycle.start()
    await app.advance(minutes=30)
    assert set(model.requests[0].tools) == {"Read", "CronList", "CronRuns"}
    assert (app.texts(), app.texts(MEMBER)) == (["ok"], [])


@pytest.mark.usefixtures("database_url")
async def test_the_plugin_sends_its_event_and_lends_its_tool(home, model, tmp_path, monkeypatch):
    project = tomllib.loads((EXAMPLES / "plugin/pyproject.toml").read_text())["project"]
    source = {"wakeful_disk": (EXAMPLES / "plugin/wakeful_disk.py").read_text()}
    entry_points = project["entry-points"]["wakeful.plugins"]
    monkeypatch.syspath_prepend(install(tmp_path / "site", project["name"], entry_points, source))
    monkeypatch.setenv("DISK_LOW_PERCENT", "101")
    model.script(call("disk__free_space"), lambda request: request.tool_results[0])
    save(home / "cron/low.md", "on: disk.low", "tools: [disk__free_space]", body="Look.")

    async with Gateway(write_home(home, model=model)) as gateway:
        automation = gateway.automation
        (run,) = await until(lambda: automation.list_runs(status="succeeded"))
        assert "free_gb" in run["summary"]
        assert [one["event_type"] for one in await automation.list_event_types()] == ["disk.low"]


@pytest.mark.usefixtures("database_url")
async def test_a_script_named_bot_can_embed_wakeful(home):
    pipe = asyncio.subprocess.PIPE
    script = await asyncio.create_subprocess_exec(
        sys.executable, EXAMPLES / "bot.py", write_home(home), stdout=pipe, stderr=pipe
    )
    out, err = await script.communicate()
    assert (script.returncode, err) == (0, b"")
    assert "doorbell succeeded: Someone is at the door." in out.decode()
