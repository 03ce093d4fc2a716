"""What becomes of a request whose time the reader is sure of, whatever the model does with it."""

import pytest

from tests.agent.conftest import question, results
from tests.support.models import call, fail
from wakeful.agent.reminders.promises import NOT_SCHEDULED
from wakeful.agent.tables import Entry
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import next_times

CALL_SAM = "remind me in 20 min to call Sam"
small_context = pytest.mark.parametrize("settings", [{"model_": {"context_tokens": 4096}}])


def first_time(job):
    return f"{next_times(job, 1)[0].astimezone(job.tz):%m-%d %H:%M}"


@pytest.mark.parametrize(
    "step",
    [
        "",
        "NO_REPLY",
        "Sure!",
        "I cannot set reminders.",
        "I'll remind you in 20 minutes. Shall I add a note?",
        "Okay. Is there anything else?",
        fail(401),
        fail(503),
        call("CronList"),
        call("ScheduleWakeup", delaySeconds=20, prompt="call Sam"),
        call("CronAdd", when="in 2 hours", say="call Sam"),
    ],
)
async def test_the_readers_job_is_saved_once_and_its_receipt_is_the_answer(app, model, step):
    await app.configure(model_={"max_turns": 2})
    model.respond = lambda _: step
    await app.chat(CALL_SAM)
    for seconds in (1, 3):
        await app.advance(seconds)
    (receipt,) = app.texts()
    assert "plain reminder.\nScheduled: call Sam" in receipt
    assert not await Entry.exists(text__contains=NOT_SCHEDULED)
    await app.advance(minutes=20)
    assert app.texts()[1:] == ["call Sam"]


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        (CALL_SAM, "Which Sam do you mean?"),
        ("remind me what we said at 9", "We said hello."),
        ("remind me to call Sam", "Tell me when."),
        ("tomorrow at 9 I fly to Oslo", "Have a good trip."),
    ],
)
async def test_nothing_is_saved_after_a_question_or_without_a_sure_request(
    app, model, text, answer
):
    model.script(answer)
    await app.chat(text)
    assert (app.texts(), await Job.all()) == ([answer], [])


async def test_a_reminder_that_the_person_declined_stays_unsaved(app, model, site):
    add = call("CronAdd", when="in 20 min", say="call Sam")
    model.script(call("WebFetch", url=site.put("news")), add, "Not saved.")
    await app.say(CALL_SAM)
    await question(app)
    await app.press("Deny")
    await app.settle()
    assert (app.texts()[-1], await Job.all()) == ("Not saved.", [])


async def test_a_reminder_that_is_there_under_another_name_is_not_doubled(app, use, model):
    await use("CronAdd", name="meds", when="every day at 8am", say="Take the pills!")
    model.script("You have that already.", "Okay.")
    await app.chat("remind me every day at 8am to take the pills")
    assert "Already set: meds" in app.texts()[-1]
    await app.chat("remind me every day at 8am to take the bins out")
    assert await Job.all().count() == 2


@pytest.mark.parametrize(
    ("text", "wrong", "advice"),
    [
        (CALL_SAM, {"when": "in 20 hours"}, 'when="2027-01-08 11:20"'),
        (CALL_SAM, {"when": "every 20 minutes"}, 'when="2027-01-08 11:20"'),
        ("remind me at 5pm to call Sam", {"when": "2027-01-08T17:00Z"}, '"2027-01-08 17:00"'),
        ("every weekday at 9am call Sam", {"when": "0 9 * * *"}, 'when="0 9 * * '),
        ("every day at 9am call Sam", {"when": "tomorrow at 9am"}, 'when="0 9 * * *"'),
        ("every day at 9am call Sam", {"when": "0 9 * * *", "max_runs": 1}, '"0 9 * * *"'),
        ("every day at 9am call Sam", {"when": "0 9 * * *", "timezone": "UTC"}, '"0 9 * * *"'),
        ("every day at 9am for 30 days call Sam", {"when": "0 9 * * *"}, "max_runs=30"),
        ("every 3 hours call Sam", {"every_ms": 180_000}, 'when="every 3 hours"'),
        ("every 3 days at 9 call Sam", {"when": "0 9 */3 * *"}, 'when="every 3 days at 9"'),
        ("every working day at 9 call Sam", {"when": "0 9 * * 1-5"}, '"every working day at 9"'),
        ("daily at 9 from 1 June call Sam", {"when": "0 9 * * *"}, '"daily at 9 from 1 june"'),
        ("call Sam 3 days after I last did it", {"when": "every 3 days"}, "after i last did it"),
    ],
)
async def test_another_time_than_the_one_named_is_refused(app, model, text, wrong, advice):
    model.script(call("CronAdd", say="Call Sam", **wrong), "Which do you want?")
    await app.chat(text)
    assert advice in (await results())[0]
    assert (app.texts(), await Job.all()) == (["Which do you want?"], [])


