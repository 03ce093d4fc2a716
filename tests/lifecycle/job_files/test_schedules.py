"""Rules, starts and timed pauses in job files. It is Friday 8 January 2027, 11:00 in Rome."""

import pytest

from tests.lifecycle.job_files.test_sync import cron, look  # noqa: F401
from tests.support.automation import save
from wakeful.scheduler.views.text import describe_state

DAILY = ("schedule: 0 9 * * *", "say: Hello")


@pytest.fixture
def state(app, cron):  # noqa: F811
    """Of the job, once its file holds these lines."""

    async def save_and_look(*lines):
        save(cron / "job.md", *lines)
        return describe_state((await look(app))["job"], app.clock.now())

    return save_and_look


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["rrule: FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1;BYHOUR=9"], "Fri 29 Jan 09:00"),
        (["schedule: FREQ=WEEKLY;INTERVAL=2;BYHOUR=9", "starts: 2027-01-04"], "Mon 18 Jan 09:00"),
        (["afterDone: 3d", "starts: monday 18:00"], "Mon 11 Jan 18:00"),
        (["cron: 0 9 17 5 *", "holidays: after", "region: NO"], "Tue 18 May 09:00"),
        (["cron: 0 9 * * *", "pausedUntil: 2026-12-01"], "Sat 9 Jan 09:00"),
    ],
)
async def test_the_keys_are_read(state, lines, expected):
    assert await state("say: Hello", *lines) == f"next {expected}"


async def test_a_start_in_words_is_read_once(app, state):
    timing = ("rrule: FREQ=DAILY;INTERVAL=10;BYHOUR=9", "starts: tomorrow")
    assert await state(*timing, "say: Hello") == "next Sat 9 Jan 09:00"
    await app.advance(days=3)
    assert await state(*timing, "say: Goodbye") == "next Tue 19 Jan 09:00"


async def test_a_pause_in_words_is_read_once_and_ends_by_itself(app, state):
    paused = "paused until Mon 11 Jan 00:00, next Mon 11 Jan 09:00"
    assert await state(*DAILY, "pausedUntil: monday") == paused
    assert (await state(*DAILY, "pausedUntil: monday", "enabled: false")).startswith("paused: ")
    assert await state(*DAILY, "pausedUntil: monday") == paused
    await app.advance(days=4)
    assert app.texts()
    assert await state(*DAILY, "pausedUntil: monday", "nag: 1h") == "next Wed 13 Jan 09:00"


async def test_a_pause_goes_with_its_line_and_a_bad_one_is_located(state):
    await state(*DAILY, "pausedUntil: 2027-03-01")
    assert await state(*DAILY) == "next Sat 9 Jan 09:00"
    assert "line 4" in await state(*DAILY, "pausedUntil: whenever")
