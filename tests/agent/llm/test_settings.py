"""Choosing a model and its key."""

import gc
import subprocess
import sys
import tomllib
from importlib import import_module

import pytest

from tests.agent.llm.conftest import KEY, ask
from wakeful.agent.llm import loading
from wakeful.agent.llm.loading import load_in_thread
from wakeful.agent.llm.settings import (
    ModelSettings,
    ProviderSettings,
    check_model_name,
    key_variables,
)
from wakeful.core.errors import PermanentError, UserError


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("antropic/claude", "Did you mean 'anthropic'"),
        ("locl/llama", "Did you mean 'local'"),
        ("gpt-5", "provider/model"),
        ("local/llama", "needs a base_url"),
    ],
)
def test_a_bad_model_name_gets_the_fix(name, words):
    with pytest.raises(UserError, match=words):
        check_model_name(name, {"local": ProviderSettings()})


@pytest.mark.parametrize(
    ("shape", "table", "words"),
    [
        (ModelSettings, {"fallbacks": ["haiku"]}, "fallbacks.0: 'haiku' is not written as"),
        (ModelSettings, {"max_turns": 0}, "max_turns"),
        (ProviderSettings, {"base_url": "localhost:8080"}, "full address"),
        (ProviderSettings, {"base_url": "http://localhost:80a"}, "base_url"),
        (ProviderSettings, {"api_key_env": KEY}, "put the key in .env"),
    ],
)
def test_a_bad_table_is_refused(shape, table, words):
    with pytest.raises(UserError, match=words) as caught:
        shape.parse(table)
    assert KEY not in str(caught.value)


def test_every_key_variable_is_known_for_masking():
    assert key_variables({"own": ProviderSettings(api_key_env="OWN")}) >= {"OWN", "GEMINI_API_KEY"}


async def test_without_a_name_a_key_picks_the_model(models, setup):
    setup.change(name=None)
    assert models.default_name is None
    await models.warm_up()
    with pytest.raises(PermanentError, match="No model"):
        await models.complete(ask())
    setup.env |= {"ANTHROPIC_API_KEY": "", "GEMINI_API_KEY": KEY}
    assert models.default_name.startswith("gemini/")


@pytest.mark.parametrize(
    ("key", "words"),
    [("", "Set FAKE_API_KEY in .env"), ("sk-…", "character"), ("sk-wrong", "refused the key")],
)
async def test_a_corrected_key_works_at_the_next_call(models, setup, key, words):
    setup.env["FAKE_API_KEY"] = key
    with pytest.raises(PermanentError, match=words):
        await models.complete(ask())
    setup.env["FAKE_API_KEY"] = f"{KEY}\n"
    assert (await models.complete(ask())).message.text == "ok"


async def test_a_keyless_server_gets_nobody_elses_key(models, fake, setup, api, monkeypatch):
    fake.key = None
    setup.providers["fake"] = ProviderSettings(api=api, base_url=fake.base_url(api))
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
        setup.env[name] = KEY
    monkeypatch.setenv(
        f"{api.partition('-')[0].upper()}_CUSTOM_HEADERS", f"Authorization: Bearer {KEY}"
    )
    await models.complete(ask())
    assert fake.requests[0].key == "unused"


async def test_the_fakes_own_settings_reach_it(models, fake, setup, api):
    tables = tomllib.loads(fake.settings_toml(api, max_turns=3))
    setup.model = ModelSettings.parse(tables["model"])
    setup.providers = {"fake": ProviderSettings.parse(tables["providers"]["fake"])}
    await models.complete(ask())
    assert (fake.requests[0].api, setup.model.max_turns) == (api, 3)


async def test_loading_pauses_only_our_own_collector_and_always_starts_it_again(monkeypatch):
    monkeypatch.setattr(loading, "_manages_collector", False)
    assert await load_in_thread(gc.isenabled)
    loading.manage_collector()
    assert not await load_in_thread(gc.isenabled)
    with pytest.raises(ImportError):
        await load_in_thread(lambda: import_module("no_such_library"))
    assert gc.isenabled()


def test_no_library_is_loaded_without_a_model_and_then_only_the_sdk_in_use():
    program = """
import asyncio, sys
from wakeful.agent.llm.models import Clock, Models, ModelSettings
loaded = lambda: print(sorted({"openai", "anthropic", "pydantic_ai"} & sys.modules.keys()))
asyncio.run(Models(ModelSettings, dict, dict, Clock()).warm_up())
loaded()
asyncio.run(Models(lambda: ModelSettings(name="ollama/any"), dict, dict, Clock()).warm_up())
loaded()
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.splitlines() == ["[]", "['openai', 'pydantic_ai']"]
