"""The program that `read_page` starts: it turns a page or a feed into text, under limits.

It starts once for every page, so it imports little.
"""

import marshal
import re
import sys
from io import BytesIO
from typing import Any, NamedTuple

from wakeful.agent.sources.html_text import page_text, selected_text, snippet_text
from wakeful.agent.sources.isolation import limit_this_process
from wakeful.core.errors import UserError

CPU_SECS = 10
MAX_TEXT_CHARS = 3_000_000
"""A page's text can be far longer than the page, as when each paragraph repeats a long link."""
MAX_FEED_ITEMS = 50
MAX_SUMMARY_CHARS = 500
REFUSED = 3
"""The exit code when the output is an error's text."""

_HTML_TYPES = ("text/html", "application/xhtml+xml")
# Feeds come under every content type, so the root element decides.
_FEED_START = re.compile(
    rb"(?:\xef\xbb\xbf)?(?=\s*+(?P<declaration><\?xml [^>]*+>)?)"
    rb"(?>(?:\s+|<\?[^>]*>|<!--.*?(?:-->|\Z)|<![^<>]*>?|\]>){0,1000})"
    rb"(?P<root><(?:rss|feed|rdf:RDF)\b)",
    re.S,
)


class RawPage(NamedTuple):
    url: str
    content_type: str
    body: bytes
    is_utf8: bool
    """If not, the charset is the one that the document itself declares."""

    @property
    def is_markup(self) -> bool:
        return self.content_type in _HTML_TYPES or bool(_FEED_START.match(self.body))


def markup_text(document: RawPage, selector: str | None = None) -> str:
    """Crafted markup can make this very slow. From the event loop, call `read_page`."""
    html = document.body.decode() if document.is_utf8 else document.body
    if selector is not None:
        return selected_text(html, selector)
    if start := _FEED_START.match(document.body):
        declaration = None if document.is_utf8 else start["declaration"]
        # The rest of the prolog may define entities, which can expand without bound.
        xml = (declaration or b"") + document.body[start.start("root") :]
        return _feed_text(xml, document.url)
    return page_text(html, document.url)


def _feed_text(xml: bytes, url: str) -> str:
    from feedparser.api import parse

    try:
        # A stream, because feedparser takes a string or bytes for a URL or a path to open.
        feed = parse(  # type: ignore[no-untyped-call]
            BytesIO(xml),
            response_headers={"content-location": url, "content-type": "application/xml"},
            sanitize_html=False,
            resolve_relative_uris=False,
        )
    except (ValueError, OverflowError):
        raise UserError("The feed is too damaged to read.") from None
    parts = [f"# {_field(feed.feed, 'title') or 'Feed'}"]
    parts += [_item_text(item) for item in feed.entries[:MAX_FEED_ITEMS]] or ["(no items)"]
    if len(feed.entries) > MAX_FEED_ITEMS:
        parts.append(f"(and {len(feed.entries) - MAX_FEED_ITEMS} more items)")
    return "\n\n".join(parts)


def _item_text(item: Any) -> str:
    summary = _field(item, "summary")
    if len(summary) > MAX_SUMMARY_CHARS:
        summary = summary[:MAX_SUMMARY_CHARS] + "…"
    date = item.get("published") or item.get("updated")
    lines = [f"## {_field(item, 'title') or '(untitled)'}", item.get("link"), date, summary]
    return "\n".join(filter(None, lines))


def _field(element: Any, name: str) -> str:
    text = element.get(name, "")
    is_plain = element.get(f"{name}_detail", {}).get("type") == "text/plain"
    return " ".join((text if is_plain else snippet_text(text)).split())


def _main() -> int:
    limit_this_process(cpu_secs=CPU_SECS)
    fields, selector = marshal.loads(sys.stdin.buffer.read())
    try:
        text, exit_code = markup_text(RawPage(*fields), selector), 0
    except UserError as error:
        text, exit_code = str(error), REFUSED
    if len(text) > MAX_TEXT_CHARS:
        text = f"{text[:MAX_TEXT_CHARS]}\n[The page goes on; only its start was read.]"
    sys.stdout.buffer.write(text.encode(errors="replace"))
    return exit_code


if __name__ == "__main__":
    sys.exit(_main())
