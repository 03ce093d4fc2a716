import pytest

from tests.support.homes import MEMBER, OWNER
from wakeful.core.errors import UserError


@pytest.mark.parametrize(
    "fields",
    [
        {"every": 59},
        {"cron": "*/5 * * * * *"},
        {"after_done": "30s"},
        {"in_": "1h", "nag": "10s"},
        {"in_": "1h", "nag": "1m", "deliver": [OWNER]},
    ],
    ids=str,
)
async def test_a_chat_cannot_make_a_job_as_frequent_as_the_command_line_can(rig, fields):
    with pytest.raises(UserError, match="at most once"):
        await rig.add("chat", rig.member, say="hi", **fields)
    assert (await rig.add("cli", say="hi", **fields)).next_run_at


async def test_an_edit_cannot_either_and_events_get_a_cooldown(rig):
    job = await rig.add("job", rig.member, say="hi", on="job.succeeded")
    assert job.spec.events.cooldown_ms == 60_000
    for change in ({"nag": "5s"}, {"schedule": {"kind": "interval", "every_ms": 1000}}):
        with pytest.raises(UserError, match="at most once a minute"):
            await rig.jobs.update("job", change, rig.member)


@pytest.mark.both_databases
async def test_ten_jobs_send_another_person_no_more_than_one_could(rig):
    for number in range(10):
        await rig.add(f"j{number}", rig.member, say=f"hi {number}", every=60, deliver="all")
    await rig.add("own", say="pills", in_="5m")
    for _ in range(20):
        await rig.advance(60)
    assert len(rig.texts(OWNER)) == 21
    assert rig.texts(OWNER)[10] == "pills"
    assert sum(text.startswith("hi") for text in rig.texts(MEMBER)) == 200
    assert sum("was not sent" in text for text in rig.texts(MEMBER)) == 1


async def test_one_job_is_never_held_and_no_one_shot_is_lost(rig):
    await rig.add("minutely", rig.member, say="tick", every=60, max_runs=12, deliver=[OWNER])
    for minute in range(1, 13):
        await rig.advance(60)
        assert len(rig.texts()) == minute
    for number in range(15):
        await rig.add(f"j{number}", rig.member, say=f"{number}", in_="1h", deliver=[OWNER])
    await rig.advance(hours=1)
    assert len(rig.texts()) == 12 + 10
    await rig.advance(minutes=10)
    assert sorted(map(int, rig.texts()[12:])) == list(range(15))
