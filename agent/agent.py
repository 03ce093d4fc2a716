"""Puts the agent together. The other parts reach it through this one object."""

from collections.abc import Callable, Mapping, Sequence

from wakeful.agent.approvals import Approvals
from wakeful.agent.background import Tasks
from wakeful.agent.budget import Budget
from wakeful.agent.conversation.history import Histories
from wakeful.agent.conversation.live import Live
from wakeful.agent.conversation.loop import Conversation
from wakeful.agent.conversation.prompts import Instructions
from wakeful.agent.conversation.without_model import WithoutModel
from wakeful.agent.executor import Executor
from wakeful.agent.file_rights import FileRights
from wakeful.agent.llm.models import Models
from wakeful.agent.mcp.servers import McpServers
from wakeful.agent.memory import Memory
from wakeful.agent.reminders.backstop import Backstop
from wakeful.agent.reminders.promises import Promises
from wakeful.agent.senders import Senders
from wakeful.agent.sessions import Sessions
from wakeful.agent.settings import AgentSettings
from wakeful.agent.shell.commands import ShellCommands
from wakeful.agent.shell.sandbox import Sandbox
from wakeful.agent.shell.shell import Shell
from wakeful.agent.sources.checks import Checks
from wakeful.agent.tools.cron import CronTools
from wakeful.agent.tools.files import FileTools
from wakeful.agent.tools.memory import MemoryTools
from wakeful.agent.tools.search import SearchTools
from wakeful.agent.tools.toolbox import Toolbox
from wakeful.agent.tools.wakeups import WakeupTools
from wakeful.agent.tools.web import WebTools
from wakeful.agent.tools.work import WorkTools
from wakeful.agent.workspaces.quota import Quota
from wakeful.agent.workspaces.received import ReceivedFiles
from wakeful.core.db.sqlite import Sqlite
from wakeful.core.http.client import Network
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.scheduler import Scheduler


class Agent:
    def __init__(
        self,
        scheduler: Scheduler,
        settings: Callable[[], AgentSettings],
        env: Callable[[], Mapping[str, str]],
        chat_commands: Callable[[Actor], Sequence[str]] = lambda _actor: (),
    ) -> None:
        context, outbox = scheduler.context, scheduler.outbox
        home, clock = context.home, context.clock

        def passed_on() -> dict[str, str]:
            return {name: env()[name] for name in settings().tools.pass_env if name in env()}

        self.models = Models(lambda: settings().model, lambda: settings().providers, env, clock)
        self.network = Network(lambda: settings().tools.allowed_private_hosts, env, clock=clock)
        self.mcp = McpServers(lambda: settings().mcp, env, clock=clock)
        backend = context.db.backend
        sandbox = Sandbox(home.path, backend.path if isinstance(backend, Sqlite) else None)
        self.shell = Shell(sandbox, passed_on, lambda: settings().tools)
        self.live = Live()
        self.memory = Memory(home)
        self.rights = FileRights(home, self.memory)
        self.quota = Quota(home, lambda: settings().tools)
        self.received = ReceivedFiles(scheduler, self.quota)
        self.sessions = Sessions(context, outbox)
        self.approvals = Approvals(scheduler, self.sessions)
        self.budget = Budget(context, lambda: settings().budget, outbox)
        self.tasks = Tasks(scheduler)
        self.senders = Senders(scheduler, self.rights, self.quota, self.network)
        self.toolbox = Toolbox(context, self.sessions, self.approvals, self.mcp)

        commands = ShellCommands(scheduler, lambda: settings().tools, self.shell, self.quota)
        conversation = Conversation(
            context,
            lambda: settings().model,
            self.models,
            self.sessions,
            Histories(context, scheduler.runs, self.sessions),
            self.memory,
            self.toolbox,
            self.budget,
            self.live,
            Instructions(chat_commands, lambda: list(passed_on())),
            Promises(scheduler.jobs, scheduler.runs),
            Backstop(context, scheduler, self.sessions),
        )
        self.executor = Executor(
            context.people,
            scheduler,
            self.rights,
            conversation,
            WithoutModel(scheduler, self.sessions, self.models),
            commands,
            Checks(context, scheduler.jobs, commands, self.network),
            self.tasks,
        )
        for family in (
            CronTools(scheduler, lambda: settings().tools),
            WakeupTools(scheduler),
            FileTools(context, self.rights, self.quota, outbox),
            SearchTools(self.rights),
            WebTools(self.network, self.memory),
            MemoryTools(context, self.memory),
            WorkTools(clock, commands, self.tasks, conversation.answer),
        ):
            self.toolbox.add(family.tools())

    async def close(self) -> None:
        await self.models.close()
        await self.network.close()
