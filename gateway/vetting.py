"""Refuses, when a job is saved, what only the agent can tell is wrong with it."""

from functools import cache
from importlib import import_module

from wakeful.agent.file_rights import FileRights
from wakeful.agent.llm.settings import check_model_name, full_model_name
from wakeful.agent.memory import Memory
from wakeful.agent.settings import AgentSettings
from wakeful.agent.tools.arguments import suggest_tool
from wakeful.agent.tools.tool import ToolFamily
from wakeful.core.errors import UserError, about_field
from wakeful.core.home import Home
from wakeful.core.users import Person
from wakeful.scheduler.addresses import DestinationKind
from wakeful.scheduler.jobs.spec import JobSpec


@cache
def built_in_tools() -> list[str]:
    """The names of the tools in every family of ours.

    The families load here, since most commands of the CLI never need them. The heartbeat is one,
    and brings the agent with all the others.
    """
    import_module("wakeful.lifecycle.heartbeat")
    families = [one for one in ToolFamily.__subclasses__() if one.__module__.startswith("wakeful.")]
    return sorted(tool.name for family in families for tool in family.declared())


def vet(spec: JobSpec, author: Person, home: Home, settings: AgentSettings) -> None:
    vet_names(spec, settings)
    for place in spec.files_and_webhooks:
        if place.kind == DestinationKind.FILE:
            with about_field("deliver"):
                FileRights(home, Memory(home)).result_file(place, author, spec.workspace)


def vet_names(spec: JobSpec, settings: AgentSettings) -> None:
    """The part that does not touch the disk."""
    if spec.model:
        providers = settings.providers
        with about_field("model"):
            check_model_name(full_model_name(spec.model, settings.model, providers), providers)
    for tool in spec.tools or ():
        # The tools of MCP servers and plugins have `__` in their names, and come and go.
        if "__" not in tool and "*" not in tool and tool not in built_in_tools():
            hint = suggest_tool(tool, built_in_tools())
            raise UserError(f"tools: there is no tool {tool!r}. {hint}")
