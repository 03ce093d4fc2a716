"""Fetches and posts through a proxy that leads only to the test's own site."""

from urllib.parse import urlsplit

import pytest

from tests.core.http.test_client import Site, self_signed
from tests.support.proxy import FakeProxy
from wakeful.core.errors import NotAllowedError, TransientError

LAN = "192.0.2.7"


class SiteBehindProxy(Site):
    def __init__(self, proxy):
        super().__init__()
        self.proxy = proxy
        self.names = {}

    async def publish(self, host, tls=None, **response):
        port = urlsplit(await self.answering(tls, **response)).port
        self.allowed.clear()
        self.proxy.routes[host] = port

    async def _resolve(self, host, port):
        return self.names.get(host, [])


@pytest.fixture(params=["http", "socks5"])
async def site(request):
    async with FakeProxy() as proxy:
        site = SiteBehindProxy(proxy)
        site.env["ALL_PROXY"] = proxy.url(request.param)
        yield site
        await site.close()


async def test_tls_goes_by_name_and_the_certificate_must_prove_it(site, tmp_path, monkeypatch):
    tls = self_signed("site.test", tmp_path / "site.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "site.pem"))
    await site.publish("site.test", tls, text="safe")
    await site.publish("other.test", tls, text="reached under another name")
    assert (await site.network.get("https://site.test")).text == "safe"
    await site.network.post_json("https://site.test", {}, {})
    with pytest.raises(TransientError, match="certificate"):
        await site.network.get("https://other.test")


async def test_plain_http_goes_to_the_address_that_was_checked(site):
    await site.publish(LAN, text="hello")
    site.names["site.test"] = [LAN]
    site.allowed.append("site.test:80")
    assert (await site.network.get("http://site.test")).text == "hello"
    assert site.proxy.asked == [LAN]


async def test_the_proxy_is_no_way_around_the_guard(site):
    site.names["nas.test"] = [LAN]
    for url in (f"http://{LAN}", "https://nas.test", "http://unknown.test", "https://one-label"):
        with pytest.raises(NotAllowedError, match="allowed_private_hosts"):
            await site.network.get(url)
    assert site.proxy.asked == []

    await site.publish("site.test", status=302, headers={"location": "http://nas.test"})
    site.allowed.append("site.test:80")
    with pytest.raises(NotAllowedError, match=r"nas\.test is a private address"):
        await site.network.get("http://site.test")


async def test_a_refusal_is_put_down_to_the_proxy(site):
    with pytest.raises(TransientError, match=r"The proxy did not connect to site\.test"):
        await site.network.get("https://site.test")


async def test_a_proxy_that_is_down_is_named_without_its_login(site):
    async with FakeProxy() as gone:
        site.env["ALL_PROXY"] = gone.url()
    with pytest.raises(TransientError, match="The proxy did not connect") as error:
        await site.network.get("https://site.test")
    assert "ssword" not in str(error.value)
