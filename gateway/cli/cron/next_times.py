"""`cron next`, which opens no database and makes no home."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING, Annotated
from zoneinfo import ZoneInfo

from typer import Argument, Option

from wakeful.core.clock import Clock
from wakeful.core.errors import UserError, about_field
from wakeful.core.home import Home
from wakeful.core.time.moments import describe_moment, iso
from wakeful.core.time.zones import zone_label, zone_named
from wakeful.gateway.cli.cron.options import Holidays, Region, Starts
from wakeful.gateway.cli.output import AsJson, say, say_json, warn
from wakeful.scheduler.jobs.spec import JobSpec
from wakeful.scheduler.schedules.base import upcoming
from wakeful.scheduler.schedules.holidays import check_holidays, default_region, find_region
from wakeful.scheduler.schedules.kinds import read_expression
from wakeful.scheduler.schedules.words.moment import read_start

if TYPE_CHECKING:
    from wakeful.gateway.config.settings import Settings

MOST_TIMES = 10_000


async def cron_next(
    expression: Annotated[
        str,
        Argument(metavar="EXPR|RULE", help='Such as "0 9 * * MON" or "FREQ=DAILY;INTERVAL=3".'),
    ],
    starts: Starts = None,
    holidays: Holidays = None,
    region: Region = None,
    timezone: Annotated[
        str | None, Option("--tz", metavar="ZONE", help="Default: `timezone` in agent.toml.")
    ] = None,
    since: Annotated[str | None, Option("--from", metavar="TIME", help="Default: now.")] = None,
    number: Annotated[int, Option("-n", min=1, max=MOST_TIMES, metavar="N", help="How many.")] = 5,
    as_json: AsJson = False,
) -> None:
    """They are the times after --from. If that is also --starts, the list begins with the first."""
    schedule, now = read_expression(expression), Clock().now()
    zone = zone_named(timezone or _settings().timezone or "UTC")
    with about_field("starts"):
        starts = starts and iso(read_start(starts, zone, now))
    spec = JobSpec.model_construct(name="draft", say="draft", schedule=schedule, starts=starts)
    if holidays or region:
        spec = _with_holidays(spec, holidays, region, zone)
    after = read_start(since, zone, now) if since else now
    anchor = spec.anchor(zone, after)
    if after == spec.starts_at:
        after -= timedelta.resolution
    times = [at.astimezone(zone) for at in upcoming(spec.trigger(zone, anchor), after, number)]
    if not times:
        raise UserError(_why_none(spec, zone, anchor, after, now))
    if as_json:
        say_json([time.isoformat() for time in times])
        return
    say(f"{spec.describe_timing(zone, anchor, now)} ({zone_label(zone.key)})")
    say("\n".join(f"{time:%a %Y-%m-%d %H:%M:%S %Z}" for time in times))
    if caution := schedule.caution():
        warn(caution)


def _with_holidays(spec: JobSpec, how: str | None, region: str | None, zone: ZoneInfo) -> JobSpec:
    spec = spec.changed({"holidays": how})
    region = region and find_region(region)
    if spec.holidays:
        check_holidays(spec.holidays, spec.schedule.shortest_gap())
        region = region or default_region(_settings().region, zone)
    return spec.model_copy(update={"region": region})


def _why_none(
    spec: JobSpec, zone: ZoneInfo, anchor: datetime, after: datetime, now: datetime
) -> str:
    if spec.holidays and spec.schedule.trigger(zone, anchor).next_after(max(after, anchor)):
        return f"It would never fire: all of its times are on public holidays in {spec.region}."
    if anchor <= after and spec.trigger(zone, anchor).next_after(anchor - timedelta.resolution):
        return (
            f"It has no time after {describe_moment(after, zone, now)}. "
            "To see its earlier ones, give --from the same time as --starts."
        )
    return "It would never fire: no time matches it."


def _settings() -> "Settings":
    from wakeful.gateway.config.config import Config

    return Config(Home.find()).settings
