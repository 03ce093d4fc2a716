"""Tables and column types that take, refuse and read back the same on both databases.

SQLite stores almost anything, so the limits here are PostgreSQL's. Free text (`Text`) is never
refused, because a message must not be lost to one character. A name or a key (`CharField`) is,
because a changed one would name something else.
"""

import math
from collections.abc import Callable
from datetime import UTC, datetime
from enum import Enum
from functools import cache, partial
from typing import Any, Literal, NamedTuple, TypeVar, overload

from tortoise import Model, fields
from tortoise.models import ModelMeta

from wakeful.core.db.backend import RefusedError

_Value = TypeVar("_Value")
_ShortText = TypeVar("_ShortText", str, str | None)

MOST_INDEXED_BYTES = 2600
"""PostgreSQL indexes 2,704 bytes of a row. The rest is for the index's other columns."""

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


def to_parameter(value: object) -> object:
    """The value as a column stores it, so that the two compare as they should."""
    if isinstance(value, Enum):
        value = value.value
    if isinstance(value, str):
        return storable_text(value)
    if isinstance(value, datetime):
        return _in_utc(value)
    if isinstance(value, float) and not math.isfinite(value):
        raise RefusedError(f"{value} is not a number that can be stored")
    return value


def _in_utc(moment: datetime) -> datetime:
    try:
        return moment.astimezone(UTC)
    except OverflowError:
        raise RefusedError(f"the year {moment.year} is out of range") from None


def _check_short_text(column: str, most: int, text: str) -> None:
    if len(text) > most:
        raise RefusedError(f"{column} is longer than {most:,} characters")
    if "\0" in text:
        raise RefusedError(f"{column} holds a NUL character")
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise RefusedError(f"{column} is not valid UTF-8") from None
    if size > MOST_INDEXED_BYTES:
        raise RefusedError(f"{column} is longer than {MOST_INDEXED_BYTES:,} bytes")


def _check_range(column: str, most: int, number: int) -> None:
    if not -most - 1 <= number <= most:
        raise RefusedError(f"{column} is out of range")


class CharField(fields.CharField[_ShortText]):
    """A name or a key, short enough for an index. Migrations know it by Tortoise's name."""

    @overload
    def __init__(
        self: "CharField[str]", max_length: int, *, null: Literal[False] = False, **options: Any
    ) -> None: ...

    @overload
    def __init__(
        self: "CharField[str | None]", max_length: int, *, null: Literal[True], **options: Any
    ) -> None: ...

    def __init__(self, max_length: int, **options: Any) -> None:
        super().__init__(max_length, **options)  # type: ignore[misc]

    def validate(self, value: str | None) -> None:
        if value is not None:
            _check_short_text(self.model_field_name, self.max_length, value)


class IntField(fields.IntField[int]):
    """32 bits, also on SQLite. Past the 64 of a `BigIntField`, both drivers refuse."""

    def validate(self, value: int | None) -> None:
        if value is not None:
            _check_range(self.model_field_name, self.constraints["le"], value)


class Instant(fields.Field[_Value]):
    """A moment, always in UTC, because SQLite compares moments as text."""

    field_type = datetime
    SQL_TYPE = "TIMESTAMP"

    class _db_postgres:  # noqa: N801 (the name is Tortoise's)
        SQL_TYPE = "TIMESTAMPTZ"

    def to_db_value(self, value: datetime | None, instance: object) -> datetime | None:
        return value and _in_utc(value)

    def to_python_value(self, value: Any) -> Any:
        return as_instant(value)


class Text(fields.Field[_Value]):
    """Any text, of any length."""

    field_type = str
    SQL_TYPE = "TEXT"

    def to_db_value(self, value: str | None, instance: object) -> str | None:
        return value and storable_text(value)


class _TableMeta(ModelMeta):
    def __new__(cls, name: str, bases: tuple[type, ...], attrs: dict[str, Any]) -> ModelMeta:
        # This is a private part of Tortoise. Without it, Tortoise parses each table's source
        # in search of comments, which costs every command 50 ms of CPU, a tenth of its start.
        return super().__new__(cls, name, bases, attrs | {"_no_comments": True})


class Table(Model, metaclass=_TableMeta):
    """The base of every table. None has relations, which Tortoise checks at each assignment."""

    __setattr__ = object.__setattr__  # type: ignore[assignment]

    class Meta:
        abstract = True


class Layout(NamedTuple):
    """What it takes to write a table's rows without the ORM."""

    table: str
    key: str
    given_columns: tuple[str, ...]
    """All but a generated key."""
    checks: dict[str, Callable[[Any], None]]

    def values(self, row: Model, columns: tuple[str, ...]) -> dict[str, object]:
        """Raises `RefusedError`, as saving through the ORM would."""
        values = {name: getattr(row, name) for name in columns}
        for name, check in self.checks.items():
            if values.get(name) is not None:
                check(values[name])
        return values


@cache
def layout_of(table: type[Model]) -> Layout:
    described = table.describe(serializable=False)
    columns = [described["pk_field"], *described["data_fields"]]
    checks: dict[str, Callable[[Any], None]] = {}
    for column in columns:
        name, limits = column["name"], column["constraints"]
        if "max_length" in limits:
            checks[name] = partial(_check_short_text, name, limits["max_length"])
        elif "le" in limits:
            checks[name] = partial(_check_range, name, limits["le"])
    given = tuple(column["name"] for column in columns if not column["generated"])
    return Layout(described["table"], described["pk_field"]["name"], given, checks)
