"""The figures behind /metrics. Counters are this process's; gauges are read from the database."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import TYPE_CHECKING

from wakeful.agent.budget import Budget
from wakeful.core.context import Context
from wakeful.core.db.backend import StorageError
from wakeful.scheduler.runs.request import Cause
from wakeful.scheduler.tables import Run, Status
from wakeful.scheduler.views.backlog import queue_depths

if TYPE_CHECKING:
    from prometheus_client import Metric

PARTS = ("telegram", "database", "timer", "deliveries", "clock")
LATENESS_SECS = (0.01, 0.05, 0.25, 1.0, 5.0, 30.0, 60.0, 300.0, 3600.0)
_ENDS = (Status.SUCCEEDED, Status.FAILED, Status.SKIPPED)
_ON_A_SCHEDULE = (Cause.SLOT, Cause.ONE_SHOT)
_PURPOSES = ("chat", "jobs", "heartbeat")

_DEPTHS = {
    "runs_queued": "Runs that wait to start.",
    "runs_running": "Runs under way.",
    "deliveries_waiting": "Messages that should have gone out by now.",
    "deliveries_failed": "Messages on record that were refused for good.",
    "jobs_due": "Jobs that the timer has yet to fire.",
}


class RunCounts:
    """Plain numbers, so that a process which nobody scrapes never loads the client library.

    Its own Counter and Histogram would load it at start, or while a reminder's run is being stored.
    """

    def __init__(self) -> None:
        self.ended = Counter({status.value: 0 for status in _ENDS})
        self.by_lateness = [0] * (len(LATENESS_SECS) + 1)
        self.lateness_sum = 0.0

    def add(self, run: Run) -> None:
        self.ended[run.status] += 1
        if run.started_at and run.cause in _ON_A_SCHEDULE:
            late = max(0.0, (run.started_at - run.scheduled_for).total_seconds())
            self.by_lateness[bisect_left(LATENESS_SECS, late)] += 1
            self.lateness_sum += late


async def render_metrics(
    context: Context, budget: Budget, counts: RunCounts, problems: Mapping[str, str]
) -> bytes:
    from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
    from prometheus_client.core import (
        CounterMetricFamily,
        GaugeMetricFamily,
        HistogramMetricFamily,
    )

    healthy = GaugeMetricFamily("wakeful_healthy", "1 while the part is well.", labels=["part"])
    for part in PARTS:
        healthy.add_metric([part], float(part not in problems))
    ended = CounterMetricFamily("wakeful_runs", "Runs that this process ended.", labels=["status"])
    for status, number in counts.ended.items():
        ended.add_metric([status], number)
    lateness = HistogramMetricFamily(
        "wakeful_run_lateness_seconds",
        "From a slot to the start of its run.",
        list(zip([*map(str, LATENESS_SECS), "+Inf"], accumulate(counts.by_lateness), strict=True)),
        counts.lateness_sum,
    )
    families: list[Metric] = [healthy, ended, lateness]
    if "database" not in problems:  # A scrape during an outage still says that there is one.
        with suppress(StorageError):
            families += await _stored_figures(context, budget)
    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    registry.register(_Collected(families))
    return generate_latest(registry)


async def _stored_figures(context: Context, budget: Budget) -> list["Metric"]:
    from prometheus_client.core import GaugeMetricFamily

    depths = await queue_depths(context.clock.now())
    families: list[Metric] = [
        GaugeMetricFamily(f"wakeful_{name}", _DEPTHS[name], number)
        for name, number in asdict(depths).items()
    ]
    spent = await budget.spent()
    for column in ("tokens", "cost_usd"):
        meaning = "Spent on model calls since the owner's midnight."
        gauge = GaugeMetricFamily(f"wakeful_today_{column}", meaning, labels=["purpose"])
        for purpose in _PURPOSES:
            amounts = (getattr(row, column) for row in spent if row.purpose == purpose)
            gauge.add_metric([purpose], sum(amounts))
        families.append(gauge)
    return families


@dataclass(eq=False)
class _Collected:
    families: list["Metric"]

    def collect(self) -> list["Metric"]:
        return self.families
