"""Single connections to PostgreSQL, and the limits that stop a frozen one blocking others."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import asyncpg

from wakeful.core.errors import UserError

Session: TypeAlias = "asyncpg.Connection[asyncpg.Record]"

OUTAGES = (
    *(OSError, asyncpg.PostgresError, asyncpg.InterfaceError, asyncpg.InternalClientError),
    asyncpg.TargetServerAttributeNotMatched,
)
OLDEST_VERSION = 14
"""The first that has `idle_session_timeout`."""
ANSWER_SECS = 5
SILENCE_SECS = 8
_NAME = "wakeful"


def watched_settings() -> dict[str, str]:
    """For a session that may hold locks which others wait for."""
    return {"application_name": _NAME, "idle_in_transaction_session_timeout": f"{SILENCE_SECS}s"}


async def connect(url: str, *, must_keep_talking: bool = False) -> Session:
    silence = {"idle_session_timeout": f"{SILENCE_SECS if must_keep_talking else 0}s"}
    return await asyncpg.connect(
        url,
        timeout=ANSWER_SECS,
        command_timeout=ANSWER_SECS if must_keep_talking else None,
        server_settings=silence | (watched_settings() if must_keep_talking else {}),
    )


async def end_stalled(session: Session) -> None:
    """End Wakeful's sessions that froze halfway through a statement, which no timeout covers."""
    await session.execute(
        """SELECT pg_terminate_backend(pid) FROM pg_stat_activity
           WHERE datname = current_database() AND usename = current_user AND application_name = $1
             AND state = 'active' AND wait_event IN ('ClientRead', 'ClientWrite')
             AND query_start < now() - make_interval(secs => $2)""",
        *(_NAME, SILENCE_SECS),
    )


@contextmanager
def explained() -> Iterator[None]:
    """Turn a failure to connect into its cause and its fix."""
    try:
        yield
    except (*OUTAGES, ValueError) as error:
        cause = str(error).rstrip(".") or f"no answer in {ANSWER_SECS} s"
        match error:
            case asyncpg.UndefinedObjectError() if "idle_session_timeout" in cause:
                cause, fix = "the server is too old", f"Upgrade it to {OLDEST_VERSION} or later."
            case asyncpg.UndefinedObjectError():
                fix = "Take that option out of [database] url."
            case asyncpg.InvalidCatalogNameError():
                fix = "Create it with `createdb`."
            case asyncpg.InvalidAuthorizationSpecificationError():
                fix = "Check the user and the password in [database] url."
            case _:
                fix = "Check that it runs, and that [database] url is right."
        raise UserError(f"PostgreSQL cannot be used: {cause}. {fix}") from None
