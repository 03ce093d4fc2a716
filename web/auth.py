"""Who gets in: the checks on every request, the page, and signing in and out."""

import asyncio
import ipaddress
import re
from pathlib import Path
from urllib.parse import urlsplit

from fastapi import Request, Response
from fastapi.responses import FileResponse, RedirectResponse
from pydantic import BaseModel
from starlette.requests import HTTPConnection
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from wakeful.core.db.backend import StorageError
from wakeful.web.credentials import LIFETIMES, Credentials
from wakeful.web.errors import UnauthorizedError, refusal
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services
from wakeful.web.settings import TOKEN_VARIABLE

_OPEN_PATHS = re.compile(r"/(|healthz|sign-in|sign-out|openapi\.json|static/.*)")
_HOST = re.compile(r"(?:\[(?P<address>[0-9a-f:.]+)\]|(?P<name>[\w.-]+))(?::[0-9]{1,5})?")
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
]

STATIC = Path(__file__).with_name("static")

router = json_router("page")


def cookie_name(connection: HTTPConnection) -> str:
    """Browsers share cookies between ports, and each home has its own port."""
    _, port = connection.scope["server"]
    return f"wakeful_{port}"


async def is_signed_in(connection: HTTPConnection, credentials: Credentials) -> bool:
    scheme, _, token = connection.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer" and credentials.is_token(token):
        return True
    return await credentials.is_valid("cookie", _cookie(connection))


def _cookie(connection: HTTPConnection) -> str:
    return connection.cookies.get(cookie_name(connection), "")


class Guard:
    def __init__(self, app: ASGIApp, services: Services) -> None:
        self._app = app
        self._credentials = services.credentials
        self._proxies = services.settings.allowed_hosts
        named = (host.partition(":")[0] for host in self._proxies)
        self._names = {"localhost", services.settings.host.lower(), *named}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def send_with_headers(message: Message) -> None:
            nonlocal answered
            if message["type"] == "http.response.start":
                answered = True
                caching = b"no-cache" if scope["path"].startswith("/static/") else b"no-store"
                message["headers"] = [*message["headers"], *_HEADERS, (b"cache-control", caching)]
            await send(message)

        refused = await self._check(HTTPConnection(scope))
        if refused and scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        try:
            await (refused or self._app)(scope, receive, send_with_headers)
        except asyncio.CancelledError:
            # The request's task ends here. uvicorn would log a traceback and answer 500.
            if scope["type"] == "http" and not answered:
                await refusal(503, "Wakeful is stopping.")(scope, receive, send_with_headers)

    async def _check(self, connection: HTTPConnection) -> Response | None:
        path, headers = connection.scope["path"], connection.headers
        if path.startswith("/hooks/"):  # They come through a proxy, and carry their own proof.
            return None
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if not self._is_our_host(host):
            fix = "If it is this server's name, add it to [web] allowed_hosts in agent.toml."
            return refusal(403, f"The host {host[:100]!r} is not allowed. {fix}")
        if origin is not None and _site_of(origin) not in (host, *self._proxies):
            return refusal(403, "Requests from other sites are not allowed.")
        try:
            if _OPEN_PATHS.fullmatch(path) or await is_signed_in(connection, self._credentials):
                return None
        except StorageError:
            return refusal(503, "The database is unavailable, so no sign-in can be checked.")
        return refusal(401, f"Send “Authorization: Bearer” with {TOKEN_VARIABLE} from .env.")

    def _is_our_host(self, host: str) -> bool:
        """Another site can point a name of its own at this machine, but not an address."""
        if not (match := _HOST.fullmatch(host)):
            return False
        return match["name"] in self._names or _is_address(match["address"] or match["name"])


def _site_of(origin: str) -> str | None:
    try:
        return urlsplit(origin).netloc.lower()
    except ValueError:
        return None


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return False
    return True


class SignIn(BaseModel):
    token: str


@router.api_route("/", methods=["GET", "HEAD"])
async def page() -> FileResponse:
    return FileResponse(STATIC / "index.html")


@router.get("/sign-in")
async def follow_link(request: Request, web: Web, ticket: str = "") -> Response:
    if not await web.credentials.is_valid("link", ticket):
        return RedirectResponse("/#/expired", 303)
    return _with_cookie(RedirectResponse("/", 303), request, web)


@router.post("/sign-in")
async def sign_in(form: SignIn, request: Request, web: Web) -> Response:
    if not web.credentials.is_token(form.token):
        raise UnauthorizedError("That is not the token.")
    return _with_cookie(Response(status_code=204), request, web)


@router.post("/sign-out")
async def sign_out(request: Request, web: Web) -> Response:
    await web.credentials.sign_out(_cookie(request))
    response = Response(status_code=204)
    response.delete_cookie(cookie_name(request))
    return response


def _with_cookie(response: Response, request: Request, web: Services) -> Response:
    over_tls = request.url.scheme == "https" or request.headers.get("x-forwarded-proto") == "https"
    response.set_cookie(
        cookie_name(request),
        web.credentials.issue("cookie"),
        max_age=int(LIFETIMES["cookie"].total_seconds()),
        httponly=True,
        samesite="strict",
        secure=over_tls,
    )
    return response
