import pytest

from tests.chat.faces import send
from tests.support.homes import MEMBER
from tests.support.models import hang
from wakeful.core.errors import NotAllowedError


@pytest.mark.parametrize("text", ["/model", "/model fake/other"])
async def test_a_member_can_neither_see_nor_switch_it(app, text):
    with pytest.raises(NotAllowedError, match="Only the owner"):
        await send(app, text, MEMBER)


async def test_a_switch_goes_on_after_a_crash_and_outlasts_a_restart(app, model):
    model.script(hang())
    await send(app, "/model fake/other")
    await send(app, "hello")
    await app.step()
    await model.wait_for_requests()
    await app.restart()
    assert app.agent.models.default_name == "fake/model"
    await app.settle()
    assert [text[:27] for text in app.texts()] == ["The model is now fake/other", "ok"]
    assert model.requests[-1].model == "other"
    await app.restart()
    assert app.agent.models.default_name == "fake/other"


async def test_stop_during_the_proof_changes_nothing(app, model):
    proof = hang()
    model.script(proof)
    await send(app, "/model fake/other")
    await app.step()
    await model.wait_for_requests()
    assert (await send(app, "/stop")).text == "Stopped."
    proof.release(model.respond)
    await app.settle()
    assert app.agent.models.default_name == "fake/model"


async def test_a_failed_switch_opens_with_its_cause(app):
    await send(app, "/model faek/other")
    await app.settle()
    assert app.texts()[0].startswith("Unknown provider 'faek'.")


async def test_a_broken_settings_file_is_left_as_it_is(app, home):
    (home / "agent.toml").write_text("[model\n")
    await send(app, "/model fake/other")
    await app.settle()
    assert "agent.toml" in app.texts()[0]
    assert "still fake/model" in app.texts()[0]
    assert (home / "agent.toml").read_text() == "[model\n"
