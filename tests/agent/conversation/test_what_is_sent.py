"""The person gets what the model had to say: all of it, once, and nothing else."""

import pytest

from tests.support.models import call
from wakeful.agent.conversation import silence

REMEMBER, LOOK = call("Remember", text="Prefers trains"), call("CronList")
TRAIN = "Take the 09:14."
BESIDE_CALLS = [
    # What is written beside a call, the call, the last answer, and what is sent before that.
    (TRAIN, REMEMBER, "Noted.", TRAIN),
    (TRAIN, LOOK, "Done.", TRAIN),
    (TRAIN, REMEMBER, "", TRAIN),
    (TRAIN, call("Remember"), "I could not save that.", TRAIN),
    ("Nimm den Regionalzug.", REMEMBER, "Gespeichert.", "Nimm den Regionalzug."),
    (f"Sure! {TRAIN} Let me save that.", REMEMBER, "Saved for next time.", TRAIN),
    ("Let me note that: take the bus.", REMEMBER, "Noted.", "Let me note that: take the bus."),
    ("Running late is fine today.", REMEMBER, "Noted.", "Running late is fine today."),
    ("Let's take the 09:14.", REMEMBER, "Noted.", "Let's take the 09:14."),
    ("Starting tomorrow it ends.", REMEMBER, "Noted.", "Starting tomorrow it ends."),
    ("I'll take a quick look.", LOOK, "Done.", ""),
    ("Starting Monday it leaves at 9.", LOOK, "Done.", "Starting Monday it leaves at 9."),
    ("Trains:\n\n1. 09:14\n2. 09:44", LOOK, "Enjoy the trip!", "Trains:\n\n1. 09:14\n2. 09:44"),
    (TRAIN, REMEMBER, "You should **take the 09:14** from platform 2.", ""),
    ("Let me check.", LOOK, "Done.", ""),
    ("I'll check the 09:14 first…", LOOK, "It runs.", ""),
    ("Great, now I'm looking at your jobs:", LOOK, "You have none.", ""),
    ("Checking the timetable...", LOOK, TRAIN, ""),
    ("Saving that now. One moment!", REMEMBER, TRAIN, ""),
    ("Ich schaue kurz nach.", LOOK, "Sonnig.", ""),
    ("I'll remind you at 18:00.", call("CronAdd"), "That did not work.", ""),
]


@pytest.mark.parametrize("in_chat", [True, False], ids=["chat", "job"])
async def test_substance_beside_a_call_is_sent_and_narration_is_not(app, model, run_job, in_chat):
    for aside, tool, answer, _ in BESIDE_CALLS:
        model.script([aside, tool], answer)
        await (app.chat("which train?") if in_chat else run_job())
    assert app.texts() == [f"{sent}\n\n{answer}".strip() for _, _, answer, sent in BESIDE_CALLS]


async def test_a_jobs_notes_on_the_way_stay_out_of_its_result(app, run_job):
    await run_job(["Katson kalenteria.", LOOK], ["That list is empty.", LOOK], "No jobs today.")
    assert app.texts() == ["No jobs today."]


async def test_a_job_that_spoke_beside_a_call_and_then_fell_silent_is_asked_once(app, run_job):
    await run_job(["Nothing has changed.", REMEMBER], "NO_REPLY", "NO_REPLY")
    await run_job(["Your train is cancelled.", REMEMBER], "NO_REPLY", "No train today.")
    assert app.texts() == ["No train today."]


@pytest.mark.parametrize(
    "answer",
    [
        *(
            " ",
            "NO_REPLY",
            "`no_reply`",
            "NO\\_REPLY",
            "NO REPLY",
            "NO-REPLY.",
            "**HEARTBEAT_OK**.",
        ),
        *("Heartbeat OK", "[SILENT]", "[silent]", "(no reply)", "<NO_REPLY/>", "<b>NO_REPLY</b>"),
        *('"NO_REPLY"', "NO_REPLY\n\nNO_REPLY", "```text\nNO_REPLY\n```", '{"NO_REPLY": true}'),
        '{"action":"NO_REPLY"}',
        '{"action": "silent", "text": "", "reason": "Nothing is new."}',
        '```json\n{\n  "response": "HEARTBEAT_OK"\n}\n```',
    ],
)
def test_a_marker_is_silence_in_any_spelling(answer):
    assert silence.is_silent(answer)


