import pytest

from wakeful.core.http.proxies import BadProxyError, proxy_for

PROXY = "http://proxy.test:3128"


@pytest.mark.parametrize(
    ("env", "proxy"),
    [
        ({}, None),
        ({"HTTP_PROXY": PROXY}, None),
        ({"HTTPS_PROXY": PROXY, "ALL_PROXY": "nonsense://"}, PROXY),
        ({"https_proxy": PROXY, "HTTPS_PROXY": "http://other.test"}, PROXY),
        ({"HTTPS_PROXY": " proxy.test:3128/ "}, PROXY),
        ({"all_proxy": "socks5h://me:pw@proxy.test:9"}, "socks5h://me:pw@proxy.test:9"),
        ({"ALL_PROXY": "socks://proxy.test/"}, "socks5://proxy.test:1080"),
    ],
)
def test_the_variables_choose_the_proxy(env, proxy):
    assert proxy_for("https://site.test/page", env) == proxy


@pytest.mark.parametrize(
    ("host", "no_proxy", "is_direct"),
    [
        ("127.0.0.1:11434", "", True),
        ("[::1]", "", True),
        ("LocalHost", "", True),
        ("app.localhost", "", True),
        ("notlocalhost", "", False),
        ("site.test", "*", True),
        ("www.site.test", "other.test, .Site.test", True),
        ("website.test", "site.test", False),
        ("site.test", "site.test:80", True),
        ("site.test:81", "site.test:80", False),
        ("192.0.2.5", "192.0.2.0/24", True),
        ("[2001:db8::1]", "[2001:db8::1]", True),
    ],
)
def test_loopback_and_listed_hosts_go_direct(host, no_proxy, is_direct):
    env = {"ALL_PROXY": PROXY, "NO_PROXY": no_proxy}
    assert proxy_for(f"http://{host}/", env) == (None if is_direct else PROXY)


@pytest.mark.parametrize(
    "value",
    ["socks4://me:hunter2@p.test", "http://me:hunter2/x@p.test", "http://", "p.test:x", "a b"],
)
def test_a_bad_value_is_named_and_not_quoted(value):
    with pytest.raises(BadProxyError, match="ALL_PROXY is not a proxy's address") as raised:
        proxy_for("https://site.test", {"ALL_PROXY": value})
    assert "hunter2" not in str(raised.value)
