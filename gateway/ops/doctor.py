"""Examines an installation and changes nothing. Each failure comes with its fix."""

import asyncio
import os
import re
import shlex
import shutil
import zoneinfo
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path

from wakeful.agent.mcp.servers import FIRST_WAIT_SECS, McpServers
from wakeful.agent.shell.sandbox import Confinement, Sandbox
from wakeful.bot.settings import TOKEN_VARIABLE
from wakeful.core.clock import Clock
from wakeful.core.db.backend import StorageError
from wakeful.core.db.opening import pending_migrations
from wakeful.core.db.signals import Signals
from wakeful.core.db.sqlite import Sqlite
from wakeful.core.errors import ExplainedError, UserError, WorkError
from wakeful.core.home import Home
from wakeful.core.loops import stop
from wakeful.core.text import count
from wakeful.core.users import UNPAIRED_OWNER
from wakeful.gateway.config.config import Config
from wakeful.gateway.ops.clock_check import ClockCheck
from wakeful.gateway.ops.model_checks import models_in_use, open_models, prove_model
from wakeful.gateway.store import SCHEMA
from wakeful.gateway.vetting import vet_names
from wakeful.lifecycle.job_files.definition import read_definition
from wakeful.lifecycle.job_files.folders import Survey, list_folders, survey

LEAST_FREE_BYTES = 100_000_000
_ZONE_DATA_YEARS = 2


@dataclass(frozen=True)
class Finding:
    name: str
    ok: bool
    detail: str
    fix: str | None = None


async def examine(home: Home) -> list[Finding]:
    if not home.path.is_dir():
        return [Finding("home", False, f"There is no folder {home.path}.", "Run `wakeful init`.")]
    if not os.access(home.path, os.R_OK | os.W_OK | os.X_OK):
        fix = "Run Wakeful as the account that owns it."
        return [Finding("home", False, f"This account cannot use {home.path}.", fix)]
    try:
        config = Config(home)
    except UserError as error:
        fix = "Correct the file, and run this again for the checks that need the settings."
        broken = Finding("settings", False, str(error), fix)
        return [_disk(home), broken, _file_modes(home, None), _zone_data(None)]
    clock = ClockCheck()
    database, telegram, models, servers = await asyncio.gather(
        _database(config), _telegram(config, clock), _models(config), _mcp_servers(config)
    )
    findings = [
        _disk(home),
        Finding("settings", True, "agent.toml and .env are valid."),
        _file_modes(home, config),
        await _clock(config, clock, has_database=database.ok),
        _zone_data(config.settings.timezone),
        database,
        telegram,
        *models,
        *_job_files(config),
        _sandbox(config),
        *servers,
    ]
    mask = config.secrets.mask
    return [
        replace(one, detail=mask(one.detail), fix=one.fix and mask(one.fix)) for one in findings
    ]


def _disk(home: Home) -> Finding:
    free = shutil.disk_usage(home.path).free
    detail = f"{home.path}, with {free / 1e9:,.1f} GB free."
    if free < LEAST_FREE_BYTES:
        return Finding("home", False, detail, "Free some space, or lower keep_runs_days.")
    return Finding("home", True, detail)


def _file_modes(home: Home, config: Config | None) -> Finding:
    private = [home.path, home.env_file]
    if config and (file := config.settings.database.file(home.path)):
        private += [] if file.resolve().is_relative_to(home.path) else [file]
    if exposed := [str(one) for one in private if one.exists() and one.stat().st_mode & 0o077]:
        detail = f"Other accounts have access to {' and '.join(exposed)}."
        return Finding("file modes", False, detail, f"chmod go-rwx {shlex.join(exposed)}")
    return Finding("file modes", True, "Only this account can read the home and its secrets.")


async def _clock(config: Config, check: ClockCheck, *, has_database: bool) -> Finding:
    database = config.settings.database
    backend = database.backend(config.home.path, Signals()) if has_database else None
    if problem := await check.problem(backend):
        return Finding("clock", False, problem, "Check `date`, and turn on time synchronisation.")
    source = "nothing here can confirm" if check.error is None else "Telegram confirms"
    return Finding("clock", True, f"It shows {check.clock.wall():%F %R} UTC, which {source}.")


def _zone_data(zone: str | None) -> Finding:
    # As in `zoneinfo`, the system's data comes before the package's.
    release, fix = version("tzdata"), "pip install --upgrade tzdata"
    for index in (Path(folder, "tzdata.zi") for folder in reversed(zoneinfo.TZPATH)):
        if index.is_file() and (found := re.match(rb"# version (\d{4}\w)", index.read_bytes())):
            release, fix = found[1].decode(), "Upgrade the system's tzdata package."
    if Clock().now().year - int(release[:4]) > _ZONE_DATA_YEARS:
        return Finding("zone data", False, f"Release {release} may lack new clock changes.", fix)
    return Finding("zone data", True, f"Release {release}; the default zone is {zone or 'UTC'}.")


