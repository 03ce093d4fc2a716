"""Column types that read back the same from SQLite and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any, TypeVar

from tortoise import fields, models

_Value = TypeVar("_Value")

# Tortoise would parse the source of each table in search of comments, which slows every start.
models._get_comments = lambda cls: {}

UNREADABLE = datetime.fromtimestamp(0, UTC)
"""What a damaged moment reads as, so that one bad row does not fail a query for many."""


def as_instant(stored: Any) -> datetime | None:
    if stored is None or isinstance(stored, datetime):
        return stored
    try:
        moment = datetime.fromisoformat(stored)
    except (TypeError, ValueError):
        return UNREADABLE
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def storable_text(text: str) -> str:
    """The text with NUL and lone surrogates replaced, since a database would refuse them."""
    return text.encode(errors="replace").decode().replace("\0", "\ufffd")


class Instant(fields.Field[_Value]):
    """A moment, always in UTC, because SQLite compares moments as text."""

    field_type = datetime
    SQL_TYPE = "TIMESTAMP"

    class _db_postgres:  # noqa: N801 (the name is Tortoise's)
        SQL_TYPE = "TIMESTAMPTZ"

    def to_db_value(self, value: datetime | None, instance: object) -> datetime | None:
        return value and value.astimezone(UTC)

    def to_python_value(self, value: Any) -> Any:
        return as_instant(value)


class Text(fields.Field[_Value]):
    """Any text, of any length."""

    field_type = str
    SQL_TYPE = "TEXT"

    def to_db_value(self, value: str | None, instance: object) -> str | None:
        return value and storable_text(value)
