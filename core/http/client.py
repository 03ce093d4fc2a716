"""Fetches and webhook posts to URLs that a person or a model chose.

Requests go straight to an httpx transport. A client on top would keep cookies and log whole URLs,
and a webhook's URL is a secret.
"""

import asyncio
from base64 import b64encode
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import aclosing, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from wakeful.core.clock import Clock
from wakeful.core.errors import PermanentError, TransientError, UserError
from wakeful.core.http.addresses import (
    Resolver,
    UnresolvedError,
    check_unresolved,
    checked_addresses,
    host_and_port,
    system_resolver,
)
from wakeful.core.http.proxies import proxy_for
from wakeful.core.http.responses import media_type, read_text, require_success

if TYPE_CHECKING:
    import httpx

MAX_REDIRECTS = 10
TOTAL_SECS = 30
CONNECT_SECS = 8
INVALID_URL = "That is not a valid URL. Give one that starts with http:// or https://."

_PORTS = {"http": 80, "https": 443}
_HEADERS = {
    "user-agent": "Mozilla/5.0 (compatible; Wakeful)",
    "accept": "*/*",
    "accept-encoding": "gzip",
}


@dataclass(frozen=True)
class Fetched:
    url: str
    """Where the text came from, after redirects."""
    content_type: str
    """In lower case and without parameters, such as `text/html`."""
    text: str
    truncated: bool = False
    undecoded: bytes | None = None
    """The body, if no header named its charset. A page or a feed may name its own."""


