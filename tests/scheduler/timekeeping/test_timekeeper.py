"""The machine's clock is wrong, then corrected. It is Friday 8 January 2027, 11:00 in Rome."""

from dataclasses import replace
from datetime import timedelta

import pytest

from tests.support.clock import ManualClock, at
from wakeful.core.errors import TransientError
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.tables import Delivery, Job, Run
from wakeful.scheduler.timekeeping.timekeeper import Timekeeper
from wakeful.scheduler.timekeeping.timeline import clock_problem

SECOND, MINUTE, HOUR = timedelta(seconds=1), timedelta(minutes=1), timedelta(hours=1)
DAY, YEAR = timedelta(days=1), timedelta(days=365)
TO_1970 = at("1970-01-01T00:00:30Z") - at("2027-01-08T10:00Z")
ERRORS = {"+20s": 20 * SECOND, "+3h": 3 * HOUR, "+1y": YEAR, "1970": TO_1970}
ERRORS |= {"-20s": -20 * SECOND, "-3h": -3 * HOUR, "-1y": -YEAR}
errors = pytest.mark.parametrize("error", ERRORS.values(), ids=ERRORS)
witnessed = pytest.mark.parametrize("telegram_answers", [True, False], ids=["telegram", "alone"])
CHAT = Destination("chat:1001")


class Machine:
    """A rig whose timekeeper takes its steps, and hears Telegram's time if that answers."""

    def __init__(self, rig, telegram_answers):
        self.rig, self.clock, self.telegram_answers = rig, rig.clock, telegram_answers

    async def run_for(self, length=timedelta(), *, strides=1):
        await self._look()
        for _ in range(strides):
            self.clock.advance((length / strides).total_seconds())
            await self._look()

    async def run_until(self, moment):
        await self.run_for(at(moment) - self.clock.true_time)

    async def set_clock(self, *, error=timedelta(), how="running"):
        if how != "running":
            await self.rig.restart()
        if how == "reboot":
            self.clock.reboot()
        self.clock.correct()
        self.clock.step(error)
        await self.run_for()

    async def switch_off_for(self, length, *, error=timedelta()):
        await self.rig.close()
        self.clock.suspend(length)
        await self.set_clock(error=error, how="reboot")

    @property
    def reminders(self):
        return [text for text in self.rig.texts() if "clock" not in text]

    @property
    def notices(self):
        return [text for text in self.rig.texts() if "clock" in text]

    async def _look(self):
        keeper = self.rig.scheduler.timekeeper
        if self.telegram_answers:
            keeper.evidence.hear(self.clock.true_time.replace(microsecond=0), self.clock.elapsed())
        await keeper.step()
        await self.rig.engine.retention.step()
        await self.rig.scheduler.authors.step()
        await self.rig.settle()


@pytest.fixture
def telegram_answers():
    return False


@pytest.fixture
async def machine(rig, telegram_answers):
    return Machine(rig, telegram_answers)


async def with_a_life(machine):
    """Something of each kind that a jump could use up."""
    rig = machine.rig
    await machine.run_for()
    await rig.add("past", in_="1s", say="past", delete_after_run=True)
    await machine.run_for(SECOND)
    await rig.add("pills", cron="0 13 * * *", say="pills", max_runs=2)
    await rig.add("course", cron="30 13 * * *", say="course", until="2027-01-09T20:00")
    await rig.add("dentist", at="2027-01-10T09:00", say="dentist", delete_after_run=True)
    await rig.add("paused", cron="0 12 * * *", say="resumed", paused_until="2027-01-10T00:00")
    await rig.add("tea", in_="90m", say="tea")


async def lives_on(machine):
    await machine.run_until("2027-01-08T12:29+01:00")
    assert machine.reminders == ["past"]
    for moment in ("08T12:31", "08T13:00", "08T13:30", "09T13:00", "09T13:30", "10T09:00"):
        await machine.run_until(f"2027-01-{moment}+01:00")
    await machine.run_until("2027-01-10T12:00+01:00")
    twice = ["pills", "course"] * 2
    assert machine.reminders == ["past", "tea", *twice, "dentist", "resumed"]
    assert await Run.exists(job_name="past"), "its history is kept"
    assert await clock_problem(machine.clock) is None


@errors
@witnessed
@pytest.mark.parametrize("how", ["running", "restart", "reboot"])
async def test_a_clock_that_is_wrong_for_a_moment_costs_nothing(machine, error, how):
    await with_a_life(machine)
    await machine.set_clock(error=error, how=how)
    is_large = abs(error) > MINUTE
    assert bool(await clock_problem(machine.clock)) == is_large
    await machine.run_for(4 * SECOND)
    await machine.set_clock()
    await lives_on(machine)
    assert bool(machine.notices) == is_large


@errors
@pytest.mark.parametrize("telegram_answers", [True])
async def test_with_telegram_a_clock_that_stays_wrong_delays_nothing(machine, error):
    await with_a_life(machine)
    await machine.set_clock(error=error, how="reboot")
    await machine.run_until("2027-01-08T12:59+01:00")
    assert machine.reminders == ["past", "tea"]
    await machine.run_until("2027-01-08T13:00:30+01:00")
    assert machine.reminders == ["past", "tea", "pills"]
    assert ["Telegram's" in text for text in machine.notices] == [True] * (abs(error) > MINUTE)


