"""Puts the routes together."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from wakeful.web import auth, webhooks, websocket
from wakeful.web.api import cards, chat, events, files, health, jobs, outlook, runs, sessions
from wakeful.web.auth import Guard
from wakeful.web.errors import Problem, answer_errors
from wakeful.web.services import Services


def build_app(services: Services) -> ASGIApp:
    app = FastAPI(
        title="Wakeful",
        version=version("wakeful"),
        # Those two pages load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    app.state.services = services
    answer_errors(app, services)
    for part in (events, jobs, runs, sessions, chat, files, outlook, cards):
        app.include_router(
            part.router,
            prefix="/api",
            # This only describes the token: `Guard` checks it, before any body is read.
            dependencies=[Depends(HTTPBearer(auto_error=False))],
            responses={"4XX": {"model": Problem}, 503: {"model": Problem}},
        )
    for part in (webhooks, health, websocket):
        app.include_router(part.router)
    app.include_router(auth.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=auth.STATIC))
    return Guard(app, services)