@pytest.mark.parametrize(
    "form",
    [
        *("{} NO_REPLY", "{}\n\n**NO_REPLY**", "{}NO_REPLY", "{}\nNO_REPLY\nNO_REPLY\n"),
        *("{} NO_REPLY. NO_REPLY", "{} — HEARTBEAT_OK", "{}\n[SILENT]", "[SILENT] {}"),
        *("{} NO_REPLY NO_REPLY", "{}NO_REPLYNO_REPLY", "{}\n[SILENT] [SILENT]"),
        *("NO_REPLY\n{}", "HEARTBEAT_OK. {}", "`NO_REPLY` - {}", "NO_REPLY: {}\nNO_REPLY"),
    ],
)
def test_a_marker_beside_a_message_is_taken_out(form):
    answer = form.format("Take your pills.")
    assert silence.is_unclear(answer)
    assert silence.without_markers(answer) == "Take your pills."


@pytest.mark.parametrize(
    "answer",
    [
        *("No reply.", "Silent.", "The word NO_REPLY means silence.", "NO_REPLY means silence."),
        *("The probe did not say HEARTBEAT_OK", "Your phone is set to [SILENT]"),
        *("Mail from no_reply@example.com", "NO-REPLY@EXAMPLE.COM wrote.", "SILENT NIGHT is on."),
        "Answer like this:\n```\nNO_REPLY\n```",
        '{"ticket": 42, "status": "NO_REPLY"}',
        "Tickets:\n- OPEN\n- NO_REPLY",
    ],
)
def test_a_marker_that_is_only_mentioned_stays(answer):
    assert not silence.is_silent(answer)
    assert silence.without_markers(answer) == answer


async def test_a_chat_shows_a_lone_marker_only_if_it_may_be_the_answer(app, model):
    model.script("NO_REPLY", '{"action":"NO_REPLY"}', "[SILENT]", "NO_REPLY", "SILENT")
    for text in ("thanks", "ok", "bye", "Say no_reply.", "An anagram of LISTEN?"):
        await app.chat(text)
    assert app.texts() == [*["The model had nothing to say to that."] * 3, "NO_REPLY", "SILENT"]


async def test_a_mixed_answer_is_asked_about_once_and_then_sent_without_the_marker(app, run_job):
    await run_job("All is well. NO_REPLY", '{"action":"NO_REPLY"}')
    await run_job("Take your pills.\nNO_REPLY", "Take your pills.\nNO_REPLY")
    assert app.texts() == ["Take your pills."]


@pytest.mark.parametrize("in_chat", [True, False], ids=["chat", "job"])
@pytest.mark.parametrize(
    ("answer", "again"),
    [
        ("Your report: sales rose 3%.", False),
        ("**your report** — sales rose 3%", False),
        ("Your report.", False),
        ("NO_REPLY", False),
        ("Your report: sales rose 3.5%.", True),
    ],
)
async def test_an_answer_that_a_caption_holds_is_not_sent_again(
    app, model, run_job, in_chat, answer, again
):
    (app.home / "workspace/report.csv").write_text("3")
    caption = "Your report: sales rose 3%."
    model.script(call("SendFile", path="report.csv", caption=caption), answer)
    run = await (app.chat("send it") if in_chat else run_job())
    assert (run.status, app.texts()) == ("succeeded", [caption, answer] if again else [caption])


async def test_a_captioned_result_still_joins_the_chat_and_reaches_other_places(
    app, model, run_job
):
    (app.home / "workspace/report.csv").write_text("3")
    send = call("SendFile", path="report.csv", caption="Sales rose.")
    run = await run_job(send, "Sales rose.", deliver=["1001", "file:report.md"])
    deliveries = await app.scheduler.outbox.of_runs([run.id])
    assert [(one.destination, one.text) for one in deliveries] == [
        ("chat:1001", "Sales rose."),
        ("file:report.md", "Sales rose."),
    ]
    await app.chat("why?")
    assert "Sales rose." in model.requests[-1].text
