"""Travel. It is Friday 8 January, 11:00 in Rome and 05:00 in New York."""

from zoneinfo import ZoneInfo

import pytest

from tests.scheduler.jobs.test_slots import DAILY, FRIDAYS, coming
from tests.support.clock import at
from tests.support.homes import MEMBER, OWNER
from wakeful.core.errors import UserError
from wakeful.scheduler.jobs.transfer import export_jobs, import_jobs

NEW_YORK, TOKYO = ZoneInfo("America/New_York"), ZoneInfo("Asia/Tokyo")


@pytest.fixture
async def jobs(rig):
    await rig.add("own", cron="0 20 * * *", say="stretch")
    await rig.add("call", cron="0 20 * * *", deliver=[OWNER, MEMBER], say="call")
    await rig.add("group", rig.actor(origin="chat:-100"), cron="0 20 * * *", say="dinner")
    await rig.add("dentist", at="2027-01-12 20:00", say="dentist")


async def hours(rig):
    return [job.next_run_at.hour for job in await rig.jobs.listing(rig.owner).oldest()]


async def travel(rig, zone, until=None):
    return await rig.scheduler.bulk.set_zone(rig.people.owner, zone, until and at(until))


async def test_only_a_person_s_own_repeats_move(rig, jobs):
    notice = rig.scheduler.receipts.for_zone(await travel(rig, NEW_YORK))
    assert notice.text.splitlines() == [
        "Your time zone is America/New_York, where it is 05:00 now. 1 job moved with it.",
        "These come once, and keep their moment:",
        "• dentist: next Tue 12 Jan 14:00",
        "These reach other people, and stay in their zone:",
        "• call (Europe/Rome)",
        "• group (Europe/Rome)",
    ]
    assert [button.label for button in notice.buttons] == ["Undo", "Move these too"]
    await rig.restart()
    await rig.scheduler.authors.step()
    change = await rig.jobs.update("call", {"say": "call home"}, rig.owner)
    await rig.jobs.undo(change.job.id, change.job.revision, rig.owner)
    assert await hours(rig) == [1, 19, 19, 19]
    assert [job.get("timezone") for job in await export_jobs()] == [
        None,
        "Europe/Rome",
        "Europe/Rome",
        None,
    ]


async def test_one_shots_move_by_their_button_and_undo_takes_all_back(rig, jobs):
    bulk, change = rig.scheduler.bulk, await travel(rig, NEW_YORK)
    await bulk.move_one_shots(change.undo_id, rig.owner)
    with pytest.raises(UserError, match="already"):
        await bulk.move_one_shots(change.undo_id, rig.owner)
    assert await hours(rig) == [1, 19, 19, 1]
    await bulk.undo(change.undo_id, rig.owner)
    assert (await hours(rig), rig.people.owner.zone.key) == ([19, 19, 19, 19], "Europe/Rome")
    assert {
        (job.zone, job.follows_author) for job in await rig.jobs.listing(rig.owner).oldest()
    } == {("Europe/Rome", True)}


async def test_an_old_undo_does_not_take_back_a_later_trip(rig):
    first = await travel(rig, NEW_YORK)
    await travel(rig, TOKYO)
    with pytest.raises(UserError, match="changed since"):
        await rig.scheduler.bulk.undo(first.undo_id, rig.owner)


async def test_a_trip_with_an_end_comes_home_by_itself(rig):
    await rig.add(**DAILY)
    await travel(rig, TOKYO, "2027-01-10T00:00Z")
    change = await travel(rig, NEW_YORK, "2027-01-12T05:00Z")
    assert "it is Europe/Rome again" in rig.scheduler.receipts.for_zone(change).text
    await rig.restart()
    assert await rig.scheduler.authors.step() == at("2027-01-12T05:00Z")
    await rig.advance(to="2027-01-12T05:00Z")
    assert await rig.scheduler.authors.step() is None
    await rig.settle()
    assert (await rig.job()).next_run_at == at("2027-01-12T08:00Z")
    assert "Europe/Rome again" in rig.texts()[-1]


async def test_going_west_does_not_repeat_today_s_dose(rig):
    await rig.add(**DAILY)
    await rig.advance(to="2027-01-09T08:00Z")
    await travel(rig, NEW_YORK)
    assert await coming(rig, 1) == ["10 Jan 09:00"]


async def test_going_east_does_not_lose_today_s_dose(rig):
    await rig.add(**DAILY)
    await rig.advance(to="2027-01-09T05:00Z")
    await travel(rig, TOKYO)
    await rig.settle()
    assert (rig.texts(), await coming(rig, 1)) == (["pills"], ["10 Jan 09:00"])


