"""A job that cannot work is mended as it is saved, or comes with a warning, on every face."""

import asyncio
import json

import pytest
from mcp import Client

from tests.agent.conftest import question
from tests.gateway.cli.conftest import _logging_put_back, cli  # noqa: F401
from tests.support.automation import save, send
from tests.support.homes import write_home
from tests.support.models import call
from tests.support.site import FakeSite
from tests.web.conftest import BEARER, SETTINGS, client_for
from wakeful.agent.sources import trials
from wakeful.gateway import Gateway
from wakeful.gateway.mcp_server import SchedulingTools
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.tables import Job

HOURLY = {"kind": "interval", "every_ms": 3_600_000}
SCRIPT = "<title>Shop</title><script src=app.js></script>"


@pytest.fixture
async def site():
    async with FakeSite() as site:
        yield site


@pytest.fixture
def settings(site):
    return {"tools": {"allowed_private_hosts": [site.host]}}


async def warnings(app, **fields):
    job = await app.add(
        **{"say": "Look"}
        | ({} if "on" in fields or "schedule" in fields else {"every": 60})
        | fields
    )
    return " ".join((await app.scheduler.view_saved(Change(job, "created")))["warnings"])


@pytest.mark.parametrize(
    ("page", "selector", "warning"),
    [
        (f"{SCRIPT}<div id=app></div>", None, "no text now. It may need JavaScript"),
        (f"{SCRIPT}<p>Please enable JavaScript.</p>", None, "only a placeholder"),
        (f"{SCRIPT}<div id=app></div>", "#app", "That part of its page has no text"),
        ("<p>49 €</p>", ".price", "matches the selector '.price'."),
        ("<p>49 €</p>", "p[", "not a valid CSS selector"),
        (None, None, "answered 404"),
        (f"{SCRIPT}<p>49 €</p>", "p", ""),
        (f"{SCRIPT}<p>49 €</p>", None, ""),
    ],
)
async def test_a_page_is_tried(app, site, page, selector, warning):
    url = site.put(page) if page else site.url
    found = await warnings(app, check={"url": url, "selector": selector})
    assert (warning in found, bool(found)) == (True, bool(warning)), found


async def test_a_private_host_is_named_with_its_fix_and_is_not_visited(app, site):
    await app.configure(tools={"allowed_private_hosts": []})
    found = await warnings(app, check={"url": site.put("1")}, deliver=[f"webhook:{site.url}/in"])
    assert (found.count(f'adds "{site.host}" to allowed_private_hosts'), site.visits) == (2, [])


async def test_a_site_that_never_answers_is_given_up(app, monkeypatch):
    monkeypatch.setattr(trials, "TRIAL_SECS", 0.05)
    silent = []
    async with await asyncio.start_server(lambda _, to: silent.append(to), "127.0.0.1") as server:
        host = f"127.0.0.1:{server.sockets[0].getsockname()[1]}"
        await app.configure(tools={"allowed_private_hosts": [host]})
        found = await warnings(app, check={"url": f"http://{host}/"})
        for connection in silent:
            connection.close()
    assert "did not answer within" in found


@pytest.mark.parametrize(
    ("event_type", "filters", "warning"),
    [
        ("job.done", {}, "only job.succeeded and job.failed"),
        ("Job.Succeeded.*", {}, "Jobs never send"),
        ("job.failed", {"name": "job"}, "has no “name”"),
        ("job.*", {"job": "bakup"}, "no job “bakup”"),
        ("door..rang", {}, "empty part"),
        ("github.push", {}, "WAKEFUL_GITHUB_SECRET"),
        ("job.failed ", {"job": "JOB", "has_output": True}, ""),
    ],
)
async def test_an_event_that_cannot_come_is_named(app, event_type, filters, warning):
    schedule = {"kind": "event", "event_type": event_type, "filters": filters}
    found = await warnings(app, schedule=schedule)
    assert (warning in found, bool(found)) == (True, bool(warning)), found


async def test_stray_spaces_in_an_event_type_do_not_matter(app):
    await app.add(say="Ding", on=" door. rang ")
    for event_type in ("door.rang", "door.rang "):
        await send(app, event_type)
        await app.settle()
    assert app.texts() == ["Ding", "Ding"]


@pytest.mark.parametrize("settings", [{"model": None}])
async def test_a_task_waits_for_its_model_with_a_warning(app, model):
    job = await app.add(prompt="Sum up", every=60)
    keyless = await app.add("other", prompt="Sum up", every=60, model="anthropic/claude")
    receipt = app.scheduler.receipts.write(Change(job, "created"), app.owner).text
    assert "Warning: It cannot run yet. No model is set up" in receipt
    assert "ANTHROPIC_API_KEY" in app.scheduler.view_job(keyless)["warnings"][0]
    await app.configure(model=model)
    assert app.scheduler.view_job(job)["warnings"] == []


class TestEveryFace:
    WARNING = "Nothing on the page matches"

    @pytest.fixture
    def watch(self, site):
        check = {"url": site.put("<p>49 €</p>"), "selector": ".price"}
        return {"name": "kettle", "say": "Look", "schedule": HOURLY, "check": check}

    async def test_a_chat_tries_once_and_only_with_leave(self, app, model, site, watch):
        model.script(call("CronAdd", **watch), "ok")
        await app.say("watch the kettle", untrusted=True)
        await question(app)
        assert site.visits == []
        await app.press("Allow")
        await app.settle()
        assert self.WARNING in "".join(app.texts())
        model.script(call("CronUpdate", name="kettle", nag="1h"), "ok")
        await app.chat("and keep at me", session="web:main")
        assert (site.visits, (await Job.get()).spec.nag) == (["/page"], "1h")

    async def test_mcp(self, app, watch):
        async with Client(SchedulingTools(app.runtime.store).server()) as client:
            assert self.WARNING in (await client.call_tool("CronAdd", watch)).content[0].text

    async def test_http(self, app, settings, watch):
        await app.configure(**SETTINGS)
        await app.restart()
        await app.serve()
        async with client_for(app.runtime.web.url, BEARER) as api:
            added = (await api.post("/api/jobs", json=watch)).json()
            assert self.WARNING in added["warnings"][0]
            mended = added | {"check": added["check"] | {"selector": "p"}}
            assert (await api.patch("/api/jobs/kettle", json=mended)).json()["warnings"] == []

    async def test_the_command_line_and_python(self, cli, home, settings, watch):  # noqa: F811
        write_home(home, **settings)
        check = ("--check-url", watch["check"]["url"], "--check-selector", ".price")
        added = await cli("cron", "add", "a", "--every", "1h", "--say", "Look", *check)
        assert (added.code, f"Warning: {self.WARNING}" in added.out) == (0, True)
        async with Gateway(home) as gateway:
            assert self.WARNING in (await gateway.automation.add_job(watch))["warnings"][0]

    async def test_a_file_is_told_of_once(self, app, site, watch):
        save(
            app.home / "cron/a.md", "every: 1h", "say: Look", f"check: {json.dumps(watch['check'])}"
        )
        save(app.home / "cron/b.md", "on: job.done", "say: Look")
        for _ in range(2):
            await app.runtime.job_files.reconcile()
            await app.runtime.job_files.try_watches()
        await app.settle()
        never_sent, unmatched = app.texts()
        assert ("Jobs never send" in never_sent, self.WARNING in unmatched) == (True, True)
        assert site.visits == ["/page"]
