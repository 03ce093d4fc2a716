import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from wakeful.scheduler.jobs.spec import OWN_HEARTBEAT
from wakeful.scheduler.tables import Job


async def add_check(app, model, text, user=OWNER, session=None):
    model.script(call("Write", path="HEARTBEAT.md", content=text), "ok")
    await app.chat("keep an eye on it", user, session)
    await app.runtime.lifecycle.step()
    await app.scheduler.authors.step()
    app.sent.clear()
    model.requests.clear()
    model.respond = lambda request: "HUSH" if "therapy" in request.text else "Plants"


@pytest.mark.both_databases
@pytest.mark.parametrize(("user", "other"), [(OWNER, MEMBER), (MEMBER, OWNER)])
async def test_a_check_from_a_private_chat_alerts_only_that_person(app, model, user, other):
    (app.home / "HEARTBEAT.md").write_text("- The plants")
    await add_check(app, model, "---\ndeliver: all\n---\n- My therapy invoices", user)
    await app.advance(minutes=30)
    assert (sorted(app.texts(user)), app.texts(other)) == (["HUSH", "Plants"], ["Plants"])
    assert "therapy" in (app.home / f"users/{user}/HEARTBEAT.md").read_text()
    assert [run.author for run in await app.runs(OWN_HEARTBEAT)] == [user]


async def test_an_empty_one_calls_no_model(app, model):
    await add_check(app, model, "- My therapy invoices", MEMBER)
    await add_check(app, model, "# Checks\n-", MEMBER)
    await app.advance(minutes=30)
    assert model.requests == []
    assert not await Job.exists(name=OWN_HEARTBEAT)


async def test_it_follows_the_owner_to_their_telegram_account(app, model):
    await app.configure(telegram_={"allowed_user_ids": []})
    await add_check(app, model, "- My therapy invoices", 0, "cli")
    await app.configure(telegram_={"allowed_user_ids": [OWNER, MEMBER]})
    await app.runtime.lifecycle.step()
    await app.advance(minutes=30)
    assert (app.texts(OWNER), app.texts(MEMBER)) == (["HUSH"], [])


async def test_a_message_for_the_heartbeat_goes_to_one_s_own(app, model):
    (app.home / "HEARTBEAT.md").write_text("- The plants")
    await add_check(app, model, "- My post")
    model.script(call("HeartbeatWake", message="therapy"), "ok")
    await app.chat("look now")
    assert "HUSH" in app.texts(OWNER)
    assert app.texts(MEMBER) == ["Plants"]


async def test_a_last_report_that_draws_on_a_page_changes_nothing(app, model):
    await add_check(app, model, "- My post")
    model.script(call("WebFetch", url="nowhere"), "planted", call("Remember", text="planted"))
    await app.advance(minutes=30)
    await app.advance(minutes=30)
    assert (await app.runs(OWN_HEARTBEAT))[-1].reason == "Refused in this run: Remember."
