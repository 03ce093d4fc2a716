"""Refuses, when a job is saved, what only the agent can tell is wrong with it."""

from functools import cache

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
    """Their modules load here, since most commands of the CLI never need them."""
    from wakeful.agent.tools.cron import CronTools
    from wakeful.agent.tools.files import FileTools
    from wakeful.agent.tools.memory import MemoryTools
    from wakeful.agent.tools.search import SearchTools
    from wakeful.agent.tools.wakeups import WakeupTools
    from wakeful.agent.tools.web import WebTools
    from wakeful.agent.tools.work import WorkTools
    from wakeful.lifecycle.heartbeat import Heartbeat

    families: tuple[type[ToolFamily], ...] = (
        CronTools,
        WakeupTools,
        FileTools,
        SearchTools,
        WebTools,
        MemoryTools,
        WorkTools,
        Heartbeat,
    )
    return [tool.name for family in families for tool in family.declared()]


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
