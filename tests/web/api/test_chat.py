import asyncio
import json

import pytest

from tests.support.homes import MEMBER
from tests.support.models import call, fail, hang
from tests.support.waiting import until
from tests.web.conftest import read_all, socket_to
from wakeful.scheduler.tables import Job, Run
from wakeful.web.api import sessions


async def ask(app, api, text, **more):
    """Post as a script does, while the engine takes its steps."""
    asking = asyncio.create_task(api.post("/api/chat", json={"text": text, **more}))

    async def answered():
        await app.step()
        return asking.done()

    await until(answered)
    return asking.result()


async def test_a_script_gets_the_receipt_and_the_answer_and_can_undo(app, api, model):
    schedule = {"kind": "one_shot", "in": "1h"}
    model.script(call("CronAdd", name="tea", say="Tea", schedule=schedule), "It is set.")
    answer = await ask(app, api, "Tea in an hour", session_id="kitchen")
    reply = answer.json()
    assert (answer.status_code, reply["session_id"]) == (200, "web:kitchen")
    assert reply["answer"].startswith("Scheduled: tea")
    assert reply["answer"].endswith("It is set.")
    (undo,) = reply["notices"][0]["buttons"]
    await api.post("/api/presses", json={"data": undo["data"]})
    assert not await Job.exists(name="tea")


@pytest.mark.both_databases
async def test_a_question_ends_the_wait_and_loses_its_buttons_once_answered(app, api, model):
    model.script(call("Bash", command="echo hello"), "As you wish.")
    answer = await ask(app, api, "Say hello in the shell")
    buttons = {one["label"]: one["data"] for one in answer.json()["notices"][0]["buttons"]}
    assert (answer.status_code, list(buttons)) == (202, ["Allow", "Deny", "Allow for this turn"])
    pressed = await api.post("/api/presses", json={"data": buttons["Deny"]})
    await app.settle()
    entries = await read_all(api, "/api/sessions/web:main")
    assert (pressed.json()["text"], entries[0]["text"]) == ("Denied.", "As you wish.")
    assert not any(entry["buttons"] for entry in entries)


async def test_a_message_shows_while_it_waits_and_can_be_stopped(app, api, model):
    model.script(hang())
    for text in ("first", "second"):
        await api.post("/api/chat", json={"text": text, "wait_secs": 0})
    await app.step()
    await model.wait_for_requests()
    shown = (await api.get("/api/sessions/web:main")).json()
    assert (shown["items"][0]["text"], shown["waiting"]) == ("first", ["second"])
    await api.post("/api/chat/stop", json={})
    assert [run.status for run in await app.runs()] == ["cancelled", "cancelled"]
    assert not (await api.get("/api/sessions/web:main")).json()["working"]


async def test_a_members_own_chat_is_not_shown_or_written_to(app, api):
    turn = await app.chat("Something private", MEMBER)
    await app.chat("The owner's own")
    assert [one["id"] for one in await read_all(api, "/api/sessions")] == ["chat:1001"]
    for path in (f"sessions/chat:{MEMBER}", f"runs/{turn.id}", f"runs/{turn.id}/transcript"):
        assert (await api.get(f"/api/{path}")).status_code == 404
    written = await api.post("/api/chat", json={"text": "Hi", "session_id": f"chat:{MEMBER}"})
    assert written.status_code == 422


async def test_a_wake_up_in_a_members_chat_is_not_shown(app, api, model):
    model.script(call("ScheduleWakeup", prompt="ask", delaySeconds=60), "Later", "HUSH")
    await app.chat("Ask me later", MEMBER)
    await app.advance(60)
    await app.runtime.reports.step()
    woken = await Run.get(summary="HUSH")
    for path in ("runs", f"runs/{woken.id}/report"):
        assert "HUSH" not in (await api.get(f"/api/{path}")).text


async def test_stopping_a_session_stops_its_background_tasks(app, api, model):
    model.script(call("Agent", prompt="Dig.", run_in_background=True), hang(), hang())
    await api.post("/api/chat", json={"text": "dig", "wait_secs": 0})
    await app.step()
    await until(lambda: Run.exists(cause="task"))
    await api.post("/api/chat/stop", json={})
    assert [run.status for run in await app.runs()] == ["cancelled", "cancelled"]


