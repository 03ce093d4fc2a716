"""A job's `check`: it decides whether the run goes on, and costs no tokens."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from wakeful.agent.shell.commands import ShellCommands
from wakeful.agent.sources.pages import read_page
from wakeful.agent.trust.marks import untrusted
from wakeful.agent.turn import Turn
from wakeful.core.context import Context
from wakeful.core.errors import UserError
from wakeful.core.http.client import Fetched, Network
from wakeful.core.text import cut_middle
from wakeful.scheduler.jobs.service import Jobs
from wakeful.scheduler.jobs.spec import Check
from wakeful.scheduler.runs import states as run_states
from wakeful.scheduler.runs.checkpoint import Checkpoint, CheckResult
from wakeful.scheduler.runs.outcome import SkippedError

_LONGEST_PAGE = 300_000
_LONGEST_DIFF = 20_000
_LONGEST_LINE = 500


class Checks:
    def __init__(
        self, context: Context, jobs: Jobs, commands: ShellCommands, network: Network
    ) -> None:
        self._db = context.db
        self._mask = context.secrets.mask
        self._jobs = jobs
        self._commands = commands
        self._network = network

    async def look(self, turn: Turn, check: Check) -> CheckResult:
        """Raises `SkippedError` if there is nothing to do. A resumed run does not look again."""
        if saved := turn.run.checkpoint.finding:
            return saved
        finding = await (
            self._run(turn, check.command) if check.command else self._compare(turn, check)
        )
        async with self._db.transaction():
            await run_states.save_checkpoint(
                self._db, turn.run, Checkpoint(finding=finding, untrusted=bool(check.url))
            )
        return finding

    async def _run(self, turn: Turn, command: str) -> CheckResult:
        result = await self._commands.run(turn, command)
        if result.exit_code:
            raise SkippedError(f"The check exited with code {result.exit_code}.")
        output = self._mask(result.output).strip()
        return CheckResult(news=f"The check's output:\n{output}" if output else "")

    async def _compare(self, turn: Turn, check: Check) -> CheckResult:
        fetched = await self._network.get(check.url or "")
        seen = await self._read(fetched, check)
        job = await self._jobs.of_run(turn.run)
        if job is None or job.last_seen is None:
            return CheckResult(news=None, seen=seen)
        if seen == job.last_seen:
            raise SkippedError("The page has not changed.")
        if await self._was_misread(fetched, check, job.last_seen):
            return CheckResult(news=None, seen=seen)
        diff = _diff(job.last_seen, seen)
        return CheckResult(news=f"The watched page changed:\n{untrusted(diff)}", seen=seen)

    async def _read(self, fetched: Fetched, check: Check) -> str:
        text = await read_page(fetched, check.selector)
        return self._mask(text)[:_LONGEST_PAGE].replace("\0", "")

    async def _was_misread(self, fetched: Fetched, check: Check, last_seen: str) -> bool:
        """Whether `last_seen` is this very page as version 0.1 read it, ignoring its charset."""
        if fetched.undecoded:
            with suppress(UserError):
                return await self._read(replace(fetched, undecoded=None), check) == last_seen
        return False


def _diff(before: str, after: str) -> str:
    """Not difflib, whose time on a page of similar lines grows with the square or worse."""
    old, new = _pieces(before), _pieces(after)
    lines = [*_only_in(old, new, "-"), *_only_in(new, old, "+")]
    return cut_middle("\n".join(lines), _LONGEST_DIFF) or "The same lines, in another order."


def _pieces(text: str) -> list[str]:
    """Its lines. A long one, such as a whole JSON document, counts as several."""
    return [
        piece
        for line in text.splitlines()
        for piece in (re.split(r"(?<=,)|(?<=\. )", line) if len(line) > _LONGEST_LINE else [line])
    ]


def _only_in(lines: list[str], others: list[str], sign: str) -> Iterator[str]:
    """Each stretch comes after the line before it, which often says what it is about."""
    unmatched, before = Counter(others), None
    for line in lines:
        unmatched[line] -= 1
        if unmatched[line] >= 0:
            before = line
            continue
        if before:
            yield f" {before}"
        before = None
        yield sign + line
