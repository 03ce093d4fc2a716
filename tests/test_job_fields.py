"""Every field of a job, and every kind of schedule, can be given on every face."""

import re
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest

from wakeful.agent.tools import cron_arguments
from wakeful.agent.tools.tool import Audience
from wakeful.gateway.cli.cron.options import JobOptions
from wakeful.lifecycle.job_files import definition
from wakeful.scheduler.jobs.spec import Check, JobSpec
from wakeful.scheduler.schedules.kinds import KINDS

FORM = Path(__file__).parents[1] / "web/static/views/job-fields.js"
PARTS = {
    *JobSpec.model_fields.keys() - {"name", "schedule", "check"},
    *(f"check.{part}" for part in Check.model_fields),
    *(f"schedule.{kind}" for kind in KINDS),
}


def parts_of(job):
    check, kind = job.get("check", {}), job.get("schedule", {}).get("kind")
    return {*job, *(f"check.{part}" for part in check), f"schedule.{kind}"}


def on_the_command_line():
    """What each option sets."""
    for option in fields(JobOptions):
        value = {"filters": ["a=b"], "deliver": ["all"], "tools": ["Read"]}.get(option.name, "1h")
        yield from parts_of(JobOptions(**{option.name: value}).fields())


def in_the_tools():
    """What each argument that is offered sets."""
    owner = Audience(is_owner=True, may_run_commands=True)
    moment = cron_arguments.Moment(datetime.now(UTC), ZoneInfo("UTC"))
    offered = {
        *cron_arguments.offered_by_add(owner)["properties"],
        *cron_arguments.offered_by_update(owner)["properties"],
    }
    calls = [{name: "1h"} for name in offered - {"when", "reset"}]
    calls += [{"when": text} for text in ("@daily", "FREQ=DAILY", "every 2 hours", "in 2 hours")]
    for arguments in calls:
        yield from parts_of(cron_arguments.read_changes(arguments, None, moment))
    yield "session_id"  # It is taken, but a model knows no session's id.


def in_a_file():
    yield from definition._KEYS
    yield from (f"check.{part}" for part in Check.model_fields if "check" in definition._KEYS)
    for key in definition._TRIGGER_OF:
        yield from parts_of({"schedule": definition._schedule(key, {key: "1h"})})


def in_the_form():
    """The keys of the tables from which it is built."""
    tables = re.findall(r"(?s)const (parts|options|check) = \{\n(.*?)\n  \};", FORM.read_text())
    for table, entries in tables:
        keys = re.findall(r"(?m)^    (\w+): ", entries)
        prefix = "check." if table == "check" else "schedule." if "cron" in keys else ""
        yield from (prefix + key for key in keys)


@pytest.mark.parametrize("face", [on_the_command_line, in_the_tools, in_a_file, in_the_form])
def test_nothing_is_missing(face):
    assert PARTS - set(face()) == set()
