"""A proxy in .env serves each part of a running Wakeful. Only the proxy knows these names."""

import pytest

from tests.gateway.ops.test_monitoring import SECRET_PATH, Watchdog
from tests.support.homes import OWNER
from tests.support.proxy import PASSWORD, FakeProxy
from tests.support.telegram import FakeTelegram
from tests.support.waiting import until


@pytest.fixture
async def proxy():
    async with FakeProxy() as proxy:
        yield proxy


@pytest.fixture
async def telegram(app, proxy):
    async with FakeTelegram(clock=app.clock) as telegram:
        proxy.routes["telegram.test"] = telegram.port
        await app.configure(telegram=telegram, telegram_={"api_url": "http://telegram.test"})
        await app.restart()
        yield telegram
        await app.close()


@pytest.mark.parametrize(("name", "scheme"), [("http_proxy", "http"), ("ALL_PROXY", "socks5")])
async def test_telegram_follows_the_proxy_as_it_is_mended(app, proxy, telegram, name, scheme):
    await app.configure(env={name: "ftp://proxy.test"})
    await app.serve()
    problems = app.runtime.monitoring.problems
    assert "is not a proxy's address" in (await until(problems))["telegram"]

    await app.configure(env={name: proxy.url(scheme)})
    telegram.say(OWNER, "/help")
    assert "/jobs" in (await telegram.next_message(OWNER)).text


async def test_the_ping_goes_through_the_proxy(app, proxy):
    async with Watchdog() as watchdog:
        proxy.routes["watchdog.test"] = watchdog.port
        monitoring = {"ping_url": f"http://watchdog.test{SECRET_PATH}"}
        await app.configure(monitoring=monitoring, env={"ALL_PROXY": proxy.url("socks5h")})
        await app.runtime.monitoring.ping()
        assert watchdog.pings == 1


@pytest.mark.parametrize("password", [PASSWORD, "short"])
async def test_the_password_is_masked(app, proxy, password):
    url = proxy.url(password=password)
    await app.configure(env={"https_proxy": url})
    assert app.scheduler.context.secrets.mask(url).startswith("http://[secret]127.0.0.1:")


async def test_a_token_may_be_pasted_with_the_words_around_it(app):
    token = FakeTelegram.token
    await app.configure(env={"TELEGRAM_BOT_TOKEN": f"Use this token: {token} Keep it secure"})
    assert app.runtime.store.config.env["TELEGRAM_BOT_TOKEN"] == token
    assert app.scheduler.context.secrets.mask(token) == "[secret]"
