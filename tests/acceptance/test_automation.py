"""Webhooks and lifecycle prompts through the real process."""

import hashlib
import hmac
import json
import socket

import aiohttp

from tests.support.automation import save
from tests.support.homes import MEMBER, OWNER, write_home
from tests.support.models import hang
from tests.support.waiting import until

SECRET = "github-secret-for-tests"
PULL = {
    "action": "opened",
    "repository": {"full_name": "acme/shop"},
    "pull_request": {"number": 7, "title": "Faster carts"},
}


async def deliver(port, secret=SECRET):
    body = json.dumps(PULL).encode()
    signature = hmac.new(secret.encode(), body, hashlib.sha256).hexdigest()
    headers = {
        "Content-Type": "application/json",
        "X-GitHub-Event": "pull_request",
        "X-GitHub-Delivery": "0b989ba4-242f-11e5-81e1-c7b6966d2516",
        "X-Hub-Signature-256": f"sha256={signature}",
    }
    url = f"http://127.0.0.1:{port}/hooks/github"
    async with aiohttp.request("POST", url, data=body, headers=headers) as response:
        return response.status


async def test_a_pull_request_is_reviewed_once_despite_a_kill_and_a_redelivery(
    wakeful, home, model, telegram, database_url
):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    web, env = {"enabled": True, "port": port}, {"WAKEFUL_GITHUB_SECRET": SECRET}
    write_home(home, model=model, telegram=telegram, web=web, env=env)
    trigger = ("eventType: github.pull_request.opened", "filters: {repository: acme/shop}")
    save(home / "cron/review.md", *trigger, body="Review it.")
    model.respond = hang()
    await wakeful.start()

    assert await deliver(port, "wrong") == 401
    assert await deliver(port) == 200
    await wakeful.kill()
    model.respond = lambda request: f"Good: {'Faster carts' in request.text}"
    await wakeful.start()

    assert "Good: True" in (await telegram.next_message(OWNER, timeout=30)).text
    assert await deliver(port) == 200
    (report,) = await until(lambda: list(home.glob("reports/*.md")))
    assert '"title": "Faster carts"' in report.read_text()
    assert await wakeful.stop() == 0
    assert len((await wakeful.cli("cron", "runs", "review", "--json")).json) == 1
    assert len(telegram.texts(OWNER)) == 1


async def test_the_lifecycle_prompts_over_two_starts(wakeful, home, model, telegram, database_url):
    write_home(home, model=model, telegram=telegram, heartbeat={"every": "1s"})
    (home / "BOOTSTRAP.md").write_text("Answer with=Welcome")
    (home / "BOOT.md").write_text("Answer with=Awake")
    model.respond = lambda request: request.last_user_text.split("with=")[1].split()[0]

    await wakeful.start()
    await telegram.wait_for(
        lambda: len(telegram.sent_to(OWNER) + telegram.sent_to(MEMBER)) == 4, 30
    )
    await wakeful.stop()
    await wakeful.start()
    await model.wait_for_requests(3, timeout=30)
    (home / "HEARTBEAT.md").write_text("- Answer with=HEARTBEAT_OK")
    await model.wait_for_requests(4)
    (home / "HEARTBEAT.md").write_text("- Answer with=Rain")

    await telegram.wait_for(lambda: all("Rain" in telegram.texts(one) for one in (OWNER, MEMBER)))
    assert telegram.texts(OWNER) == telegram.texts(MEMBER) == ["Welcome", "Awake", "Awake", "Rain"]
    assert await wakeful.stop() == 0
