"""The `cron` commands that change jobs, and export and import."""

from typing import Annotated

from typer import Argument, Option

from wakeful.core.errors import UserError
from wakeful.core.home import Home
from wakeful.core.text import count
from wakeful.core.validation import suggest
from wakeful.gateway.cli.cron.options import JobOptions, completed, with_job_options
from wakeful.gateway.cli.output import AsJson, say, say_json, say_json_array
from wakeful.gateway.cli.reading import json_from
from wakeful.gateway.cli.stores import JobName, open_jobs, warn_unless_running
from wakeful.gateway.store import Store, open_store
from wakeful.scheduler.jobs.service import Change
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.jobs.transfer import export_jobs, import_jobs

_NOT_RESET = {"name", "schedule", "prompt", "say", "command", "enabled"}

MAX_IMPORT_BYTES = 200_000_000

_Day = Annotated[
    str | None, Argument(metavar="[DATE]", help="A day or one time. Default: the next time.")
]
_NameOrAll = Annotated[str | None, Argument(metavar="[NAME]", help="The job's name or id.")]
_All = Annotated[bool, Option("--all", help="All of your own jobs.")]


@with_job_options
async def add(
    options: JobOptions,
    name: Annotated[str, Argument(metavar="NAME", help="A name of your choice.")],
    as_json: AsJson = False,
) -> None:
    """Say when: --cron, --rrule, --every, --after-done, --at, --in or --on.

    Say what: --prompt, --say or --command.
    """
    spec = JobSpec.parse({"name": name} | completed(options.fields(), {}))
    async with open_jobs() as store:
        change = await store.scheduler.jobs.add(spec, store.owner)
        _show(store, await store.scheduler.warnings.added_to(change), as_json=as_json)
        if not as_json:
            await warn_unless_running(store)


@with_job_options
async def update(
    options: JobOptions,
    name: JobName,
    new_name: Annotated[str | None, Option("--name", metavar="NEW", help="Rename it.")] = None,
    reset: Annotated[
        list[str] | None, Option(metavar="FIELD", help="Put a field back to its default.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Only the fields that you name are changed."""
    changes = dict.fromkeys(map(_resettable, reset or ())) | options.fields()
    changes |= {} if new_name is None else {"name": new_name}
    if not changes:
        raise UserError("Say what to change. See `wakeful cron update --help`.")
    async with open_jobs() as store:
        job = await store.scheduler.jobs.find(name, store.owner)
        changes = completed(changes, spec.as_data()) if (spec := job.readable_spec) else changes
        change = await store.scheduler.jobs.update(job.id, changes, store.owner)
        _show(store, await store.scheduler.warnings.added_to(change), as_json=as_json)


async def skip(name: JobName, day: _Day = None, as_json: AsJson = False) -> None:
    async with open_jobs() as store:
        _show(store, await store.scheduler.slots.skip(name, store.owner, day), as_json=as_json)


async def move(
    name: JobName,
    to: Annotated[str, Option(metavar="TIME", help="A time of day, a day, or both.")],
    day: _Day = None,
    as_json: AsJson = False,
) -> None:
    async with open_jobs() as store:
        _show(store, await store.scheduler.slots.move(name, store.owner, to, day), as_json=as_json)


async def done(name: JobName) -> None:
    """Its repeats stop, and a job made with --after-done counts from now."""
    async with open_jobs() as store:
        change = await store.scheduler.slots.done_now(name, store.owner)
        say(store.scheduler.receipts.brief("Done", change).text)


async def pause(
    name: _NameOrAll = None,
    every_job: _All = False,
    until: Annotated[
        str | None, Option(metavar="TIME", help="Resume by itself then, or as that day begins.")
    ] = None,
) -> None:
    _require_one_of(name, every_job=every_job)
    async with open_jobs() as store:
        scheduler = store.scheduler
        if name is None:
            receipt = scheduler.receipts.for_bulk(await scheduler.bulk.pause(store.owner, until))
        else:
            change = await scheduler.jobs.pause(name, store.owner, until)
            receipt = scheduler.receipts.brief("Paused", change)
        say(receipt.text)


async def resume(name: _NameOrAll = None, every_job: _All = False) -> None:
    _require_one_of(name, every_job=every_job)
    async with open_jobs() as store:
        scheduler = store.scheduler
        if name is None:
            receipt = scheduler.receipts.for_bulk(await scheduler.bulk.resume(store.owner))
        else:
            change = await scheduler.jobs.resume(name, store.owner)
            receipt = scheduler.receipts.brief("Resumed", change)
        say(receipt.text)


def _require_one_of(name: str | None, *, every_job: bool) -> None:
    if every_job == (name is not None):
        raise UserError("Give either a job's name or --all.")


async def undo(name: JobName, as_json: AsJson = False) -> None:
    """Such as an update, a skip or a pause. A second undo makes that change again."""
    async with open_jobs() as store:
        _show(store, await store.scheduler.jobs.undo_last(name, store.owner), as_json=as_json)


async def approve(name: JobName) -> None:
    """For a job from an MCP client or a workspace. See its commands with `cron show` first."""
    async with open_jobs() as store:
        job = await store.scheduler.jobs.find(name, store.owner)
        await store.scheduler.jobs.approve(job.id, job.revision, store.owner)
        say("\n".join([f"{job.name} may run commands.", *job.spec.commands]))


async def remove(name: JobName) -> None:
    async with open_jobs() as store:
        say(f"Deleted: {(await store.scheduler.jobs.remove(name, store.owner)).name}")


def _resettable(word: str) -> str:
    fields = JobSpec.model_fields.keys() - _NOT_RESET
    field = {"tz": "timezone", "session": "session_id", "timeout": "timeout_secs"}.get(word, word)
    if (field := field.replace("-", "_")) not in fields:
        raise UserError(f"--reset: {word[:60]!r} cannot be reset. {suggest(word, fields)}")
    return field


def _show(store: Store, change: Change, *, as_json: bool) -> None:
    if as_json:
        say_json(store.scheduler.view_job(change.job, change.warnings))
    else:
        say(store.scheduler.receipts.write(change, store.owner).text)


async def export(_json: Annotated[bool, Option("--json", help="It always is.")] = False) -> None:
    """Jobs that files define, and those that have ended, are left out."""
    async with open_store(Home.find()):
        say_json_array(await export_jobs())


async def import_(
    file: Annotated[str, Argument(metavar="FILE", help="A file, or - for standard input.")],
) -> None:
    """A job that is there already, and the same, is left alone."""
    source, name = ("-", "The input") if file == "-" else (f"@{file}", file)
    items = json_from(source, name, MAX_IMPORT_BYTES)
    async with open_store(Home.find()) as store:
        say(f"Imported {count(await import_jobs(store.scheduler, items), 'job')}.")
