"""The private-address guard, with a mock transport and resolver: nothing here opens a socket."""

import httpx
import pytest

from wakeful.core.errors import NotAllowedError, PermanentError, TransientError, UserError
from wakeful.core.http.client import MAX_REDIRECTS, Network

PUBLIC, PUBLIC_V6 = "93.184.216.34", "2606:2800:220:1::1"


class Internet:
    def __init__(self):
        self.names = {"shop.example": [PUBLIC], "nas.example": ["10.0.0.5"]}
        self.allowed = []
        self.requests = []
        self.answer = lambda request: httpx.Response(200, text="hello")
        self.network = Network(
            lambda: self.allowed, transport=httpx.MockTransport(self._handle), resolve=self._resolve
        )

    def redirect_once(self, location, **headers):
        answers = [httpx.Response(302, headers={"location": location, **headers})]
        self.answer = lambda _: answers.pop() if answers else httpx.Response(200, text="moved")

    def _handle(self, request):
        self.requests.append(request)
        return self.answer(request)

    async def _resolve(self, host, port):
        if host not in self.names:
            raise OSError("no such name")
        return self.names[host]


@pytest.fixture
def internet():
    return Internet()


@pytest.mark.parametrize(
    "host",
    [
        *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.0.7", "100.64.0.1"),
        *(
            "0.0.0.0",
            "224.0.0.1",
            "192.0.0.100",
            "2130706433",
            "0x7f.1",
            "127.1",
            "0",
            "127.0.0.1.",
        ),
        *("[::1]", "[::]", "[fc00::1]", "[fe80::1]", "[fec0::1]", "[ff02::1]", "[::10.0.0.1]"),
        *("[::ffff:10.0.0.1]", "[64:ff9b::10.0.0.1]", "[64:ff9b:1::1]", "[2002:a00:1::]"),
        *("[2001:0:a00:1::1]", "nas.example", "shop.example@10.0.0.1"),
    ],
)
async def test_a_private_address_is_refused_however_it_is_spelled(internet, host):
    with pytest.raises(NotAllowedError, match="allowed_private_hosts"):
        await internet.network.get(f"http://{host}/")
    with pytest.raises(NotAllowedError):
        await internet.network.post_json(f"http://{host}/", {}, {})
    assert internet.requests == []


@pytest.mark.parametrize("host", [PUBLIC, f"[{PUBLIC_V6}]", f"[64:ff9b::{PUBLIC}]"])
async def test_a_public_address_is_fetched(internet, host):
    assert (await internet.network.get(f"http://{host}/")).text == "hello"


@pytest.mark.parametrize(
    "url",
    [
        "file:///notes",
        "ftp://shop.example",
        "shop.example",
        "http://",
        "http://[",
        "http://a:99999",
        "http://xn--a",
    ],
)
async def test_only_http_urls_are_taken(internet, url):
    with pytest.raises(UserError, match="not a valid URL"):
        await internet.network.get(url)


async def test_one_private_address_among_public_ones_is_enough_to_refuse(internet):
    internet.names["shop.example"].append("10.0.0.5")
    with pytest.raises(NotAllowedError):
        await internet.network.get("http://shop.example")


async def test_a_redirect_to_a_private_address_is_not_followed(internet):
    internet.redirect_once("http://nas.example:8080/")
    with pytest.raises(NotAllowedError, match=r'"nas\.example:8080"'):
        await internet.network.get("https://shop.example")
    assert len(internet.requests) == 1


async def test_an_allowed_host_is_reached_on_that_port_alone(internet):
    internet.allowed = ["NAS.example:8080"]
    internet.redirect_once("http://nas.example:8080/a")
    fetched = await internet.network.get("https://shop.example")
    assert (fetched.url, fetched.text) == ("http://nas.example:8080/a", "moved")
    with pytest.raises(NotAllowedError):
        await internet.network.get("http://nas.example:8081/a")


async def test_the_request_goes_to_the_checked_address_under_its_own_name(internet):
    await internet.network.get("https://shop.example:8443/a?b=1")
    [request] = internet.requests
    assert request.url == f"https://{PUBLIC}:8443/a?b=1"
    assert request.headers["host"] == "shop.example:8443"
    assert request.extensions["sni_hostname"] == "shop.example"


async def test_the_next_address_is_tried_when_one_cannot_be_reached(internet):
    def only_ipv4(request):
        if request.url.host == PUBLIC_V6:
            raise httpx.ConnectError("unreachable")
        return httpx.Response(200, text="over IPv4")

    internet.names["shop.example"] = [PUBLIC_V6, PUBLIC]
    internet.answer = only_ipv4
    assert (await internet.network.get("http://shop.example")).text == "over IPv4"


async def test_neither_a_login_nor_a_cookie_follows_a_redirect(internet):
    internet.names["other.example"] = [PUBLIC]
    internet.redirect_once("http://other.example/", **{"set-cookie": "id=1"})
    await internet.network.get("http://me:pw@shop.example")
    first, second = internet.requests
    assert first.headers["authorization"] == "Basic bWU6cHc="
    assert not {"authorization", "cookie"} & set(second.headers)


async def test_a_redirect_loop_ends(internet):
    internet.answer = lambda _: httpx.Response(302, headers={"location": "/again"})
    with pytest.raises(PermanentError, match="redirected more than"):
        await internet.network.get("http://shop.example")
    assert len(internet.requests) == MAX_REDIRECTS + 1


async def test_a_redirect_to_a_file_is_refused(internet):
    internet.redirect_once("file:///notes")
    with pytest.raises(PermanentError, match="not an http"):
        await internet.network.get("http://shop.example")


async def test_a_webhook_follows_no_redirect(internet):
    internet.redirect_once("/elsewhere")
    with pytest.raises(PermanentError, match="302"):
        await internet.network.post_json("http://shop.example", {}, {})
    assert len(internet.requests) == 1


async def test_an_unknown_name_may_be_an_outage(internet):
    with pytest.raises(TransientError, match=r"gone\.example could not be resolved"):
        await internet.network.get("http://gone.example")
