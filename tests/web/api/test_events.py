import pytest

from tests.support.faults import unwritable
from wakeful.core.db.query import Query
from wakeful.scheduler.tables import Event


@pytest.mark.both_databases
async def test_an_event_is_stored_once_and_read_back(api):
    event = {"eventId": "e-1", "eventType": "deploy.done", "payload": {"env": "prod"}}
    answers = [await api.post("/api/events", json=event) for _ in range(2)]
    assert [(one.status_code, one.json()["duplicate"]) for one in answers] == [
        (202, False),
        (200, True),
    ]
    (stored,) = (await api.get("/api/events?event_type=deploy.done")).json()["items"]
    assert (stored["event_id"], stored["payload"]) == ("e-1", {"env": "prod"})
    assert (await api.get(f"/api/events/{stored['id']}")).json() == stored


async def test_a_body_needs_no_content_type(api):
    headers = {"Content-Type": "application/x-www-form-urlencoded"}  # What `curl -d` sends.
    answer = await api.post("/api/events", content=b'{"event_type": "a"}', headers=headers)
    assert answer.status_code == 202


@pytest.mark.both_databases
async def test_a_bad_event_is_refused_with_the_cause_and_not_stored(api):
    async def endless():
        for _ in range(7):
            yield b" " * 1_000_000

    causes = [
        (b'{"event_typ": "a"}', "Did you mean"),
        (b'{"event_type": "a\\u0000"}', "pattern"),
        (b'{"event_type": "\\ud800"}', "cannot be read as JSON"),
        (b'{"event_type": "a", "payload": NaN}', "cannot be read as JSON"),
        (b'{"event_type": "a", "payload": ' + b"[" * 70 + b"]" * 70 + b"}", "64 levels"),
        (b'{"event_type": "a", "payload": "' + b"x" * 2_000_001 + b'"}', "2,000,000 bytes"),
        (endless(), "6,000,000 bytes"),
        (b"", "required"),
    ]
    for body, cause in causes:
        answer = await api.post("/api/events", content=body)
        assert answer.is_client_error
        assert cause in answer.json()["detail"]
    assert not await Event.exists()


async def test_an_event_that_cannot_be_written_is_not_acknowledged(app, api):
    async with unwritable(app.db):
        refused = await api.post("/api/events", json={"event_type": "a"})
    accepted = await api.post("/api/events", json={"event_type": "a"})
    assert (refused.status_code, accepted.status_code, await Event.all().count()) == (503, 202, 1)


async def test_a_bug_is_answered_like_any_error_and_spoils_no_later_request(api, app):
    async with app.db.transaction():
        await app.db.query(Query("ALTER TABLE events RENAME COLUMN payload_json TO gone"))

    answer = await api.post("/api/events", json={"event_type": "a"})

    assert (answer.status_code, answer.headers["connection"]) == (500, "close")
    assert "log" in answer.json()["detail"]
    assert (await api.get("/api/jobs")).status_code == 200
