import asyncio

import pytest

from tests.agent.conftest import GROUP, results, step_until
from tests.support.homes import MEMBER
from tests.support.models import call, hang
from tests.support.waiting import release, until
from wakeful.agent.background import (
    MONITOR_GATHER_SECS,
    MONITOR_PAUSE_SECS,
    MONITOR_WAKES,
    TASKS_A_PERSON,
)
from wakeful.agent.tables import Monitor
from wakeful.gateway.ops.status import read_status
from wakeful.scheduler.runs.lineage import MOST_DESCENDANTS
from wakeful.scheduler.tables import Job, Run

WAKE = call("ScheduleWakeup", prompt="look again", delaySeconds=60)
WAITS = "echo fine; echo 'ERROR one'; rm -f go; mkfifo go; touch begun; cat go; echo end"


@pytest.fixture
def shell():
    return "allow"


@pytest.fixture
async def task(app, model):
    model.script(call("Bash", command=WAITS, run_in_background=True), "started")
    await app.say("build")
    await step_until(app, lambda: app.texts() and (app.home / "workspace/begun").exists())
    return await Run.get(cause="task")


@pytest.mark.both_databases
async def test_a_task_outlives_the_timeout_and_wakes_its_session(app, model, task):
    app.clock.advance(hours=5)
    await release(app.home / "workspace/go")
    model.script("It is built.")
    await app.settle()
    assert model.requests[-1].last_user_text.endswith("end")
    assert "started" in model.requests[-1].text
    assert app.texts()[-1] == "It is built."


async def test_a_task_that_a_restart_cut_short_is_reported(app, model, task):
    await app.restart()
    await app.settle()
    assert "cut short by a restart" in model.requests[-1].last_user_text


async def test_a_task_is_monitored_and_stopped(app, model, task):
    model.script(call("Monitor", task_id=task.id, pattern="^error"), "watching", "An error!")
    await app.say("watch it")
    await step_until(app, lambda: "watching" in app.texts())
    app.clock.advance(2)
    await until(lambda: Run.exists(cause="wake"))
    await step_until(app, lambda: "An error!" in app.texts())
    assert model.requests[-1].last_user_text.endswith("matters.\nERROR one")
    model.script(call("TaskStop", task_id=task.id), "stopped")
    await app.say("stop it")
    await step_until(app, lambda: "stopped" in app.texts())
    await app.settle()
    assert (await Run.get(id=task.id)).status == "cancelled"


async def test_a_monitor_wakes_once_in_a_pause_and_only_so_often(app, task, monkeypatch):
    naps, resume = asyncio.Queue(), asyncio.Queue()

    async def nap(seconds):
        naps.put_nowait(seconds)
        await resume.get()

    await app.engine.runner.interrupt()  # The test gives the lines in the command's place.
    monkeypatch.setattr(app.clock, "sleep", nap)
    await Monitor.create(id=task.id, pattern="error")
    async with app.agent.tasks.monitored(task) as on_line:
        for wakes in range(1, MONITOR_WAKES + 1):
            assert await naps.get() == MONITOR_GATHER_SECS
            for line in ("error a", "fine", "error b"):
                on_line(line)
            resume.put_nowait(None)
            assert await naps.get() == MONITOR_PAUSE_SECS
            assert await Run.filter(cause="wake").count() == wakes
            resume.put_nowait(None)
        await until(resume.empty)
        assert naps.empty()
    last = (await app.runs())[-1].request.action.prompt
    assert "the last that you will be shown" in last
    assert last.endswith("\nerror a\nerror b")


