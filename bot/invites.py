"""One-use links that admit whoever opens them. Only a hash of each code is stored."""

import hashlib
import secrets
from datetime import timedelta

from wakeful.bot.tables import Invite
from wakeful.core.context import Context
from wakeful.core.users import UNPAIRED_OWNER

LIFETIME = timedelta(hours=24)


async def create_owner_link(context: Context, bot_username: str) -> str:
    """It works only while there is no owner."""
    return await _create(context, bot_username, makes_owner=True)


async def create_member_link(context: Context, bot_username: str, invitation: int | None) -> str:
    return await _create(context, bot_username, makes_owner=False, invitation=invitation)


async def find_invite(context: Context, code: str) -> Invite | None:
    return await Invite.get_or_none(
        digest=_digest(code),
        makes_owner=context.people.owner.id == UNPAIRED_OWNER,
        expires_at__gt=context.clock.now(),
    )


async def _create(
    context: Context, bot_username: str, *, makes_owner: bool, invitation: int | None = None
) -> str:
    code, now = secrets.token_urlsafe(18), context.clock.now()
    invite = Invite(
        digest=_digest(code),
        makes_owner=makes_owner,
        invitation=invitation,
        expires_at=now + LIFETIME,
    )
    async with context.db.transaction():
        await Invite.filter(expires_at__lte=now).delete()
        await context.db.insert([invite])
    return f"https://t.me/{bot_username}?start={code}"


def _digest(code: str) -> str:
    return hashlib.sha256(code.encode(errors="replace")).hexdigest()
