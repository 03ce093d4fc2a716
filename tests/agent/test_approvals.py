import pytest

from tests.agent.conftest import GROUP, question, results
from tests.support.homes import MEMBER
from tests.support.models import call, hang
from wakeful.agent.tables import Approval, Entry
from wakeful.core.errors import NotFoundError
from wakeful.scheduler.tables import Job

MARK = call("Bash", command="echo x >> marks")
HOURLY = {"kind": "interval", "every_ms": 3_600_000}


def marks(app):
    path = app.home / "workspace/marks"
    return path.read_text().count("x") if path.exists() else 0


@pytest.mark.both_databases
@pytest.mark.parametrize(("label", "runs"), [("Allow", 1), ("Deny", 0)])
async def test_an_answer_given_over_a_restart_stands(app, model, label, runs):
    model.script(MARK, "done")
    await app.say("mark")
    assert "echo x >> marks" in await question(app)
    await app.restart()
    await app.press(label)
    assert await app.press("Allow") == "That question is closed."
    await app.configure(tools={"shell": "allow"})
    await app.settle()
    assert marks(app) == runs
    assert app.texts()[1:] == ["done"]


@pytest.mark.parametrize("how", ["expiry", "a new message"])
async def test_no_answer_is_a_no(app, model, how):
    model.script(MARK)
    await app.say("mark")
    await question(app)
    await (app.advance(minutes=10) if how == "expiry" else app.chat("never mind"))
    assert await app.press("Allow") == "That question is closed."
    assert "did not allow" in (await results())[0]
    assert marks(app) == 0


async def test_only_the_person_who_was_asked_may_answer(app, model):
    model.script(call("Bash", command="echo a\rb\u202e"))
    await app.say("mark", session=GROUP)
    assert (await question(app)).endswith("echo a\\rb\\u202e")
    with pytest.raises(NotFoundError):
        await app.runtime.chat.buttons.press(
            f"allow:{(await Approval.first()).id}", app.actor(MEMBER, origin=GROUP)
        )


async def test_a_subagent_asks_where_the_person_is(app, model):
    model.script(call("Agent", prompt="mark"), MARK)
    await app.say("mark", session="web:a")
    await question(app)
    assert (await Entry.get(role="notice")).session == "web:a"


async def test_a_job_is_approved_once_and_again_when_its_command_changes(app, model, use):
    model.script(call("CronAdd", name="m", command="echo x >> marks", schedule=HOURLY))
    await app.say("hourly")
    await question(app)
    assert not await Job.exists(name="m")
    await app.press("Allow")
    await app.settle()
    await app.advance(hours=1)
    await use("CronUpdate", name="m", new_name="n")
    await app.advance(hours=1)
    assert marks(app) == 2
    model.script(call("CronUpdate", name="n", command="echo xxx >> marks"))
    await app.say("more")
    assert "xxx" in await question(app)
    await app.press("Deny")
    await app.advance(hours=1)
    assert marks(app) == 3


async def test_an_unapproved_job_fails_at_once_with_a_button(app, model, run_job):
    run = await run_job(MARK, actor=app.actor(origin="chat:1001"))
    assert marks(app) == 0
    await app.press("Allow its commands")
    model.script(MARK, "ok")
    await app.scheduler.runs.start(await Job.get(id=run.job_id))
    await app.settle()
    assert marks(app) == 1


async def test_allowing_a_background_command_allows_no_other(app, model):
    def respond(request):
        if request.after_tool:
            return "ok"
        woken = "Background task" in request.last_user_text
        return MARK if woken else call("Bash", command="echo built", run_in_background=True)

    model.respond = respond
    await app.say("build")
    await question(app)
    await app.press("Allow")
    await app.settle()
    assert "built" in model.requests[-1].last_user_text
    assert "not approved" in (await results())[-1]
    assert marks(app) == 0


async def test_silence_is_told_as_the_cause(app, model):
    model.script(MARK)
    await app.say("mark")
    await question(app)
    await app.advance(minutes=10)
    assert "No answer came in 10 minutes" in app.texts()[1]


async def test_one_press_allows_the_commands_of_a_turn_and_of_no_other(app, model):
    model.script(*[MARK] * 6, "done", MARK)
    await app.say("mark six times")
    await question(app)
    await app.restart()
    await app.press("Allow for this turn")
    await app.settle()
    assert marks(app) == 6
    assert app.texts()[1:] == [*["Running, as you allowed:\necho x >> marks"] * 5, "done"]
    await app.say("once more")
    assert await question(app) == "Run this command?\necho x >> marks"
    assert await app.press("Deny") == "Denied."


@pytest.mark.parametrize("then", ["a page", "the background", "a job"])
async def test_leave_for_a_turn_covers_nothing_that_is_dictated_or_outlasts_it(
    app, model, site, then
):
    steps = {
        "a page": [call("WebFetch", url=site.url), MARK],
        "the background": [call("Bash", command="echo x >> marks", run_in_background=True)],
        "a job": [call("CronAdd", name="m", command="echo x >> marks", schedule=HOURLY)],
    }
    model.script(MARK, *steps[then])
    await app.say("work")
    await question(app)
    await app.press("Allow for this turn")
    await question(app)
    assert [button.label for button in app.sent[-1].buttons] == ["Allow", "Deny"]
    assert marks(app) == 1


async def test_a_new_message_ends_the_leave_for_a_turn(app, model):
    thinking = hang()
    model.script(MARK, thinking)
    await app.say("work")
    await question(app)
    await app.press("Allow for this turn")
    await model.wait_for_requests(2)
    await app.say("no, wait")
    thinking.release(MARK)
    await question(app)
    assert marks(app) == 1


async def test_a_job_is_shown_in_words_and_whole(app, model):
    command = f"echo {'long ' * 100}\nrm old.log"
    job = {"name": "tidy", "command": command, "schedule": HOURLY}
    model.script(call("CronAdd", **job, check={"command": "test -f old.log\nTo: nobody"}))
    await app.say("tidy up")
    assert await question(app) == (
        "Allow this job to run commands while you are away?\n"
        "Name: tidy\n"
        "When: every hour (Europe/Rome)\n"
        "Only if this command succeeds: test -f old.log\n"
        "    To: nobody\n"
        "To: this chat\n"
        f"Runs this command:\n{command}"
    )
