"""Every command, with the function behind it, and the reading of a command line."""

import os
from collections.abc import Awaitable, Sequence
from importlib import import_module
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from wakeful.gateway.cli.output import say, warn

_PLAIN: dict[str, Any] = {"rich_markup_mode": None}  # Rich would triple the time of --help.


class _Command(TyperCommand):
    """Stands in for `module:function`, which is imported only when it is chosen."""

    def __init__(self, name: str, target: str, summary: str) -> None:
        super().__init__(name, help=summary, short_help=summary)
        self._target = target

    def make_context(self, *args: Any, **kwargs: Any) -> Any:
        module, _, name = self._target.partition(":")
        function = getattr(import_module(f"wakeful.gateway.cli.{module}"), name)
        app = typer.Typer(add_completion=False, **_PLAIN)
        app.command(self.name, help=f"{self.help}\n\n{function.__doc__ or ''}")(function)
        command = typer.main.get_command(app)
        root = kwargs["parent"].find_root().command
        command.params += [option for option in root.params if option.name == "home"]
        return command.make_context(*args, **kwargs)


def _group(name: str, summary: str, *commands: _Command) -> TyperGroup:
    return TyperGroup(name=name, help=summary, commands=commands, **_PLAIN)


_SERVE = _Command("serve", "serve:serve", "Run the assistant. This is the default.")
_COMMANDS = (
    _SERVE,
    _Command("init", "init:init", "Set up the bot, the model and the time zone."),
    _Command("chat", "chat:chat", "Talk to the assistant."),
    _group(
        "cron",
        "Schedule jobs, and see how they went.",
        _Command("add", "cron.changes:add", "Schedule a job."),
        _Command("list", "cron.listings:list_jobs", "List the jobs."),
        _Command("show", "cron.listings:show", "Show one job."),
        _Command("agenda", "cron.listings:agenda", "Show what will fire in the coming days."),
        _Command("runs", "cron.listings:runs", "List recent runs."),
        _Command("why", "cron.listings:why", "Explain why a job did or did not fire."),
        _Command("run", "runs:run_job", "Run a job now, and print its result."),
        _Command("update", "cron.changes:update", "Change a job."),
        _Command("skip", "cron.changes:skip", "Leave out a job's next time, or a day's."),
        _Command("move", "cron.changes:move", "Move one of a job's times. The rest stay."),
        _Command("done", "cron.changes:done", "Say that a reminder has been done."),
        _Command("pause", "cron.changes:pause", "Stop a job, or all of yours, from firing."),
        _Command("resume", "cron.changes:resume", "Let a paused job fire again."),
        _Command("undo", "cron.changes:undo", "Take back a job's last change."),
        _Command("approve", "cron.changes:approve", "Let a job run its commands unattended."),
        _Command("remove", "cron.changes:remove", "Delete a job. Its history stays."),
        _Command("export", "cron.changes:export", "Print the jobs as a JSON array."),
        _Command("import", "cron.changes:import_", "Add a JSON array of jobs, all or nothing."),
        _Command("next", "cron.next_times:cron_next", "Show when an expression or a rule fires."),
    ),
    _group(
        "event",
        "Send and list events.",
        _Command("send", "events:send", "Send an event to the jobs that wait for it."),
        _Command("list", "events:list_events", "List recent events."),
    ),
    _group(
        "lifecycle",
        "Try the BOOTSTRAP, BOOT and HEARTBEAT prompts.",
        _Command("run", "runs:run_prompt", "Run one now, and print its result."),
    ),
    _Command("status", "upkeep:status", "Show what is running, due and waiting."),
    _Command("doctor", "upkeep:doctor", "Check the installation, and say how to mend it."),
    _Command("backup", "upkeep:backup", "Write the home to an archive."),
    _Command("restore", "upkeep:restore", "Unpack a backup into a new home."),
    _Command("service", "upkeep:service", "Print a systemd unit for this installation."),
    _Command("mcp", "serve:mcp", "Offer the scheduling tools to an MCP client, over stdio."),
)


def _use_home(folder: str | None) -> None:
    if folder:
        os.environ["WAKEFUL_HOME"] = folder


_HOME = typer.Option(
    metavar="DIR",
    callback=_use_home,
    expose_value=False,
    help="The home folder. Default: $WAKEFUL_HOME, else the current folder "
    "if it holds an agent.toml, else ~/.wakeful.",
)


def _root(
    context: typer.Context,
    home: Annotated[str | None, _HOME] = None,
    version: Annotated[bool | None, typer.Option("--version", help="Print the version.")] = None,
) -> object:
    """An assistant that you talk to on Telegram and that comes back to you on time."""
    if version:
        from importlib import metadata

        say(f"wakeful {metadata.version('wakeful')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        chosen = _SERVE.make_context("serve", [], parent=context)
        return chosen.command.invoke(chosen)
    return None


def parse(arguments: Sequence[str]) -> Awaitable[None] | int:
    """The work that is asked for or, after help or a usage error, the exit code."""
    app = typer.Typer(context_settings={"help_option_names": ["-h", "--help"]}, **_PLAIN)
    app.callback(invoke_without_command=True)(_root)
    root = typer.main.get_group(app)
    for command in _COMMANDS:
        root.add_command(command)
    try:
        work: Awaitable[None] | int = root.main(arguments, "wakeful", standalone_mode=False)
    except typer.TyperException as error:
        path = context.command_path if (context := getattr(error, "ctx", None)) else "wakeful"
        warn(f"Error: {' '.join(error.format_message().split())}\nSee `{path} --help`.")
        return error.exit_code
    return work
