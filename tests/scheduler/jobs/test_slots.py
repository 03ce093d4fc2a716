"""Starts, skips, moves, pauses with an end and "after Done". It is Friday 8 January, 11:00."""

import pytest

from tests.support.homes import OWNER
from wakeful.core.errors import UserError
from wakeful.scheduler.addresses import Chat
from wakeful.scheduler.jobs.transfer import export_jobs, import_jobs
from wakeful.scheduler.schedules.holidays import calendar_of
from wakeful.scheduler.views.agenda import read_agenda
from wakeful.scheduler.views.text import next_times

DAILY = {"cron": "0 9 * * *", "say": "pills"}
FRIDAYS = {"rule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19", "say": "bins"}


async def coming(rig, number=3, name="job"):
    job = await rig.job(name)
    return [f"{slot.astimezone(job.tz):%d %b %H:%M}" for slot in next_times(job, number)]


def receipt(rig, change):
    return rig.scheduler.receipts.write(change, rig.owner).text


async def undo(rig, change):
    await rig.jobs.undo(change.job.id, change.job.revision, rig.owner)


async def press_done(rig):
    await rig.scheduler.slots.mark_done(rig.sent[-1].run_id, Chat(OWNER).destination)


class TestStarts:
    @pytest.mark.parametrize(
        ("fields", "expected"),
        [
            (DAILY | {"starts": "20 January"}, ["20 Jan 09:00", "21 Jan 09:00"]),
            (FRIDAYS | {"starts": "1 January 2027"}, ["15 Jan 19:00", "29 Jan 19:00"]),
            (
                {"every": 7200, "starts": "tomorrow 8:30", "say": "a"},
                ["09 Jan 08:30", "09 Jan 10:30"],
            ),
            (
                {"every": 7200, "starts": "2027-01-01 08:30", "say": "a"},
                ["08 Jan 12:30", "08 Jan 14:30"],
            ),
        ],
    )
    async def test_it_anchors_the_schedule(self, rig, fields, expected):
        await rig.add(**fields)
        assert await coming(rig, 2) == expected

    async def test_another_hour_keeps_the_same_fridays(self, rig):
        await rig.add(**FRIDAYS)
        await rig.advance(days=5)
        schedule = {"kind": "rrule", "rule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=0"}
        await rig.jobs.update("job", {"schedule": schedule}, rig.owner)
        assert await coming(rig, 2) == ["22 Jan 00:00", "05 Feb 00:00"]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"rule": "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30"}, "no time from now on"),
        ({"rule": "FREQ=DAILY;COUNT=2", "starts": "2026-01-01"}, "no time from now on"),
        (
            {"cron": "0 9 25 12 *", "holidays": "skip"},
            "all of its times are on public holidays in IT",
        ),
        ({"at": "tomorrow 9:00", "starts": "20 January"}, "`starts` is after"),
        ({"at": "tomorrow 9:00", "holidays": "skip"}, "repeats"),
        ({"every": 60, "holidays": "after"}, "skipped, but not moved"),
        ({"every": 60, "holidays": "skip", "region": "Atlantis"}, "Atlantis"),
        ({"every": 60, "paused_until": "2027-01-01"}, "not in the future"),
        ({"every": 60, "session_id": "chat:1001", "session_mode": "isolated"}, "session_id"),
    ],
)
async def test_what_cannot_work_is_refused(rig, fields, cause):
    with pytest.raises(UserError, match=cause):
        await rig.add(say="hi", **fields)


async def test_an_edit_never_ends_a_job_in_silence(rig):
    await rig.add(**DAILY)
    with pytest.raises(UserError, match="`until` is before its next time, Sat 9 Jan 09:00"):
        await rig.jobs.update("job", {"until": "today 18:00"}, rig.owner)
    await rig.add("away", **DAILY, paused_until="the 20th")
    with pytest.raises(UserError, match="`until` is before its first time after the pause"):
        await rig.jobs.update("away", {"until": "the 19th"}, rig.owner)
    once = {"schedule": {"kind": "one_shot", "at": "tomorrow 10:00"}}
    text = receipt(rig, await rig.jobs.update("job", once, rig.owner))
    assert "It no longer repeats (every day at 09:00)" in text


