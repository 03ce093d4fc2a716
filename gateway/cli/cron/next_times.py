"""`cron next`, which opens no database and makes no home."""

from typing import Annotated

from typer import Argument, Option

from wakeful.core.clock import Clock
from wakeful.core.home import Home
from wakeful.core.time.zones import zone_label, zone_named
from wakeful.gateway.cli.output import AsJson, say, say_json, warn
from wakeful.scheduler.schedules.base import upcoming
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.words.moment import read_start

MOST_TIMES = 10_000


async def cron_next(
    expression: Annotated[str, Argument(metavar="EXPR", help='Such as "0 9 * * MON-FRI".')],
    timezone: Annotated[
        str | None, Option("--tz", metavar="ZONE", help="Default: `timezone` in agent.toml.")
    ] = None,
    start: Annotated[str | None, Option("--from", metavar="TIME", help="Default: now.")] = None,
    number: Annotated[int, Option("-n", min=1, max=MOST_TIMES, metavar="N", help="How many.")] = 5,
    as_json: AsJson = False,
) -> None:
    schedule, now = CronSchedule.parse({"expr": expression}), Clock().now()
    zone = zone_named(timezone or _configured_zone())
    after = read_start(start, zone, now) if start else now
    times = [at.astimezone(zone) for at in upcoming(schedule.trigger(zone, after), after, number)]
    if as_json:
        say_json([time.isoformat() for time in times])
        return
    say(f"{schedule.describe(zone, now)} ({zone_label(zone.key)})")
    say("\n".join(f"{time:%a %Y-%m-%d %H:%M:%S %Z}" for time in times))
    if caution := schedule.caution():
        warn(caution)


def _configured_zone() -> str:
    from wakeful.gateway.config.config import Config

    return Config(Home.find()).settings.timezone or "UTC"
