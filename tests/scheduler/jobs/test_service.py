"""Changing jobs: rights, authorship, zones, Undo and jobs that files define."""

from datetime import date, datetime
from zoneinfo import ZoneInfo

import pytest

from tests.support.clock import at
from tests.support.homes import MEMBER, OWNER
from wakeful.core.errors import ConflictError, NotAllowedError, NotFoundError, UserError
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.scheduler.jobs import service as jobs
from wakeful.scheduler.jobs.spec import JobSpec

pytestmark = pytest.mark.both_databases
HOURLY = {"kind": "interval", "every_ms": 3_600_000}


def once(moment):
    return {"schedule": {"kind": "one_shot", "at": moment}}


async def undo(rig, change):
    return await rig.jobs.undo(change.job.id, change.job.revision, rig.owner)


async def test_an_identical_add_returns_the_job_and_a_different_one_is_refused(rig):
    job = await rig.add(in_="30m", say="hi")
    rig.clock.advance(5)
    assert (await rig.add(in_="30m", say="hi")).id == job.id
    with pytest.raises(ConflictError):
        await rig.add(in_="30m", say="other")
    await rig.advance(minutes=30)
    assert (await rig.add(in_="30m", say="other")).id != job.id, "an ended job frees its name"


async def test_a_member_is_refused_what_is_the_owners(rig):
    for fields, words in [
        ({"every": 60, "command": "ls"}, "Only the owner may schedule commands"),
        ({"every": 60, "say": "x", "check": {"command": "ls"}}, "Only the owner"),
        ({"every": 60, "prompt": "x", "tools": ["Bash"]}, "may not use Bash"),
        ({"every": 60, "prompt": "x", "session_id": "chat:1001"}, "only your own chat"),
        ({"every": 60, "prompt": "x", "session_id": "nope"}, "is not a session"),
        ({"every": 60, "prompt": "x", "workspace": "."}, "Only the owner"),
        ({"on": "github.push", "prompt": "x"}, "only the owner's jobs"),
        ({"every": 59, "prompt": "x"}, "at most once a minute"),
        ({"every": 60, "say": "x", "deliver": [6666]}, "6666 is not allowed"),
        ({"name": "__x__", "every": 60, "say": "x"}, "reserved"),
        ({"every": 7200, "say": "x", "until": "2027-01-08T12:00"}, "never fire"),
    ]:
        with pytest.raises(UserError, match=words):
            await rig.add(actor=rig.member, **fields)
    assert await rig.jobs.listing(rig.owner).count() == 0


async def test_a_person_has_only_so_many_live_jobs_from_chat(rig, monkeypatch):
    monkeypatch.setattr(jobs, "JOBS_A_PERSON", 2)
    for name in ("1s", "1h"):
        await rig.add(name, rig.member, in_=name, say="hi")
    with pytest.raises(NotAllowedError, match="Delete some first"):
        await rig.add("third", rig.member, in_="1h", say="hi")
    await rig.advance(1)
    assert await rig.add("third", rig.member, in_="1h", say="hi")


async def test_members_and_groups_see_nothing_of_other_jobs(rig):
    job = await rig.add(every=60, say="private")
    await rig.advance(60)
    for actor in (rig.member, rig.actor(origin="chat:-5")):
        for ref in (job.id, str(job.id), "job"):
            for ask in (rig.jobs.find, rig.jobs.pause, rig.jobs.remove):
                with pytest.raises(NotFoundError):
                    await ask(ref, actor)
            with pytest.raises(NotFoundError):
                await rig.scheduler.runs.history(actor, ref)
        assert await rig.scheduler.runs.history(actor) == []


async def test_only_a_change_to_what_it_executes_takes_a_job_over(rig):
    await rig.add(actor=rig.member, every=60, prompt="theirs")
    moved = await rig.jobs.update("job", {"schedule": HOURLY, "enabled": False}, rig.owner)
    assert (moved.took_over, moved.job.author) == (False, MEMBER)
    changed = await rig.jobs.update("job", {"prompt": "mine"}, rig.owner)
    assert changed.job.author == OWNER
    assert "You are now its author" in rig.scheduler.receipts.write(changed, rig.owner).text


async def test_approval_lasts_until_what_it_executes_changes(rig):
    chat = rig.actor(origin=f"chat:{OWNER}")
    job = await rig.add(actor=chat, every=60, command="ls")
    assert not job.approved
    await rig.jobs.approve(job.id, job.revision, chat)
    assert (await rig.jobs.update("job", {"schedule": HOURLY}, chat)).job.approved
    assert not (await rig.jobs.update("job", {"command": "pwd"}, chat)).job.approved
    with pytest.raises(ConflictError):
        await rig.jobs.approve(job.id, job.revision, chat)


async def test_the_jobs_of_someone_who_is_removed_are_paused(rig):
    await rig.add(actor=rig.member, every=60, say="hi")
    rig.clock.advance(60)
    await rig.configure(telegram_={"allowed_user_ids": [OWNER]})
    await rig.scheduler.authors.step()
    await rig.advance(60)
    assert "no longer allowed" in (await rig.job()).paused_reason
    assert rig.texts() == ["I paused 1 job of user 1002, who is no longer allowed."]
    assert await rig.statuses() == ["cancelled"]
    with pytest.raises(NotAllowedError):
        await rig.jobs.resume("job", rig.owner)


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_clock_times_follow_their_author_to_a_first_zone(rig):
    await rig.add("daily", cron="0 20 * * *", say="hi")
    await rig.add("tonight", at="2027-01-08T20:00", say="hi")
    await rig.add("too soon", at="2027-01-08T12:00", say="hi")
    await rig.add("delay", in_="9h", say="hi")
    await rig.add("pinned", cron="0 20 * * *", timezone="Europe/Rome", say="hi")
    await rig.add("theirs", rig.member, cron="0 20 * * *", say="hi")
    moves = await rig.scheduler.bulk.set_zone(rig.people.owner, ZoneInfo("Asia/Tokyo"))
    assert (moves.moved, len(moves.one_shots)) == (3, 2)
    all_jobs = await rig.jobs.listing(rig.owner).oldest()
    assert [job.next_run_at.hour for job in all_jobs] == [11, 11, 3, 19, 19, 20]
    await rig.configure(timezone="Europe/Athens")
    assert (await rig.job("theirs")).next_run_at.hour == 18


