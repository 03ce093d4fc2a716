"""The errors that cross from one part to another. Their text is fit to show to a person."""


class UserError(ValueError):
    """A request that cannot be met as it stands. The text gives the cause and, if any, the fix."""


class NotFoundError(UserError):
    """It does not exist, or it is not this person's to see."""


class NotAllowedError(UserError):
    """The person or the run lacks the right."""


class ConflictError(UserError):
    """It clashes with what is stored."""


class WorkError(Exception):
    """A run or a delivery did not succeed."""


class TransientError(WorkError):
    """Trying again later may succeed: an outage, a rate limit, a timeout."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class PermanentError(WorkError):
    """Trying again would give the same answer: a wrong key, a bad request."""
