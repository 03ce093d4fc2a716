import pytest

from tests.support.models import call, fail
from tests.web.conftest import read_all
from wakeful.scheduler.tables import Job

pytestmark = pytest.mark.both_databases

PILL = {"name": "pill", "say": "Take it", "schedule": {"kind": "cron", "expr": "0 8 * * *"}}


async def test_a_job_is_added_changed_run_paused_and_removed(app, api):
    added = await api.post("/api/jobs", json=PILL)
    assert (added.status_code, added.json()["next_run_at"]) == (201, "2027-01-09T07:00:00Z")
    assert added.json() == app.scheduler.view_job(await Job.get(name="pill"))
    assert (await api.post("/api/jobs", json=PILL)).status_code == 200
    assert (await api.post("/api/jobs", json=PILL | {"say": "Other"})).status_code == 409

    await api.patch("/api/jobs/pill", json={"say": "Take two"})
    run = (await api.post("/api/jobs/pill/run")).json()
    await app.settle()
    assert app.texts() == ["Take two"]
    assert (await api.get(f"/api/runs/{run['id']}")).json()["delivery"] == "sent"
    assert (await api.post("/api/jobs/pill/pause")).json()["next_run_at"] is None
    assert (await api.post("/api/jobs/pill/resume")).json()["enabled"]

    assert (await api.delete("/api/jobs/pill")).status_code == 204
    assert (await api.get("/api/jobs/pill")).status_code == 404
    assert [one["id"] for one in await read_all(api, "/api/runs", job="pill")] == [run["id"]]


async def test_a_job_that_was_read_can_be_sent_back_and_digits_are_always_an_id(api):
    first = (await api.post("/api/jobs", json=PILL)).json()
    copy = await api.post("/api/jobs", json=first | {"name": str(first["id"])})
    assert copy.status_code == 201
    await api.delete(f"/api/jobs/{first['id']}")
    assert [job["id"] for job in await read_all(api, "/api/jobs")] == [copy.json()["id"]]


async def test_lists_are_filtered_and_paged(app, api, model):
    model.respond = lambda request: fail(401)
    for name in ("Tea 100%", "tea time", "walk"):
        await app.add(name, every=60, say=name)
    await app.add("broken", every=60, prompt="Think")
    await app.add("over", in_="30s", say="Once")
    await app.advance(60)
    await api.post("/api/jobs/walk/pause")
    await app.advance(60)

    async def names(**query):
        return [job["name"] for job in await read_all(api, "/api/jobs", **query)]

    assert await names() == ["over", "broken", "walk", "tea time", "Tea 100%"]
    assert await names(state="current", search="TEA") == ["tea time", "Tea 100%"]
    assert await names(search="%") == ["Tea 100%"]
    states = [await names(state=state) for state in ("paused", "failing", "ended")]
    assert states == [["walk"], ["broken"], ["over"]]
    assert len({run["id"] for run in await read_all(api, "/api/runs")}) == 8
    assert [run["job"] for run in await read_all(api, "/api/runs", status="failed")] == [
        "broken"
    ] * 2
    cards = {card["job"]["name"]: card for card in await read_all(api, "/api/cards")}
    assert [one["status"] for one in cards["broken"]["outcomes"]] == ["failed", "failed"]
    assert (cards["walk"]["schedule"], len(cards["walk"]["outcomes"])) == ("every minute", 1)


async def test_a_forecast_saves_nothing_and_keeps_an_intervals_anchor(app, api):
    job = await app.add(every=3600, say="Stretch")
    app.clock.advance(minutes=20)
    hourly = {"kind": "interval", "every_ms": 3_600_000}
    drafts = [
        {"schedule": hourly, "max_runs": 1},
        {"schedule": hourly, "max_runs": 1, "job_id": job.id},
    ]
    times = [(await api.post("/api/forecast", json=one)).json()["times"] for one in drafts]
    assert times == [["2027-01-08T11:20:00Z"], ["2027-01-08T11:00:00Z"]]
    assert (await Job.get()).definition == job.definition


async def test_a_run_shows_its_tool_calls_its_use_and_its_report(app, api, model):
    model.script(call("Glob", pattern="*"), "**Nothing** there")
    await app.add("look", cron="0 12 * * *", prompt="Look around")
    await app.advance(hours=1)
    await app.runtime.reports.step()
    (run,) = await app.runs()
    transcript = (await api.get(f"/api/runs/{run.id}/transcript")).json()
    answer, result, asked, prompt = transcript["items"]
    assert (prompt["text"], asked["tool_calls"][0]["name"]) == ("Look around", "Glob")
    assert result["tool_call_id"] == asked["tool_calls"][0]["id"]
    assert "<strong>Nothing</strong>" in answer["html"]
    assert transcript["has_report"]
    assert "**Nothing** there" in (await api.get(f"/api/runs/{run.id}/report")).text
    today = (await api.get("/api/spend")).json()["days"][-1]
    assert (today["day"], today["tokens"]) == ("2027-01-08", {"jobs": run.usage.tokens})
    (ahead,) = (await api.get("/api/agenda?days=3")).json()["prospects"]
    assert (ahead["job"], ahead["slots"][0]) == ("look", "2027-01-09T11:00:00Z")


async def test_bad_input_is_refused_in_a_sentence(app, api):
    await api.post("/api/jobs", json=PILL)
    huge = "9" * 40
    paths = [
        *("/api/jobs/%00", "/api/jobs/%ED%A0%80", f"/api/jobs/{huge}", "/api/jobs?search=%00"),
        *(f"/api/runs/{huge}", f"/api/runs?cursor={huge}", f"/api/runs?job={huge}"),
        *("/api/sessions/%00", "/api/sessions?cursor=1.%00", "/api/events?event_type=%00"),
        *("/api/files/..%2F.env", "/api/jobs?limit=0", "/static/%00", "/static/..%2Fpage.py"),
    ]
    for path in paths:
        answer = await api.get(path)
        assert answer.is_client_error, path
        assert isinstance(answer.json()["detail"], str)
    for changes, cause in [
        ({"timezone": "Europe/Roma"}, "Europe/Rome"),
        ({"sya": "x"}, "Did you mean 'say'"),
        ({"max_runs": 10**40}, "max_runs"),
        ({"say": "a\0b"}, "NUL"),
        ({"workspace": "a" * 1500}, "no folder"),
        ({"schedule": {"kind": "event", "event_type": "a\0"}}, "event_type"),
    ]:
        for answer in (
            await api.patch("/api/jobs/pill", json=changes),
            await api.post("/api/jobs", json=PILL | changes),
        ):
            assert answer.status_code == 422
            assert cause in answer.json()["detail"]


@pytest.mark.both_databases
async def test_jobs_and_runs_are_found_in_any_letter_case(api, app):
    searches = {"Паспорт (1)": "пАСПОРТ (1)", "οδός": "ΟΔΌΣ", "Ärzte.*": "ärzte.*", "Tea": "tEA"}
    for name in (*searches, "Ärzte"):
        await app.add(name, every=60, say="hi")
    await app.advance(60)
    for name, search in searches.items():
        assert [job["name"] for job in await read_all(api, "/api/jobs", search=search)] == [name]
        assert [run["job"] for run in await read_all(api, "/api/runs", job=search)] == [name]


async def test_what_members_spend_is_shown_apart_from_the_owner_s_budget(app, api):
    await app.add("theirs", app.member, prompt="Look", in_="1m")
    await app.advance(60)
    assert list((await api.get("/api/spend")).json()["days"][-1]["tokens"]) == ["members"]