@pytest.mark.both_databases
async def test_what_ended_with_no_page_open_is_unread_until_it_is_marked(app, api, monkeypatch):
    monkeypatch.setattr(sessions, "_MARKED_AT_ONCE", 2)
    for number in range(5):
        await app.add(f"job {number}", in_="1m", say="Now")
    await app.advance(60)
    unread = [one["id"] for one in await read_all(api, "/api/sessions", only="unread")]
    assert sorted(unread) == [run.session_id for run in await app.runs()]
    await api.post(f"/api/sessions/{unread[0]}/read")
    assert (await api.get("/api/status")).json()["unread"] == 4
    await api.post("/api/sessions/read-all")
    assert (await api.get("/api/status")).json()["unread"] == 0


@pytest.mark.both_databases
async def test_the_socket_tells_once_of_each_run_that_has_something_to_say(app, url, model):
    model.script("NO_REPLY", "A chat answer", fail(401))
    await app.add("before", in_="1m", say="Old news")
    await app.add("silent", in_="2m", prompt="Anything?", notify="if_news")
    await app.add("tea", in_="3m", say="Tea is ready")
    await app.add("broken", in_="4m", prompt="Think")
    await app.advance(60)
    async with socket_to(url) as feed, asyncio.timeout(10):
        await app.advance(60)
        await app.chat("Hello", session="web:main")
        await app.advance(60)
        tea = await Run.get(job_name="tea")
        assert json.loads(await feed.recv()) == {
            "type": "notification",
            "job_name": "tea",
            "session_id": f"run:{tea.id}",
            "result_preview": "Tea is ready",
            "success": True,
            "run_id": tea.id,
        }
        await app.advance(60)
        failure = json.loads(await feed.recv())
        assert (failure["job_name"], failure["success"]) == ("broken", False)


async def test_the_page_gets_previews_of_web_chats_alone(app, url):
    on_telegram, here = await app.say("Hi", MEMBER), await app.say("Hi", session="web:main")
    async with socket_to(url, "?page=true") as feed:
        app.agent.live.show(on_telegram, "Private")
        app.agent.live.show(here, "So *far*")
        preview = json.loads(await asyncio.wait_for(feed.recv(), 10))
    assert (preview["session_id"], preview["html"]) == ("web:main", "<p>So <em>far</em></p>\n")


async def test_a_command_has_a_run_that_says_how_it_went(api):
    done, refused = [
        (await api.post("/api/chat", json={"text": text})).json()
        for text in ("/remind in 1h tea", "/pause nothing")
    ]
    assert (done["run"]["status"], done["answer"][:14]) == ("succeeded", "Scheduled: tea")
    assert (refused["run"]["status"], refused["answer"][:9]) == ("failed", "Not found")
    assert (await api.get("/api/runs")).json()["items"] == []


async def test_a_script_is_given_the_screen_that_a_button_leads_to(app, api):
    await app.add("tea", in_="1h", say="Tea")
    (page,) = (await api.post("/api/chat", json={"text": "/jobs"})).json()["notices"]
    press = {"data": page["buttons"][0]["data"]}
    screen = (await api.post("/api/presses", json=press)).json()["screen"]
    assert screen["buttons"][0]["label"] == "Run now"
    twice = [await api.post("/api/presses", json=press | {"entry_id": page["id"]}) for _ in "12"]
    assert [answer.status_code for answer in twice] == [200, 409]


async def test_stop_and_yes_do_not_wait_behind_the_turn_that_they_are_about(app, api, model):
    model.script(call("Bash", command="echo hello"), hang())
    await ask(app, api, "Say hello in the shell")
    assert (await ask(app, api, "yes")).json()["answer"] == "Allowed."
    assert "hello" in (await model.wait_for_requests(2)).tool_results[0]
    assert (await ask(app, api, "/stop")).json()["answer"] == "Stopped."
    assert (await app.runs())[0].status == "cancelled"


async def test_a_message_that_denies_a_question_says_so_and_still_shows_as_waiting(app, api, model):
    model.script(call("Bash", command="echo hello"), hang())
    await ask(app, api, "Say hello in the shell")
    reply = (await api.post("/api/chat", json={"text": "or not", "wait_secs": 0})).json()
    assert "I took that as Deny" in reply["answer"]
    assert (await api.get("/api/sessions/web:main")).json()["waiting"] == ["or not"]
