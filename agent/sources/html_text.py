"""HTML as plain text that keeps its headings, lists, table rows and link targets.

Bytes are read in the charset that they declare. Plain deep nesting is flattened before parsing.
Markup crafted to slip past that count can still cost the parser quadratic time and memory, which
`read_page` puts a limit on.

Page checks store this text and compare with it later, so a change to its form makes each of them
report a change.
"""

import re
from collections import Counter
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import urljoin

from wakeful.core.errors import UserError

if TYPE_CHECKING:
    from selectolax.lexbor import LexborHTMLParser, LexborNode

MAX_NESTING = 200
"""Open elements of one name. Deeper ones lose their tags and keep their text."""
MAX_INDENT = 6
MAX_BASE_URL_CHARS = 2000
MAX_LINK_CHARS = 8192
"""Servers refuse longer addresses, so such a link keeps only its text."""

_NEVER_SHOWN = {"script", "style", "template", "svg", "iframe", "head"}
_CLUTTER = {"nav", "select", "dialog"}
_HEADINGS = {f"h{level}": "#" * level + " " for level in range(1, 7)}
_BLOCKS = {
    *_HEADINGS,
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl"),
    *("dt", "fieldset", "figcaption", "figure", "footer", "form", "header", "hr", "li", "main"),
    *("nav", "ol", "option", "p", "pre", "section", "summary", "table", "tr", "ul"),
}
_NEED_NO_END_TAG = {
    *("a", "area", "br", "col", "dd", "dt", "hr", "img", "input", "li", "link", "meta", "option"),
    *("p", "source", "td", "th", "tr", "track", "wbr"),
}
_TAG = re.compile(
    rb"<!--.*?(?:-->|\Z)|<(script|style)\b.*?(?:</\1|\Z)|<(/?)([a-z][a-z0-9]*+)[^>]*+(?:>|\Z)",
    re.I | re.S,
)


def page_text(html: str | bytes, url: str) -> str:
    """The title and the body, without scripts, styles and navigation."""
    page = _parse(html)
    if base := page.css_first("base[href]"):
        url = _absolute(url, base.attrs.sget("href")) or url
    writer = _Writer(url[:MAX_BASE_URL_CHARS], skip_clutter=True)
    if title := page.css_first("head > title"):
        writer.lines.append("Title: " + " ".join(title.text().split()))
    return writer.write(page.body)


def snippet_text(html: str) -> str:
    return _Writer().write(_parse(html).body)


def selected_text(html: str | bytes, selector: str) -> str:
    """The text of each match. Link targets are left out, as they often change with every visit."""
    from selectolax.lexbor import SelectolaxError

    try:
        matches = _parse(html).css(selector)
    except SelectolaxError:
        raise UserError(f"{selector!r} is not a valid CSS selector.") from None
    if not matches:
        raise UserError(f"Nothing on the page matches the selector {selector!r}.")
    writer = _Writer()
    for match in matches:
        if match.mem_id not in writer.visited:
            writer.walk(match)
    return "\n".join(writer.lines)


def _parse(html: str | bytes) -> "LexborHTMLParser":
    from selectolax.lexbor import LexborHTMLParser

    depth: Counter[str] = Counter()

    # The standard's parsing algorithm takes time in the square of the depth.
    def drop_if_too_deep(tag: re.Match[bytes]) -> bytes:
        name = (tag[3] or b"").decode().lower()
        if not name or name in _NEED_NO_END_TAG:
            return tag[0]
        level = depth[name] if tag[2] else depth[name] + 1
        depth[name] = max(level - 1, 0) if tag[2] else level
        return tag[0] if level <= MAX_NESTING else b" "

    markup = html.encode(errors="replace") if isinstance(html, str) else html
    return LexborHTMLParser(_TAG.sub(drop_if_too_deep, markup), encoding=isinstance(html, bytes))


def _absolute(base: str, link: str) -> str | None:
    with suppress(ValueError):
        target = urljoin(base, link.strip())
        if target.startswith(("http://", "https://", "mailto:")) and not link.startswith("#"):
            return target
    return None


class _Writer:
    def __init__(self, base_url: str | None = None, *, skip_clutter: bool = False) -> None:
        self.lines: list[str] = []
        self.visited: set[int] = set()
        self._base_url = base_url
        self._skip_clutter = skip_clutter
        self._pieces: list[str] = []
        self._prefix = ""
        self._lists: list[int | None] = []
        """For each open list its last number, or None if it has bullets."""
        self._open: Counter[str] = Counter()
        self._texts_written = 0
        self._texts_before_link = 0

    def write(self, root: "LexborNode | None") -> str:
        if root is not None:
            self.walk(root)
        return "\n".join(self.lines)

    def walk(self, root: "LexborNode") -> None:
        stack = [(root, True)]
        while stack:
            node, entering = stack.pop()
            if not entering:
                self._leave(node, node.tag or "")
            elif node.is_text_node:
                self._add_text(node.text_content or "")
            elif node.is_element_node and (node is root or self._is_shown(node)):
                self.visited.add(node.mem_id)
                self._enter(node, node.tag or "")
                stack.append((node, False))
                stack += [(child, True) for child in reversed(list(node.iter(include_text=True)))]
        self._end_line()

    def _is_shown(self, node: "LexborNode") -> bool:
        if self._skip_clutter and (node.tag in _CLUTTER or node.attrs.get("role") == "navigation"):
            return False
        return node.tag not in _NEVER_SHOWN

    def _add_text(self, text: str) -> None:
        self._pieces.append(text)
        self._texts_written += bool(text.strip())

    def _enter(self, node: "LexborNode", tag: str) -> None:
        self._break_at(tag)
        self._open[tag] += 1
        if tag in ("ul", "ol"):
            self._lists.append(0 if tag == "ol" else None)
        elif tag == "li" and self._lists:
            self._prefix = self._next_marker()
        elif tag in _HEADINGS and self._base_url is not None:
            self._prefix = _HEADINGS[tag]
        elif tag == "a":
            self._texts_before_link = self._texts_written
        elif tag == "img" and self._open["a"]:
            self._add_text(f" {node.attrs.sget('alt')} ")

    def _leave(self, node: "LexborNode", tag: str) -> None:
        if tag == "a" and self._base_url and self._texts_written > self._texts_before_link:
            link = node.attrs.sget("href")
            if 0 < len(link) <= MAX_LINK_CHARS and (target := _absolute(self._base_url, link)):
                self._pieces.append(f" <{target}>")
        elif tag in ("td", "th") and self._open["tr"]:
            self._pieces.append(" | ")
        self._break_at(tag)
        self._open[tag] -= 1
        if tag in ("ul", "ol"):
            self._lists.pop()
        elif tag == "li" or tag in _HEADINGS:
            self._prefix = ""

    def _next_marker(self) -> str:
        indent = "  " * min(len(self._lists) - 1, MAX_INDENT)
        if (number := self._lists[-1]) is None:
            return f"{indent}- "
        self._lists[-1] = number + 1
        return f"{indent}{number + 1}. "

    def _break_at(self, tag: str) -> None:
        if tag in ("div", "p") and (self._open["td"] or self._open["th"]):
            self._pieces.append(" ")
        elif tag in _BLOCKS:
            self._end_line()

    def _end_line(self) -> None:
        text = "".join(self._pieces)
        self._pieces.clear()
        line = text.rstrip() if self._open["pre"] else " ".join(text.split())
        if self._open["tr"]:
            line = line.rstrip("| ")
        if line:
            self.lines.append(self._prefix + line)
            self._prefix = ""
