"""Errors as HTTP answers. Each has the same shape, with a sentence in `detail`."""

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel
from starlette.requests import ClientDisconnect

from wakeful.core.db.backend import StorageError
from wakeful.core.errors import ConflictError, NotAllowedError, NotFoundError, UserError
from wakeful.web.services import Services

_ERRORS_SHOWN = 3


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
        problems = []
        for problem in error.errors()[:_ERRORS_SHOWN]:
            where = ".".join(str(step) for step in problem["loc"][1:]) or problem["loc"][0]
            problems.append(f"{where}: {problem['msg'].removeprefix('Value error, ')}")
        return refusal(422, mask("; ".join(problems)))

    async def hung_up(_: Request, __: Exception) -> JSONResponse:
        return refusal(400, "The body was cut short.")

    for kind in _STATUSES:
        app.add_exception_handler(kind, known)
    app.add_exception_handler(RequestValidationError, invalid)
    app.add_exception_handler(ClientDisconnect, hung_up)