async def _database(config: Config) -> Finding:
    try:
        backend = config.settings.database.backend(config.home.path, Signals())
        if isinstance(backend, Sqlite):
            if not backend.path.exists() and backend.path.parent.is_dir():
                return Finding("database", True, f"The first start creates {backend.path}.")
            if damage := backend.find_damage(thorough=True):
                fix = "Move the home away, and bring back a backup with `wakeful restore FILE`."
                return Finding("database", False, f"{backend.path} is damaged: {damage}.", fix)
        else:
            await backend.verify()
        pending = await pending_migrations(backend, SCHEMA)
    except (UserError, StorageError) as error:
        return _failure("database", error, "Check [database] url in agent.toml.")
    if not isinstance(backend, Sqlite) and not shutil.which("pg_dump"):
        detail = "PostgreSQL answers, but backups and upgrades need pg_dump, which was not found."
        return Finding("database", False, detail, "Install postgresql-client.")
    state = f"{backend.path} is intact" if isinstance(backend, Sqlite) else "PostgreSQL answers"
    upgrade = f"; the next start applies {count(len(pending), 'migration')}" if pending else ""
    return Finding("database", True, f"{state}{upgrade}.")


async def _telegram(config: Config, clock: ClockCheck) -> Finding:
    settings = config.settings.telegram
    if not (token := config.env.get(TOKEN_VARIABLE, "").strip()):
        return Finding("token", True, f"No {TOKEN_VARIABLE} is set, so Telegram is off.")
    from wakeful.bot.api import DateWatch, bot_username

    dates = DateWatch(clock.clock, clock.hear)
    try:
        name = await bot_username(settings.api_url, token, config.env, dates)
    except (UserError, WorkError) as error:
        return _failure("token", error, f"Check {TOKEN_VARIABLE} in .env, and the network.")
    if not settings.allowed_user_ids:
        detail = f"The bot is @{name}, but nobody is allowed to use it."
        return Finding("token", False, detail, "Run `wakeful init`, and open the link it prints.")
    return Finding("token", True, f"The bot is @{name}.")


async def _models(config: Config) -> list[Finding]:
    proofs, failures = [], []
    async with open_models(config) as models:
        for name in models_in_use(config, models):
            try:
                proofs.append(await prove_model(models, name))
            except WorkError as error:
                fix = "Check its name, its key in .env and its base_url, and that its server runs."
                found = _failure("model", error, fix)
                detail = found.detail if name in found.detail else f"{name}: {found.detail}"
                failures.append(replace(found, detail=detail))
    if not proofs and not failures:
        return [Finding("model", True, "None is set up. Reminders and commands work without one.")]
    return [Finding("model", True, " ".join(proofs)), *failures] if proofs else failures


def _job_files(config: Config) -> list[Finding]:
    owner_id = next(iter(config.people().allowed_ids), UNPAIRED_OWNER)
    found = survey(list_folders(config.home, config.settings.scheduler.workspaces), Survey())
    failures = [
        Finding("job files", False, f"{folder}: {reason}", "Check [scheduler] workspaces.")
        for folder, reason in found.out_of_reach.items()
    ]
    named: dict[str, str] = {}
    for source, file in sorted(found.files.items()):
        if file.is_empty:
            continue
        try:
            stem, workspace = Path(source).stem, file.folder.workspace
            spec = read_definition(file.read(), stem, workspace, owner_id).spec
            vet_names(spec, config.settings)
            if (other := named.setdefault(spec.name, source)) != source:
                raise UserError(f"{other} also defines a job named “{spec.name}”.")
        except UserError as error:
            failures.append(Finding("job files", False, str(error), f"Correct {source}."))
    return failures or [Finding("job files", True, f"{count(len(found.files), 'file')} read.")]


def _sandbox(config: Config) -> Finding:
    if config.settings.tools.shell == "off":
        return Finding("sandbox", True, "Commands are switched off.")
    try:
        confinement, problem = Sandbox(config.home.path).probe()
    except WorkError as error:
        return _failure("sandbox", error, "Try again, or reinstall bubblewrap.")
    note = f" Bubblewrap is installed but fails ({problem})." if problem else ""
    if confinement != Confinement.NONE:
        return Finding("sandbox", True, f"Commands are confined by {confinement}.{note}")
    which = "All of them" if config.settings.tools.unconfined else "Only those that you have read"
    detail = f"Neither bubblewrap nor Landlock can confine commands here. {which} run.{note}"
    return Finding("sandbox", True, detail)


async def _mcp_servers(config: Config) -> list[Finding]:
    if not (configured := config.settings.mcp.servers):
        return []
    servers = McpServers(lambda: config.settings.mcp, lambda: config.env)
    connecting = asyncio.create_task(servers.run())
    try:
        tools, problems = await servers.tools(), servers.problems()
    finally:
        await stop(connecting)
    if not problems:
        problems = [
            f"The MCP server {name} offered no tools within {FIRST_WAIT_SECS} s."
            for name in configured
            if not any(tool.name.startswith(f"mcp__{name}__") for tool in tools)
        ]
    fix = "Check its table under [mcp.servers] in agent.toml."
    return [Finding("MCP servers", False, problem, fix) for problem in problems] or [
        Finding("MCP servers", True, f"{', '.join(configured)}: {count(len(tools), 'tool')}.")
    ]


def _failure(name: str, error: ExplainedError, usual_fix: str) -> Finding:
    return Finding(name, False, error.cause, error.fix or usual_fix)
