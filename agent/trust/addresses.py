"""Finds the hosts that a text names, and the addresses that stand in it whole."""

import html
import re
from collections.abc import Iterator
from urllib.parse import quote, unquote, urljoin, urlsplit

from wakeful.agent.trust.marks import without_outside_text
from wakeful.scheduler.runs.request import RunRequest

_USUAL_PORTS = {"http": 80, "https": 443}
_LONGEST_HOST = 260
_ADDRESS = re.compile(r"""https?://[^\s<>"`\\]{1,4000}""", re.IGNORECASE)
_ADDRESS_PART = re.compile(r"""[^\s<>"'`()\[\]\\]+""")
_AUTHORITY = re.compile(r"(?i)https?://(?:[^\s/@]{1,500}@)?(?:\[[\da-f:]+\]|[\w.-]+)(?::\d+)?")
_BARE_HOST = re.compile(
    r"(?<![\w@./:=-])(?:[\w-]++\.){1,10}(?P<end>[^\W\d_]{2,24}+)(?::\d{1,5})?(?![\w@-])"
)
_JSON_ESCAPE = re.compile(r"\\(?:/|u(00[0-9a-fA-F]{2}))")
_FILE_ENDINGS = frozenset(("md", "sh", "py", "rs", "pl", "ps", "zip", "mov", "java"))
"""They are top-level domains too, and whoever writes notes.md names no host."""
_TRAILING = ".,;:!?)]}'*_”’»。，"
_MOST_TRAILING = 8


def host_of(address: str) -> str | None:
    """With its port, if that is unusual, and without `www.`."""
    try:
        parts = urlsplit(address.strip())
        name, port = parts.hostname, parts.port
    except ValueError:
        return None
    if not name or parts.scheme not in _USUAL_PORTS or len(name) > _LONGEST_HOST:
        return None
    name = name.rstrip(".").removeprefix("www.")
    return name if port in (None, _USUAL_PORTS[parts.scheme]) else f"{name}:{port}"


def hosts_in(text: str) -> set[str]:
    """Those of the writer's own words, with or without `https://`."""
    text = without_outside_text(text)
    bare = (one[0] for one in _BARE_HOST.finditer(text) if one["end"].lower() not in _FILE_ENDINGS)
    addresses = [*_AUTHORITY.findall(text), *(f"https://{name}" for name in bare)]
    return set(filter(None, map(host_of, addresses)))


def hosts_named_by(request: RunRequest) -> set[str]:
    """A model wrote the prompt of a wake-up or a task, so these inherit their hosts instead."""
    if request.named_hosts is not None:
        return set(request.named_hosts)
    check = request.action.check
    return hosts_in(f"{request.action.body}\n{(check and check.url) or ''}")


def stands_in(address: str, text: str, page: str | None = None) -> bool:
    """If the text is that of a `page`, a link relative to it counts too.

    The spelling has to match, since a choice between spellings could carry a message.
    """
    wanted = _as_sent(address)
    text = _unescaped(text)
    if any(wanted == _as_sent(one) for found in _ADDRESS.findall(text) for one in _readings(found)):
        return True
    if page is None or host_of(page) != host_of(address):
        return False
    parts = (one for one in set(_ADDRESS_PART.findall(text)) if re.search(r"[/.?]\w", one))
    links = (one for one in parts if wanted.endswith(_as_sent(one).lstrip("./")))
    return any(wanted == _as_sent(urljoin(page, link)) for link in links)


def is_spelled_in(address: str, text: str) -> bool:
    """In any spelling that a tool or a host could turn into this one, and also inside another."""
    wanted, plain = _plain(address).rstrip(_TRAILING), _plain(text)
    set_free = re.sub(r"(?=https?://)", " ", plain)
    return stands_in(address, text) or stands_in(wanted, f"{plain}\n{set_free}")


def addresses_in(text: str) -> set[str]:
    return {found.rstrip(_TRAILING) for found in _ADDRESS.findall(_unescaped(text))}


def _unescaped(text: str) -> str:
    """As JSON may have it."""
    return _JSON_ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else "/", text)


def _plain(text: str) -> str:
    return unquote(_unescaped(text)).lower()


def _readings(found: str) -> Iterator[str]:
    """Punctuation after an address may be its own, or that of the sentence or the Markdown."""
    for address in {found, *found.split("](")[:2], html.unescape(found)}:
        trailing = len(address) - len(address.rstrip(_TRAILING))
        for cut in range(min(trailing, _MOST_TRAILING) + 1):
            yield address[: len(address) - cut]


def _as_sent(address: str) -> str:
    whole = address.strip().partition("#")[0].removesuffix("/")
    return whole if whole.isascii() else quote(whole, safe="%/:?&=@+,;!$'()*[]", errors="replace")
