"""Asks a self-hosted model server what it offers: its models, and their context size."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING, Any

from wakeful.agent.llm.loading import tls_context
from wakeful.agent.llm.settings import Endpoint
from wakeful.core.clock import Clock
from wakeful.core.errors import TransientError

if TYPE_CHECKING:
    import httpx2

CONTEXT_KEPT_SECS = 300
ANSWER_SECS = 5
LOAD_SECS = 180
"""Ollama reads the model from disk before it can say what context it gave it."""


async def list_local_models(base_url: str, key: str | None = None) -> list[str]:
    """The models at an address such as `http://127.0.0.1:11434/v1`, in the server's order.

    Raises `TransientError` if no model server answers there.
    """
    async with _connect(base_url, _authorization(key)) as server:
        listing = await server.get(f"{server.base_url}/models")
    if "data" not in listing:
        raise TransientError(
            f"{base_url} lists no models. Check the address, which usually ends in /v1, "
            "and whether the server needs a key."
        )
    return [str(model["id"]) for model in _rows(listing, "data") if "id" in model]


class LocalContext:
    """One model's context size, asked for now and then, and once for calls that come together."""

    def __init__(self) -> None:
        self._tokens: int | None = None
        self._known_until = 0.0
        self._asking = asyncio.Lock()
        self._times_asked = 0

    async def ask(self, endpoint: Endpoint, model: str, clock: Clock) -> int | None:
        """If the server cannot be reached, its last answer stands."""
        if clock.elapsed() < self._known_until:
            return self._tokens
        times_asked = self._times_asked
        async with self._asking:
            if times_asked == self._times_asked:
                with suppress(TransientError):
                    self._tokens = await _context_in_force(endpoint, model)
                    self._known_until = clock.elapsed() + CONTEXT_KEPT_SECS
                self._times_asked += 1
        return self._tokens


async def _context_in_force(endpoint: Endpoint, model: str) -> int | None:
    """The context that the server gives the model, which is often far below the model's maximum.

    None if the server does not say. Raises `TransientError` if it cannot be reached.
    """
    headers = _authorization(endpoint.key) | {
        name.lower(): value for name, value in endpoint.headers
    }
    async with _connect(endpoint.base_url, headers, endpoint.proxy) as server:
        for ask in (_ask_ollama, _ask_llama_cpp, _ask_lm_studio, _ask_vllm):
            tokens = await ask(server, model)
            if isinstance(tokens, int) and tokens > 0:
                return tokens
    return None


def _authorization(key: str | None) -> dict[str, str]:
    return {"authorization": f"Bearer {key}"} if key else {}


class _Server:
    """Its answers are JSON objects. Anything else, such as a 404, reads as an empty one."""

    def __init__(self, client: "httpx2.AsyncClient", base_url: str) -> None:
        self._client = client
        self.base_url = base_url.rstrip("/")
        self.root = self.base_url.removesuffix("/v1")

    async def get(self, url: str, **query: str) -> dict[str, Any]:
        response = await self._client.get(url, params=query)
        try:
            body = response.json()
        except ValueError:
            return {}
        return body if response.is_success and isinstance(body, dict) else {}

    async def load_in_ollama(self, model: str) -> None:
        """A request without a prompt loads the model with the options that our calls will get."""
        body = {"model": model, "stream": False}
        await self._client.post(f"{self.root}/api/generate", json=body, timeout=LOAD_SECS)


@asynccontextmanager
async def _connect(
    base_url: str, headers: Mapping[str, str], proxy: str | None = None
) -> AsyncIterator[_Server]:
    client = await asyncio.to_thread(_new_client, headers, proxy)
    import httpx2

    try:
        async with client:
            yield _Server(client, base_url)
    except (httpx2.HTTPError, httpx2.InvalidURL):
        raise TransientError(
            f"No model server answers at {base_url}. Check the address, and that it is running."
        ) from None


def _new_client(headers: Mapping[str, str], proxy: str | None) -> "httpx2.AsyncClient":
    import httpx2

    return httpx2.AsyncClient(
        headers=dict(headers),
        timeout=ANSWER_SECS,
        proxy=proxy,
        verify=tls_context(),
        trust_env=False,
    )


async def _ask_ollama(server: _Server, model: str) -> object:
    if "models" not in await server.get(f"{server.root}/api/ps"):
        return None
    await server.load_in_ollama(model)
    names = (model.lower(), f"{model.lower()}:latest")
    for loaded in _rows(await server.get(f"{server.root}/api/ps"), "models"):
        if str(loaded.get("name")).lower() in names:
            return loaded.get("context_length")
    return None


async def _ask_llama_cpp(server: _Server, model: str) -> object:
    """This is one slot's share of `--ctx-size`. Only a server with several models reads `model`."""
    match await server.get(f"{server.root}/props", model=model):
        case {"default_generation_settings": {"n_ctx": tokens}}:
            return tokens
    return None


async def _ask_lm_studio(server: _Server, model: str) -> object:
    listing = await server.get(f"{server.root}/api/v0/models")
    return _entry(listing, model).get("loaded_context_length")


async def _ask_vllm(server: _Server, model: str) -> object:
    return _entry(await server.get(f"{server.base_url}/models"), model).get("max_model_len")


def _entry(listing: Mapping[str, Any], model: str) -> dict[str, Any]:
    return next((row for row in _rows(listing, "data") if row.get("id") == model), {})


def _rows(listing: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    rows = listing.get(key)
    return [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
