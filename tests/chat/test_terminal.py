"""What is particular to `wakeful chat`: numbered choices, its prompt, and exit codes."""

import pytest

from tests.support.models import call
from wakeful.gateway.cli import chat as terminal

MARK = call("Bash", command="echo x >> marks")


async def test_a_refused_command_fails_and_prints_only_the_cause(cli):
    done = await cli("chat", "/pause nothing")
    assert (done.code, done.out) == (1, "")
    assert done.err == "Error: Not found: there is no job “nothing”. /jobs lists yours.\n"


async def test_it_says_when_nothing_is_there_to_fire_a_job(cli):
    typed = ("/remind in 1h tea", "/usage", "/run tea")
    warned = ["not running" in (await cli("chat", text)).err for text in typed]
    assert warned == [True, False, True]


async def test_a_number_presses_only_what_the_last_message_offered(cli, model):
    await cli("chat", "/remind in 1h tea")
    await cli("chat", "/remind in 2h walk")
    assert "Undone" in (await cli("chat", "/1")).out
    assert "no choice 1" in (await cli("chat", "/1")).err
    assert (await cli("chat", "1")).out == "ok\n"
    assert [job["name"] for job in (await cli("cron", "list", "--json")).json] == ["tea"]


async def test_the_choices_of_several_receipts_say_whose_they_are(cli, model):
    added = [call("CronAdd", name=name, say=name, when="in 1 hour") for name in ("tea", "walk")]
    model.script(added, "Both are set.")
    done = await cli("chat", "two things")
    assert done.err.startswith("  /1 Undo (Scheduled: tea)\n  /2 Undo (Scheduled: walk)\n")


@pytest.mark.parametrize(
    ("typed", "told", "marks"),
    [(["t"], "further commands", 2), (["y", "n"], "Allowed.", 1), (["", "what?"], "Denied.", 0)],
)
async def test_the_prompt_takes_yes_no_or_the_turn(
    cli, model, home, monkeypatch, typed, told, marks
):
    answers = list(typed)
    monkeypatch.setattr(terminal, "is_interactive", lambda: True)
    monkeypatch.setattr(terminal, "ask", lambda _question: answers.pop(0))
    model.script(MARK, MARK, "done")
    done = await cli("chat", "mark twice")
    assert (told in done.out, answers) == (True, [])
    assert sum(path.read_text().count("x") for path in home.rglob("marks")) == marks
