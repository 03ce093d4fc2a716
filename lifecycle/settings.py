"""The `[heartbeat]` table."""

from datetime import timedelta

from pydantic import field_validator

from wakeful.agent.llm.settings import ModelName
from wakeful.core.errors import UserError
from wakeful.core.time.durations import Duration, parse_duration
from wakeful.core.time.moments import WindowText
from wakeful.core.validation import StrictModel


class HeartbeatSettings(StrictModel):
    every: Duration = "30m"
    active_hours: WindowText | None = None
    model: ModelName | None = None

    @field_validator("every")
    @classmethod
    def _not_too_often(cls, every: str) -> str:
        if parse_duration(every) < timedelta(seconds=1):
            raise UserError("it must be at least a second")
        return every
