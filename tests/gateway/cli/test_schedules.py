"""Rules, holidays, skips, moves and pauses on the command line."""

import shlex
from datetime import UTC, datetime

import pytest

EVERY_OTHER_FRIDAY = "'FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19'"


@pytest.fixture
def cron(cli):
    return lambda line: cli("cron", *shlex.split(line))


async def next_run(cron, name="gym"):
    return (await cron(f"show {name} --json")).json["next_run_at"]


async def test_one_time_is_skipped_or_moved_and_that_is_undone(cron):
    added = await cron(f"add gym --rrule {EVERY_OTHER_FRIDAY} --starts '9 Jan 2060' --say Go")
    assert "every other Friday at 19:00" in added.out
    assert "no change to take back" in (await cron("undo gym")).err

    assert (await cron("skip gym")).out.startswith("Skipped Fri 9 Jan 2060 19:00: gym")
    assert await next_run(cron) == "2060-01-23T18:00:00Z"
    await cron("undo gym")
    await cron("move gym 2060-01-09 --to 20:30")
    assert await next_run(cron) == "2060-01-09T19:30:00Z"

    refused = await cron("skip gym 2060-01-16")
    assert (refused.code, "no time to come on Fri 16 Jan" in refused.err) == (1, True)


async def test_all_jobs_are_paused_until_a_day_and_resumed(cron):
    for name in ("gym", "pills"):
        await cron(f"add {name} --cron '0 9 * * *' --say Go")

    assert (await cron("pause --all --until 2060-01-20")).out.startswith("Paused 2 jobs.")
    assert await next_run(cron, "pills") == "2060-01-20T08:00:00Z"
    assert "gym, until Mon 2 Feb 2060" in (await cron("pause gym --until 2060-02-02")).out
    assert (await cron("resume --all")).out.startswith("Resumed 2 jobs.")
    assert (await cron("pause gym")).out == "Paused: gym\n"
    for line in ("pause", "pause gym --all", "resume"):
        assert "either a job's name or --all" in (await cron(line)).err


async def test_done_counts_anew_and_is_undone(cron):
    await cron("add gym --after-done 30d --starts 'in 2 hours' --say Go")
    first = await next_run(cron)

    assert (await cron("done gym")).out.startswith("Done: gym, next ")
    assert (datetime.fromisoformat(await next_run(cron)) - datetime.now(UTC)).days >= 28
    await cron("undo gym")
    assert await next_run(cron) == first


@pytest.mark.parametrize(
    ("options", "days"),
    [
        ("--starts 2021-01-08T19:00 --from 2021-01-08T18:59:59", ["2021-01-08", "2021-01-22"]),
        ("--starts 2021-01-08T19:00 --from 2021-01-08T19:00", ["2021-01-08", "2021-01-22"]),
        ("--starts 2021-01-08T19:00 --from 2021-01-22T19:00", ["2021-02-05", "2021-02-19"]),
        ("--from 2021-01-09", ["2021-01-15", "2021-01-29"]),
        ("--from 2020-12-20 --holidays skip", ["2021-01-08", "2021-01-22"]),
        ("--from 2020-12-20 --holidays after --region DE", ["2020-12-28", "2021-01-08"]),
    ],
)
async def test_next_lists_the_times_of_a_rule(cron, options, days):
    times = (await cron(f"next {EVERY_OTHER_FRIDAY} {options} -n 2 --json")).json
    assert times == [f"{day}T19:00:00+01:00" for day in days]


async def test_next_agrees_with_a_job_that_started_long_ago(cron):
    await cron(f"add gym --rrule {EVERY_OTHER_FRIDAY} --starts 2021-01-08 --say Go")
    (time,) = (await cron(f"next {EVERY_OTHER_FRIDAY} --starts 2021-01-08 -n 1 --json")).json
    assert datetime.fromisoformat(time) == datetime.fromisoformat(await next_run(cron))


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("'FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30'", "never fire"),
        ("'FREQ=DAILY;COUNT=2' --starts 2021-01-08", "give --from"),
        ("'0 9 25 12 *' --holidays skip", "public holidays in IT"),
        ("@daily --holidays sometimes", "holidays"),
        ("@daily --holidays skip --region Atlantis", "no holidays are known"),
    ],
)
async def test_next_refuses_what_has_no_time(cron, line, cause):
    refused = await cron(f"next {line}")
    assert (refused.code, refused.out, cause in refused.err) == (1, "", True), refused.err
