"""Work must not grow with what is merely stored. It is counted in steps of SQLite's machine."""

from datetime import timedelta

import pytest

from tests.support.homes import OWNER
from wakeful.core.errors import PermanentError, TransientError
from wakeful.scheduler.addresses import Destination
from wakeful.scheduler.tables import Delivery, Event, Job, Run
from wakeful.scheduler.views.agenda import read_agenda
from wakeful.scheduler.views.why import explain

ROWS = 10_000
HERE = Destination(f"chat:{OWNER}")


async def multiply(rig, row, **changes):
    """Store many copies of a row. The changes are SQL, in which `n` counts the copies."""
    table, columns = row._meta.db_table, sorted(row._meta.db_fields - {"id"})
    names = [f'"{name}"' for name in columns]
    values = [changes.get(name, f'"{name}"') for name in columns]
    await rig.write(
        f"""WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies LIMIT {ROWS})
            INSERT INTO {table} ({", ".join(names)})
            SELECT {", ".join(values)} FROM copies, {table} WHERE id = {row.id}"""
    )


@pytest.mark.sqlite_only
async def test_nothing_walks_through_idle_jobs_history_or_a_backlog(rig):
    await rig.add("rare", rig.member, every=3600, prompt="work")
    await rig.add("nagging", every=3600, say="pills", nag="10m")
    await rig.add("busy", rig.member, every=3600, prompt="work")
    await rig.advance(hours=1)
    await multiply(rig, await rig.add("idle", in_="99d", say="hi"), name="'idle' || n")
    for name in ("busy", "nagging"):
        await multiply(rig, await Run.get(job_name=name), slot="NULL")
    await multiply(rig, await Delivery.filter(lane=HERE).first(), run_id="1000 + n")
    await multiply(rig, await Event.first(), event_id="n")
    rig.sends.plan("chat:-5", TransientError("429.", retry_after=80_000))
    await rig.outbox.post(Destination("chat:-5"), "backlog")
    await rig.settle()
    await multiply(rig, await Delivery.get(text="backlog"), retry_at="NULL")
    reminder = await Run.filter(job_name="nagging").order_by("id").first()
    history, member = rig.scheduler.runs.history, rig.member
    rig.sends.plan(HERE, PermanentError("Blocked."))

    work = {
        "an idle step": rig.settle,
        "firing and delivering": lambda: rig.advance(hours=1),
        "authors": rig.scheduler.authors.step,
        "retention": rig.engine.retention.step,
        "damage": rig.engine.timer.flag_damaged,
        "adding": lambda: rig.add("new", member, in_="1h", say="hi"),
        "editing": lambda: rig.jobs.update("busy", {"prompt": "more"}, rig.owner),
        "history": lambda: history(rig.owner),
        "history of a job": lambda: history(rig.owner, "rare"),
        "history of a member's job": lambda: history(member, "rare"),
        "history of a job by status": lambda: history(rig.owner, "rare", status="succeeded"),
        "failures of a busy job": lambda: history(rig.owner, "busy", status="failed"),
        "history by status": lambda: history(rig.owner, status="failed"),
        "a member's history by status": lambda: history(member, status="failed"),
        "why": lambda: explain(rig.scheduler, "rare", member),
        "agenda": lambda: read_agenda(rig.scheduler, rig.owner),
        "snooze": lambda: rig.outbox.snooze(reminder.id, HERE, timedelta(minutes=10)),
        "pausing": lambda: rig.jobs.pause("busy", rig.owner),
        "removing": lambda: rig.jobs.remove("nagging", rig.owner),
        "removing a rare job": lambda: rig.jobs.remove("rare", member),
        "history of a removed job": lambda: history(member, "rare"),
    }
    hundreds, steps = [], {}
    await rig.db._client._connection.set_progress_handler(lambda: hundreds.append(1), 100)
    for name, do in work.items():
        hundreds.clear()
        await do()
        steps[name] = 100 * len(hundreds)
    assert await Job.all().count() > ROWS
    assert {name: taken for name, taken in steps.items() if taken > 2 * ROWS} == {}
