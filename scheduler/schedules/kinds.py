"""The union of the kinds of schedule."""

import json
from typing import Annotated, get_args

from pydantic import BeforeValidator, Field

from wakeful.core.errors import UserError
from wakeful.core.validation import suggest
from wakeful.scheduler.schedules.after_done import AfterDoneSchedule
from wakeful.scheduler.schedules.base import BaseSchedule
from wakeful.scheduler.schedules.cron import CronSchedule
from wakeful.scheduler.schedules.event import EventSchedule
from wakeful.scheduler.schedules.interval import IntervalSchedule
from wakeful.scheduler.schedules.one_shot import OneShotSchedule
from wakeful.scheduler.schedules.rules.schedule import RuleSchedule

AnySchedule = (
    CronSchedule
    | RuleSchedule
    | IntervalSchedule
    | AfterDoneSchedule
    | OneShotSchedule
    | EventSchedule
)
KINDS: dict[str, type[BaseSchedule]] = {
    kind.model_fields["kind"].default: kind for kind in get_args(AnySchedule)
}


def read_expression(text: str) -> CronSchedule | RuleSchedule:
    """A cron expression or a rule, where either may stand."""
    if "=" in text:
        return RuleSchedule.parse({"rule": text})
    return CronSchedule.parse({"expr": text})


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
        raise UserError(f"'kind' is missing. Use one of: {', '.join(KINDS)}.")
    if not isinstance(data["kind"], str) or data["kind"] not in KINDS:
        kind = str(data["kind"])[:40]
        raise UserError(f"unknown kind {kind!r}. {suggest(kind, KINDS)}")
    return data


Schedule = Annotated[
    AnySchedule,
    Field(discriminator="kind"),
    BeforeValidator(_with_known_kind),
]
