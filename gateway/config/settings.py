"""agent.toml and .env: what they may hold, and how they are read."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Self

import tomli
from dotenv.parser import Binding, parse_stream
from pydantic import AfterValidator, Field, model_validator

from wakeful.agent.llm.settings import check_model_name, find_provider
from wakeful.agent.settings import AgentSettings
from wakeful.bot.settings import TelegramSettings
from wakeful.core.db.opening import DatabaseSettings
from wakeful.core.errors import UserError
from wakeful.core.files import read_text
from wakeful.core.time.zones import ZoneName
from wakeful.core.validation import StrictModel
from wakeful.lifecycle.settings import HeartbeatSettings
from wakeful.scheduler.schedules.holidays import find_region
from wakeful.scheduler.settings import SchedulerSettings
from wakeful.web.settings import WebSettings

ALLOWED_IDS_VARIABLE = "WAKEFUL_TELEGRAM_ALLOWED_USER_IDS"
_VARIABLE = re.compile(r"[A-Za-z_][A-Za-z0-9_.-]*")


class MonitoringSettings(StrictModel):
    ping_url: str | None = Field(None, pattern=r"^https?://[^\s/]+")
    ping_secs: int = Field(60, ge=1)


class Settings(AgentSettings):
    timezone: ZoneName | None = None
    region: Annotated[str, AfterValidator(find_region)] | None = None
    telegram: TelegramSettings = Field(default_factory=TelegramSettings)
    scheduler: SchedulerSettings = Field(default_factory=SchedulerSettings)
    heartbeat: HeartbeatSettings = Field(default_factory=HeartbeatSettings)
    web: WebSettings = Field(default_factory=WebSettings)
    database: DatabaseSettings = Field(default_factory=DatabaseSettings)
    monitoring: MonitoringSettings = Field(default_factory=MonitoringSettings)

    @model_validator(mode="after")
    def _models_have_providers(self) -> Self:
        for name in self.providers:
            find_provider(name, self.providers)
        named = [
            ("model.name", self.model.name),
            ("model.transcription", self.model.transcription),
            ("heartbeat.model", self.heartbeat.model),
            *(("model.fallbacks", name) for name in self.model.fallbacks),
        ]
        for key, model in ((key, model) for key, model in named if model):
            try:
                check_model_name(model, self.providers)
            except UserError as error:
                raise UserError(f"{key}: {error}") from None
        return self


def read_settings(path: Path, env: dict[str, str]) -> Settings:
    text = text_of(path)
    try:
        data = _frozen(tomli.loads(text))
        _refuse_misplaced_keys(data)
        settings = Settings.parse(data, strict=True)
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path}: {_in_toml_words(str(error))}") from None
    if listed := env.get(ALLOWED_IDS_VARIABLE, "").strip("[] "):
        if not re.fullmatch(r"[1-9][0-9]{0,17}(?:[ ,;]+[1-9][0-9]{0,17})*[ ,;]*", listed):
            raise UserError(f"{ALLOWED_IDS_VARIABLE} must list numeric ids, such as 1001,1002.")
        ids = tuple(map(int, re.findall(r"[0-9]+", listed)))
        telegram = settings.telegram.model_copy(update={"allowed_user_ids": ids})
        settings = settings.model_copy(update={"telegram": telegram})
    return settings


def read_env(path: Path) -> dict[str, str]:
    return {line.key: line.value for line in env_lines(path) if line.key and line.value}


def env_lines(path: Path) -> Iterator[Binding]:
    """An error gives only the line's number, since the line may hold a secret."""
    for line in parse_stream(io.StringIO(text_of(path))):
        if line.error or (line.key and (line.value is None or not _VARIABLE.fullmatch(line.key))):
            blank = re.split(r"\S", line.original.string)[0].count("\n")
            raise UserError(f"{path}, line {line.original.line + blank}: write it as NAME=value.")
        yield line


def text_of(path: Path) -> str:
    """A missing file counts as an empty one."""
    try:
        return read_text(path)
    except FileNotFoundError:
        return ""


def _refuse_misplaced_keys(data: dict[str, Any]) -> None:
    """A line added at the end of the file lands in whichever table comes last."""
    places: dict[str, tuple[Any, Any]] = {"at the top of the file": (data, Settings.model_fields)}
    for name, field in Settings.model_fields.items():
        if keys := getattr(field.annotation, "model_fields", None):
            places[f"under [{name}]"] = (data.get(name), keys)
    for place, (table, known) in places.items():
        for key in sorted(table.keys() - known.keys()) if isinstance(table, dict) else ():
            for right_place, (_, keys) in places.items():
                if key in keys:
                    raise UserError(f"unknown key {key!r} {place}. It belongs {right_place}.")


def _in_toml_words(problem: str) -> str:
    problem = re.sub(r"a valid dictionary( or instance of \w+)?", "a table", problem)
    return problem.replace("a valid tuple", "a list in [brackets]")


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _frozen(item) for key, item in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
