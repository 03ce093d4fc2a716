"""The lifecycle and memory files. A save names the revision that it was made from."""

from hashlib import sha256
from pathlib import Path
from typing import Literal, get_args

from pydantic import BaseModel, Field

from wakeful.core.db.backend import StorageError
from wakeful.core.errors import ConflictError, UserError
from wakeful.core.files import MAX_TEXT_BYTES, read_text
from wakeful.core.versions import overwrite
from wakeful.lifecycle.lifecycle import Prompt
from wakeful.lifecycle.prompts import read_prompt
from wakeful.scheduler.views.json import RunView
from wakeful.web.api.runs import view_run
from wakeful.web.routing import Web, json_router
from wakeful.web.services import Services

router = json_router("files")

FileName = Literal[
    "heartbeat", "boot", "bootstrap", "soul", "memory", "user", "user-memory", "user-heartbeat"
]


class FileView(BaseModel):
    name: FileName
    path: str = Field(description="Within the home.")
    text: str
    revision: str
    problem: str | None = Field(description="Why a lifecycle prompt cannot run as it is.")


class Edit(BaseModel, extra="forbid"):
    text: str
    revision: str


@router.get("/files/{name}")
async def get_file(name: FileName, web: Web) -> FileView:
    """A file that does not exist reads as empty."""
    path = _path_of(web, name)
    text = _read(path)
    return FileView(
        name=name,
        path=str(path.relative_to(web.context.home.path)),
        text=text,
        revision=_revision(text),
        problem=_problem(web, path) if name.removeprefix("user-") in get_args(Prompt) else None,
    )


@router.put("/files/{name}")
async def save_file(name: FileName, edit: Edit, web: Web) -> FileView:
    """Answers 409, and saves nothing, if the file has changed since that revision."""
    path = _path_of(web, name)
    if len(edit.text.encode()) > MAX_TEXT_BYTES:
        raise UserError(f"The text is larger than the limit of {MAX_TEXT_BYTES:,} bytes.")
    # Nothing is awaited between the check and the write, so no turn can write in between.
    if _revision(_read(path)) != edit.revision:
        raise ConflictError(f"{path.name} has changed on disk since you opened it.")
    try:
        overwrite(web.context.home, path, edit.text, web.context.clock.now())
    except OSError as error:
        raise StorageError(f"{path.name} cannot be written: {error.strerror}.") from None
    return await get_file(name, web)


@router.post("/lifecycle/{prompt}/run", status_code=202)
async def run_prompt(prompt: Prompt, web: Web) -> RunView:
    return await view_run(web, await web.lifecycle.run_now(prompt))


def _path_of(web: Services, name: FileName) -> Path:
    if name == "user-heartbeat":
        return web.agent.memory.heartbeat_of(web.owner.person)
    if name in ("user", "user-memory"):
        about, remembered = web.agent.memory.files_of(web.owner.person)
        return about if name == "user" else remembered
    return web.context.home.path / f"{name.upper()}.md"


def _read(path: Path) -> str:
    return read_text(path) if path.exists() else ""


def _revision(text: str) -> str:
    return sha256(text.encode()).hexdigest()[:32]


def _problem(web: Services, path: Path) -> str | None:
    try:
        read_prompt(path, web.context.people)
    except UserError as error:
        return str(error)
    return None
