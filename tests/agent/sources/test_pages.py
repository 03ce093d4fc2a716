import time

import pytest

from wakeful.agent.sources.pages import read_page
from wakeful.agent.sources.readable import MAX_FEED_ITEMS, readable
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched

SHOP = """<!doctype html><title>Tea &amp; more</title><style>p {color: red}</style>
<nav><a href="/">Home</a></nav><div role=navigation>Menu</div><script>track("<div>")</script>
<h1>Green   tea</h1><!-- note --><p>From <b>Uji</b>, see <a href="../farm?id=1">the farm</a>.
<a href="javascript:buy()">Buy</a><a href="/empty"></a>
<ol><li><p>Boil</p><ul><li>to 70°</ul><li>Pour</ol>
<table><tr><th>Size<th>Price<tr><td><p>50 g</p><td class=price>€<span>9</span>.50</table>
<pre>a
  b</pre>"""


def read(text, selector=None, kind="text/html"):
    return readable(Fetched("https://shop.example/tea/green", kind, text), selector)


def test_a_page_keeps_its_structure_and_loses_its_clutter():
    assert read(SHOP).splitlines() == [
        "Title: Tea & more",
        "# Green tea",
        "From Uji, see the farm <https://shop.example/farm?id=1>. Buy",
        "1. Boil",
        "  - to 70°",
        "2. Pour",
        "Size | Price",
        "50 g | €9.50",
        "a",
        "  b",
    ]


def test_links_follow_the_base_element_and_a_broken_one_keeps_its_text():
    page = '<base href="/docs/"><a href=a>A</a> <a href="http://[">B</a> <a href>C</a>'
    assert read(page) == "A <https://shop.example/docs/a> B C"


@pytest.mark.parametrize(
    ("selector", "text"),
    [(".price", "€9.50"), ("th", "Size\nPrice"), ("nav, nav a", "Home"), ("h1", "Green tea")],
)
def test_a_selector_gives_the_text_of_each_match_once(selector, text):
    assert read(SHOP, selector) == text


@pytest.mark.parametrize(
    ("selector", "cause"), [(".gone", "Nothing"), ("p[", "not a valid"), ("", "not a valid")]
)
def test_a_selector_that_finds_nothing_says_why(selector, cause):
    with pytest.raises(UserError, match=cause):
        read(SHOP, selector)


@pytest.mark.parametrize("kind", ["application/json", "text/plain", "application/xml"])
@pytest.mark.parametrize("text", ['{"a":  "<b>1</b>"}', "<prices>\n 1</prices>", ""])
def test_other_text_is_left_as_it_is(kind, text):
    assert read(text, kind=kind) == text


@pytest.mark.parametrize("kind", ["application/rss+xml", "text/html"])
def test_an_rss_feed_becomes_its_items(kind):
    feed = """<?xml version="1.0" encoding="ISO-8859-1"?><!-- a > b -->
    <rss version="2.0"><channel><title>Caffè</title><item><title>Open</title><link>/open</link>
    <pubDate>Fri, 08 Jan 2027 10:00:00 GMT</pubDate>
    <description><![CDATA[<p>From <b>nine</b></p><script>x()</script>]]></description>
    </item></channel></rss>"""
    assert read(feed, kind=kind) == (
        "# Caffè\n\n## Open\nhttps://shop.example/open\nFri, 08 Jan 2027 10:00:00 GMT\nFrom nine"
    )


def test_a_long_atom_feed_that_was_cut_gives_its_first_items():
    entry = "<entry><title>Vec&lt;T&gt;</title><updated>2027-01-08</updated></entry>"
    text = read('<feed xmlns="http://www.w3.org/2005/Atom">' + entry * (MAX_FEED_ITEMS + 3))
    assert text.count("## Vec<T>\n2027-01-08") == MAX_FEED_ITEMS
    assert text.endswith("(and 3 more items)")


def test_entities_defined_by_a_feed_are_not_expanded():
    prolog = f'<?xml version="1.0"?>\n<!DOCTYPE rss [\n<!ENTITY a "{"x" * 1000}">\n]>\n'
    text = read(f"{prolog}<rss><channel><item><title>{'&a;' * 100}</title></item></channel></rss>")
    assert "## " in text
    assert "xxx" not in text


@pytest.mark.parametrize("opening", ["<div>", "<ul><li>", "<table><tr><td>", "<b id={}>"])
def test_deep_nesting_is_read_quickly(opening):
    page = "".join(opening.format(level) for level in range(40_000)) + "bottom"
    started = time.process_time()
    assert read(page).endswith("bottom")
    assert time.process_time() - started < 2


async def test_a_large_page_is_parsed_apart_with_the_same_result_and_errors():
    page = Fetched("https://a.example/", "text/html", "<p>caffè</p>" * 1000)
    assert await read_page(page) == readable(page)
    with pytest.raises(UserError, match="Nothing on the page matches"):
        await read_page(page, "#price")
