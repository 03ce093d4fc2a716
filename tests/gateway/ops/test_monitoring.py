import asyncio
import logging
import subprocess
import sys
from datetime import UTC, datetime
from unittest.mock import patch

import pytest
from aiohttp import web
from prometheus_client.parser import text_string_to_metric_families
from structlog.testing import capture_logs

from tests.support.faults import unwritable
from tests.support.models import fail
from tests.support.postgres import query
from tests.support.server import LoopbackServer
from tests.support.waiting import until
from wakeful.core.db.backend import StorageError
from wakeful.core.loops import stop
from wakeful.gateway.ops.monitoring import Monitoring
from wakeful.scheduler.addresses import Destination

SECRET_PATH = "/ping/0f3c-secret-check"


class Watchdog(LoopbackServer):
    pings, status = 0, 200

    def routes(self, app):
        app.router.add_get(SECRET_PATH, self._ping)

    async def _ping(self, _request):
        self.pings += 1
        return web.Response(status=self.status)


@pytest.fixture
async def watchdog(app):
    async with Watchdog() as server:
        await app.configure(monitoring={"ping_url": server.url + SECRET_PATH})
        yield server


@pytest.fixture
def monitoring(app):
    return app.runtime.monitoring


async def samples(monitoring):
    families = text_string_to_metric_families((await monitoring.metrics()).decode())
    return {
        (sample.name.removeprefix("wakeful_"), *sample.labels.values()): sample.value
        for family in families
        for sample in family.samples
    }


@pytest.mark.both_databases
async def test_a_stalled_timer_is_a_problem_until_it_fires(app, monitoring):
    await app.add("my diagnosis", in_="1m", say="hi")
    app.clock.advance(minutes=2)
    assert await monitoring.problems() == {}

    app.clock.advance(minutes=2)
    assert await monitoring.problems() == {"timer": "A job is over 2 minutes overdue."}

    await app.settle()
    assert await monitoring.problems() == {}


async def test_what_fell_due_while_it_was_stopped_is_no_problem_at_the_start(app):
    await app.add(in_="1m", say="hi")
    await app.scheduler.outbox.tell_owner("waits")
    app.clock.advance(days=1)
    await app.restart()

    assert await app.runtime.monitoring.problems() == {}


@pytest.mark.both_databases
async def test_a_stuck_message_is_a_problem_but_a_stuck_webhook_is_not(app, monitoring):
    await app.scheduler.outbox.post(Destination("webhook:https://example.com/hook"), "waits")
    app.clock.advance(hours=1)
    assert await monitoring.problems() == {}

    await app.scheduler.outbox.tell_owner("private words")
    app.clock.advance(hours=1)
    assert await monitoring.problems() == {
        "deliveries": "A message has waited over 20 minutes to be sent."
    }


async def test_a_failed_write_is_a_problem_only_while_writes_fail(app, monitoring):
    async with unwritable(app.db):
        with pytest.raises(StorageError):
            await app.scheduler.outbox.tell_owner("lost")
        assert await monitoring.problems() == {"database": "The database cannot be written."}

    assert await monitoring.problems() == {}


async def test_telegram_trouble_is_told_to_the_owner_alone(app):
    monitoring = Monitoring(
        app.runtime.store, app.agent.budget, lambda: "Telegram cannot be reached."
    )

    assert await monitoring.problems() == {"telegram": "Telegram cannot be reached."}
    assert "cannot be reached" in await monitoring.describe_status(app.owner)
    assert "cannot be reached" not in await monitoring.describe_status(app.member)


@pytest.mark.parametrize("database_url", ["postgres"], indirect=True)
async def test_health_and_metrics_answer_while_the_database_is_away(
    monitoring, postgres, database_url
):
    name, server = database_url.rpartition("/")[2], postgres.url("postgres")
    await query(server, f"ALTER DATABASE {name} ALLOW_CONNECTIONS false")
    sessions = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = $1"
    await query(server, sessions, name)

    assert await monitoring.problems() == {"database": "The database does not answer."}
    assert (await samples(monitoring))["healthy", "database"] == 0

    await query(server, f"ALTER DATABASE {name} ALLOW_CONNECTIONS true")
    assert await monitoring.problems() == {}


@pytest.mark.both_databases
async def test_metrics_give_lateness_depths_failures_and_tokens(app, model, monitoring):
    model.script("fine", fail(401))
    await app.add("good", in_="1m", prompt="go")
    await app.advance(seconds=63)
    await app.add("bad", in_="1m", prompt="go")
    await app.advance(seconds=60)
    await app.say("waits")
    await app.scheduler.outbox.tell_owner("waits")

    found = await samples(monitoring)

    assert found["runs_total", "succeeded"] == found["runs_total", "failed"] == 1
    lateness = [found["run_lateness_seconds_bucket", most] for most in ("1.0", "5.0", "+Inf")]
    assert (lateness, found["run_lateness_seconds_sum",]) == ([1, 2, 2], 3)
    assert found["runs_queued",] == found["deliveries_waiting",] == 1
    assert found["today_tokens", "jobs"] == (await app.runs("good"))[0].usage.tokens > 0


async def test_the_ping_stops_while_something_is_wrong(app, monitoring, watchdog):
    await monitoring.ping()
    await app.add(in_="1m", say="hi")
    app.clock.advance(hours=1)
    await monitoring.ping()
    assert watchdog.pings == 1

    await app.settle()
    await monitoring.ping()
    assert watchdog.pings == 2


async def test_the_first_ping_waits_for_a_whole_interval(app, monitoring, watchdog):
    pinging = asyncio.create_task(monitoring.run())
    with patch.object(monitoring, "ping", wraps=monitoring.ping) as ping:
        await app.clock.advance_when_idle(59)
        await app.clock.idle()
    ping.assert_not_called()

    app.clock.advance(1)
    await until(lambda: watchdog.pings == 1)
    await stop(pinging)


async def test_a_failing_ping_is_logged_once_and_without_its_url(monitoring, watchdog, caplog):
    caplog.set_level(logging.DEBUG)
    watchdog.status = 500
    with capture_logs() as events:
        await monitoring.ping()
        await monitoring.ping()
        await watchdog.stop()
        await monitoring.ping()

    assert [event["error"] for event in events] == ["HTTP 500", "ConnectError"]
    assert SECRET_PATH not in caplog.text


async def test_certificates_that_cannot_be_read_fail_the_ping_alone(
    monitoring, watchdog, monkeypatch
):
    monkeypatch.setenv("SSL_CERT_FILE", "/no/such/bundle.pem")
    with capture_logs() as events:
        await monitoring.ping()

    assert [event["error"] for event in events] == ["FileNotFoundError"]


async def test_a_wrong_clock_shows_in_the_metrics(app, monitoring):
    assert (await samples(monitoring))["healthy", "clock"] == 1
    with patch.object(app.clock, "wall", lambda: datetime(2001, 1, 1, tzinfo=UTC)):
        assert (await samples(monitoring))["healthy", "clock"] == 0


def test_monitoring_does_not_load_the_metrics_library():
    code = (
        "import sys, wakeful.gateway.ops.monitoring; sys.exit('prometheus_client' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
