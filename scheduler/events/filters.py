"""Whether an event's type and payload are what a job waits for."""

from collections.abc import Iterator, Mapping

from wakeful.scheduler.schedules.event import without_stray_spaces

# So that `repository: org/repo` and `labels: bug` match the objects that services send there.
_NAMING_KEYS = ("full_name", "name", "login", "key", "id")


def type_patterns(event_type: str) -> list[str]:
    """What a job that gets this type may wait for, as `github.pull_request.*`, in lower case."""
    parts = without_stray_spaces(event_type).lower().split(".")
    exact = dict.fromkeys((".".join(parts), event_type.lower()))
    return [*exact, *(".".join([*parts[:n], "*"]) for n in range(len(parts)))]


def passes(filters: Mapping[str, object], payload: object) -> bool:
    return all(
        any(_matches(wanted, found) for found in _values_at(path.split("."), payload))
        for path, wanted in filters.items()
    )


def _values_at(path: list[str], value: object) -> Iterator[object]:
    if isinstance(value, list):
        for item in value:
            yield from _values_at(path, item)
    elif not path:
        yield value
    elif isinstance(value, dict) and path[0] in value:
        yield from _values_at(path[1:], value[path[0]])


def _matches(wanted: object, found: object) -> bool:
    if isinstance(wanted, list):
        return any(_matches(choice, found) for choice in wanted)
    if isinstance(wanted, dict):
        return passes(wanted, found)
    if isinstance(found, dict):
        return any(_matches(wanted, found[key]) for key in _NAMING_KEYS if key in found)
    # People write `42` for "42" and `MyOrg/Repo` for "myorg/repo".
    return str(wanted).casefold() == str(found).casefold()
