"""The `[mcp]` section of agent.toml."""

import re
from typing import Self

from pydantic import field_validator, model_validator

from wakeful.core.errors import UserError
from wakeful.core.validation import StrictModel

MAX_SERVER_NAME_CHARS = 24

# No double underscore, which separates the server from the tool in `mcp__SERVER__TOOL`.
_SERVER_NAME = re.compile(r"[A-Za-z0-9]+(?:[_-][A-Za-z0-9]+)*")


class McpServerSettings(StrictModel):
    command: str | None = None
    args: tuple[str, ...] = ()
    pass_env: tuple[str, ...] = ()
    """Names of the variables that the command may see."""
    url: str | None = None
    token_env: str | None = None
    """The name of the variable that holds the URL's bearer token."""

    @model_validator(mode="after")
    def _require_one_transport(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise UserError("give either command or url")
        if self.command and self.token_env:
            raise UserError("token_env goes with url; a command takes pass_env")
        if self.url and (self.args or self.pass_env):
            raise UserError("args and pass_env go with command; a url takes token_env")
        if self.url and not self.url.startswith(("http://", "https://")):
            raise UserError("url must start with http:// or https://")
        return self

    @property
    def variable_names(self) -> tuple[str, ...]:
        return (self.token_env,) if self.token_env else self.pass_env


class McpSettings(StrictModel):
    servers: dict[str, McpServerSettings] = {}

    @field_validator("servers")
    @classmethod
    def _require_plain_names(
        cls, servers: dict[str, McpServerSettings]
    ) -> dict[str, McpServerSettings]:
        for name in servers:
            if len(name) > MAX_SERVER_NAME_CHARS or not _SERVER_NAME.fullmatch(name):
                raise UserError(
                    f"{name!r} cannot name a server. Use up to {MAX_SERVER_NAME_CHARS} letters "
                    "and digits, with a single - or _ between words"
                )
        return servers