@pytest.mark.parametrize(
    ("text", "when", "first"),
    [
        (CALL_SAM, "2027-01-08 11:20", "01-08 11:20"),
        ("every hour call Sam", "0 * * * *", "01-08 12:00"),
        ("remind me tomorrow to call Sam", "tomorrow at 8am", "01-09 08:00"),
        ("every day remind me to call Sam", "0 18 * * *", "01-08 18:00"),
        (
            "every other friday at 7pm from 15 Jan call Sam",
            "fortnightly from 15 Jan 7pm",
            "01-15 19:00",
        ),
        (
            "every working day at 9 from 29 March call Sam",
            "workdays at 9 from 29 March",
            "03-30 09:00",
        ),
        ("call Sam 3 days after I last did it", "3 days after i last did it", "01-11 11:00"),
        ("better make it 5pm", "2027-01-12 17:00", "01-12 17:00"),
    ],
)
async def test_what_the_request_leaves_open_is_the_models_choice(app, model, text, when, first):
    model.script(call("CronAdd", say="Call Sam", when=when))
    await app.chat(text)
    job = await Job.get()
    assert (job.spec.say, first_time(job)) == ("Call Sam", first)


@small_context
@pytest.mark.parametrize("others", [[], [call("CronList")]])
async def test_a_small_model_that_repeats_a_failing_call_is_stopped(app, model, others):
    model.respond = lambda _: [call("Read", path="nowhere"), *others]
    await app.chat(CALL_SAM)
    assert (len(model.requests), (await Job.get()).spec.say) == (3, "call Sam")


@small_context
async def test_a_small_model_changes_no_job_for_a_new_reminder(app, model):
    await app.add("pills", say="Pills", cron="0 8 * * *")
    model.script([call("CronRemove", name="pills"), call("CronUpdate", name="pills", say="Sam")])
    await app.chat(CALL_SAM)
    assert [job.spec.say for job in await Job.all().order_by("id")] == ["Pills", "call Sam"]


@small_context
async def test_a_small_models_job_that_nobody_spoke_of_is_asked_about(app, model):
    model.script(call("CronAdd", when="tomorrow", prompt="Do the laundry"))
    await app.say("hi")
    assert "Do the laundry" in await question(app)
    assert not await Job.exists()


@small_context
@pytest.mark.parametrize(
    ("text", "arguments", "body"),
    [
        (CALL_SAM, {"when": "20", "prompt": CALL_SAM}, {"say": "call Sam"}),
        (CALL_SAM, {"when": "in 20 min"}, {"say": "call Sam"}),
        (CALL_SAM, {"when": "0 9 0 */1 *", "say": "call Sam"}, {"say": "call Sam"}),
        (f"{CALL_SAM}, nag me every 5 min", {"when": "in 20 min"}, {"nag": "5 minutes"}),
        ("at 11:20 sum up the news", {"when": "11"}, {"prompt": "sum up the news"}),
        ("in 20 min sum up notes.md", {"prompt": "Sum up notes"}, {"prompt": "sum up notes.md"}),
        ("in 20 min give me a joke", {"say": "give me a joke"}, {"prompt": "give me a joke"}),
        (
            "in 20 min give me a joke",
            {"say": "Corn", "prompt": "Why?"},
            {"prompt": "give me a joke"},
        ),
        ("in 20 min fetch the same page", {"prompt": "Fetch a.org"}, {"prompt": "Fetch a.org"}),
        ("in 20 min drink water", {"say": "Water"}, {"say": "drink water"}),
    ],
)
async def test_a_small_models_half_call_is_completed_from_the_request(
    app, model, text, arguments, body
):
    model.script([call("CronAdd", **arguments), call("CronAdd", **arguments)])
    await app.chat(text)
    job = await Job.get()
    assert (job.spec.model_dump(include=set(body)), first_time(job)) == (body, "01-08 11:20")
    assert (len(app.texts()), len(model.requests)) == (1, 1)


@pytest.mark.parametrize("settings", [{}, {"model_": {"context_tokens": 4096}}])
@pytest.mark.parametrize(("more", "enabled"), [("", True), (", but keep it paused", False)])
async def test_a_new_job_is_paused_only_if_that_was_asked_for(app, model, more, enabled):
    model.script(call("CronAdd", say="Call Sam", when="in 20 minutes", enabled=False))
    await app.chat(CALL_SAM + more)
    assert (await Job.get()).enabled == enabled
