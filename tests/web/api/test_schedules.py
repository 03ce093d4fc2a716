"""Rules, skips, moves, pauses and trips over HTTP. It is Friday 8 January 2027, 11:00 in Rome."""

RULE = {"kind": "rrule", "rule": "FREQ=WEEKLY;INTERVAL=2;BYDAY=FR;BYHOUR=19"}
GYM = {"name": "gym", "say": "Go", "schedule": RULE, "starts": "15 Jan", "holidays": "skip"}


async def post(api, path, **body):
    answer = await api.post(f"/api/{path}", json=body or None)
    assert answer.is_success, answer.text
    return answer.json()


async def test_single_times_are_changed_and_that_is_undone(api):
    job = await post(api, "jobs", **GYM)
    assert (job["region"], job["next_run_at"]) == ("IT", "2027-01-15T18:00:00Z")
    assert (await api.patch("/api/jobs/gym", json=job)).json() == job

    for verb, body, coming in [
        ("skip", {}, "01-29T18:00"),
        ("undo", {}, "01-15T18:00"),
        ("move", {"day": "15 Jan", "to": "20:30"}, "01-15T19:30"),
        ("pause", {"until": "1 Feb"}, "02-12T18:00"),
    ]:
        assert (await post(api, f"jobs/gym/{verb}", **body))["next_run_at"] == f"2027-{coming}:00Z"
    for verb, body in [("skip", {"day": "13 Feb"}), ("move", {}), ("pause", {"till": "monday"})]:
        assert (await api.post(f"/api/jobs/gym/{verb}", json=body)).status_code == 422


async def test_done_counts_anew(app, api):
    await app.add("plants", say="Water", after_done="3d")
    await app.advance(days=1)
    assert (await post(api, "jobs/plants/done"))["next_run_at"] == "2027-01-12T10:00:00Z"


async def test_all_are_paused_and_resumed_with_one_undo(app, api):
    for name in "ab":
        await app.add(name, say="Go", cron="0 9 * * *")
    paused = await post(api, "bulk/pause", until="the 20th")
    assert [job["paused_until"] for job in paused["jobs"]] == ["2027-01-19T23:00:00Z"] * 2
    resumed = await post(api, "bulk/resume")
    assert [job["enabled"] for job in resumed["jobs"]] == [True, True]
    undone = await post(api, f"bulk/{resumed['undo_id']}/undo")
    assert undone["jobs"] == paused["jobs"]


async def test_a_trip_leaves_a_one_shot_until_it_is_moved_too(app, api):
    await app.add("dentist", say="Go", at="2027-01-12 15:00")
    trip = (await api.put("/api/timezone", json={"zone": "Lima", "until": "20 Jan"})).json()
    assert "Wed 20 Jan 23:59" in trip["text"]
    (moved,) = (await post(api, f"bulk/{trip['undo_id']}/move-one-shots"))["jobs"]
    assert moved["next_run_at"] == "2027-01-12T20:00:00Z"


async def test_the_preview_of_a_paused_job_keeps_its_weeks(app, api):
    job = await post(api, "jobs", **GYM | {"starts": None})
    await post(api, "jobs/gym/pause")
    await app.advance(days=3)
    draft = {"job_id": job["id"], "schedule": RULE, "holidays": "skip", "region": "IT"}
    assert (await post(api, "forecast", **draft))["times"][0] == "2027-01-22T18:00:00Z"
    later = await post(api, "forecast", **draft, paused_until="23 Jan")
    assert later["times"][0] == "2027-02-05T18:00:00Z"