@pytest.mark.parametrize("settings", [{"timezone": None, "telegram_": {"allowed_user_ids": []}}])
async def test_what_the_unpaired_owner_made_passes_to_their_account(rig):
    nobody = rig.actor(UNPAIRED_OWNER)
    spec = JobSpec.parse({"name": "job", "say": "hi"} | once("2027-01-08T20:00"))
    receipt = rig.scheduler.receipts.write(await rig.jobs.add(spec, nobody), nobody)
    assert "I don't know your time zone" in receipt.text
    await rig.scheduler.bulk.set_zone(nobody.person, ZoneInfo("Asia/Tokyo"))
    await rig.configure(telegram_={"allowed_user_ids": [OWNER]})
    await rig.advance(hours=1)
    assert ((await rig.job()).author, rig.texts()) == (OWNER, ["hi"])


class TestUndo:
    async def test_it_removes_a_new_job(self, rig):
        job = await rig.add(in_="1m", say="hi")
        assert await rig.jobs.undo(job.id, job.revision, rig.owner) is None
        await rig.advance(60)
        assert rig.texts() == []

    async def test_it_restores_the_rhythm_of_an_interval_once(self, rig):
        await rig.add(every=7200, say="hi")
        rig.clock.advance(minutes=17)
        change = await rig.jobs.update("job", {"schedule": HOURLY, "name": "new"}, rig.owner)
        job = await undo(rig, change)
        assert (job.name, job.next_run_at) == ("job", at("2027-01-08T12:00Z"))
        with pytest.raises(ConflictError):
            await undo(rig, change)

    async def test_it_moves_a_one_shot_back_unless_that_time_has_passed(self, rig):
        await rig.add(at="2027-01-08T12:00", say="hi")
        job = await undo(rig, await rig.jobs.update("job", once("2027-01-08T17:00"), rig.owner))
        assert job.next_run_at == at("2027-01-08T11:00Z")
        change = await rig.jobs.update("job", once("2027-01-08T17:00"), rig.owner)
        await rig.advance(hours=2)
        with pytest.raises(UserError, match=r"cannot be undone\. Fri 8 Jan 12:00 is in the past"):
            await undo(rig, change)
        assert (await rig.job()).next_run_at == at("2027-01-08T16:00Z")

    async def test_it_does_not_fire_a_one_shot_again(self, rig):
        await rig.add(in_="1m", say="hi")
        change = await rig.jobs.update("job", {"say": "new"}, rig.owner)
        await rig.advance(60)
        assert (await undo(rig, change)).has_ended
        change = await rig.jobs.update("job", once("2027-01-08T17:00"), rig.owner)
        assert (await undo(rig, change)).has_ended

    async def test_it_hands_a_job_back_with_only_its_authors_rights(self, rig):
        before = await rig.add(actor=rig.member, every=60, prompt="theirs")
        job = await undo(rig, await rig.jobs.update("job", {"prompt": "mine"}, rig.owner))
        assert (job.author, job.grant, job.approved) == (MEMBER, before.grant, False)
        assert job.spec.prompt == "theirs"

    async def test_it_takes_back_the_pause_of_a_file_job(self, rig):
        spec = JobSpec.parse({"name": "job", "schedule": HOURLY, "say": "hi"})
        await rig.scheduler.jobs_from_files.put("cron/job.md", "1", spec)
        assert (await undo(rig, await rig.jobs.pause("job", rig.owner))).next_run_at


async def test_a_file_defines_its_job_but_a_pause_stands(rig):
    files = rig.scheduler.jobs_from_files
    spec = JobSpec.parse({"name": "job", "schedule": HOURLY, "say": "one"})
    await files.put("job.md", "1", spec)
    with pytest.raises(NotAllowedError, match="Change it there"):
        await rig.jobs.update("job", {"say": "no"}, rig.owner)
    with pytest.raises(ConflictError):
        await files.put("other/job.md", "1", spec)
    await files.flag("job.md", "2", "job", "Line 3 is wrong.")
    await rig.advance(minutes=90)
    await files.put("job.md", "3", spec.changed({"say": "two"}))
    await rig.advance(minutes=30)
    await rig.jobs.pause("job", rig.owner)
    assert not (await files.put("job.md", "4", spec)).enabled
    await files.drop("job.md")
    assert (rig.texts(), await files.find("job.md"), await rig.statuses()) == (
        ["two"],
        None,
        ["succeeded"],
    )


async def test_a_program_may_give_dates_and_datetimes(rig):
    times = {"starts": datetime.fromisoformat("2027-02-01T08:00"), "until": date(2027, 3, 1)}
    await rig.add(cron="0 9 * * *", say="hi", **times)
    job = (await rig.jobs.update("job", {"paused_until": date(2027, 2, 3)}, rig.owner)).job
    assert (job.spec.starts, job.spec.until) == ("2027-02-01T07:00:00Z", "2027-03-01T22:59:59Z")
    assert job.next_run_at.day == 3
