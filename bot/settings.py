"""The `[telegram]` table."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field

from wakeful.core.http.proxies import proxy_variables
from wakeful.core.validation import StrictModel

TOKEN_VARIABLE = "TELEGRAM_BOT_TOKEN"


class TelegramSettings(StrictModel):
    allowed_user_ids: tuple[Annotated[int, Field(gt=0, lt=2**63)], ...] = ()
    api_url: str = Field("https://api.telegram.org", pattern=r"^https?://[^\s/]+")
    messages_per_second: float = Field(30, gt=0, allow_inf_nan=False)
    webhook_url: str | None = Field(None, pattern=r"^https?://[^\s/]+")


@dataclass(frozen=True)
class Account:
    """Which bot this is, and how it is reached. The token is empty while there is none."""

    api_url: str
    token: str = field(repr=False)
    webhook_url: str | None = None
    proxy_variables: tuple[tuple[str, str], ...] = field(default=(), repr=False)

    @classmethod
    def configured(cls, settings: TelegramSettings, env: Mapping[str, str]) -> Self:
        return cls(
            api_url=settings.api_url,
            token=env.get(TOKEN_VARIABLE, "").strip(),
            webhook_url=settings.webhook_url,
            proxy_variables=tuple(proxy_variables(env).items()),
        )

    @property
    def bot_id(self) -> str:
        return self.token.partition(":")[0]
