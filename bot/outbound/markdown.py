"""Turns a model's Markdown into text and entities that Telegram accepts, with no word lost.

telegramify-markdown converts. It drops whatever looks like HTML and reads prices as formulas, so
such characters are hidden from it. Where it would still lose something, the source is shown as is.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from itertools import accumulate
from operator import itemgetter

from telegramify_markdown import MessageEntity, RenderConfig, convert, utf16_len

MAX_SOURCE_CHARS = 100_000
"""The converter holds the interpreter's lock, so even in a thread it must not take long."""
MAX_URL_CHARS = 2048
# Indenting nested lists and padding tables make the output grow faster than the input.
MAX_NESTING = 20
MAX_TABLE_GROWTH = 20

# Unicode sets its noncharacters aside for uses like this. Each is one UTF-16 unit, like the
# character that it stands for, so offsets hold when they are swapped back.
_HIDEABLE = "<$|~*_:[]"
_STAND_INS = "".join(chr(0xFDD0 + index) for index in range(len(_HIDEABLE)))
_HIDE = str.maketrans(_HIDEABLE, _STAND_INS)
_REVEAL = str.maketrans(_STAND_INS, _HIDEABLE)
_LITERAL = re.compile(
    r"""
      (?P<escaped>\\.)
    | <(?!https?://[^\s<>]*>)                   # List<String>, but not <https://a.link>
    | \$                                        # $5 and $6
    | \|\|                                      # a || b
    | (?<!~)~(?!~)                              # ~5 min
    | (?<=[A-Za-z0-9)])\*(?=[A-Za-z0-9(])       # 2*3*4
    | (?<=[A-Za-z0-9)])\*\*(?=[0-9])            # x**2
    | (?:\*[ ]){4}\*                            # a cron line, not a rule
    | \b__[a-z]+(?:_[a-z]+)*__\b                # __init__
    | (?<=\]):                                  # [1]: a footnote
    | \[\](?=\()                                # a link with no label
    """,
    re.VERBOSE,
)
_TABLE_ROW = re.compile(r"^ *\|.*", re.MULTILINE)
_TOO_DEEP = re.compile(rf"^(?:[ \t]*(?:>|[-+*][ \t]|\d+[.)][ \t])){{{MAX_NESTING}}}", re.MULTILINE)
# Markup that is spelled with letters or digits: a ticked box, &amp; and a list numbered 1. 1. 1.
_SPELLED_MARKUP = re.compile(r"\[[xX]\]|&#?\w+;|^[ \t>]*1[.)]", re.MULTILINE)
_WEB_URL = re.compile(
    r"https?://(?:[\w-]+\.)+[\w-]+(?::(?:[1-9]\d{0,3}|[1-5]\d{4}))?(?:[/?#]\S*)?", re.IGNORECASE
)
_LANGUAGE = re.compile(r"[\w+#.-]{1,32}")

_Insertion = tuple[int, str]  # a UTF-16 offset, and what to add there

_STYLE = RenderConfig.isolated()
_STYLE.cite_expandable = False
_STYLE.markdown_symbol.unordered_list_item = "•"
for _level in range(1, 5):
    setattr(_STYLE.markdown_symbol, f"heading_level_{_level}", "")


def to_entities(source: str) -> tuple[str, list[MessageEntity]]:
    """The text to show and its entities, in order of offset, outer ones first."""
    if len(source) > MAX_SOURCE_CHARS:
        return source, []
    if any(stand_in in source for stand_in in _STAND_INS) or _would_balloon(source):
        return source, []
    text, entities = convert(_hide_literals(source), latex_escape=False, config=_STYLE)
    for entity in entities:
        entity.url = entity.url and entity.url.translate(_REVEAL)
        if entity.language and not _LANGUAGE.fullmatch(entity.language):
            entity.language = None
    kept, refused_links = _sort_out(entities)
    encoded = text.translate(_REVEAL).encode("utf-16-le")
    text = _insert(_addresses(encoded, refused_links) + _line_breaks(encoded, kept), encoded, kept)
    return (source, []) if _loses_words(source, text, kept) else (text, kept)


