from dataclasses import dataclass, field

import pytest

from tests.support.clock import ManualClock
from tests.support.model_apis.dialects import DIALECTS
from tests.support.models import FakeModel
from wakeful.agent.llm.messages import Message, Request
from wakeful.agent.llm.models import Models
from wakeful.agent.llm.settings import ModelSettings, ProviderSettings

KEY = "sk-test-4f9a27c1d8"


def user(text, **more):
    return Message(role="user", text=text, **more)


def ask(*messages, system="Be brief.", tools=()):
    return Request(system, messages or [user("Hi")], tools)


def results(message):
    return [Message(role="tool", tool_call_id=c.id, text="done") for c in message.tool_calls]


def answered(message):
    """A turn up to the results of these calls, as it is read back from the transcript."""
    return [user("Hi"), Message.model_validate_json(message.model_dump_json()), *results(message)]


@dataclass
class Setup:
    """What the settings file and .env hold at the moment."""

    model: ModelSettings
    providers: dict = field(default_factory=dict)
    env: dict = field(default_factory=dict)

    def change(self, **values):
        self.model = ModelSettings.parse(self.model.model_dump() | values)

    def serve(self, fake, provider, model="any"):
        """Let the fake stand in for a predefined provider. Returns the model's full name."""
        fake.dialect = provider if provider in DIALECTS else "plain"
        self.providers[provider] = ProviderSettings(base_url=fake.base_url("openai"))
        self.env |= {f"{provider.upper()}_API_KEY": KEY}
        fake.key = None if provider == "ollama" else KEY
        return f"{provider}/{model}"


@pytest.fixture(params=["openai", "openai-responses", "anthropic"])
def api(request):
    return request.param


@pytest.fixture
async def fake():
    async with FakeModel(key=KEY) as fake:
        yield fake


@pytest.fixture
def clock():
    return ManualClock()


@pytest.fixture
def setup(fake, api):
    provider = ProviderSettings(api=api, base_url=fake.base_url(api), api_key_env="FAKE_API_KEY")
    return Setup(ModelSettings(name="fake/main"), {"fake": provider}, fake.env)


@pytest.fixture
async def models(setup, clock):
    models = Models(lambda: setup.model, lambda: setup.providers, lambda: setup.env, clock)
    yield models
    await models.close()


@pytest.fixture(autouse=True)
def _every_request_is_valid():
    """These tests provoke refusals, and check for them one by one."""
