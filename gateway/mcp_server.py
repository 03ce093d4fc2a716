"""The scheduling tools for an outside MCP client.

The caller is a model: it acts for the owner, under a chat's limits, and cannot approve commands.
"""

import json
from collections.abc import Awaitable, Callable
from contextlib import suppress
from importlib.metadata import version
from typing import Any

from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from wakeful.agent.tools.cron import CronTools, Named, RunsArguments, read_update
from wakeful.core.errors import UserError, WorkError
from wakeful.core.permissions import SHELL
from wakeful.core.text import cut_middle
from wakeful.core.validation import suggest
from wakeful.gateway.store import Store
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.views.text import describe_schedule, describe_state

JOBS_LISTED = 100
_SUMMARY_CHARS = 2000
_READ_ONLY = ("CronList", "CronRuns")

Arguments = dict[str, Any]


class SchedulingTools:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._scheduler = store.scheduler
        self._jobs = store.scheduler.jobs
        self._handlers: dict[str, Callable[[Arguments], Awaitable[str]]] = {
            "CronAdd": self._add,
            "CronUpdate": self._update,
            "CronList": self._list,
            "CronRemove": self._remove,
            "CronRun": self._run,
            "CronRuns": self._runs,
        }

    def server(self) -> Server[Any]:
        return Server(
            "wakeful",
            version=version("wakeful"),
            on_list_tools=self._offer,
            on_call_tool=self._call,
        )

    @property
    def _actor(self) -> Actor:
        return Actor(self._store.owner.person, from_chat=True)

    async def _offer(self, _context: object, _page: object) -> types.ListToolsResult:
        described = CronTools(self._scheduler, lambda: self._store.config.settings.tools).tools()
        tools = [
            types.Tool(
                name=tool.name,
                description=tool.description,
                input_schema=dict(tool.spec.parameters),
                annotations=types.ToolAnnotations(read_only_hint=tool.name in _READ_ONLY),
            )
            for tool in described
            if tool.name in self._handlers
        ]
        return types.ListToolsResult(tools=tools)

    async def _call(
        self, _context: object, call: types.CallToolRequestParams
    ) -> types.CallToolResult:
        config, failed = self._store.config, False
        try:
            if (handler := self._handlers.get(call.name)) is None:
                raise UserError(f"There is no such tool. {suggest(call.name[:60], self._handlers)}")
            # A client keeps this process for days, in which settings and people change.
            with suppress(UserError):
                config.reload()
            await self._store.context.people.refresh()
            text = await handler(call.arguments or {})
        except (UserError, WorkError) as error:
            text, failed = str(error), True
        content = types.TextContent(type="text", text=config.secrets.mask(text))
        return types.CallToolResult(content=[content], is_error=failed)

    async def _add(self, arguments: Arguments) -> str:
        spec = JobSpec.parse({key: value for key, value in arguments.items() if value != ""})
        return await self._receipt(await self._jobs.add(spec, self._actor))

    async def _update(self, arguments: Arguments) -> str:
        return await self._receipt(await self._jobs.update(*read_update(arguments), self._actor))

    async def _list(self, _: Arguments) -> str:
        now = self._store.context.clock.now()
        visible = self._jobs.visible_to(self._actor)
        lines = [
            f"{job.name} (id {job.id}): {describe_schedule(job, now)} ({job.zone}); "
            f"{describe_state(job, now)}"
            for job in await visible.order_by("-id").limit(JOBS_LISTED)
        ]
        if await visible.count() > JOBS_LISTED:
            lines.append(f"Only the newest {JOBS_LISTED} are listed.")
        return "\n".join(lines) or "There are no jobs."

    async def _remove(self, arguments: Arguments) -> str:
        job = await self._jobs.remove(Named.parse(arguments).name, self._actor)
        return f"Deleted: {job.name}"

    async def _run(self, arguments: Arguments) -> str:
        job = await self._jobs.find(Named.parse(arguments).name, self._actor)
        run = await self._scheduler.runs.start(job)
        return f"Queued as run {run.id}. CronRuns shows its result.{await self._if_stopped()}"

    async def _runs(self, arguments: Arguments) -> str:
        asked = RunsArguments.parse(arguments)
        runs = await self._scheduler.runs.history(self._actor, asked.name, limit=asked.limit)
        views = [
            view | {"summary": view["summary"] and cut_middle(view["summary"], _SUMMARY_CHARS)}
            for view in await self._scheduler.view_runs(runs)
        ]
        return json.dumps(views, ensure_ascii=False)

    async def _receipt(self, change: Change) -> str:
        job, spec = change.job, change.job.readable_spec
        text = self._scheduler.receipts.write(change, self._store.owner).text
        asks = self._store.config.settings.tools.shell == "ask"
        if asks and not job.approved and spec and (spec.commands or SHELL in (spec.tools or ())):
            text += f"\nIts commands need the user's own `wakeful cron approve {job.id}` first."
        return text + await self._if_stopped()

    async def _if_stopped(self) -> str:
        running = await self._store.context.db.cluster.has_server()
        return "" if running else "\nWakeful is not running, so nothing fires until it is started."


async def serve_over_stdio(store: Store) -> None:
    server = SchedulingTools(store).server()
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