class Network:
    def __init__(
        self,
        allowed_private_hosts: Callable[[], Sequence[str]],
        env: Callable[[], Mapping[str, str]] = dict,
        *,
        transport: "httpx.AsyncBaseTransport | None" = None,
        resolve: Resolver | None = None,
        clock: Clock | None = None,
    ) -> None:
        self._allowed_private_hosts = allowed_private_hosts
        self._env = env
        self._transports: dict[str | None, httpx.AsyncBaseTransport] = (
            {None: transport} if transport else {}
        )
        """By proxy."""
        self._resolve = resolve or system_resolver
        self._clock = clock or Clock()
        self._opening = asyncio.Lock()

    async def get(
        self, url: str, on_redirect: Callable[[str], Awaitable[object]] | None = None
    ) -> Fetched:
        """`on_redirect` is given each further address first, and may raise."""
        target = await _parse_first(url)
        async with self._bounded(target.host):
            for _ in range(MAX_REDIRECTS + 1):
                async with aclosing(await self._send("GET", target, {})) as response:
                    if response.has_redirect_location:
                        target = _parse(response.headers["location"], base=target)
                        if on_redirect:
                            await on_redirect(str(target))
                        continue
                    require_success(response, target.host, self._clock.now())
                    text, body, truncated = await read_text(response, target.host)
                    undecoded = None if response.charset_encoding else body
                    source = str(target.copy_with(userinfo=b""))
                    return Fetched(source, media_type(response), text, truncated, undecoded)
        raise PermanentError(f"{target.host} redirected more than {MAX_REDIRECTS} times.")

    async def post_json(self, url: str, body: object, headers: Mapping[str, str]) -> None:
        """Post once. A redirect is a failure, since the body is meant for this address alone."""
        target = await _parse_first(url)
        async with self._bounded(target.host):
            response = await self._send("POST", target, headers, body)
            await response.aclose()
        require_success(response, target.host, self._clock.now())

    async def check_address(self, url: str) -> None:
        """Raise what a request would raise before it connects. Nothing is sent."""
        await self._route(await _parse_first(url))

    async def close(self) -> None:
        for transport in self._transports.values():
            await transport.aclose()

    async def _open(self, proxy: str | None) -> "httpx.AsyncBaseTransport":
        async with self._opening:
            if proxy not in self._transports:
                self._transports[proxy] = await asyncio.to_thread(_new_transport, proxy)
            return self._transports[proxy]

    @asynccontextmanager
    async def _bounded(self, host: str) -> AsyncIterator[None]:
        import httpx
        from socksio import SOCKSError

        try:
            async with self._clock.timeout(TOTAL_SECS):
                yield
        except TimeoutError:
            raise TransientError(f"{host} did not finish within {TOTAL_SECS} s.") from None
        except (httpx.ProxyError, SOCKSError) as error:
            raise TransientError(f"The proxy did not connect to {host} ({error}).") from None
        except (httpx.TransportError, OSError) as error:
            # Only a connect error's text is sure to quote nothing of the request.
            detail = str(error) if isinstance(error, httpx.ConnectError) else ""
            cause = detail or type(error).__name__
            raise TransientError(f"The connection to {host} failed: {cause}.") from None

    async def _send(
        self, method: str, url: "httpx.URL", headers: Mapping[str, str], body: object = None
    ) -> "httpx.Response":
        import httpx

        proxy, (*others, last) = await self._route(url)
        transport = await self._open(proxy)
        sent = httpx.Headers(_HEADERS)
        if url.userinfo:
            login = b64encode(f"{url.username}:{url.password}".encode())
            sent["authorization"] = f"Basic {login.decode()}"
        sent.update(headers)
        sent["host"] = url.netloc.decode()
        extensions: dict[str, object] = {"timeout": {"connect": CONNECT_SECS}}
        if proxy is None:
            extensions["sni_hostname"] = url.raw_host.decode()

        async def send_to(address: str) -> httpx.Response:
            pinned = url.copy_with(host=address, userinfo=b"")
            request = httpx.Request(method, pinned, headers=sent, json=body, extensions=extensions)
            return await transport.handle_async_request(request)

        for address in others:
            with suppress(httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError):
                return await send_to(address)
        try:
            return await send_to(last)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if proxy is None:
                raise
            raise httpx.ProxyError(str(error) or "no answer") from None

    async def _route(self, url: "httpx.URL") -> tuple[str | None, list[str]]:
        """The proxy, if any, and the hosts to try, once the private-address guard has passed.

        A proxy is given the name only for TLS, where the certificate catches a second look-up that
        answers differently. For plain HTTP it is given the addresses that were checked.
        """
        host, port = url.raw_host.decode(), url.port or _PORTS[url.scheme]
        allowed, env, is_tls = self._allowed_private_hosts(), self._env(), url.scheme == "https"

        def proxy_to(name: str) -> str | None:
            return proxy_for(f"{url.scheme}://{host_and_port(name, port)}", env)

        proxy = proxy_to(host)
        try:
            addresses = await checked_addresses(host, port, allowed, self._resolve)
        except UnresolvedError:
            if proxy is None:
                raise
            check_unresolved(host, port, allowed, is_tls=is_tls)
            return proxy, [host]
        if proxy is None or not any(map(proxy_to, addresses)):
            return None, addresses
        return proxy, [host] if is_tls else addresses


def _new_transport(proxy: str | None) -> "httpx.AsyncBaseTransport":
    import httpx

    # The pool knows a connection by its address, so a kept one could serve another TLS name.
    limits = httpx.Limits(max_connections=None, max_keepalive_connections=0)
    return httpx.AsyncHTTPTransport(limits=limits, proxy=proxy)


async def _parse_first(text: str) -> "httpx.URL":
    """The first use imports httpx, which is too slow for the event loop."""
    return await asyncio.to_thread(_parse, text)


def _parse(text: str, base: "httpx.URL | None" = None) -> "httpx.URL":
    import httpx

    with suppress(httpx.InvalidURL, ValueError):
        url = base.join(text) if base else httpx.URL(text.strip())
        # httpx percent-encodes the characters that no host may have.
        has_host = url.host and "%" not in url.host
        if url.scheme in _PORTS and has_host and (url.port is None or 0 < url.port < 2**16):
            return url
    if base:
        raise PermanentError(f"{base.host} redirected to something that is not an http(s) URL.")
    raise UserError(INVALID_URL)
