import json

import pytest

from tests.support.homes import MEMBER, OWNER
from wakeful.gateway.ops.status import MOST_LISTED, read_status
from wakeful.scheduler.addresses import Destination

pytestmark = pytest.mark.both_databases
GROUP = "chat:-100500"


@pytest.fixture
async def busy(app):
    """The owner, a member and a group each have a job, a paused job and a waiting message."""
    for name, actor, place in [
        ("owner", app.owner, f"chat:{OWNER}"),
        ("member", app.member, f"chat:{MEMBER}"),
        ("group", app.actor(origin=f"{GROUP}:7"), f"{GROUP}:7"),
    ]:
        await app.add(f"{name} live", actor, cron="0 9 * * *", say="hi")
        await app.add(f"{name} paused", actor, cron="0 9 * * *", say="hi", enabled=False)
        await app.scheduler.outbox.post(Destination(place), "waits")
    return app


async def status_for(app, actor):
    return await read_status(app.runtime.store, actor)


async def test_the_owner_sees_everything(busy):
    status = await status_for(busy, busy.owner)

    data = json.loads(json.dumps(status.as_data()))
    assert (data["jobs"], data["paused"], data["waiting_deliveries"]) == (6, 3, 3)
    assert data["next_runs"][0]["next_run_at"] == "2027-01-09T08:00:00Z"
    assert "not running" in status.describe()
    assert "Sat 9 Jan 09:00  member live" in status.describe()


async def test_a_member_and_a_group_see_only_what_is_theirs(busy):
    for name, actor in [("member", busy.member), ("group", busy.actor(origin=GROUP))]:
        data = (await status_for(busy, actor)).as_data()
        assert [run["name"] for run in data["next_runs"]] == [f"{name} live"]
        assert [job["name"] for job in data["paused_jobs"]] == [f"{name} paused"]
        assert (data["jobs"], data["waiting_deliveries"]) == (2, 1)


async def test_spend_is_told_to_the_owner_and_to_whoever_caused_it(app):
    run = await app.chat("hello")

    async def spent(actor):
        return (await status_for(app, actor)).as_data()["spent_today"]

    assert (await spent(app.owner))["tokens"] == run.usage.tokens > 0
    assert (await spent(app.member))["tokens"] == 0
    assert await spent(app.actor(origin=GROUP)) is None


async def test_long_lists_are_cut_and_keep_the_soonest(app):
    for number in range(MOST_LISTED + 2):
        await app.add(f"live {number}", in_=f"{60 - number}m", say="hi")
        await app.add(f"paused {number}", every=60, say="hi", enabled=False)

    text = (await status_for(app, app.owner)).describe()

    assert text.index("live 6") < text.index("live 2")
    assert "live 1" not in text
    assert "and 2 more" in text
