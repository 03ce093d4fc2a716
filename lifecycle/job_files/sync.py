"""Keeps the stored jobs in step with the job files, in a server or in a short command."""

import asyncio
import json
from collections import Counter, defaultdict
from pathlib import Path

from wakeful.core.clock import Clock
from wakeful.core.db.backend import RefusedError
from wakeful.core.db.signals import Topic
from wakeful.core.errors import UserError
from wakeful.core.loops import repeat, together
from wakeful.core.tables import Marker
from wakeful.core.text import count
from wakeful.core.watching import GLANCE_SECS, FileWatcher
from wakeful.lifecycle.job_files.apply import JobFileApplier, News, needs_look
from wakeful.lifecycle.job_files.folders import (
    Folder,
    JobFile,
    Survey,
    digest_of,
    list_folders,
    survey,
)
from wakeful.scheduler.jobs.from_files import FileJobState
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import PauseKind

# Many editors remove or empty a file on the way to saving it. These waits pass in real time.
SETTLE_SECS = 0.2
ABSENCE_SECS = 0.5

_REAL_TIME = Clock()
_SAFETY_LOOK_SECS = 30  # For linked files, and for shared folders that give no events.
_DAY_SECS = 86_400
_FILES_A_COMMIT = 25
_LINES_A_MESSAGE = 10
_ADDED_FOLDERS = "job folders"
_Rows = dict[str, FileJobState]