@pytest.mark.both_databases
@pytest.mark.parametrize("error", [-3 * HOUR, -YEAR, TO_1970], ids=["3h", "1y", "1970"])
@pytest.mark.parametrize("how", ["running", "restart"])
async def test_a_step_back_that_lasts_and_is_corrected_repeats_nothing(machine, error, how):
    await with_a_life(machine)
    await machine.set_clock(error=error)
    await machine.run_for(5 * MINUTE, strides=2)
    await machine.set_clock(how=how)
    await machine.run_for(10 * SECOND)
    await lives_on(machine)


@pytest.mark.both_databases
@witnessed
async def test_what_a_year_that_lasted_used_up_is_given_back(machine, rig, telegram_answers):
    machine.telegram_answers = False
    await with_a_life(machine)
    await rig.jobs.remove("paused", rig.owner)
    await machine.set_clock(error=YEAR)
    await machine.run_for(50 * MINUTE)
    assert machine.reminders == ["past"]
    await machine.run_for(5 * MINUTE)
    assert sorted(machine.reminders) == ["course", "dentist", "past", "pills"]
    assert await Run.exists(job_name="past"), "nothing is deleted yet"

    rig.sent.clear()
    machine.telegram_answers = telegram_answers
    await machine.set_clock()
    await machine.run_for(10 * SECOND)
    for moment in ("08T12:31", "08T13:00", "08T14:00", "09T13:00", "10T09:00", "10T13:00"):
        await machine.run_until(f"2027-01-{moment}+01:00")
    assert sorted(machine.reminders) == ["course"] * 2 + ["dentist", "pills", "pills", "tea"]
    assert await Run.filter(finished_at__gt=rig.clock.now()).count() == 0


@pytest.mark.parametrize("was_sent", [True, False])
async def test_a_slot_that_fired_hours_early_comes_again_only_if_nobody_saw_it(
    machine, rig, was_sent
):
    await machine.run_for()
    await rig.add(cron="0 13 * * *", say="pills")
    if not was_sent:
        rig.sends.plan(CHAT, *[TransientError("down", 600)] * 2)
    await machine.set_clock(error=3 * HOUR)
    await machine.run_for(10 * SECOND)
    assert len(await rig.runs()) == 1
    await machine.set_clock()
    await machine.run_for(10 * SECOND)
    await machine.run_until("2027-01-08T12:59+01:00")
    assert machine.reminders == ["pills"] * was_sent
    await machine.run_until("2027-01-08T13:00+01:00")
    assert machine.reminders == ["pills"]


@errors
@pytest.mark.both_databases
@pytest.mark.parametrize("how", ["running", "restart"])
async def test_waits_that_began_on_a_wrong_clock_keep_their_length(machine, rig, error, how):
    await machine.set_clock(error=error)
    await rig.add("nagging", in_="1s", say="nag", nag="20m")
    await rig.add("snoozed", in_="1s", say="snooze")
    await rig.add("failing", in_="1s", prompt="retry")
    rig.work.plan("failing", TransientError("busy", 1200))
    await machine.run_for(SECOND)
    await rig.outbox.snooze((await rig.runs("snoozed"))[0].id, CHAT, 20 * MINUTE)
    await rig.add("delay", in_="20m", say="delay")
    await rig.add("words", at="in 20 minutes", say="words")
    await rig.add("interval", every=1200, say="interval")
    await rig.add("daily", cron="0 13 * * *", say="daily")
    await rig.add("weekly", rule="FREQ=WEEKLY;BYDAY=FR;BYHOUR=14", say="weekly")
    rig.sent.clear()

    await machine.set_clock(how=how)
    machine.telegram_answers = True
    await machine.run_for(20 * MINUTE - SECOND)
    assert machine.reminders == []
    await machine.run_for(SECOND)
    assert sorted(machine.reminders) == ["delay", "interval", "nag", "retry", "snooze", "words"]
    assert (await rig.job("daily")).next_run_at == at("2027-01-08T13:00+01:00")
    assert (await rig.job("weekly")).next_run_at == at("2027-01-08T14:00+01:00")


@pytest.mark.parametrize("error", [YEAR, 2 * HOUR, -3 * HOUR, TO_1970])
async def test_a_first_start_on_a_wrong_clock_follows_its_correction_alone(machine, rig, error):
    await machine.set_clock(error=error)
    await rig.add("delay", in_="20m", say="delay")
    await rig.add("daily", cron="0 14 * * *", say="daily")
    rig.sends.plan(CHAT, TransientError("down", 3600))
    await rig.outbox.tell_owner("failed once")
    await machine.run_for(4 * SECOND)
    await machine.set_clock()
    await machine.run_for(10 * SECOND)
    assert (machine.reminders, len(machine.notices)) == (["failed once"], 1)
    await machine.run_until("2027-01-08T11:19:59+01:00")
    await machine.run_until("2027-01-08T11:20+01:00")
    assert (machine.reminders, rig.titles()[-1]) == (["failed once", "delay"], None)
    assert (await rig.job("daily")).next_run_at == at("2027-01-08T14:00+01:00")


