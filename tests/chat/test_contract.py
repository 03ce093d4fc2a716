"""What holds on Telegram, in the web chat and in the terminal alike."""

import pytest

from tests.support.models import fail
from wakeful.chat.commands import COMMANDS

# What is typed, in this order, and part of what comes back.
EXCHANGES = [
    ("/start", "you are my owner"),
    ("/help", "/skip JOB [DAY] – leave out one time"),
    ("/jobs", "No jobs yet"),
    ("/remind every day at 8 take pills", "Scheduled: take pills"),
    ("/agenda", "08:00 take pills"),
    ("/why pills", "every day at 08:00"),
    ("/runs", "Nothing has run yet"),
    ("/pause Pills", "Paused: take pills"),
    ("/resume pills", "Resumed: take pills"),
    ("/skip pills", "Skipped "),
    ("/move pills to 9:30", "09:30: take pills"),
    ("/done pills", "no reminder open"),
    ("/pause all until 1 March 2060", "take pills: paused until Mon 1 Mar 2060"),
    ("/resume all", "Resumed 1 job."),
    ("/allowed", "not allowed any host"),
    ("/region", "those of IT"),
    ("/region de-by", "those of DE-BY"),
    ("/timezone Lima until 1 March 2060", "it is Europe/Rome again"),
    ("/timezone Tokyo", "Asia/Tokyo"),
    ("/quiet 22-7", "22:00-07:00 (Asia/Tokyo)"),
    ("/usage", "Today: 0 tokens"),
    ("/status", "Jobs: 1"),
    ("/model", "The model is fake/model."),
    ("/users", "User 1002: in agent.toml"),
    ("/invite", "link"),
    ("/new", "fresh conversation"),
    ("/stop", "I wasn't working on anything"),
    ("/run nothing", "there is no job “nothing”"),
    ("/JOBZ", "Did you mean /jobs?"),
    ("/delete take pills", "Deleted: take pills"),
]


def test_the_exchanges_leave_out_no_command():
    assert {typed.split()[0] for typed, _ in EXCHANGES} >= {f"/{one.name}" for one in COMMANDS}


async def test_every_command_answers_and_the_model_sees_none_of_it(face, model):
    for typed, expected in EXCHANGES:
        assert expected in (await face.say(typed)).text, typed
    assert not model.requests
    assert (await face.say("/etc/hosts is what?")).text == "ok"
    assert len(model.requests[0].messages) == 1
    assert "/pause" in model.requests[0].system


async def test_buttons_lead_through_the_jobs_and_undo_a_reminder(face):
    await face.say("/remind every day at 8 pills")
    assert (await face.say("/remind in 2 hours tea")).buttons == ["Undo"]
    undone = await face.press("Undo")
    assert ("Undone" in undone.text, undone.buttons) == (True, [])

    assert (await face.say("/jobs")).buttons == ["pills"]
    assert (await face.press("pills")).buttons == [
        "Run now",
        "Pause",
        "Skip next",
        "Delete",
        "Back",
    ]
    paused = await face.press("Pause")
    assert ("Paused: pills" in paused.text, paused.buttons[1]) == (True, "Resume")
    assert "cannot be undone" in (await face.press("Delete")).text
    assert "No jobs yet" in (await face.press("Yes, delete")).text


async def test_each_change_of_times_has_undo(face):
    await face.say("/remind every day at 8 pills")
    await face.say("/remind every day at 9 walk")

    async def state():
        return [(await face.say(text)).text for text in ("/jobs", "/region")]

    before = await state()
    for typed in (
        *("/skip pills", "/move pills to 11:15", "/pause pills", "/pause walk until 1 May 2060"),
        *("/pause all", "/timezone Lima until 1 May 2060", "/region FR"),
    ):
        assert (await face.say(typed)).buttons == ["Undo"], typed
        assert "Undone" in (await face.press("Undo")).text, typed
        assert await state() == before, typed

    await face.press(*(await face.say("/jobs")).buttons[:1])
    skipped = await face.press("Skip next")
    assert (skipped.text.startswith("Skipped "), skipped.buttons) == (True, ["Undo"])
    await face.press("Undo")
    assert await state() == before


async def test_the_model_hears_that_its_receipt_was_undone(face, model):
    await face.say("hello")
    await face.say("/remind every day at 8 pills")
    await face.press("Undo")
    await face.say("is it set?")
    assert "The job “pills” does not exist" in model.requests[-1].text


async def test_new_forgets_the_conversation(face, model):
    for text in ("the word is plum", "which?", "/new", "which?"):
        await face.say(text)
    assert ["plum" in request.text for request in model.requests] == [True, True, False]


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_the_next_message_answers_a_question_and_a_later_one_does_not(face, model):
    await face.say("/timezone")
    assert [(await face.say(text)).text for text in ("hello", "Sofia")] == ["ok", "ok"]

    assert "When" in (await face.say("/remind take pills")).text
    assert "Tell me your city" in (await face.say("every day at 18:00")).text
    await face.say("/jobs")
    assert "1 job moved" in (await face.say("Sofia")).text
    assert len(model.requests) == 2


async def test_a_model_is_switched_to_only_once_it_has_called_a_tool(face, model, home):
    before = (home / "agent.toml").read_text()
    model.script(fail(404), *["I use no tools."] * 3)
    for name, cause in [
        ("fake/unknown", "Check the model's name"),
        ("fake/chatty", "did not call the tool"),
        ("faek/model", "Did you mean 'fake'?"),
        ("anthropic/claude", "ANTHROPIC_API_KEY"),
    ]:
        refusal = (await face.say(f"/model {name}")).text
        assert (cause in refusal, "still fake/model" in refusal) == (True, True), refusal
    assert "not the name of a model" in (await face.say("/model the best one")).text
    assert (home / "agent.toml").read_text() == before

    assert "The model is now fake/better" in (await face.say("/model fake/better")).text
    await face.say("hello")
    assert model.requests[-1].model == "better"
    assert 'name = "fake/better"' in (home / "agent.toml").read_text()