async def test_a_receipt_shows_all_that_decides_what_a_job_does(rig, tmp_path):
    check = {"url": "https://example.org/a", "selector": ".price"}
    fields = {"check": check, "tools": ["Read"], "workspace": str(tmp_path), "holidays": "before"}
    job = await rig.add(
        cron="0 9 1 * *", prompt="Look.", starts="20 April", missed="skip", **fields
    )
    assert rig.scheduler.receipts.details(job, rig.owner) == [
        "When: on the 1st of every month at 09:00, but the working day before on public holidays "
        "in IT, from Tue 20 Apr (Europe/Rome)",
        "Next: Fri 30 Apr 09:00, Tue 1 Jun 09:00, Thu 1 Jul 09:00",
        "Does: Look.",
        "Only if: .price on https://example.org/a has changed",
        "Tools: Read",
        f"Works in: {tmp_path}",
        "Sends only when it has news, and not during quiet hours.",
        "A time that is missed is not made up.",
        "To: you",
        "Warning: It cannot run yet. No model is set up: the owner runs `wakeful init` for that.",
    ]


class TestSkip:
    @pytest.mark.parametrize(
        ("hour", "skipped"), [(19, "Fri 8 Jan 19:00"), (9, "Fri 15 Jan 09:00")]
    )
    async def test_todays_weekday_means_today_while_its_slot_is_to_come(self, rig, hour, skipped):
        await rig.add(cron=f"0 {hour} * * *", say="pills")
        change = await rig.scheduler.slots.skip("job", rig.owner, "Friday")
        assert receipt(rig, change).startswith(f"Skipped {skipped}")

    async def test_the_next_slot_has_a_record_and_does_not_fire(self, rig):
        await rig.add(**DAILY)
        change = await rig.scheduler.slots.skip("job", rig.owner)
        assert receipt(rig, change).startswith("Skipped Sat 9 Jan 09:00: job")
        await rig.restart()
        await rig.advance(to="2027-01-09T12:00Z")
        assert (await rig.statuses(), rig.texts()) == (["skipped"], [])
        await rig.advance(to="2027-01-10T08:00Z")
        assert [run.slots for run in await rig.runs()] == [1, 1]
        assert rig.texts() == ["pills"]

    async def test_a_day_takes_all_its_slots_and_a_time_just_one(self, rig):
        await rig.add(cron="0 9,21 * * *", say="pills")
        await rig.scheduler.slots.skip("job", rig.owner, "tomorrow")
        await rig.scheduler.slots.skip("job", rig.owner, "sunday 21:00")
        assert await coming(rig) == ["08 Jan 21:00", "10 Jan 09:00", "11 Jan 09:00"]
        assert [run.slots for run in await rig.runs()] == [2, 1]

    async def test_undo_and_a_new_schedule_take_the_record_away(self, rig):
        await rig.add(**DAILY)
        await undo(rig, await rig.scheduler.slots.skip("job", rig.owner))
        assert (await coming(rig, 1), await rig.runs()) == (["09 Jan 09:00"], [])
        await rig.scheduler.slots.skip("job", rig.owner)
        change = await rig.jobs.update(
            "job", {"schedule": {"kind": "cron", "expr": "0 9 * * 6"}}, rig.owner
        )
        assert "Its skips and moves went with its old schedule." in receipt(rig, change)
        await rig.advance(days=1)
        assert await rig.statuses() == ["succeeded"]

    @pytest.mark.parametrize(
        ("fields", "day", "cause"),
        [
            (FRIDAYS, "15 January", "no time to come on Fri 15 Jan. Its next is Fri 8 Jan 19:00"),
            (DAILY, "today", "no time to come"),
            (DAILY, "tomorrow 10:00", "no time to come on Sat 9 Jan 10:00"),
            (DAILY | {"max_runs": 2}, "12 January", "no time to come"),
            (DAILY | {"enabled": False}, None, "is paused"),
            ({"in_": "1h", "say": "a"}, None, "only once"),
            ({"on": "push", "say": "a"}, None, "waits for events"),
        ],
    )
    async def test_a_slot_that_does_not_exist_is_refused(self, rig, fields, day, cause):
        await rig.add(**fields)
        with pytest.raises(UserError, match=cause):
            await rig.scheduler.slots.skip("job", rig.owner, day)

    async def test_a_result_that_was_made_early_is_withdrawn(self, rig):
        await rig.add(cron="0 9 * * *", prompt="briefing", ready_by=True)
        await rig.advance(to="2027-01-09T07:59:00Z")
        await rig.scheduler.slots.skip("job", rig.owner)
        await rig.advance(hours=1)
        assert (await rig.statuses(), rig.texts()) == (["cancelled", "skipped"], [])


