import pytest

from tests.support.models import call
from tests.support.site import FakeSite
from tests.support.waiting import until
from wakeful.agent.tables import Approval, Entry

GROUP = "chat:-500"
SOON = {"kind": "one_shot", "in": "30m"}
both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture
def api():
    return "openai"


@pytest.fixture
def shell():
    return "ask"


@pytest.fixture
async def site():
    async with FakeSite() as fake:
        yield fake


@pytest.fixture
def settings(api, shell, site):
    return {"api": api, "tools": {"shell": shell, "allowed_private_hosts": [site.host]}}


@pytest.fixture(autouse=True)
def _every_request_is_valid(model):
    yield
    assert model.context_limit or model.rejections == []


@pytest.fixture
def use(app, model):
    """Have the model call one tool in a chat, and give what it got back."""

    async def use(tool, user=1001, session=None, /, **arguments):
        model.script(call(tool, **arguments), "ok")
        await app.chat("please", user, session)
        return model.requests[-1].tool_results[-1]

    return use


@pytest.fixture
def run_job(app, model):
    """Run a prompt job once, with the model taking these steps, and give the run."""

    async def run_job(*steps, **fields):
        model.script(*steps)
        name = f"job{len(await app.runs())}"
        job = await app.add(name, **{"prompt": "work", "cron": "0 0 1 1 *"} | fields)
        await app.scheduler.runs.start(job)
        await app.settle()
        return (await app.runs(name))[0]

    return run_job


async def question(app):
    """Let a queued turn go on until it asks, and give the question."""
    await app.step()
    approval = await until(lambda: Approval.filter(allowed__isnull=True).first())
    await app.step()
    return approval.question


async def step_until(app, condition):
    """For when something stays running, so that `settle` would never end."""

    async def stepped():
        await app.step()
        return condition()

    await until(stepped)


async def results():
    return [entry.text for entry in await Entry.filter(role="tool").order_by("id")]
