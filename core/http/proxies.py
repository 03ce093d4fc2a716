"""Says which proxy a URL goes through, by the variables that curl and most programs read.

Give the answer to httpx as `proxy=`, with `trust_env=False`. By itself httpx does not see .env,
sends loopback to the proxy too, and fails on a bad variable that the URL would never use.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from ipaddress import ip_address, ip_network
from urllib.parse import SplitResult, unquote, urlsplit

from wakeful.core.errors import TransientError

PROXY_VARIABLES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_SCHEMES = ("http", "https", "socks5", "socks5h")
_SOCKS_PORT = 1080


class BadProxyError(TransientError):
    """Nothing is wrong with the request, so it waits for the variable to be put right."""


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    """The proxy's URL, or None to connect directly. Raises `BadProxyError`."""
    target = urlsplit(url)
    if _is_loopback(target.hostname or "") or _is_exempt(target, _value(env, "NO_PROXY")):
        return None
    for name in (f"{target.scheme.upper()}_PROXY", "ALL_PROXY"):
        if value := _value(env, name):
            return _checked(name, value)
    return None


def proxy_variables(env: Mapping[str, str]) -> dict[str, str]:
    """Those that are set, under their upper-case names."""
    return {name: _value(env, name) for name in PROXY_VARIABLES if _value(env, name)}


def proxy_secrets(env: Mapping[str, str]) -> Iterator[str]:
    """Each password, and each whole login, since a short password alone is not masked."""
    for name, value in env.items():
        if name.upper() in PROXY_VARIABLES and "@" in value:
            login = value.strip().split("://", 1)[-1].rpartition("@")[0]
            password = login.partition(":")[2]
            yield from (f"{login}@", password, unquote(password))


def _value(env: Mapping[str, str], name: str) -> str:
    return env.get(name.lower(), "").strip() or env.get(name, "").strip()


def _checked(name: str, value: str) -> str:
    with suppress(ValueError):
        proxy = urlsplit(value if "://" in value else f"http://{value}")
        if proxy.scheme == "socks":  # As GNOME's settings write it.
            proxy = proxy._replace(scheme="socks5")
        is_bare = proxy.path in ("", "/") and not (proxy.query or proxy.fragment)
        is_one_word = value.isprintable() and " " not in value
        if proxy.scheme in _SCHEMES and proxy.hostname and is_bare and is_one_word:
            needs_port = proxy.port is None and proxy.scheme.startswith("socks")
            return f"{proxy.scheme}://{proxy.netloc}" + (f":{_SOCKS_PORT}" if needs_port else "")
    # The value is not quoted, since it may hold a password.
    raise BadProxyError(
        f"{name} is not a proxy's address. Write it as http://host:port or socks5://host:port, "
        "with user:password@ before the host if it needs them, and percent-encode / ? and # there."
    )


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        address = ip_address(host)
        address = getattr(address, "ipv4_mapped", None) or address
        return address.is_loopback or address.is_unspecified
    return f".{host}".removesuffix(".").endswith(".localhost")


def _is_exempt(target: SplitResult, no_proxy: str) -> bool:
    """An entry is `*`, a domain with all below it, an address or a network; a port may follow."""
    host = (target.hostname or "").removesuffix(".")
    port = target.port or (443 if target.scheme == "https" else 80)
    for entry in no_proxy.lower().replace(",", " ").split():
        name = entry.removesuffix(f":{port}").lstrip("*.").strip("[]")
        if entry == "*" or f".{host}".endswith(f".{name}"):
            return True
        with suppress(ValueError):
            if ip_address(host) in ip_network(name, strict=False):
                return True
    return False
