"""Where a result goes and when: deliver, notify, quiet hours, ready_by and nag."""

from datetime import timedelta

import pytest

from tests.support.homes import MEMBER, OWNER
from wakeful.core.errors import NotFoundError, PermanentError, TransientError
from wakeful.scheduler.addresses import Destination

pytestmark = pytest.mark.both_databases
HERE = Destination(f"chat:{OWNER}")


@pytest.mark.parametrize(
    ("origin", "deliver", "places"),
    [
        (None, None, [HERE]),
        ("chat:-5:77", None, ["chat:-5:77"]),
        (HERE, "all", [HERE, "chat:1002"]),
        (HERE, "none", []),
        (
            None,
            [1002, "webhook:https://example.com/x"],
            ["chat:1002", "webhook:https://example.com/x"],
        ),
    ],
)
async def test_a_result_reaches_only_its_destinations(rig, origin, deliver, places):
    await rig.add(actor=rig.actor(origin=origin), in_="1s", say="hi", deliver=deliver)
    await rig.advance(1)
    assert sorted(sent.destination for sent in rig.sent) == places


@pytest.mark.parametrize("settings", [{"scheduler": {"default_deliver": "all"}}])
async def test_the_default_destination_can_be_everyone(rig):
    await rig.add(in_="1s", say="hi")
    await rig.advance(1)
    assert rig.texts() == rig.texts(MEMBER) == ["hi"]


async def test_on_failure_sends_only_failures_and_silence_sends_nothing(rig):
    await rig.add(every=60, prompt="work", notify="on_failure")
    await rig.add("silent", in_="1m", prompt="work", notify="if_news")
    rig.work.plan("job", "fine", PermanentError("Broken."))
    rig.work.plan("silent", "")
    await rig.advance(60)
    await rig.advance(60)
    assert rig.texts() == ["Job “job” failed. Broken."]


async def test_quiet_hours_hold_news_but_not_what_was_scheduled_for_a_time(rig):
    await rig.people.update(OWNER, quiet_hours="22:00-07:00")
    await rig.add("news", at="2027-01-09T02:00", prompt="news", notify="if_news", deliver="all")
    await rig.add("pills", at="2027-01-09T03:00", say="pills")
    await rig.advance(to="2027-01-09T02:00+01:00")
    await rig.advance(hours=1)
    assert (rig.texts(), rig.texts(MEMBER)) == (["pills"], ["news"])
    await rig.advance(hours=4)
    assert rig.texts() == ["pills", "news"]


class TestReadyBy:
    @pytest.fixture
    async def held(self, rig):
        """The noon briefing is finished a minute early."""
        await rig.add(cron="0 12 * * *", prompt="old", ready_by=True, max_runs=2)
        await rig.advance(minutes=59)
        assert (rig.executed, rig.texts()) == (["job"], [])
        return rig

    async def test_it_arrives_on_the_dot_and_next_starts_by_its_measured_time(self, rig):
        await rig.add(cron="0 12 * * *", prompt="briefing", ready_by=True)
        gate = rig.work.hold("job")
        await rig.start(3600 - 92)
        gate.set()
        await rig.advance(20)
        await rig.advance(71)
        assert rig.texts() == []
        await rig.advance(1)
        job = await rig.job()
        assert rig.titles() == ["job"]
        assert job.next_run_at - job.due_at == timedelta(seconds=32)

    async def test_an_edit_replaces_the_held_result(self, held):
        await held.jobs.update("job", {"prompt": "new"}, held.owner)
        await held.settle()
        await held.advance(60)
        assert held.texts() == ["new"]
        assert await held.statuses() == ["cancelled", "succeeded"]
        assert (await held.job()).runs_made == 1

    @pytest.mark.parametrize("action", ["pause", "remove"])
    async def test_a_stopped_job_sends_nothing(self, held, action):
        await getattr(held.jobs, action)("job", held.owner)
        await held.advance(60)
        assert held.texts() == []

    async def test_a_resume_before_the_slot_brings_it_back(self, held):
        await held.jobs.pause("job", held.owner)
        await held.jobs.resume("job", held.owner)
        await held.advance(60)
        assert held.texts() == ["old"]

    async def test_a_moved_one_shot_comes_only_at_its_new_time(self, rig):
        await rig.add(at="2027-01-08T12:00", prompt="work", ready_by=True)
        rig.work.hold("job")
        await rig.start(minutes=59)
        later = {"kind": "one_shot", "at": "2027-01-08T13:00"}
        await rig.jobs.update("job", {"schedule": later}, rig.owner)
        await rig.advance(minutes=60)
        assert (rig.work.cancelled, rig.texts()) == (["job"], [])
        await rig.advance(minutes=1)
        assert rig.texts() == ["work"]

    async def test_a_command_still_runs_only_once(self, rig):
        await rig.add(cron="0 12 * * *", command="backup", ready_by=True)
        await rig.advance(minutes=59)
        await rig.jobs.update("job", {"name": "renamed"}, rig.owner)
        await rig.advance(60)
        assert (rig.executed, rig.texts()) == (["job"], ["backup"])


class TestNag:
    @pytest.fixture
    async def run(self, rig):
        await rig.add(cron="0 12 * * *", say="pills", nag="10m")
        await rig.advance(hours=1)
        return (await rig.runs())[0]

    async def count_after(self, rig, nags):
        for _ in range(nags):
            await rig.advance(minutes=10)
        return len(rig.texts())

    async def test_it_repeats_ten_times_also_over_a_restart(self, rig, run):
        await rig.restart()
        assert await self.count_after(rig, 12) == 11

    async def test_done_ends_it_and_is_recorded(self, rig, run):
        await rig.advance(minutes=10)
        with pytest.raises(NotFoundError):
            await rig.outbox.mark_done(run.id, Destination(f"chat:{MEMBER}"))
        await rig.outbox.mark_done(run.id, HERE)
        assert (await rig.runs())[0].done_at == rig.clock.now()
        assert not await rig.outbox.snooze(run.id, HERE, timedelta(minutes=10))
        assert await self.count_after(rig, 2) == 2

    async def test_snooze_puts_it_off_once_however_often_it_is_pressed(self, rig, run):
        for _ in range(2):
            await rig.outbox.snooze(run.id, HERE, timedelta(minutes=30))
        assert await self.count_after(rig, 2) == 1
        assert await self.count_after(rig, 2) == 3

    async def test_a_pause_ends_it(self, rig, run):
        await rig.jobs.pause("job", rig.owner)
        assert await self.count_after(rig, 2) == 1

    async def test_the_next_slot_ends_it_even_if_it_had_not_gone_out(self, rig):
        await rig.add(every=3600, say="pills", nag="10m")
        rig.sends.plan(HERE, TransientError("429.", retry_after=3600))
        await rig.advance(hours=1)
        await rig.advance(hours=1)
        assert len(rig.texts()) == 2
        assert await self.count_after(rig, 2) == 4

    async def test_done_pressed_during_the_send_ends_it(self, rig):
        async def press(delivery, _progress):
            await rig.outbox.mark_done(delivery.run_id, HERE)

        await rig.add(in_="1s", say="pills", nag="10m")
        rig.sends.plan(HERE, press)
        await rig.advance(1)
        assert await self.count_after(rig, 2) == 1
