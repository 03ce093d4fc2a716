"""SQL for the paths where the ORM is too slow, written once for both databases."""

from collections.abc import Iterable, Mapping
from string import Formatter

from wakeful.core.db.backend import Dialect
from wakeful.core.db.fields import to_parameter

_CLAUSES = ("for_update", "skip_locked")
_LIST_TESTS = ("in", "not in")


class Query:
    """A statement with placeholders in the manner of `str.format`. Its values go apart from it.

        {name}             the value of that keyword
        id {ids:in}        whether the column is in that collection; also {ids:not in}
        {for_update}       lock the selected rows until the transaction ends
        {skip_locked}      the same, passing over rows that another transaction has locked

    Define one as a constant, and run it with `db.query(LOCK_JOBS, ids=[1, 2])`.
    """

    def __init__(self, template: str) -> None:
        self.template = template
        self._parts = list(Formatter().parse(template))
        self._is_list: dict[str, bool] = {}
        for _, name, test, _ in self._parts:
            if name is None or name in _CLAUSES:
                continue
            if not name.isidentifier() or (test and test not in _LIST_TESTS):
                raise ValueError(f"{{{name}:{test}}} is no placeholder, in: {template}")
            self._is_list[name] = bool(test)
        self._sql: dict[Dialect, str] = {}

    def sql(self, dialect: Dialect) -> str:
        if dialect not in self._sql:
            self._sql[dialect] = "".join(
                text + self._spell(name, test, dialect) for text, name, test, _ in self._parts
            )
        return self._sql[dialect]

    def parameters(self, dialect: Dialect, values: Mapping[str, object]) -> list[object]:
        if values.keys() != self._is_list.keys():
            raise TypeError(f"{sorted(values)} do not fit the placeholders of: {self.template}")
        return [
            _pack(values[name], dialect) if is_list else to_parameter(values[name])
            for name, is_list in self._is_list.items()
        ]

    def _spell(self, name: str | None, test: str | None, dialect: Dialect) -> str:
        if name is None:
            return ""
        if name in _CLAUSES:
            return dialect.clauses[name]
        parameter = dialect.parameter.format(list(self._is_list).index(name) + 1)
        return dialect.list_tests[test].format(parameter) if test else parameter


def _pack(values: object, dialect: Dialect) -> object:
    if isinstance(values, str) or not isinstance(values, Iterable):
        raise TypeError(f"`in` takes a collection, not {values!r}")
    return dialect.pack_list([to_parameter(value) for value in values])