@pytest.mark.both_databases
async def test_a_person_has_ten_tasks_at_most_and_a_chat_s_are_stopped_together(app, model):
    start = call("Bash", command="sleep 60", run_in_background=True)
    model.script([start] * (TASKS_A_PERSON + 1), "started")
    await app.say("build")
    await step_until(app, app.texts)
    ids = [str(run.id) for run in await app.runs() if run.cause == "task"]
    assert len(ids) == TASKS_A_PERSON
    assert (await results())[-1].endswith(f"Stop one first: {', '.join(ids)}.")
    askers = (app.owner, app.member, app.actor(origin=GROUP))
    statuses = [await read_status(app.runtime.store, actor) for actor in askers]
    assert [status.background_tasks for status in statuses] == [TASKS_A_PERSON, 0, 0]
    assert f"Background tasks: {TASKS_A_PERSON}" in statuses[0].describe()
    stop, owner = app.runtime.chat.turns.stop, app.people.owner
    assert not any([*await stop(owner, GROUP), *await stop(app.people.find(MEMBER), "chat:1001")])
    assert (await stop(owner, "chat:1001")).tasks == TASKS_A_PERSON
    await app.settle()
    assert app.texts() == ["started"]


async def test_a_wake_up_continues_a_group_with_no_private_memory(app, model, use):
    await use("Remember", text="HUSH")
    model.script(WAKE, "later then", "here again")
    await app.chat("check the oven", session=GROUP)
    await app.advance(60)
    assert "check the oven" in model.requests[-1].text
    assert "HUSH" not in model.requests[-1].text
    assert (app.sent[-1].destination, app.sent[-1].text) == (GROUP, "here again")


async def test_wake_ups_and_subagents_have_only_their_parent_s_tools(app, model, run_job):
    tools = ["ScheduleWakeup", "Agent"]
    await run_job([WAKE, WAKE], call("Agent", prompt="x"), call("Agent", prompt="y"), tools=tools)
    _, second, nested, _ = await results()
    assert "only 1 wake-up" in second
    assert "cannot start another" in nested
    await app.advance(60)
    assert "look again" in model.requests[-1].last_user_text
    assert {frozenset(one.tools) for one in model.requests} == {
        frozenset([*tools, "Monitor", "TaskStop"]),
        frozenset(["ScheduleWakeup", "Monitor", "TaskStop"]),  # A subagent cannot start another.
    }


async def test_a_chain_of_wake_ups_ends(app, model):
    model.respond = lambda request: "NO_REPLY" if request.after_tool else WAKE
    await app.chat("keep looking")
    for _ in range(MOST_DESCENDANTS + 2):
        await app.advance(60)
    assert await Run.filter(cause="one_shot").count() == MOST_DESCENDANTS
    assert "chain of wake-ups ends" in (await results())[-1]


async def test_all_the_chains_of_one_message_end_together(app, model):
    model.script([WAKE] * 10)
    model.respond = lambda request: "NO_REPLY" if request.after_tool else WAKE
    await app.chat("keep looking, ten times over")
    for _ in range(7):
        await app.advance(60)
    assert await Run.filter(cause="one_shot").count() == MOST_DESCENDANTS
    assert not await Job.all()


@pytest.mark.both_databases
@pytest.mark.parametrize("kind", ["chat", "job"])
async def test_stopping_a_run_ends_its_tasks_and_wake_ups_and_no_others(app, model, kind):
    model.script(call("ScheduleWakeup", prompt="the oven", delaySeconds=90), "ok")
    await app.chat("an earlier message")
    model.script([WAKE, call("Bash", command=WAITS, run_in_background=True)], hang())
    if kind == "chat":
        await app.say("build")
    else:
        run = await app.scheduler.runs.start(await app.add(prompt="build", in_="9d"))
    await step_until(app, lambda: (app.home / "workspace/begun").exists())
    await model.wait_for_requests(4)
    if kind == "chat":
        stopped = await app.runtime.chat.turns.stop(app.people.owner, "chat:1001")
    else:
        stopped = await app.scheduler.lineage.stop([run.id])
    assert (stopped.tasks, stopped.wakeups) == (1, 1)
    await app.advance(120)
    (later,) = model.requests[4:]
    assert "the oven" in later.last_user_text


async def test_stopping_a_run_that_has_ended_ends_its_chain(app, model):
    model.respond = lambda request: "NO_REPLY" if request.after_tool else WAKE
    run = await app.chat("keep looking")
    await app.advance(60)
    assert (await app.scheduler.lineage.stop([run.id])).wakeups == 1
    await app.advance(60)
    assert len(model.requests) == 4