class TestMove:
    async def test_one_slot_moves_and_the_rest_stay(self, rig):
        await rig.add(**DAILY)
        change = await rig.scheduler.slots.move("job", rig.owner, "10", "sunday")
        assert receipt(rig, change).startswith("Moved Sun 10 Jan 09:00 to Sun 10 Jan 10:00: job")
        agenda = await read_agenda(rig.scheduler, rig.owner, days=3)
        assert [slot.hour for slot, _ in agenda.timeline()] == [8, 9, 8]

    async def test_a_slot_that_came_early_does_not_come_again_even_by_undo(self, rig):
        await rig.add(**DAILY)
        change = await rig.scheduler.slots.move("job", rig.owner, "today 20:00")
        await rig.advance(to="2027-01-08T19:00Z")
        with pytest.raises(UserError, match="has passed"):
            await undo(rig, change)
        await rig.advance(to="2027-01-09T12:00Z")
        assert (rig.texts(), await coming(rig, 1)) == (["pills"], ["10 Jan 09:00"])

    async def test_a_moved_slot_can_be_moved_again_or_skipped(self, rig):
        await rig.add(**DAILY)
        await rig.scheduler.slots.move("job", rig.owner, "10:00")
        await rig.scheduler.slots.move("job", rig.owner, "11:00")
        assert await coming(rig, 2) == ["09 Jan 11:00", "10 Jan 09:00"]
        await rig.scheduler.slots.skip("job", rig.owner)
        assert await coming(rig, 1) == ["10 Jan 09:00"]

    async def test_a_one_shot_gets_the_new_time(self, rig):
        await rig.add(at="tomorrow 9:00", say="call")
        await rig.scheduler.slots.move("job", rig.owner, "monday")
        assert await coming(rig) == ["11 Jan 09:00"]

    @pytest.mark.parametrize(
        ("day", "to", "cause"),
        [
            ("tomorrow", "10:00", "09:00 and Sat 9 Jan 21:00. Say which"),
            (None, "tomorrow 9:00", "already"),
            (None, "2027-01-07 10:00", "in the past"),
            (None, "1 March 10:00", "ends before"),
            ("22 January 9:00", "saturday 10:00", "Sat 9 Jan 10:00 or Sat 23 Jan 10:00"),
        ],
    )
    async def test_what_would_lose_a_slot_is_refused(self, rig, day, to, cause):
        await rig.add(cron="0 9,21 * * *", until="1 February", say="pills")
        with pytest.raises(UserError, match=cause):
            await rig.scheduler.slots.move("job", rig.owner, to, day)


