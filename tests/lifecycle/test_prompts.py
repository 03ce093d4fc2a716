from importlib.resources import files

import pytest

from tests.agent.conftest import question, step_until
from tests.support.homes import MEMBER
from tests.support.models import call, fail, hang
from tests.support.waiting import until
from wakeful.scheduler.tables import Run

both = pytest.mark.both_databases


def write(app, name, text):
    (app.home / f"{name}.md").write_text(text)


async def start(app):
    await app.restart()
    await app.runtime.lifecycle.start()

    async def step_and_see_if_idle():  # `settle` would not record BOOTSTRAP while BOOT waits.
        await app.step()
        return not await Run.exists(status="running")

    await until(step_and_see_if_idle)


@pytest.fixture
async def beat(app):
    write(app, "HEARTBEAT", "- Look at the calendar.")
    await app.runtime.lifecycle.start()
    return lambda: app.advance(minutes=30)


@both
async def test_bootstrap_runs_once_before_boot_and_both_reach_everyone(app, model):
    model.respond = lambda request: request.last_user_text.split()[-1]
    write(app, "BOOTSTRAP", "Say welcome")
    write(app, "BOOT", "Say awake")
    await start(app)
    await start(app)
    assert app.texts() == app.texts(MEMBER) == ["welcome", "awake", "awake"]
    assert (app.home / "BOOTSTRAP.md").read_text() == "Say welcome"


async def test_bootstrap_waits_for_someone_to_talk_to(app):
    write(
        app, "BOOTSTRAP", files("wakeful.lifecycle").joinpath("templates/BOOTSTRAP.md").read_text()
    )
    await app.configure(telegram_={"allowed_user_ids": []})
    await start(app)
    assert await app.runs() == []
    await app.configure(telegram_={"allowed_user_ids": [1001]})
    await app.runtime.lifecycle.step()
    await app.settle()
    assert app.texts() == ["ok"]


@both
async def test_bootstrap_stays_pending_through_an_outage(app, model):
    await app.configure(scheduler={"max_retries": 1})
    write(app, "BOOTSTRAP", "Say welcome")
    model.respond = lambda request: fail(503)
    await start(app)
    await app.advance(60)
    model.respond = lambda request: "Welcome"
    for _ in range(3):
        await app.advance(hours=1)
        await app.runtime.lifecycle.step()
    await start(app)
    assert [run.status for run in await app.runs("__bootstrap__")] == ["failed", "succeeded"]
    assert app.texts(MEMBER) == ["Welcome"]


@both
async def test_boot_runs_three_times_in_a_restart_loop(app):
    write(app, "BOOT", "Say awake")
    for pause in [20] * 15 + [300]:
        app.clock.advance(pause)
        await app.runtime.lifecycle.start()
        await app.settle()
    statuses = [run.status for run in await app.runs("__boot__")]
    assert statuses == ["succeeded"] * 3 + ["skipped"] * 12 + ["succeeded"]


async def test_a_hanging_boot_delays_nothing(app, model):
    write(app, "BOOT", "Say awake")
    model.script(hang(), "Hello")
    await app.serve()
    await model.wait_for_requests(1)
    await app.say("Hi")
    assert await until(app.texts) == ["Hello"]


@pytest.mark.parametrize(
    "text", [None, "# A\n\n- [ ]\n1.\n<!-- B\nC -->\n***", "Checklist\n=====\n* \n", "\ufeff\r\n"]
)
async def test_the_templates_and_empty_files_call_no_model(app, model, text):
    for name in ("BOOT", "HEARTBEAT") if text else ():
        write(app, name, text)
    await start(app)
    await app.advance(hours=1)
    assert [run.status for run in await app.runs()] == ["skipped"]
    assert (model.requests, app.sent) == ([], [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("---\nmodel: a/b\ndelivr: owner\n---\nGo", "BOOT.md, line 3: unknown key 'delivr'"),
        ("---\ndeliver: boss\n---\nGo", "BOOT.md, line 2: deliver"),
        ("---\ndeliver: owner\nGo", "closing line"),
        ("—\ndeliver: owner\n—\nGo", "must come first"),
        ("# Boot\n---\ndeliver: owner\n---\nGo", "must come first"),
    ],
)
async def test_a_broken_file_is_told_to_the_owner_alone(app, model, text, cause):
    write(app, "BOOT", text)
    await start(app)
    assert cause in app.texts()[0]
    assert (model.requests, app.texts(MEMBER)) == ([], [])


async def test_front_matter_narrows_who_is_told(app, beat):
    (app.home / "HEARTBEAT.md").write_bytes(
        b"\xef\xbb\xbf---\r\ndeliver: owner\r\n---\r\n- Look\r\n"
    )
    await beat()
    assert (app.texts(), app.texts(MEMBER)) == (["ok"], [])


