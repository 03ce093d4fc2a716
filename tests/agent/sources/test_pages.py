import psutil
import pytest

from tests.agent.conftest import step_until
from tests.support.waiting import until
from wakeful.agent.sources import readable
from wakeful.agent.sources.pages import read_page
from wakeful.agent.sources.readable import MAX_FEED_ITEMS, MAX_TEXT_CHARS, RawPage, markup_text
from wakeful.agent.trust.marks import untrusted
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched
from wakeful.scheduler.tables import Job

SHOP = """<!doctype html><title>Tea &amp; more</title><style>p {color: red}</style>
<nav><a href="/">Home</a></nav><div role=navigation>Menu</div><script>track("<div>")</script>
<h1>Green   tea</h1><!-- note --><p>From <b>Uji</b>, see <a href="../farm?id=1">the farm</a>.
<a href="javascript:buy()">Buy</a><a href="/empty"></a>
<ol><li><p>Boil</p><ul><li>to 70°</ul><li>Pour</ol>
<table><tr><th>Size<th>Price<tr><td><p>50 g</p><td class=price>€<span>9</span>.50</table>
<pre>a
  b</pre>"""


def read(text, selector=None, kind="text/html"):
    return markup_text(
        RawPage("https://shop.example/tea/green", kind, text.encode(), True), selector
    )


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
async def test_other_text_is_left_as_it_is(kind, text):
    assert await read_page(Fetched("https://a.example/", kind, text)) == text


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
def test_deep_nesting_keeps_its_text(opening):
    page = "".join(opening.format(level) for level in range(40_000)) + "bottom"
    assert read(page).endswith("bottom")


async def test_a_page_is_parsed_apart_with_the_same_result_and_errors():
    page = Fetched("https://a.example/", "text/html", "<p>caffè</p>" * 1000)
    assert await read_page(page) == read(page.text)
    with pytest.raises(UserError, match="Nothing on the page matches"):
        await read_page(page, "#price")


LINK = '<p><a href="https://a.example/{}">'


@pytest.mark.parametrize(
    ("page", "end"),
    [
        (LINK.format("x" * 1_000_000) + "<p>more" * 50, "more"),
        (LINK.format("x" * 8000) + "<p>more" * 1000, "only its start was read.]"),
    ],
    ids=["one huge link", "a link in every paragraph"],
)
async def test_a_link_that_is_never_closed_gives_a_bounded_text(page, end):
    text = await read_page(Fetched("https://a.example/", "text/html", page))
    assert text.endswith(end)
    assert len(text) < MAX_TEXT_CHARS + 100


async def test_a_reminder_goes_out_while_a_costly_feed_is_read_and_a_stop_ends_that(app, site):
    def parsers():
        children = psutil.Process().children()
        return [child for child in children if readable.__name__ in child.cmdline()]

    feed = f"<rss><channel><item><author>{'a' * 500_000}</author></item></channel></rss>"
    await app.add("watch", prompt="New?", every=60, check={"url": site.put(feed.encode())})
    await app.add("pills", say="Pills", in_="61s")
    app.clock.advance(60)
    await app.step()
    (parser,) = await until(parsers)
    app.clock.advance(1)
    await step_until(app, app.texts)
    assert (app.texts(), parser.is_running()) == (["Pills"], True)
    await app.engine.runner.interrupt()
    await until(lambda: not parser.is_running())


def test_outside_text_cannot_close_its_mark_however_many_spaces_it_has():
    assert "‹ / untrusted" in untrusted(f"<{' ' * 3_000_000}< / untrusted>")


@pytest.mark.parametrize(
    ("start", "kind", "charset"),
    [
        ("<meta charset=Shift_JIS><p>", "text/html", "shift_jis"),
        ("<meta charset=Shift_JIS><p>", "text/html; charset=utf-8", "utf-8"),
        ("<p>", "text/html", "utf-8"),
        ('<?xml version="1.0" encoding="EUC-JP"?><rss><channel><title>', "text/xml", "euc-jp"),
    ],
)
async def test_the_header_s_charset_counts_and_else_the_document_s(use, site, start, kind, charset):
    end = "</title></channel></rss>" if "rss" in start else ""
    url = site.put(f"{start}緑茶{end}".encode(charset), content_type=kind)
    assert "緑茶" in await use("WebFetch", url=url)


async def test_a_watch_whose_stored_text_was_misread_reports_only_a_real_change(app, model, site):
    def page(drink):
        return f"<meta charset=windows-1252><p>Menu<p>{drink}".encode("cp1252")

    job = await app.add(prompt="New?", every=60, check={"url": site.put(page("Caffè"))})
    await Job.filter(id=job.id).update(last_seen="Menu\nCaff\ufffd")
    await app.advance(60)
    assert (len(site.visits), model.requests) == (1, [])
    site.put(page("Caffé"))  # Misread, the two pages would be the same.
    await app.advance(60)
    assert " Menu\n-Caffè\n Menu\n+Caffé" in model.requests[0].last_user_text
