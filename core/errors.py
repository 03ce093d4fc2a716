"""The errors that cross from one part to another. Their text is fit to show to a person."""

from collections.abc import Iterator
from contextlib import contextmanager


class ExplainedError(Exception):
    """Its text gives the cause, and then the `fix` if one is known."""

    def __init__(self, cause: str = "", *, fix: str | None = None) -> None:
        super().__init__(f"{cause} {fix}" if fix else cause)
        self.cause = cause
        self.fix = fix


class UserError(ExplainedError, ValueError):
    """A request that cannot be met as it stands. `field` is the part of it that is at fault."""

    def __init__(
        self, cause: str = "", *, fix: str | None = None, field: str | None = None
    ) -> None:
        super().__init__(cause, fix=fix)
        self.field = field


@contextmanager
def about_field(field: str) -> Iterator[None]:
    """Names the field in a `UserError` from code that sees only its value."""
    try:
        yield
    except UserError as error:
        error.field = error.field or field
        raise


class NotFoundError(UserError):
    """It does not exist, or it is not this person's to see."""


class NotAllowedError(UserError):
    """The person or the run lacks the right."""


class ConflictError(UserError):
    """It clashes with what is stored."""


class WorkError(ExplainedError):
    """A run or a delivery did not succeed."""


class TransientError(WorkError):
    """Trying again later may succeed: an outage, a rate limit, a timeout."""

    def __init__(
        self, cause: str, retry_after: float | None = None, *, fix: str | None = None
    ) -> None:
        super().__init__(cause, fix=fix)
        self.retry_after = retry_after


class PermanentError(WorkError):
    """Trying again would give the same answer: a wrong key, a bad request."""
