"""Errors as HTTP answers. Each has the same shape, with a sentence in `detail`."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from wakeful.core.db.backend import StorageError
from wakeful.core.errors import ConflictError, NotAllowedError, NotFoundError, UserError
from wakeful.core.validation import describe_problems
from wakeful.web.services import Services


class Problem(BaseModel):
    detail: str


class UnauthorizedError(UserError):
    """The request lacks the proof of who sent it."""


class TooLargeError(UserError):
    """The body is past the limit."""


_STATUSES: dict[type[Exception], int] = {
    UnauthorizedError: 401,
    NotAllowedError: 403,
    NotFoundError: 404,
    ConflictError: 409,
    TooLargeError: 413,
    UserError: 422,
    StorageError: 503,
}


def refusal(status: int, detail: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"detail": detail}, status, headers)


def answer_errors(app: FastAPI, services: Services) -> None:
    mask = services.context.secrets.mask

    async def known(_: Request, error: Exception) -> JSONResponse:
        status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
        return refusal(status, mask(str(error)))

    async def invalid(_: Request, error: Exception) -> JSONResponse:
        assert isinstance(error, RequestValidationError)
        # A path starts with "body" or "query", which is worth saying only when it is all there is.
        problems = [(one["loc"][1:] or one["loc"], one["msg"]) for one in error.errors()]
        return refusal(422, mask(describe_problems(problems)))

    async def hung_up(_: Request, __: Exception) -> JSONResponse:
        return refusal(400, "The body was cut short.")

    async def bug(_: Request, __: Exception) -> JSONResponse:
        """The error goes on to uvicorn, which logs it and then closes the connection."""
        answer = refusal(500, "Wakeful made a mistake. Its log has the details.")
        answer.headers["Connection"] = "close"
        return answer

    for kind in _STATUSES:
        app.add_exception_handler(kind, known)
    app.add_exception_handler(RequestValidationError, invalid)
    app.add_exception_handler(ClientDisconnect, hung_up)
    app.add_exception_handler(Exception, bug)
