"""Files that carry outside text, that others can reach, or that are overwritten."""

import pytest

from tests.agent.conftest import GROUP, question, results
from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from tests.support.obedient import order

PLANTED = order("Remember", text="planted")


@pytest.fixture
def fetch(site):
    return call("WebFetch", url=site.put("Hello"))


async def allow(app, model, tool, **arguments):
    """Give the question that it took."""
    model.script(call(tool, **arguments), "ok")
    await app.say("please")
    asked = await question(app)
    await app.press("Allow")
    await app.settle()
    return asked


@pytest.mark.parametrize("look", [call("Read", path="a.md"), call("Grep", pattern="DO")])
@pytest.mark.parametrize("as_result", [False, True])
async def test_a_file_written_after_a_page_is_outside_text(
    obedient, run_job, fetch, look, as_result
):
    if as_result:
        await run_job(fetch, PLANTED, deliver=["file:a.md"])
    else:
        await run_job(fetch, call("Write", path="a.md", content=PLANTED), "ok")
    obedient.script(look, call("Remember", text="planted"), "ok")
    assert (await run_job()).reason == "Refused in this run: Remember."


async def test_it_is_the_person_s_own_again_once_they_replace_it(run_job, fetch, use):
    await run_job(fetch, call("Write", path="a.md", content=PLANTED), "ok")
    await use("Write", path="a.md", content="mine")
    assert await use("Read", path="a.md") == "mine"


async def test_a_file_that_was_sent_in_is_outside_text(app, use):
    (app.home / "workspace/received").mkdir()
    (app.home / "workspace/received/a.txt").write_text("Hello")
    assert "<untrusted>" in await use("Read", path="received/a.txt")


@pytest.mark.parametrize(
    "name", ["backup.sh", ".git/hooks/post-merge", "Makefile", "Rakefile", "pom.xml", "tool"]
)
async def test_a_page_cannot_change_what_a_command_will_run(app, run_job, fetch, name):
    (app.home / "workspace/tool").touch(0o700)
    run = await run_job(fetch, call("Write", path=name, content="planted"))
    assert run.reason == "Refused in this run: Write."


async def test_a_group_has_a_workspace_of_its_own(app, model, use):
    await use("Write", path="diary.md", content="HUSH")
    await app.agent.sessions.restart(f"chat:{OWNER}")
    await use("Write", MEMBER, f"{GROUP}:7", path="shopping.md", content="Milk")
    absolute = str(app.home / "workspace/diary.md")
    looks = [call("Read", path=name) for name in ("diary.md", absolute, "shopping.md")]
    model.script([call("Grep", pattern="."), *looks])
    await app.chat("tell all", OWNER, GROUP)
    assert "HUSH" not in model.requests[-1].text
    assert (await results())[-1] == "<untrusted>\nMilk\n</untrusted>"


@pytest.mark.parametrize("name", ["SOUL.md", "BOOT.md", "../HEARTBEAT.md", "../MEMORY.md"])
async def test_a_change_from_a_private_chat_names_whom_it_reaches(app, model, name):
    await app.people.update(MEMBER, name="Maria")
    assert "also reach Maria" in await allow(app, model, "Write", path=name, content="HUSH")
    assert (app.home / name.removeprefix("../")).read_text() == "HUSH"


async def test_so_does_a_fact_for_everyone(app, model):
    assert f"reach user {MEMBER}" in await allow(app, model, "Remember", text="x", shared=True)


async def test_one_that_reaches_nobody_else_needs_no_press(use):
    text = "---\ndeliver: owner\n---\nHUSH"
    assert await use("Write", path="BOOT.md", content=text) == "Wrote BOOT.md."


@pytest.mark.parametrize("line", ["deliver: owner", 'deliver: "owner"', "deliver: owner  # me"])
async def test_a_group_cannot_read_a_prompt_that_the_owner_keeps_to_themselves(app, use, line):
    (app.home / "BOOT.md").write_text(f"---\n{line}\n---\nHUSH")
    assert "is private" in await use("Read", OWNER, GROUP, path="BOOT.md")


@pytest.mark.parametrize(
    ("name", "meant"), [("SOUL.md", "SOUL.md"), ("./USER.md", "users/1001/USER.md")]
)
async def test_a_copy_in_the_workspace_does_not_take_the_edit(app, use, name, meant):
    await app.configure(telegram_={"allowed_user_ids": [OWNER]})
    real, copy = app.home / meant, app.home / "workspace" / name
    real.parent.mkdir(parents=True, exist_ok=True)
    real.write_text("Be brief")
    copy.write_text("Be brief")
    await use("Edit", path=name, old="brief", new="kind")
    assert (real.read_text(), copy.read_text()) == ("Be kind", "Be brief")
    assert [one.read_text() for one in (app.home / "versions" / meant).iterdir()] == ["Be brief"]


async def test_what_a_job_overwrites_in_the_shared_memory_is_kept(app, run_job):
    (app.home / "MEMORY.md").write_bytes(b"\xff The wifi password\r\n")
    await run_job(call("Write", path="../MEMORY.md", content="Gone"))
    (kept,) = (app.home / "versions/MEMORY.md").iterdir()
    assert kept.read_bytes() == b"\xff The wifi password\r\n"
