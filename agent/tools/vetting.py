"""Refuses, when a job is saved, what only the agent can tell is wrong with it."""

from collections.abc import Iterable

from wakeful.agent.file_rights import FileRights
from wakeful.agent.llm.settings import check_model_name, full_model_name
from wakeful.agent.memory import Memory
from wakeful.agent.settings import AgentSettings
from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.users import Person
from wakeful.core.validation import suggest
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.jobs.spec import JobSpec

BUILT_IN_TOOLS = (
    *("CronAdd", "CronUpdate", "CronList", "CronRemove", "CronRun", "CronRuns", "SetTimezone"),
    *("ScheduleWakeup", "HeartbeatWake", "Read", "Write", "Edit", "SendFile", "Glob", "Grep"),
    *("WebFetch", "Remember", "Recall", "Bash", "Agent", "Monitor", "TaskStop"),
)
# What other assistants call these tools. By spelling alone, another tool is nearer.
_KNOWN_ELSEWHERE = {"CronCreate": "CronAdd", "CronDelete": "CronRemove", "read_files": "Read"}


def suggest_tool(name: str, tools: Iterable[str]) -> str:
    return suggest(_KNOWN_ELSEWHERE.get(name, name), tools)


def vet(spec: JobSpec, author: Person, home: Home, settings: AgentSettings) -> None:
    vet_names(spec, settings)
    for place in spec.files_and_webhooks:
        if place.kind == DestinationKind.FILE:
            FileRights(home, Memory(home)).result_file(place, author, spec.workspace)


def vet_names(spec: JobSpec, settings: AgentSettings) -> None:
    """The part that does not touch the disk."""
    if spec.model:
        providers = settings.providers
        check_model_name(full_model_name(spec.model, settings.model, providers), providers)
    for tool in spec.tools or ():
        # The tools of MCP servers and plugins have `__` in their names, and come and go.
        if tool not in BUILT_IN_TOOLS and "__" not in tool and "*" not in tool:
            hint = suggest_tool(tool, BUILT_IN_TOOLS)
            raise UserError(f"tools: there is no tool {tool!r}. {hint}")
