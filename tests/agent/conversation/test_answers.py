import pytest

from tests.agent.conftest import SOON
from tests.support.models import call
from wakeful.agent.reminders.promises import NOT_SCHEDULED, promises_in
from wakeful.scheduler.tables import Job

PROMISE = "I'll remind you at 18:00."


async def test_an_empty_promise_is_corrected_once(app, model):
    model.script(PROMISE, call("CronAdd", name="a", say="b", schedule=SOON), PROMISE)
    await app.chat("remind me")
    assert await Job.exists(name="a")
    assert app.texts()[-1] == PROMISE


async def test_a_repeated_empty_promise_gets_a_notice(app, model):
    await app.add(say="Something else", at="2027-01-08 12:00")
    model.respond = lambda _: PROMISE
    await app.chat("remind me")
    assert len(model.requests) == 2
    assert NOT_SCHEDULED in app.texts()[0]


@pytest.mark.parametrize("schedule", [{"at": "2027-01-08 18:00"}, {"cron": "0 12,18 * * *"}])
async def test_a_promise_about_a_job_that_exists_stands(app, model, schedule):
    await app.add(say="Take the pills", **schedule)
    model.script(answer := "I'll remind you about the pills at 6 pm.")
    await app.chat("is it set?")
    assert app.texts() == [answer]


def test_promises_are_told_from_offers_quotes_and_figures_of_speech():
    promises = [
        "No problem, I'll remind you at 18:00.",
        "I'll remind you at 6 to check if the oven is off.",
        "I’ve set a reminder for tomorrow, let me know if you need more.",
        "✅ Reminder set for 9:00.",
        "Your reminder has been scheduled.",
    ]
    others = [
        "I'll remind you that Rome is the capital.",
        "I'll alert you: this recipe is spicy.",
        "Tell me when, and I'll remind you.",
        "I'll remind you if you give me a time.",
        "Shall I set a reminder?",
        "Once the reminder is set, you get a receipt.",
        'In Italian, "I\'ll remind you at six" is "te lo ricordo alle sei".',
        "```\nprint('Reminder set')\n```",
        "I've created a reminder template in notes.md.",
        "I set a reminder earlier, and it rang at nine.",
        "No reminder is set.",
    ]
    assert [text for text in promises + others if promises_in(text)] == promises