class TestPauseUntil:
    async def test_it_resumes_by_itself_also_after_an_outage(self, rig):
        await rig.add(**DAILY)
        change = await rig.jobs.pause("job", rig.owner, "the 20th")
        assert "State: paused until Wed 20 Jan 00:00, next Wed 20 Jan 09:00" in receipt(rig, change)
        await rig.advance(days=5)
        await rig.restart()
        await rig.advance(to="2027-01-21T08:30Z")
        job, (run,) = await rig.job(), await rig.runs()
        assert (job.enabled, job.paused_until, run.slots, rig.texts()) == (True, None, 2, ["pills"])

    async def test_a_one_shot_within_it_comes_at_its_end(self, rig):
        await rig.add(at="tomorrow 9:00", say="call", paused_until="monday 8:00")
        assert await coming(rig) == ["11 Jan 08:00"]
        await rig.advance(days=2)
        assert rig.texts() == []
        await rig.advance(to="2027-01-11T07:00Z")
        assert (rig.texts(), rig.titles()) == (["call"], ["Late: due Sat 9 Jan 09:00"])

    async def test_an_event_job_listens_again(self, rig):
        await rig.add(on="push", say="pushed", paused_until="in 1 hour")
        assert (await rig.job()).event_type is None
        await rig.advance(hours=1)
        assert ((await rig.job()).event_type, await rig.runs()) == ("push", [])

    async def test_a_plain_pause_resume_or_undo_replaces_it(self, rig):
        await rig.add(**DAILY, paused_until="the 20th")
        change = await rig.jobs.pause("job", rig.owner)
        assert (change.job.paused_until, change.job.due_at) == (None, None)
        await undo(rig, change)
        assert await coming(rig, 1) == ["20 Jan 09:00"]
        await rig.jobs.resume("job", rig.owner)
        assert await coming(rig, 1) == ["09 Jan 09:00"]

    async def test_all_of_a_person_s_jobs_have_one_receipt_and_one_undo(self, rig):
        bulk = rig.scheduler.bulk
        await rig.add("a", **DAILY)
        await rig.add("b", **FRIDAYS)
        await rig.add("off", **DAILY, enabled=False)
        await rig.add("theirs", rig.member, **DAILY)
        paused = await bulk.pause(rig.owner, "the 20th")
        assert rig.scheduler.receipts.for_bulk(paused).text.splitlines() == [
            "Paused 2 jobs.",
            "• a: paused until Wed 20 Jan 00:00, next Wed 20 Jan 09:00",
            "• b: paused until Wed 20 Jan 00:00, next Fri 22 Jan 19:00",
            "Left as they are:",
            "• off: It is paused with no end.",
        ]
        with pytest.raises(UserError, match="not yours"):
            await bulk.undo(paused.undo_id, rig.member)
        await rig.jobs.pause("b", rig.owner)
        undone = await bulk.undo(paused.undo_id, rig.owner)
        assert undone.refusals == ["b: It has changed since then."]
        assert [job.enabled for job in await rig.jobs.listing(rig.owner).oldest()] == [
            True,
            False,
            False,
            True,
        ]
        assert [job.name for job in (await bulk.resume(rig.owner)).jobs] == ["b", "off"]

    async def test_pausing_all_shortens_no_pause_but_its_own(self, rig):
        await rig.add(**DAILY)
        await rig.add("away", **DAILY, paused_until="1 March")
        await rig.scheduler.bulk.pause(rig.owner, "the 20th")
        paused = await rig.scheduler.bulk.pause(rig.owner, "the 15th")
        assert paused.refusals == ["away: It is paused for longer."]
        assert await coming(rig, 1) + await coming(rig, 1, "away") == [
            "15 Jan 09:00",
            "01 Mar 09:00",
        ]


