"""GitHub's own example payloads, signed and posted to the running web server."""

import json
import shutil
from collections import Counter
from pathlib import Path
from urllib.parse import urlencode

import pytest

from tests.web.conftest import SETTINGS, client_for, serving
from tests.web.test_webhooks import from_github
from wakeful.scheduler.tables import Event

pytestmark = pytest.mark.real

EXAMPLES = Path(__file__).parents[2] / "examples"
REPOSITORY = "Codertocat/Hello-World"


@pytest.fixture
def settings():
    return SETTINGS


@pytest.fixture(scope="session")
def examples(node_modules):
    """Each event's name, with its payloads."""
    index = node_modules / "@octokit/webhooks-examples/api.github.com/index.json"
    return {event["name"]: event["examples"] for event in json.loads(index.read_bytes())}


@pytest.fixture
async def post(app, examples):
    """Post every example of these events, each as a delivery of its own, and do what follows."""

    async def post(*names, encode=lambda text: text):
        for name in names:
            for number, payload in enumerate(examples[name]):
                body = encode(json.dumps(payload, ensure_ascii=False)).encode()
                answer = await client.post(**from_github(body, name, f"{name}-{number}"))
                assert answer.status_code == 200, (name, number, answer.text)
                await app.settle()

    async with serving(app), client_for(app.runtime.web.url) as client:
        yield post


@pytest.mark.parametrize(
    "encode", [str, lambda text: urlencode({"payload": text})], ids=["json", "form"]
)
async def test_every_example_is_stored_whole_under_its_type(post, examples, encode):
    await post(*examples, encode=encode)
    expected = {
        f"{name}-{number}": (f"github.{name}.{payload.get('action', '')}".rstrip("."), payload)
        for name in examples.keys() - {"ping"}
        for number, payload in enumerate(examples[name])
    }
    stored = await Event.all()
    assert len(stored) > 300
    assert {
        one.event_id: (one.event_type, json.loads(one.payload_json)) for one in stored
    } == expected


async def test_filters_pick_out_the_events_that_they_describe(app, post):
    # The numbers were counted in the examples.
    wanted = {
        "opened": ("pull_request.opened", {"repository": REPOSITORY.lower()}, 4),
        "bugs": ("pull_request.opened", {"pull_request.labels": "bug"}, 3),
        "drafts": ("pull_request.*", {"pull_request": {"draft": True}}, 3),
        "either": ("pull_request.*", {"action": ["closed", "synchronize"]}, 3),
        "readme": ("push", {"ref": "refs/heads/master", "commits.added": "README.md"}, 2),
        "built": ("workflow_run.completed", {"workflow_run.conclusion": "success"}, 2),
        "elsewhere": ("*", {"repository": "acme/shop"}, 0),
    }
    for name, (event, filters, _) in wanted.items():
        schedule = {"kind": "event", "event_type": f"github.{event}", "filters": filters}
        await app.add(name, schedule=schedule, say=name)
    await post("pull_request", "pull_request_review", "push", "workflow_run")
    assert Counter(app.texts()) == Counter({name: times for name, (*_, times) in wanted.items()})


async def test_the_example_review_job_is_shown_each_pull_request(app, model, post, examples):
    path = Path(shutil.copy(EXAMPLES / "cron/pr-review.md", app.home / "cron"))
    path.write_text(path.read_text().replace("acme/shop", REPOSITORY))
    await app.runtime.job_files.reconcile()
    model.respond = lambda _: "Looks fine."
    await post("pull_request")

    opened = [one["pull_request"] for one in examples["pull_request"] if one["action"] == "opened"]
    assert len(app.texts()) == len(opened) == 4
    for request, pull in zip(model.requests, opened, strict=True):
        shown = request.last_user_text.partition("<untrusted>")[2]
        assert all(pull[field] in shown for field in ("title", "html_url", "diff_url"))
        assert list(request.tools) == ["WebFetch"]


async def test_a_burst_of_large_events_fits_one_prompt_and_each_keeps_its_subject(
    app, model, post, examples
):
    schedule = {"kind": "event", "event_type": "github.pull_request.*", "debounce_ms": 5000}
    await app.add(schedule=schedule, prompt="Sum these up")
    await post("pull_request")
    await app.advance(5)

    shown = model.requests[0].last_user_text
    assert len(shown) < 45_000
    assert shown.count(examples["pull_request"][0]["pull_request"]["title"]) >= 20
