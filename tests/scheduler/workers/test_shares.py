from collections import Counter

import pytest

from tests.scheduler.test_scale import ROWS, multiply
from tests.support.homes import MEMBER, OWNER
from wakeful.scheduler.tables import Run

OTHER = 1003


async def add_slow(rig, user, number, in_="1m"):
    names = [f"{user}.{n}" for n in range(number)]
    for name in names:
        await rig.add(name, rig.actor(user), prompt="work", in_=in_)
    return [rig.work.hold(name) for name in names]


async def running():
    return Counter(run.author for run in await Run.filter(status="running"))


@pytest.mark.both_databases
async def test_members_together_leave_the_owner_half_and_take_turns(rig):
    await rig.configure(scheduler={"max_concurrent_runs": 4})
    await rig.people.update(OTHER, invited=True)
    gates = await add_slow(rig, MEMBER, 8)
    await add_slow(rig, OTHER, 3, "2m")
    await add_slow(rig, OWNER, 2, "2m")
    await rig.start(60)
    assert await running() == {MEMBER: 2}
    await rig.start(60)
    assert await running() == {MEMBER: 2, OWNER: 2}
    gates[0].set()
    await rig.start()
    assert await running() == {MEMBER: 1, OTHER: 1, OWNER: 2}


async def test_the_owner_goes_before_members_who_have_waited_longer(rig):
    await rig.configure(scheduler={"max_concurrent_runs": 4})
    await add_slow(rig, MEMBER, 3)
    await add_slow(rig, OWNER, 5, "2m")
    await rig.start(120)
    assert await running() == {OWNER: 4}


async def test_a_single_place_is_never_a_member_s_alone(rig):
    await rig.configure(scheduler={"max_concurrent_runs": 1})
    await add_slow(rig, MEMBER, 2)
    await add_slow(rig, OWNER, 2, "2m")
    await rig.start(60)
    await rig.start(60)
    assert await running() == {MEMBER: 1, OWNER: 1}


@pytest.mark.sqlite_only
async def test_a_claim_does_not_walk_through_a_member_s_backlog(rig):
    await add_slow(rig, MEMBER, 9)
    await add_slow(rig, OWNER, 1, "2m")
    await rig.start(60)
    await multiply(rig, await Run.get(status="queued"), slot="NULL", lane="NULL")
    hundreds = []
    await rig.db._client._connection.set_progress_handler(lambda: hundreds.append(1), 100)
    await rig.start(60)
    assert await running() == {MEMBER: 8, OWNER: 1}
    assert 100 * len(hundreds) < ROWS
