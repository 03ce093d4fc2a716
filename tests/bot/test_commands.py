import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.models import call, fail
from tests.support.waiting import until
from wakeful.chat.commands import COMMANDS
from wakeful.chat.job_pages import JOBS_A_PAGE
from wakeful.scheduler.tables import Job, Run


@pytest.mark.both_databases
async def test_every_command_is_in_the_menu_and_answers_with_no_model_call(chat, app, model):
    await app.add("pills", cron="0 8 * * *", say="pills")
    names = [command.name for command in COMMANDS]
    for name in names:
        answer = await chat.ask(f"/{name}")
        assert "went wrong" not in answer.text, name
    menus = await until(lambda: OWNER in chat.telegram.commands and chat.telegram.commands)
    owners, members = ({one["command"] for one in menus[key]} for key in (OWNER, "default"))
    assert (owners, owners - members) == (set(names), {"invite", "users", "model"})
    assert not model.requests


async def test_a_job_is_run_paused_resumed_and_deleted_by_name(chat, app, telegram):
    await chat.ask("/remind every day at 8 take pills")
    assert (await chat.ask("/pause take pills")).text == "Paused: take pills"
    assert "next Sat 9 Jan 08:00" in (await chat.ask("/resume take pills")).text
    assert (await chat.ask("/run take pills")).text == "Running take pills."
    assert (await telegram.next_message(OWNER)).text == "take pills"
    assert "take pills: succeeded" in (await chat.ask("/runs")).text
    assert "every day at 08:00" in (await chat.ask("/why take pills")).text
    assert (await chat.ask("/delete take pills")).text == "Deleted: take pills"
    assert not await Job.exists(name="take pills")


async def test_an_unclear_reminder_is_asked_about_and_not_stored(chat):
    assert "Scheduled" not in (await chat.ask("/remind call Sam")).text
    assert "No jobs yet" in (await chat.ask("/jobs")).text


@pytest.mark.both_databases
async def test_a_question_about_a_reminder_takes_a_short_answer(chat, model):
    assert "When" in (await chat.ask("/remind call Sam")).text
    assert "06:00 or 18:00?" in (await chat.ask("tomorrow at 6")).text
    assert "Scheduled: call Sam\nWhen: once, Sat 9 Jan 18:00" in (await chat.ask("18:00")).text
    assert not model.requests


async def test_a_question_is_closed_by_another_message_and_by_time(chat, app):
    await chat.ask("/remind call Sam")
    assert [(await chat.ask(text)).text for text in ("hello", "at 5pm")] == ["ok", "ok"]
    await chat.ask("/remind call Sam")
    app.clock.advance(minutes=11)
    assert (await chat.ask("at 5pm")).text == "ok"


async def test_part_of_a_name_finds_a_job_but_does_not_delete_it(chat):
    await chat.ask("/remind every day at 8 take my pills")
    assert (await chat.ask("/pause Pills")).text == "Paused: take my pills"
    assert "Yes, delete" in (await chat.ask("/delete pills")).buttons
    assert await Job.exists(name="take my pills")


async def test_timezone_takes_a_city_and_moves_the_jobs(chat):
    await chat.ask("/remind every day at 8 pills")
    assert "Did you mean" in (await chat.ask("/timezone Tokyyo")).text
    assert "Asia/Tokyo" in (await chat.ask("/timezone tokyo")).text
    assert (await Job.get(name="pills")).next_run_at.hour == 23


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_a_bare_city_is_a_zone_only_right_after_the_question(chat, app, model):
    await chat.ask("Sofia")
    assert not app.people.owner.zone_is_known
    assert "time zone" in (await chat.ask("/remind every day at 8 pills")).text
    assert "1 job moved" in (await chat.ask("Mumbai")).text
    assert (app.people.owner.zone.key, len(model.requests)) == ("Asia/Kolkata", 1)


async def test_quiet_hours_are_set_and_ended(chat, app):
    assert "22:00-07:00" in (await chat.ask("/quiet 22-7")).text
    assert "Write it like" in (await chat.ask("/quiet nights")).text
    assert str(app.people.owner.quiet_hours) == "22:00-07:00"
    await chat.ask("/quiet off")
    assert app.people.owner.quiet_hours is None


