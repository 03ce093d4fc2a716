"""The union of the kinds of schedule."""

import json
from typing import Annotated

from pydantic import BeforeValidator, Field

from wakeful.core.errors import UserError
from wakeful.core.validation import suggest
from wakeful.scheduler.schedules.base import BaseSchedule
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.one_shot import OneShotSchedule

_KINDS = ("cron", "interval", "one_shot", "event")


def _with_known_kind(data: object) -> object:
    if isinstance(data, BaseSchedule):
        return data
    if isinstance(data, str):
        # Models often send a nested object as a string.
        try:
            data = json.loads(data)
        except (ValueError, RecursionError):
            data = None
    if not isinstance(data, dict):
        raise UserError('write an object such as {"kind": "cron", "expr": "0 9 * * *"}')
    if "kind" not in data:
        raise UserError(f"'kind' is missing. Use one of: {', '.join(_KINDS)}.")
    if data["kind"] not in _KINDS:
        kind = str(data["kind"])[:40]
        raise UserError(f"unknown kind {kind!r}. {suggest(kind, _KINDS)}")
    return data


Schedule = Annotated[
    CronSchedule | IntervalSchedule | OneShotSchedule | EventSchedule,
    Field(discriminator="kind"),
    BeforeValidator(_with_known_kind),
]
