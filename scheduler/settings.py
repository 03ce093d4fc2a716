"""The `[scheduler]` table."""

from typing import Literal

from pydantic import Field

from wakeful.core.validation import StrictModel

MAX_RETRIES = 100
MAX_TIMEOUT_SECS = 7 * 24 * 3600


class SchedulerSettings(StrictModel):
    max_concurrent_runs: int = Field(16, ge=1, le=10_000)
    max_retries: int = Field(3, ge=0, le=MAX_RETRIES)
    timeout_secs: int = Field(1800, ge=1, le=MAX_TIMEOUT_SECS)
    default_deliver: Literal["origin", "all"] = "origin"
    keep_runs_days: int = Field(90, ge=1, le=36_500)
    workspaces: tuple[str, ...] = ()
