"""Plugins: entry points in the group `wakeful.plugins`, whose `setup(api)` extends Wakeful."""

import asyncio
import inspect
import json
import re
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from functools import partial
from importlib.metadata import EntryPoint, entry_points
from typing import Any
from uuid import UUID

import structlog
from pydantic import create_model

from wakeful.agent.tools.tool import Call, Tool
from wakeful.agent.tools.toolbox import Toolbox
from wakeful.core.db.backend import StorageError
from wakeful.core.errors import UserError
from wakeful.core.loops import together
from wakeful.core.validation import StrictModel
from wakeful.scheduler.events.service import NewEvent
from wakeful.scheduler.scheduler import Scheduler

log = structlog.get_logger()

GROUP = "wakeful.plugins"
SETUP_TIMEOUT_SECS = 10
_RESTART_AFTER_SECS = (1, 5, 30, 300)

Task = Callable[[], Awaitable[object]]

_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")  # What the providers accept.


async def ingest(
    scheduler: Scheduler, event: object, fields: dict[str, Any], **defaults: str
) -> bool:
    """It may be awaited from any task of the loop."""
    if not isinstance(event, Mapping | None):
        raise UserError('Give an event as a dict, or as keywords: event_type="door.rang".')
    given = {**defaults, **(event or {}), **fields}
    new = NewEvent.parse({k: str(v) if isinstance(v, UUID) else v for k, v in given.items()})
    return await scheduler.context.db.spawn(scheduler.events.ingest(new))


class PluginApi:
    """What `setup` is given. What it registers takes effect only if `setup` returns."""

    def __init__(self, name: str, scheduler: Scheduler) -> None:
        self.name = name
        self.home = scheduler.context.home.path
        self.event_types: dict[str, str] = {}
        self.tools: list[Tool[Any]] = []
        self.tasks: list[Task] = []
        self._scheduler = scheduler

    def register_event_type(self, event_type: str, description: str = "") -> None:
        self.event_types[event_type] = description

    def register_tool(
        self,
        function: Callable[..., object] | None = None,
        *,
        name: str | None = None,
        description: str | None = None,
        trusted: bool = False,
    ) -> Callable[..., Any]:
        """Offer a function, sync or async, to the model as `<plugin>__<name>`.

        Its signature gives the arguments and its docstring the description. Its result counts
        as outside text unless it is `trusted`. It is a decorator too, with or without options.
        """
        if function is None:
            return partial(self.register_tool, name=name, description=description, trusted=trusted)
        prefix = re.sub(r"[^a-zA-Z0-9_-]", "_", self.name)
        full_name = f"{prefix}__{name or function.__name__}"
        if any(tool.name == full_name for tool in self.tools):
            raise UserError(f"There is a tool named {full_name} already.")
        self.tools.append(tool_from(function, full_name, description, trusted=trusted))
        return function

    def register_task(self, task: Task) -> Task:
        """Run this async function while the server runs, and again if it raises."""
        self.tasks.append(task)
        return task

    async def ingest_event(self, event: Mapping[str, Any] | None = None, /, **fields: Any) -> bool:
        """Store an event, from the plugin unless it names a source. False for a repeated id."""
        return await ingest(self._scheduler, event, fields, source=self.name)


class Plugins:
    def __init__(self, scheduler: Scheduler, toolbox: Toolbox) -> None:
        self._scheduler = scheduler
        self._clock = scheduler.context.clock
        self._toolbox = toolbox
        self._tried: set[str] = set()
        self.loaded: list[PluginApi] = []

    async def load(self) -> None:
        """Set up each installed plugin, once. One that fails is reported and left out."""
        for entry in sorted(entry_points(group=GROUP), key=lambda entry: entry.name):
            if entry.name not in self._tried:
                self._tried.add(entry.name)
                try:
                    await self._set_up(entry)
                except (Exception, SystemExit) as error:  # noqa: BLE001 (it is someone else's code)
                    await self._report(entry.name, "could not be loaded", error)

    async def run(self) -> None:
        await together(*(self._keep(api.name, task) for api in self.loaded for task in api.tasks))

    async def _set_up(self, entry: EntryPoint) -> None:
        target, api = entry.load(), PluginApi(entry.name, self._scheduler)
        if inspect.isawaitable(pending := getattr(target, "setup", target)(api)):
            async with self._clock.timeout(SETUP_TIMEOUT_SECS):
                await pending
        self._toolbox.add(api.tools)
        self.loaded.append(api)

    async def _keep(self, name: str, task: Task) -> None:
        pauses = iter(_RESTART_AFTER_SECS)
        while True:
            try:
                await task()
            except (Exception, SystemExit) as error:  # noqa: BLE001 (it is someone else's code)
                await self._report(name, "has a task that failed and will start again", error)
                await self._clock.sleep(next(pauses, _RESTART_AFTER_SECS[-1]))
            else:
                return

    async def _report(self, name: str, what: str, error: BaseException) -> None:
        """The owner hears of a plugin at most once a day."""
        context = self._scheduler.context
        log.error(f"plugin {what}", plugin=name, exc_info=error)
        with suppress(StorageError):
            await self._scheduler.outbox.tell_owner(
                f"The plugin {name} {what}: {error!r}",
                key=f"plugin:{name[:200]}:{context.clock.now():%F}",
            )


def tool_from(
    function: Callable[..., object], name: str, description: str | None, *, trusted: bool
) -> Tool[Any]:
    async def run(_call: Call, arguments: StrictModel) -> str:
        # In the thread, an async function only makes the coroutine that is awaited here.
        result = await asyncio.to_thread(function, **dict(arguments))
        result = await result if inspect.isawaitable(result) else result
        if isinstance(result, str):
            return result
        return json.dumps(result, default=str, ensure_ascii=False)

    if not _NAME.fullmatch(name):
        raise UserError(f"The tool name {name!r} must be at most 64 letters, digits, _ and -.")
    if not (description := description or inspect.getdoc(function)):
        raise UserError(f"The tool {name} needs a docstring or a description.")
    tool = Tool(name, description, _arguments(function, name), run, reads_outside=not trusted)
    _ = tool.schema  # A type with no JSON schema fails here, and not in every later turn.
    return tool


def _arguments(function: Callable[..., object], name: str) -> type[StrictModel]:
    fields: dict[str, Any] = {}
    for one in inspect.signature(function, eval_str=True).parameters.values():
        if one.kind not in (one.POSITIONAL_OR_KEYWORD, one.KEYWORD_ONLY):
            raise UserError(f"The tool {name} cannot take {one}: give each argument a name.")
        kind = str if one.annotation is one.empty else one.annotation
        fields[one.name] = (kind, ... if one.default is one.empty else one.default)
    return create_model(name, __base__=StrictModel, **fields)