class TestAfterDone:
    async def test_undo_of_an_edit_does_not_bring_back_a_move_that_done_ended(self, rig):
        await rig.add(after_done="3d", say="water")
        await rig.advance(days=3)
        await rig.scheduler.slots.move("job", rig.owner, "tomorrow")
        change = await rig.jobs.update("job", {"say": "water them"}, rig.owner)
        await press_done(rig)
        await undo(rig, change)
        assert await coming(rig, 1) == ["14 Jan 11:00"]

    async def test_it_counts_from_done_and_keeps_its_time_of_day(self, rig):
        await rig.add(after_done="3d", starts="2027-03-25 09:00", say="water")
        await rig.advance(to="2027-03-25T08:00Z")
        assert await coming(rig, 1) == ["28 Mar 09:00"]
        await rig.advance(to="2027-03-26T20:00Z")
        await press_done(rig)
        assert await coming(rig, 2) == ["29 Mar 09:00", "01 Apr 09:00"]
        await rig.advance(days=1)
        await press_done(rig)
        assert await coming(rig, 1) == ["29 Mar 09:00"]

    async def test_hours_count_from_the_press_and_any_result_has_the_button(self, rig):
        await rig.add(after_done="6h", prompt="dose")
        await rig.advance(hours=6)
        assert "Done" in [button.label for button in rig.sent[-1].buttons]
        await rig.advance(minutes=25)
        await press_done(rig)
        assert await coming(rig, 1) == ["08 Jan 23:25"]

    async def test_it_can_be_done_early_and_a_new_length_keeps_that(self, rig):
        await rig.add(after_done="3d", say="water")
        await rig.advance(days=1, hours=3)
        await rig.scheduler.slots.done_now("job", rig.owner)
        await rig.advance(days=1)
        await rig.jobs.update("job", {"schedule": {"kind": "after_done", "every": "5d"}}, rig.owner)
        assert await coming(rig, 1) == ["14 Jan 11:00"]


async def test_an_export_carries_all_of_it(rig):
    await rig.add("rule", **FRIDAYS, holidays="after", paused_until="the 20th")
    await rig.add("done", after_done="3d", say="water")
    await rig.add("skips", **DAILY)
    await rig.advance(days=1)
    await rig.scheduler.slots.done_now("done", rig.owner)
    await rig.scheduler.slots.skip("skips", rig.owner, "monday")
    await rig.scheduler.slots.move("skips", rig.owner, "10:30")
    names, exported = ("rule", "done", "skips"), await export_jobs()
    before = [await coming(rig, 4, name) for name in names]
    for name in names:
        await rig.jobs.remove(name, rig.owner)
    await rig.advance(hours=2)
    await import_jobs(rig.scheduler, exported)
    assert [await coming(rig, 4, name) for name in names] == before
    assert (await rig.statuses("skips")).count("skipped") == 1


async def test_holidays_are_loaded_only_for_a_job_that_will_soon_need_them(rig):
    await rig.add("plain", cron="0 12 * * *", say="hi")
    await rig.add(cron="0 18 * * *", holidays="skip", say="hi")
    calendar_of.cache_clear()
    await rig.engine.timer.load_holidays()
    assert calendar_of.cache_info().currsize == 0
    rig.clock.advance(hours=6)
    await rig.engine.timer.load_holidays()
    assert calendar_of.cache_info().currsize == 1


async def test_a_rule_whose_hour_was_edited_is_imported_with_its_pause(rig):
    await rig.add(**FRIDAYS)
    await rig.advance(days=1)
    schedule = {"kind": "rrule", "rule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=8"}
    await rig.jobs.update("job", {"schedule": schedule, "paused_until": "monday"}, rig.owner)
    exported = await export_jobs()
    await rig.jobs.remove("job", rig.owner)
    await import_jobs(rig.scheduler, exported)
    assert await coming(rig, 2) == ["22 Jan 08:00", "05 Feb 08:00"]


async def test_a_paused_one_shot_that_skips_what_is_missed_is_not_promised(rig):
    job = await rig.add(at="tomorrow 9:00", say="call", missed="skip", paused_until="monday")
    assert "it has no time after that" in "".join(rig.scheduler.receipts.details(job, rig.owner))
    await rig.advance(days=3)
    assert (await rig.statuses(), rig.texts()) == (["skipped"], [])
