"""What was fetched, as text to read or compare: a page, the items of a feed, or as it is."""

import re
from io import BytesIO
from typing import Any

from wakeful.agent.sources.html_text import page_text, selected_text, snippet_text
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched

MAX_FEED_ITEMS = 50
MAX_SUMMARY_CHARS = 500

_HTML_TYPES = ("text/html", "application/xhtml+xml")
# Feeds come under every content type, so the root element decides.
_FEED_ROOT = re.compile(
    r"(?>(?:\s+|<\?[^>]*>|<!--.*?(?:-->|\Z)|<![^<>]*>?|\]>){0,1000})(<(?:rss|feed|rdf:RDF)\b)", re.S
)


def readable(fetched: Fetched, selector: str | None = None) -> str:
    """A large page takes a second or so: from the event loop, call `read_page`."""
    if selector is not None:
        return selected_text(fetched.text, selector)
    if root := _FEED_ROOT.match(fetched.text):
        # Leaving out the prolog leaves out any entity definitions, which can expand without bound.
        return _feed_text(fetched.text[root.start(1) :], fetched.url)
    if fetched.content_type in _HTML_TYPES:
        return page_text(fetched.text, fetched.url)
    return fetched.text


def _feed_text(xml: str, url: str) -> str:
    from feedparser.api import parse

    try:
        # A stream, because feedparser takes a string or bytes for a URL or a path to open.
        feed = parse(  # type: ignore[no-untyped-call]
            BytesIO(b'<?xml version="1.0" encoding="utf-8"?>' + xml.encode()),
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
