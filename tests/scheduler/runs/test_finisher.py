"""What a change to a job means for its author, and for what it has yet to send."""

from datetime import timedelta

import pytest

from tests.support.homes import MEMBER, OWNER
from wakeful.core.errors import NotFoundError, UserError
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.outbox.pending import cancel_pending, pending_results

pytestmark = pytest.mark.both_databases
IN_AN_HOUR = {"kind": "one_shot", "in": "1h"}


async def test_an_author_hears_of_a_takeover_but_not_of_their_own_changes(rig):
    await rig.add(actor=rig.member, every=3600, say="x")
    await rig.jobs.pause("job", rig.member)
    await rig.jobs.update("job", {"say": "y"}, rig.owner)
    await rig.settle()
    (notice,) = rig.texts(MEMBER)
    assert "“job” does, so it is now theirs" in notice


async def test_someone_who_comes_back_hears_of_their_paused_jobs(rig):
    await rig.add(actor=rig.member, every=3600, say="x")
    await rig.configure(telegram_={"allowed_user_ids": [OWNER]})
    await rig.configure(telegram_={"allowed_user_ids": [OWNER, MEMBER]})
    await rig.scheduler.authors.welcome_back(rig.member.person)
    await rig.settle()
    assert "paused 1 job" in rig.texts(MEMBER)[0]
    assert (await rig.job()).paused_reason is None


async def test_done_in_one_chat_leaves_snooze_to_another(rig):
    await rig.add(in_="1m", say="pills", nag="5m", deliver="all")
    await rig.advance(60)
    (run,), delay = await rig.runs(), timedelta(minutes=10)
    await rig.outbox.mark_done(run.id, Destination(f"chat:{MEMBER}"))
    assert await rig.outbox.snooze(run.id, Destination(f"chat:{OWNER}"), delay)
    assert not await rig.outbox.snooze(run.id, Destination(f"chat:{MEMBER}"), delay)
    await rig.advance(minutes=10)
    assert (len(rig.texts()), len(rig.texts(MEMBER))) == (2, 1)


async def test_only_those_who_may_change_a_job_get_its_buttons(rig):
    await rig.add(every=60, prompt="news", deliver="all")
    await rig.advance(60)
    buttons = {sent.destination: len(sent.buttons) for sent in rig.sent}
    assert buttons == {f"chat:{OWNER}": 2, f"chat:{MEMBER}": 0}


async def test_a_used_up_job_fires_again_once_it_has_a_new_time(rig):
    await rig.add(in_="1m", say="x", max_runs=1)
    await rig.advance(60)
    with pytest.raises(UserError, match="has ended"):
        await rig.jobs.resume("job", rig.owner)
    job = (await rig.jobs.update("job", {"schedule": IN_AN_HOUR}, rig.owner)).job
    assert (await rig.jobs.undo(job.id, job.revision, rig.owner)).runs_made == 1
    await rig.jobs.update("job", {"schedule": IN_AN_HOUR}, rig.owner)
    await rig.advance(hours=1)
    assert rig.texts() == ["x", "x"]


@pytest.mark.parametrize("change", [{"schedule": IN_AN_HOUR}, {"nag": None}])
async def test_nags_end_when_the_reminder_is_moved_or_stops_nagging(rig, change):
    await rig.add(in_="1m", say="x", nag="5m")
    await rig.advance(60)
    await rig.jobs.update("job", change, rig.owner)
    await rig.advance(minutes=5)
    assert rig.texts() == ["x"]


async def test_an_early_result_is_seen_and_removed_after_its_job_has_gone(rig):
    await rig.add(in_="1m", prompt="x", ready_by=True, delete_after_run=True)
    await rig.advance(3)
    assert [one.name for one in await pending_results(rig.scheduler.context, rig.owner)] == ["job"]
    with pytest.raises(NotFoundError):
        await rig.jobs.remove("job", rig.member)
    await rig.jobs.remove("job", rig.owner)
    await rig.advance(60)
    assert rig.texts() == []


async def test_an_early_run_is_seen_and_cancelled_while_it_works(rig):
    await rig.add(in_="1m", prompt="x", ready_by=True)
    rig.work.hold("job")
    await rig.start(3)
    (pending,) = await pending_results(rig.scheduler.context, rig.owner)
    async with rig.db.transaction():
        await cancel_pending(rig.scheduler.context, rig.outbox, pending)
    await rig.advance(60)
    assert (await rig.statuses(), rig.texts()) == (["cancelled"], [])


async def test_a_job_that_replaces_an_ended_one_replaces_its_early_result(rig):
    await rig.add(in_="1m", prompt="old", ready_by=True)
    await rig.advance(3)
    await rig.add(in_="1m", say="new")
    await rig.advance(60)
    assert rig.texts() == ["new"]


async def test_a_late_note_gives_no_seconds(rig):
    await rig.add(in_="41s", say="x")
    await rig.advance(hours=1)
    assert rig.titles() == ["Late: due at 11:00"]
