import tomllib

import pytest

from tests.support.homes import write_home
from tests.support.models import fail
from tests.support.ollama import FakeOllama
from tests.support.postgres import free_port
from wakeful.gateway.cli import init

PROVEN = "called a tool and took its result."


@pytest.fixture
async def ollama():
    async with FakeOllama("chatty:latest", "able:3b") as fake:
        obliging = fake.respond
        fake.respond = lambda request: "Hi!" if "chatty" in request.model else obliging
        yield fake


@pytest.fixture
def answer(cli, home, monkeypatch):
    """Run `init` with these answers after the token's, and give its output and the settings."""

    async def answer(*answers, **settings):
        write_home(home, **settings)
        left = ["", *answers]
        monkeypatch.setattr(init, "is_interactive", lambda: True)
        monkeypatch.setattr(init, "ask", lambda *_, **__: left.pop(0))
        outcome = await cli("init")
        assert (outcome.code, left) == (0, [])
        return outcome.out + outcome.err, tomllib.loads((home / "agent.toml").read_text())

    return answer


async def test_the_models_at_an_address_are_listed_and_only_one_that_works_is_saved(answer, ollama):
    nobody = f"127.0.0.1:{free_port()}"
    shown, saved = await answer(nobody, f"127.0.0.1:{ollama.port}", "9", "chatty", "2")
    assert f"No model server answers at http://{nobody}/v1" in shown
    assert "1. chatty:latest\n  2. able:3b" in shown
    assert "not in the list" in shown
    assert "did not call the tool" in shown
    assert f"local/able:3b {PROVEN} Its context is 4,096 tokens" in shown
    assert saved["model"] == {"name": "local/able:3b"}
    assert saved["providers"] == {"local": {"base_url": f"{ollama.url}/v1"}}


async def test_ollama_is_found_by_its_name(answer, ollama):
    providers = {"ollama": {"base_url": f"{ollama.url}/v1"}}
    ollama.names = []
    assert "ollama pull" in (await answer("ollama", "", providers=providers))[0]
    ollama.names = ["able:3b"]
    _, saved = await answer("Ollama", providers=providers)
    assert saved["model"] == {"name": "ollama/able:3b"}


async def test_a_new_address_never_gets_another_servers_key(answer, ollama):
    other = {"base_url": f"http://127.0.0.1:{free_port()}/v1", "api_key_env": "LOCAL_KEY"}
    _, saved = await answer(ollama.url, "2", providers={"local": other}, env={"LOCAL_KEY": "mine"})
    assert (saved["providers"]["local"], saved["model"]["name"]) == (other, "local2/able:3b")
    assert {request.key for request in ollama.requests}.isdisjoint({"mine"})


@pytest.mark.parametrize(
    ("provider", "key", "is_asked"),
    [
        ("gemini", "AIzaMadeUpKey", False),
        ("groq", "gsk_MadeUpKey", False),
        ("xai", "xai-MadeUpKey", False),
        ("deepseek", "sk-0123456789abcdef", True),
        ("moonshot", "sk-MadeUpKey", True),
        ("mistral", "MadeUpKey", True),
    ],
)
async def test_a_pasted_key_is_proven_with_its_provider(
    answer, home, model, provider, key, is_asked
):
    model.key = key
    shown, _ = await answer(
        f'My key: "{key}" ',
        *([provider.title()] if is_asked else []),
        providers={provider: {"base_url": model.base_url("openai")}},
    )
    assert PROVEN in shown
    assert model.requests[-1].after_tool
    assert (home / ".env").read_text() == f"{provider.upper()}_API_KEY='{key}'\n"


async def test_fallbacks_are_proven_too(answer, model):
    obliging = model.respond
    model.respond = lambda request: fail(404) if request.model == "gone" else obliging
    shown, _ = await answer(model=model, model_={"fallbacks": ["fake/gone", "fake/spare"]})
    assert f"fake/model {PROVEN}" in shown
    assert f"fake/spare {PROVEN}" in shown
    assert "fake/gone does not work" in shown
    assert "Check the model's name" in shown
