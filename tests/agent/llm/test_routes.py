"""Where a call goes, through which proxy, and with which headers."""

import pytest
from structlog.testing import capture_logs

from tests.agent.llm.conftest import KEY, ask
from tests.support.models import fail
from tests.support.proxy import PASSWORD, FakeProxy
from wakeful.agent.llm.settings import (
    DEFAULT_MODELS,
    PREDEFINED,
    ProviderSettings,
    find_endpoint,
    header_secrets,
)
from wakeful.core.errors import PermanentError, TransientError, UserError

TOKEN = "gateway-7c41e0b9"


def update(setup, **table):
    setup.providers["fake"] = setup.providers["fake"].model_copy(update=table)


@pytest.fixture
async def proxy(fake, setup, api):
    async with FakeProxy() as proxy:
        proxy.routes["models.test"] = fake.port
        yield proxy


def move_behind_proxy(setup, fake, api):
    update(setup, base_url=fake.base_url(api).replace("127.0.0.1", "models.test"))


@pytest.mark.parametrize("scheme", ["http", "socks5", "socks5h"])
async def test_a_proxy_is_used_but_not_for_loopback(models, fake, setup, api, proxy, scheme):
    setup.env["ALL_PROXY"] = proxy.url(scheme)
    await models.complete(ask())
    assert proxy.asked == []
    move_behind_proxy(setup, fake, api)
    await models.complete(ask())
    assert (set(proxy.asked), len(fake.requests)) == ({"models.test"}, 2)


@pytest.mark.parametrize("scheme", ["http", "socks5"])
async def test_a_proxy_that_refuses_is_named(models, fake, setup, api, proxy, scheme):
    setup.env["ALL_PROXY"] = proxy.url(scheme, f"not {PASSWORD}")
    move_behind_proxy(setup, fake, api)
    with pytest.raises(TransientError, match="check the proxy") as caught:
        await models.complete(ask())
    assert "ssword" not in str(caught.value)


async def test_headers_are_sent_and_never_repeated(models, fake, setup):
    update(setup, headers={"X-Team": "kitchen-table", "X-Gateway": "Bearer ${GATEWAY}"})
    with pytest.raises(PermanentError, match="needs GATEWAY"):
        await models.complete(ask())
    setup.env["GATEWAY"] = TOKEN
    fake.script(fail(503, f"No route for {TOKEN} of kitchen-table"))
    with capture_logs() as logs, pytest.raises(TransientError) as caught:
        await models.complete(ask())
    headers = fake.requests[0].headers
    assert (headers["X-Team"], headers["X-Gateway"]) == ("kitchen-table", f"Bearer {TOKEN}")
    assert "No route for *** of ***" in str(caught.value)
    assert TOKEN not in f"{logs} {setup.providers}"


async def test_a_header_takes_the_place_of_ours(models, fake, setup):
    fake.key = None
    update(setup, headers={"authorization": "Basic dTpw"})
    await models.complete(ask())
    assert fake.requests[0].headers.getall("Authorization") == ["Basic dTpw"]


@pytest.mark.parametrize("api", ["anthropic"])
async def test_a_key_that_needs_its_workspace_says_how_to_name_it(models, fake, setup):
    demand = (
        "anthropic-workspace-id is required when authenticating with an identity-linked API key"
    )
    fake.respond = lambda seen: (
        "ok" if "anthropic-workspace-id" in seen.headers else fail(400, demand)
    )
    with pytest.raises(PermanentError, match=r"Put headers = \{ anthropic-workspace-id"):
        await models.complete(ask())
    update(setup, headers={"anthropic-workspace-id": "wrkspc_1"})
    assert (await models.complete(ask())).message.text == "ok"


@pytest.mark.parametrize(
    "headers",
    [
        {"X-Key": f"{TOKEN}\r\nHost: a"},
        {"X-Key": f"{TOKEN}é"},
        {f"Key: {TOKEN}": ""},
        {"X": [TOKEN]},
    ],
)
def test_a_bad_header_is_refused_without_its_value(headers):
    with pytest.raises(UserError, match="headers") as caught:
        ProviderSettings.parse({"headers": headers})
    assert TOKEN not in str(caught.value)


def test_only_secret_headers_are_masked_everywhere():
    headers = {"X-Title": "My assistant", "Authorization": "Basic dTpw", "X-Id": "a ${ID}"}
    secrets = set(header_secrets({"own": ProviderSettings(headers=headers)}, {"ID": TOKEN}))
    assert secrets == {"Basic dTpw", "dTpw", TOKEN}


@pytest.mark.parametrize("api", ["openai"])
@pytest.mark.parametrize("provider", sorted(DEFAULT_MODELS.keys() - {"anthropic"}))
async def test_a_key_alone_is_enough_for_a_predefined_provider(models, fake, setup, provider):
    setup.change(name=None)
    setup.serve(fake, provider)
    fake.thinking = "A tool will know."
    assert await models.verify() == DEFAULT_MODELS[provider]
    assert (fake.requests[0].key, fake.rejections) == (KEY, [])


def test_openai_itself_gets_the_responses_api_and_a_stand_in_chat_completions():
    def api(**table):
        providers = {"openai": ProviderSettings(**table)}
        return find_endpoint("openai", providers, {"OPENAI_API_KEY": KEY}).api

    assert api() == api(base_url=PREDEFINED["openai"].base_url) == "openai-responses"
    assert api(api="openai") == api(base_url="http://127.0.0.1:4000/v1") == "openai"


def test_a_server_of_ones_own_may_have_a_providers_name_and_no_key():
    own = {"mistral": ProviderSettings(base_url="http://127.0.0.1:8080/v1")}
    assert find_endpoint("mistral", own, {}).key is None
    with pytest.raises(PermanentError, match="MISTRAL_API_KEY"):
        find_endpoint("mistral", {}, {})


def test_a_provider_is_known_by_its_address_under_any_name():
    own = {"work": ProviderSettings(base_url="https://api.mistral.ai/v1", api_key_env="WORK")}
    assert find_endpoint("work", own, {"WORK": KEY}).service == "mistral"
