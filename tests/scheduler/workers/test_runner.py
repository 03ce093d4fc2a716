"""Attempts: limits, timeouts, retries, crashes, and what the author hears of failures."""

import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import until
from wakeful.core.errors import PermanentError, TransientError
from wakeful.scheduler.jobs.spec import Action
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.checkpoint import Checkpoint
from wakeful.scheduler.runs.outcome import JobUnusableError, PostponedError
from wakeful.scheduler.runs.request import Cause, RunRequest
from wakeful.scheduler.runs.usage import Usage
from wakeful.scheduler.tables import PauseKind, Run
from wakeful.scheduler.workers.runner import MOST_INTERRUPTIONS

pytestmark = pytest.mark.both_databases
DOWN, REFUSED = TransientError("503."), PermanentError("401.")
ONE_PLACE = pytest.mark.parametrize("settings", [{"scheduler": {"max_concurrent_runs": 1}}])


async def chat(rig, text, cause=Cause.CHAT):
    here = f"chat:{OWNER}"
    request = RunRequest(action=Action(prompt=text), tools=(), origin=here, session=here)
    return await rig.scheduler.runs.submit(text, cause, request, OWNER)


async def waits(rig):
    """The seconds between the attempts of the only run, to its end."""
    seconds = []
    while (run := await Run.first()).ready_at:
        seconds.append((run.ready_at - rig.clock.now()).total_seconds())
        await rig.advance(seconds[-1])
    return seconds


async def test_a_hung_job_delays_nothing_and_is_really_cancelled(rig):
    await rig.add("hung", every=60, prompt="work", timeout_secs=150, max_retries=0)
    await rig.add("other", every=60, prompt="other")
    rig.work.hold("hung")
    for _ in range(3):
        await rig.start(60)
    await rig.start(29)
    assert (rig.texts(), rig.work.cancelled) == (["other"] * 3, [])
    await rig.advance(1)
    assert rig.work.cancelled == ["hung"]
    assert await rig.statuses("hung") == ["failed", "skipped", "skipped"]
    assert rig.texts()[-1] == "Job “hung” failed. It timed out after 2 minutes 30 seconds."


@pytest.mark.parametrize(("body", "status"), [("prompt", "queued"), ("command", "failed")])
async def test_a_timeout_is_retried_but_never_for_a_command(rig, body, status):
    await rig.add(in_="1s", timeout_secs=5, **{body: "work"})
    rig.work.hold("job")
    await rig.start(1)
    await rig.advance(5)
    assert await rig.statuses() == [status]


@ONE_PLACE
async def test_chat_and_reminders_never_wait_for_a_place(rig):
    gate = rig.work.hold("first")
    for name in ("first", "second"):
        await rig.add(name, in_="1s", prompt=name)
    await rig.add("reminder", in_="2s", say="reminder")
    await rig.start(1)
    await chat(rig, "hello")
    await rig.start(1)
    assert sorted(rig.texts()) == ["hello", "reminder"]
    gate.set()
    await rig.settle()
    assert rig.texts()[2:] == ["first", "second"]


@ONE_PLACE
async def test_a_cancelled_run_frees_its_place_at_once(rig):
    rig.work.hold("first")
    for name in ("first", "second"):
        await rig.scheduler.runs.start(await rig.add(name, every=60, prompt=name))
    await rig.serve()
    await until(lambda: rig.executed)
    await rig.scheduler.runs.cancel([run.id for run in await rig.runs("first")], "Stopped.")
    await until(rig.texts)
    assert (rig.work.cancelled, rig.texts()) == (["first"], ["second"])


async def test_chat_turns_take_turns_but_wait_for_no_wake_up(rig):
    rig.work.hold("wake")
    gate = rig.work.hold("one")
    await chat(rig, "wake", Cause.WAKE)
    for text in ("one", "two"):
        await chat(rig, text)
    await rig.start()
    assert rig.executed == ["wake", "one"]
    gate.set()
    await rig.start()
    await rig.start()
    assert rig.texts() == ["one", "two"]


async def test_retries_back_off_and_then_give_up(rig):
    await rig.add(in_="1s", prompt="work", max_retries=6, delete_after_run=True)
    rig.work.plan("job", *[DOWN] * 7)
    await rig.advance(1)
    assert await waits(rig) == [30, 60, 300, 900, 3600, 3600]
    assert rig.texts() == ["Job “job” failed. 503."]
    assert (await rig.job()).last_error == "503.", "a failed one-shot is kept"


async def test_an_outage_that_passes_gives_one_late_result_and_no_alarm(rig):
    await rig.add(at="2027-01-08T12:00", prompt="work")
    rig.work.plan("job", TransientError("429.", retry_after=45), DOWN)
    await rig.advance(hours=1)
    assert await waits(rig) == [45, 60]
    (run,) = await rig.runs()
    assert (run.attempts, run.reason) == (3, None)
    assert (rig.texts(), rig.titles()) == (["work"], ["job (due at 12:00)"])


async def test_a_retried_catch_up_run_does_not_keep_its_error_as_its_reason(rig):
    await rig.add(every=3600, prompt="work")
    rig.work.plan("job", DOWN)
    await rig.advance(hours=3)
    await rig.advance(30)
    assert [run.reason for run in await rig.runs()] == ["One late run for all that were missed."]


async def test_a_slow_run_is_not_called_late(rig):
    await rig.add(in_="1s", prompt="work")
    gate = rig.work.hold("job")
    await rig.start(1)
    gate.set()
    await rig.advance(minutes=10)
    assert rig.titles() == ["job"]


async def test_an_absurd_retry_after_is_cut_to_a_day(rig):
    await rig.add(in_="1s", prompt="work")
    rig.work.plan("job", TransientError("429.", retry_after=1e30))
    await rig.advance(1)
    assert await waits(rig) == [86_400]


