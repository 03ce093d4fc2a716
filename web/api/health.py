"""The two routes that monitoring reads."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from wakeful.web.routing import Web
from wakeful.web.services import Services

router = APIRouter(tags=["monitoring"])


class Health(BaseModel):
    ok: bool
    problems: dict[str, str]


async def read_health(web: Services) -> Health:
    problems, mask = await web.operations.problems(), web.context.secrets.mask
    return Health(ok=not problems, problems={part: mask(text) for part, text in problems.items()})


@router.head("/healthz", include_in_schema=False)
@router.get("/healthz", responses={503: {"model": Health}})
async def health(web: Web, response: Response) -> Health:
    """Needs no token. While something is wrong it answers 503, with the problems by part."""
    found = await read_health(web)
    response.status_code = 200 if found.ok else 503
    return found


@router.get("/metrics", include_in_schema=False)
async def metrics(web: Web) -> Response:
    return Response(await web.operations.metrics(), media_type="text/plain; version=0.0.4")