async def test_a_quiet_beat_sends_and_previews_nothing(app, model, beat):
    model.script(["Looking at the calendar", call("CronList")], "**HEARTBEAT_OK**")
    previews = []
    with app.agent.live.watching(lambda *shown: previews.append(shown)):
        await beat()
    assert (app.sent, previews) == ([], [])
    assert [run.status for run in await app.runs()] == ["succeeded"]


@pytest.mark.parametrize(
    ("answers", "sent"),
    [
        (["`NO_REPLY`."], []),
        (["```\nHEARTBEAT\\_OK\n```"], []),
        (["All is well.\n\nHEARTBEAT_OK", "HEARTBEAT_OK"], []),
        (["HEARTBEAT_OK. The disk is full.", "The disk is full."], ["The disk is full."]),
        (["NO_REPLY\nIt rains.", "NO_REPLY\nIt rains."], ["It rains."]),
        (["The probe did not say HEARTBEAT_OK"], ["The probe did not say HEARTBEAT_OK"]),
    ],
)
async def test_silence(app, model, beat, answers, sent):
    model.script(*answers)
    await beat()
    assert (app.texts(), len(model.requests)) == (sent, len(answers))


@both
async def test_an_alert_is_sent_once_a_day_and_requests_do_not_grow(app, model, beat):
    model.script("The disk is full.", "**The disk is full!**")
    model.respond = lambda request: "The disk is full."
    for _ in range(6):
        await beat()
    assert app.texts() == app.texts(MEMBER) == ["The disk is full."]
    assert "The disk is full." in model.requests[1].last_user_text
    assert len({request.size for request in model.requests[1:]}) == 1
    await app.advance(days=1)
    assert len(app.texts()) == 2


async def test_a_report_to_the_owner_is_not_shown_to_a_beat_for_everyone(app, model, beat):
    write(app, "HEARTBEAT", "---\ndeliver: owner\n---\n- Look")
    model.script("Your test results are in.")
    await beat()
    write(app, "HEARTBEAT", "- Look")
    await beat()
    assert "test results" not in model.requests[1].text


async def test_active_hours_hold_the_heartbeat_but_no_reminder(app, model, beat):
    await app.configure(heartbeat={"active_hours": "08:00-22:00", "model": "fake/small"})
    await app.add(at="2027-01-09 03:00", say="Pill")
    await app.advance(to="2027-01-09T02:00:00Z")
    assert (app.texts(), model.requests) == (["Pill"], [])
    await app.advance(to="2027-01-09T07:00:00Z")
    assert [request.model for request in model.requests] == ["small"]


@both
async def test_heartbeat_wake_beats_after_the_turn_at_any_hour(app, model, beat):
    await app.configure(heartbeat={"active_hours": "01:00-02:00"})
    model.script(call("HeartbeatWake", message="A parcel came."), "Woken")
    model.script(call("HeartbeatWake"), "Fetch the parcel.")
    await app.say("Wake the heartbeat")
    assert f"also reach user {MEMBER}" in await question(app)
    await app.press("Allow")
    await step_until(app, lambda: len(app.texts()) == 3)
    assert app.texts()[1:] == ["Woken", "Fetch the parcel."]
    assert "A parcel came." in model.requests[2].last_user_text
    assert "Refused" in model.requests[3].tool_results[0]


async def test_a_beat_by_hand_reads_the_file_fresh(app, model):
    job = await app.runtime.lifecycle.heartbeat.sync()
    write(app, "HEARTBEAT", "- Water the fern.")
    await app.scheduler.runs.start(job)
    await app.settle()
    assert "fern" in model.requests[0].last_user_text
    assert "empty" not in model.requests[0].last_user_text


async def test_alerts_that_differ_by_a_sign_are_both_sent(app, model, beat):
    alerts = ["Server: ✅", "Server: ❌", "Freezer is at -5 °C", "Freezer is at 5 °C"]
    model.script(*alerts)
    for _ in alerts:
        await beat()
    assert app.texts() == alerts


async def test_a_line_above_a_rule_is_a_checklist(app, beat):
    write(app, "HEARTBEAT", "Check my inbox\n---\n")
    await beat()
    assert app.texts() == ["ok"]


async def test_a_setting_in_the_body_is_reported_at_its_line(app, beat):
    write(app, "HEARTBEAT", "Check my inbox\ndeliver: owner\n")
    await beat()
    assert "line 2" in app.texts()[0]


@pytest.mark.parametrize("answer", ["HEARTBEAT_OK, nothing new", "HEARTBEAT_OK (nothing new)"])
async def test_a_silence_word_with_a_remark_is_asked_about(app, model, beat, answer):
    model.script(answer, "HEARTBEAT_OK")
    await beat()
    assert app.texts() == []
