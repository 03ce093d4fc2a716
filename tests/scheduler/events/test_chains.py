import pytest

from tests.support.homes import MEMBER, OWNER
from tests.support.models import call
from wakeful.scheduler.events.chains import MOST_FOLLOWERS
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.outbox.results import COMMAND_CHARS_IN_CHAT
from wakeful.scheduler.tables import Event

QUIET = {"say": "Heard", "deliver": "none"}


def after(event_type="job.succeeded", **filters):
    return {"kind": "event", "event_type": event_type, "filters": filters}


async def names_of_runs(app):
    return [run.job_name for run in await app.runs()]


@pytest.mark.both_databases
async def test_a_listener_to_every_job_does_not_hear_what_it_led_to(app):
    for name in "ab":
        await app.add(name, schedule=after(), **QUIET)
    await app.add("source", in_="1m", **QUIET)
    await app.advance(60)
    assert sorted(await names_of_runs(app)) == ["a", "a", "b", "b", "source"]


@pytest.mark.both_databases
@pytest.mark.parametrize("filters", [{}, {"job": ["source", *"abcde"]}], ids=["any", "named"])
async def test_listeners_that_multiply_are_cut_off_with_one_notice(app, filters):
    for name in "abcde":
        await app.add(name, schedule=after(**filters), mode="concurrent", **QUIET)
    await app.add("source", in_="1m", **QUIET)
    await app.advance(60)
    assert MOST_FOLLOWERS < len(await app.runs()) <= 1 + 5 + MOST_FOLLOWERS
    (notice,) = app.texts()
    assert "ended a chain" in notice


async def test_a_listener_can_follow_a_job_by_id_and_only_when_it_has_output(app, model):
    model.script("NO_REPLY", "News")
    watch = await app.add("watch", every=60, prompt="Look.", notify="if_news")
    await app.add("post", schedule=after(job_id=watch.id, has_output=True), **QUIET)
    await app.jobs.update("watch", {"name": "renamed"}, app.owner)
    await app.advance(60)
    await app.advance(60)
    assert await names_of_runs(app) == ["renamed", "renamed", "post"]


async def test_the_next_job_gets_all_of_an_output_and_a_chat_its_ends(app):
    # As JSON, this output is larger than an outside payload may be.
    await app.add("fetch", in_="1m", command=r"head -c 900000 /dev/zero | tr '\0' '\1'")
    await app.add("count", schedule=after(job="fetch"), command="grep -o u0001 | wc -l")
    await app.advance(60)
    shown, counted = app.texts()
    assert len(shown) < COMMAND_CHARS_IN_CHAT + 100
    assert counted.strip() == "900000"


@pytest.mark.parametrize(
    ("last", "sees_memory"),
    [
        ({"schedule": after(job="middle"), "deliver": "all"}, False),
        ({"schedule": after("job.*"), "deliver": ["file:log"]}, False),
        ({"schedule": after("job.failed", job="middle"), "deliver": "all"}, False),
        ({"schedule": after(job="middle"), "deliver": "origin"}, True),
        ({"schedule": after(job="another"), "deliver": "all"}, True),
        ({"schedule": after("job.failed", job="first"), "deliver": "all"}, True),
    ],
)
async def test_a_run_sees_memory_only_if_its_whole_chain_is_private(app, model, last, sees_memory):
    app.agent.memory.remember(app.agent.memory.files_of(app.people.owner)[1], "HUSH")
    await app.add("first", in_="1m", prompt="Work.", deliver="none")
    await app.add("middle", schedule=after(job="first"), command="cat", deliver="none")
    await app.add("last", command="cat", **last)
    await app.advance(60)
    assert ("HUSH" in model.requests[0].system) is sees_memory


async def test_a_wake_up_stays_in_its_conversation(app, model):
    model.script(call("ScheduleWakeup", prompt="ask", delaySeconds=60), "Later", "HUSH")
    await app.chat("Ask me later", MEMBER)
    await app.advance(60)
    assert app.texts(MEMBER)[-1] == "HUSH"
    assert not await Event.exists()


async def test_a_listener_made_in_chat_calls_the_model_once_a_minute(app, model):
    await app.add("tick", app.actor(MEMBER), every=1, **QUIET)
    job = await app.add("hear", app.member, schedule=after(job="tick"), prompt="Look.")
    receipt = app.scheduler.receipts.write(Change(job, "created"), app.member)
    assert "at most once in 1 minute" in receipt.text
    await app.jobs.update("hear", {"schedule": after(job="tick")}, app.member)
    for _ in range(4):
        await app.advance(20)
    assert len(model.requests) == 2


async def test_origin_and_all_can_stand_in_a_list(app):
    in_group = app.actor(origin="chat:-500")
    await app.add("a", in_group, in_="1m", say="One", deliver=["origin", "file:out.md"])
    await app.add("b", in_="1m", say="Two", deliver=["all", "origin", MEMBER])
    await app.advance(60)
    assert (app.texts(-500), app.texts(OWNER), app.texts(MEMBER)) == (["One"], ["Two"], ["Two"])
    assert (app.home / "workspace/out.md").read_text() == "One\n"


@pytest.mark.parametrize(("deliver", "warns"), [("origin", False), (["file:a.md"], True)])
@pytest.mark.parametrize("chat", ["chat:1001", "chat:-500"])
async def test_a_receipt_says_when_a_job_will_not_see_the_chat(app, chat, deliver, warns):
    actor = app.actor(origin=chat)
    job = await app.add("a", actor, in_="1m", prompt="Go.", session_mode="main", deliver=deliver)
    receipt = app.scheduler.receipts.write(Change(job, "created"), actor)
    assert ("will not see the chat" in receipt.text) is warns
