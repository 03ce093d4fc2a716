"""Webhooks from GitHub, Linear and Telegram. Each proves who sent it before it is parsed."""

import asyncio
import hmac
from typing import Any
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request

from wakeful.core.errors import NotAllowedError, NotFoundError, UserError
from wakeful.scheduler.events.service import NewEvent
from wakeful.web.api.events import Receipt, store
from wakeful.web.credentials import is_same
from wakeful.web.errors import UnauthorizedError
from wakeful.web.routing import Web, parse_json, read_body
from wakeful.web.services import Services
from wakeful.web.settings import HOOK_SECRETS

GITHUB_SECRET = HOOK_SECRETS["github"]
LINEAR_SECRET = HOOK_SECRETS["linear"]
LINEAR_REPLAY_WINDOW_MS = 60_000

# Every success is a 200, because Linear retries on any other status.
router = APIRouter(prefix="/hooks", include_in_schema=False)


@router.post("/github")
async def github(request: Request, web: Web) -> Receipt | dict[str, bool]:
    body = await _signed_body(request, web, GITHUB_SECRET, "X-Hub-Signature-256", "sha256=")
    if body.startswith(b"payload="):  # A form, which is what a new webhook sends by default.
        form = body.removeprefix(b"payload=").replace(b"+", b" ")
        body = await asyncio.to_thread(unquote_to_bytes, form)
    payload, name = _object(body), _header(request, "X-GitHub-Event")
    if name == "ping":
        return {"ok": True}
    # A redelivery keeps the id of the first attempt.
    return await store(web, _event("github", _header(request, "X-GitHub-Delivery"), name, payload))


@router.post("/linear")
async def linear(request: Request, web: Web) -> Receipt:
    payload = _object(await _signed_body(request, web, LINEAR_SECRET, "Linear-Signature"))
    sent_ms, now_ms = payload.get("webhookTimestamp"), web.context.clock.now().timestamp() * 1000
    earliest, latest = now_ms - LINEAR_REPLAY_WINDOW_MS, now_ms + LINEAR_REPLAY_WINDOW_MS
    if not (isinstance(sent_ms, int | float) and earliest <= sent_ms <= latest):
        raise UnauthorizedError("webhookTimestamp is not within a minute of this server's clock.")
    if not isinstance(name := payload.get("type"), str):
        raise UserError("The payload has no type.")
    return await store(web, _event("linear", _header(request, "Linear-Delivery"), name, payload))


@router.post("/telegram")
async def telegram(request: Request, web: Web) -> dict[str, bool]:
    secret = request.headers.get("X-Telegram-Bot-Api-Secret-Token", "")
    try:
        await web.operations.receive_telegram(secret, await read_body(request))
    except NotAllowedError as error:
        raise UnauthorizedError(str(error)) from None
    return {"ok": True}


async def _signed_body(
    request: Request, web: Services, variable: str, header: str, prefix: str = ""
) -> bytes:
    if not (secret := web.env().get(variable)):
        raise NotFoundError(f"This hook is off. Set {variable} to turn it on.")
    body = await read_body(request)
    signature = prefix + hmac.digest(secret.encode(), body, "sha256").hex()
    if not is_same(request.headers.get(header, ""), signature):
        raise UnauthorizedError(f"{header} does not match the body and {variable}.")
    return body


def _header(request: Request, name: str) -> str:
    if value := request.headers.get(name):
        return value
    raise UserError(f"The {name} header is missing.")


def _object(body: bytes) -> dict[str, Any]:
    if isinstance(payload := parse_json(body), dict):
        return payload
    raise UserError("The payload is not a JSON object.")


def _event(source: str, delivery: str, name: str, payload: dict[str, Any]) -> NewEvent:
    action = payload.get("action")
    event_type = f"{source}.{name}.{action}" if isinstance(action, str) else f"{source}.{name}"
    return NewEvent.parse(
        {
            "event_id": delivery,
            "event_type": event_type.lower(),
            "source": source,
            "payload": payload,
        }
    )