@witnessed
@pytest.mark.parametrize("how", ["suspend", "stopped", "off", "off, with no clock of its own"])
async def test_what_was_missed_in_real_time_comes_promptly(machine, rig, telegram_answers, how):
    await machine.run_for()
    await rig.add("daily", cron="0 13 * * *", say="daily")
    await rig.add("delay", in_="20m", say="delay")
    if how.startswith("off"):
        await machine.switch_off_for(DAY, error=timedelta() if how == "off" else -DAY)
    else:
        if how == "stopped":
            await rig.restart()
        machine.clock.suspend(DAY)
    await machine.set_clock()
    if how.startswith("off") and not telegram_answers:
        await machine.run_for(10 * SECOND)
    assert sorted(machine.reminders) == ["daily", "delay"]
    assert bool(machine.notices) == ("no clock" in how)


@pytest.mark.parametrize("telegram_answers", [True])
async def test_a_pause_that_the_machine_did_not_count_is_time_that_passed(machine, rig):
    await machine.run_for()
    await rig.add(in_="20m", say="delay")
    machine.clock.true_time += 8 * HOUR
    await machine.set_clock()
    assert rig.texts() == ["delay"]


async def test_history_is_pruned_once_a_long_outage_is_sure(machine, rig):
    await with_a_life(machine)
    await machine.switch_off_for(100 * DAY)
    await machine.run_for(15 * MINUTE)
    assert "dentist" in machine.reminders
    assert await Run.exists(job_name="past")
    await machine.run_for(DAY)
    assert not await Run.exists(job_name="past")


async def test_jobs_that_a_command_added_a_year_ahead_are_mended_at_the_start(machine, rig):
    machine.clock.step(YEAR)
    await rig.add("daily", cron="0 13 * * *", say="daily")
    await rig.add("hourly", every=3600, say="hourly")
    await machine.set_clock()
    due = [job.next_run_at for job in await Job.all().order_by("id")]
    assert due == [at("2027-01-08T13:00+01:00"), at("2027-01-08T12:00+01:00")]


async def test_an_interval_keeps_its_pace_through_steps_of_its_own_length(machine, rig):
    await machine.run_for()
    await rig.add(every=10, say="tick")
    for seconds in (0, -10, -30, 20, 0):
        await machine.set_clock(error=seconds * SECOND)
        await machine.run_for(30 * SECOND, strides=3)
    assert [run.slots for run in await rig.runs()] == [1] * 15
    assert await Delivery.filter(status="sent").count() == 15


@pytest.mark.parametrize("error", [20 * SECOND, -20 * SECOND, 3 * HOUR])
async def test_the_skips_and_moves_of_an_interval_go_with_its_slots(machine, rig, error):
    await machine.set_clock(error=error)
    await rig.add(every=3600, say="tick")
    await rig.scheduler.slots.skip("job", rig.owner)
    await rig.scheduler.slots.move("job", rig.owner, "in 150 minutes")
    await machine.set_clock()
    machine.telegram_answers = True
    await machine.run_for(140 * MINUTE, strides=7)
    assert machine.reminders == []
    await machine.run_for(20 * MINUTE)
    assert (machine.reminders, await rig.statuses()) == (["tick"], ["skipped", "succeeded"])


async def test_a_write_that_waited_for_a_correction_does_not_keep_the_old_time(machine, rig):
    await machine.set_clock(error=YEAR)
    draft = rig.outbox.draft(CHAT, "under way")
    draft.retry_at = rig.clock.now() + SECOND
    rig.clock.correct()
    await machine.run_for(10 * SECOND)
    await rig.outbox.add([draft])
    await machine.run_for()
    assert machine.reminders == ["under way"]


@pytest.mark.parametrize("boot", ["first", "another host's"])
@pytest.mark.parametrize("error", [timedelta(), YEAR])
async def test_another_process_takes_the_leader_s_time(machine, rig, boot, error):
    clock = ManualClock()
    clock.boot = boot
    clock.step(error)
    machine.telegram_answers = True
    await machine.set_clock(error=-3 * HOUR)
    await Timekeeper(replace(rig.scheduler.context, clock=clock), rig.outbox).follow()
    assert clock.now() == rig.clock.true_time


async def test_a_right_clock_costs_no_query(machine, rig, monkeypatch):
    await machine.run_for()
    monkeypatch.setattr(rig.db, "transaction", None)
    monkeypatch.setattr(rig.db, "query", None)
    for _ in range(299):
        rig.clock.advance(1)
        await rig.scheduler.timekeeper.step()
    assert rig.clock.now() == rig.clock.true_time


async def test_a_command_sees_a_jump_that_the_server_doubts(machine):
    await machine.run_for()
    await machine.set_clock(error=YEAR)
    of_command = ManualClock()
    of_command.step(YEAR)
    assert "365 days ahead" in await clock_problem(of_command)
