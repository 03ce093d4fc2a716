import hmac
import json
from dataclasses import replace
from urllib.parse import urlencode

import pytest

from tests.web.conftest import GITHUB_SECRET, LINEAR_SECRET, client_for, serving
from wakeful.core.errors import NotAllowedError
from wakeful.scheduler.tables import Event
from wakeful.web.routing import MAX_BODY_BYTES

PULL_REQUEST = {"action": "opened", "number": 7, "repository": {"full_name": "acme/shop"}}


def sign(secret, body):
    return hmac.new(secret.encode(), body, "sha256").hexdigest()


def from_github(payload=PULL_REQUEST, event="pull_request", delivery="d-1", secret=GITHUB_SECRET):
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {
        "Host": "hooks.elsewhere.example",
        "X-GitHub-Event": event,
        "X-GitHub-Delivery": delivery,
        "X-Hub-Signature-256": f"sha256={sign(secret, body)}",
    }
    return {"url": "/hooks/github", "content": body, "headers": headers}


def from_linear(sent_ms, secret=LINEAR_SECRET):
    body = json.dumps({"type": "Issue", "action": "create", "webhookTimestamp": sent_ms}).encode()
    headers = {"Linear-Delivery": "l-1", "Linear-Signature": sign(secret, body)}
    return {"url": "/hooks/linear", "content": body, "headers": headers}


async def test_a_signed_pull_request_runs_its_job_once_however_often_it_is_delivered(app, visitor):
    schedule = {
        "kind": "event",
        "event_type": "github.pull_request.opened",
        "filters": {"repository": "acme/shop"},
    }
    await app.add("review", schedule=schedule, say="A new pull request")
    answers = [await visitor.post(**from_github()) for _ in range(2)]
    await app.settle()
    assert [(one.status_code, one.json()["duplicate"]) for one in answers] == [
        (200, False),
        (200, True),
    ]
    assert app.texts() == ["A new pull request"]


async def test_the_signature_in_githubs_own_example_is_accepted(visitor):
    request = from_github(b"Hello, World!")
    request["headers"]["X-Hub-Signature-256"] = (
        "sha256=757107ea0eb2509fc211221cce984b8a37570b6d7586c22c46f4379c8b043e17"
    )
    answer = await visitor.post(**request)
    assert (answer.status_code, "JSON" in answer.json()["detail"]) == (422, True)


async def test_a_form_encoded_push_is_read_and_has_no_action(visitor):
    payload = {"ref": "main", "message": "1 + 1 = 2 & café"}
    await visitor.post(**from_github(urlencode({"payload": json.dumps(payload)}).encode(), "push"))
    event = await Event.get()
    assert (event.event_type, json.loads(event.payload_json)) == ("github.push", payload)


async def test_a_ping_is_answered_and_is_no_event(visitor):
    answer = await visitor.post(**from_github({"zen": "Keep it simple."}, "ping"))
    assert (answer.status_code, await Event.exists()) == (200, False)


async def test_what_is_refused_stores_nothing(app, visitor):
    now_ms = app.clock.now().timestamp() * 1000
    unsigned = from_github()
    del unsigned["headers"]["X-Hub-Signature-256"]
    refused = [
        (401, from_github(secret="another")),
        (401, unsigned),
        (401, from_linear(now_ms, secret="another")),
        (401, from_linear(now_ms - 61_000)),
        (401, from_linear(None)),
        (401, from_linear(10**400)),
        (422, from_github(delivery="")),
        (422, from_github([1, 2])),
        (422, from_github(b'{"a":' * 100 + b"1" + b"}" * 100)),
        (422, from_github(b"[" * 100_000)),
        (413, from_github(b" " * (MAX_BODY_BYTES + 1))),
    ]
    statuses = [(await visitor.post(**request)).status_code for _, request in refused]
    assert statuses == [status for status, _ in refused]
    assert not await Event.exists()


async def test_a_fresh_linear_delivery_is_stored_under_its_type_and_action(app, visitor):
    answer = await visitor.post(**from_linear(int(app.clock.now().timestamp() * 1000) - 59_000))
    event = await Event.get()
    assert (answer.status_code, event.event_type) == (200, "linear.issue.create")


@pytest.mark.parametrize("settings", [{"web": {"enabled": True, "port": 0}}])
async def test_a_hook_without_its_secret_is_off(visitor):
    for request in (from_github(secret=""), from_linear(0, secret="")):
        answer = await visitor.post(**request)
        assert (answer.status_code, "_SECRET" in answer.json()["detail"]) == (404, True)


async def test_telegrams_updates_are_handed_over_with_their_secret(app):
    received = []

    async def receive(secret, body):
        if secret != "right":
            raise NotAllowedError("Wrong secret.")
        received.append(body)

    web = app.runtime.web
    operations = replace(web.services.operations, receive_telegram=receive)
    web.services = replace(web.services, operations=operations)
    async with serving(app), client_for(web.url) as client:
        for secret, status in (("wrong", 401), ("right", 200)):
            headers = {"X-Telegram-Bot-Api-Secret-Token": secret}
            answer = await client.post("/hooks/telegram", content=b"{}", headers=headers)
            assert answer.status_code == status
    assert received == [b"{}"]