async def test_waiting_uses_up_no_retry(rig):
    await rig.add(in_="1s", prompt="work", max_retries=0)
    rig.work.plan("job", PostponedError("Budget.", rig.clock.now().replace(hour=23)))
    await rig.advance(1)
    await rig.advance(hours=13)
    assert rig.texts() == ["work"]


async def test_a_chat_turn_retries_within_seconds_and_then_says_why(rig):
    rig.work.plan("hello", *[DOWN] * 3)
    await chat(rig, "hello")
    await rig.settle()
    assert await waits(rig) == [1, 3]
    assert rig.texts() == ["I could not answer. 503."]


async def test_ten_refusals_give_one_alert_and_then_a_pause(rig):
    await rig.add(every=60, prompt="work")
    rig.work.plan("job", *[REFUSED] * 10)
    for _ in range(12):
        await rig.advance(60)
    assert len(rig.executed) == 10
    assert rig.texts() == [
        "Job “job” failed. 401.",
        "Job “job” is paused. It failed 10 times in a row. 401.",
    ]
    await rig.jobs.resume("job", rig.owner)
    await rig.advance(60)
    await rig.advance(60)
    assert rig.texts()[2:] == ["Job “job” works again.", "work", "work"]


async def test_an_outage_never_pauses_and_is_announced_every_six_hours(rig):
    await rig.add(every=3600, prompt="work", max_retries=0)
    rig.work.plan("job", *[DOWN] * 13)
    for _ in range(13):
        await rig.advance(hours=1)
    assert (await rig.job()).enabled
    assert rig.texts() == ["Job “job” failed. 503."] * 3


async def test_an_unusable_job_is_paused_at_once_and_the_owner_hears(rig):
    await rig.add(actor=rig.member, every=60, prompt="work")
    rig.work.plan("job", JobUnusableError("Its workspace is gone.", PauseKind.OUT_OF_REACH))
    await rig.advance(60)
    assert (await rig.job()).paused_reason == "Its workspace is gone."
    assert rig.texts() == rig.texts(MEMBER) == ["Job “job” is paused. Its workspace is gone."]


@pytest.mark.parametrize("action", ["pause", "remove"])
@pytest.mark.parametrize("is_under_way", [True, False])
async def test_a_job_that_was_stopped_is_not_retried(rig, action, is_under_way):
    await rig.add(every=3600, prompt="work")
    gate = rig.work.hold("job", DOWN)
    if not is_under_way:
        gate.set()
    await rig.start(hours=1)
    await getattr(rig.jobs, action)("job", rig.owner)
    gate.set()
    await rig.settle()
    await rig.advance(60)
    assert (await rig.statuses(), rig.executed, rig.texts()) == (["cancelled"], ["job"], [])


async def test_a_bug_in_a_run_is_a_failure_even_if_it_looks_like_an_outage(rig):
    await rig.add(in_="1s", prompt="work")
    rig.work.plan("job", FileNotFoundError(2, "No such file", "notes.txt"))
    await rig.advance(1)
    assert await rig.statuses() == ["failed"]


async def test_a_run_resumes_at_once_after_a_crash(rig):
    await rig.add(in_="1s", prompt="work", max_retries=0)
    rig.work.hold("job")
    await rig.start(1)
    await rig.restart()
    await rig.settle()
    assert (rig.texts(), [run.attempts for run in await rig.runs()]) == (["work"], [2])


async def test_a_run_that_always_takes_its_process_down_is_given_up(rig):
    await rig.scheduler.runs.start(await rig.add(every=60, prompt="work"))
    for _ in range(MOST_INTERRUPTIONS):
        rig.work.hold("job")
        await rig.start()
        await rig.engine.runner.interrupt()
    await rig.settle()
    assert (await rig.statuses(), len(rig.executed)) == (["failed"], MOST_INTERRUPTIONS)
    assert "stopped 10 times during this run" in rig.texts()[0]


@pytest.mark.parametrize("progress", ["an answer", "a whole attempt"])
async def test_stops_are_not_held_against_a_run_that_gets_somewhere(rig, progress):
    await rig.scheduler.runs.start(await rig.add(every=86_400, prompt="work"))
    for stop in range(MOST_INTERRUPTIONS + 1):
        if stop == 5 and progress == "a whole attempt":
            rig.work.plan("job", TransientError("503."))
            await rig.settle()
            rig.clock.advance(60)
        rig.work.hold("job")
        await rig.start()
        if stop == 5 and progress == "an answer":
            async with rig.db.transaction():
                await run_states.save_checkpoint(
                    rig.db, await Run.get(), usage=Usage(output_tokens=1)
                )
        await rig.engine.runner.interrupt()
    await rig.settle()
    assert (await rig.statuses(), rig.texts()) == (["succeeded"], ["work"])


async def test_a_stale_claim_can_write_neither_progress_nor_a_result(rig):
    await rig.scheduler.runs.start(await rig.add(every=60, prompt="work"))
    gate = rig.work.hold("job", "stale")
    await rig.start()
    stale, now = await Run.first(), rig.clock.now()
    async with rig.db.transaction():
        await run_states.release(rig.db, [stale], now)
        await run_states.claim(rig.db, now, author=rig.people.owner.id, most=1)
    with pytest.raises(run_states.ClaimLostError):
        async with rig.db.transaction():
            await run_states.save_checkpoint(rig.db, stale, Checkpoint(began="1"))
    gate.set()
    await rig.engine.runner.drain()
    await rig.engine.recorder.step()
    run = await Run.first()
    assert (run.status, run.summary, run.checkpoint) == ("running", None, Checkpoint())
