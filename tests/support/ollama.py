"""The scripted model behind the addresses at which Ollama lists its models and their context."""

from aiohttp import web

from tests.support.models import FakeModel


class FakeOllama(FakeModel):
    """Like the real one, it tells a model's context only once that model is loaded."""

    def __init__(self, *names, context=4096):
        super().__init__()
        self.names = list(names)
        self.context = context
        self._loaded = set()

    def routes(self, app):
        super().routes(app)
        app.router.add_get("/v1/models", self._list)
        app.router.add_get("/api/ps", self._running)
        app.router.add_post("/api/generate", self._load)

    async def _list(self, _http):
        models = [{"id": name, "object": "model", "owned_by": "library"} for name in self.names]
        return web.json_response({"object": "list", "data": models or None})

    async def _running(self, _http):
        models = [{"name": name, "context_length": self.context} for name in self._loaded]
        return web.json_response({"models": models})

    async def _load(self, http):
        name = (await http.json())["model"]
        found = {name, f"{name}:latest"} & set(self.names)
        if not found:
            return web.json_response({"error": f"model '{name}' not found"}, status=404)
        self._loaded |= found
        return web.json_response({"model": name, "done": True, "done_reason": "load"})
