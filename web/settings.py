"""The `[web]` table."""

import re

from pydantic import Field, field_validator

from wakeful.core.errors import UserError
from wakeful.core.validation import StrictModel

TOKEN_VARIABLE = "WAKEFUL_WEB_TOKEN"

HOOK_SECRETS = {"github": "WAKEFUL_GITHUB_SECRET", "linear": "WAKEFUL_LINEAR_SECRET"}


class WebSettings(StrictModel):
    enabled: bool = True
    host: str = "127.0.0.1"
    port: int = Field(8743, ge=0, le=65535)
    allowed_hosts: tuple[str, ...] = ()
    """The names that it is reached by, besides localhost and IP addresses."""

    @field_validator("allowed_hosts")
    @classmethod
    def _bare_names(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        for name in names:
            if not re.fullmatch(r"[\w.-]+(:[0-9]{1,5})?", name):
                raise UserError(
                    f'{name[:60]!r} is no host name. Write it as "wakeful.example.org".'
                )
        return tuple(name.lower() for name in names)
