"""The open database: transactions, signals, and named queries for the paths that must be quick."""

import asyncio
import contextvars
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from functools import cache
from typing import Any, TypeVar

from tortoise import BaseDBAsyncClient, Model
from tortoise.context import TortoiseContext

from wakeful.core.db.backend import Backend, StorageError
from wakeful.core.db.fields import UNREADABLE, as_instant, layout_of
from wakeful.core.db.query import Query
from wakeful.core.db.signals import Signals, Topic
from wakeful.core.db.writer import Lease, Writer

_Result = TypeVar("_Result")
_Row = TypeVar("_Row", bound=Model)
_TAKE_TURN = Query("SELECT pg_advisory_xact_lock(hashtext({name}))")


class Database:
    def __init__(self, backend: Backend, orm: TortoiseContext, signals: Signals) -> None:
        self.backend = backend
        self.cluster = backend.cluster
        self.signals = signals
        self.trouble: str | None = None
        """Why the last write failed, until one succeeds."""
        self._connections = orm.connections
        self._variables = contextvars.copy_context()
        self._lease = contextvars.ContextVar[Lease | None]("lease", default=None)
        self._writer = Writer(backend, self._client, signals, self.spawn)

    def spawn(self, work: Coroutine[Any, Any, _Result]) -> asyncio.Task[_Result]:
        """A task that sees this database, whoever calls, and is outside every transaction."""
        return asyncio.create_task(work, context=self._variables.copy())

    @asynccontextmanager
    async def transaction(self, *topics: Topic) -> AsyncIterator[None]:
        """Every write goes in one of these. Once it is on disk, the topics are signalled.

        Wait for nothing but the database inside. A nested block joins the outer one, so catch
        errors outside the outermost: once a statement has failed, nothing of it is kept.
        """
        if outer := self._lease.get():
            outer.topics.update(topics)
            yield
            return
        try:
            async with self._leased() as lease:
                lease.topics.update(topics)
                yield
        except StorageError as error:
            self._note(str(error))
            raise
        if lease.topics:  # A transaction with nothing to tell may have written nothing.
            self._note(None)

    def signal(self, *topics: Topic) -> None:
        """Add topics to the current transaction."""
        self._current.topics.update(topics)

    def on_rollback(self, undo: Callable[[], object]) -> None:
        """Take back a change in memory if the current transaction does not reach the disk."""
        self._current.undos.append(undo)

    async def take_turn(self, name: str) -> None:
        """Wait until no other transaction has taken this turn, for work with no row to lock."""
        if not self.backend.single_writer:
            await self.query(_TAKE_TURN, name=name)

    async def query(self, query: Query, /, **values: object) -> Sequence[Mapping[str, Any]]:
        dialect = self.backend.dialect
        parameters = query.parameters(dialect, values)
        return await self._client.execute_query_dict(query.sql(dialect), parameters)

    async def rows(self, table: type[_Row], query: Query, /, **values: object) -> list[_Row]:
        dialect, client = self.backend.dialect, self._client
        executor = client.executor_class(model=table, db=client)
        return await executor.execute_select(query.sql(dialect), query.parameters(dialect, values))

    async def instant(self, query: Query, /, **values: object) -> datetime | None:
        """The one moment, or NULL, that a statement selects. A damaged one counts as NULL."""
        (row,) = await self.query(query, **values)
        moment = as_instant(*row.values())
        return None if moment == UNREADABLE else moment

    async def walk(self, query: Query, /, *, after: _Result) -> list[_Result]:
        """A column's distinct values, at one index probe each: the query selects the `next` one."""
        values: list[_Result] = []
        while True:
            (row,) = await self.query(query, after=values[-1] if values else after)
            if row["next"] is None:
                return values
            values.append(row["next"])

    async def for_each(self, query: Query, batch: Iterable[Mapping[str, object]]) -> None:
        """Run the statement once for each mapping of values."""
        dialect = self.backend.dialect
        parameters = [query.parameters(dialect, values) for values in batch]
        if parameters:
            await self._client.execute_many(query.sql(dialect), parameters)

    async def insert_new(self, row: Model) -> bool:
        """Insert the row and set its id, unless one of its unique values is taken."""
        layout = layout_of(type(row))
        query = _insert(type(row), f"DO NOTHING RETURNING {layout.key}")
        inserted = await self.query(query, **layout.values(row, layout.given_columns))
        if inserted:
            (row.pk,) = inserted[0].values()
        return bool(inserted)

    async def insert(self, rows: Sequence[Model]) -> None:
        """Insert many rows of one table, passing over those with a unique value that is taken."""
        if rows:
            table = type(rows[0])
            layout = layout_of(table)
            batch = (layout.values(row, layout.given_columns) for row in rows)
            await self.for_each(_insert(table, "DO NOTHING"), batch)

    async def put(self, row: Model) -> None:
        """Insert the row, or replace the one that has its key."""
        layout = layout_of(type(row))
        query = _insert(type(row), f"({layout.key}) DO UPDATE SET {_changes(layout.given_columns)}")
        await self.query(query, **layout.values(row, layout.given_columns))

    async def save(self, rows: Sequence[Model], *columns: str) -> None:
        """Write these columns, or else all, of rows of one table. `bulk_update` is far slower."""
        if rows:
            table = type(rows[0])
            layout = layout_of(table)
            columns = columns or layout.given_columns
            batch = (layout.values(row, (layout.key, *columns)) for row in rows)
            await self.for_each(_update(table, columns), batch)

    async def check(self) -> None:
        """Set `trouble` if the database's file has gone, without waiting for the next write."""
        if self._lease.get():
            return  # It was checked as this transaction began.
        try:
            await self.backend.check(self._client)
        except StorageError as error:
            self._note(str(error))

    async def close(self) -> None:
        await self._writer.finish()
        await self.check()  # The last chance to save what a deleted file held.
        await self.cluster.leave()

    @property
    def _current(self) -> Lease:
        lease = self._lease.get()
        assert lease, "this belongs in a transaction"
        return lease

    @property
    def _client(self) -> BaseDBAsyncClient:
        return self._connections.get(self.backend.name)

    @asynccontextmanager
    async def _leased(self) -> AsyncIterator[Lease]:
        lease = self._writer.request()
        try:
            await lease.granted.wait()
            if lease.error:
                raise lease.error
            assert lease.client
            in_lease = self._lease.set(lease)
            in_transaction = self._connections.set(self.backend.name, lease.client)
            try:
                yield lease
                if lease.client.failure:
                    raise lease.client.failure
            except Exception as error:
                lease.error = error
                raise
            finally:
                self._connections.reset(in_transaction)
                self._lease.reset(in_lease)
            lease.keep = True
        finally:
            lease.returned.set()
        await lease.settled.wait()
        if lease.error:
            raise lease.error

    def _note(self, trouble: str | None) -> None:
        if trouble != self.trouble:
            self.trouble = trouble
            self.signals.emit([Topic.STORAGE])


@cache
def _insert(table: type[Model], on_conflict: str) -> Query:
    layout = layout_of(table)
    names = ", ".join(f'"{name}"' for name in layout.given_columns)
    marks = ", ".join(f"{{{name}}}" for name in layout.given_columns)
    return Query(f"INSERT INTO {layout.table} ({names}) VALUES ({marks}) ON CONFLICT {on_conflict}")


@cache
def _update(table: type[Model], columns: tuple[str, ...]) -> Query:
    layout = layout_of(table)
    return Query(
        f"UPDATE {layout.table} SET {_changes(columns)} WHERE {layout.key} = {{{layout.key}}}"
    )


def _changes(columns: Iterable[str]) -> str:
    return ", ".join(f'"{name}" = {{{name}}}' for name in columns)
