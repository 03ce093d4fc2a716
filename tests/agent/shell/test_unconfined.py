"""Where nothing can confine a command, only one that a person has read runs."""

import pytest

from tests.agent.conftest import question
from tests.support.models import call
from wakeful.agent.shell.sandbox import Confinement

allowing = pytest.mark.parametrize("shell", ["allow"])


@pytest.fixture(autouse=True)
def _unconfined(confine):
    confine(Confinement.NONE)


@allowing
@pytest.mark.parametrize("background", [False, True])
async def test_a_model_s_command_waits_for_the_setting(app, use, background):
    assert "unconfined = true" in await use("Bash", command="touch a", run_in_background=background)
    assert not (app.home / "workspace/a").exists()
    await app.configure(tools={"shell": "allow", "unconfined": True})
    assert await use("Bash", command="echo ran") == "ran\n"


async def test_an_approved_job_s_model_runs_no_command(app, model, run_job):
    await run_job(call("Bash", command="touch a"), "done")
    assert "unconfined = true" in model.requests[-1].tool_results[-1]
    assert not (app.home / "workspace/a").exists()


async def test_each_command_of_a_chat_is_shown_and_then_runs(app, model):
    model.script(call("Bash", command="echo ran"), "done")
    await app.say("go")
    assert "nothing confines" in await question(app)
    assert [button.label for button in app.sent[-1].buttons] == ["Allow", "Deny"]
    await app.press("Allow")
    await app.settle()
    assert model.requests[-1].tool_results == ["ran\n"]


@allowing
async def test_a_command_job_from_a_chat_takes_one_press(app):
    await app.add("cli", command="echo by hand", every=60)
    await app.add("chat", app.actor(origin="chat:1001"), command="echo pulled", every=60)
    await app.advance(60)
    assert "by hand" in app.texts()
    assert "pulled" not in app.texts()
    await app.press("Allow its commands")
    await app.advance(60)
    await app.advance(60)
    assert app.texts().count("pulled") == 2