async def test_rules_skips_and_holidays_stay_on_their_days(rig):
    await rig.add(**FRIDAYS, holidays="skip")
    await rig.add("started", rule="FREQ=DAILY;INTERVAL=2", starts="tomorrow 1:30", say="a")
    await rig.scheduler.slots.skip("job", rig.owner, "22 January")
    await travel(rig, ZoneInfo("Pacific/Honolulu"))
    assert await coming(rig, 2) == ["08 Jan 19:00", "05 Feb 19:00"]
    assert await coming(rig, 2, "started") == ["09 Jan 01:30", "11 Jan 01:30"]
    assert (await rig.job()).spec.region == "IT"
    assert [run.scheduled_for for run in await rig.runs()] == [at("2027-01-23T05:00Z")]


@pytest.mark.parametrize("pairs", [False, True])
@pytest.mark.parametrize("settings", [{"telegram_": {"allowed_user_ids": []}}])
async def test_an_owner_with_no_telegram_account_comes_home_too(app, pairs):
    change = await travel(app, NEW_YORK, "2027-01-20T12:00:00Z")
    assert change.home.key == "Europe/Rome"
    if pairs:
        await app.configure(telegram_={"allowed_user_ids": [OWNER]})
    await app.scheduler.authors.step()
    assert app.people.owner.zone == NEW_YORK
    app.clock.advance(days=13)
    await app.scheduler.authors.step()
    assert app.people.owner.zone.key == "Europe/Rome"


class TestTodaysDoseNeverComesTwice:
    @pytest.fixture(autouse=True)
    async def taken(self, rig):
        await rig.add(**DAILY)
        await rig.jobs.update("job", {"nag": "1h"}, rig.owner)
        await rig.advance(to="2027-01-09T08:00Z")
        await travel(rig, NEW_YORK)

    async def test_after_a_skip_a_pause_or_an_export(self, rig):
        await rig.scheduler.slots.skip("job", rig.owner, "monday")
        await rig.jobs.pause("job", rig.owner)
        await rig.jobs.resume("job", rig.owner)
        exported = await export_jobs()
        await rig.jobs.remove("job", rig.owner)
        await import_jobs(rig.scheduler, exported)
        assert await coming(rig, 2) == ["10 Jan 09:00", "12 Jan 09:00"]

    async def test_after_the_undo_of_an_earlier_edit(self, rig):
        await rig.jobs.undo_last("job", rig.owner)
        assert await coming(rig, 1) == ["10 Jan 09:00"]

    async def test_further_west(self, rig):
        await travel(rig, ZoneInfo("America/Los_Angeles"))
        assert await coming(rig, 1) == ["10 Jan 09:00"]

    async def test_but_another_can_be_moved_to_this_morning(self, rig):
        await rig.scheduler.slots.move("job", rig.owner, "today 8:00")
        assert await coming(rig, 2) == ["09 Jan 08:00", "11 Jan 09:00"]


async def test_going_west_repeats_neither_an_early_run_nor_a_moved_slot(rig):
    await rig.add("early", cron="0 9 * * *", prompt="briefing", ready_by=True)
    await rig.add(**DAILY)
    await rig.scheduler.slots.move("job", rig.owner, "8:00")
    await rig.advance(to="2027-01-09T07:59Z")
    await rig.advance(hours=1)
    await travel(rig, NEW_YORK)
    assert await coming(rig, 1, "early") == await coming(rig, 1) == ["10 Jan 09:00"]


@pytest.mark.parametrize("zone", [NEW_YORK, TOKYO])
@pytest.mark.parametrize("by_edit", [False, True])
async def test_the_first_and_last_day_keep_their_doses(rig, zone, by_edit):
    await rig.add(cron="0 7,21 * * *", say="pills", paused_until="12 January", until="12 January")
    if by_edit:
        await rig.jobs.update("job", {"timezone": zone.key}, rig.owner)
    else:
        await travel(rig, zone)
    assert await coming(rig) == ["12 Jan 07:00", "12 Jan 21:00"]


async def test_an_end_that_comes_with_a_new_zone_is_read_in_that_zone(rig):
    await rig.add(**DAILY, until="1 February")
    change = await rig.jobs.update("job", {"timezone": TOKYO.key, "until": "12 January"}, rig.owner)
    assert change.job.spec.ends_at == at("2027-01-12T14:59:59Z")
