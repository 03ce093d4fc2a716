import pytest

from tests.agent.conftest import SOON, both_apis, results
from tests.support.models import call, fail, hang
from tests.support.waiting import until
from wakeful.scheduler.tables import Job

pytestmark = pytest.mark.both_databases
SLOW = "echo x >> marks; sleep 60"


@pytest.fixture
def shell():
    return "allow"


@both_apis
async def test_after_a_crash_no_call_is_made_twice(app, model):
    marks = app.home / "workspace/marks"
    add = call("CronAdd", name="tea", say="Tea", schedule=SOON)
    model.script([add, call("Bash", command=SLOW), call("CronList")], "done")
    await app.say("go")
    await app.step()
    await until(lambda: marks.exists() and marks.read_text())
    await app.restart()
    await app.settle()
    _, unknown, listed = model.requests[-1].tool_results
    assert "outcome unknown" in unknown
    assert "tea" in listed
    assert marks.read_text() == "x\n"
    assert await Job.filter(name="tea").count() == 1
    assert app.texts()[1:] == ["done"]


async def test_a_subagent_goes_on_from_its_own_transcript_after_an_outage(app, model):
    mark = call("Bash", command="echo x >> marks")
    model.script(call("Agent", prompt="mark"), mark, fail(503), "marked", "done")
    await app.chat("go")
    await app.advance(1)
    assert (await results())[-1] == "marked"
    assert (app.home / "workspace/marks").read_text() == "x\n"
    assert app.texts() == ["done"]


async def test_a_command_job_is_not_run_twice_for_a_slot(app):
    marks = app.home / "workspace/marks"
    await app.add(command=SLOW, in_="1m")
    app.clock.advance(60)
    await app.step()
    await until(lambda: marks.exists() and marks.read_text())
    await app.restart()
    await app.settle()
    assert "cut short by a restart" in app.texts()[0]
    assert marks.read_text() == "x\n"


async def test_a_stopped_turn_leaves_a_transcript_that_can_go_on(app, model):
    model.script(call("Agent", prompt="wait"), hang())
    await app.say("go")
    await app.step()
    await model.wait_for_requests(2)
    await app.runtime.chat.turns.stop(app.people.owner, "chat:1001")
    await app.chat("and now?")
    assert model.requests[-1].tool_results == ["Outcome unknown."]
    assert app.texts() == ["ok"]
