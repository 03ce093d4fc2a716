"""A web site on loopback whose pages a test sets."""

from aiohttp import web

from tests.support.server import LoopbackServer


class FakeSite(LoopbackServer):
    def __init__(self):
        super().__init__()
        self.pages = {}
        self.visits = []

    @property
    def host(self):
        """Its entry for `allowed_private_hosts`."""
        return f"127.0.0.1:{self.port}"

    def put(self, text, path="/page", content_type="text/html"):
        """Text goes out as UTF-8, which the header says. Bytes go out as they are."""
        self.pages[path] = (text, content_type)
        return self.url + path

    def routes(self, app):
        app.router.add_get("/{path:.*}", self._serve)

    async def _serve(self, request):
        self.visits.append(request.path)
        self.notify()
        if request.path not in self.pages:
            raise web.HTTPNotFound
        text, content_type = self.pages[request.path]
        if isinstance(text, bytes):
            return web.Response(body=text, headers={"Content-Type": content_type})
        return web.Response(text=text, content_type=content_type)
