"""/skip, /move, /pause and /done. It is Friday 8 January 2027, 11:00 in Rome."""

import pytest

from tests.chat.faces import send
from tests.support.homes import MEMBER
from wakeful.core.errors import UserError
from wakeful.scheduler.jobs.spec import JobSpec

EVENINGS = {"kind": "cron", "expr": "0 18 * * *"}
NAMES = ("gym", "gym friday", "go to bed", "yoga on monday and thursday", "wait until dark")


async def add(app, *names, actor=None, schedule=EVENINGS):
    for name in names:
        spec = JobSpec.parse({"name": name, "say": "It is time", "schedule": schedule})
        await app.scheduler.jobs.add(spec, actor or app.owner)


async def press(app, button):
    return await app.runtime.chat.buttons.press(button.data, app.owner)


@pytest.mark.parametrize(
    ("typed", "heading"),
    [
        ("/skip gym sunday", "Skipped Sun 10 Jan 18:00: gym"),
        ("/skip gym friday", "18:00: gym friday"),
        ('/skip "gym" sunday', "Skipped Sun 10 Jan 18:00: gym"),
        ("/skip Gym Friday on 12 January", "Skipped Tue 12 Jan 18:00: gym friday"),
        ("/skip yoga monday", "Skipped Mon 11 Jan 18:00: yoga on monday and thursday"),
        ("/skip 1 sunday", "Skipped Sun 10 Jan 18:00: gym"),
        ("/move go to bed to 22:00", "22:00: go to bed"),
        ("/move go to b sunday to quarter to 8", "to Sun 10 Jan 19:45: go to bed"),
        ("/move gym from sunday to monday 7am", "Sun 10 Jan 18:00 to Mon 11 Jan 07:00: gym"),
        ("/move gym tomorrow’s to 19:00", "Sat 9 Jan 18:00 to Sat 9 Jan 19:00: gym"),
        ("/pause gym for 2 weeks", "gym, until Fri 22 Jan 11:00, next Fri 22 Jan 18:00"),
        ("/pause all for a week", "Paused 5 jobs."),
        ("/pause wait until dark", "Paused: wait until dark"),
        (
            "/pause wait until dark till the 20th",
            "dark, until Wed 20 Jan 00:00, next Wed 20 Jan 18:00",
        ),
    ],
)
async def test_a_name_is_told_from_the_times_after_it(app, typed, heading):
    await add(app, *NAMES)
    assert (await send(app, typed)).text.splitlines()[0].endswith(heading)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("/skip gym blursday", "blursday"),
        ("/skip swim sunday", "no job “swim sunday”"),
        ("/move gym", "Say which job and where to"),
        ("/move gym to nowhere", "nowhere"),
        ("/pause all until whenever", "whenever"),
        ("/pause gym until 2020-01-01", "not in the future"),
        ("/region Atlantis", "no holidays are known"),
        ("/timezone Lima until blursday", "blursday"),
    ],
)
async def test_what_cannot_be_read_is_named_and_changes_nothing(app, typed, cause):
    await add(app, *NAMES)
    before = await send(app, "/jobs")
    with pytest.raises(UserError, match=cause):
        await send(app, typed)
    assert await send(app, "/jobs") == before


async def test_several_jobs_that_fit_are_offered_with_the_times(app):
    await add(app, "call Sam", "call Mum")
    assert set((await send(app, "/move call sunday to 10")).text.splitlines()[1:]) == {
        "/move call Sam sunday to 10",
        "/move call Mum sunday to 10",
    }


async def test_a_double_press_skips_once(app):
    await add(app, "gym")
    page = (await press(app, (await send(app, "/jobs")).buttons[0])).screen
    skip = next(one for one in page.buttons if one.label == "Skip next")
    await press(app, skip)
    with pytest.raises(UserError, match="has changed since then"):
        await press(app, skip)
    assert (await app.scheduler.jobs.find("gym", app.owner)).overrides.skips[0].slots == 1
    assert len((await app.scheduler.jobs.find("gym", app.owner)).overrides) == 1


async def test_a_pause_of_anothers_job_asks_first_and_keeps_its_end(app):
    await add(app, "gym", actor=app.member)
    question = await send(app, "/pause gym until the 20th")
    assert question.text.startswith("Pause “gym” until Wed 20 Jan 00:00?")
    await press(app, question.buttons[0])
    assert "paused until Wed 20 Jan" in (await send(app, "/jobs", MEMBER)).text


async def test_a_timed_pause_of_all_names_those_that_it_will_not_resume(app):
    await add(app, "gym", "swim")
    await send(app, "/pause swim")
    assert "swim: It is paused with no end." in (await send(app, "/pause all until monday")).text


async def test_done_has_undo(app):
    await add(app, "plants", schedule={"kind": "after_done", "every": "3d"})
    before = await send(app, "/jobs")
    await app.advance(days=1)
    done = await send(app, "/done plants")
    assert done.text.startswith("Done: plants, next ")
    moved = await send(app, "/jobs")
    await press(app, done.buttons[0])
    assert moved != await send(app, "/jobs") == before


@pytest.mark.parametrize("settings", [{"timezone": None}])
async def test_the_city_that_a_skips_receipt_asks_for_is_taken(app):
    await add(app, "gym")
    assert "Tell me your city" in (await send(app, "/skip gym sunday")).text
    assert "1 job moved" in (await send(app, "Sofia")).text
    assert "Sun 10 Jan" not in (await send(app, "/agenda")).text


async def test_only_whoever_set_a_region_can_undo_that(app):
    await send(app, "/region FR")
    (undo,) = (await send(app, "/region DE", MEMBER)).buttons

    with pytest.raises(UserError, match="someone else's"):
        await press(app, undo)
    assert (app.people.owner.region, app.people.find(MEMBER).region) == ("FR", "DE")