def _would_balloon(source: str) -> bool:
    tables = (block for block in re.split(r"\n\s*\n", source) if "|" in block)
    too_wide = sum(map(_padded_size, tables)) > MAX_TABLE_GROWTH * len(source)
    return too_wide or bool(_TOO_DEEP.search(source))


def _padded_size(table: str) -> int:
    rows = table.splitlines()
    widths: Counter[int] = Counter()
    for row in rows:
        for column, cell in enumerate(row.split("|")):
            widths[column] = max(widths[column], len(cell) + 1)
    return len(rows) * widths.total()


def _hide_literals(source: str) -> str:
    hidden = _LITERAL.sub(lambda match: match["escaped"] or match[0].translate(_HIDE), source)
    # A table becomes a block of fixed-width text, in which a link would lose its address.
    return _TABLE_ROW.sub(lambda row: row[0].replace("](", "](".translate(_HIDE)), hidden)


def _sort_out(entities: list[MessageEntity]) -> tuple[list[MessageEntity], list[MessageEntity]]:
    """The entities that Telegram takes, and the links that it does not."""
    kept, refused_links = [], []
    open_until: Counter[str] = Counter()
    for entity in sorted(entities, key=lambda e: (e.offset, -e.length, e.type == "code")):
        # No kind of entity nests in itself, and code would displace a link around it.
        rival = "text_link" if entity.type == "code" else entity.type
        fits = entity.offset >= open_until[rival] and entity.type != "custom_emoji"
        if entity.type == "text_link" and not (fits and _is_web_url(entity.url or "")):
            refused_links.append(entity)
        elif fits:
            kept.append(entity)
            open_until[entity.type] = entity.offset + entity.length
    return kept, refused_links


def _is_web_url(url: str) -> bool:
    return len(url) <= MAX_URL_CHARS and bool(_WEB_URL.fullmatch(url))


def _between(encoded: bytes, start: int, end: int) -> str:
    return encoded[2 * start : 2 * end].decode("utf-16-le", "surrogatepass")


def _addresses(encoded: bytes, links: list[MessageEntity]) -> list[_Insertion]:
    """Each link's address, to follow its label."""
    return [
        (link.offset + link.length, f" ({link.url})")
        for link in links
        if link.url and link.url != _between(encoded, link.offset, link.offset + link.length)
    ]


def _line_breaks(encoded: bytes, entities: list[MessageEntity]) -> list[_Insertion]:
    """The breaks that the converter leaves out around code and quotes inside a list item."""
    blocks = [entity for entity in entities if entity.type in {"pre", "blockquote"}]
    edges = {edge for block in blocks for edge in (block.offset, block.offset + block.length)}
    return [
        (edge, "\n")
        for edge in edges - {0, len(encoded) // 2}
        if not any(map(str.isspace, _between(encoded, edge - 1, edge + 1)))
    ]


def _insert(insertions: list[_Insertion], encoded: bytes, entities: list[MessageEntity]) -> str:
    """The text with these additions. The entities are moved to match."""
    insertions = sorted(insertions, key=itemgetter(0))
    places = [place for place, _ in insertions]
    shifts = [0, *accumulate(utf16_len(addition) for _, addition in insertions)]
    for entity in entities:
        end = entity.offset + entity.length
        entity.offset += shifts[bisect_right(places, entity.offset)]
        entity.length = end + shifts[bisect_left(places, end)] - entity.offset
    pieces, start = [], 0
    for place, addition in [*insertions, (len(encoded) // 2, "")]:
        pieces += [_between(encoded, start, place), addition]
        start = place
    return "".join(pieces)


def _loses_words(source: str, text: str, entities: list[MessageEntity]) -> bool:
    """Whether a letter or digit went missing: a table's surplus cell, a renumbered date."""
    carried = "".join(entity.url or entity.language or "" for entity in entities)
    missing = Counter(_SPELLED_MARKUP.sub("", source)) - Counter(text + carried)
    return any(character.isalnum() for character in missing) or not text.strip()
