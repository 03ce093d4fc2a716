"""The settings in force, and changes to their files."""

import os
import re
from collections.abc import Iterator

from wakeful.agent.llm.settings import header_secrets, key_variables
from wakeful.bot.settings import TOKEN_VARIABLE
from wakeful.core.db.copies import split_password
from wakeful.core.files import write_text
from wakeful.core.home import Home
from wakeful.core.http.proxies import proxy_secrets
from wakeful.core.secrets import Secrets
from wakeful.core.users import PeopleSettings
from wakeful.gateway.config.pasted import bot_token_in
from wakeful.gateway.config.settings import Settings, env_lines, read_env, read_settings, text_of

_SECRET_NAME = re.compile(r"TOKEN|KEY|SECRET|PASSWORD|PASSWD|CREDENTIAL", re.IGNORECASE)


class Config:
    settings: Settings
    env: dict[str, str]

    def __init__(self, home: Home) -> None:
        self.home = home
        self.secrets = Secrets()
        self.reload()

    def reload(self) -> None:
        """Raises `UserError`, and changes nothing, if a file is bad."""
        from_file = read_env(self.home.env_file)
        env = from_file | {name: value for name, value in os.environ.items() if value}
        if TOKEN_VARIABLE in env:
            env[TOKEN_VARIABLE] = bot_token_in(env[TOKEN_VARIABLE]) or env[TOKEN_VARIABLE]
        self.settings, self.env = read_settings(self.home.settings_file, env), env
        self.secrets.add(self._secret_values(from_file))

    def people(self) -> PeopleSettings:
        settings = self.settings
        return PeopleSettings(
            settings.telegram.allowed_user_ids, settings.timezone, settings.tools, settings.region
        )

    def set_value(self, key: str, value: object) -> None:
        """Set a dotted key in agent.toml, keeping its comments and layout."""
        from wakeful.gateway.config.toml_edits import with_value

        path = self.home.settings_file
        read_settings(path, self.env)  # A file that is broken is left for its editor to mend.
        write_text(path, with_value(text_of(path), key, value))
        self.reload()

    def set_secret(self, name: str, value: str) -> None:
        """Set a variable in .env, which only its owner may read."""
        path = self.home.env_file
        kept = "".join(
            line.original.string if line.key != name else "\n" for line in env_lines(path)
        )
        quoted = value.replace("\\", "\\\\").replace("'", "\\'")
        if path.exists():
            path.chmod(0o600)
        write_text(path, f"{kept.rstrip()}\n{name}='{quoted}'\n".lstrip())
        self.reload()

    def _secret_values(self, from_file: dict[str, str]) -> Iterator[str]:
        settings, env = self.settings, self.env
        servers = settings.mcp.servers.values()
        ours = {
            *(name for name in env if name.startswith(("WAKEFUL_", "TELEGRAM_"))),
            *settings.tools.pass_env,
            *(name for server in servers for name in server.pass_env),
            *from_file,
        }
        names = {name for name in ours if _SECRET_NAME.search(name)}
        names |= key_variables(settings.providers)
        names |= {server.token_env for server in servers if server.token_env}
        for values in (env, from_file):  # One that the environment overrides may still be valid.
            yield from (values[name].strip() for name in names if name in values)
            yield from proxy_secrets(values)
            yield from header_secrets(settings.providers, values)
        yield split_password(settings.database.url)[1]
        yield settings.monitoring.ping_url or ""
