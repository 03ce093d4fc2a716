"""Tells the outside whether all is well: a health check, metrics, and a ping that stops if not."""

import asyncio
import logging
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import timedelta

import structlog

from wakeful.agent.budget import Budget
from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.http.proxies import BadProxyError, proxy_for
from wakeful.core.tables import Marker
from wakeful.core.time.durations import describe_duration
from wakeful.gateway.ops.metrics import RunCounts, render_metrics
from wakeful.gateway.ops.status import read_status
from wakeful.gateway.store import Store
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.runs.outcome import Finished
from wakeful.scheduler.timekeeping.timeline import clock_problem
from wakeful.scheduler.views.backlog import has_job_due_before, has_message_due_before

log = structlog.get_logger()

TIMER_PATIENCE = timedelta(minutes=2)
DELIVERY_PATIENCE = timedelta(minutes=20)
ANSWER_SECS = 5
_PING_TIMEOUT_SECS = 10


class Monitoring:
    def __init__(
        self, store: Store, budget: Budget, telegram_problem: Callable[[], str | None]
    ) -> None:
        self._store = store
        self._db = store.context.db
        self._clock = store.context.clock
        self._budget = budget
        self._telegram_problem = telegram_problem
        self._started_at = self._clock.elapsed()
        self._counts = RunCounts()
        self._ping_failure: str | None = None

    async def describe_status(self, actor: Actor) -> str:
        lines = [(await read_status(self._store, actor)).describe()]
        if actor.person.is_owner and not actor.group:
            lines += [text for part, text in (await self.problems()).items() if part != "clock"]
        return "\n".join(lines)

    async def problems(self) -> dict[str, str]:
        """By part; empty when all is well. Anyone may read these, so they quote nothing."""
        problems = {}
        if telegram := self._telegram_problem():
            problems["telegram"] = self._store.context.secrets.mask(telegram)
        try:
            async with self._clock.timeout(ANSWER_SECS):
                problems |= await self._overdue_work()
                if clock := await clock_problem(self._clock):
                    problems["clock"] = clock
                await self._db.check()
                if self._db.trouble and not await self._can_write():
                    problems["database"] = "The database cannot be written."
        except (TimeoutError, StorageError):
            problems["database"] = "The database does not answer."
        return problems

    async def metrics(self) -> bytes:
        return await render_metrics(
            self._store.context, self._budget, self._counts, await self.problems()
        )

    async def count_runs(self, finished: Sequence[Finished]) -> None:
        for one in finished:
            self._counts.add(one.run)

    async def run(self) -> None:
        """The first ping waits a whole interval, so that a crash loop sends none."""
        changed = self._db.signals.listen(Topic.SETTINGS)
        while True:
            changed.clear()
            settings = self._store.config.settings.monitoring
            if settings.ping_url is None:
                await changed.wait()
            elif not await self._clock.wait(changed, settings.ping_secs):
                await self.ping()

    async def ping(self) -> None:
        url = self._store.config.settings.monitoring.ping_url
        if url and not await self.problems():
            failure = await _request(url, self._store.config.env)
            if failure and failure != self._ping_failure:
                log.warning("monitoring ping failed", error=failure)
            self._ping_failure = failure

    async def _can_write(self) -> bool:
        """An idle process may not write for hours, and would not learn that an outage is over."""
        with suppress(StorageError):
            async with self._db.transaction(Topic.STORAGE):
                await self._db.put(
                    Marker(name="health checked", value=self._clock.now().isoformat())
                )
        return self._db.trouble is None

    async def _overdue_work(self) -> dict[str, str]:
        now, problems = self._clock.now(), {}
        # What fell due while Wakeful was stopped counts from the start.
        has_had_time = self._clock.elapsed() - self._started_at > TIMER_PATIENCE.total_seconds()
        if await has_job_due_before(now - TIMER_PATIENCE) and has_had_time:
            problems["timer"] = f"A job is over {describe_duration(TIMER_PATIENCE)} overdue."
        if await has_message_due_before(now - DELIVERY_PATIENCE) and has_had_time:
            waited = describe_duration(DELIVERY_PATIENCE)
            problems["deliveries"] = f"A message has waited over {waited} to be sent."
        return problems


async def _request(url: str, env: Mapping[str, str]) -> str | None:
    """What went wrong, in words that leave out the URL: whoever has it can fake a ping."""
    import httpx
    from socksio import SOCKSError

    def is_of_others(record: logging.LogRecord) -> bool:
        return str(httpx.URL(url)) not in record.getMessage()

    logging.getLogger("httpx").addFilter(is_of_others)
    try:
        # Loading certificates takes long enough to make a reminder late.
        transport = await asyncio.to_thread(httpx.AsyncHTTPTransport, proxy=proxy_for(url, env))
        client = httpx.AsyncClient(transport=transport)
        async with asyncio.timeout(_PING_TIMEOUT_SECS), client, client.stream("GET", url) as answer:
            return None if answer.is_success else f"HTTP {answer.status_code}"
    except BadProxyError as error:
        return str(error)
    except (httpx.HTTPError, httpx.InvalidURL, SOCKSError, OSError, ValueError) as error:
        return type(error).__name__
    finally:
        logging.getLogger("httpx").removeFilter(is_of_others)
