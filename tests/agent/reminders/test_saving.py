import pytest

from tests.scheduler.conftest import rig  # noqa: F401
from tests.support.homes import OWNER
from wakeful.agent.reminders.saving import save_reminder
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.tables import Job
from wakeful.scheduler.views.text import next_times


@pytest.fixture
def save(rig):  # noqa: F811
    async def save(phrase):
        """Said on Friday 8 January 2027 at 11:00."""
        actor = Actor(rig.people.find(OWNER), from_chat=True)
        receipt = await save_reminder(rig.scheduler, phrase, actor, rig.clock.now())
        return receipt.text, await Job.get(name="pills")

    return save


@pytest.mark.parametrize(
    ("phrase", "count", "last"),
    [
        ("every day at 8 pills for 7 days", 7, "01-15 08:00"),
        ("every day at 8 and 20 for a week pills", 14, "01-15 08:00"),
        ("every day at 8 for 90 days pills", 90, "04-08 08:00"),
        ("every monday at 9 for 6 weeks pills", 6, "02-15 09:00"),
        ("every 8 hours for 5 days pills", 15, "01-13 11:00"),
        ("every 15 minutes for the next hour pills", 4, "01-08 12:00"),
        ("pills every 6 hours for 4 doses", 4, "01-09 11:00"),
        ("every day at 9pm until tuesday pills", 5, "01-12 21:00"),
        ("every day at 9pm until friday pills", 8, "01-15 21:00"),
        ("every day until tuesday at 5pm pills", 5, "01-12 17:00"),
        ("every day at 8 from tomorrow until 20 jan pills", 12, "01-20 08:00"),
        ("every hour until 5pm pills", 6, "01-08 17:00"),
    ],
)
async def test_a_course_ends_after_its_last_time(save, phrase, count, last):
    _, job = await save(phrase)
    times = next_times(job, 1000)
    assert (len(times), f"{times[-1].astimezone(job.tz):%m-%d %H:%M}") == (count, last)


@pytest.mark.parametrize(
    ("phrase", "minutes"),
    [
        ("at 8pm pills until I press done", 10),
        ("at 8pm pills every 15 min until i tap done", 15),
        ("every day at 8 pills, nag me every 5 min", 5),
    ],
)
async def test_a_reminder_can_nag(save, phrase, minutes):
    receipt, _ = await save(phrase)
    assert f"every {minutes} minutes until you press Done" in receipt


async def test_a_single_reminder_nags_after_its_job_has_ended(save, rig):  # noqa: F811
    await save("in 1 min pills, nag me every 5 min")
    for minutes in (1, 5, 5):
        await rig.advance(minutes=minutes)
    assert len(rig.sent) == 3
