"""The base of every validated value, and its errors in words."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from wakeful.core.errors import UserError

_ERRORS_SHOWN = 3


class StrictModel(BaseModel):
    """A frozen value that refuses unknown keys."""

    # Building on first use keeps a short command from paying for shapes it never touches.
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @classmethod
    def parse(cls, data: object, *, strict: bool | None = None) -> Self:
        """Validate outside data; the `UserError` names each key and what is wrong with it."""
        try:
            return cls.model_validate(data, strict=strict)
        except ValidationError as error:
            raise UserError(explain(error), field=_field_of(error)) from None

    @classmethod
    def parse_json(cls, text: str) -> Self:
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            raise UserError(explain(error), field=_field_of(error)) from None

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and (strange := data.keys() - cls.__pydantic_fields__.keys()):
            known = {field.alias or name for name, field in cls.__pydantic_fields__.items()}
            if cls.model_config["extra"] == "forbid" and strange - known:
                key = min(str(key) for key in strange - known)[:60]
                raise UserError(f"unknown key {key!r}. {suggest(key, known)}")
        return data


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest choice, or all of them when none is near."""
    by_lower = {choice.lower(): choice for choice in sorted(choices)}
    if nearest := get_close_matches(word.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[nearest[0]]!r}?"
    return f"Use one of: {', '.join(by_lower.values())}." if by_lower else "Leave it out."


def _field_of(error: ValidationError) -> str | None:
    """The outermost field of the first problem, or the one that a check of several fields names."""
    problem = error.errors(include_url=False)[0]
    if problem["loc"]:
        return str(problem["loc"][0])
    cause = problem.get("ctx", {}).get("error")
    return cause.field if isinstance(cause, UserError) else None


def explain(error: ValidationError) -> str:
    return describe_problems(
        [(problem["loc"], problem["msg"]) for problem in error.errors(include_url=False)]
    )


def describe_problems(problems: Sequence[tuple[Sequence[int | str], str]]) -> str:
    """The first few of pydantic's messages, each after the path of the value that it is about."""
    described = []
    for path, message in problems[:_ERRORS_SHOWN]:
        where = ".".join(map(str, path))
        cause = message.removeprefix("Value error, ")
        described.append(f"{where}: {cause}" if where else cause)
    return "; ".join(described)


def has_more_values(data: object, most: int) -> bool:
    """Whether decoded JSON holds more values than this. It never looks at more."""
    waiting = [data]
    while waiting:
        value = waiting.pop()
        if isinstance(value, dict | list):
            most -= len(value)
            if most < 0:
                return True
            waiting.extend(value.values() if isinstance(value, dict) else value)
    return False
