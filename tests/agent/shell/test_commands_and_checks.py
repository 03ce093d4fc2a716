import pytest

from tests.agent.shell.conftest import CONFINED
from wakeful.agent.shell.output import MAX_WHOLE_BYTES
from wakeful.scheduler.tables import Job


async def test_a_command_job_sends_output_and_failures_and_no_silence(app, model):
    for name, command in {"a": "echo hi", "b": "true", "c": "echo broke; exit 3"}.items():
        await app.add(name, command=command, in_="1m")
    await app.advance(60)
    failure, output = sorted(app.texts())
    assert output == "hi"
    assert "code 3.\nbroke" in failure
    assert model.requests == []


async def test_a_command_s_result_is_all_of_stdout_and_stderr_shows_only_on_failure(app):
    await app.add("a", command="seq 9000; echo warn >&2", in_="1m", deliver=["file:out"])
    await app.add("b", command="echo half; echo why >&2; exit 1", in_="1m")
    await app.advance(60)
    assert (app.home / "workspace/out").read_text().split() == [str(n + 1) for n in range(9000)]
    assert app.texts() == ["Job “b” failed. The command exited with code 1.\nhalf\nwhy"]


async def test_a_command_that_prints_too_much_is_stopped_and_fails(app):
    await app.add(command="yes", in_="1m", deliver=["file:out"])
    await app.advance(60)
    assert f"printed over {MAX_WHOLE_BYTES:,} bytes" in app.texts()[0]
    assert not (app.home / "workspace/out").exists()


async def test_a_command_check_gates_the_model(app, model):
    await app.add(prompt="Explain", every=60, check={"command": "cat flag"})
    await app.advance(60)
    assert model.requests == []
    (app.home / "workspace/flag").write_text("disk full")
    await app.advance(60)
    assert "disk full" in model.requests[0].last_user_text


async def test_a_price_watch_calls_the_model_only_for_the_change(app, model, site):
    page = "<p>Visitor {}</p><b id=price>{} EUR</b>"
    await app.add(prompt="Cheaper?", every=60, check={"url": site.put(""), "selector": "#price"})
    for visit in range(101):
        site.put(page.format(visit, 90))
        await app.advance(60)
    assert (len(site.visits), model.requests, app.sent) == (101, [], [])
    site.put(page.format(0, 70))
    await app.advance(60)
    await app.advance(60)
    (request,) = model.requests
    assert "-90 EUR\n+70 EUR" in request.last_user_text


async def test_a_change_deep_in_one_long_line_is_shown(app, model, site):
    def prices(middle):
        return site.put(
            f"[{'1,' * 20_000}{middle},{'1,' * 20_000}1]", content_type="application/json"
        )

    await app.add(prompt="Look", every=60, check={"url": prices(555)})
    await app.advance(60)
    prices(777)
    await app.advance(60)
    assert "+777," in model.requests[0].last_user_text


async def test_a_job_whose_workspace_is_gone_is_paused(app, tmp_path):
    (project := tmp_path / "project").mkdir()
    await app.add(command="pwd", every=60, workspace=str(project))
    await app.advance(60)
    project.rmdir()
    await app.advance(60)
    assert app.texts()[0] == str(project)
    assert "is gone" in (await Job.get(name="job")).paused_reason


@pytest.mark.parametrize("confinement", CONFINED)
async def test_the_account_s_credentials_are_hidden_unless_passed(
    app, tmp_path, monkeypatch, confine, confinement
):
    confine(confinement)
    account = tmp_path / "account"
    (account / ".ssh").mkdir(parents=True)
    for name in (".ssh/key", ".ssh/hosts", ".netrc", "notes"):
        (account / name).write_text(f"{name}\n")
    monkeypatch.setenv("HOME", str(account))
    await app.add(
        command="cat .ssh/{key,hosts} .netrc notes 2>/dev/null; true",
        every=60,
        workspace=str(account),
    )
    await app.advance(60)
    for passed in ("~/.ssh/hosts", "~/.ssh"):
        await app.configure(tools={"pass_files": [passed]})
        await app.advance(60)
    assert app.texts() == ["notes", ".ssh/hosts\nnotes", ".ssh/key\n.ssh/hosts\nnotes"]