async def test_new_forgets_the_transcript_and_keeps_the_jobs(chat, model):
    await chat.ask("the word is plum")
    await chat.ask("/remind in 1h tea")
    await chat.ask("/new")
    await chat.ask("what is the word?")
    assert "plum" not in model.requests[-1].text
    assert await Job.exists(name="tea")


async def test_a_member_sees_only_their_own_usage(chat):
    await chat.ask("hello")
    assert "Today: 0 tokens" not in (await chat.ask("/usage")).text
    assert "Today: 0 tokens" in (await chat.ask("/usage", MEMBER)).text


async def test_the_agenda_is_in_the_readers_zone_and_sums_up_frequent_jobs(chat, app):
    await app.add("standup", cron="0 9 * * MON", timezone="Europe/London", prompt="go")
    await app.add("blink", every=600, say="blink")
    text = (await chat.ask("/agenda")).text
    assert "Mon 11 Jan\n10:00 standup" in text
    assert (text.count("blink"), "No cost is known yet for 1 job" in text) == (1, True)


@pytest.mark.both_databases
async def test_jobs_are_paged_and_changed_by_tapping(chat, app):
    await app.add("idle", every=60, say="x", enabled=False)
    for number in range(1, JOBS_A_PAGE + 2):
        await app.add(f"job {number}", in_=f"{number}h", say="x")
    screen = await chat.ask("/jobs")
    await chat.press(screen, "Next")
    assert list(screen.buttons) == ["job 9", "idle", "Previous"]
    await chat.press(screen, "job 9")
    assert await chat.press(screen, "Pause") == "Paused: job 9"
    assert list(screen.buttons) == ["Run now", "Resume", "Delete", "Back"]
    await chat.press(screen, "Delete")
    assert await Job.exists(name="job 9")
    await chat.press(screen, "Yes, delete")
    assert (list(screen.buttons), screen.marked("italic")) == (
        ["idle", "Previous"],
        ["✓ Deleted: job 9"],
    )


async def test_undo_works_after_a_restart_and_a_second_press_does_no_harm(chat, app):
    receipt = await chat.ask("/remind in 20 min call Sam")
    undo = receipt.buttons["Undo"]
    await app.restart()
    await app.serve()
    await chat.press(receipt, "Undo")
    assert (receipt.buttons, "✓ Undone" in receipt.text) == ({}, True)
    await chat.ask("/remind in 20 min call Sam")
    assert "that job is gone" in await chat.press(receipt, data=undo)
    assert await Job.exists(name="call Sam")


async def test_a_result_keeps_its_formatting_and_shows_only_the_latest_press(chat, app, model):
    model.script("🙂 **news**")
    await app.scheduler.runs.start(await app.add("brief", cron="0 9 * * *", prompt="go"))
    result = await chat.telegram.next_message(OWNER)
    await chat.press(result, "Pause")
    await chat.press(result, "Resume")
    assert (result.text.count("✓"), result.marked("bold")) == (1, ["brief", "news"])
    assert list(result.buttons) == ["Run again", "Pause"]


async def test_a_failure_can_be_retried(chat, app, model):
    model.script(fail(400), "fine now")
    await app.scheduler.runs.start(await app.add("brief", cron="0 9 * * *", prompt="go"))
    failure = await chat.telegram.next_message(OWNER)
    app.clock.advance(60)
    await chat.press(failure, "Retry")
    await until(lambda: any("fine now" in text for text in chat.telegram.texts(OWNER)))


async def test_a_reminder_nags_until_done_is_pressed(chat, app, telegram):
    await app.add("pills", in_="1m", say="pills", nag="5m")
    await chat.pass_time(lambda: telegram.sent[1:], stride=60)
    await chat.press(telegram.sent[1], "Done")
    assert (telegram.sent[1].buttons, telegram.sent[1].marked("italic")) == ({}, ["✓ Done."])
    assert (await Run.get(job_name="pills")).done_at


async def test_a_snoozed_reminder_comes_back(chat, app, telegram):
    await chat.ask("/remind in 1 min tea")
    app.clock.advance(60)
    reminder = await telegram.next_message(OWNER)
    assert await chat.press(reminder, "Snooze 10 min") == "Snoozed until 11:11."
    assert list(reminder.buttons) == ["Done"]
    app.clock.advance(minutes=10)
    again = await telegram.next_message(OWNER)
    assert (again.text, len(again.buttons)) == ("tea", 3)


