"""Everyday requests against the provider that the developer has configured: `make test-live`.

A model's choices are printed, not judged. What must hold is that every exchange works.
"""

import os
import tomllib

import pytest
from dotenv import dotenv_values

from tests.support.app import App
from wakeful.agent.tables import Entry
from wakeful.core.clock import Clock
from wakeful.core.home import Home
from wakeful.scheduler.tables import Job

pytestmark = [pytest.mark.live, pytest.mark.timeout(900)]

REQUESTS = (
    "Each day at 9 in the morning, remind me to look at my inbox.",
    "Once an hour, review the quality of the code.",
    "Half an hour from now, give me a summary of today's conversation.",
)


@pytest.fixture
async def app(home, database_url, monkeypatch):
    """A temporary home with only the model settings and keys of the developer's own."""
    own = Home.find()
    settings = (
        tomllib.loads(own.settings_file.read_text("utf-8-sig"))
        if own.settings_file.exists()
        else {}
    )
    providers = settings.get("providers", {})
    keys = {provider.get("api_key_env") for provider in providers.values()}
    for name, value in dotenv_values(own.env_file).items():
        if value and name not in os.environ and (name in keys or name.endswith("_API_KEY")):
            monkeypatch.setenv(name, value)
    for name in list(os.environ):
        if name.startswith(("WAKEFUL_", "TELEGRAM_")) and name not in keys:
            monkeypatch.delenv(name)
    app = await App(
        home,
        database_url,
        Clock(),
        model_=settings.get("model", {}),
        providers=providers,
        tools={"shell": "off"},
    ).open()
    yield app
    await app.close()


async def test_everyday_requests_get_an_answer(app):
    if app.agent.models.default_name is None:
        pytest.skip("no model is configured")
    for text in REQUESTS:
        run = await app.chat(text)
        while run.is_active:  # It is to be tried again in a moment.
            await app.clock.sleep(1)
            await app.settle()
            run = await app.scheduler.runs.load(run.id)
        entries = await Entry.filter(run_id=run.id).order_by("id")
        print(
            *(f"{one.role}: {one.text} {one.details.tool_calls or ''}" for one in entries),
            sep="\n",
        )
        assert run.status == "succeeded" or "max_turns" in run.reason, run.reason
        assert run.usage.tokens > 0
        assert not any("The tool failed" in entry.text for entry in entries)
    assert len(app.texts()) >= len(REQUESTS)
    print("Jobs:", *(job.definition for job in await Job.all()), sep="\n")
