"""Sends results to `file:` and `webhook:` destinations."""

import asyncio
import errno
import shutil
import time
from datetime import datetime

from wakeful.agent.file_rights import FileRights
from wakeful.agent.trust.files import record_writer
from wakeful.agent.turn import is_untrusted
from wakeful.agent.workspaces.quota import Quota
from wakeful.core.errors import PermanentError, TransientError
from wakeful.core.http.client import Network
from wakeful.core.time.moments import iso
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.tables import Delivery, Run
from wakeful.scheduler.workers.dispatcher import Progress

_TRANSIENT = (errno.ENOSPC, errno.EDQUOT, errno.EIO)


class Senders:
    def __init__(
        self, scheduler: Scheduler, rights: FileRights, quota: Quota, network: Network
    ) -> None:
        self._context = scheduler.context
        self._runs = scheduler.runs
        self._outbox = scheduler.outbox
        self._rights = rights
        self._quota = quota
        self._network = network

    async def to_file(self, delivery: Delivery, _progress: Progress) -> None:
        """The result replaces the file, so a repeat after a crash changes nothing."""
        run = await self._run_of(delivery)
        if (author := self._context.people.find(run.author)) is None:
            raise PermanentError("The job's author is no longer allowed.")
        due = run.scheduled_for.astimezone(author.zone)
        place = delivery.destination.replace("{date}", f"{due:%F}").replace(
            "{time}", f"{due:%H%M%S}"
        )
        named = run.request.action.workspace
        if not (workspace := self._rights.workspace(author, named)).is_dir():
            raise PermanentError(f"The workspace {workspace} is gone.")
        path = self._rights.result_file(Destination(place), author, named)
        if is_untrusted(run):
            await record_writer(self._context.db, path, dictated=True)
        try:
            await self._quota.write(path, f"{delivery.text.rstrip()}\n".encode())
        except OSError as error:
            kind = TransientError if error.errno in _TRANSIENT else PermanentError
            raise kind(f"It cannot be written: {error.strerror}.") from None

    async def to_webhook(self, delivery: Delivery, _progress: Progress) -> None:
        run = await self._run_of(delivery)
        key = f"wakeful-{run.id}-{delivery.id}-{run.scheduled_for:%Y%m%dT%H%M%S}"
        body = {
            "job": run.job_name,
            "run_id": run.id,
            "status": run.status,
            "scheduled_for": iso(run.scheduled_for),
            "text": delivery.text,
            "idempotency_key": key,
        }
        url = delivery.destination.target
        await self._network.post_json(url, body, {"Idempotency-Key": key})

    async def prune_sent_files(self, _before: datetime) -> None:
        """Remove the copies that SendFile made, once no delivery waits for them."""
        home = self._context.home
        folders = list(home.outgoing.glob("*"))
        needed = {(home.path / file).parent for file in await self._outbox.waiting_files()}
        for folder in set(folders) - needed:
            if time.time() - folder.stat().st_mtime > 3600:  # Its delivery may be on its way in.
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)

    async def _run_of(self, delivery: Delivery) -> Run:
        assert delivery.run_id, "only results go to files and webhooks"
        return await self._runs.load(delivery.run_id)
