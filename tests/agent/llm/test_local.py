"""What a self-hosted server is asked about its models."""

import asyncio

import pytest
from aiohttp import web

from tests.support.models import hang
from tests.support.ollama import FakeOllama
from tests.support.server import LoopbackServer
from tests.support.waiting import loop_turns
from wakeful.agent.llm import clients
from wakeful.agent.llm.settings import ProviderSettings

pytestmark = pytest.mark.parametrize("api", ["openai"])


class OnePage(LoopbackServer):
    def __init__(self, path, body):
        super().__init__()
        self._path, self._body = path, body
        self.asked = 0

    def routes(self, app):
        app.router.add_get(self._path, self._answer)

    async def _answer(self, http):
        self.asked += 1
        return web.json_response(self._body, status=200 if "X-Pass" in http.headers else 401)


@pytest.mark.parametrize(
    ("path", "body", "tokens"),
    [
        ("/props", {"default_generation_settings": {"n_ctx": 2048}}, 2048),
        ("/api/v0/models", {"data": [{"id": "main", "loaded_context_length": 2048}]}, 2048),
        ("/v1/models", {"data": [{"id": "main", "max_model_len": 2048}]}, 2048),
        ("/v1/models", {"data": [{"id": "other", "max_model_len": 2048}, 7]}, None),
    ],
    ids=["llama.cpp", "LM Studio", "vLLM", "not said"],
)
async def test_a_server_tells_its_context(models, setup, path, body, tokens):
    async with OnePage(path, body) as server:
        table = ProviderSettings(base_url=f"{server.url}/v1", headers={"X-Pass": "1"})
        setup.providers["fake"] = table
        assert await asyncio.gather(*(models.context_tokens() for _ in range(3))) == [tokens] * 3
        assert server.asked == 1


async def test_ollamas_context_is_asked_again_after_a_while(models, setup, clock):
    async with FakeOllama("main:latest") as ollama:
        setup.providers["fake"] = ProviderSettings(base_url=ollama.base_url("openai"))
        assert await models.context_tokens() == 4096
        ollama.context = 8192
        assert await models.context_tokens() == 4096
        clock.advance(300)
        assert await models.context_tokens() == 8192


async def test_a_local_model_gets_longer_to_read_its_prompt(models, setup, clock, monkeypatch):
    monkeypatch.setattr(clients, "SILENCE_SECS", 1e-9)
    async with FakeOllama("main") as ollama:
        setup.providers["fake"] = ProviderSettings(base_url=ollama.base_url("openai"))
        ollama.script(reading := hang())
        check = asyncio.create_task(models.verify())
        await ollama.wait_for_requests()
        clock.advance(200)
        await loop_turns(5)
        reading.release()
        assert await check == "fake/main"
