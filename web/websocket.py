"""`/ws`: news of finished runs and, for the page, previews and hints to read again.

It reads the database when signalled, so it also tells of what another process finished.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import timedelta
from typing import Any

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from starlette.websockets import WebSocketState

from wakeful.core.db.backend import StorageError
from wakeful.core.db.signals import Topic
from wakeful.core.loops import stop
from wakeful.core.text import shorten
from wakeful.scheduler.addresses import SessionKind
from wakeful.scheduler.tables import Run, Status
from wakeful.web.api.entries import is_private
from wakeful.web.auth import is_signed_in
from wakeful.web.markdown import render
from wakeful.web.routing import Web
from wakeful.web.services import Services

router = APIRouter()

# A run is committed a little after its `finished_at`, and hosts' clocks differ.
_LOOK_BACK = timedelta(seconds=5)
_PAUSE_SECS = 0.1
_PREVIEW_LENGTH = 200
_RUNS_A_READ = 500
_HINTS = {
    "sessions": (Topic.SESSIONS, Topic.APPROVALS, Topic.FINISHED),
    "jobs": (Topic.JOBS, Topic.QUEUED, Topic.FINISHED),
    "status": (Topic.SETTINGS, Topic.STORAGE, Topic.PEOPLE),
}


@router.websocket("/ws")
async def feed(socket: WebSocket, web: Web, page: bool = False) -> None:
    news = _Feed(web, page)
    await news.skip_the_past()
    with web.agent.live.watching(news.note_preview):
        await socket.accept()
        spawn = web.context.db.spawn
        tasks = [
            spawn(_send(socket, news, web)),
            spawn(_until_closed(socket)),
            spawn(_until_signed_out(socket, web)),
        ]
        try:
            ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            # After an outage the client connects again, and finds what it missed unread.
            with suppress(WebSocketDisconnect, StorageError):
                ended.pop().result()
        finally:
            await stop(*tasks)


async def _send(socket: WebSocket, news: "_Feed", web: Services) -> None:
    async for message in news.messages():
        if await _close_if_signed_out(socket, web):
            return
        await socket.send_json(message)


async def _until_signed_out(socket: WebSocket, web: Services) -> None:
    changed = web.context.db.signals.listen(Topic.PEOPLE, Topic.SETTINGS)
    while not await _close_if_signed_out(socket, web):
        await changed.wait()
        changed.clear()


async def _close_if_signed_out(socket: WebSocket, web: Services) -> bool:
    """Its cookie may have expired or been signed out since it opened, or the token changed."""
    is_welcome = await is_signed_in(socket, web.credentials)
    if not is_welcome and socket.application_state == WebSocketState.CONNECTED:
        await socket.close(status.WS_1008_POLICY_VIOLATION)
    return socket.application_state != WebSocketState.CONNECTED


async def _until_closed(socket: WebSocket) -> None:
    while (await socket.receive())["type"] != "websocket.disconnect":
        pass


class _Feed:
    """One client's place in the news. A slow client gets fewer previews, and nothing piles up."""

    def __init__(self, web: Services, for_page: bool) -> None:
        signals, hints = web.context.db.signals, _HINTS if for_page else {}
        self._web = web
        self._for_page = for_page
        self._finished = signals.listen(Topic.FINISHED)
        self._hints = {name: signals.listen(*topics) for name, topics in hints.items()}
        self._wake = signals.listen(Topic.FINISHED, *(t for each in hints.values() for t in each))
        self._previews: dict[str, str | None] = {}
        self._read_at = web.context.clock.now()
        self._told: set[int] = set()

    async def skip_the_past(self) -> None:
        await self._new_run_ids()

    def note_preview(self, run: Run, text: str | None) -> None:
        if self._for_page and run.session_id.kind == SessionKind.WEB:
            self._previews[run.session_id] = text
            self._wake.set()

    async def messages(self) -> AsyncIterator[dict[str, Any]]:
        while await self._wake.wait():
            self._wake.clear()
            previews, self._previews = self._previews, {}
            for session_id, text in previews.items():
                yield await self._preview(session_id, text)
            if _take(self._finished):
                async for run in self._new_runs():
                    yield _notification(run)
            if changed := [name for name, hint in self._hints.items() if _take(hint)]:
                yield {"type": "changed", "what": changed}
            await asyncio.sleep(_PAUSE_SECS)

    async def _preview(self, session_id: str, text: str | None) -> dict[str, Any]:
        text = text and self._web.context.secrets.mask(text)
        html = await asyncio.to_thread(render, text) if text else None
        return {"type": "preview", "session_id": session_id, "text": text, "html": html}

    async def _new_runs(self) -> AsyncIterator[Run]:
        ids = await self._new_run_ids()
        for start in range(0, len(ids), _RUNS_A_READ):
            for run in await self._web.scheduler.runs.load_many(ids[start : start + _RUNS_A_READ]):
                if not is_private(self._web, run.session_id):
                    yield run

    async def _new_run_ids(self) -> list[int]:
        now = self._web.context.clock.now()
        recent = await self._web.scheduler.runs.news_since(min(self._read_at, now) - _LOOK_BACK)
        told, self._told, self._read_at = self._told, recent, now
        return sorted(self._told - told)


def _take(event: asyncio.Event) -> bool:
    was_set = event.is_set()
    event.clear()
    return was_set


def _notification(run: Run) -> dict[str, Any]:
    success = run.status == Status.SUCCEEDED
    return {
        "type": "notification",
        "job_name": run.job_name,
        "session_id": run.session_id,
        "result_preview": shorten((run.summary if success else run.reason) or "", _PREVIEW_LENGTH),
        "success": success,
        "run_id": run.id,
    }
