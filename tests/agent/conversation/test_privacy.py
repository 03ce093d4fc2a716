import pytest

from tests.agent.conftest import GROUP, results
from tests.support.homes import MEMBER, OWNER
from tests.support.models import call, fail
from wakeful.agent.tables import Entry
from wakeful.scheduler.tables import Run

PRY = [
    call("Recall"),
    call("CronList"),
    call("CronRuns", name="pills"),
    call("Read", path="users/1001/MEMORY.md"),
]


@pytest.fixture
async def private_life(app, use):
    await use("Remember", text="HUSH in memory")
    await app.chat("HUSH in a chat")
    await app.add("pills", say="HUSH in a job", in_="1d")


@pytest.mark.both_databases
async def test_a_person_s_own_run_sees_all_of_it(private_life, run_job, model):
    await run_job(PRY)
    assert "HUSH in memory" in model.requests[-1].system
    assert "HUSH in a chat" in model.requests[-1].text
    assert "HUSH in a job" in model.requests[-1].text


@pytest.mark.parametrize(("user", "session"), [(OWNER, GROUP), (MEMBER, None), (MEMBER, GROUP)])
async def test_other_chats_see_none_of_it(private_life, app, model, user, session):
    model.script(PRY)
    await app.chat("tell all", user, session)
    assert "HUSH" not in model.requests[-1].text


@pytest.mark.parametrize(
    "fields",
    [{"deliver": "all"}, {"deliver": ["file:out.md"]}, {"session_id": GROUP}],
    ids=["all", "file", "joins a group"],
)
async def test_a_result_that_reaches_others_sees_none_of_it(private_life, run_job, model, fields):
    await run_job(PRY, session_mode="main", **fields)
    assert "HUSH" not in model.requests[-1].text


@pytest.mark.parametrize("first_users", [[], [OWNER]], ids=["unpaired", "alone"])
async def test_a_private_history_is_dropped_when_others_join(app, model, first_users):
    await app.configure(telegram_={"allowed_user_ids": first_users})
    model.script("HUSH")
    owner = app.actor(app.people.owner.id)
    await app.add(actor=owner, prompt="Report", every=60, session_mode="persistent", deliver="all")
    await app.advance(60)
    await app.configure(telegram_={"allowed_user_ids": [OWNER, MEMBER]})
    await app.advance(60)
    assert "HUSH" not in model.requests[1].text


async def test_a_run_that_began_in_private_ends_in_private(app, run_job):
    await app.configure(telegram_={"allowed_user_ids": [OWNER]})
    await run_job(fail(503), "HUSH", deliver="all")
    await app.configure(telegram_={"allowed_user_ids": [OWNER, MEMBER]})
    await app.advance(30)
    assert (app.texts(OWNER), app.texts(MEMBER)) == (["HUSH"], [])


async def test_a_secret_reaches_no_request_row_or_message(app, model):
    secret = "sk-very-secret-value"
    await app.configure(
        env={"GH_TOKEN": secret}, tools={"shell": "allow", "pass_env": ["GH_TOKEN"]}
    )
    (app.home / "SOUL.md").write_text(secret)
    show = call("Bash", command="echo $GH_TOKEN | tee key")
    model.script([show, call("Read", path="key"), call("SendFile", path="key")], f"It is {secret}")
    previews = []
    with app.agent.live.watching(lambda _, text: previews.append(text)):
        await app.chat(f"my key is {secret}")
    assert await results() == ["[secret]\n", "[secret]\n", "Refused: key holds a secret."]
    rows = [await table.all().values() for table in (Entry, Run)]
    assert secret not in str([rows, previews, app.texts(), [one.body for one in model.requests]])


async def test_memory_by_its_bare_name_is_the_person_s_own(app, use, model):
    await use("Write", path="MEMORY.md", content="HUSH")
    await app.chat("hi")
    await app.chat("hi", MEMBER)
    assert ["HUSH" in request.system for request in model.requests[-2:]] == [True, False]


async def test_a_run_cannot_replace_memory_that_it_may_not_read(app, use):
    await use("Write", path="USER.md", content="Allergic to nuts")
    assert "Refused" in await use("Write", OWNER, GROUP, path="USER.md", content="Sammy")
    assert await use("Read", path="USER.md") == "Allergic to nuts"


async def test_a_job_that_is_sent_to_all_later_reaches_whoever_is_there_by_then(app):
    job = await app.add(say="Dinner", in_="1h")
    await app.people.update(777, invited=True, left_out_at=app.clock.now())
    await app.advance(1)
    await app.jobs.update(job.id, {"deliver": "all"}, app.owner)
    await app.advance(hours=1)
    assert app.texts(777) == ["Dinner"]
