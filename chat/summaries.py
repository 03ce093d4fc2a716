"""The agenda, recent runs and spending, each in one short message."""

from datetime import datetime
from itertools import groupby

from wakeful.agent.budget import Budget
from wakeful.core.text import count, shorten
from wakeful.core.time.moments import describe_moment
from wakeful.core.time.zones import zone_label
from wakeful.core.users import Person
from wakeful.scheduler.actor import Actor
from wakeful.scheduler.jobs.service import Ref
from wakeful.scheduler.jobs.spec import is_reserved
from wakeful.scheduler.scheduler import Scheduler
from wakeful.scheduler.views.agenda import read_agenda
from wakeful.scheduler.views.text import describe_schedule

_MOST_SLOTS = 40
_MOST_FREQUENT_JOBS = 10
_MOST_RUNS = 10


async def week(scheduler: Scheduler, actor: Actor) -> str:
    coming, zone = await read_agenda(scheduler, actor), actor.person.zone
    slots = [(at.astimezone(zone), name) for at, name in coming.arrivals() if not is_reserved(name)]
    own = [one for one in coming.prospects if not is_reserved(one.job.name)]
    frequent = [one for one in own if one.is_frequent]
    if not (own or slots):
        return "Nothing is due in the next 7 days. /remind adds something."
    lines = [f"The next 7 days ({zone_label(zone.key)})"]
    for day, of_day in groupby(slots[:_MOST_SLOTS], lambda slot: slot[0].date()):
        lines += ["", f"{day:%a} {day.day} {day:%b}"]
        lines += [f"{at:%H:%M} {shorten(name, 60)}" for at, name in of_day]
    if frequent:
        lines += ["", "Often"]
    for one in frequent[:_MOST_FREQUENT_JOBS]:
        lines.append(f"{one.job.name}: {describe_schedule(one.job, coming.start)}")
    closing = []
    if slots[_MOST_SLOTS:] or frequent[_MOST_FREQUENT_JOBS:] or coming.jobs_left_out:
        closing.append("There is more: /jobs lists everything.")
    if coming.cost_usd:
        closing.append(f"Expected cost: {_dollars(coming.cost_usd)}, going by past runs.")
    if unpriced := sum(one.cost_usd is None for one in own):
        closing.append(f"No cost is known yet for {count(unpriced, 'job')}.")
    return "\n".join([*lines, "", *closing]).strip()


async def runs(scheduler: Scheduler, actor: Actor, ref: Ref | None, now: datetime) -> str:
    history = await scheduler.runs.history(actor, ref, limit=_MOST_RUNS, idle_beats=bool(ref))
    if not history:
        return "Nothing has run yet. /agenda shows what is coming."
    lines = []
    for run, view in zip(history, await scheduler.view_runs(history), strict=True):
        when = describe_moment(run.scheduled_for.replace(second=0), actor.person.zone, now)
        undelivered = ", not delivered" if view["delivery"] == "failed" else ""
        reason = f". {shorten(run.reason, 100)}" if run.reason else ""
        lines.append(f"• {when}, {run.job_name}: {run.status}{undelivered}{reason}")
    return "\n".join([*lines, "For details, send /why and a job's name."])


async def usage(budget: Budget, person: Person) -> str:
    """The owner sees everyone's, and a member their own."""
    month = await budget.spent(30, None if person.is_owner else person.id)
    today = [row for row in month if row.day == budget.today]
    lines = [
        f"{period}: {count(sum(row.tokens for row in rows), 'token')}, "
        + _dollars(sum(row.cost_usd for row in rows))
        for period, rows in (("Today", today), ("Last 30 days", month))
    ]
    limits = budget.settings()
    if person.is_owner:
        lines.append(
            f"Jobs may use {limits.daily_tokens:,} tokens or {_dollars(limits.daily_usd)} a day. "
            "Plain reminders are free."
        )
    else:
        lines.append(
            f"You may use {limits.member_daily_tokens:,} tokens a day. Plain reminders are free."
        )
    return "\n".join(lines)


def _dollars(amount: float) -> str:
    return "under $0.01" if 0 < amount < 0.005 else f"${amount:,.2f}"
