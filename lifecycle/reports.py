"""Writes `reports/<run-id>.md` for each finished run.

A run is marked `report_due` in the transaction that ends it, and unmarked once its file is on
disk, so a crash in between only means that the file is written again.
"""

import asyncio
import json
import os
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import structlog

from wakeful.agent.tables import Entry, Role
from wakeful.core.clock import Clock
from wakeful.core.context import Context
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.loops import repeat
from wakeful.core.text import cut_middle
from wakeful.scheduler.runs.service import Runs
from wakeful.scheduler.tables import Run

log = structlog.get_logger()
_RUNS_A_BATCH = 100
_QUIET_SECS = 0.3
_LONGEST_WAIT_SECS = 5

_LONGEST_TOOL_TEXT = 2000
_LONGEST_EVENT = 100_000


class Reports:
    def __init__(self, context: Context, runs: Runs) -> None:
        self._context = context
        self._runs = runs
        self._folder = context.home.reports
        self._finished = self._context.db.signals.listen(Topic.FINISHED)

    async def run(self) -> None:
        await repeat(self._step_when_quiet, Clock(), self._finished)

    async def step(self) -> None:
        while runs := await self._runs.unreported(_RUNS_A_BATCH):
            try:
                await asyncio.to_thread(self._write, runs, await self._transcripts(runs))
            except OSError as error:
                log.warning("reports wait", folder=str(self._folder), error=error.strerror)
                return
            await self._runs.mark_reported(runs)

    async def prune(self, before: datetime) -> None:
        await asyncio.to_thread(self._remove_older, before.timestamp())

    async def _step_when_quiet(self) -> None:
        """Results go out first: a report waits until runs have stopped finishing."""
        deadline = time.monotonic() + _LONGEST_WAIT_SECS
        while await Clock().wait(self._finished, _QUIET_SECS) and time.monotonic() < deadline:
            self._finished.clear()
        await self.step()

    async def _transcripts(self, runs: Sequence[Run]) -> dict[int, list[Entry]]:
        roles = (Role.ASSISTANT.value, Role.TOOL.value)
        entries = Entry.filter(run_id__in=[run.id for run in runs], role__in=roles)
        by_run = defaultdict(list)
        for entry in await entries.order_by("id"):
            by_run[entry.run_id].append(entry)
        return by_run

    def _write(self, runs: Sequence[Run], transcripts: Mapping[int, list[Entry]]) -> None:
        self._folder.mkdir(mode=0o700, exist_ok=True)
        zone, mask = self._context.people.owner.zone, self._context.secrets.mask
        drafts = {run.id: self._folder / f".{run.id}.tmp" for run in runs}
        for run in runs:
            text = write_up(run, transcripts.get(run.id, []), zone, mask)
            drafts[run.id].write_text(text, encoding="utf-8", errors="replace")
            ended = (run.finished_at or run.scheduled_for).timestamp()
            os.utime(drafts[run.id], (ended, ended))
        # Flushing after all are written lets the disk take them together.
        for run_id, draft in drafts.items():
            _flush(draft)
            draft.replace(self._folder / f"{run_id}.md")
        _flush(self._folder)

    def _remove_older(self, cutoff: float) -> None:
        for path in self._folder.glob("*.md"):
            if re.fullmatch(r"[0-9]+", path.stem) and path.lstat().st_mtime < cutoff:
                path.unlink(missing_ok=True)


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_up(run: Run, entries: Sequence[Entry], zone: ZoneInfo, mask: Callable[[str], str]) -> str:
    def block(text: str, most: int | None = None, language: str = "text") -> str:
        text = cut_middle(mask(text), most) if most else mask(text)
        fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
        return f"{fence}{language}\n{text}\n{fence}"

    name = re.sub(r"([\\`*_\[\]<&])", r"\\\1", mask(run.job_name))
    parts = [f"# {name}", "\n".join(f"- {fact}" for fact in _facts(run, zone))]
    if run.reason:
        parts += ["## Reason", block(run.reason)]
    parts += ["## Output", block(run.summary) if run.summary else "None."]
    if calls := [block(call, _LONGEST_TOOL_TEXT) for call in _tool_calls(entries)]:
        parts += ["## Tool calls", *calls]
    with suppress(UserError):  # A request that cannot be read is why this run failed.
        for event in run.request.events:
            text = json.dumps(event.model_dump(mode="json"), indent=2, ensure_ascii=False)
            parts += ["## Event", block(text, _LONGEST_EVENT, "json")]
    return "\n\n".join(parts) + "\n"


def _facts(run: Run, zone: ZoneInfo) -> Iterator[str]:
    def local(moment: datetime) -> str:
        return moment.astimezone(zone).isoformat(" ", "seconds")

    yield f"Run: {run.id}"
    yield f"Status: {run.status}"
    yield f"Trigger: {run.cause}"
    yield f"Due: {local(run.scheduled_for)}"
    if run.started_at and run.finished_at:
        yield f"Started: {local(run.started_at)}"
        yield f"Finished: {local(run.finished_at)}"
        yield f"Took: {(run.finished_at - run.started_at).total_seconds():.1f} s"
    yield f"Attempts: {run.attempts}"
    yield f"Tokens: {run.input_tokens} in ({run.cached_tokens} cached), {run.output_tokens} out"
    yield f"Cost: ${run.cost_usd:.4f}"


def _tool_calls(entries: Sequence[Entry]) -> Iterator[str]:
    results = {
        (entry.session, entry.details.tool_call_id): entry.text
        for entry in entries
        if entry.role == Role.TOOL
    }
    for entry in entries:
        for call in entry.details.tool_calls:
            result = results.get((entry.session, call.id), "(no result)")
            yield f"{call.name} {call.arguments}\n→ {result}"