async def test_a_command_runs_once_it_is_allowed(chat, telegram, model):
    model.script(call("Bash", command="echo $((6 * 7))"), "It ran.")
    question = await chat.ask("compute")
    assert await chat.press(question, "Allow") == "Allowed."
    await telegram.next_message(OWNER)
    assert "42" in model.requests[1].tool_results[0]


@pytest.mark.parametrize(("verb", "told"), [("delete", "deleted"), ("pause", "paused")])
async def test_stopping_anothers_job_is_confirmed_and_its_author_told(chat, telegram, verb, told):
    telegram.add_user(MEMBER, "Kim")
    await chat.ask("/remind every day at 8 vitamins", MEMBER)
    question = await chat.ask(f"/{verb} vitamins")
    assert "by Kim" in question.text
    assert await Job.exists(name="vitamins", enabled=True)
    await chat.press(question, f"Yes, {verb}")
    assert f"{told} your job “vitamins”" in (await telegram.next_message(MEMBER)).text


async def test_a_button_that_pauses_anothers_job_asks_first(chat, app, telegram):
    job = await app.add("brief", app.member, cron="0 9 * * *", prompt="go", deliver=[OWNER])
    await app.scheduler.runs.start(job)
    await chat.press(await telegram.next_message(OWNER), "Pause")
    screen = await telegram.next_message(OWNER)
    await chat.press(screen, "Keep it")
    await chat.press(screen, "Pause")
    assert "Yes, pause" in screen.buttons
    assert await Job.exists(name="brief", enabled=True)


async def test_a_command_closes_a_question(chat):
    await chat.ask("/remind in 5 min")
    await chat.ask("/jobs")
    assert (await chat.ask("write me a poem about cats")).text == "ok"


async def test_a_name_is_found_as_people_type_it(chat, app):
    for name in ("eat lunch", "Ärzte anrufen", "Call Sam", "call Kim"):
        await app.add(name, cron="0 8 * * *", say="x")
    assert (await chat.ask("/pause eat")).text == "Paused: eat lunch"
    assert (await chat.ask("/pause ärzte")).text == "Paused: Ärzte anrufen"
    assert (await chat.ask("/pause “Call Sam”")).text == "Paused: Call Sam"
    assert "/pause call Kim" in (await chat.ask("/pause call")).text
    assert "Not found" in (await chat.ask("/pause heart")).text
    await chat.ask("/pause heartbeat")
    assert "__heartbeat__" in (await chat.ask("/status")).text


async def test_a_reminder_that_has_fired_is_still_found_by_part_of_its_name(chat, app, telegram):
    await chat.ask("/remind in 1 min take pills")
    app.clock.advance(60)
    await telegram.next_message(OWNER)
    assert "it has been removed" in (await chat.ask("/why Pills")).text
    assert "take pills: succeeded" in (await chat.ask("/runs pills")).text


async def test_idle_heartbeats_are_listed_only_when_asked_for(chat, app):
    app.clock.advance(minutes=30)
    await until(lambda: Run.exists(status="skipped"))
    assert "Nothing has run" in (await chat.ask("/runs")).text
    assert "skipped" in (await chat.ask("/runs heartbeat")).text


@pytest.mark.both_databases
async def test_a_snoozed_reminder_is_listed_and_can_be_cancelled(chat, app, telegram):
    await chat.ask("/remind in 1 min tea")
    app.clock.advance(60)
    await chat.press(await telegram.next_message(OWNER), "Snooze 10 min")
    assert "tea: comes again Fri 8 Jan 11:11" in (await chat.ask("/jobs")).text
    assert "11:11 tea" in (await chat.ask("/agenda")).text
    assert "No jobs yet" in (await chat.ask("/jobs", MEMBER)).text
    assert await chat.press(await chat.ask("/delete Tea"), "Cancel tea") == "Cancelled: tea"
    assert "No jobs yet" in (await chat.ask("/jobs")).text


@pytest.mark.parametrize("settings", [{"tools": {"shell": "allow"}}])
async def test_stop_ends_the_chat_s_background_tasks_and_says_so(chat, model):
    model.script(call("Bash", command="sleep 60", run_in_background=True), "Started.")
    await chat.ask("build")
    assert "Background tasks: 1" in (await chat.ask("/status")).text
    assert (await chat.ask("/stop")).text == "Stopped, including 1 background task."
    assert (await Run.get(cause="task")).status == "cancelled"
