"""The private-address guard: which addresses a fetch or a webhook may connect to."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from wakeful.core.errors import NotAllowedError, TransientError

Resolver = Callable[[str, int], Awaitable[Sequence[str]]]
"""Gives the IP addresses of a host and port, or raises `OSError`."""

_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons call most of this block of protocol assignments global.
_IETF_PROTOCOLS = ip_network("192.0.0.0/24")
_PRIVATE_DOMAINS = (".arpa", ".corp", ".home", ".internal", ".lan", ".local", ".localdomain")


class UnresolvedError(TransientError):
    """This machine's DNS has no address for the name."""


async def system_resolver(host: str, port: int) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


async def checked_addresses(
    host: str, port: int, allowed: Sequence[str], resolve: Resolver
) -> list[str]:
    """The host's addresses. Connect to these, since a second look-up may answer differently."""
    try:
        literal = _as_address(host)
        addresses = [literal] if literal else list(await resolve(host, port))
    except (OSError, UnicodeError):
        addresses = []
    if not addresses:
        raise UnresolvedError(f"The name {host} could not be resolved.")
    if not all(_is_public(ip_address(address)) for address in addresses):
        _require_listed(host, port, allowed, "is a private address")
    return addresses


def check_unresolved(host: str, port: int, allowed: Sequence[str], *, is_tls: bool) -> None:
    """May a proxy look up a name that this machine cannot? Raises `NotAllowedError` if not.

    Where it leads cannot be checked, so it must be a public name that a certificate will prove.
    """
    name = host.removesuffix(".")
    if "." not in name or name.endswith(_PRIVATE_DOMAINS):
        _require_listed(host, port, allowed, "is a private name")
    elif not is_tls:
        _require_listed(host, port, allowed, "could not be resolved here, so it needs https://")


def host_and_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _require_listed(host: str, port: int, allowed: Sequence[str], problem: str) -> None:
    entry = host_and_port(host, port)
    if entry.lower() not in map(str.lower, allowed):
        raise NotAllowedError(
            f"{host} {problem}. To allow it, the owner adds "
            f'"{entry}" to allowed_private_hosts under [tools] in agent.toml.'
        )


def _as_address(host: str) -> str | None:
    with suppress(ValueError):
        return str(ip_address(host))
    # The C library also reads spellings such as 2130706433, 0x7f.1 and 127.1.
    with suppress(OSError):
        return socket.inet_ntoa(socket.inet_aton(host.removesuffix(".")))
    return None


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _IETF_PROTOCOLS
    if address in _NAT64:
        return _is_public(IPv4Address(address.packed[-4:]))
    if embedded := address.ipv4_mapped or address.sixtofour:
        return _is_public(embedded)
    return address.is_global and address in _PUBLIC_IPV6
