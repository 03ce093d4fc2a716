"""Commands that carry out a run themselves, since no server is there."""

import asyncio

import pytest

from tests.support.models import call, fail, hang
from tests.support.waiting import until
from wakeful.core.home import Home
from wakeful.gateway.store import open_store

ADD = ("cron", "add", "job", "--every", "1h")


async def test_run_prints_only_the_result_and_runs_nothing_else(cli, model):
    model.script("Sunny")
    await cli(*ADD, "--prompt", "Weather?")
    await cli("cron", "add", "other", "--in", "1ms", "--say", "hi")

    done = await cli("cron", "run", "job")

    assert (done.code, done.out) == (0, "Sunny\n")
    assert done.err.startswith("It has not been delivered. There is no bot token.")
    assert [run["job"] for run in (await cli("cron", "runs", "--json")).json] == ["job"]


async def test_a_failed_run_exits_non_zero(cli, model):
    model.script(fail(401, "Wrong key"))
    await cli(*ADD, "--prompt", "Weather?")

    done = await cli("cron", "run", "job", "--json")

    assert done.code == 1
    assert '"status": "failed"' in done.out
    assert "401" in done.err
    assert len(done.err.splitlines()) == 1


async def test_a_wait_for_a_retry_is_told_and_can_be_cancelled(cli, model, capsys):
    model.script(fail(503))
    await cli(*ADD, "--prompt", "Weather?")

    running = asyncio.create_task(cli("cron", "run", "job"))
    await until(lambda: "Trying again" in capsys.readouterr().err)
    running.cancel()

    assert (await running).code == 130
    assert (await cli("cron", "runs", "--json")).json[0]["status"] == "cancelled"


async def test_interrupting_a_chat_cancels_its_turn(cli, model):
    model.script(hang(), "Second")
    chatting = asyncio.create_task(cli("chat", "first"))
    await model.wait_for_requests()
    chatting.cancel()

    assert "cancelled" in (await chatting).err
    assert (await cli("chat", "second")).out == "Second\n"


async def test_a_run_left_by_a_crash_does_not_block_the_next(cli, home):
    assert (await cli(*ADD, "--say", "hi", "--check-command", "true")).out.startswith("Scheduled")
    async with open_store(Home(home)) as store:
        await store.scheduler.runs.start(await store.scheduler.jobs.find("job", store.owner))

    assert (await cli("cron", "run", "job")).out == "hi\n"


async def test_chat_prints_the_receipt_and_the_answer_and_remembers(cli, model):
    schedule = {"kind": "cron", "expr": "0 9 * * *"}
    model.script(call("CronAdd", name="mail", schedule=schedule, say="Mail"), "All set.")

    done = await cli("chat", "-", stdin="Remind me about the mail")
    await cli("chat", "and", "then?")
    await cli("chat", "/new")
    await cli("chat", "hello")

    assert done.out.startswith("Scheduled: mail\n")
    assert done.out.endswith("\nAll set.\n")
    assert ["All set." in str(request) for request in model.requests[2:]] == [True, False]


async def test_with_no_terminal_a_command_is_denied(cli, model, home):
    model.script(call("Bash", command="touch made"), "I could not.")

    done = await cli("chat", "make a file")

    assert "touch made" in done.out
    assert "Denied" in done.err
    assert not list(home.rglob("made"))


async def test_a_failed_turn_is_told_once_on_stderr(cli, model):
    model.script(fail(401))

    done = await cli("chat", "hello")

    assert (done.code, done.out, len(done.err.splitlines())) == (1, "", 1)


async def test_a_lifecycle_prompt_runs_on_request(cli, model, home):
    assert "Skipped" in (await cli("lifecycle", "run", "heartbeat")).err
    (home / "HEARTBEAT.md").write_text("- Check the plants")
    model.script("Water the fern")

    assert (await cli("lifecycle", "run", "heartbeat")).out == "Water the fern\n"


@pytest.mark.sqlite_only
async def test_a_backup_restores_into_a_new_home(cli, tmp_path):
    await cli(*ADD, "--say", "hi")
    await cli("backup", tmp_path / "saved.tar.gz")

    assert (await cli("restore", tmp_path / "saved.tar.gz", "--home", tmp_path / "new")).code == 0
    assert f"Home: {tmp_path / 'new'}" in (await cli("status")).out
    assert (await cli("status", "--json")).json["jobs"] == 1


async def test_the_doctor_fails_with_a_fix(cli, home):
    (home / "agent.toml").write_text("timezon = 'UTC'")

    done = await cli("doctor")

    assert done.code == 1
    assert "FAIL  settings" in done.out
    assert "Fix: " in done.out


async def test_service_prints_a_unit_for_this_home(cli, home):
    assert f'--home "{home}" serve' in (await cli("service")).out