class JobFileSync:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._home = scheduler.context.home
        self._db = scheduler.context.db
        self._stored = scheduler.jobs_from_files
        self._jobs = JobFileApplier(scheduler)
        self._folders: list[Folder] = []
        self._seen = Survey()
        self._awaiting_approval: list[int] = []
        self._tried: set[str] = set()
        self._has_applied = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()
        self._wake = self._db.signals.listen(Topic.SETTINGS)
        self._watcher = FileWatcher(self._wake, _REAL_TIME)

    async def run(self) -> None:
        await together(
            self._watcher.run(),
            repeat(self.reconcile, _REAL_TIME, self._wake, _SAFETY_LOOK_SECS),
            repeat(self._notice_approval, _REAL_TIME, asyncio.Event(), GLANCE_SECS),
            repeat(self.try_watches, _REAL_TIME, self._has_applied, _DAY_SECS),
        )

    async def try_watches(self) -> None:
        """Tell the owner of a page that cannot be watched. No start and no file waits for this."""
        for job in await self._stored.unread_watches():
            key = f"watch:{job.id}:{digest_of(repr(job.spec.check))}"
            if key not in self._tried:
                self._tried.add(key)
                if warnings := await self._scheduler.warnings.try_out(job):
                    text = f"{job.source}: {' '.join(warnings)}"
                    await self._scheduler.outbox.tell_owner(text, key=key)

    async def add_folder(self, path: Path) -> None:
        """Read this folder too, from now on and for as long as it exists."""
        if not path.is_dir():
            raise UserError(f"There is no folder {path}.")
        if path.samefile(self._home.path):
            raise UserError(f"{path} is the home. Its job files are in {self._home.cron}.")
        async with self._db.transaction(Topic.SETTINGS):
            paths = sorted({str(path), *map(str, await self._added_folders())})
            await self._db.put(Marker(name=_ADDED_FOLDERS, value=json.dumps(paths)))

    async def reconcile(self) -> None:
        """Apply what has changed. A file that is being saved is given a moment to be finished."""
        async with self._one_at_a_time:
            workspaces = self._scheduler.settings().workspaces
            self._folders = list_folders(self._home, workspaces, await self._added_folders())
            self._watcher.follow(_paths_to_follow(self._folders))
            rows = await self._stored.states()
            missing = await self._survey(rows)
            waits = map(_time_to_settle, self._changed(rows))
            if patience := ABSENCE_SECS if missing else max(waits, default=0):
                await asyncio.sleep(patience + 0.01)
                rows = await self._stored.states()
                missing &= await self._survey(rows)
            if missing:
                await self._part_with(missing, rows)
                rows = await self._stored.states()
            changed = self._changed(rows)
            settled = [file for file in changed if not _time_to_settle(file)]
            await self._apply(settled)
            if settled:
                self._has_applied.set()
                rows = await self._stored.states()
            self._awaiting_approval = [
                row.id
                for row in rows.values()
                if row.pause_kind == PauseKind.AWAITS_APPROVAL and not row.approved
            ]
            if len(settled) < len(changed):
                self._wake.set()

    async def _notice_approval(self) -> None:
        if await self._stored.any_approved(self._awaiting_approval):
            self._wake.set()

    async def _added_folders(self) -> list[Path]:
        marker = await Marker.get_or_none(name=_ADDED_FOLDERS)
        return [
            path for path in map(Path, json.loads(marker.value) if marker else ()) if path.is_dir()
        ]

    async def _survey(self, rows: _Rows) -> set[str]:
        """Returns the sources that something has to be done about because their file is gone."""
        self._seen = await asyncio.to_thread(survey, self._folders, self._seen)
        self._watcher.follow_files_in(file.folder.path for file in self._seen.files.values())
        return {
            source
            for source in rows.keys() - self._seen.files.keys()
            if rows[source].enabled or not self._why_out_of_reach(source)
        }

    def _why_out_of_reach(self, source: str) -> str | None:
        return self._seen.out_of_reach.get(source.rpartition("/")[0])

    def _changed(self, rows: _Rows) -> list[JobFile]:
        """A new file that is still empty is not a job yet."""
        return [
            file
            for source, file in self._seen.files.items()
            if (
                needs_look(row) or not row.source_digest.startswith(file.digest)
                if (row := rows.get(source))
                else not file.is_empty
            )
        ]

    async def _part_with(self, missing: set[str], rows: _Rows) -> None:
        sources = sorted(missing)
        moves = _moves(
            {one: rows[one].source_digest for one in sources if not self._why_out_of_reach(one)},
            [file for file in self._changed(rows) if file.source not in rows],
        )
        paused = Counter[str]()
        for start in range(0, len(sources), _FILES_A_COMMIT):
            async with self._db.transaction(Topic.JOBS):
                await self._db.take_turn("job files")
                for source in sources[start : start + _FILES_A_COMMIT]:
                    if reason := self._why_out_of_reach(source):
                        paused[reason] += await self._jobs.suspend(source, reason)
                    elif file := moves.get(source):
                        await self._move(source, file)
                    else:
                        await self._stored.drop(source)
        await self._tell(
            [f"I paused {count(n, 'job')} for now. {why}" for why, n in paused.items() if n]
        )

    async def _move(self, source: str, file: JobFile) -> None:
        try:
            await self._jobs.move(source, file)
        except RefusedError:  # Its new path cannot be stored, which `_apply` will say.
            await self._stored.drop(source)

    async def _apply(self, files: list[JobFile]) -> None:
        notes: list[str] = []
        for start in range(0, len(files), _FILES_A_COMMIT):
            batch = files[start : start + _FILES_A_COMMIT]
            try:
                notes += await self._apply_together(batch)
            except RefusedError:  # One bad file must not hold up the rest.
                for file in batch:
                    notes += await self._apply_alone(file)
        await self._tell(notes)

    async def _apply_together(self, files: list[JobFile]) -> list[str]:
        """Returns the notes for the owner. Problems are told in the same transaction."""
        news = News([], [])
        async with self._db.transaction():
            await self._db.take_turn("job files")
            for file in files:
                await self._jobs.apply(file, news)
            await self._tell(news.problems)
        return news.notes

    async def _apply_alone(self, file: JobFile) -> list[str]:
        try:
            return await self._apply_together([file])
        except RefusedError as refusal:
            # No row can hold its problem, so the key is what keeps this from being told again.
            key = f"job file:{digest_of(file.source + file.digest)}"
            await self._scheduler.outbox.tell_owner(
                f"{file.source} was not read. {refusal}", key=key
            )
            return []

    async def _tell(self, lines: list[str]) -> None:
        if rest := lines[_LINES_A_MESSAGE:]:
            lines = [*lines[:_LINES_A_MESSAGE], f"And {len(rest):,} more like these."]
        if lines:
            await self._scheduler.outbox.tell_owner("\n\n".join(lines))


def _moves(gone: dict[str, str], new: list[JobFile]) -> dict[str, JobFile]:
    """Where each gone file went. Among files of one text, only the name tells which is which."""
    twins: dict[str, tuple[list[str], list[JobFile]]] = defaultdict(lambda: ([], []))
    for source, digest in gone.items():
        twins[digest.partition(":")[0]][0].append(source)
    for file in new:
        twins[file.digest][1].append(file)
    moves: dict[str, JobFile] = {}
    for sources, files in twins.values():
        named = {Path(file.source).name: file for file in files}
        moves |= {one: named.pop(name) for one in sources if (name := Path(one).name) in named}
        if len(left := [one for one in sources if one not in moves]) == len(named) == 1:
            moves[left[0]] = named.popitem()[1]
    return moves


def _time_to_settle(file: JobFile) -> float:
    return max((ABSENCE_SECS if file.is_empty else SETTLE_SECS) - file.age, 0)


def _paths_to_follow(folders: list[Folder]) -> list[Path]:
    """A workspace that is away may come back without its folder."""
    away = [one.workspace for one in folders if one.workspace and not one.workspace.exists()]
    return [*(one.path for one in folders), *away]
