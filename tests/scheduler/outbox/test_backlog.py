"""What waits through an outage: how it is merged, passed, cancelled and let go."""

import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.waiting import until
from wakeful.core.errors import TransientError
from wakeful.scheduler.addresses import Chat, Destination
from wakeful.scheduler.outbox.service import OutageError
from wakeful.scheduler.views.backlog import has_message_due_before
from wakeful.scheduler.views.why import explain

pytestmark = pytest.mark.both_databases
HERE, THERE = Chat(OWNER).destination, Chat(MEMBER).destination


class Outage:
    def __init__(self, rig):
        self.is_over = False
        self._rig = rig
        rig.sends.play = self._play

    async def _play(self, *_):
        if not self.is_over:
            raise OutageError("Telegram is not working at the moment.")

    async def last(self, hours):
        for _ in range(hours):
            await self._rig.advance(hours=1)

    async def end(self):
        self.is_over = True
        await self._rig.advance(2)


@pytest.fixture
def outage(rig):
    return Outage(rig)


async def fates(rig, name="job"):
    return [view["delivery"] for view in await rig.scheduler.view_runs(await rig.runs(name))]


async def test_each_job_sends_one_message_that_counts_the_others(rig, outage):
    await rig.add("water", cron="0 * * * *", say="water")
    await rig.add("pills", cron="0 12,18 * * *", say="pills")
    await outage.last(hours=13)
    await rig.restart()
    await outage.last(hours=13)
    await outage.end()
    assert list(zip(rig.texts(), rig.titles(), strict=True)) == [
        ("water", "25 more missed since Fri 8 Jan 12:00"),
        ("pills", "Late: due at 12:00; 2 more missed since Fri 8 Jan 12:00"),
    ]
    assert await fates(rig, "pills") == ["merged", "merged", "sent"]
    story = await explain(rig.scheduler, "pills", rig.owner)
    assert "It stood for 2 more." in story
    assert story.count("was merged into a later one") == 2
    await rig.advance(hours=1)
    assert rig.titles()[2:] == [None]


async def test_results_that_differ_are_kept_and_fresh_ones_pass_them(rig, outage):
    await rig.add(every=3600, prompt="check")
    rig.work.plan("job", "up", "down", "slow", "up")
    await outage.last(hours=2)
    await rig.outbox.post(HERE, "first answer")
    await outage.last(hours=2)
    await rig.add("new", in_="5m", say="new")
    await rig.advance(minutes=5)
    await rig.outbox.post(HERE, "second answer")
    await outage.end()
    assert rig.texts() == ["first answer", "new", "second answer", "down", "slow", "up"]
    assert rig.titles()[-1] == "job (due at 15:00; 1 more missed since 12:00)"


async def test_a_late_result_without_a_due_time_says_when_it_is_from(rig, outage):
    await rig.add(in_="1h", prompt="news", notify="if_news")
    await outage.last(hours=2)
    await outage.end()
    assert rig.titles() == ["job (from 12:00)"]


async def test_jobs_and_chats_are_not_merged_with_each_other(rig, outage):
    await rig.add("one", every=3600, say="same", deliver="all")
    await rig.add("two", every=3600, say="same")
    await outage.last(hours=3)
    await outage.end()
    assert (rig.texts(), rig.texts(MEMBER)) == (["same"] * 2, ["same"])
    assert [sent.missed for sent in rig.sent] == [2, 2, 2]


async def test_a_blip_merges_and_reorders_nothing(rig, outage):
    await rig.add("a", every=10, say="a")
    for _ in range(3):
        await rig.advance(10)
        await rig.outbox.post(HERE, "answer")
    await outage.end()
    assert rig.texts() == ["a", "answer"] * 3
    assert rig.titles() == [None] * 6


async def test_a_program_gets_every_result_in_order(rig, outage):
    await rig.add(every=3600, prompt="check", deliver=["file:log.txt"])
    rig.work.plan("job", "up", "up", "down")
    await outage.last(hours=3)
    await outage.end()
    assert [sent.text for sent in rig.sent] == ["up", "up", "down"]


async def test_merging_does_not_hide_an_outage_from_the_health_check(rig, outage):
    await rig.add(every=3600, say="water")
    await outage.last(hours=2)
    assert await has_message_due_before(rig.clock.now())


async def test_removing_a_job_cancels_what_waits(rig, outage):
    await rig.add(every=3600, prompt="check")
    await rig.add("other", in_="1h", say="other")
    rig.work.plan("job", "one", "two")
    await outage.last(hours=2)
    await rig.jobs.remove("job", rig.owner)
    await outage.end()
    assert rig.texts() == ["other"]
    assert await fates(rig) == ["cancelled"] * 2
    assert "Not delivered to you. The job was removed." in await explain(
        rig.scheduler, "job", rig.owner
    )


async def test_a_one_shot_that_is_gone_can_still_be_removed_while_it_waits(rig, outage):
    await rig.add(in_="1h", say="hi", delete_after_run=True)
    await outage.last(hours=2)
    await rig.jobs.remove("job", rig.owner)
    await outage.end()
    assert (rig.texts(), await fates(rig)) == ([], ["cancelled"])


async def test_a_new_job_of_the_same_name_cancels_nothing(rig, outage):
    for text in ("call Mum", "call Dad"):
        await rig.add(in_="1h", say=text, delete_after_run=False)
        await outage.last(hours=1)
    await outage.end()
    assert sorted(rig.texts()) == ["call Dad", "call Mum"]


async def test_a_message_that_was_on_its_way_when_its_job_went_is_recorded_as_sent(rig):
    await rig.add(every=60, say="hi", nag="5m")
    gate = rig.sends.hold(HERE)
    await rig.serve()
    await rig.tick_until(lambda: rig.tried, stride=10)
    await rig.jobs.remove("job", rig.owner)
    gate.set()

    async def is_recorded():
        return (await fates(rig))[0] == "sent"

    await until(is_recorded)
    assert not await rig.outbox.count_waiting()


async def test_removing_a_member_cancels_what_waits_for_them_and_from_them(rig, outage):
    await rig.add("theirs", rig.member, in_="1h", say="from them", deliver=[OWNER])
    await rig.add("ours", in_="1h", say="for all", deliver="all")
    await rig.outbox.post(THERE, "an answer")
    await outage.last(hours=1)
    await rig.configure(telegram_={"allowed_user_ids": [OWNER]})
    await outage.end()
    assert [sent.text for sent in rig.sent] == ["for all"]
    assert await fates(rig, "theirs") == ["cancelled"]


async def test_one_chat_probes_an_outage_and_its_success_frees_all(rig, outage):
    for number in range(1, 21):
        await rig.outbox.post(Destination(f"chat:-{number}"), "hi")
    for _ in range(40):
        await rig.advance(1.5)
    rig.tried.clear()
    for _ in range(10):
        await rig.advance(1.5)
    assert len(rig.tried) == 10 + 19
    await outage.end()
    assert len(rig.sent) == 20


async def test_neither_a_fresh_message_nor_the_end_of_an_outage_cuts_a_rate_limit_short(rig):
    await rig.add(in_="1s", say="old")
    rig.sends.plan(HERE, TransientError("429.", retry_after=900))
    rig.sends.plan(THERE, OutageError("502."))
    await rig.advance(1)
    await rig.advance(600)
    for place in (HERE, THERE):
        await rig.outbox.post(place, "new")
    await rig.settle()
    await rig.advance(299)
    assert (rig.texts(), rig.texts(MEMBER)) == ([], ["new"])
    await rig.advance(1)
    assert sorted(rig.texts()) == ["new", "old"]
